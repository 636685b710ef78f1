"""Scenes in the form that the renderers read, kept in memory and on disk."""

import contextlib
import dataclasses
import functools
import multiprocessing
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from navarena_gym.core.cache_folder import cache_root
from navarena_gym.core.errors import NavArenaError
from navarena_gym.kernels.packed import PackedArrays, PackedStream
from navarena_gym.kernels.source_digest import source_digest
from navarena_gym.rendering.camera import Camera, Frames
from navarena_gym.rendering.meshes import layout
from navarena_gym.rendering.meshes.prepare import estimate_bytes, stream_mesh
from navarena_gym.rendering.splats import layout as splat_layout
from navarena_gym.rendering.splats.prepare import prepare_splats
from navarena_gym.scenes.cache import SCENE_CACHE
from navarena_gym.scenes.meshes.mesh import Mesh
from navarena_gym.scenes.meshes.mesh_file import READER_MODULES
from navarena_gym.scenes.meshes.stored_scene import StoredScene
from navarena_gym.scenes.scene import Scene
from navarena_gym.storage.disk_cache import cached_arrays, disk_limit

_LEAST_ANNOUNCED_BYTES = 50_000_000
_SECONDS_BETWEEN_REPORTS = 2


def drawable_of(scene: Scene, colored: bool) -> PackedArrays:
    """Return `scene` prepared for drawing, with its colours and textures only if `colored`."""
    colored = colored or scene.has_splats  # Splats have one form for both.

    def prepare() -> PackedArrays | PackedStream:
        if scene.has_splats:
            return prepare_splats(scene.load_splats())
        return _with_progress(scene, stream_mesh(scene.load_mesh(colored), colored))

    def open_or_prepare() -> PackedArrays:
        if not (content := scene.content_digest()):
            return prepare().loaded()
        return cached_arrays("drawable", _key(scene, content, colored, colored and scene.light_digest()), prepare)

    return SCENE_CACHE.get(("drawable", scene, colored), open_or_prepare)


def label_drawable_of(scene: Scene) -> PackedArrays | None:
    """Return the prepared `load_label_mesh` of `scene`, or None if any ids are in the mesh that cameras see."""
    if (content := scene.label_digest()) is None:
        return None

    def prepare() -> PackedStream:
        return _with_progress(scene, stream_mesh(scene.load_label_mesh(), colored=True))

    key = _key(scene, content)
    return SCENE_CACHE.get(("labels", key), lambda: cached_arrays("labels", key, prepare))


def _key(scene: Scene, *facts: object) -> str:
    return f"{facts} {source_digest(__name__, type(scene).__module__, *READER_MODULES)}"


def _with_progress(scene: Scene, stream: PackedStream) -> PackedStream:
    """Whole lines, since workers share the terminal and a command may have a bar of its own there."""
    if stream.nbytes < _LEAST_ANNOUNCED_BYTES or not isinstance(scene, StoredScene):
        return stream

    def pieces() -> Iterator[np.ndarray]:
        done, reported = 0, time.monotonic()
        print(f"Preparing {scene.name} for drawing ({stream.nbytes / 1e6:,.0f} MB, kept in the cache)", file=sys.stderr)
        for piece in stream.last_pieces():
            yield piece
            done += piece.nbytes
            if time.monotonic() - reported > _SECONDS_BETWEEN_REPORTS:
                print(f"Preparing {scene.name}: {done / stream.last_bytes:.0%}", file=sys.stderr)
                reported = time.monotonic()

    return dataclasses.replace(stream, last_pieces=pieces)


@functools.lru_cache(maxsize=4096)  # Splits share their scenes.
def check_drawable(scene: Scene, labels: bool) -> None:
    """Raise whatever drawing `scene`, and with `labels` its semantic ids, would raise. Nothing is kept."""
    if scene.has_splats:
        scene.load_splats()
    elif isinstance(scene, StoredScene):
        _decode_all(scene.load_mesh(colored=True))
        if labels and scene.label_digest():
            _decode_all(scene.load_label_mesh())


def _decode_all(mesh: Mesh) -> None:
    for _ in stream_mesh(mesh, colored=True).last_pieces():
        pass


def check_cache_room(scenes: Sequence[Scene], colored: bool) -> None:
    """Warn if the disk cache cannot hold all `scenes`. One is measured, and the others are judged by their `bulk`."""
    sizes = {scene: scene.bulk() for scene in scenes if isinstance(scene, StoredScene)}
    if len(sizes) < 2 or multiprocessing.parent_process():  # A worker leaves it to the process that started it.
        return
    typical = sorted(sizes, key=sizes.__getitem__)[len(sizes) // 2]

    def measure() -> PackedArrays:
        return PackedArrays.of([np.array([estimate_bytes(typical.load_mesh(colored), colored)], np.int64)])

    with contextlib.suppress(NavArenaError):  # A damaged scene is reported when it is drawn.
        key = _key(typical, typical.content_digest(), colored)
        nbytes = cached_arrays("size", key, measure).section(0, np.int64).item()
        if (needed := nbytes * sum(sizes.values()) // max(sizes[typical], 1)) > disk_limit():
            _warn_of_small_cache(len(sizes), needed)


@functools.cache
def _warn_of_small_cache(count: int, needed: int) -> None:
    warnings.warn(
        f"These {count} scenes need about {needed / 1e9:.3g} GB once prepared, and the cache in {cache_root()} may "
        f"take only {disk_limit() / 1e9:.3g} GB, so they will be prepared again and again. Set NAVARENA_DISK_GB to "
        f"{1.1 * needed / 1e9:.3g} or more, and if the disk is short, NAVARENA_CACHE_DIR to a folder on a larger one.",
        stacklevel=1,
    )


def draw_labels(drawable: PackedArrays, camera: Camera, draw: Callable[[Camera], Frames]) -> np.ndarray:
    """Return the (N, H, W, 1) semantic ids of a result of `label_drawable_of`, through the lens of `camera`."""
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
