"""The observations that are pulled from an environment. None of them changes anything."""

from typing import Any

import gymnasium
import numpy as np

from navarena_gym.core.errors import ResetNeededError
from navarena_gym.core.poses import rotation_of
from navarena_gym.core.protocols import MOST_PANORAMA_VIEWS, Protocol
from navarena_gym.core.settings import check_choice, check_count
from navarena_gym.datasets.dataset import Dataset
from navarena_gym.datasets.episode import NO_POINTS, Episode
from navarena_gym.envs.batch import EpisodeBatch
from navarena_gym.envs.sensors.cameras import AHEAD, CameraRig, Pictures
from navarena_gym.envs.sensors.panorama import REPRESENTATIONS, composite, direction_of, panorama_turns
from navarena_gym.envs.sensors.viewer import Viewer
from navarena_gym.metrics.navigation import navigation_metrics
from navarena_gym.metrics.trajectory import Trajectory
from navarena_gym.navmesh.navmesh import NavMesh
from navarena_gym.rendering.top_down import LARGEST_MAP_SIDE, draw_top_down
from navarena_gym.sampling.oracle import OracleAdvice


class Observing:
    """The part of an environment that only looks, at one slot of a batch."""

    def __init__(self, batch: EpisodeBatch, rig: CameraRig, slot: int) -> None:
        self._batch, self._rig, self._slot = batch, rig, slot
        self._viewer = Viewer(batch, rig, slot)
        self.render_mode = batch.setup.render_mode

    @property
    def protocol(self) -> Protocol:
        """The settings in force, overrides included."""
        return self._batch.setup.protocol

    @property
    def episodes(self) -> Dataset:
        """The split, as a sequence: count it, index it or slice it."""
        return self._batch.dataset

    @property
    def splits(self) -> list[str]:
        """The names that the reset option `split` takes."""
        return self._batch.setup.source.split_names(self._batch.setup.task, self.episodes)

    @property
    def episode(self) -> Episode:
        """The episode that is running, or that has just ended."""
        return self._begun().episodes[self._slot]

    @property
    def navmesh(self) -> NavMesh:
        return self._begun().simulator.navmesh(self._slot)

    @property
    def trajectory(self) -> Trajectory:
        return self._begun().trajectory(self._slot)

    @property
    def pose(self) -> dict[str, np.ndarray]:
        """The body's `position`, and its `orientation` as xyzw."""
        position, _, yaw, _, _ = self._begun().agent(self._slot)
        return {"position": position.copy(), "orientation": np.array(rotation_of(yaw), np.float32)}

    def intrinsics(self, sensor: str = "rgb") -> dict[str, float]:
        """`fx`, `fy`, `cx`, `cy`, `width` and `height` of a camera, in pixels."""
        return self._rig.intrinsics(sensor)

    def evaluate(self) -> dict[str, float]:
        """The metrics of the episode so far."""
        return navigation_metrics(self.trajectory)

    def render(self) -> Any:
        if self.render_mode is None:
            gymnasium.logger.warn('render() gives nothing unless the environment is made with render_mode="rgb_array"')
            return None
        return self._ahead(("rgb",))["rgb"]

    def observe_egocentric(self, *, normalize_depth: bool | None = None) -> dict[str, Any]:
        """What the agent sees, whatever its `sensors`. Depth is in the observation's units unless said otherwise."""
        return {
            **self._ahead(("rgb", "depth"), normalize_depth),
            **self._depth_units(normalize_depth),
            "pose": self.pose,
            "camera_tilt": self._batch.agent(self._slot)[3],
            "intrinsics": self.intrinsics("rgb"),
            "depth_intrinsics": self.intrinsics("depth"),
            "instruction": self.episode.instruction,
        }

    def observe_panorama(
        self, n_views: int = 12, representation: str = "views_rgbd", *, normalize_depth: bool | None = None
    ) -> Any:
        """Views at equal turns to the left, the first straight ahead: a list, or one labelled RGB `composite`."""
        check_count("n_views", n_views, most=MOST_PANORAMA_VIEWS)
        check_choice("representation", representation, REPRESENTATIONS)
        self._begun()
        turns = panorama_turns(n_views)
        if representation == "composite":
            return composite(self._viewer.look(turns, ("rgb",))["rgb"][0])
        pictures = self._viewer.look(turns, ("rgb", "depth"), normalize_depth)
        return [
            {
                "dir_id": view,
                "heading_deg": 360 * view / n_views,
                "direction": direction_of(view, n_views),
                "rgb": pictures["rgb"][0, view],
                "depth": pictures["depth"][0, view],
                **self._depth_units(normalize_depth),
            }
            for view in range(n_views)
        ]

    def observe_semantic(self) -> dict[str, Any]:
        """`semantic`, the id of the object or room at each pixel of the RGB camera, and `labels`, their names."""
        return {
            **self._ahead(("semantic",)),
            "labels": self._batch.dataset.scene(self.episode.scene_id).semantic_labels(),
        }

    def observe_top_down_map(self, size: int = 512, *, show_goal: bool = False) -> np.ndarray:
        """A square RGB map of the floor and the path so far."""
        check_count("size", size, most=LARGEST_MAP_SIDE)
        trajectory = self.trajectory
        positions, goals = trajectory.positions, trajectory.goals if show_goal else NO_POINTS
        positions = positions[np.append(True, np.diff(positions, axis=0).any(axis=1))]
        return self._viewer.once(
            ("map", size, positions.tobytes(), goals.tobytes()),
            lambda: draw_top_down(self.navmesh, positions, trajectory.headings[-1], goals, size),
        )

    def observe_privileged(self) -> dict[str, Any]:
        """What an agent could not know. `goal` is the nearest one: by the way there, or else in a straight line."""
        episode, pose = self.episode, self.pose
        advice = self._batch.advice.setdefault(self._slot, OracleAdvice())
        path, goal = self.navmesh.path(pose["position"], episode.goals), None
        if len(episode.goals):
            end = path[-1] if len(path) else pose["position"]
            goal = episode.goals[np.square(episode.goals - end).sum(axis=1).argmin()].copy()
        return {
            "pose": pose,
            "goal": goal,
            "distance_to_goal": self._batch.agent(self._slot)[1],
            "shortest_path": path,
            "oracle_action": advice.next_action(self.navmesh, self.protocol, self.trajectory),
        }

    def _begun(self) -> EpisodeBatch:
        if self._slot not in self._batch.episodes:
            raise ResetNeededError("There is no episode yet: call reset() first")
        return self._batch

    def _ahead(self, channels: tuple[str, ...], normalize_depth: bool | None = None) -> Pictures:
        self._begun()
        pictures = self._viewer.look(AHEAD, channels, normalize_depth)
        return {channel: picture[0, 0] for channel, picture in pictures.items()}

    def _depth_units(self, normalize_depth: bool | None) -> dict[str, Any]:
        protocol = self.protocol
        normalized = protocol.normalize_depth if normalize_depth is None else normalize_depth
        return {"depth_unit": "normalized" if normalized else "metres", "depth_range": protocol.depth_range}
