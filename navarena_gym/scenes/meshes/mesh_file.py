"""A mesh on disk, and how to bring it into the world's frame."""

import hashlib
import importlib
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import numpy as np

from navarena_gym.core.errors import DataNotFoundError, FileFormatError
from navarena_gym.core.settings import check_choice, check_number
from navarena_gym.scenes.meshes.basis import has_transcoder
from navarena_gym.scenes.meshes.gltf_data import GltfData
from navarena_gym.scenes.meshes.gltf_nodes import nested_bounds
from navarena_gym.scenes.meshes.mesh import Mesh
from navarena_gym.scenes.meshes.parts import Part, as_displayed, is_modelled, join_parts, with_habitat_material
from navarena_gym.scenes.meshes.sources import find_side_file, is_our_own
from navarena_gym.storage.file_errors import while_reading
from navarena_gym.storage.files import file_digest

# Each reader has `side_file_names(path)` and `read_parts(path, colored, to_light)`, and is imported when first needed.
_READERS = {".glb": "gltf", ".gltf": "gltf", ".obj": "obj", ".ply": "ply"}
MESH_SUFFIXES = tuple(_READERS)
READER_MODULES = tuple(f"navarena_gym.scenes.meshes.{name}" for name in _READERS.values())
MATERIAL_RULES = ("gltf", "habitat-0.1", "habitat-0.3")


@dataclass(frozen=True)
class MeshFile:
    """A glTF, OBJ or PLY file. Nothing is opened until `digest` or `load` is called.

    Args:
        path: The file.
        up_axis: `"y"` or `"z"`. With `"z"`, as Habitat assumes, the file's (x, y, z) is the world's (x, z, -y).
        scale: Metres to one unit of the file.
        materials: Whose rules turn materials into colours. `"gltf"` follows the glTF specification. `"habitat-0.3"`
            follows habitat-sim 0.3.3, which culls back faces even of a `doubleSided` material and lights nothing.
            `"habitat-0.1"` follows 0.1.7, which also ignores the base colour and vertex colours under a texture.
            A file from `write_glb` looks the same under all three.
        lit: Whether a model's textures and vertex colours are shaded by a fixed light too. Those of a scan, and
            materials that the file marks as unlit, never are.

    Raises:
        SettingError: `up_axis` or `materials` is unknown, or `scale` is not a positive number.
    """

    path: Path
    up_axis: str = "z"
    scale: float = 1.0
    materials: str = "gltf"
    lit: bool = False

    def __post_init__(self) -> None:
        check_choice("up_axis", self.up_axis, ("y", "z"))
        check_number("scale", self.scale)
        check_choice("materials", self.materials, MATERIAL_RULES)
        object.__setattr__(self, "path", Path(self.path))

    def digest(self) -> str:
        """Return a cache key that changes with the file, the files it names and the settings, but not with its path."""
        with while_reading(self.path):
            names = self._reader().side_file_names(self.path)
            contents = [file_digest(self.path), *map(self._side_file_digest, names)]
        settings = [self.up_axis, repr(float(self.scale)), self.materials, *["lit"] * self.lit]
        return hashlib.sha256(" ".join(contents + settings).encode()).hexdigest()

    def check_header(self, colored: bool) -> None:
        """Raise the errors of `load(colored)` that can be found without reading the geometry."""
        with while_reading(self.path):
            self._reader().side_file_names(self.path)
            if colored and not has_transcoder() and self._is_gltf:
                self._reader().require_no_basis(GltfData(self.path))

    def load(self, colored: bool) -> Mesh:
        """Read the mesh, in the world's frame.

        Args:
            colored: Whether to read colours and textures. Without them no image is opened but for its cut-outs, and
                the triangles are the same and in the same order.

        Raises:
            DataNotFoundError: The file, or one that it names, is missing.
            FileFormatError: The file is damaged, too large or of a kind that is not read.
        """
        # What overflows is refused or clipped when the parts are joined, so NumPy need not warn of it.
        with while_reading(self.path), np.errstate(over="ignore", invalid="ignore"):
            parts = self.parts(colored)
            lit = colored and self.lit and not is_our_own(self.path) and is_modelled(parts)
            if lit and self._is_gltf:
                parts = list(map(as_displayed, parts))
            return join_parts(parts, self.up_axis, self.scale, colored, lit)

    def parts(self, colored: bool, to_light: bool = False) -> list[Part]:
        """Read the mesh as a part for each material, in the file's own frame and unit.

        `load` explains `colored`. With `to_light` as well, the parts have the file's normals and materials.
        """
        with while_reading(self.path), np.errstate(over="ignore", invalid="ignore"):
            parts = self._reader().read_parts(self.path.absolute(), colored, to_light)
            if not any(len(part.triangles) for part in parts):
                raise ValueError("it has no triangles (points and lines are not drawn)")
            # Our own exports keep their lighting in vertex colours, which Habitat 0.1.7's rules would drop.
            if self.materials == "gltf" or is_our_own(self.path):
                return parts
            return [with_habitat_material(part, self.materials == "habitat-0.3") for part in parts]

    def nested_bounds(self) -> np.ndarray:
        """Return the two corners of the box that Habitat centres an object by, in the file's own frame and unit."""
        with while_reading(self.path):
            if self._is_gltf:
                return nested_bounds(GltfData(self.path))
            points = np.concatenate([part.vertices for part in self.parts(colored=False)])
            return np.array([points.min(axis=0), points.max(axis=0)])

    @property
    def _is_gltf(self) -> bool:
        return _READERS.get(self.path.suffix.lower()) == "gltf"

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
