"""A scene's annotation files: a second mesh that carries ids, and a descriptor that names them."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from navarena_gym.core.errors import DataNotFoundError, FileFormatError
from navarena_gym.kernels.decorators import inlined, kernel
from navarena_gym.kernels.packed import PackedArrays
from navarena_gym.kernels.source_digest import source_digest
from navarena_gym.scenes.annotations import AnnotatedObject, Annotations, OrientedBox
from navarena_gym.scenes.habitat.descriptors import MOST_IDS, read_descriptor, read_regions
from navarena_gym.scenes.habitat.frames import FROM_SCAN, FRONT, SCAN_FRONT, SCAN_UP, UP, Vector, upright
from navarena_gym.scenes.meshes.mesh import Filters, Mesh, Texture
from navarena_gym.scenes.meshes.mesh_file import READER_MODULES, MeshFile
from navarena_gym.scenes.meshes.parts import Part, join_parts, placed
from navarena_gym.storage.disk_cache import cached_arrays
from navarena_gym.storage.file_errors import while_reading
from navarena_gym.storage.files import file_digest

_UNFILTERED = Filters("nearest", "nearest", None)
# Where each dataset keeps the two files, relative to the scene's mesh. {} is the mesh's name without its endings.
_LAYOUTS = (
    ("{}.semantic.glb", "{}.semantic.txt"),  # HM3D
    ("{}_semantic.ply", "{}.house"),  # Matterport3D
    ("{}_semantic.ply", "{}.scn"),  # Gibson
    ("habitat/{}_semantic.ply", "habitat/info_semantic.json"),  # Replica's mesh.ply
)


@dataclass(frozen=True)
class SemanticFiles:
    """The files that annotate a scene. Any of them may be absent from the disk, which is an error once it is needed.

    Args:
        mesh: The mesh that carries the ids, or None if the scene's own triangles do.
        descriptor: The file that names them, or None.
        regions: A `.semantic_config.json` that outlines the rooms, or None.
        up: Which way is up in `mesh`. As in Habitat, a PLY file is turned from Z-up on top of that.
        front: Which way is ahead in it.
        scale: Metres to one unit of it.
        textured: Whether to take ids from its textures if it has any, and not from its vertices' colours.
    """

    mesh: Path | None = None
    descriptor: Path | None = None
    regions: Path | None = None
    up: Vector = UP
    front: Vector = FRONT
    scale: float = 1.0
    textured: bool = True

    @classmethod
    def beside(cls, scene: MeshFile) -> "SemanticFiles":
        """Return the annotations of the mesh `scene`, going by how the published datasets name theirs."""
        path = scene.path
        name = path.stem.removesuffix(".basis")
        pairs = [(path.parent / mesh.format(name), path.parent / other.format(name)) for mesh, other in _LAYOUTS]
        mesh, descriptor = max(pairs, key=lambda pair: 2 * pair[1].is_file() + pair[0].is_file())
        if not (mesh.is_file() or descriptor.is_file()):
            descriptor = path.with_name("info_semantic.json")  # Replica's mesh_semantic.ply is a scene by itself.
            return cls(descriptor=descriptor if path.suffix == ".ply" and descriptor.is_file() else None)
        if mesh.suffix == ".glb" and scene.up_axis == "z":
            return cls(mesh, descriptor, up=SCAN_UP, front=SCAN_FRONT, scale=scene.scale)
        return cls(mesh, descriptor, scale=scene.scale)

    @property
    def files(self) -> list[Path]:
        """Each of its files."""
        return [path for path in (self.mesh, self.descriptor, self.regions) if path]

    def digest(self) -> str:
        """Return a cache key that changes with the files and the settings."""
        present = filter(Path.is_file, self.files)
        contents = [MeshFile(path).digest() if path == self.mesh else file_digest(path) for path in present]
        return f"{contents} {self.up} {self.front} {self.scale} {self.textured}"

    def annotations(self, boxes: bool = True) -> Annotations:
        """Read the descriptor and the regions. The `boxes` of HM3D's objects and regions take reading `mesh` too."""
        annotations, colors = read_descriptor(_present(self.descriptor)) if self.descriptor else (Annotations(), {})
        if boxes and colors and self.mesh:
            measured = self._boxes_by_color(colors)
            objects = tuple(one._replace(box=measured.get(one.semantic_id)) for one in annotations.objects)
            rooms = tuple(room._replace(box=_box_round(objects, room.region_id)) for room in annotations.regions)
            annotations = replace(annotations, objects=objects, regions=rooms)
        regions = read_regions(self.regions) if self.regions else ()
        return replace(annotations, regions=regions) if regions else annotations

    def label_mesh(self, others: Sequence[Part] = ()) -> Mesh:
        """Read `mesh` for `Scene.load_label_mesh`, and add `others`, such as a composed scene's objects."""
        assert self.mesh
        parts = self._parts(colored=self.mesh.suffix.lower() != ".ply")
        if not any(part.semantic_ids is not None for part in parts):
            parts = list(self._identified_by_color(self._parts(colored=True) if parts[0].colors is None else parts))
        parts += others
        with while_reading(self.mesh):
            if all(part.semantic_ids is not None for part in parts):
                mesh = join_parts(parts, "y", 1, colored=False)
                return replace(mesh, semantic_ids=np.asarray(mesh.semantic_ids) % MOST_IDS)
            return join_parts([painted for part in parts for painted in _painted(part)], "y", 1, colored=True)

    def _parts(self, colored: bool) -> list[Part]:
        assert self.mesh
        transform = np.diag([self.scale] * 3 + [1]) @ upright(self.up, self.front)
        if self.mesh.suffix.lower() == ".ply":
            transform = FROM_SCAN @ transform
        parts = MeshFile(_present(self.mesh)).parts(colored)
        return [replace(moved, double_sided=False) for part in parts for moved in placed(part, transform[None])]

    def _identified_by_color(self, parts: list[Part]) -> Iterator[Part]:
        """A textured part is left without `semantic_ids`, since its texels then hold them."""
        assert self.mesh
        colors = read_descriptor(_present(self.descriptor))[1] if self.descriptor else {}
        if not colors or all(part.colors is None and part.texture is None for part in parts):
            raise FileFormatError(self.mesh, "it has neither an object_id for each face nor colours that are named")
        table = _ColorTable(colors)
        textures = {part.texture: table.of_texture(part.texture) for part in parts if part.texture}
        for part in parts:
            if part.texture and (self.textured or part.colors is None):
                yield Part(part.vertices, part.triangles, texture=textures[part.texture], uvs=part.uvs)
            else:  # OpenGL gives a triangle the id of its last corner.
                yield Part(part.vertices, part.triangles, self._vertex_ids(part, table)[part.triangles[:, 2]])

    def _vertex_ids(self, part: Part, table: "_ColorTable") -> np.ndarray:
        assert self.mesh
        if part.colors is None:
            return np.zeros(len(part.vertices), np.int32)
        shades = part.colors.clip(0, 1)
        if self.mesh.suffix.lower() != ".ply":  # glTF's vertex colours are linear, and the descriptor's are sRGB.
            shades = np.where(shades > 0.0031308, 1.055 * shades ** (1 / 2.4) - 0.055, 12.92 * shades)
        return table.ids_of(np.rint(255 * shades).astype(np.uint8))

    def _boxes_by_color(self, colors: Mapping[int, int]) -> dict[int, OrientedBox]:
        def measure() -> PackedArrays:
            parts, table = self._parts(colored=True), _ColorTable(colors)
            mesh = join_parts(parts, "y", 1, colored=False)
            ids = np.concatenate([self._vertex_ids(part, table) for part in parts])
            return PackedArrays.of(_largest_boxes(mesh.vertices, mesh.triangles, ids))

        key = f"{self.digest()} {source_digest(__name__, *READER_MODULES)}"
        stored = cached_arrays("boxes", key, measure)
        corners = stored.section(1, np.float32).reshape(-1, 2, 3)
        return dict(zip(stored.section(0, np.int64).tolist(), map(OrientedBox.around, corners)))


class _ColorTable:
    """Turns colours into ids. A colour that the descriptor does not name gives 0."""

    def __init__(self, ids_by_color: Mapping[int, int]) -> None:
        self._ids = np.zeros(1 << 24, np.uint16)
        self._ids[list(ids_by_color)] = list(ids_by_color.values())

    def ids_of(self, colors: np.ndarray) -> np.ndarray:
        red, green, blue = np.moveaxis(colors, -1, 0).astype(np.int32)
        return self._ids[red << 16 | green << 8 | blue]

    def of_texture(self, texture: Texture) -> Texture:
        def pixels() -> np.ndarray:
            return _spelled(self.ids_of(texture.pixels()))

        return Texture(texture.height, texture.width, pixels, False, _UNFILTERED)


def _box_round(objects: Sequence[AnnotatedObject], region_id: int) -> OrientedBox | None:
    corners = [corner for one in objects if one.region == region_id and one.box for corner in one.box.bounds]
    return OrientedBox.around(corners) if corners else None


def _present(path: Path) -> Path:
    if not path.is_file():
        raise DataNotFoundError(f"The scene's annotations need {path}, which does not exist")
    return path


def _spelled(ids: np.ndarray) -> np.ndarray:
    return np.stack([ids & 255, ids >> 8 & 255, np.zeros_like(ids)], axis=-1).astype(np.uint8)


@functools.lru_cache(maxsize=MOST_IDS)
def _texel_of(semantic_id: int) -> Texture:
    return Texture(1, 1, functools.partial(_spelled, np.full((1, 1), semantic_id)), False, _UNFILTERED)


def _painted(part: Part) -> Iterator[Part]:
    if part.semantic_ids is None:
        yield part
        return
    for semantic_id in np.unique(part.semantic_ids).tolist():
        vertices = part.vertices[part.triangles[part.semantic_ids == semantic_id].ravel()]
        triangles = np.arange(len(vertices)).reshape(-1, 3)
        texture, uvs = _texel_of(semantic_id), np.zeros((len(vertices), 2))
        yield Part(vertices, triangles, None, part.double_sided, texture, uvs, instance=part.instance)


def _largest_boxes(vertices: np.ndarray, triangles: np.ndarray, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the ids that occur, and the (N, 2, 3) box of each one's largest connected piece.

    HM3D's files state no boxes, so as in Habitat they come from the vertices' colours, of which stray specks must not
    count. Vertices that are equal and have the same id count as one.
    """
    rows = np.column_stack([(vertices.astype(np.float32) + 0).view(np.int32), ids.astype(np.int32)])
    _, firsts, merged = np.unique(rows.view("V16").ravel(), return_index=True, return_inverse=True)
    points, ids = vertices[firsts], ids[firsts].astype(np.int64)
    pieces = np.arange(len(points))
    _join_pieces(merged[triangles], ids, pieces)

    order = np.argsort(pieces, kind="stable")
    starts = np.flatnonzero(np.diff(pieces[order], prepend=-1))
    lower, upper = np.minimum.reduceat(points[order], starts), np.maximum.reduceat(points[order], starts)
    piece_ids, sizes = ids[order[starts]], upper - lower
    # Flat pieces have no volume, so their extent breaks the tie.
    ranked = np.lexsort([sizes.sum(axis=1), sizes.prod(axis=1), piece_ids])
    best = ranked[np.flatnonzero(np.diff(piece_ids[ranked], append=-1))]
    return piece_ids[best], np.stack([lower[best], upper[best]], axis=1)


@kernel
def _join_pieces(triangles: np.ndarray, ids: np.ndarray, parents: np.ndarray) -> None:
    """Union-find over the edges whose ends have one id. Each vertex is left with its root."""
    for triangle in range(len(triangles)):
        for corner in range(3):
            first, second = triangles[triangle, corner], triangles[triangle, (corner + 1) % 3]
            if ids[first] == ids[second]:
                parents[_root(parents, first)] = _root(parents, second)
    for vertex in range(len(parents)):
        parents[vertex] = _root(parents, vertex)


@inlined
def _root(parents: np.ndarray, vertex: int) -> int:
    at = vertex
    while parents[at] != at:
        parents[at] = parents[parents[at]]
        at = parents[at]
    return at
