"""Finds and reads the .mtl libraries of a Wavefront OBJ file."""

import itertools
import mmap
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from navarena_gym.scenes.meshes.sources import find_side_file
from navarena_gym.storage.file_errors import while_reading

_MAP_OPTION = re.compile(
    r"-(?:([ost])((?:\s+[-+]?[\d.]+(?:e[-+]?\d+)?(?=\s)){1,3})"
    r"|(blendu|blendv|bm|boost|cc|clamp|colorspace|imfchan|texres|type|mm\s+\S+)\s+(\S+))\s+",
    re.IGNORECASE,
)


@dataclass
class Material:
    """What a `newmtl` statement and those after it say."""

    color: tuple[float, ...] = (1.0, 1.0, 1.0)
    image: str | None = None  # Relative to the OBJ file.
    uv_scale: tuple[float, ...] = (1.0, 1.0)
    uv_offset: tuple[float, ...] = (0.0, 0.0)
    repeats: bool = True
    mask: str | None = None  # The picture that says where it is cut out.


def statements(path: Path) -> Iterator[tuple[int, str, str]]:
    """The line number, keyword and remainder of each statement in an .obj or .mtl file."""
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        unfinished: list[str] = []
        # The empty line ends a last statement that was to be continued.
        for number, line in enumerate(itertools.chain(file, [""]), 1):
            line = line.strip()
            if line.endswith("\\") and (unfinished or not line.startswith("#")):
                unfinished.append(line[:-1])
                continue
            if unfinished:
                line, unfinished = " ".join([*unfinished, line]).strip(), []
            if line:
                words = line.split(None, 1)
                yield number, words[0], words[1] if len(words) > 1 else ""


def library_names(scene: Path) -> list[str]:
    """What the `mtllib` statements name. Searched for, because parsing every line is too slow for a cache key."""
    names = []
    with scene.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        for match in re.finditer(rb"mtllib[ \t]+([^\r\n]*)", content):
            before = content[max(0, match.start() - 200) : match.start()].rstrip(b" \t\xef\xbb\xbf")
            if before[-1:] in (b"", b"\n", b"\r"):
                listed = match[1].rstrip().decode(errors="surrogateescape").replace('"', "").replace("\\", "/")
                # Spaces both separate names and occur in them.
                names += re.split(r"(?i)(?<=\.mtl)\s+", listed)
    return [name for name in dict.fromkeys(names) if name and not name.startswith("#")]


def read_library(scene: Path, name: str) -> dict[str, Material]:
    """Return the materials of the library that the file `scene` calls `name`."""
    materials: dict[str, Material] = {}
    material = Material()
    for number, keyword, rest in statements(find_side_file(scene, name)):
        with while_reading(scene, f"{name}, line {number}"):
            if keyword.lower() == "newmtl":
                material = materials[rest] = Material()
            elif keyword.lower() == "kd":
                levels = tuple(map(float, rest.partition("#")[0].split()))
                if len(levels) not in (1, 3, 4):
                    raise ValueError(f"Kd needs three numbers, not {rest!r}")
                material.color = (levels * 3)[:3]
            elif keyword.lower() == "map_kd" and rest:
                _read_map(material, rest, posixpath.dirname(name))
            elif keyword.lower() == "map_d" and rest:
                _read_map(holes := Material(), rest, posixpath.dirname(name))
                material.mask = holes.image
    return materials


def _read_map(material: Material, text: str, folder: str) -> None:
    while option := _MAP_OPTION.match(text):
        name, values = (option[1] or option[3]).lower(), (option[2] or option[4]).split()
        if name == "s":
            material.uv_scale = (*map(float, values), 1.0)[:2]
        elif name == "o":
            material.uv_offset = (*map(float, values), 0.0)[:2]
        elif name == "clamp":
            material.repeats = values[0].lower() != "on"
        text = text[option.end() :]
    material.image = posixpath.join(folder, text.strip('"').replace("\\", "/"))
