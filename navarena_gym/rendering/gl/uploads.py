"""The scenes that are on the device."""

import weakref
from collections import OrderedDict
from typing import Any

import numpy as np

from navarena_gym.core.settings import bytes_from_environment
from navarena_gym.kernels.packed import PackedArrays
from navarena_gym.rendering.gl.context import BULK_TEXEL_BYTES, Context
from navarena_gym.rendering.gl.errors import GpuError
from navarena_gym.rendering.gl.programs import BULK_UNIT, SCENE_BINDING, SceneKind

_TEXTURE_BUFFER, _RGBA32UI = 0x8C2A, 0x8D70
_GIGABYTES_IF_UNKNOWN = 4
# The shaders read whole texels of the bulk, up to one beyond the last byte that they need.
_BULK_PADDING = 2 * BULK_TEXEL_BYTES


class Upload:
    """A prepared scene as it is, in two buffers. Its bulk is a buffer texture, which drivers allow to be larger."""

    def __init__(self, context: Context, scene: PackedArrays, kind: SceneKind) -> None:
        self._context, self.kind, self.nbytes = context, kind, scene.nbytes
        core, bulk = _without_bulk(scene, kind), scene.section(kind.bulk_section, np.uint8)
        bulk_bytes = bulk.nbytes + _BULK_PADDING
        _check_size(context, "geometry", core.nbytes, context.most_storage_bytes)
        _check_size(context, "textures or harmonics", bulk_bytes, context.most_bulk_bytes)
        self._core: Any = context.moderngl.buffer(core.buffer)
        self._bulk: Any = context.moderngl.buffer(reserve=bulk_bytes)
        self._texture = context.create("glCreateTextures", _TEXTURE_BUFFER)
        try:
            if bulk.nbytes:
                self._bulk.write(bulk)
            context.call("glTextureBuffer", self._texture, _RGBA32UI, self._bulk.glo)
            context.check(f"taking a scene of {scene.nbytes / 1e9:.3g} GB")
        except BaseException:
            self.release()
            raise

    def bind(self) -> None:
        self._core.bind_to_storage_buffer(SCENE_BINDING)
        self._context.call("glBindTextureUnit", BULK_UNIT, self._texture)

    def release(self) -> None:
        self._context.delete("glDeleteTextures", self._texture)
        self._core.release()
        self._bulk.release()


class Uploads:
    """Keeps a scene until its prepared buffer is freed, or until it is the least recently drawn and room is needed."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._recent: OrderedDict[weakref.ref[PackedArrays], Upload] = OrderedDict()
        # A buffer may be freed on any thread, and only the context's may call OpenGL.
        self._freed: list[weakref.ref[PackedArrays]] = []
        self.nbytes = 0

    def __contains__(self, scene: PackedArrays) -> bool:
        return weakref.ref(scene) in self._recent

    @property
    def limit(self) -> int:
        half_of_device = self._context.memory_bytes / 2e9
        return bytes_from_environment("NAVARENA_GPU_GB", half_of_device or _GIGABYTES_IF_UNKNOWN)

    def get(self, scene: PackedArrays, kind: SceneKind) -> Upload:
        key = weakref.ref(scene)
        if (upload := self._recent.get(key)) and upload.kind is kind:
            self._recent.move_to_end(key)
            return upload
        _check_kind(scene, kind)
        self._make_room(scene.nbytes)
        upload = self._recent[weakref.ref(scene, self._freed.append)] = Upload(self._context, scene, kind)
        self.nbytes += upload.nbytes
        return upload

    def drop_freed(self) -> None:
        while self._freed:
            self._drop(self._freed.pop())

    def _make_room(self, nbytes: int) -> None:
        limit = self.limit
        if nbytes > limit:
            raise GpuError(
                f"One scene needs {nbytes / 1e9:.3g} GB on the GPU, and the limit for all is {limit / 1e9:.3g} GB. "
                "Raise NAVARENA_GPU_GB."
            )
        if self.nbytes + nbytes > limit:
            self._context.call("glFinish")  # A deleted buffer keeps its memory while queued work uses it.
        while self.nbytes + nbytes > limit:
            self._drop(next(iter(self._recent)))

    def _drop(self, key: weakref.ref[PackedArrays]) -> None:
        if upload := self._recent.pop(key, None):
            self.nbytes -= upload.nbytes
            upload.release()


def _without_bulk(scene: PackedArrays, kind: SceneKind) -> PackedArrays:
    """The header keeps the bulk's length, for the shaders to read."""
    sections = [scene.section(index, np.uint8) for index in range(kind.section_count)]
    bulk_bytes, sections[kind.bulk_section] = sections[kind.bulk_section].nbytes, np.empty(0, np.uint8)
    core = PackedArrays.of(sections)
    core.buffer.view(np.int64)[2 * kind.bulk_section + 1] = bulk_bytes
    if kind.padded_section is not None:
        padded = core.section(kind.padded_section, np.float32)
        padded[np.isnan(padded)] = 0
    return core


def _check_kind(scene: PackedArrays, kind: SceneKind) -> None:
    """A shader that walked the wrong kind of tree might never return."""
    header = scene.buffer[: scene.buffer[:8].view(np.int64)[0]].view(np.int64)
    if np.count_nonzero(header[::2]) != kind.section_count:
        raise ValueError(f"every scene must come from {kind.preparer}")


def _check_size(context: Context, part: str, nbytes: int, most: int) -> None:
    if nbytes > most:
        raise GpuError(
            f"A scene has {nbytes / 1e9:.3g} GB of {part}, and a buffer on {context.device_name} holds at most "
            f"{most / 1e9:.3g} GB. Simplify the scene."
        )
