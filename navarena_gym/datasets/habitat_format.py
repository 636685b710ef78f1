"""Reads the episode files of habitat-lab and VLN-CE, which share one layout."""

import contextlib
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from navarena_gym.core.errors import FileFormatError
from navarena_gym.datasets.episode import EXTRAS, NO_POINTS, Episode, GroundTruth, relative_scene_id
from navarena_gym.datasets.json_files import json_files, json_stem, read_json
from navarena_gym.navmesh.file_format import FARTHEST_COORDINATE


@dataclass(frozen=True)
class EpisodeFile:
    episodes: list[Episode]
    vocabulary: tuple[str, ...] | None


def read_episode_file(path: Path) -> EpisodeFile:
    """The episodes of a file, with their ground truth if a `_gt` file lies beside it."""
    content = read_json(path)
    if isinstance(content, list):
        content = {"episodes": content}
    if not isinstance(content, dict) or not isinstance(content.get("episodes"), list):
        raise FileFormatError(path, 'not an episode file: it has no list of "episodes"')
    with _blaming(path, "instruction_vocab"):
        words = (content.get("instruction_vocab") or {}).get("word_list")
        vocabulary = tuple(map(_text, words)) if words else None
    truths = _read_ground_truth(path)
    episodes: dict[tuple[str, str], Episode] = {}
    for number, record in enumerate(content["episodes"], start=1):
        with _blaming(path, f"episode number {number}"):
            episode = _episode(record, vocabulary, truths)
            if episodes.setdefault(episode.key, episode) is not episode:
                raise ValueError(f"the id {episode.episode_id!r} is used twice in {episode.scene_id}")
    return EpisodeFile(list(episodes.values()), vocabulary)


def ground_truth_file(path: Path) -> Path | None:
    return json_files(path.parent).get(f"{json_stem(path)}_gt".lower())


def _episode(record: Any, vocabulary: tuple[str, ...] | None, truths: Mapping[str, GroundTruth]) -> Episode:
    episode_id = _identifier(record["episode_id"])
    instruction = record.get("instruction") or {}
    if isinstance(instruction, str):
        instruction = {"instruction_text": instruction}
    rotation = _vector("start_rotation", record["start_rotation"], 4)
    if not any(rotation):
        raise ValueError("start_rotation is all zeros, which is no rotation; facing -Z is [0, 0, 0, 1]")
    details = {name: instruction[name] for name in EXTRAS if name in instruction}
    if "trajectory_id" in record:
        details["trajectory_id"] = _identifier(record["trajectory_id"])
    return Episode(
        episode_id=episode_id,
        scene_id=relative_scene_id(_text(record["scene_id"])),
        start_position=_vector("start_position", record["start_position"], 3),
        start_rotation=rotation,
        goals=_points("a goal's position", [goal["position"] for goal in record.get("goals") or ()]),
        instruction=_text(instruction["instruction_text"]) if instruction else None,
        instruction_tokens=_tokens(instruction.get("instruction_tokens"), vocabulary),
        reference_path=_points("reference_path", record["reference_path"]) if record.get("reference_path") else None,
        ground_truth=truths.get(episode_id),
        details=details or None,
    )


def _read_ground_truth(episode_path: Path) -> dict[str, GroundTruth]:
    path = ground_truth_file(episode_path)
    if not path:
        return {}
    content = read_json(path)
    if not isinstance(content, dict):
        raise FileFormatError(path, "not a ground-truth file: it does not map episode ids to walks")
    truths = {}
    for episode_id, record in content.items():
        with _blaming(path, f"episode {episode_id}"):
            if not record["locations"]:
                raise ValueError("it has no locations")
            locations = _points("locations", record["locations"], np.float64)
            truths[episode_id] = GroundTruth(locations, tuple(map(int, record.get("actions") or ())))
    return truths


@contextlib.contextmanager
def _blaming(path: Path, part: str) -> Iterator[None]:
    """Report a missing field or a value of the wrong kind with its file and place."""
    try:
        yield
    except KeyError as error:
        raise FileFormatError(path, f"{part} has no {error}") from error
    except (TypeError, ValueError, AttributeError, IndexError, OverflowError) as error:
        raise FileFormatError(path, f"{part} is malformed: {error}") from error


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"expected text, found {value!r:.60}")
    return value


def _identifier(value: Any) -> str:
    """7, 7.0 and "7" are one id."""
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        return str(int(value))
    return _text(value)


def _vector(name: str, values: Any, length: int) -> tuple[float, ...]:
    with contextlib.suppress(TypeError, ValueError):
        vector = tuple(map(float, values))
        if isinstance(values, list) and len(vector) == length and math.hypot(*vector) < FARTHEST_COORDINATE:
            return vector
    raise ValueError(f"{name} must be {length} finite numbers, not {values!r:.80}")


def _points(name: str, rows: Any, dtype: type = np.float32) -> np.ndarray:
    points: np.ndarray = np.array([_vector(name, row, 3) for row in rows], dtype) if rows else NO_POINTS
    points.flags.writeable = False
    return points


def _tokens(values: Any, vocabulary: tuple[str, ...] | None) -> np.ndarray | None:
    if values is None or vocabulary is None:
        return None
    tokens = np.array(values, np.int32)
    if tokens.ndim != 1 or (tokens.size and not 0 <= tokens.min() <= tokens.max() < len(vocabulary)):
        raise ValueError(f"instruction_tokens must be a list of ids below {len(vocabulary)}, the vocabulary's size")
    return tokens
