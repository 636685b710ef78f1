"""The observations that are pulled from an environment. None of them changes anything."""

import functools
import math
from typing import Any

import gymnasium
import numpy as np

from navarena_gym.core.errors import ResetNeededError, SettingError
from navarena_gym.core.poses import rotation_of
from navarena_gym.core.protocols import DRIVE_SETTINGS, MOST_PANORAMA_VIEWS, Protocol
from navarena_gym.core.settings import check_choice, check_count, check_number
from navarena_gym.datasets.dataset import Dataset
from navarena_gym.datasets.episode import NO_POINTS, Episode
from navarena_gym.envs.actions.continuous import VectorActions
from navarena_gym.envs.batch import EpisodeBatch
from navarena_gym.envs.cameras import AHEAD, REPRESENTATIONS, CameraRig, Images, composite, panorama_turns, view_name
from navarena_gym.metrics.trajectory import Trajectory
from navarena_gym.navmesh.navmesh import NavMesh
from navarena_gym.rendering.camera import Camera
from navarena_gym.rendering.top_down import LARGEST_MAP_SIDE, draw_top_down
from navarena_gym.sampling.steering import aim_of
from navarena_gym.scenes.annotations import Annotations
from navarena_gym.scenes.cache import annotations_of, labels_of
from navarena_gym.scenes.houses.categories import goal_category
from navarena_gym.tasks.goal_description import GoalDescription
from navarena_gym.tasks.randomization import EpisodeSettings
from navarena_gym.tasks.reachability import episode_problems
from navarena_gym.tasks.task import Task

_OVERHEAD_MARGIN = 0.5  # Metres. The navmesh ends short of the walls.


class EnvView:
    """The part of an environment that only looks, at one slot of a batch."""

    def __init__(self, batch: EpisodeBatch, slot: int) -> None:
        self._batch, self._slot = batch, slot
        self.render_mode: str | None = batch.setup.options.render_mode

    @property
    def protocol(self) -> Protocol:
        """The settings in force, overrides included."""
        return self._batch.setup.protocol

    @property
    def episode_protocol(self) -> Protocol:
        """The settings of the present episode: `protocol`, with the values that `randomize` has drawn for it."""
        return self._begun().context.settings.protocol_of(self._slot)

    @property
    def protocol_overrides(self) -> list[str]:
        """The names of the settings that differ from those of the named protocol, as the results list them."""
        return self._batch.setup.protocol_overrides

    @property
    def task(self) -> Task:
        """The task's instance, which holds its state."""
        return self._batch.task

    @property
    def warnings(self) -> tuple[str, ...]:
        """A sentence for each reason to doubt the present episode's score, such as a goal that cannot be reached."""
        problems = episode_problems(self.navmesh, self.episode, self.protocol.success_distance)
        return (*self._batch.setup.warnings, *self.episodes.remarks(self.episode.scene_id), *problems)

    @property
    def episodes(self) -> Dataset:
        """The split, as a sequence: count it, index it or slice it."""
        return self._batch.dataset

    @property
    def splits(self) -> list[str]:
        """The names that the reset option `split` takes."""
        setup = self._batch.setup
        return list(filter(setup.allows_split, setup.source.split_names(setup.task, self.episodes)))

    @property
    def episode(self) -> Episode:
        """The episode that is running, or that has just ended."""
        return self._begun().episodes[self._slot]

    @property
    def navmesh(self) -> NavMesh:
        """The navmesh that the agent is on."""
        return self._begun().simulator.navmesh(self._slot)

    @property
    def trajectory(self) -> Trajectory:
        """A copy of what has happened in the episode so far."""
        return self._begun().trajectory(self._slot)

    @property
    def goal_changes(self) -> list[tuple[int, np.ndarray]]:
        """The (G, 3) goals at the start and each that the task has set since, after the count of steps until then."""
        return [(step, goals.copy()) for step, goals in self._begun().context.goal_changes[self._slot]]

    @property
    def pose(self) -> dict[str, np.ndarray]:
        """The body's `position`, and its `orientation` as xyzw."""
        agent = self._begun().simulator.agent(self._slot)
        return {"position": agent.position.copy(), "orientation": np.array(rotation_of(agent.yaw), np.float32)}

    def intrinsics(self, sensor: str = "rgb") -> dict[str, float]:
        """Return `fx`, `fy`, `cx`, `cy`, `width` and `height` of a camera, in pixels.

        Args:
            sensor: `rgb`, `depth`, `semantic`, or the name of a camera from `camera_config`.
        """
        is_drawn = self.protocol.randomize and self._slot in self._batch.episodes
        return (CameraRig(self.episode_protocol) if is_drawn else self._batch.rig).intrinsics(sensor)

    def evaluate(self) -> dict[str, float]:
        """Return the task's metrics for the episode so far."""
        return self._begun().metrics(self._slot)

    def describe_goals(self) -> list[GoalDescription]:
        """Return the goals given so far, the present one last: each as words, a category, a point or a picture."""
        batch = self._begun()
        batch.rngs.start_call("describe_goals")
        return batch.task.describe_goals(self._slot)

    def render(self) -> Any:
        """Return the RGB camera's image, if the environment was made with `render_mode="rgb_array"`."""
        if self.render_mode is None:
            gymnasium.logger.warn('render() gives nothing unless the environment is made with render_mode="rgb_array"')
            return None
        return self._ahead(("rgb",))["rgb"]

    def observe_egocentric(self, *, normalize_depth: bool | None = None) -> dict[str, Any]:
        """Draw what the agent sees, whatever its `sensors`.

        Args:
            normalize_depth: Whether depth is scaled to 0..1 or left in metres. With None it is as in the observation.

        Returns:
            `rgb` and `depth`, with `depth_unit`, `depth_range`, `pose`, `camera_tilt` in radians, `intrinsics`,
            `depth_intrinsics` and `instruction`.
        """
        tilt = math.radians(self.episode_protocol.camera_tilt) + self._batch.simulator.agent(self._slot).tilt
        return {
            **self._ahead(("rgb", "depth"), normalize_depth),
            **self._depth_units(normalize_depth),
            "pose": self.pose,
            "camera_tilt": tilt,
            "intrinsics": self.intrinsics("rgb"),
            "depth_intrinsics": self.intrinsics("depth"),
            "instruction": self.episode.instruction,
        }

    def observe_tilted(self, degrees: float) -> Images:
        """Draw `rgb`, and `depth` in metres through the same lens, as if the camera's mount were at another tilt.

        Args:
            degrees: How far above the horizon it looks, in place of `camera_tilt`. There is no noise.
        """
        batch, rig = self._begun(), _tilted_rig(self.episode_protocol, degrees, len(self._batch.every_slot))
        images = rig.draw(batch.simulator, np.array([self._slot]), AHEAD, ("rgb", "depth"))
        rig.convert_depth(images["depth"], images["depth"], normalize=False)
        return {channel: image[0, 0] for channel, image in images.items()}

    def observe_panorama(
        self, n_views: int = 12, representation: str = "views_rgbd", *, normalize_depth: bool | None = None
    ) -> Any:
        """Draw views at equal turns to the left, the first straight ahead.

        Args:
            n_views: The number of views.
            representation: `views_rgbd` for a list of views, or `composite` for one labelled RGB image of them all.
            normalize_depth: Whether depth is scaled to 0..1 or left in metres. With None it is as in the observation.

        Returns:
            The image, or for each view its `rgb`, `depth`, `dir_id`, `heading_deg`, `direction` and depth units.
        """
        check_count("n_views", n_views, most=MOST_PANORAMA_VIEWS)
        check_choice("representation", representation, REPRESENTATIONS)
        self._begun()
        turns = panorama_turns(n_views)
        if representation == "composite":
            return composite(self._batch.frames[self._slot].look(turns, ("rgb",))["rgb"][0])
        images = self._batch.frames[self._slot].look(turns, ("rgb", "depth"), normalize_depth)
        return [
            {
                "dir_id": view,
                "heading_deg": 360 * view / n_views,
                "direction": view_name(view, n_views),
                "rgb": images["rgb"][0, view],
                "depth": images["depth"][0, view],
                **self._depth_units(normalize_depth),
            }
            for view in range(n_views)
        ]

    def observe_semantic(self) -> dict[str, Any]:
        """Return `semantic`, the id of the object or room at each pixel of `rgb`, and `labels`, their names."""
        return {
            **self._ahead(("semantic",)),
            "labels": dict(labels_of(self._batch.dataset.scene(self.episode.scene_id))),
        }

    def observe_annotations(self) -> Annotations:
        """Return the scene's annotated `objects`, `regions` and `levels`, with their categories and boxes."""
        return annotations_of(self._batch.dataset.scene(self.episode.scene_id))

    def goal_categories(self) -> dict[int, str]:
        """Return the task's own category for each semantic id of the scene that counts as one."""
        return _goal_categories(self._batch.dataset, self.episode.scene_id)

    def observe_top_down_map(self, size: int = 512, *, show_goal: bool = False) -> np.ndarray:
        """Draw a square RGB map of the floor and the path so far.

        Args:
            size: The length of its side in pixels.
            show_goal: Whether to mark the goals.
        """
        check_count("size", size, most=LARGEST_MAP_SIDE)
        trajectory = self.trajectory
        positions, goals = trajectory.positions, trajectory.goals if show_goal else NO_POINTS
        positions = positions[np.append(True, np.diff(positions, axis=0).any(axis=1))]
        return self._batch.frames[self._slot].once(
            ("map", size, positions.tobytes(), goals.tobytes()),
            lambda: draw_top_down(self.navmesh, positions, trajectory.headings[-1], goals, size),
        )

    def observe_orthographic(
        self, size: int = 512, extent: float | None = None, *, height: float = 2.0, semantic: bool = False
    ) -> dict[str, Any]:
        """Draw the scene to scale from straight above, with +X to the right and -Z up.

        Args:
            size: The length of the picture's side in pixels.
            extent: The same in metres, with the agent in the middle. With None it shows the whole navmesh.
            height: How far above the agent's feet the camera is. Nothing above that is drawn.
            semantic: Whether to draw semantic ids too.

        Returns:
            `rgb`, `depth` in metres below the camera and 0 where there is nothing, `semantic` if it was asked for,
            `metres_per_pixel`, and `corner`: the x, y and z of the picture's top left corner, at the camera's height.

        Raises:
            SettingError: An argument is out of range, or the scene is drawn from splats or by Habitat.
        """
        check_count("size", size, most=LARGEST_MAP_SIDE)
        check_number("height", height)
        centre = np.add(self.pose["position"], (0.0, height, 0.0))
        if extent is None:
            lower, upper = self.navmesh.bounds[:, ::2]
            centre[::2], extent = (lower + upper) / 2, float((upper - lower).max()) + 2 * _OVERHEAD_MARGIN
        check_number("extent", extent)
        camera = Camera(size, size, 90, rgb=True, depth=True, semantic=semantic, extent=extent)
        (frames,) = self._batch.simulator.draw(np.array([self._slot]), np.array([[*centre, 0, -math.pi / 2]]), [camera])
        images = {channel: pictures[0] for channel, pictures in frames._asdict().items() if pictures is not None}
        return {**images, "metres_per_pixel": extent / size, "corner": centre - (extent / 2, 0, extent / 2)}

    def observe_privileged(self) -> dict[str, Any]:
        """Return what an agent could not know.

        Returns:
            `pose`, `distance_to_goal`, `shortest_path`, `oracle_action` and `goal`. That is the nearest goal by the way
            there, or else in a straight line, or None if there is none.
        """
        pose, goals = self.pose, self._batch.context.goals[self._slot]
        path, goal = self.navmesh.path(pose["position"], goals), None
        if len(goals):
            end = path[-1] if len(path) else pose["position"]
            goal = goals[np.square(goals - end).sum(axis=1).argmin()].copy()
        return {
            "pose": pose,
            "goal": goal,
            "distance_to_goal": self._batch.simulator.agent(self._slot).distance,
            "shortest_path": path,
            "oracle_action": self._discrete_oracle_action() if self._is_driven else self.oracle_action(),
        }

    def oracle_action(self) -> Any:
        """Return the oracle's next action alone. Unlike `observe_privileged`, it is cheap to ask at every step.

        It is an `Action`, or with `actions="waypoint"` the number of the cheapest waypoint. A base with limits,
        latency or `velocity_noise` cannot make an `Action`'s exact move, and gets `oracle_vector`.
        """
        if self.protocol.actions == "waypoint":
            return int(self.oracle_costs().argmin())
        return self.oracle_vector() if self._is_driven else self._discrete_oracle_action()

    def oracle_vector(self) -> np.ndarray:
        """Return a `velocity`, `relative` or `hightolow` action along the shortest way to the present goals.

        It keeps clear of corners, allows for the base's limits and latency, and is all zeros at the goal.

        Raises:
            SettingError: The actions are of another kind.
        """
        batch, protocol = self._begun(), self.episode_protocol
        if not isinstance(batch.actions, VectorActions):
            raise SettingError(f"The actions {protocol.actions!r} are no vectors: ask for oracle_action")
        agent, goals = batch.simulator.agent(self._slot), batch.context.goals[self._slot]
        return batch.actions.toward(aim_of(self.navmesh, protocol, agent.position, agent.yaw, goals), protocol)

    def oracle_costs(self) -> np.ndarray:
        """Return a cost for each action that `oracle_action` could give. `softmax(-costs / 0.1)` makes soft labels.

        A waypoint costs the metres that are left after it, along the `reference_path` where there is one, plus a part
        of the metres that it walks and slides. A stop is the cheapest at the goal, and infinite elsewhere. In the other
        action spaces, the oracle's action costs 0 and the rest are infinite.
        """
        if self.protocol.actions == "waypoint":
            return self._begun().context.waypoint_costs(self._slot)
        costs = np.full(self.protocol.action_count, np.inf, np.float32)
        costs[self._discrete_oracle_action()] = 0
        return costs

    def reference_path_action(self) -> int:
        """Return the next action along the episode's `reference_path`, whichever way the task's own oracle goes.

        It leads an agent that has strayed back to the route, and skips no detour. Without a reference path it takes the
        shortest way.
        """
        if self.protocol.actions == "waypoint":
            return self.oracle_action()
        return self._begun().task.reference_path_action(self._slot)

    @property
    def _is_driven(self) -> bool:
        return bool(self._batch.drive and self.protocol.uses(DRIVE_SETTINGS))

    def _discrete_oracle_action(self) -> int:
        batch = self._begun()
        batch.rngs.start_call("oracle_action")
        return batch.task.oracle_action(self._slot)

    def _begun(self) -> EpisodeBatch:
        if self._slot not in self._batch.episodes:
            raise ResetNeededError("There is no episode yet: call reset() first")
        return self._batch

    def _ahead(self, channels: tuple[str, ...], normalize_depth: bool | None = None) -> Images:
        self._begun()
        images = self._batch.frames[self._slot].look(AHEAD, channels, normalize_depth)
        return {channel: image[0, 0] for channel, image in images.items()}

    def _depth_units(self, normalize_depth: bool | None) -> dict[str, Any]:
        protocol = self.protocol
        normalized = protocol.normalize_depth if normalize_depth is None else normalize_depth
        return {"depth_unit": "normalized" if normalized else "metres", "depth_range": protocol.depth_range}


@functools.lru_cache(maxsize=8)
def _tilted_rig(protocol: Protocol, degrees: float, count: int) -> CameraRig:
    tilted = protocol.override({"camera_tilt": degrees, "depth_size": protocol.rgb_size, "depth_hfov": None})
    return CameraRig(tilted, settings=EpisodeSettings(tilted, count))


def _goal_categories(dataset: Dataset, scene_id: str) -> dict[int, str]:
    """Return the task's category for each semantic id of a scene that has one.

    An object has a category if its own name is that category's. HM3D's names are free text, so there an object also has
    one if the episodes list it, or another object of the same name, as a goal of that category.
    """
    scene = dataset.scene(scene_id)
    labels, by_label = labels_of(scene), {_plain(name): name for name in dataset.info.categories or ()}
    if dataset.info.generated:
        named = {number: goal_category(label) for number, label in labels.items()}
        return {number: name for number, name in named.items() if name in by_label or not by_label}
    is_hm3d = any(path.name.endswith(".semantic.txt") for path in scene.annotation_files())
    for episode in dataset.episodes_in(dataset.scene_ids.index(scene_id)):
        for goal in episode.subgoals or [episode]:
            category = goal.object_category or ""
            by_label[_plain(category)] = category
            # An id is the number itself, or a name that ends in it.
            for number in (one.object_id.rpartition("_")[2] for one in goal.goal_objects if is_hm3d):
                if number.isdecimal() and int(number) in labels:
                    by_label.setdefault(_plain(labels[int(number)]), category)
    return {number: name for number, label in labels.items() if (name := by_label.get(_plain(label)))}


def _plain(name: str) -> str:
    return name.lower().replace("_", " ").strip()
