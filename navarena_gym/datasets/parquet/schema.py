"""The tables of NavArena's Parquet layout, and an episode as a row of one."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from navarena_gym.core.errors import FileFormatError, import_extra
from navarena_gym.storage.json_files import id_as_text

FORMAT_VERSION = "1.0.0"
MOST_ROWS, MOST_TABLE_BYTES = 100_000_000, 16_000_000_000
INFO, EPISODES = "meta/info.json", "meta/episodes.parquet"
FIELDS = "fields"  # The key of an episode's dictionary under which a `Task` keeps the rest of its `Episode`.
POSITION, ROTATION = ("x", "y", "z"), ("qx", "qy", "qz", "qw")
_STATS = ("geodesic_distance", "euclidean_distance", "num_steps", "total_time", "avg_speed", "max_speed")
_ID_COLUMNS = {"episode_id", "scene_path", "split", "goal_object_id"}
_GOAL_TEXTS = {"goal_type": "goal_type", "goal_object_category": "object_category", "goal_object_id": "object_id"}


def pose_columns(prefix: str) -> list[str]:
    """Return the names of a pose's seven columns: the position's, then the rotation's."""
    return [*(f"{prefix}position_{axis}" for axis in POSITION), *(f"{prefix}rotation_{axis}" for axis in ROTATION)]


EPISODE_COLUMNS = {
    "episode_id": "string",
    "chunk_index": "int32",
    **dict.fromkeys(("scene_path", "task_type", "split"), "string"),
    **dict.fromkeys([*pose_columns("start_"), *pose_columns("goal_")], "float64"),
    **{name: "int32" if name == "num_steps" else "float32" for name in _STATS},
    **dict.fromkeys(
        [*_GOAL_TEXTS, "goal_image_path", "instruction_text", "instruction_language", "goals_json"], "string"
    ),
    "instructions_json": "string",  # Our own, for an episode with several.
    "fields_json": "string",  # Our own too.
}
TRAJECTORY_COLUMNS = {
    "episode_id": "string",
    "step": "int32",
    **dict.fromkeys(["timestamp", *pose_columns("")], "float64"),
    "action": "string",
    "action_id": "int8",
    **dict.fromkeys(("linear_velocity", "angular_velocity", "linear_velocity_x", "linear_velocity_y"), "float32"),
    **dict.fromkeys(("angular_acceleration", "linear_acceleration", "curvature"), "float32"),
    "phase": "string",
}


def arrow() -> Any:
    """Return the pyarrow module, with `compute` and `parquet` imported."""
    modules = ("pyarrow", "pyarrow.compute", "pyarrow.parquet")
    pyarrow, *_ = (import_extra(module, "parquet", "NavArena's dataset layout") for module in modules)
    return pyarrow


def chunk_folder(folder: Path, index: int) -> Path:
    """Return the folder of one chunk. Its number has six digits, unless another writer has made it with three."""
    usual, short = (folder / "data" / f"chunk-{index:0{digits}d}" for digits in (6, 3))
    return short if short.is_dir() and not usual.is_dir() else usual


def read_table(path: Path, columns: list[str] | None = None) -> Any:
    """Return a Parquet file as a pyarrow table, with ids as text. Any of `columns` that it lacks are left out."""
    pyarrow = arrow()
    try:
        with path.open("rb") as file:
            parquet = pyarrow.parquet.ParquetFile(file)
            groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
            if (
                parquet.metadata.num_rows > MOST_ROWS
                or sum(group.total_byte_size for group in groups) > MOST_TABLE_BYTES
            ):
                raise ValueError(f"a table may have {MOST_ROWS:,} rows and {MOST_TABLE_BYTES:,} bytes")
            table = parquet.read(columns and [name for name in columns if name in parquet.schema_arrow.names])
        table.validate(full=True)
        for name in _ID_COLUMNS.intersection(table.column_names):  # Another writer may have stored numbers.
            ids = table[name].cast("int64") if pyarrow.types.is_floating(table[name].type) else table[name]
            table = table.set_column(table.column_names.index(name), name, ids.cast("string"))
        if "chunk_index" in table.column_names:  # pandas saves it as floats once one is missing.
            place = table.column_names.index("chunk_index")
            table = table.set_column(place, "chunk_index", table[place].cast("int32"))
        return table
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise FileFormatError(path, f"it cannot be read as Parquet: {error}") from error


def as_row(record: Mapping[str, Any], chunk_index: int) -> dict[str, Any]:
    """Return one of NavArena's dictionaries as a row of `EPISODE_COLUMNS`."""
    start, goals, instructions = record["start_state"], record["goals"], record.get("instructions") or [{}]
    goal: Any = goals[0] if goals else {"position": ()}
    stats = record.get("gt_path", {}).get("stats", {})
    return {
        **{name: record[name] for name in ("episode_id", "scene_path", "task_type", "split")},
        "chunk_index": chunk_index,
        **dict(zip(pose_columns("start_"), [*start["position"], *start["rotation"]])),
        **dict(zip(pose_columns("goal_"), [*goal["position"], *(goal.get("rotation") or ())])),
        **{name: stats.get(name) for name in _STATS},
        **{column: goal.get(key) for column, key in _GOAL_TEXTS.items()},
        "goal_object_id": None if goal.get("object_id") is None else id_as_text("object_id", goal["object_id"]),
        "goal_image_path": goal.get("image_goal", {}).get("image_path"),
        "instruction_text": instructions[0].get("instruction_text"),
        "instruction_language": instructions[0].get("language"),
        "goals_json": json.dumps(goals, ensure_ascii=False),
        "instructions_json": json.dumps(instructions, ensure_ascii=False) if instructions[1:] else None,
        "fields_json": json.dumps(record[FIELDS], ensure_ascii=False) if FIELDS in record else None,
    }


def as_record(row: Mapping[str, Any]) -> dict[str, Any]:
    """Return an episode as one of NavArena's dictionaries."""
    record = {name: row[name] for name in ("episode_id", "scene_path", "task_type", "split")}
    record["start_state"] = _pose(row, "start_")
    record["goals"] = json.loads(row["goals_json"]) if row.get("goals_json") else [_scalar_goal(row)]
    if row.get("fields_json"):
        record[FIELDS] = json.loads(row["fields_json"])
    if row.get("instructions_json"):
        first, *_ = record["instructions"] = json.loads(row["instructions_json"])
        first["instruction_text"] = row.get("instruction_text") or first["instruction_text"]  # It may have been edited.
    elif row.get("instruction_text"):
        language = row.get("instruction_language") or "zh-CN"
        record["instructions"] = [{"instruction_text": row["instruction_text"], "language": language}]
    return record | {"gt_path": {"stats": {name: row.get(name) for name in _STATS}}}


def _pose(row: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    values = [row.get(column) for column in pose_columns(prefix)]
    return {"position": values[:3], "rotation": None if None in values[3:] else values[3:]}


def _scalar_goal(row: Mapping[str, Any]) -> dict[str, Any]:
    goal = _pose(row, "goal_") | {key: row[column] for column, key in _GOAL_TEXTS.items() if row.get(column)}
    return goal | ({"image_goal": {"image_path": row["goal_image_path"]}} if row.get("goal_image_path") else {})
