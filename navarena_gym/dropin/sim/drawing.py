"""Draws what Habitat's cameras see, with the native renderer."""

import collections
import functools
import math
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from navarena_gym.dropin import rotations
from navarena_gym.dropin.sim.lights import LightSetups
from navarena_gym.dropin.sim.object_drawing import ObjectRenderer
from navarena_gym.dropin.sim.objects import RigidObjectManager
from navarena_gym.dropin.sim.rigid_object import ManagedRigidObject
from navarena_gym.dropin.sim.sensor_specs import SensorType
from navarena_gym.dropin.sim.sensors import CameraSensor
from navarena_gym.dropin.sim.stage import Stage
from navarena_gym.dropin.sim.wide_lenses import CUBE_FACES, cube_lookup
from navarena_gym.kernels.decorators import kernel
from navarena_gym.kernels.packed import PackedArrays
from navarena_gym.rendering.camera import NEAR_PLANE, Camera, Frames
from navarena_gym.rendering.meshes import cpu
from navarena_gym.rendering.meshes.prepare import erase_instances
from navarena_gym.simulators.drawables import draw_labels, drawable_of, has_labels, label_drawable_of

_BLACK = (0, 0, 0, 1)
_LAYOUTS = (3, np.uint8), (1, np.float32), (1, np.int32)  # Of the fields of `Frames`.


class _View(NamedTuple):
    """One picture. Sensors with equal views share the work of finding what each pixel sees."""

    eye: tuple[float, ...]  # x, y, z, yaw and tilt.
    roll: float
    height: int
    width: int
    hfov: float
    extent: float | None
    near: float


class StageRenderer:
    """Draws one stage, or with None empty space, and the objects in it."""

    def __init__(self, stage: Stage | None, lights: LightSetups, objects: RigidObjectManager) -> None:
        self._stage, self._lights, self._objects, self._object_renderer = stage, lights, objects, ObjectRenderer(lights)
        self._lighting = lights.lighting(lights.scene_key)
        # A prepared scene is shared. Objects that have moved are erased from a copy of it, which notes their numbers.
        self._erased: weakref.WeakKeyDictionary[PackedArrays, set[int]] = weakref.WeakKeyDictionary()
        self._drawables: dict[float, PackedArrays] = {}  # By near plane.
        self._labels: dict[float, PackedArrays | None] = {}  # The same, for a scan's mesh of semantic ids.
        self._colored = False
        self._warned: set[str] = set()

    def expect(self, sensors: Iterable[CameraSensor]) -> None:
        """Note the sensors that are to come. If any needs textures, one coloured copy of the scene serves them all."""
        if not self._colored and any(sensor.specification().sensor_type == SensorType.COLOR for sensor in sensors):
            self._colored, self._drawables = True, {}

    def prepare(self, sensor: CameraSensor) -> None:
        """Load what a sensor will need, so that a missing or damaged file is reported as the simulator starts."""
        if self._stage is None:
            return
        sensor_type = sensor.specification().sensor_type
        self.expect([sensor])
        near = _views_of(sensor)[0].near
        drawable = self._drawable(self._stage, near)
        if sensor_type == SensorType.SEMANTIC:
            scene = self._stage.scene()
            if self._label_drawable(self._stage, near) is None and not has_labels(scene, drawable):
                self._warn_once("has no semantic annotations, so its sensors give zeros but for added objects")

    def _warn_once(self, problem: str) -> None:
        if self._stage and problem not in self._warned:
            self._warned.add(problem)
            warnings.warn(f"{self._stage.path} {problem}", stacklevel=1)

    def draw(self, sensors: Sequence[CameraSensor]) -> list[np.ndarray]:
        """Return each sensor's picture in a fresh array: `uint8` RGBA, `float32` metres or `uint32` ids."""
        views = [_views_of(sensor) for sensor in sensors]
        channels: dict[_View, set[str]] = collections.defaultdict(set)
        changed, apart = self._objects._apart()
        for sensor, own_views in zip(sensors, views):
            for view in own_views:
                channels[view] |= _channels_of(sensor) | ({"depth"} if apart else set())
        if self._colored and (lighting := self._lights.lighting(self._lights.scene_key)) != self._lighting:
            self._lighting, self._drawables = lighting, {}
        drawn = self._draw_views(channels, functools.partial(self._draw_batch, changed, apart))
        return [_compose(sensor, [drawn[view] for view in own_views]) for sensor, own_views in zip(sensors, views)]

    def _draw_views(
        self, channels: dict[_View, set[str]], draw_batch: Callable[..., Iterator[Frames]]
    ) -> dict[_View, dict[str, np.ndarray]]:
        """Cameras with the same poses are drawn in one call, since each call wakes the renderer's threads."""
        by_camera = collections.defaultdict(list)
        for view, names in channels.items():
            by_camera[_camera(view[1:-1], frozenset(names)), view.near].append(view)
        by_poses = collections.defaultdict(list)
        for (camera, near), views in by_camera.items():
            by_poses[near, tuple(view.eye for view in views)].append((camera, views))
        drawn = {}
        for (near, eyes), batch in by_poses.items():
            cameras, views_of_each = zip(*batch)
            for frames, views in zip(draw_batch(cameras, near, np.array(eyes)), views_of_each):
                for index, view in enumerate(views):
                    drawn[view] = {name: getattr(frames, name)[index] for name in channels[view]}
        return drawn

    def _draw_batch(
        self,
        changed: set[int],
        apart: list[ManagedRigidObject],
        cameras: Sequence[Camera],
        near: float,
        eyes: np.ndarray,
    ) -> Iterator[Frames]:
        scale = _scale_for(near)
        eyes[:, :3] *= scale
        for camera, frames in zip(cameras, self._draw_stage(changed, cameras, near, eyes)):
            if apart:
                self._object_renderer.draw_over(apart, frames, camera, eyes, scale)
            if scale != 1 and frames.depth is not None:
                frames.depth[:] /= scale
            yield frames

    def _draw_stage(
        self, changed: set[int], cameras: Sequence[Camera], near: float, eyes: np.ndarray
    ) -> Iterator[Frames]:
        if self._stage is None:
            for camera in cameras:
                size = len(eyes), camera.height, camera.width
                yield Frames(*(np.zeros((*size, count), dtype) for count, dtype in _LAYOUTS))
            return
        drawable = self._drawables[near] = self._without(changed, self._drawable(self._stage, near))
        for camera, frames in zip(cameras, cpu.draw(np.full(len(eyes), drawable.address), eyes, cameras)):
            if camera.semantic and (labels := self._label_drawable(self._stage, near)) is not None:
                labels = self._labels[near] = self._without(changed, labels)
                frames = frames._replace(semantic=draw_labels(labels, camera, functools.partial(_draw, labels, eyes)))
            yield frames

    def _without(self, numbers: set[int], drawable: PackedArrays) -> PackedArrays:
        if numbers and numbers != self._erased.get(drawable):
            drawable = drawable if drawable in self._erased else PackedArrays(drawable.buffer.copy())
            erase_instances(drawable, numbers)
            self._erased[drawable] = set(numbers)
        return drawable

    def _drawable(self, stage: Stage, near: float) -> PackedArrays:
        if near not in self._drawables:
            self._drawables[near] = drawable_of(stage.lit_scene(_scale_for(near), self._lighting), self._colored)
        return self._drawables[near]

    def _label_drawable(self, stage: Stage, near: float) -> PackedArrays | None:
        if near not in self._labels:
            self._labels[near] = label_drawable_of(stage.scene(_scale_for(near)))
        return self._labels[near]


@functools.lru_cache(maxsize=256)
def _camera(lens: tuple[Any, ...], channels: frozenset[str]) -> Camera:
    roll, height, width, hfov, extent = lens
    rgb, depth, semantic = (name in channels for name in Frames._fields)
    return Camera(height, width, hfov, rgb, depth, semantic, roll=roll, extent=extent)


def _draw(drawable: PackedArrays, eyes: np.ndarray, camera: Camera) -> Frames:
    return cpu.draw(np.full(len(eyes), drawable.address), eyes, [camera])[0]


def _scale_for(near: float) -> float:
    """The renderer's near plane is fixed. Drawing a scaled scene has the same effect as moving it."""
    return 1.0 if math.isclose(near, NEAR_PLANE, rel_tol=1e-6) else NEAR_PLANE / near


def _views_of(sensor: CameraSensor) -> list[_View]:
    position, rotation = sensor.node.world_pose()
    if lookup := cube_lookup(sensor):
        turns, lens = [rotations.multiply(rotation, face) for face in CUBE_FACES], (lookup.side, lookup.side, 90.0)
    else:
        turns, lens = [rotation], (sensor.height, sensor.width, sensor.zoomed_hfov)
    near, extent = sensor.near, None if lookup else sensor.extent
    if extent:  # Along parallel rays, a step forward moves the near plane and changes nothing else.
        position, near = tuple(np.add(position, rotations.rotate(rotation, (0, 0, NEAR_PLANE - near)))), NEAR_PLANE
    angles = map(rotations.yaw_tilt_roll, turns)
    # The renderer keeps a plan for each lens, of which the roll is part, so rounding errors must not make new ones.
    return [_View((*position, yaw, tilt), round(roll, 6), *lens, extent, near) for yaw, tilt, roll in angles]


def _clear_color(sensor: CameraSensor) -> tuple[float, ...]:
    return tuple(getattr(sensor.specification(), "clear_color", _BLACK))


def _channels_of(sensor: CameraSensor) -> set[str]:
    """Depth is drawn as well wherever it decides which pixels are blank."""
    sensor_type = sensor.specification().sensor_type
    if sensor_type == SensorType.DEPTH:
        return {"depth"}
    needs_depth = sensor.far < 1000 or _clear_color(sensor) != _BLACK
    return {"rgb" if sensor_type == SensorType.COLOR else "semantic", *["depth"] * needs_depth}


def _compose(sensor: CameraSensor, views: list[dict[str, np.ndarray]]) -> np.ndarray:
    """Turn a sensor's pictures into its observation."""
    sensor_type, names, lookup = sensor.specification().sensor_type, _channels_of(sensor), cube_lookup(sensor)
    seen = {name: lookup.sample([view[name] for view in views]) if lookup else views[0][name] for name in names}
    background: np.ndarray | int = 0
    if sensor_type == SensorType.COLOR:
        picture = np.empty((sensor.height, sensor.width, 4), np.uint8)
        _add_alpha(seen["rgb"].reshape(-1), picture.reshape(-1).view("<u4"))
    elif sensor_type == SensorType.DEPTH:
        picture = seen["depth"][..., 0].copy()
    else:
        picture = seen["semantic"][..., 0].astype(np.uint32)
    if sensor_type == SensorType.COLOR and "depth" in seen:
        background = np.rint(np.clip(_clear_color(sensor), 0, 1) * 255)
        picture[seen["depth"][..., 0] == 0] = background
    ahead = sensor.near - NEAR_PLANE if sensor.extent else 0
    if sensor_type == SensorType.DEPTH and sensor.extent:
        # Habitat reads every depth buffer back by a pinhole's formula, and code that is written for it undoes that.
        middle = (sensor.near + sensor.far) / 2
        np.divide(middle, middle + 1 - ahead - picture.astype(float), out=picture, where=picture > 0)
    if "depth" in seen and seen["depth"].max() > sensor.far - ahead:
        picture[seen["depth"][..., 0] > sensor.far - ahead] = background
    return picture


@kernel
def _add_alpha(rgb: np.ndarray, rgba: np.ndarray) -> None:
    """NumPy takes longer over this copy than the renderer does over the picture."""
    for pixel in range(len(rgb) // 3):
        at = np.uint64(3 * pixel)  # An unsigned index needs no check for counting from the end.
        rgba[pixel] = rgb[at] | rgb[at + np.uint64(1)] << 8 | rgb[at + np.uint64(2)] << 16 | 0xFF000000
