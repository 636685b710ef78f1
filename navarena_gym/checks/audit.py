"""What a data folder holds, what it lacks, and which of its episodes cannot be solved."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from navarena_gym.core.errors import NavArenaError
from navarena_gym.core.protocols import Body, Protocol
from navarena_gym.datasets.dataset import Dataset
from navarena_gym.datasets.locating import child, lone_split_file
from navarena_gym.envs.registration import TASK_NAMES, find_task
from navarena_gym.envs.setup import resolve_setup
from navarena_gym.scenes.cache import navmesh_of
from navarena_gym.simulators.drawables import check_drawable
from navarena_gym.storage.json_files import json_files
from navarena_gym.tasks.reachability import episode_problems
from navarena_gym.tasks.task import Task


@dataclass
class SplitReport:
    """What is amiss with one split, whose `name` is the path of its file below `datasets/`.

    `missing_scenes` cannot be walked in, and `missing_meshes` only not be drawn. `unsolvable` and `errors` are
    sentences.
    """

    name: str
    episodes: int = 0
    scenes: int = 0
    missing_scenes: list[str] = field(default_factory=list)
    missing_meshes: list[str] = field(default_factory=list)
    missing_annotations: list[str] = field(default_factory=list)
    unsolvable: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    @property
    def is_sound(self) -> bool:
        """Whether nothing is amiss."""
        return not (
            self.missing_scenes or self.missing_meshes or self.missing_annotations or self.unsolvable or self.errors
        )


def split_files(root: Path) -> Iterator[Path]:
    """Every `{split}/{split}*.json.gz` below `datasets/`, other than ground truth."""
    visited = set()
    for name, subfolders, _ in os.walk(child(root, "datasets"), followlinks=True):
        folder = Path(name)
        visited.add(folder.resolve())
        subfolders[:] = sorted(
            inner for inner in subfolders if inner[0] != "." and (folder / inner).resolve() not in visited
        )
        for stem, path in json_files(folder).items():
            if (stem.startswith(folder.name.lower()) and not stem.endswith("_gt")) or path == lone_split_file(folder):
                yield path


def audit_split(root: Path, path: Path, env_args: Mapping[str, Any]) -> SplitReport:
    """Check the split at `path` in the data folder `root`, under the protocol that `env_args` would give it."""
    report = SplitReport(path.relative_to(child(root, "datasets")).as_posix())
    setup = resolve_setup(task_for(report.name).name, {**env_args, "dataset_path": path, "data_root": root})
    try:
        dataset = setup.source.open(setup.task, setup.protocol.navmesh_body)
    except NavArenaError as error:
        report.errors.append(str(error))
        return report
    report.scenes = len(dataset.scene_ids)
    for index in range(report.scenes):
        try:
            _audit_scene(dataset, index, setup.protocol, report)
        except NavArenaError as error:
            report.errors.append(str(error))
    return report


def task_for(name: str) -> type[Task]:
    """Return the task that a file is for, going by the folders in `name`, its path below `datasets/`."""
    folders = name.lower().split("/")[:2]
    for task in map(find_task, TASK_NAMES):
        known = filter(None, (task.name, task.family.parents[0], *task.family.usual_releases))
        if any(f"{folder}_".startswith(f"{prefix.lower()}_") for prefix in known for folder in folders):
            return task
    return find_task("PointNav")


def _audit_scene(dataset: Dataset, index: int, protocol: Protocol, report: SplitReport) -> None:
    scene_id, episodes = dataset.scene_ids[index], dataset.episodes_in(index)
    report.episodes += len(episodes)
    scene = dataset.scene(scene_id)
    if scene.missing_file(Body(), pictures=False):
        report.missing_scenes.append(scene_id)
        return
    absent = [str(path) for path in scene.annotation_files() if not path.is_file()]
    report.missing_annotations += absent
    if scene.missing_file(Body(), pictures=True):
        report.missing_meshes.append(scene_id)
    else:
        check_drawable(scene, labels=not absent)
    if not absent:
        scene.semantic_labels()
    if not scene.missing_file(protocol.navmesh_body, pictures=False):
        navmesh = navmesh_of(scene, protocol.navmesh_body)
        for episode in episodes:
            if problems := episode_problems(navmesh, episode, protocol.success_distance):
                report.unsolvable.append(f"episode {episode.episode_id} in {scene_id}: {' '.join(problems)}")
