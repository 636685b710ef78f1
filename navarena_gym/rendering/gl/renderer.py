"""Draws prepared meshes and splats on a GPU, through OpenGL over EGL.

Everything is drawn by compute shaders that walk the trees of the CPU renderers. A data-centre GPU has few units that
can run vertex and fragment shaders, and compute shaders have no need of those.
"""

import atexit
import os
import queue
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, TypeVar

import numpy as np

from navarena_gym.core.settings import check_count
from navarena_gym.kernels.packed import PackedArrays
from navarena_gym.rendering.batches import check_camera, checked_views, require_pinhole
from navarena_gym.rendering.camera import Camera, Frames
from navarena_gym.rendering.gl.dispatcher import Dispatcher
from navarena_gym.rendering.gl.errors import GpuError
from navarena_gym.rendering.gl.programs import MESHES, SPLATS, SceneKind

__all__ = ["GlRenderer", "GpuError", "gl_renderer"]

_renderers: dict[int, "GlRenderer"] = {}
_opening = threading.Lock()
_process_with_driver: int | None = None

Result = TypeVar("Result")


def gl_renderer(gpu_id: int) -> "GlRenderer":
    """Return this process's shared renderer for a device, opened on first use, or raise `GpuError`."""
    check_count("gpu_id", gpu_id, least=0)
    _claim_driver()
    with _opening:
        if gpu_id not in _renderers or _renderers[gpu_id].is_closed:
            _renderers[gpu_id] = GlRenderer(int(gpu_id))
        return _renderers[gpu_id]


class GlRenderer:
    """Draws on one GPU. Any thread may call it, and calls take turns.

    `gl_renderer` returns the one that environments share.

    Args:
        gpu_id: The number of the GPU, from 0.

    Attributes:
        name: The renderer and its device, as results record them.
        is_software: Whether the device is a software driver and not a GPU.
        is_closed: Whether `close` has been called.

    Raises:
        GpuError: The device cannot be opened.
    """

    def __init__(self, gpu_id: int) -> None:
        _claim_driver()
        self._thread, self._turn = GlThread(), threading.Lock()
        try:
            self._dispatcher = self._thread.run(lambda: Dispatcher(gpu_id))
        except BaseException:
            self._thread.stop()
            raise
        self.name = f"gl: {self._dispatcher.context.device_name}"
        self.is_software = self._dispatcher.context.is_software
        self.is_closed = False
        atexit.register(self.close)

    @property
    def uploaded_bytes(self) -> int:
        """How many bytes of scenes are on the device."""
        return self._dispatcher.uploads.nbytes

    def draw_meshes(
        self, scenes: Sequence[PackedArrays], which: np.ndarray, eyes: np.ndarray, cameras: Sequence[Camera]
    ) -> list[Frames]:
        """Draw N views of meshes with each of some cameras.

        Args:
            scenes: Buffers from `prepare_mesh`. Each is uploaded when it is first drawn.
            which: (N,) indices into `scenes`, one for each view.
            eyes: (N, 5) camera poses: x, y, z, yaw and tilt. The angles are radians, positive to the left and upward.
            cameras: The cameras. Each draws every view.

        Returns:
            The pictures of each camera, in new arrays.

        Raises:
            ValueError: The shapes do not match, an index is out of range, or a camera's size or field of view is out of
                range.
            GpuError: The renderer is closed, or the device failed.
        """
        return self._draw(MESHES, scenes, which, eyes, cameras)

    def draw_splats(
        self, scenes: Sequence[PackedArrays], which: np.ndarray, eyes: np.ndarray, cameras: Sequence[Camera]
    ) -> list[Frames]:
        """Like `draw_meshes`, for buffers from `prepare_splats`."""
        for camera in cameras:
            require_pinhole(camera)
        return self._draw(SPLATS, scenes, which, eyes, cameras)

    def close(self) -> None:
        """Free all that is on the device. This happens by itself when the process ends."""
        if _process_with_driver != os.getpid():
            return
        with self._turn:
            if not self.is_closed:
                self.is_closed = True
                atexit.unregister(self.close)
                self._thread.run(self._dispatcher.context.release)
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
            return self._thread.run(lambda: self._dispatcher.draw(kind, scenes, which, eyes, cameras))


def _claim_driver() -> None:
    """A driver's threads and its link to the device do not survive a fork, and it cannot be started again."""
    global _process_with_driver
    if _process_with_driver not in (None, os.getpid()):
        raise GpuError(
            "This process was forked from one that had opened OpenGL, and drivers do not survive that. Use one "
            'make_vec environment, or start workers with "spawn" or "forkserver" (in AsyncVectorEnv, context="spawn").'
        )
    _process_with_driver = os.getpid()


class GlThread:
    """The thread that owns a context, so that any thread may draw and a caller's own context is left alone.

    It is not a ThreadPoolExecutor, which refuses work once the main thread has ended.
    """

    def __init__(self) -> None:
        self._requests: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name="navarena-gl", daemon=True)
        self._thread.start()

    def run(self, function: Callable[[], Result]) -> Result:
        answer: Future[Result] = Future()
        self._requests.put((answer, function))
        return answer.result()

    def stop(self) -> None:
        self._requests.put(None)
        self._thread.join()

    def _serve(self) -> None:
        while request := self._requests.get():
            _answer(*request)
            del request  # It would keep its scenes alive until the next.


def _answer(answer: Future[Result], function: Callable[[], Result]) -> None:
    try:
        answer.set_result(function())
    except BaseException as error:
        answer.set_exception(error)
