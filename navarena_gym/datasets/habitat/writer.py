"""Writes generated episodes as files that habitat-lab and VLN-CE read."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from navarena_gym.core.poses import camera_rotation_of
from navarena_gym.core.protocols import Action, Protocol
from navarena_gym.datasets.dataset import DatasetInfo
from navarena_gym.datasets.episode import Episode, GoalObject, GoalView, Subgoal, scene_name
from navarena_gym.datasets.habitat.goals import category_key, instance_key
from navarena_gym.datasets.habitat.reader import EXPORT_KEY, EXPORT_VERSION
from navarena_gym.navmesh.navmesh import NavMesh
from navarena_gym.storage.json_files import json_stem, write_gzipped_json

_FACING_AHEAD = [0, 0, 0, 1]


def write_episode_file(
    path: Path, episodes: Sequence[Episode], info: DatasetInfo, protocol: Protocol, distances: Sequence[float]
) -> None:
    """Write a split in Habitat's format, with a `_gt` file beside it if the episodes have ground truth.

    Each episode's `info` marks it as generated, and has its entry of `distances` for VLN-CE's progress sensor.
    """
    records = [_record(episode, protocol.success_distance) for episode in episodes]
    content: dict[str, Any] = {"episodes": records}
    for episode, record, distance in zip(episodes, records, distances, strict=True):
        if math.isfinite(distance):
            record["info"]["geodesic_distance"] = distance
        if episode.goal_view:
            record |= _add_goal_picture(content.setdefault("goals", {}), episode, episode.goal_view, protocol)
        if episode.subgoals:
            table = content.setdefault("goals", {})
            record["tasks"] = [_add_subgoal(table, episode.scene_id, one, protocol) for one in episode.subgoals]
    if info.vocabulary:
        content["instruction_vocab"] = {"word_list": info.vocabulary}
    if info.categories or any(episode.object_category and not episode.goal_view for episode in episodes):
        content["category_to_task_category_id"] = content["category_to_mp3d_category_id"] = dict(info.categories or {})
        content["goals_by_category"] = {
            category_key(episode.scene_id, category): [_object(goal, category) for goal in episode.goal_objects]
            for episode in episodes
            if (category := episode.object_category)
        }
    truths = {
        episode.episode_id: {
            "locations": truth.locations.tolist(),
            "actions": truth.actions,
            "forward_steps": truth.actions.count(Action.FORWARD),
        }
        for episode in episodes
        if (truth := episode.ground_truth)
    }
    if truths:
        write_gzipped_json(path.with_name(f"{json_stem(path)}_gt.json.gz"), truths)
    write_gzipped_json(path, content)


def write_file_per_scene(
    path: Path, episodes: Sequence[Episode], info: DatasetInfo, protocol: Protocol, distances: Sequence[float]
) -> None:
    """Do as `write_episode_file`, with the same arguments, but put each scene in a file of `content/`."""
    files: dict[Path, list[int]] = {}
    for index, episode in enumerate(episodes):
        files.setdefault(path.parent / "content" / f"{scene_name(episode.scene_id)}.json.gz", []).append(index)
    for file, indices in {**files, path: []}.items():
        write_episode_file(file, [episodes[i] for i in indices], info, protocol, [distances[i] for i in indices])
    for stale in set(path.parent.glob("content/house-*.json.gz")) - set(files):  # From an export of more houses.
        stale.unlink()


def start_distance(episode: Episode, navmesh: NavMesh) -> float:
    """Return the geodesic distance on `navmesh` from the start of `episode` to its nearest goal, or infinity."""
    return float(navmesh.geodesic_distance(episode.start_position, episode.goals)) if len(episode.goals) else math.inf


def _record(episode: Episode, radius: float) -> dict[str, Any]:
    note = {
        "format_version": EXPORT_VERSION,
        "tier": episode.tier,
        "max_steps": episode.max_steps,
        "details": dict(episode.details or {}),
    }
    record: dict[str, Any] = {
        "episode_id": episode.episode_id,
        "scene_id": episode.scene_id,
        "start_position": episode.start_position,
        "start_rotation": episode.start_rotation,
        "info": {EXPORT_KEY: note},
    }
    if episode.subgoals:
        return record | {"goals": []}
    if episode.object_category:
        return record | {"goals": [], "object_category": episode.object_category}
    record["goals"] = [{"position": goal, "radius": radius} for goal in episode.goals.tolist()]
    if episode.instruction and episode.reference_path is not None:
        record["trajectory_id"] = episode.episode_id
        record["instruction"] = {"instruction_text": episode.instruction}
        if episode.instruction_tokens is not None:
            record["instruction"]["instruction_tokens"] = episode.instruction_tokens.tolist()
        else:
            record["instruction"]["language"] = episode.language
        record["reference_path"] = episode.reference_path.tolist()
    return record


def _add_goal_picture(goals: dict[str, Any], episode: Episode, view: GoalView, protocol: Protocol) -> dict[str, Any]:
    """Returns the keys by which the episode's record refers to it."""
    (target,) = episode.goal_objects
    key = instance_key(episode.scene_id, target.object_id)
    pictures = goals.setdefault(key, _object(target, str(episode.object_category)) | {"image_goals": []})["image_goals"]
    pictures.append(_picture(view, protocol))
    return {"goal_object_id": target.object_id, "goal_image_id": len(pictures) - 1}


def _add_subgoal(goals: dict[str, Any], scene_id: str, subgoal: Subgoal, protocol: Protocol) -> list[Any]:
    """Returns its entry in the episode's `tasks`. A category lists the objects that any subtask has named."""
    records = goals.setdefault(category_key(scene_id, subgoal.object_category), [])
    for target in subgoal.goal_objects:
        record = next((record for record in records if record["object_id"] == target.object_id), None)
        if record is None:
            record = _object(target, subgoal.object_category) | {"children_object_categories": [], "image_goals": []}
            records.append(record)
        if subgoal.description:
            record["lang_desc"] = subgoal.description
        if subgoal.goal_view:
            record["image_goals"].append(_picture(subgoal.goal_view, protocol))
            return [subgoal.object_category, subgoal.kind, target.object_id, len(record["image_goals"]) - 1]
    return [subgoal.object_category, subgoal.kind, subgoal.goal_objects[0].object_id if subgoal.description else None]


def _picture(view: GoalView, protocol: Protocol) -> dict[str, Any]:
    rotation = camera_rotation_of(view.yaw, view.tilt)
    return {"position": view.position, "rotation": rotation, "hfov": view.hfov, "image_dimensions": protocol.goal_size}


def _object(goal: GoalObject, category: str) -> dict[str, Any]:
    view_points = [
        {"agent_state": {"position": point, "rotation": _FACING_AHEAD}, "iou": None}
        for point in goal.view_points.tolist()
    ]
    return {
        "object_id": goal.object_id,
        "object_category": category,
        "position": goal.position,
        "view_points": view_points,
    }
