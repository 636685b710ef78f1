"""An agent's notes: how the pictures in them become files, and how a note is shown."""

import hashlib
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from navarena_gym.benchmark.results.pictures import Picture
from navarena_gym.benchmark.results.records import Record, as_plain_json, key_of, to_json

PICTURES = "pictures"

_SMALLEST_GREY_SIDE = 16  # A smaller matrix of bytes is more likely a table.
_LONGEST_VALUE_SHOWN = 2000  # Characters of anything but text, which is shown whole.


def as_note(value: Any) -> Any:
    """Return a copy of what an agent has noted, in plain values and with a `Picture` for each picture."""
    if isinstance(value, np.ndarray) and value.size and value.dtype in (np.uint8, bool):
        pixels = value[..., 0] if value.shape[2:] == (1,) else value
        is_color = pixels.dtype == np.uint8 and pixels.shape[2:] in ((3,), (4,))
        if is_color or (pixels.ndim == 2 and min(pixels.shape) >= _SMALLEST_GREY_SIDE):
            value = Image.fromarray(pixels)
        elif value.ndim > 3:  # As the views of a panorama are.
            value = list(value)
    if isinstance(value, Image.Image) and min(value.size):
        return Picture.of(value)
    if isinstance(value, Mapping):
        return {str(key): as_note(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return list(map(as_note, value))
    return value if isinstance(value, Picture) else as_plain_json(value)


def pictures_folder(record: Record) -> str:
    """Return where in a run's folder the pictures of an episode go. No other episode has that place, in any shard."""
    digest = hashlib.sha256(to_json(key_of(record)).encode()).hexdigest()[:12]
    return f"{PICTURES}/{re.sub(r'[^A-Za-z0-9]+', '_', record['episode_id'])[:40]}-{digest}"


def with_pictures_named(entry: Mapping[str, Any], name_of: Callable[[Picture], str]) -> dict[str, Any]:
    """Return one of a record's `notes` with a name in place of each picture, and those names under `pictures`."""
    names: list[str] = []

    def named(value: Any) -> Any:
        if isinstance(value, Picture):
            names.append(name_of(value))
            return names[-1]
        if isinstance(value, dict):
            return {key: named(inner) for key, inner in value.items()}
        return list(map(named, value)) if isinstance(value, list) else value

    return {**entry, "note": named(entry["note"])} | ({"pictures": names} if names else {})


def store_pictures(record: Record, run_folder: Path) -> Record:
    """Write each picture in the notes and the goals of `record` once, and return the record with their paths."""
    paths: dict[Picture, str] = {}
    folder = pictures_folder(record)

    def path_of(picture: Picture) -> str:
        return paths.setdefault(picture, f"{folder}/{len(paths):04d}.{picture.kind}")

    notes = [with_pictures_named(entry, path_of) for entry in record["notes"]]
    goals = [one | {"picture": path_of(one["picture"])} if "picture" in one else one for one in record["given_goals"]]
    if paths:
        (run_folder / folder).mkdir(parents=True, exist_ok=True)
    for picture, path in paths.items():
        (run_folder / path).write_bytes(picture.data)
    return record | {"notes": notes, "given_goals": goals}


class ShownNote(NamedTuple):
    """A note as the report, the panel and a replay show it: whose it is, its words, and the names of its pictures."""

    role: str
    text: str
    pictures: list[str]


def shown_note(entry: Mapping[str, Any]) -> ShownNote:
    """Return how to show one of a record's `notes`, whose pictures have names."""
    note, pictures = entry["note"], entry.get("pictures", [])
    parts = dict(note) if isinstance(note, dict) else {"text": note}
    role = parts.pop("role") if isinstance(parts.get("role"), str) else ""
    lines = [
        _in_words(value) if name == "text" else f"{name}: {_in_words(value)}"
        for name, value in parts.items()
        if not (value is None and name in ("text", "picture"))
        if not (pictures and _is_only(value, pictures))
    ]
    return ShownNote(role, "\n".join(lines), pictures)


def _is_only(value: Any, pictures: list[str]) -> bool:
    return all(_is_only(inner, pictures) for inner in value) if isinstance(value, list) and value else value in pictures


def _in_words(value: Any) -> str:
    if isinstance(value, str):
        return value
    text = to_json(value)
    return text if len(text) <= _LONGEST_VALUE_SHOWN else f"{text[:_LONGEST_VALUE_SHOWN]} ... (cut short here)"
