"""NavArena's episode dictionaries, whose frame has Z up, as episodes."""

import dataclasses
import itertools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from navarena_gym.core.errors import SettingError
from navarena_gym.core.poses import (
    from_z_up,
    is_upright,
    lengths_along,
    points_at,
    rotation_of,
    to_z_up,
    yaw_of_z_up,
    z_up_rotation_of,
)
from navarena_gym.datasets import fields
from navarena_gym.datasets.episode import Episode, GoalObject, GoalView, GroundTruth, Subgoal
from navarena_gym.datasets.parquet.schema import FIELDS
from navarena_gym.scenes.meshes.sources import inside
from navarena_gym.storage.json_files import id_as_text

# As far apart as the points of R2R-CE's stored walks, since nDTW depends on that.
_WALK_SPACING = 0.25
_POINTS_BETWEEN_WAYPOINTS = 8
_IN_COLUMNS = ("episode_id", "scene_id", "start_position", "start_rotation", "goals", "instruction")
_PARTS = (GoalObject, GoalView, GroundTruth, Subgoal)


def scene_path_of(stored: Any) -> str:
    """Return the scene id for a stored `scene_path`: the path below `assets/`, with forward slashes."""
    return id_as_text("scene_path", stored).replace("\\", "/").removeprefix("assets/").rstrip("/")


def episode_from(record: Mapping[str, Any], path: np.ndarray | None, folder: Path | None) -> Episode:
    """Return one of NavArena's dictionaries as an episode. `episode_fields` explains the other arguments."""
    episode_id = id_as_text("episode_id", record["episode_id"])
    return Episode(episode_id, scene_path_of(record["scene_path"]), **episode_fields(record, path, folder))


def episode_fields(record: Mapping[str, Any], path: np.ndarray | None, folder: Path | None = None) -> dict[str, Any]:
    """Return the arguments of `Episode` other than its two ids, with Y up.

    `path` holds the positions of the reference trajectory with Z up. Goal pictures are named only if there is a
    `folder`.
    """
    start, goals = record["start_state"], record["goals"]
    points = from_z_up(fields.points("a goal's position", [goal["position"] for goal in goals], float)).astype(
        np.float32
    )
    points.flags.writeable = False
    found: dict[str, Any] = {
        "start_position": tuple(from_z_up(fields.vector("the start's position", start["position"], 3)).tolist()),
        "start_rotation": rotation_of(_start_yaw(start["rotation"])),
        "goals": points,
    }
    first = goals[0] if goals else {}
    if first.get("object_category"):
        found |= {"object_category": str(first["object_category"]), "goal_objects": _objects(goals, points)}
    if first.get("goal_type") == "image":
        if first.get("rotation"):
            found["goal_yaw"] = yaw_of_z_up(fields.rotation("the goal's rotation", first["rotation"]))
        if folder and (name := first.get("image_goal", {}).get("image_path")):
            found["goal_picture"] = inside(folder, name)
    if instructions := record.get("instructions"):
        found["instruction"] = fields.text("instruction_text", instructions[0]["instruction_text"])
        found["details"] = {"language": instructions[0].get("language") or "zh-CN"}
    if FIELDS in record:  # A task has sampled it, and has a reference path only if it gave one.
        others = _decoded(record[FIELDS])
        return found | {name: others[name] for name in others.keys() - {*_IN_COLUMNS, "goal_picture"}}
    if path is not None and len(path):
        walk = _evenly_spaced(from_z_up(path))
        waypoints = np.concatenate([walk[:-1:_POINTS_BETWEEN_WAYPOINTS], walk[-1:]])
        found |= {"ground_truth": GroundTruth(walk, ()), "reference_path": waypoints}
    return found


def record_of(episode: Episode) -> dict[str, Any]:
    """Return `episode` as one of NavArena's dictionaries. What that has no place for goes under `FIELDS`, with Y up."""
    category = {"object_category": episode.object_category} if episode.object_category else {}
    start = {"position": to_z_up(episode.start_position).tolist(), "rotation": z_up_rotation_of(episode.start_yaw)}
    goals = [{"goal_type": "position", "position": point} | category for point in to_z_up(episode.goals).tolist()]
    record = {"start_state": start, "goals": goals}
    if episode.instruction:
        record["instructions"] = [{"instruction_text": episode.instruction, "language": episode.language or "en-US"}]
    others = {field.name: getattr(episode, field.name) for field in dataclasses.fields(episode)}
    return record | {FIELDS: _encoded({name: value for name, value in others.items() if name not in _IN_COLUMNS})}


def _encoded(value: Any) -> Any:
    """As JSON. Whatever is no list or plain value becomes `{type: content}`, so that it comes back as it was."""
    if isinstance(value, np.ndarray):
        return {"array": [value.tolist(), value.dtype.name, value.shape]}
    if isinstance(value, Mapping):
        return {"dict": [_encoded(list(pair)) for pair in value.items()]}
    if isinstance(value, list | tuple):
        return {"tuple": _encoded(list(value))} if isinstance(value, tuple) else list(map(_encoded, value))
    if type(value) in _PARTS:
        return {type(value).__name__: [_encoded(getattr(value, field.name)) for field in dataclasses.fields(value)]}
    if not isinstance(plain := value.item() if isinstance(value, np.generic) else value, str | int | float | None):
        raise SettingError(f"An episode can be stored with numbers, text, lists, dicts and arrays, not {value!r:.80}")
    return plain


def _decoded(value: Any) -> Any:
    if not isinstance(value, dict):
        return list(map(_decoded, value)) if isinstance(value, list) else value
    ((kind, content),) = value.items()
    if kind == "array":
        return np.array(content[0], content[1]).reshape(content[2])
    if kind in (containers := {"dict": dict, "tuple": tuple}):
        return containers[kind](_decoded(content))
    return {part.__name__: part for part in _PARTS}[kind](*_decoded(content))


def _start_yaw(stored: Any) -> float:
    x, y, z, w = rotation = fields.rotation("the start's rotation", stored)
    if not is_upright((x, z, y, w)):
        raise ValueError(
            f"the start's rotation {stored!r:.80} is not upright: it must be a turn about Z, as x, y, z, w"
        )
    return yaw_of_z_up(rotation)


def _object_id(goal: Mapping[str, Any]) -> str:
    return "None" if goal.get("object_id") is None else id_as_text("object_id", goal["object_id"])


def _objects(goals: list[Any], points: np.ndarray) -> tuple[GoalObject, ...]:
    groups = itertools.groupby(range(len(goals)), lambda index: _object_id(goals[index]))
    return tuple(
        GoalObject(
            name, tuple(from_z_up(goals[rows[0]].get("object_position") or goals[rows[0]]["position"])), points[rows]
        )
        for name, rows in ((name, list(group)) for name, group in groups)
    )


def _evenly_spaced(path: np.ndarray) -> np.ndarray:
    along = lengths_along(path)
    if not along[-1] < 1e5:
        raise ValueError("its trajectory has positions that are not finite, or is over 100 km long")
    stops = np.linspace(0, along[-1], 1 + int(np.ceil(along[-1] / _WALK_SPACING)))
    return points_at(stops, along, path)
