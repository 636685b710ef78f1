"""Writes generated episodes as files that habitat-lab and VLN-CE read."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from navarena_gym.core.protocols import Action
from navarena_gym.datasets.dataset import DatasetInfo
from navarena_gym.datasets.episode import Episode, GoalObject
from navarena_gym.datasets.habitat_format import EXPORT_KEY, EXPORT_VERSION
from navarena_gym.datasets.habitat_goals import category_key
from navarena_gym.datasets.json_files import json_stem, write_gzipped_json

_FACING_AHEAD = [0, 0, 0, 1]


def write_episode_file(
    path: Path, episodes: Sequence[Episode], info: DatasetInfo, tokens_of: Callable[[str], list[int]], radius: float
) -> None:
    """Also writes the `_gt` file, if the episodes have ground truth."""
    content: dict[str, Any] = {"episodes": [_record(episode, tokens_of, radius) for episode in episodes]}
    if info.vocabulary:
        content["instruction_vocab"] = {"word_list": info.vocabulary}
    if info.categories:
        content["category_to_task_category_id"] = content["category_to_mp3d_category_id"] = dict(info.categories)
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


def _record(episode: Episode, tokens_of: Callable[[str], list[int]], radius: float) -> dict[str, Any]:
    note = {"format_version": EXPORT_VERSION, "tier": episode.tier, "details": dict(episode.details or {})}
    record: dict[str, Any] = {
        "episode_id": episode.episode_id,
        "scene_id": episode.scene_id,
        "start_position": episode.start_position,
        "start_rotation": episode.start_rotation,
        "info": {EXPORT_KEY: note},
    }
    if episode.object_category:
        return record | {"goals": [], "object_category": episode.object_category}
    record["goals"] = [{"position": goal, "radius": radius} for goal in episode.goals.tolist()]
    if episode.instruction and episode.reference_path is not None:
        text = episode.instruction
        record["trajectory_id"] = episode.episode_id
        record["instruction"] = {"instruction_text": text, "instruction_tokens": tokens_of(text)}
        record["reference_path"] = episode.reference_path.tolist()
    return record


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
