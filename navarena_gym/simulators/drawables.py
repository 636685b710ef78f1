"""Scenes in the form that the renderers read, kept in memory and on disk."""

import dataclasses
from collections.abc import Callable

import numpy as np

from navarena_gym.kernels.packed import PackedArrays
from navarena_gym.kernels.source_digest import source_digest
from navarena_gym.rendering.camera import Camera, Frames
from navarena_gym.rendering.meshes import layout
from navarena_gym.rendering.meshes.prepare import prepare_mesh
from navarena_gym.rendering.splats import layout as splat_layout
from navarena_gym.rendering.splats.prepare import prepare_splats
from navarena_gym.scenes.cache import SCENE_CACHE
from navarena_gym.scenes.meshes.mesh_file import READER_MODULES
from navarena_gym.scenes.scene import Scene
from navarena_gym.storage.disk_cache import cached_arrays


def drawable_of(scene: Scene, colored: bool) -> PackedArrays:
    """Return `scene` prepared for drawing, with its colours and textures only if `colored`."""
    colored = colored or scene.has_splats  # Splats have one form for both.

    def prepare() -> PackedArrays:
        if scene.has_splats:
            return prepare_splats(scene.load_splats())
        return prepare_mesh(scene.load_mesh(colored), colored)

    def open_or_prepare() -> PackedArrays:
        content = scene.content_digest()
        key = f"{content} {colored} {source_digest(__name__, type(scene).__module__, *READER_MODULES)}"
        return cached_arrays("drawable", key, prepare) if content else prepare()

    return SCENE_CACHE.get(("drawable", scene, colored), open_or_prepare)


def label_drawable_of(scene: Scene) -> PackedArrays | None:
    """Return the prepared `load_label_mesh` of `scene`, or None if any ids are in the mesh that cameras see."""
    if (content := scene.label_digest()) is None:
        return None
    key = f"{content} {source_digest(__name__, type(scene).__module__, *READER_MODULES)}"
    return SCENE_CACHE.get(
        ("labels", key), lambda: cached_arrays("labels", key, lambda: prepare_mesh(scene.load_label_mesh()))
    )


def draw_labels(drawable: PackedArrays, camera: Camera, draw: Callable[[Camera], Frames]) -> np.ndarray:
    """Draw the semantic ids of a result of `label_drawable_of`.

    Args:
        drawable: That result.
        camera: The lens. The channels that it records do not matter.
        draw: Draws views of `drawable` with a camera.

    Returns:
        (N, H, W, 1) ids.
    """
    in_textures = not drawable.section(layout.LABELS, np.int32).size
    frames = draw(dataclasses.replace(camera, rgb=in_textures, depth=False, semantic=not in_textures))
    if frames.rgb is None:
        assert frames.semantic is not None
        return frames.semantic
    colors = np.ascontiguousarray(frames.rgb)
    return np.ndarray((*colors.shape[:3], 1), "<u2", colors.data, strides=colors.strides).astype(np.int32)


def has_labels(scene: Scene, drawable: PackedArrays) -> bool:
    """Return whether `drawable`, which `drawable_of` gave for `scene`, has semantic ids."""
    return drawable.section((splat_layout if scene.has_splats else layout).LABELS, np.int32).size > 0
