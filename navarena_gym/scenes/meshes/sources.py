"""Where a scene file's bytes are, which other files it may name, and whether we wrote it."""

import contextlib
import posixpath
import re
from dataclasses import dataclass
from pathlib import Path

from navarena_gym.core.errors import DataNotFoundError, FileFormatError
from navarena_gym.storage.file_versions import note_named_files

_ROOT_DRIVE_OR_SCHEME = re.compile(r"/|[A-Za-z][A-Za-z0-9+.-]*:")

GENERATOR = "NavArena Gym"  # What `write_glb` names as the maker of its files.


@dataclass(frozen=True)
class Span:
    """A run of bytes in a file or in memory, read only when asked for."""

    source: Path | bytes
    start: int
    size: int

    @classmethod
    def whole(cls, source: Path | bytes) -> "Span":
        return cls(source, 0, len(source) if isinstance(source, bytes) else source.stat().st_size)

    def part(self, start: int, size: int, what: str) -> "Span":
        if not (isinstance(start, int) and isinstance(size, int) and start >= 0 and size >= 0):
            raise ValueError(f"{what} has the offset {start!r} and the length {size!r}")
        if start + size > self.size:
            raise ValueError(f"truncated: {what} needs {start + size:,} bytes and there are {self.size:,}")
        return Span(self.source, self.start + start, size)

    def read(self) -> bytes:
        if isinstance(self.source, bytes):
            return self.source[self.start : self.start + self.size]
        with self.source.open("rb") as file:
            file.seek(self.start)
            content = file.read(self.size)
        if len(content) < self.size:
            raise ValueError(f"{self.source.name} was truncated while in use")
        return content


def inside(folder: Path, name: str) -> Path:
    """The name is judged as text, so links that the user made are followed."""
    relative = posixpath.normpath(name.replace("\\", "/"))
    if _ROOT_DRIVE_OR_SCHEME.match(relative) or relative.split("/")[0] == ".." or "\0" in relative:
        raise ValueError(f"{name!r} is outside the folder: put that file inside and name it by a relative path")
    return folder / relative


def find_side_file(scene: Path, name: str) -> Path:
    """Return the file that `scene` calls `name`. It lies in the scene's folder, or in that of its Gazebo model."""
    if found := _in_gazebo_model(scene, name):
        return found
    try:
        relative = inside(Path(), name)
    except ValueError as error:
        raise FileFormatError(scene, str(error).replace("the folder", "the scene's folder")) from None
    # When the scene is itself a link, its side files may have been linked with it or left behind.
    for folder in (scene.parent, scene.resolve().parent):
        note_named_files(scene, folder / relative)
        if (folder / relative).is_file():
            return folder / relative
    raise DataNotFoundError(f"{scene} needs {scene.parent / relative}, which does not exist")


def _in_gazebo_model(scene: Path, name: str) -> Path | None:
    for model in scene.absolute().parents[1:3]:
        if any((model / marker).is_file() for marker in ("model.config", "model.sdf")):
            written = re.sub(r"^model://[^/]+", "", name.replace("\\", "/"))
            own = posixpath.join(scene.absolute().parent.relative_to(model).as_posix(), written).lstrip("/")
            # Gazebo also looks in this folder for a texture of that name, wherever the file says that it is.
            for relative in (own, f"materials/textures/{posixpath.basename(written)}"):
                with contextlib.suppress(ValueError):
                    note_named_files(scene, path := inside(model, relative))
                    if path.is_file():
                        return path
    return None


def is_our_own(path: Path) -> bool:
    """Return whether `write_glb` wrote the file at `path`."""
    with path.open("rb") as file:
        return f'"generator":"{GENERATOR}"'.encode() in file.read(128)
