"""Labelled pictures for the segmenter, most of them aimed at an object."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from navarena_agents.depth import DepthCamera, points_in
from navarena_agents.networks.segmenter import STRIDE
from navarena_gym import Action
from navarena_gym.core.errors import SettingError
from navarena_gym.core.poses import rotation_of
from navarena_gym.datasets.episode import Episode
from navarena_gym.envs.env import NavEnv

BACKGROUND = ""
_AIMED_SHARE, _LOOKING_DOWN_SHARE = 0.75, 0.15
_PLACES_A_SCENE = 400
_SMALL = 0.45  # Metres. An object with no longer side than this is hard to tell apart, so it is aimed at more often.


class View(NamedTuple):
    """One picture, as the segmenter takes it, and its labels.

    Attributes:
        rgb: Its colours.
        depth: Its depths in metres.
        height: How far each pixel lies above the feet.
        labels: The category's number at every other pixel.
        objects: A row for each object in it: the category's number, and the row and column of its middle in `labels`.
    """

    rgb: np.ndarray
    depth: np.ndarray
    height: np.ndarray
    labels: np.ndarray
    objects: np.ndarray


class ViewSampler:
    """Takes labelled pictures in any scene that has annotations.

    Args:
        env: An ObjectNav environment with `rgb`, `depth` and `semantic` pictures of one size.
        most_categories: Names that are met once there are this many count as background.

    Attributes:
        goals: The task's own categories.
        categories: The name of each number: the goals, the background, and other objects in the order they were met.
    """

    def __init__(self, env: NavEnv, most_categories: int) -> None:
        self._env, self._most, self._camera = env, most_categories, DepthCamera.of(env.protocol)
        self.goals = list(env.episodes.info.categories or ())
        self.categories = [*self.goals, BACKGROUND]
        if not 0 < len(self.goals) < most_categories:
            raise SettingError(
                f"The segmenter needs a task with 1 to {most_categories - 1} object categories, not {len(self.goals)}"
            )

    def sample(self, episodes: Iterable[Episode], count: int, rng: np.random.Generator) -> list[View]:
        """Return `count` views of the scene of each of `episodes`."""
        return [view for episode in episodes for view in self._views(episode, count, rng)]

    def _views(self, episode: Episode, count: int, rng: np.random.Generator) -> Iterator[View]:
        env = self._env
        env.reset(options={"episode": episode})
        goals, objects = env.goal_categories(), env.observe_annotations().objects
        if not goals:
            raise SettingError(f"No object of {episode.scene_id} is annotated with a category of the task")
        numbers = {one.semantic_id: self._number(goals.get(one.semantic_id, one.category)) for one in objects}
        places = env.navmesh.random_points(_PLACES_A_SCENE, rng)
        boxes = [(one.box, numbers[one.semantic_id]) for one in objects if one.box is not None]
        weights = np.array([self._interest(box.sizes, number) for box, number in boxes])
        weights /= np.sqrt(np.bincount(kinds := [number for _, number in boxes])[kinds])  # Six chairs are not six beds.
        tilt = env.protocol.camera_tilt
        for index in range(count):
            if env.protocol.tilt_angle and index == math.ceil(count * (1 - _LOOKING_DOWN_SHARE)):
                env.advance(Action.LOOK_DOWN)
                tilt -= env.protocol.tilt_angle
            place, yaw = rng.choice(places), rng.uniform(-math.pi, math.pi)
            if rng.random() < _AIMED_SHARE:
                target = boxes[rng.choice(len(boxes), p=weights / weights.sum())][0].center
                place = self._place_near(target, places, rng)
                yaw = math.atan2(place[0] - target[0], place[2] - target[2]) + rng.uniform(-0.6, 0.6)
            env.teleport(place, rotation_of(yaw))
            yield self._view(env.observe(), math.radians(tilt), numbers)

    def _number(self, name: str) -> int:
        if name not in self.categories and len(self.categories) < self._most:
            self.categories.append(name)
        return self.categories.index(name if name in self.categories else BACKGROUND)

    def _interest(self, sizes: np.ndarray, number: int) -> float:
        """A small object that is no goal still matters, as what a goal may be mistaken for."""
        is_goal = number < len(self.goals)
        return (3.0 if is_goal else 1.2) if sizes.max() < _SMALL else (1.0 if is_goal else 0.1)

    def _place_near(self, target: np.ndarray, places: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """One of `places` that is likely to see `target`, since the walk there is nearly straight."""
        navmesh = self._env.navmesh
        foot = navmesh.snap(target - (0, 0.5, 0))
        straight = np.linalg.norm(places - foot, axis=1)
        near = np.flatnonzero(straight < 0.8 * self._camera.farthest)
        tried = rng.permutation(near)[:12]
        direct = tried[navmesh.geodesic_distance(places[tried], foot) < 1.04 * straight[tried]] if len(tried) else tried
        return places[direct[0] if len(direct) else rng.integers(len(places))]

    def _view(self, observation: dict[str, np.ndarray], tilt: float, numbers: dict[int, int]) -> View:
        ids = observation["semantic"][::STRIDE, ::STRIDE, 0]
        present, which, sizes = np.unique(ids, return_inverse=True, return_counts=True)
        kinds = np.array([numbers.get(one, len(self.goals)) for one in present.tolist()], np.int16)
        middles = [np.bincount(which.ravel(), axis.ravel()) // sizes for axis in np.indices(ids.shape)]
        depth, height = (
            self._camera.metres(observation["depth"]),
            points_in(self._camera, observation["depth"], tilt)[2],
        )
        return View(
            observation["rgb"],
            depth.astype(np.float16),
            height.astype(np.float16),
            kinds[which].reshape(ids.shape),
            np.column_stack([kinds, *middles]).astype(int)[sizes > 1],
        )
