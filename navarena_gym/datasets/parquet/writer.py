"""Adds episodes to a task folder of NavArena's Parquet layout.

An episode exists once it is in `meta/episodes.parquet`, which is replaced last, so a kill loses only the latest few.
"""

import datetime
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from navarena_gym.datasets.parquet.reader import CATEGORIES, DATASET_META, SCENE_META, ParquetDatasetReader
from navarena_gym.datasets.parquet.schema import (
    EPISODE_COLUMNS,
    EPISODES,
    FORMAT_VERSION,
    INFO,
    TRAJECTORY_COLUMNS,
    arrow,
    as_row,
    chunk_folder,
    read_table,
)
from navarena_gym.storage.file_errors import while_reading
from navarena_gym.storage.files import atomic_write
from navarena_gym.storage.json_files import read_json, write_json


class ParquetDatasetWriter:
    """Adds episodes to one task folder. One that has episodes keeps its chunk size, and other writers' columns.

    `notes` go into `meta/info.json`.

    Attributes:
        folder: The task folder.
    """

    def __init__(self, dataset: Path, scene_path: str, task_type: str, chunk_size: int, **notes: Any) -> None:
        self._arrow = arrow()
        self._dataset, self._scene_path, self._task_type = dataset, scene_path, task_type
        self.folder = dataset / scene_path / task_type
        self._info: dict[str, Any] = {"chunk_size": chunk_size, "created_date": _now(), "generation_runs": []}
        self._table = self._make_table(dict.fromkeys(EPISODE_COLUMNS, ()), EPISODE_COLUMNS)
        if (self.folder / EPISODES).exists():
            self._info |= ParquetDatasetReader(self.folder).info
            self._table = read_table(self.folder / EPISODES)
        self._info |= notes
        with while_reading(self.folder / EPISODES, "the table"):
            chunks = self._table["chunk_index"].to_pylist()
        self._chunk = max(chunks, default=0)
        self._in_chunk = chunks.count(self._chunk)
        self._rows: list[dict[str, Any]] = []
        self._steps: list[Mapping[str, Any]] = []

    def episode_ids(self, split: str) -> list[str]:
        """Return the ids of the episodes that are on disk."""
        columns = self._table.select(["episode_id", "split"]).to_pydict().values()
        return [episode_id for episode_id, its_split in zip(*columns) if its_split == split]

    def add(self, record: Mapping[str, Any]) -> None:
        """Add one of NavArena's dictionaries. It reaches the disk with the next `flush`, or once its chunk is full."""
        if self._in_chunk >= self._info["chunk_size"]:
            self.flush()
            self._chunk, self._in_chunk = self._chunk + 1, 0
        self._rows.append(as_row(record, self._chunk))
        self._in_chunk += 1
        if steps := record.get("gt_path", {}).get("trajectory"):
            count = len(steps["position_x"])
            self._steps.append({**steps, "episode_id": [record["episode_id"]] * count, "step": np.arange(count)})

    def flush(self) -> None:
        """Write the episodes that have been added since the last call."""
        if not self._rows:
            return
        chunk, pyarrow = chunk_folder(self.folder, self._chunk), self._arrow
        tables = [self._make_table(steps, TRAJECTORY_COLUMNS) for steps in self._joined_steps()]
        if (chunk / "trajectories.parquet").exists():  # Less the steps of episodes that a kill cut off.
            old = read_table(chunk / "trajectories.parquet")
            tables.insert(
                0, old.filter(pyarrow.compute.is_in(old["episode_id"], self._table["episode_id"].combine_chunks()))
            )
        columns = {name: [row.get(name) for row in self._rows] for name in EPISODE_COLUMNS}
        table = self._concatenated([self._table, self._make_table(columns, EPISODE_COLUMNS)])
        self._write(self._concatenated(tables), chunk / "trajectories.parquet")
        self._write(table.filter(table["chunk_index"].to_numpy() == self._chunk), chunk / "episodes.parquet")
        self._write_info(table)
        self._write(table, self.folder / EPISODES)
        self._table, self._rows, self._steps = table, [], []

    def scene_description(self) -> dict[str, Any]:
        """Return the content of the scene's `scene_meta.json`, which is empty if there is no such file yet."""
        path = self.folder.parent / SCENE_META
        with while_reading(path, "the file"):
            return dict(read_json(path)) if path.exists() else {}

    def runs(self, split: str) -> list[dict[str, Any]]:
        """Return what `note_run` stored. Other programs' entries may have any form, and are left out."""
        runs = (run for run in self._info["generation_runs"] if isinstance(run, dict) and "first_index" in run)
        return [run for run in runs if run.get("split") == split]

    def describe_scene(self, scene: Mapping[str, Any], categories: Sequence[str]) -> None:
        """Enter the scene and the task in `scene_meta.json` and `dataset_meta.json`."""
        scene_id, path = self._scene_path.rpartition("/")[2], self._scene_path
        own = {"scene_id": scene_id, "scene_path": path, **scene}
        _update_json(self.folder.parent / SCENE_META, own, task_types=[self._task_type])
        own = {"dataset_name": self._dataset.name, "format_version": FORMAT_VERSION}
        members = {"scene_ids": [scene_id], "scene_paths": [path], "task_types": [self._task_type]}
        _update_json(self._dataset / DATASET_META, own, **members, **{CATEGORIES: categories})

    def note_run(self, run: Mapping[str, Any]) -> None:
        """Add `run`, which has a `split` and a `first_index`, to the `generation_runs` of `meta/info.json`."""
        self._info["generation_runs"].append({"date": _now(), **run})
        self._write_info(self._table)

    def _joined_steps(self) -> list[dict[str, Any]]:
        """One table's columns for each set of names that the episodes' trajectories have."""
        alike: dict[tuple[str, ...], list[Mapping[str, Any]]] = {}
        for steps in self._steps or [{"step": np.arange(0)}]:
            alike.setdefault(tuple(steps), []).append(steps)
        return [
            {name: _concatenated_column([one[name] for one in group]) for name in names}
            for names, group in alike.items()
        ]

    def _make_table(self, columns: Mapping[str, Any], types: Mapping[str, str]) -> Any:
        pyarrow, count = self._arrow, len(next(iter(columns.values())))
        return pyarrow.table(
            {
                name: pyarrow.array(columns[name], kind) if name in columns else pyarrow.nulls(count, kind)
                for name, kind in zip(types, map(pyarrow.type_for_alias, types.values()))
            }
        )

    def _concatenated(self, tables: list[Any]) -> Any:
        return self._arrow.concat_tables(tables, promote_options="permissive")

    def _write(self, table: Any, path: Path) -> None:
        with atomic_write(path) as file:
            texts = [field.name for field in table.schema if field.type == "string"]
            self._arrow.parquet.write_table(table, file, use_dictionary=texts)

    def _write_info(self, table: Any) -> None:
        self._info |= {
            "dataset_name": self._dataset.name,
            "scene_path": self._scene_path,
            "task_type": self._task_type,
            "split": table["split"][-1].as_py(),
            "num_episodes": len(table),
            "num_chunks": self._chunk + 1,
            "format_version": FORMAT_VERSION,
        }
        write_json(self.folder / INFO, self._info)


def _concatenated_column(parts: list[Any]) -> Any:
    return np.concatenate(parts) if isinstance(parts[0], np.ndarray) else [value for part in parts for value in part]


def _update_json(path: Path, values: Mapping[str, Any], **members: Sequence[str]) -> None:
    with while_reading(path, "the file"):
        content = {
            "created_date": _now(),
            **(read_json(path) if path.exists() else {}),
            **values,
            "updated_date": _now(),
        }
        lists = {name: list(dict.fromkeys([*content.get(name, ()), *added])) for name, added in members.items()}
    write_json(path, content | lists)


def _now() -> str:
    return datetime.datetime.now().strftime("%Y-%m-%d %H:%M:%S")
