"""Draws batches with one context. Everything here runs on that context's thread."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from navarena_gym.kernels.packed import PackedArrays
from navarena_gym.kernels.threads import run_shares
from navarena_gym.rendering.batches import empty_frames, poses_of
from navarena_gym.rendering.camera import Camera, Frames
from navarena_gym.rendering.gl.context import Context
from navarena_gym.rendering.gl.errors import GpuError
from navarena_gym.rendering.gl.programs import GROUP_SIDE, SHOTS_BINDING, SceneKind, compile_program
from navarena_gym.rendering.gl.target import HEADER_BYTES, Target
from navarena_gym.rendering.gl.uploads import Uploads

TARGET_BYTES = 1 << 29

_MOST_GROUPS = 65535  # Along one axis of a dispatch: the least that OpenGL allows.
_BYTES_WORTH_A_THREAD = 1 << 21

# As `Shot` in common.glsl. A place is a picture's first byte in the target, or 0 for a channel that is not recorded.
SHOT = np.dtype(
    [
        ("pose", "f4", (4, 4)),
        ("lens", "f4", 4),
        ("size", "i4", 2),
        ("orthographic", "i4"),
        ("spare", "i4"),
        ("places", "u4", 3),
        ("sees", "u4"),
    ]
)
# No array begins less aligned than this, so none shares a word with another.
ARRAY_ALIGNMENT = 64


class Dispatcher:
    def __init__(self, gpu_id: int) -> None:
        self.context = Context(gpu_id)
        self.uploads, self.target = Uploads(self.context), Target(self.context)
        self._shots = self.context.moderngl.buffer(reserve=SHOT.itemsize, dynamic=True)
        self._programs: dict[SceneKind, Any] = {}
        self._has_warned = False

    def draw(
        self,
        kind: SceneKind,
        scenes: Sequence[PackedArrays],
        which: np.ndarray,
        eyes: np.ndarray,
        cameras: Sequence[Camera],
    ) -> list[Frames]:
        self.uploads.drop_freed()
        frames = [empty_frames(camera, len(eyes)) for camera in cameras]
        arrays = [pictures for channels in frames for pictures in channels if pictures is not None]
        if arrays and len(eyes):
            step = self._views_in_a_target(arrays, len(cameras))
            for part in (slice(first, first + step) for first in range(0, len(eyes), step)):
                parts = [Frames(*(None if each is None else each[part] for each in channels)) for channels in frames]
                self._fill_target(kind, scenes, which[part], eyes[part], cameras, parts)
        return frames

    def _views_in_a_target(self, arrays: list[np.ndarray], camera_count: int) -> int:
        view_bytes, most = sum(pictures[0].nbytes for pictures in arrays), self.context.most_storage_bytes
        room = most - HEADER_BYTES - ARRAY_ALIGNMENT * len(arrays)
        if view_bytes > room:
            raise GpuError(
                f"The pictures of one view take {view_bytes / 1e9:.3g} GB, and a buffer on {self.context.device_name} "
                f"holds at most {most / 1e9:.3g} GB. Draw smaller pictures."
            )
        return max(1, min(min(room, TARGET_BYTES) // view_bytes, most // (SHOT.itemsize * camera_count), _MOST_GROUPS))

    def _fill_target(
        self,
        kind: SceneKind,
        scenes: Sequence[PackedArrays],
        which: np.ndarray,
        eyes: np.ndarray,
        cameras: Sequence[Camera],
        frames: list[Frames],
    ) -> None:
        if kind not in self._programs:
            self._programs[kind] = compile_program(self.context, kind)
        program = self._programs[kind]
        plan = _plan_shots(eyes, np.argsort(which, kind="stable"), cameras, frames)
        self.target.begin(plan.nbytes)
        self._shots.orphan(plan.shots.nbytes)
        self._shots.write(plan.shots)
        self._shots.bind_to_storage_buffer(SHOTS_BINDING)
        grids = [
            (row * len(eyes), -(-camera.width // GROUP_SIDE), -(-camera.height // GROUP_SIDE))
            for row, camera in enumerate(cameras)
            if camera.rgb or camera.depth or camera.semantic
        ]
        first_shot = program["first_shot"]
        # No barrier comes between these, so the device may overlap them.
        for scene, first, count in self._runs(scenes, which):
            self.uploads.get(scene, kind).bind()
            for row_start, across, down in grids:
                first_shot.value = row_start + first
                program.run(across, down, count)
        drawn = self.target.read(plan.nbytes)
        run_shares(_copy_out, plan.nbytes // _BYTES_WORTH_A_THREAD, drawn, plan.arrays)

    def _runs(self, scenes: Sequence[PackedArrays], which: np.ndarray) -> list[tuple[PackedArrays, int, int]]:
        """Each scene in use, with the first and the number of its views once they are sorted by scene.

        Scenes on the device come first, so that no upload evicts one that has yet to be drawn.
        """
        counts = np.bincount(which)
        used = np.flatnonzero(counts)
        firsts = (np.cumsum(counts) - counts)[used]
        present: list[tuple[PackedArrays, int, int]] = []
        absent: list[tuple[PackedArrays, int, int]] = []
        for index, first, count in zip(used.tolist(), firsts.tolist(), counts[used].tolist()):
            (present if scenes[index] in self.uploads else absent).append((scenes[index], first, count))
        if absent and not self._has_warned:
            self._warn_if_crowded([scene.nbytes for scene in {scene for scene, _, _ in present + absent}])
        return present + absent

    def _warn_if_crowded(self, sizes: list[int]) -> None:
        if max(sizes) <= self.uploads.limit < sum(sizes):
            self._has_warned = True
            warnings.warn(
                f"The scenes of one batch need {sum(sizes) / 1e9:.3g} GB on the GPU, so some are uploaded again at "
                f"every step. Raise NAVARENA_GPU_GB from {self.uploads.limit / 1e9:.3g}.",
                stacklevel=1,
            )


def _copy_out(share: int, shares: int, drawn: np.ndarray, arrays: list[tuple[int, np.ndarray]]) -> None:
    for place, array in arrays:
        first, last = len(array) * share // shares, len(array) * (share + 1) // shares
        array[first:last] = drawn[place + first : place + last]


class Plan(NamedTuple):
    shots: np.ndarray  # (cameras, views), the views in the order of drawing
    arrays: list[tuple[int, np.ndarray]]  # Each array of pictures as flat bytes, and its first byte in the target.
    nbytes: int


def _plan_shots(eyes: np.ndarray, order: np.ndarray, cameras: Sequence[Camera], frames: Sequence[Frames]) -> Plan:
    """Lay the target out as `frames` end to end, whatever the `order` in which the views are drawn."""
    shots, arrays, end = np.zeros((len(cameras), len(eyes)), SHOT), [], HEADER_BYTES
    eyes = eyes[order]
    for row, camera, channels in zip(shots, cameras, frames):
        poses, intrinsics = poses_of(eyes, camera), camera.intrinsics
        row["sees"] = ~np.isnan(poses[:, 0])
        row["pose"][..., :3] = poses.reshape(-1, 4, 3)
        row["lens"] = intrinsics["fx"], intrinsics["fy"], intrinsics["cx"] - 0.5, intrinsics["cy"] - 0.5
        row["size"], row["orthographic"] = (camera.width, camera.height), camera.extent is not None
        for channel, pictures in enumerate(channels):
            if pictures is not None:
                row["places"][:, channel] = end + order * pictures[0].nbytes
                arrays.append((end, pictures.reshape(-1).view(np.uint8)))
                end += -(-pictures.nbytes // ARRAY_ALIGNMENT) * ARRAY_ALIGNMENT
    return Plan(shots, arrays, end)
