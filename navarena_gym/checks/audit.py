"""What a data folder holds, what it lacks, and which of its episodes cannot be solved."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from navarena_gym.core.errors import NavArenaError
from navarena_gym.core.protocols import Body
from navarena_gym.datasets.dataset import Dataset
from navarena_gym.datasets.episode import Episode
from navarena_gym.datasets.file_datasets import open_episode_files
from navarena_gym.datasets.locating import child
from navarena_gym.datasets.scene_files import SceneFiles
from navarena_gym.navmesh.navmesh import NavMesh
from navarena_gym.scenes.cache import navmesh_of
from navarena_gym.storage.json_files import json_files
from navarena_gym.tasks.catalogue import TASKS
from navarena_gym.tasks.task import Task


@dataclass
class SplitReport:
    name: str  # The file's path below `datasets/`.
    episodes: int = 0
    scenes: int = 0
    missing_scenes: list[str] = field(default_factory=list)
    missing_meshes: list[str] = field(default_factory=list)  # These can be walked but not drawn.
    unsolvable: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    @property
    def is_sound(self) -> bool:
        return not (self.missing_scenes or self.missing_meshes or self.unsolvable or self.errors)


def split_files(root: Path) -> Iterator[Path]:
    """Every `{split}/{split}*.json.gz` below `datasets/`, other than ground truth."""
    visited = set()
    for name, subfolders, _ in os.walk(child(root, "datasets"), followlinks=True):
        folder = Path(name)
        visited.add(folder.resolve())
        subfolders[:] = sorted(inner for inner in subfolders if (folder / inner).resolve() not in visited)
        for stem, path in json_files(folder).items():
            if stem.startswith(folder.name.lower()) and not stem.endswith("_gt"):
                yield path


def audit_split(root: Path, path: Path) -> SplitReport:
    report = SplitReport(path.relative_to(child(root, "datasets")).as_posix())
    try:
        dataset = open_episode_files(report.name, path.parent.name, [path], SceneFiles([root / "scene_datasets"]))
    except NavArenaError as error:
        report.errors.append(str(error))
        return report
    report.scenes = len(dataset.scene_ids)
    for index in range(report.scenes):
        try:
            _audit_scene(dataset, index, task_for(report.name).official.body, report)
        except NavArenaError as error:
            report.errors.append(str(error))
    return report


def task_for(name: str) -> Task:
    """The task that a file below `datasets/` is for, going by its folders."""
    folders = set(name.lower().split("/")[:2])
    for task in TASKS.values():
        if folders & {known.lower() for known in (task.name, task.family.parents[0], *task.family.usual_releases)}:
            return task
    return TASKS["PointNav"]


def _audit_scene(dataset: Dataset, index: int, body: Body, report: SplitReport) -> None:
    scene_id, episodes = dataset.scene_ids[index], dataset.episodes_in(index)
    report.episodes += len(episodes)
    scene = dataset.scene(scene_id)
    if scene.missing_file(Body(), pictures=False):
        report.missing_scenes.append(scene_id)
        return
    if scene.missing_file(Body(), pictures=True):
        report.missing_meshes.append(scene_id)
    else:
        scene.check_mesh_header()
    if not scene.missing_file(body, pictures=False):
        navmesh = navmesh_of(scene, body)
        for episode in episodes:
            if reason := why_unsolvable(navmesh, episode):
                report.unsolvable.append(f"episode {episode.episode_id} in {scene_id}: {reason}")


def why_unsolvable(navmesh: NavMesh, episode: Episode) -> str | None:
    if navmesh.island(episode.start_position) < 0:
        return "its start is nowhere near the navmesh"
    if not len(episode.goals) or math.isfinite(navmesh.geodesic_distance(episode.start_position, episode.goals)):
        return None
    if np.all(navmesh.island(episode.goals) < 0):
        return "its goal is nowhere near the navmesh"
    return "its start and goal are on islands of the navmesh that are not joined"
