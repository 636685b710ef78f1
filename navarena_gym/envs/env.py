"""The environment behind every id."""

from typing import Any

import gymnasium
import numpy as np

from navarena_gym.core.errors import ResetNeededError
from navarena_gym.core.poses import rotation_of
from navarena_gym.core.protocols import Protocol
from navarena_gym.core.settings import check_choice
from navarena_gym.datasets.dataset import Dataset
from navarena_gym.datasets.episode import Episode
from navarena_gym.datasets.order import EpisodeOrder
from navarena_gym.envs.actions import make_action_space
from navarena_gym.envs.batch import EpisodeBatch
from navarena_gym.envs.cameras import AHEAD, CHANNELS, CameraRig
from navarena_gym.envs.selection import chosen_episode
from navarena_gym.envs.setup import RENDER_MODES, resolve_setup
from navarena_gym.envs.viewer import Viewer
from navarena_gym.metrics.navigation import navigation_metrics
from navarena_gym.metrics.trajectory import Trajectory
from navarena_gym.navmesh.navmesh import NavMesh

Observation = dict[str, np.ndarray]


class NavEnv(gymnasium.Env[Observation, Any]):
    """One agent that navigates indoor scenes. Make it with `gymnasium.make`; `docs/environments.md` has the arguments.

    Stepping draws only the pictures named in `sensors`. The `observe_*` methods pull others, and change nothing.
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": 10}  # noqa: RUF012

    _order: EpisodeOrder | None

    def __init__(self, task: str, **arguments: Any) -> None:
        setup = resolve_setup(task, arguments)
        self.render_mode = setup.render_mode
        self._actions = make_action_space(setup.protocol)
        self._rig = CameraRig(setup.protocol)
        self._adopt(EpisodeBatch(setup, setup.open_dataset(), 1))
        self.action_space = self._actions.space
        self.observation_space: Any = gymnasium.spaces.Dict({**self._rig.sensor_spaces, **self._batch.goal_spaces})

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start the next episode of the shuffle, which a seed restarts, or the one that `options` names."""
        episode = chosen_episode(self.episodes, options) if options else None
        super().reset(seed=seed)
        if seed is not None or self._order is None:
            self._order = EpisodeOrder(self.episodes, self.np_random)
        self._batch.begin(0, episode or next(self._order))
        return self._observe(), {**self._info(0, False), **self._batch.opening_info(0)}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        batch = self._batch
        if batch.idle_count:
            raise ResetNeededError(
                "The episode has ended: call reset() to start another"
                if batch.episodes
                else "Call reset() before step()"
            )
        batch.step(self._actions, self._actions.checked_one(action))
        steps, reward, collided, live, terminated, truncated, _ = batch.outcome(0)
        info = self._info(steps, collided)
        if not live:
            info.update(batch.closing_info(0))
        return self._observe(), reward, terminated, truncated, info

    def render(self) -> Any:
        if self.render_mode is None:
            gymnasium.logger.warn('render() gives nothing unless the environment is made with render_mode="rgb_array"')
            return None
        return self._ahead(("rgb",))["rgb"]

    def close(self) -> None:
        self._batch.close()

    @property
    def protocol(self) -> Protocol:
        """The settings in force, overrides included."""
        return self._batch.setup.protocol

    @property
    def episodes(self) -> Dataset:
        """The split, as a sequence: count it, index it or slice it."""
        return self._batch.dataset

    @property
    def episode(self) -> Episode:
        """The episode that is running, or that has just ended."""
        self._require_episode()
        return self._batch.episodes[0]

    @property
    def navmesh(self) -> NavMesh:
        self._require_episode()
        return self._batch.simulator.navmesh(0)

    @property
    def pose(self) -> dict[str, np.ndarray]:
        """The body's `position`, and its `orientation` as xyzw."""
        self._require_episode()
        info = self._info(0, False)
        return {"position": info["position"], "orientation": info["orientation"]}

    @property
    def trajectory(self) -> Trajectory:
        self._require_episode()
        return self._batch.trajectory(0)

    def intrinsics(self, sensor: str = "rgb") -> dict[str, float]:
        """`fx`, `fy`, `cx`, `cy`, `width` and `height` of a camera, in pixels."""
        check_choice("camera", sensor, CHANNELS)
        return self._rig.intrinsics(sensor)

    def evaluate(self) -> dict[str, float]:
        """The metrics of the episode so far."""
        return navigation_metrics(self.trajectory)

    def observe_egocentric(self, *, normalize_depth: bool | None = None) -> dict[str, Any]:
        """What the agent sees, whatever its `sensors`. Depth is in the observation's units unless said otherwise."""
        normalized = self.protocol.normalize_depth if normalize_depth is None else normalize_depth
        return {
            **self._ahead(("rgb", "depth"), normalized),
            "depth_unit": "normalized" if normalized else "metres",
            "depth_range": self.protocol.depth_range,
            "pose": self.pose,
            "intrinsics": self.intrinsics("rgb"),
            "depth_intrinsics": self.intrinsics("depth"),
            "instruction": self.episode.instruction,
        }

    def _adopt(self, batch: EpisodeBatch) -> None:
        self._batch = batch
        self._viewer = Viewer(batch, self._rig)
        self._order = None

    def _require_episode(self) -> None:
        if not self._batch.episodes:
            raise ResetNeededError("There is no episode yet: call reset() first")

    def _ahead(self, channels: tuple[str, ...], normalize_depth: bool | None = None) -> Observation:
        self._require_episode()
        pictures = self._rig.in_units(self._viewer.look(AHEAD, channels), normalize_depth)
        return {channel: picture[0, 0] for channel, picture in pictures.items()}

    def _observe(self) -> Observation:
        columns = self._rig.observe(self._viewer.look) | self._batch.observe_goals()
        return {key: column[0] for key, column in columns.items()}

    def _info(self, steps: int, collided: bool) -> dict[str, Any]:
        episode = self._batch.episodes[0]
        position, distance, yaw, _, _ = self._batch.agent(0)
        return {
            "episode_id": episode.episode_id,
            "scene_id": episode.scene_id,
            "position": position.copy(),
            "orientation": np.array(rotation_of(yaw), np.float32),
            "distance_to_goal": distance,
            "collided": collided,
            "step_count": steps,
        }
