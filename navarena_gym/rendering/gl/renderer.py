"""Draws prepared meshes and splats on a GPU, through OpenGL over EGL.

Everything is drawn by compute shaders that walk the trees of the CPU renderers. A data-centre GPU has few units that
can run vertex and fragment shaders, and compute shaders have no need of those.
"""

import atexit
import os
import threading
from collections.abc import Sequence

import numpy as np

from navarena_gym.core.settings import check_count
from navarena_gym.kernels.packed import PackedArrays
from navarena_gym.rendering.batches import check_camera, checked_views
from navarena_gym.rendering.camera import Camera, Frames
from navarena_gym.rendering.gl.errors import GpuError
from navarena_gym.rendering.gl.painter import Painter
from navarena_gym.rendering.gl.programs import MESHES, SPLATS, SceneKind
from navarena_gym.rendering.gl.thread import GlThread

__all__ = ["GlRenderer", "GpuError", "gl_renderer"]

_renderers: dict[int, "GlRenderer"] = {}
_opening = threading.Lock()
_process_with_driver: int | None = None


def gl_renderer(gpu_id: int) -> "GlRenderer":
    """The process's one renderer for a device, opened on first use."""
    check_count("gpu_id", gpu_id, least=0)
    _claim_driver()
    with _opening:
        if gpu_id not in _renderers or _renderers[gpu_id].is_closed:
            _renderers[gpu_id] = GlRenderer(int(gpu_id))
        return _renderers[gpu_id]


class GlRenderer:
    """Any thread may draw; calls take turns. `gl_renderer` gives the one that environments share."""

    def __init__(self, gpu_id: int) -> None:
        _claim_driver()
        self._thread, self._turn = GlThread(), threading.Lock()
        try:
            self._painter = self._thread.run(lambda: Painter(gpu_id))
        except BaseException:
            self._thread.stop()
            raise
        self.name = f"gl: {self._painter.context.device_name}"
        self.is_software = self._painter.context.is_software
        self.is_closed = False
        atexit.register(self.close)

    @property
    def uploaded_bytes(self) -> int:
        return self._painter.uploads.nbytes

    def draw_meshes(
        self, scenes: Sequence[PackedArrays], which: np.ndarray, eyes: np.ndarray, cameras: Sequence[Camera]
    ) -> list[Frames]:
        """Every camera's pictures from every eye, in fresh arrays.

        `scenes` are buffers from `prepare_mesh`, and `which` (N,) says in which of them each eye is.
        `eyes` (N, 5) holds x, y, z, yaw and tilt, in radians: positive turns left and looks up.
        """
        return self._draw(MESHES, scenes, which, eyes, cameras)

    def draw_splats(
        self, scenes: Sequence[PackedArrays], which: np.ndarray, eyes: np.ndarray, cameras: Sequence[Camera]
    ) -> list[Frames]:
        """As `draw_meshes`, for buffers from `prepare_splats`."""
        return self._draw(SPLATS, scenes, which, eyes, cameras)

    def close(self) -> None:
        """Free all that is on the device. This happens by itself when the process ends."""
        if _process_with_driver != os.getpid():
            return
        with self._turn:
            if not self.is_closed:
                self.is_closed = True
                atexit.unregister(self.close)
                self._thread.run(self._painter.context.release)
                self._thread.stop()

    def _draw(
        self,
        kind: SceneKind,
        scenes: Sequence[PackedArrays],
        which: np.ndarray,
        eyes: np.ndarray,
        cameras: Sequence[Camera],
    ) -> list[Frames]:
        _claim_driver()
        which, eyes = checked_views(which, eyes)
        if len(which) and not 0 <= which.min() <= which.max() < len(scenes):
            raise ValueError(f"which must lie in 0..{len(scenes) - 1}, not {which.min()}..{which.max()}")
        for camera in cameras:
            check_camera(camera)
        with self._turn:
            if self.is_closed:
                raise GpuError("This renderer has been closed. Get a new one from gl_renderer.")
            return self._thread.run(lambda: self._painter.draw(kind, scenes, which, eyes, cameras))


def _claim_driver() -> None:
    """A driver's threads and its link to the device do not survive a fork, and it cannot be started again."""
    global _process_with_driver
    if _process_with_driver not in (None, os.getpid()):
        raise GpuError(
            "This process was forked from one that had opened OpenGL, and drivers do not survive that. Use one "
            'make_vec environment, or start workers with "spawn" or "forkserver" (in AsyncVectorEnv, context="spawn").'
        )
    _process_with_driver = os.getpid()
