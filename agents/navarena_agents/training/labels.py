"""What the side losses are told about each step. The policy never sees any of it."""

import functools
import re
import warnings
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch

from navarena_agents.networks.grounding import COLORS, GOAL_WORDS
from navarena_agents.networks.network import Network
from navarena_agents.training.recipe import SideLosses
from navarena_gym.core.poses import lengths_along, points_at
from navarena_gym.datasets.dataset import Dataset
from navarena_gym.datasets.episode import Episode
from navarena_gym.scenes.annotations import AnnotatedObject
from navarena_gym.scenes.cache import annotations_of, labels_of
from navarena_gym.scenes.houses.house_scene import HouseScene
from navarena_gym.scenes.scene import Scene

UNKNOWN = -1  # A label that no loss counts.
_MOST_IDS = 1 << 12
_MOST_SURVEYED = 64  # Scenes. R2R-CE trains in 61.
_SPACING = 0.25  # Metres between the points that stand for a route.
_LONGEST_ADVANCE = 14  # In those points: more than one action walks, and too few to skip a detour.
_GOAL_REACH = 1.5  # The most metres from a route's end to the object that it is said to end at.
_WAIST = np.array([0, 0.7, 0])


class _SceneLabels(NamedTuple):
    categories: np.ndarray  # By semantic id.
    colors: np.ndarray
    objects: list[AnnotatedObject]
    room_bounds: np.ndarray  # (R, 2, 3)
    room_categories: np.ndarray  # One more, for a point that is in no room.

    def rooms_at(self, points: np.ndarray) -> np.ndarray:
        """The index of the room that each of (P, 3) points on the floor is in."""
        raised = (points + _WAIST)[:, None]
        inside = ((self.room_bounds[:, 0] <= raised) & (raised <= self.room_bounds[:, 1])).all(axis=2)
        return np.column_stack([inside, np.ones(len(points), bool)]).argmax(axis=1)


class _EpisodeLabels:
    """Follows one agent along its episode's route."""

    def __init__(self, episode: Episode, scene: _SceneLabels) -> None:
        self.episode, self.scene, self._reached = episode, scene, 0
        corners = episode.ground_truth.locations if episode.ground_truth else episode.reference_path
        corners = np.vstack([episode.start_position, *(() if corners is None else corners)])
        along = lengths_along(corners)
        self._route = points_at(np.arange(0, along[-1] + _SPACING, _SPACING), along, corners)
        self._rooms = scene.rooms_at(self._route)
        # Without a route, neither the goal nor what comes next is known.
        goal = _named_goal(scene.objects, episode.instruction or "", self._route[-1]) if along[-1] else None
        self._goal = [UNKNOWN if goal is None else table[goal] for table in (scene.categories, scene.colors)]

    def at(self, position: np.ndarray) -> dict[str, Any]:
        ahead = self._route[self._reached : self._reached + _LONGEST_ADVANCE]
        # Where a route doubles back, the later of two near points is taken.
        self._reached += int((np.linalg.norm(ahead - position, axis=1) - 0.02 * np.arange(len(ahead))).argmin())
        (room,), kinds = self.scene.rooms_at(position[None]), self.scene.room_categories
        to_come = self._rooms[self._reached + 2 :]
        to_come = to_come[(to_come != room) & (kinds[to_come] != UNKNOWN)]
        return {
            "progress": np.float32(self._reached / (len(self._route) - 1) if len(self._route) > 1 else np.nan),
            "room": kinds[room],
            "next_room": kinds[to_come[0]] if len(to_come) else self._goal[0],
            "goal": self._goal[0],
            "goal_color": self._goal[1],
        }


class Labels:
    """Labels each step of a vector environment, as far as its scenes are annotated.

    Categories mean the same in every scene: object goals keep their ids, and other names follow, the commonest first.

    Args:
        envs: The vector environment.
        network: Says which pixels its cells stand for.
        wanted: The side losses.
        count: The number of categories that the network has. Names beyond it share the last.

    Attributes:
        names: The name of each category so far. A resumed run must restore it.
    """

    def __init__(self, envs: Any, network: Network, wanted: SideLosses, count: int) -> None:
        self._envs, self._network, self._wanted, self._count = envs, network, wanted, count
        goals = envs.episodes.info.categories or {}
        self.names = {**goals, "": max(goals.values(), default=-1) + 1}
        # Every process must number them alike, whichever scenes it meets first.
        scenes = map(envs.episodes.scene, envs.episodes.scene_ids[:_MOST_SURVEYED])
        counts = Counter(name for scene in scenes for name in _names_in(scene))
        for name in sorted(counts, key=lambda name: (-counts[name], name)):
            self._category(name)
        self._episodes: dict[int, _EpisodeLabels] = {}
        self._scene_labels = functools.lru_cache(2 * envs.num_envs + 64)(self._read_scene)

    def of(self, observations: Mapping[str, np.ndarray], positions: np.ndarray, starts: np.ndarray) -> dict[str, Any]:
        """Return each label by its name, with a row for each environment."""
        if starts.any():
            episodes = self._envs.get_attr("episode")
            for slot in np.flatnonzero(starts).tolist():
                scene = self._scene_labels(self._envs.episodes.scene(episodes[slot].scene_id))
                self._episodes[slot] = _EpisodeLabels(episodes[slot], scene)
        followed, wanted = [self._episodes[slot] for slot in range(len(starts))], self._wanted
        labels = {}
        if wanted.progress or wanted.rooms or wanted.goal:
            rows = [episode.at(position) for episode, position in zip(followed, positions)]
            labels = {name: np.array([row[name] for row in rows]) for name in rows[0]}
        if (semantic := observations.get("panorama_semantic", observations.get("semantic"))) is not None:
            ids = self._network.labelled_pixels(torch.as_tensor(semantic)).numpy().clip(max=_MOST_IDS - 1)
            for name in ("categories", "colors"):
                if getattr(wanted, name):
                    labels[name] = np.stack([getattr(one.scene, name)[row] for one, row in zip(followed, ids)])
        return labels

    def _read_scene(self, scene: Scene) -> _SceneLabels:
        names, annotations = labels_of(scene), annotations_of(scene)
        categories, colors = np.full((2, _MOST_IDS), UNKNOWN, np.int16)
        if names:
            categories[:] = self._category("")
        for semantic_id, name in names.items():
            if semantic_id < _MOST_IDS - 1:
                categories[semantic_id] = self._category(name)
        if isinstance(scene, HouseScene):  # No dataset annotates colours.
            colors[:] = 0
            for item in scene.house.furniture:
                colors[item.semantic_id] = COLORS.index(item.color) if item.color in COLORS else 0
        rooms = [(region.box.bounds, region.category) for region in annotations.regions if region.box]
        return _SceneLabels(
            categories,
            colors,
            [one for one in annotations.objects if one.box and one.semantic_id < _MOST_IDS - 1],
            np.array([bounds for bounds, _ in rooms]).reshape(-1, 2, 3),
            np.array([*(self._category(kind) if kind else UNKNOWN for _, kind in rooms), UNKNOWN]),
        )

    def _category(self, name: str) -> int:
        return min(self.names.setdefault(name, len(self.names)), self._count - 1)


def can_label_pixels(dataset: Dataset) -> bool:
    """Return whether every scene has named objects, as a semantic sensor needs. If not, warn that they are left out."""
    scene_ids = dataset.scene_ids if dataset.info.files else dataset.scene_ids[:1]  # Generated houses are all alike.
    if (bare := next((one for one in scene_ids if not labels_of(dataset.scene(one))), None)) is None:
        return True
    warnings.warn(
        f"{bare} has no annotations, so the side losses `categories` and `colors` are left out. `rooms` and "
        "`goal` are used in any scene that has them.",
        stacklevel=1,
    )
    return False


def _names_in(scene: Scene) -> set[str]:
    return {*labels_of(scene).values(), *(region.category for region in annotations_of(scene).regions)}


def _named_goal(objects: list[AnnotatedObject], instruction: str, end: np.ndarray) -> int | None:
    """Return the semantic id of the object that an instruction's last words name and that its route ends beside."""
    last_words = " {} ".format(" ".join(re.findall(r"\w+", instruction.lower())[-GOAL_WORDS:]))
    candidates = []
    for one in objects:
        if one.box and (place := last_words.rfind(f" {one.raw_category} ")) >= 0:
            gap = float(np.linalg.norm((end + _WAIST).clip(*one.box.bounds) - (end + _WAIST)))
            if gap < _GOAL_REACH:
                # The name that ends last, and of "chair" and "office chair" the longer.
                candidates.append((-place - len(one.raw_category), place, gap, one.semantic_id))
    return min(candidates)[-1] if candidates else None
