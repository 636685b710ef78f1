"""Reads the episode files of habitat-lab and VLN-CE, which share one layout."""

import operator
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from navarena_gym.core.errors import FileFormatError
from navarena_gym.core.settings import check_count
from navarena_gym.datasets import fields
from navarena_gym.datasets.episode import EXTRAS, Episode, GroundTruth, relative_scene_id
from navarena_gym.datasets.habitat.goals import GoalTable
from navarena_gym.storage.file_errors import while_reading
from navarena_gym.storage.json_files import json_files, json_stem, read_json

# Habitat refuses keys that it does not know, except in `info`. So each exported episode is marked there.
EXPORT_KEY, EXPORT_VERSION = "navarena", 1


@dataclass(frozen=True)
class EpisodeFile:
    episodes: list[Episode]
    vocabulary: tuple[str, ...] | None
    categories: dict[str, int] | None
    generated: bool


def read_episode_file(path: Path) -> EpisodeFile:
    """The episodes of a file, with their ground truth if a `_gt` file lies beside it."""
    content = read_json(path)
    if isinstance(content, list):
        content = {"episodes": content}
    if not isinstance(content, dict) or not isinstance(content.get("episodes"), list):
        raise FileFormatError(path, 'not an episode file: it has no list of "episodes"')
    with while_reading(path, "instruction_vocab"):
        words = (content.get("instruction_vocab") or {}).get("word_list") or ()
        vocabulary = tuple(fields.text("a word", word) for word in words) or None
    with while_reading(path, "category_to_task_category_id"):
        ids = content.get("category_to_task_category_id") or {}
        categories = {category: operator.index(number) for category, number in ids.items()} or None
    truths, goals = _read_ground_truth(path), GoalTable(content)
    episodes: dict[tuple[str, str], Episode] = {}
    generated = False
    for number, record in enumerate(content["episodes"], start=1):
        with while_reading(path, f"episode number {number}"):
            episode = _episode(record, vocabulary, truths, goals)
            generated = generated or bool(_export_note(record))
            if episodes.setdefault(episode.key, episode) is not episode:
                raise ValueError(f"the id {episode.episode_id!r} is used twice in {episode.scene_id}")
    return EpisodeFile(list(episodes.values()), vocabulary, categories, generated)


def ground_truth_file(path: Path) -> Path | None:
    return json_files(path.parent).get(f"{json_stem(path)}_gt".lower())


def _episode(
    record: Any, vocabulary: tuple[str, ...] | None, truths: Mapping[str, GroundTruth], goals: GoalTable
) -> Episode:
    episode_id = fields.identifier("episode_id", record["episode_id"])
    scene_id = relative_scene_id(fields.text("scene_id", record["scene_id"]))
    instruction = record.get("instruction") or {}
    if isinstance(instruction, str):
        instruction = {"instruction_text": instruction}
    note = _export_note(record)
    details = {name: instruction[name] for name in EXTRAS if name in instruction} | note.get("details", {})
    for name in ("instruction_id", "annotator_id"):  # A key of `info` keeps one type, or batches of it would break.
        if details.get(name) is not None:
            details[name] = fields.identifier(name, details[name])
    if "trajectory_id" in record and not note:
        details["trajectory_id"] = fields.identifier("trajectory_id", record["trajectory_id"])
    if isinstance(record.get("info"), dict):
        details |= {name: record["info"][name] for name in ("role", "difficulty") if name in record["info"]}
    reference_path = record.get("reference_path")
    return Episode(
        episode_id=episode_id,
        scene_id=scene_id,
        start_position=fields.vector("start_position", record["start_position"], 3),
        start_rotation=fields.rotation("start_rotation", record["start_rotation"]),
        instruction=fields.text("instruction_text", instruction["instruction_text"]) if instruction else None,
        instruction_tokens=_tokens(instruction.get("instruction_tokens"), vocabulary),
        reference_path=fields.points("reference_path", reference_path) if reference_path else None,
        ground_truth=truths.get(episode_id),
        max_steps=note.get("max_steps"),
        tier=note.get("tier"),
        details=details or None,
        **goals.fields_for(record, scene_id),
    )


def _export_note(record: Any) -> dict[str, Any]:
    info = record.get("info")
    note = info.get(EXPORT_KEY, {}) if isinstance(info, dict) else {}
    if note and note["format_version"] > EXPORT_VERSION:
        raise ValueError(f"it was exported in format {note['format_version']} by a later NavArena Gym: upgrade")
    if note.get("max_steps") is not None:
        check_count("max_steps", note["max_steps"])
    return note


def _read_ground_truth(episode_path: Path) -> dict[str, GroundTruth]:
    path = ground_truth_file(episode_path)
    if not path:
        return {}
    content = read_json(path)
    if not isinstance(content, dict):
        raise FileFormatError(path, "not a ground-truth file: it does not map episode ids to walks")
    truths = {}
    for episode_id, record in content.items():
        with while_reading(path, f"episode {episode_id}"):
            if not record["locations"]:
                raise ValueError("it has no locations")
            locations = fields.points("locations", record["locations"], np.float64)
            truths[episode_id] = GroundTruth(locations, tuple(map(int, record.get("actions") or ())))
    return truths


def _tokens(values: Any, vocabulary: tuple[str, ...] | None) -> np.ndarray | None:
    if values is None or vocabulary is None:
        return None
    tokens = np.array(values, np.int32)
    if tokens.ndim != 1 or (tokens.size and not 0 <= tokens.min() <= tokens.max() < len(vocabulary)):
        raise ValueError(f"instruction_tokens must be a list of ids below {len(vocabulary)}, the vocabulary's size")
    return tokens
