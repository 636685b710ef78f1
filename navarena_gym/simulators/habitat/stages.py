"""The mesh files that Habitat is given: a scan as it is, and any other scene as a copy made for it."""

import dataclasses
from pathlib import Path

import numpy as np

from navarena_gym.kernels.source_digest import source_digest
from navarena_gym.scenes.meshes.atlas import with_colors_in_textures
from navarena_gym.scenes.meshes.glb_writer import write_glb
from navarena_gym.scenes.meshes.mesh import Mesh, Texture
from navarena_gym.scenes.meshes.mesh_file import READER_MODULES
from navarena_gym.scenes.scene import Scene, require_semantic_ids
from navarena_gym.storage.disk_cache import cached_file

SHAPE, COLORS, LABELS = "shape", "colors", "labels"
_PALETTE_WIDTH = 256
_BYTE_VALUES = np.array([1, 1 << 8, 1 << 16], np.int32)


def stage_file(scene: Scene, kind: str) -> Path:
    """With `LABELS` a surface's colour spells its semantic id, since Habitat reads ids only from its own datasets."""
    if kind != LABELS and (path := scene.habitat_file()):
        return path
    code = source_digest(__name__, type(scene).__module__, *READER_MODULES)
    key = f"{scene.content_digest() or scene} {kind == LABELS and scene.label_digest()} {kind} {code}"
    return cached_file("stage", key, ".glb", lambda path: write_glb(_stage(scene, kind), path))


def ids_of(colors: np.ndarray) -> np.ndarray:
    return (colors @ _BYTE_VALUES)[..., None]


def _stage(scene: Scene, kind: str) -> Mesh:
    if kind == LABELS and scene.label_digest():
        mesh = scene.load_label_mesh()
        return mesh if mesh.semantic_ids is None else _painted_by_id(mesh)
    mesh = scene.load_mesh(colored=kind == COLORS)
    if kind == LABELS:
        return _painted_by_id(mesh)
    # Habitat 0.1.7 ignores vertex colours.
    return with_colors_in_textures(dataclasses.replace(mesh, semantic_ids=None)) if kind == COLORS else mesh


def _painted_by_id(mesh: Mesh) -> Mesh:
    require_semantic_ids(mesh.semantic_ids is not None)
    ids, numbers = np.unique(np.asarray(mesh.semantic_ids), return_inverse=True)
    rows = -(-len(ids) // _PALETTE_WIDTH)
    palette = (np.resize(ids, (rows, _PALETTE_WIDTH, 1)) // _BYTE_VALUES % 256).astype(np.uint8)
    uvs = (np.column_stack(np.divmod(numbers, _PALETTE_WIDTH)[::-1]) + 0.5) / (_PALETTE_WIDTH, rows)
    return Mesh(
        vertices=mesh.vertices[mesh.triangles.ravel()],
        triangles=np.arange(mesh.triangles.size, dtype=np.int32).reshape(-1, 3),
        uvs=uvs.repeat(3, axis=0).astype(np.float32),
        texture_ids=np.zeros(len(numbers), np.int32),
        textures=[Texture(rows, _PALETTE_WIDTH, lambda: palette, repeats=False)],
    )
