"""Scenes in the form that the renderers read, kept in memory and on disk."""

import numpy as np

from navarena_gym.kernels.packed import PackedArrays
from navarena_gym.kernels.source_digest import source_digest
from navarena_gym.rendering.meshes import layout
from navarena_gym.rendering.meshes.prepare import prepare_mesh
from navarena_gym.rendering.splats import layout as splat_layout
from navarena_gym.rendering.splats.prepare import prepare_splats
from navarena_gym.scenes.cache import SCENE_CACHE
from navarena_gym.scenes.meshes.mesh_file import READER_MODULES
from navarena_gym.scenes.scene import Scene
from navarena_gym.storage.disk_cache import cached_arrays


def drawable_of(scene: Scene, colored: bool) -> PackedArrays:
    colored = colored or scene.has_splats  # Splats have one form for both.

    def prepare() -> PackedArrays:
        return prepare_splats(scene.load_splats()) if scene.has_splats else prepare_mesh(scene.load_mesh(colored))

    def open_or_prepare() -> PackedArrays:
        content = scene.content_digest()
        key = f"{content} {colored} {source_digest(__name__, type(scene).__module__, *READER_MODULES)}"
        return cached_arrays("drawable", key, prepare) if content else prepare()

    return SCENE_CACHE.get(("drawable", scene, colored), open_or_prepare)


def has_labels(scene: Scene, drawable: PackedArrays) -> bool:
    return drawable.section((splat_layout if scene.has_splats else layout).LABELS, np.int32).size > 0
