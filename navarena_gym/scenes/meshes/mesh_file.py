"""A mesh on disk, and how to bring it into the world's frame."""

import hashlib
import importlib
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import numpy as np

from navarena_gym.core.errors import DataNotFoundError, FileFormatError
from navarena_gym.core.settings import check_choice, check_number
from navarena_gym.scenes.meshes.mesh import Mesh
from navarena_gym.scenes.meshes.parts import join_parts
from navarena_gym.scenes.meshes.sources import find_side_file
from navarena_gym.storage.file_errors import while_reading
from navarena_gym.storage.files import file_digest

# Each reader has `side_file_names(path)` and `read_parts(path, colored)`, and is imported when first needed.
_READERS = {".glb": "gltf", ".gltf": "gltf", ".obj": "obj", ".ply": "ply"}
MESH_SUFFIXES = tuple(_READERS)
READER_MODULES = tuple(f"navarena_gym.scenes.meshes.{name}" for name in _READERS.values())


@dataclass(frozen=True)
class MeshFile:
    """A glTF, OBJ or PLY file. Nothing is opened until `digest` or `load` is called."""

    path: Path
    up_axis: str = "z"  # With "z", as Habitat assumes, the file's (x, y, z) is the world's (x, z, -y).
    scale: float = 1.0  # Metres to one unit of the file.

    def __post_init__(self) -> None:
        check_choice("up_axis", self.up_axis, ("y", "z"))
        check_number("scale", self.scale)
        object.__setattr__(self, "path", Path(self.path))

    def digest(self) -> str:
        """A key that changes with the file, the files it names, the axis and the scale, but not with its place."""
        with while_reading(self.path):
            names = self._reader().side_file_names(self.path)
            contents = [file_digest(self.path), *map(self._side_file_digest, names)]
        return hashlib.sha256(" ".join([*contents, self.up_axis, repr(float(self.scale))]).encode()).hexdigest()

    def check_header(self) -> None:
        with while_reading(self.path):
            self._reader().side_file_names(self.path)

    def load(self, colored: bool) -> Mesh:
        """The same triangles in the same order either way; without `colored`, no image is opened or required."""
        # What overflows is refused or clipped when the parts are joined, so NumPy need not warn of it.
        with while_reading(self.path), np.errstate(over="ignore", invalid="ignore"):
            parts = self._reader().read_parts(self.path.absolute(), colored)
            return join_parts(parts, self.up_axis, self.scale, colored)

    def _reader(self) -> ModuleType:
        if not self.path.is_file():
            problem = "is not a file" if self.path.exists() else "does not exist"
            raise DataNotFoundError(f"The mesh {self.path} {problem}")
        suffix = self.path.suffix.lower()
        if suffix not in _READERS:
            raise FileFormatError(self.path, f"a mesh must be one of {', '.join(MESH_SUFFIXES)}: convert it to .glb")
        if self.path.stat().st_size == 0:
            raise FileFormatError(self.path, "the file is empty")
        return importlib.import_module(f"navarena_gym.scenes.meshes.{_READERS[suffix]}")

    def _side_file_digest(self, name: str) -> str:
        try:
            return file_digest(find_side_file(self.path, name))
        except (OSError, FileFormatError):
            return "absent"  # Depth needs no textures; `load` complains if the file matters.
