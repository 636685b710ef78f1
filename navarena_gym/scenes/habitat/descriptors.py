"""Reads the files that name a scene's objects and regions. Each keeps the ids that Habitat gives."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from navarena_gym.core.errors import FileFormatError
from navarena_gym.scenes.annotations import AnnotatedObject, Annotations, Level, OrientedBox, Region
from navarena_gym.scenes.habitat.frames import FROM_SCAN, numbers, transform_of, transformed
from navarena_gym.storage.file_errors import while_reading
from navarena_gym.storage.json_files import id_as_number, read_json

MOST_IDS = 1 << 16  # Habitat stores an id in 16 bits.
_HM3D_HEADER, _MP3D_HEADER = "HM3D Semantic Annotations", "ASCII 1.1"
# A category may hold commas, and a spreadsheet drops the quotes of one that does not.
_HM3D_ROW = re.compile(r'\s*(\d+)\s*,\s*([0-9A-Fa-f]{1,6})\s*,\s*"?(.*?)"?[\s,]*,\s*(-?\d+)[\s,]*')
# The names that Habitat gives to the letters of Matterport3D's regions. Their order gives the ids.
_MP3D_REGIONS = {
    "B": "bar",
    "C": "classroom",
    "D": "dining booth",
    "S": "spa/sauna",
    "Z": "junk",
    "a": "bathroom",
    "b": "bedroom",
    "c": "closet",
    "d": "dining room",
    "e": "entryway/foyer/lobby",
    "f": "familyroom/lounge",
    "g": "garage",
    "h": "hallway",
    "i": "library",
    "j": "laundryroom/mudroom",
    "k": "kitchen",
    "l": "living room",
    "m": "meetingroom/conferenceroom",
    "n": "lounge",
    "o": "office",
    "p": "porch/terrace/deck",
    "r": "rec/game",
    "s": "stairs",
    "t": "toilet",
    "u": "utilityroom/toolroom",
    "v": "tv",
    "w": "workout/gym/exercise",
    "x": "outdoor",
    "y": "balcony",
    "z": "other room",
}
_MP3D_REGION_IDS = {letter: number for number, letter in enumerate(_MP3D_REGIONS)}
_MP3D_COUNTS = {"objects": 8, "regions": 10, "levels": 12}  # Their places in the H line.


def read_descriptor(path: Path) -> tuple[Annotations, dict[int, int]]:
    """Read HM3D's `.semantic.txt`, Matterport3D's `.house`, Replica's `info_semantic.json` or Gibson's `.scn`.

    The content decides the format, and a composed dataset's list of classes is in Replica's. For HM3D, the second
    result has the semantic id of each colour `0xRRGGBB`.
    """
    with while_reading(path):
        header, *lines = path.read_text("utf-8-sig").strip().splitlines() or [""]
        if _HM3D_HEADER in header:
            return _read_hm3d(path, lines)
        if header.strip() == _MP3D_HEADER:
            return _read_mp3d(path, lines), {}
        if not header.startswith("{"):
            raise ValueError(f"it must start with {_HM3D_HEADER!r} or {_MP3D_HEADER!r}, or be a JSON object")
        content = read_json(path)
        return (_read_replica if "classes" in content else _read_gibson)(path, content), {}


def read_regions(path: Path) -> tuple[Region, ...]:
    """Read the outlines of rooms from the `.semantic_config.json` at `path`."""
    regions = []
    with while_reading(path):
        for number, record in enumerate(read_json(path).get("region_annotations", ())):
            box = OrientedBox.around([numbers(name, record[name]) for name in ("min_bounds", "max_bounds")])
            outline = np.array([numbers("poly_loop", corner) for corner in record["poly_loop"]])
            regions.append(Region(number, str(record["label"]), number, None, box, str(record["name"]), outline))
    return tuple(regions)


def _read_hm3d(path: Path, lines: list[str]) -> tuple[Annotations, dict[int, int]]:
    rows = {0: (0, "Unknown", -1)}
    for number, line in enumerate(lines, start=2):
        if match := _HM3D_ROW.fullmatch(line):
            rows[_checked_id(int(match[1]))] = int(match[2], 16), match[3], int(match[4])
        elif line.strip(" \t,"):
            raise FileFormatError(path, f'line {number} must be id,colour,"category",region, not {line!r:.80}')
    ids = {name: number for number, name in enumerate(dict.fromkeys(name for _, name, _ in rows.values()))}
    objects = tuple(_object(id_, name, ids[name], region) for id_, (_, name, region) in sorted(rows.items()))
    regions = tuple(map(Region, sorted({region for _, _, region in rows.values()})))
    colors = {color: id_ for id_, (color, _, _) in sorted(rows.items()) if color}
    return Annotations("hm3d", objects, regions, categories={number: name for name, number in ids.items()}), colors


def _read_mp3d(path: Path, lines: list[str]) -> Annotations:
    levels, regions, objects, house = [], [], [], None
    categories = {-1: (-1, "", -1, "")}
    for number, line in enumerate(lines, start=2):
        kind, row = line[:1], line.split()
        if kind not in ("H", "L", "R", "C", "O"):
            continue
        with while_reading(path, f"line {number}"):
            if kind == "H":
                house = {name: int(row[place]) for name, place in _MP3D_COUNTS.items()}, _mp3d_bounds(row[18:24])
            elif kind == "L":
                levels.append(Level(int(row[1]), _mp3d_bounds(row[7:13])))
            elif kind == "R":
                category = _MP3D_REGIONS.get(row[5][0], ""), _MP3D_REGION_IDS.get(row[5][0], -1)
                regions.append(Region(int(row[1]), *category, _parent(row[2]), _mp3d_bounds(row[9:15])))
            elif kind == "C":
                categories[int(row[1])] = int(row[2]), row[3].replace("#", " "), int(row[4]), row[5]
            else:
                raw_id, raw_name, category_id, name = categories[max(int(row[3]), -1)]
                place = _parent(row[2]), _mp3d_box(row[4:16])
                objects.append(AnnotatedObject(_checked_id(int(row[1])), name, category_id, *place, raw_name, raw_id))
    if house is None:
        raise ValueError("it has no line that starts with H")
    found = {"objects": len(objects), "regions": len(regions), "levels": len(levels)}
    if short := [f"{found[name]} of its {count} {name}" for name, count in house[0].items() if found[name] < count]:
        raise ValueError(f"it is truncated: it has {' and '.join(short)}")
    names = {category_id: name for _, _, category_id, name in categories.values() if name}
    return Annotations("mp3d", tuple(objects), tuple(regions), tuple(levels), names, house[1])


def _parent(word: str) -> int | None:
    return int(word) if int(word) >= 0 else None


def _mp3d_bounds(words: list[str]) -> OrientedBox:
    return OrientedBox.around(transformed(np.array(words, float).reshape(2, 3), FROM_SCAN))


def _mp3d_box(words: list[str]) -> OrientedBox:
    rows = np.array(words, float).reshape(4, 3)
    center, first, second = transformed(rows[:3], FROM_SCAN)
    return OrientedBox(center, 2 * rows[3], np.column_stack([first, second, np.cross(first, second)]))


def _read_replica(path: Path, content: dict[str, Any]) -> Annotations:
    categories = {int(entry["id"]): str(entry["name"]) for entry in content["classes"]}
    objects = []
    for part, record in _records(content):
        with while_reading(path, part):
            box, pose = record["oriented_bbox"]["abb"], record["oriented_bbox"]["orientation"]
            x, y, z, w = numbers("rotation", pose["rotation"], 4)
            to_world = FROM_SCAN @ transform_of(numbers("translation", pose["translation"]), (w, x, y, z))
            center = transformed(np.array(numbers("center", box["center"])), to_world)
            oriented = OrientedBox(center, np.array(numbers("sizes", box["sizes"])), to_world[:3, :3])
            category_id = id_as_number("class_id", record["class_id"])
            category_id = category_id if category_id in categories else -1
            objects.append(_object(record["id"], categories.get(category_id, ""), category_id, None, oriented))
    return Annotations("replica", tuple(sorted(objects, key=lambda one: one.semantic_id)), categories=categories)


def _read_gibson(path: Path, content: dict[str, Any]) -> Annotations:
    if "objects" not in content:
        raise ValueError('it has neither "classes" nor "objects"')
    ids: dict[str, int] = {}
    objects = []
    for part, record in _records(content):
        with while_reading(path, part):
            name, box = str(record["class_"]), None
            if record.get("location") is not None:
                location, size = numbers("location", record["location"]), numbers("size", record.get("size") or [0] * 3)
                center, sizes = transformed(np.array([location, size]), FROM_SCAN)
                box = OrientedBox(center, np.abs(sizes), np.eye(3))
            objects.append(_object(record["id"], name, ids.setdefault(name, len(ids) + 1), None, box))
    objects.sort(key=lambda one: one.semantic_id)
    return Annotations("gibson", tuple(objects), categories={number: name for name, number in ids.items()})


def _records(content: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    return ((f"object number {number}", record) for number, record in enumerate(content.get("objects", ()), start=1))


def _object(
    semantic_id: int, category: str, category_id: int, region: int | None, box: OrientedBox | None = None
) -> AnnotatedObject:
    return AnnotatedObject(_checked_id(semantic_id), category, category_id, region, box, category, category_id)


def _checked_id(stored: object) -> int:
    if not 0 <= (semantic_id := id_as_number("an object's id", stored)) < MOST_IDS:
        raise ValueError(f"an object's id must be a whole number from 0 to {MOST_IDS - 1:,}, not {semantic_id!r:.40}")
    return semantic_id
