"""Draws objects over the pictures of a scene, so that moving one leaves the scene as it was prepared."""

import itertools
import math
import weakref
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from navarena_gym.dropin.sim.lights import LightSetups
from navarena_gym.dropin.sim.rigid_object import ManagedRigidObject
from navarena_gym.kernels.packed import PackedArrays
from navarena_gym.rendering.camera import NEAR_PLANE, Camera, Frames
from navarena_gym.rendering.meshes import cpu
from navarena_gym.rendering.meshes.prepare import stream_mesh
from navarena_gym.scenes.habitat.assets import Assets
from navarena_gym.scenes.habitat.frames import transformed
from navarena_gym.scenes.meshes.mesh import Texture
from navarena_gym.scenes.meshes.parts import join_parts


@dataclass
class _Pose:
    """An object as it last looked. It is prepared, at each scale and with or without colours, once it is in view."""

    looks: tuple[Any, ...]
    corners: np.ndarray
    prepared: dict[tuple[float, bool], PackedArrays]


class ObjectRenderer:
    """Each object is a small scene of its own, which is drawn only where its box is in the picture."""

    def __init__(self, lights: LightSetups) -> None:
        self._lights = lights
        self._assets = {colored: Assets(colored) for colored in (False, True)}
        self._poses: weakref.WeakKeyDictionary[ManagedRigidObject, _Pose] = weakref.WeakKeyDictionary()
        self._texels: dict[tuple[Texture, ...], list[np.ndarray]] = {}

    def draw_over(
        self, objects: Sequence[ManagedRigidObject], frames: Frames, camera: Camera, eyes: np.ndarray, scale: float
    ) -> None:
        """Add `objects` to the `frames`, with their depths, that `camera` took from `eyes` of a scene at `scale`."""
        assert frames.depth is not None
        objects = [one for one in objects if one._at_origin.visible]
        poses = [self._pose(one) for one in objects]
        corners = scale * np.reshape([pose.corners for pose in poses], (-1, 8, 3))
        for view, (eye, axes) in enumerate(zip(eyes, camera.axes(eyes))):
            windows = _windows((corners - eye[:3]) @ axes.T, camera).tolist()
            for one, pose, (left, top, right, bottom) in zip(objects, poses, windows):
                if left >= right or top >= bottom:
                    continue
                if (scale, camera.rgb) not in pose.prepared:
                    pose.prepared[scale, camera.rgb] = self._prepare(one, scale, camera.rgb)
                address = pose.prepared[scale, camera.rgb].address
                (drawn,) = cpu.draw(np.array([address]), eye[None], [_cropped(camera, left, top, right, bottom)])
                assert drawn.depth is not None
                depth, behind = drawn.depth[0], frames.depth[view, top:bottom, left:right]
                is_nearer = (depth > 0) & ((depth < behind) | (behind == 0))
                for whole, part in zip(frames, drawn):
                    if whole is not None and part is not None:
                        np.copyto(whole[view, top:bottom, left:right], part[0], where=is_nearer)

    def _pose(self, one: ManagedRigidObject) -> _Pose:
        looks = *one._looks(), self._lights.lighting(one._light_key)
        if one not in self._poses or self._poses[one].looks != looks:
            corners = np.array(list(itertools.product(*one._bounds.T)))
            self._poses[one] = _Pose(looks, transformed(corners, one._placement().pose), {})
        return self._poses[one]

    def _prepare(self, one: ManagedRigidObject, scale: float, colored: bool) -> PackedArrays:
        parts = list(self._assets[colored].drawn(one._placement(), self._lights.lighting(one._light_key)))
        mesh = join_parts(parts, "y", scale, colored)
        stream, textures = stream_mesh(mesh, colored), tuple(mesh.textures)
        if textures not in self._texels:
            self._texels[textures] = [piece.copy() for piece in stream.last_pieces()]
        return replace(stream, last_pieces=self._texels[textures].__iter__).loaded()


def _windows(corners: np.ndarray, camera: Camera) -> np.ndarray:
    """The left, top, right and bottom of the pixels that boxes may cover, from their corners in the camera's frame."""
    depths, size = corners[..., 2:], np.array([camera.width, camera.height])
    places = corners[..., :2] * camera.focal_length / (1 if camera.extent else depths.clip(NEAR_PLANE))
    low, high = places.min(axis=1), places.max(axis=1)
    if not camera.extent:  # What comes up to the eye may reach any way in which one of its corners lies.
        is_cut = depths.min(axis=1) < NEAR_PLANE
        low[is_cut & (low < 0)], high[is_cut & (high > 0)] = -np.inf, np.inf
    windows = np.hstack([np.floor(low + size / 2).clip(0, size), np.ceil(high + size / 2).clip(0, size)])
    return (windows * (depths.max(axis=1) >= NEAR_PLANE)).astype(int)


def _cropped(camera: Camera, left: int, top: int, right: int, bottom: int) -> Camera:
    """The camera whose rays are those of a window in the picture of another."""
    width, shift = right - left, ((camera.width - left - right) / 2, (camera.height - top - bottom) / 2)
    across = width / camera.focal_length
    lens: dict[str, Any] = {"extent": across} if camera.extent else {"hfov": math.degrees(2 * math.atan(across / 2))}
    return replace(camera, height=bottom - top, width=width, shift=shift, **lens)
