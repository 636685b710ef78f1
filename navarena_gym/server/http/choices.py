"""The tasks and datasets that the panel offers, and the arguments that run each."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from navarena_gym.benchmark.agents.spec import sensors_for
from navarena_gym.core.errors import DataNotFoundError
from navarena_gym.core.protocols import SENSORS
from navarena_gym.datasets.locating import child, data_roots, find_release, splits_in
from navarena_gym.datasets.releases import DatasetFamily
from navarena_gym.envs.registration import TASK_IDS, find_task
from navarena_gym.storage.json_files import json_files
from navarena_gym.tasks.splits import DEMO

GENERATED = "generated houses"
_DEEPEST_RELEASE = 3  # As in pointnav/mp3d/v1, with one to spare.
# What an agent's observations depend on, and where things run. Any other argument may be wrong for another task.
_FOR_EVERY_TASK = ("simulator", "gpu_id", "rgb_size", "depth_size", "panorama_views")


class Choices:
    """The other tasks are those of the ids that differ from the served one only in their task.

    Args:
        env_id: The id that is served.
        arguments: Its arguments.
        dataset: What its episodes are called: `GENERATED`, or the name of a release or a file.

    Attributes:
        ids: The id of each task.
    """

    def __init__(self, env_id: str, arguments: dict[str, Any], dataset: str) -> None:
        variant = TASK_IDS[env_id] | {"task": None}
        self.ids = {kwargs["task"]: other for other, kwargs in TASK_IDS.items() if kwargs | {"task": None} == variant}
        self._served, self._arguments = (TASK_IDS[env_id]["task"], dataset), arguments

    def datasets(self, task: str) -> list[str]:
        """Return the datasets that are there for `task`. The first is the one to begin with."""
        family, served = find_task(task).family, [self._served[1]] if task == self._served[0] else []
        on_disk = list(_releases(family, self._arguments.get("data_root")))
        offered = [*on_disk, GENERATED] if family.usual_releases else [GENERATED, *on_disk]
        return list(dict.fromkeys([*served, *offered]))

    def arguments(self, task: str, dataset: str, present_split: str) -> list[dict[str, Any]]:
        """Return the arguments that run `task` on one of its `datasets`, for each split to try in turn."""
        if (task, dataset) == self._served:
            return [self._arguments]
        family, served = find_task(task).family, self._arguments
        arguments = {name: served[name] for name in _FOR_EVERY_TASK if name in served}
        if served.get("sensors") is not None:
            pictures = [sensor for sensor in served["sensors"] if sensor in SENSORS and sensor != "velocity"]
            arguments["sensors"] = sensors_for(self.ids[task], pictures)
        if dataset == GENERATED:
            return [arguments | ({"split": DEMO} if family.usual_releases else {})]
        root, folder = find_release(family, dataset, served.get("data_root"))
        splits = sorted(
            splits_in(folder),
            key=lambda split: (split != present_split, split != family.usual_split, not split.startswith("val")),
        )
        return [arguments | {"data_root": root, "dataset": dataset, "split": split} for split in splits]


def _releases(family: DatasetFamily, data_root: Any) -> Iterator[str]:
    for name in family.usual_releases:
        with contextlib.suppress(DataNotFoundError):
            if _is_release(find_release(family, name, data_root)[1]):
                yield name
    for root in data_roots(data_root):
        datasets = child(root, "datasets")
        for parent in (child(datasets, parent) for parent in family.parents if parent):
            yield from (folder.relative_to(parent).as_posix() for folder in _releases_below(parent, _DEEPEST_RELEASE))
        if _is_release(child(datasets, exported := f"generated/{family.name}")):
            yield exported


def _releases_below(parent: Path, depth: int) -> Iterator[Path]:
    for folder in sorted(parent.glob("[!.]*/")) if depth else ():
        yield from [folder] if _is_release(folder) else _releases_below(folder, depth - 1)


def _is_release(folder: Path) -> bool:
    return any(json_files(split) for split in folder.glob("[!.]*/"))
