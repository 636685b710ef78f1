"""The cameras on an agent, and the handles through which a simulator draws with them."""

import math
from types import SimpleNamespace
from typing import Any

import numpy as np

from navarena_gym.core.errors import SettingError
from navarena_gym.core.protocols import LARGEST_PICTURE_SIDE
from navarena_gym.core.settings import check_count, check_number
from navarena_gym.dropin import rotations
from navarena_gym.dropin.magnum.angles import Deg
from navarena_gym.dropin.magnum.transformations import Matrix4
from navarena_gym.dropin.magnum.vectors import Vector2i
from navarena_gym.dropin.sim.errors import refuse
from navarena_gym.dropin.sim.noise import make_sensor_noise_model
from navarena_gym.dropin.sim.scene_graph import SceneNode
from navarena_gym.dropin.sim.sensor_specs import SensorSpec, SensorSubType, SensorType


class CameraSensor:
    """A camera on a node of its own. The lens starts as its settings say, and may be changed afterwards."""

    def __init__(self, node: SceneNode, spec: SensorSpec) -> None:
        if spec.sensor_type == SensorType.AUDIO:
            refuse(f"The sensor {spec.uuid!r}", "audio")
        if spec.sensor_type not in (SensorType.COLOR, SensorType.DEPTH, SensorType.SEMANTIC):
            raise SettingError(f"The sensor {spec.uuid!r} must be COLOR, DEPTH or SEMANTIC, not {spec.sensor_type!r}")
        if len(spec.resolution) != 2:
            raise SettingError(f"The resolution of {spec.uuid!r} must be a height and a width, not {spec.resolution}")
        self.node = self.object = node
        self._spec = spec
        self.height, self.width = map(int, spec.resolution)
        for side in (self.height, self.width):
            check_count(f"each side of the sensor {spec.uuid!r}", side, most=LARGEST_PICTURE_SIDE)
        self.set_projection_params(spec)
        self.set_transformation_from_spec()

    def specification(self) -> SensorSpec:
        """Return its settings: the very object that it was made with."""
        return self._spec

    def set_transformation_from_spec(self) -> None:
        """Return the node to the pose in the settings."""
        self.node.xyz, self.node.xyzw = rotations.as_point(self._spec.position), rotations.IDENTITY
        for angle, axis in zip(self._spec.orientation.tolist(), (rotations.X_AXIS, rotations.Y_AXIS, rotations.Z_AXIS)):
            if angle:
                self.node.xyzw = rotations.multiply(rotations.about_axis(angle, axis), self.node.xyzw)

    def set_projection_params(self, spec: SensorSpec) -> None:
        """Take the projection, the field of view and the clipping planes from some settings."""
        self.fov = Deg(spec.lens_setting("hfov"))
        self.near_plane_dist, self.far_plane_dist = spec.lens_setting("near"), spec.lens_setting("far")
        check_number(f"near, of the sensor {spec.uuid!r},", self.near_plane_dist, below=self.far_plane_dist)
        self.camera_type, self._ortho_scale = spec.sensor_subtype, spec.lens_setting("ortho_scale")
        check_number(f"ortho_scale, of the sensor {spec.uuid!r},", self._ortho_scale)
        self.reset_zoom()

    @property
    def fov(self) -> Deg:
        """The horizontal field of view, before any zoom."""
        return self._fov

    @fov.setter
    def fov(self, angle: Any) -> None:
        check_number(f"hfov, of the sensor {self._spec.uuid!r},", float(Deg(angle)), below=180)
        self._fov = Deg(angle)

    hfov = fov

    def zoom(self, factor: float) -> None:
        """Multiply the focal length."""
        self._zoom *= factor

    def reset_zoom(self) -> None:
        self._zoom = 1.0

    @property
    def zoomed_hfov(self) -> float:
        """The horizontal field of view that is drawn, in degrees."""
        if self._zoom == 1:
            return float(self._fov)
        return math.degrees(2 * math.atan(math.tan(math.radians(float(self._fov)) / 2) / self._zoom))

    @property
    def extent(self) -> float | None:
        """The width of an orthographic picture in metres, or None for any other."""
        is_orthographic = self.camera_type in (SensorSubType.ORTHOGRAPHIC, "ORTHOGRAPHIC")
        return 1 / (self._ortho_scale * self._zoom) if is_orthographic else None

    @property
    def near(self) -> float:
        return self.near_plane_dist

    @property
    def far(self) -> float:
        return self.far_plane_dist

    @property
    def framebuffer_size(self) -> Vector2i:
        """The width and the height."""
        return Vector2i(self.width, self.height)

    @property
    def render_camera(self) -> SimpleNamespace:
        """OpenGL's `projection_matrix` and `camera_matrix` for the camera as it is now, and its `node`."""
        near, far = self.near_plane_dist, self.far_plane_dist
        if self.extent:
            focal, last_rows = 2 / self.extent, [[2, far + near], [0, near - far]]
        else:
            focal = 1 / math.tan(math.radians(self.zoomed_hfov) / 2)
            last_rows = [[far + near, 2 * far * near], [far - near, 0]]
        rows = np.diag([focal, focal * self.width / self.height, 0, 0])
        rows[2:, 2:] = np.divide(last_rows, near - far)
        view = self.node.absolute_transformation().inverted()
        return SimpleNamespace(projection_matrix=Matrix4(rows), camera_matrix=view, node=self.node)

    def is_visual_sensor(self) -> bool:
        return True


class SensorSuite(dict[str, CameraSensor]):
    """An agent's cameras, by uuid."""

    def add(self, sensor: CameraSensor) -> None:
        self[sensor.specification().uuid] = sensor


class SensorFactory:
    """habitat-lab uses this to remove the camera that took a goal's picture."""

    @staticmethod
    def delete_subtree_sensor(node: SceneNode, uuid: str) -> None:
        """Detach the camera of this uuid from an agent's node."""
        node.node_sensors.pop(uuid).object = None


class Sensor:
    """A simulator's handle on one camera: `draw_observation` draws, and `get_observation` adds the noise."""

    def __init__(self, sim: Any, agent: Any, sensor_id: str) -> None:
        self._renderer, self._agent = sim._stage_renderer, agent
        self._sensor_object: CameraSensor = agent._sensors[sensor_id]
        self._spec = spec = self._sensor_object.specification()
        self._noise_model = make_sensor_noise_model(spec.noise_model, dict(spec.noise_model_kwargs))
        if not self._noise_model.is_valid_sensor_type(spec.sensor_type):
            raise SettingError(f"{spec.noise_model} does not suit the {spec.sensor_type.name} sensor {spec.uuid!r}")
        self._renderer.prepare(self._sensor_object)
        self._picture: np.ndarray | None = None

    def draw_observation(self) -> None:
        """Draw what the camera sees now."""
        (self._picture,) = self._renderer.draw([self._sensor_object])

    def get_observation(self) -> np.ndarray:
        """Return a copy of the picture that `draw_observation` last drew, with the sensor's noise."""
        if self._picture is None:
            self.draw_observation()
        return self._noise_model(np.array(self._picture))
