"""The settings of sensors."""

import enum
import math
from typing import Any

import attrs
import numpy as np

from navarena_gym.dropin.magnum.angles import Deg, Rad
from navarena_gym.dropin.magnum.colors import Color4
from navarena_gym.dropin.rotations import as_point
from navarena_gym.dropin.sim.points import habitat_point
from navarena_gym.rendering.camera import NEAR_PLANE


class SensorType(enum.IntEnum):
    """What a sensor records."""

    NONE = 0
    CUSTOM = 1
    COLOR = 2
    DEPTH = 3
    SEMANTIC = 5
    AUDIO = 6


class SensorSubType(enum.IntEnum):
    """How a sensor projects."""

    NONE = 0
    CUSTOM = 1
    PINHOLE = 2
    ORTHOGRAPHIC = 3
    FISHEYE = 4
    EQUIRECTANGULAR = 5
    IMPULSERESPONSE = 6


class FisheyeSensorModelType(enum.IntEnum):
    """The lens of a fisheye sensor."""

    DOUBLE_SPHERE = 0


_EQUAL_ARRAYS = attrs.cmp_using(np.array_equal, require_same_type=False)


def _as_point(values: Any) -> Any:
    return habitat_point(as_point(values))


def _as_size(values: Any) -> np.ndarray:
    return np.array(list(values), np.int32)


def _as_degrees(angle: Any) -> Deg:
    return Deg(angle if isinstance(angle, Deg | Rad) else float(angle))


@attrs.define(slots=False)
class SensorSpec:
    """The settings of one sensor. In 0.1.7 this class is used as it is, with the lens in `parameters`.

    Attributes:
        uuid: The key of its observations.
        resolution: The height and the width.
        position: Its place on the agent.
        orientation: Radians about the agent's X axis, then about its Y axis, and then about its Z axis.
        parameters: The strings `hfov`, in degrees, and `near` and `far`, in metres.
        noise_model: The name of a noise model in the registry, which is made with `noise_model_kwargs`.
    """

    uuid: str = "rgba_camera"
    sensor_type: SensorType = SensorType.COLOR
    sensor_subtype: Any = SensorSubType.PINHOLE
    resolution: np.ndarray = attrs.field(default=(84, 84), converter=_as_size, eq=_EQUAL_ARRAYS)
    position: Any = attrs.field(default=(0, 1.5, 0), converter=_as_point, eq=_EQUAL_ARRAYS)
    orientation: Any = attrs.field(default=(0, 0, 0), converter=_as_point, eq=_EQUAL_ARRAYS)
    parameters: dict[str, str] = attrs.field(factory=dict)
    noise_model: str = "None"
    noise_model_kwargs: dict[str, Any] = attrs.field(factory=dict)
    channels: int = 4
    encoding: str = "rgba_uint8"
    observation_space: str = ""
    gpu2gpu_transfer: bool = False

    def __attrs_post_init__(self) -> None:
        if type(self) is SensorSpec:
            self.parameters = {"far": "1000", "hfov": "90", "near": "0.01", "ortho_scale": ".1", **self.parameters}

    def lens_setting(self, name: str) -> float:
        """Return `hfov`, `near`, `far` or `ortho_scale`, from wherever the caller's release of Habitat keeps it."""
        default = {"hfov": 90, "near": NEAR_PLANE, "far": math.inf, "ortho_scale": 0.1}[name]
        return float(self.parameters[name] if name in self.parameters else getattr(self, name, default))

    def is_visual_sensor_spec(self) -> bool:
        return True


@attrs.define(slots=False)
class VisualSensorSpec(SensorSpec):
    """The settings that cameras of every projection share, from 0.2 on.

    Attributes:
        near: Nothing nearer than this many metres is drawn.
        far: Nor is anything farther than this.
        clear_color: The colour where nothing is drawn.
    """

    resolution: np.ndarray = attrs.field(default=(128, 128), converter=_as_size, eq=_EQUAL_ARRAYS)
    near: float = NEAR_PLANE
    far: float = 1000.0
    clear_color: Color4 = attrs.field(default=Color4(0, 0, 0, 1), converter=Color4)
    semantic_target: Any = None


@attrs.define(slots=False)
class CameraSensorSpec(VisualSensorSpec):
    """The settings of a pinhole or orthographic camera, from 0.2 on.

    Attributes:
        hfov: The horizontal field of view. A plain number is in degrees.
        ortho_scale: One over the width of an orthographic picture, in metres.
    """

    hfov: Deg = attrs.field(default=Deg(90), converter=_as_degrees)
    ortho_scale: float = 0.1


@attrs.define(slots=False)
class EquirectangularSensorSpec(VisualSensorSpec):
    """The settings of a camera that sees every way: longitude runs across its picture, and latitude down it.

    Attributes:
        cubemap_size: The side of the six square pictures that it is made from. By default, its own shorter side.
    """

    uuid: str = "equirectangular"
    sensor_subtype: Any = SensorSubType.EQUIRECTANGULAR
    cubemap_size: int | None = None


@attrs.define(slots=False)
class FisheyeSensorDoubleSphereSpec(VisualSensorSpec):
    """The settings of a fisheye camera, in the double sphere model (Usenko, Demmel and Cremers, 2018).

    Attributes:
        focal_length: Two lengths in pixels, across and up.
        principal_point_offset: The pixel that looks straight ahead. By default, the middle.
        cubemap_size: As for `EquirectangularSensorSpec`.
    """

    uuid: str = "fisheye"
    sensor_subtype: Any = SensorSubType.FISHEYE
    sensor_model_type: FisheyeSensorModelType = FisheyeSensorModelType.DOUBLE_SPHERE
    focal_length: Any = (0.0, 0.0)
    principal_point_offset: Any = None
    alpha: float = 0.59
    xi: float = -0.18
    cubemap_size: int | None = None
