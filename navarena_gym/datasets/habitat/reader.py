"""Reads the episode files of habitat-lab and VLN-CE, which share one layout."""

import dataclasses
import functools
import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from navarena_gym.core.errors import FileFormatError
from navarena_gym.core.settings import check_count
from navarena_gym.datasets import fields
from navarena_gym.datasets.dataset import estimated_bytes
from navarena_gym.datasets.episode import EXTRAS, Episode, GroundTruth, relative_scene_id
from navarena_gym.datasets.habitat.goals import GoalTable, SubgoalTable
from navarena_gym.datasets.locating import BERT_ENDING, child
from navarena_gym.scenes.meshes.sources import inside
from navarena_gym.storage.file_errors import while_reading
from navarena_gym.storage.json_files import id_as_number, id_as_text, json_files, json_stem, read_json

# Habitat refuses keys that it does not know, except in `info`. So each exported episode is marked there.
EXPORT_KEY, EXPORT_VERSION = "navarena", 1
_WALK_ENDS_WITHIN = 3.0  # Metres from the goal: the radius of success. The published walks end within 0.5.
_CONTENT_PATTERN = re.compile(r"\{data_path\}/(.+)/\{scene\}\.json(\.gz)?")


@dataclass(frozen=True)
class EpisodeFile:
    """What one episode file holds.

    Attributes:
        episodes: The episodes in the file's order, each with a key of its own.
        vocabulary: The words that `instruction_tokens` index.
        categories: ObjectNav's id for each category.
        generated: Whether `navarena data export` wrote any of the episodes.
        content_folder: The folder beside the file that may hold more of the split.
        scene_configs: The `scene_dataset_config` of each scene whose episodes name one.
    """

    episodes: list[Episode]
    vocabulary: tuple[str, ...] | None = None
    categories: dict[str, int] | None = None
    generated: bool = False
    content_folder: str = "content"
    scene_configs: Mapping[str, str] = dataclasses.field(default_factory=dict)

    @functools.cached_property
    def nbytes(self) -> int:
        """Roughly the memory that the episodes take."""
        return estimated_bytes(self.episodes)


def read_episode_file(path: Path) -> EpisodeFile:
    """Parse one episode file and its ground truth, without any cache. Ids that repeat in a scene are made unique."""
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
        categories = {category: id_as_number("its id", number) for category, number in ids.items()} or None
    with while_reading(path, "content_scenes_path"):
        pattern = _CONTENT_PATTERN.fullmatch(content.get("content_scenes_path") or "")
        content_folder = inside(Path(), pattern[1]).as_posix() if pattern else EpisodeFile.content_folder
    truths, goals = _read_ground_truth(path), GoalTable(content)
    subgoals = _subgoal_table(path, content)
    episodes, keys, generated = [], set(), False
    configs: dict[str, str] = {}
    for number, record in enumerate(content["episodes"], start=1):
        with while_reading(path, f"episode number {number}"):
            episodes.append(episode := _episode(record, vocabulary, truths, goals, subgoals))
            generated = generated or bool(_export_note(record))
            # Ground truth and the leaderboards know such an episode by its id alone, so it cannot be given another.
            if episode.key in keys and (episode.instruction or episode.ground_truth):
                raise ValueError(f"the id {episode.episode_id!r} is used twice in {episode.scene_id}")
            keys.add(episode.key)
            if config := scene_config(record.get("scene_dataset_config")):
                other = configs.setdefault(episode.scene_id, config)
                if other != config and PurePosixPath(other).name != PurePosixPath(config).name:
                    raise ValueError(f"it puts {episode.scene_id} under {config}, and an earlier one under {other}")
    if truths and not _is_own_ground_truth(path):
        episodes = [dataclasses.replace(one, ground_truth=one.ground_truth if _fits(one) else None) for one in episodes]
    if len(keys) < len(episodes):
        episodes = _without_repeated_ids(episodes)
    return EpisodeFile(episodes, vocabulary, categories, generated, content_folder, configs)


def scene_config(value: Any) -> str | None:
    """Return the path that an episode's `scene_dataset_config` gives as `value`, or None if it gives none."""
    return relative_scene_id(fields.text("scene_dataset_config", value)) if value and value != "default" else None


def with_unique_ids(groups: Sequence[Sequence[Episode]]) -> list[list[Episode]]:
    """Tell apart episodes that have the same key, across all `groups`: the second `7` of a scene becomes `7-2`."""
    taken = {episode.key for group in groups for episode in group}
    uses: Counter[tuple[str, str]] = Counter()

    def renamed(episode: Episode) -> Episode:
        uses[episode.key] += 1
        if uses[episode.key] == 1:
            return episode
        while (episode.scene_id, new_id := f"{episode.episode_id}-{uses[episode.key]}") in taken:
            uses[episode.key] += 1
        return dataclasses.replace(episode, episode_id=new_id)

    return [list(map(renamed, group)) for group in groups]


def ground_truth_file(path: Path) -> Path | None:
    """Return the file of walks that nDTW compares the episodes of `path` with, or None.

    That is its own `_gt` file. A subset has none, and takes that of the split whose folder it is in. The release whose
    name ends in `_BERTidx` takes them from the release without that ending.
    """
    stem, folders = _plain_stem(path), [path.parent]
    if (release := path.parent.parent).name.lower().endswith(BERT_ENDING):
        folders.append(child(release.parent, f"{release.name[: -len(BERT_ENDING)]}/{path.parent.name}"))
    found = {
        name.removesuffix("_gt").removesuffix(BERT_ENDING): file
        for folder in reversed(folders)
        for name, file in json_files(folder).items()
        if name.endswith("_gt")
    }
    split, role = path.parent.name.lower(), "follower" if "follower" in stem else "guide"
    names = [stem, split, f"{split}_{role}", *(found if len(found) == 1 and split != "content" else ())]
    return next((found[name] for name in names if name in found), None)


def _plain_stem(path: Path) -> str:
    return str(json_stem(path)).lower().removesuffix("_gt").removesuffix(BERT_ENDING)


def _is_own_ground_truth(path: Path) -> bool:
    return _plain_stem(ground_truth_file(path) or path) == _plain_stem(path)


def _fits(episode: Episode) -> bool:
    """Whether a walk from another file is of this episode. Other episodes in a split's folder may reuse its ids."""
    if not episode.ground_truth:
        return False
    first, last = episode.ground_truth.locations[[0, -1]]
    misses = np.linalg.norm(episode.goals - last, axis=1)
    return math.dist(first, episode.start_position) < 0.01 and (not len(misses) or misses.min() < _WALK_ENDS_WITHIN)


def _without_repeated_ids(episodes: list[Episode]) -> list[Episode]:
    # habitat-lab numbers ObjectNav's and GOAT's episodes by their place in the file, and keeps every other task's ids.
    if all(episode.subgoals or (episode.object_category and not episode.goal_view) for episode in episodes):
        return [dataclasses.replace(episode, episode_id=str(place)) for place, episode in enumerate(episodes)]
    return with_unique_ids([episodes])[0]


def _subgoal_table(path: Path, content: Mapping[str, Any]) -> SubgoalTable | None:
    records = content["episodes"]
    if not (records and isinstance(records[0], dict) and records[0].get("tasks")):
        return None
    with while_reading(path, "goals"):
        table = SubgoalTable(content)
    for number, record in enumerate(records, start=1):
        with while_reading(path, f"episode number {number}"):
            table.widen(record)
    return table


def _episode(
    record: Any,
    vocabulary: tuple[str, ...] | None,
    truths: Mapping[str, GroundTruth],
    goals: GoalTable,
    subgoals: SubgoalTable | None,
) -> Episode:
    episode_id = id_as_text("episode_id", record["episode_id"])
    scene_id = relative_scene_id(id_as_text("scene_id", record["scene_id"]))
    instruction = record.get("instruction") or {}
    if isinstance(instruction, str):
        instruction = {"instruction_text": instruction}
    note = _export_note(record)
    details = {name: instruction[name] for name in EXTRAS if name in instruction} | note.get("details", {})
    for name in ("instruction_id", "annotator_id"):  # A key of `info` keeps one type, or batches of it would break.
        if details.get(name) is not None:
            details[name] = id_as_text(name, details[name])
    if "trajectory_id" in record and not note:
        details["trajectory_id"] = id_as_text("trajectory_id", record["trajectory_id"])
    if isinstance(record.get("info"), dict):
        details |= {name: record["info"][name] for name in ("role", "difficulty") if name in record["info"]}
    reference_path = record.get("reference_path")
    ending = subgoals.fields_for(record) if subgoals else goals.fields_for(record, scene_id)
    details |= ending.pop("details") if subgoals else {}
    return Episode(
        episode_id=episode_id,
        scene_id=scene_id,
        start_position=fields.vector("start_position", record["start_position"], 3),
        start_rotation=fields.start_rotation(record["start_rotation"]),
        instruction=fields.text("instruction_text", instruction["instruction_text"]) if instruction else None,
        instruction_tokens=_tokens(instruction.get("instruction_tokens"), vocabulary),
        reference_path=fields.points("reference_path", reference_path) if reference_path else None,
        ground_truth=truths.get(episode_id),
        max_steps=note.get("max_steps"),
        tier=note.get("tier"),
        details=details or None,
        **ending,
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
    # A key is always text, so an id that was the number 7.0 has become "7.0".
    return {key.removesuffix(".0"): truth for key, truth in truths.items()} | truths


def _tokens(values: Any, vocabulary: tuple[str, ...] | None) -> np.ndarray | None:
    if values is None or vocabulary is None:
        return None
    tokens = np.array(values, np.int32)
    if tokens.ndim != 1 or (tokens.size and not 0 <= tokens.min() <= tokens.max() < len(vocabulary)):
        raise ValueError(f"instruction_tokens must be a list of ids below {len(vocabulary)}, the vocabulary's size")
    tokens.flags.writeable = False
    return tokens
