"""`habitat_sim.utils.settings`: a whole configuration from one flat dictionary, as Habitat's tutorials make it."""

import itertools
from typing import Any

from navarena_gym.dropin.magnum.colors import Color4
from navarena_gym.dropin.sim.agent import AgentConfiguration
from navarena_gym.dropin.sim.configuration import Configuration, NavMeshSettings, SimulatorConfiguration
from navarena_gym.dropin.sim.sensor_specs import (
    CameraSensorSpec,
    EquirectangularSensorSpec,
    FisheyeSensorDoubleSphereSpec,
    SensorSpec,
    SensorSubType,
    SensorType,
)

__all__ = ["default_sim_settings", "make_cfg"]

_SENSOR_TYPES = {"rgba": SensorType.COLOR, "depth": SensorType.DEPTH, "semantic": SensorType.SEMANTIC}
# The lens and the type of each sensor that the settings can ask for.
_SENSORS = {
    "color_sensor": ("pinhole", SensorType.COLOR),
    "depth_sensor": ("pinhole", SensorType.DEPTH),
    "semantic_sensor": ("pinhole", SensorType.SEMANTIC),
    **{
        f"{lens}_{kind}_sensor": (lens, _SENSOR_TYPES[kind])
        for lens, kind in itertools.product(("ortho", "fisheye", "equirect"), _SENSOR_TYPES)
    },
}
_FISHEYE_LENS: dict[str, Any] = {"focal_length": (364.84, 364.86), "alpha": 0.57, "xi": -0.27}  # Habitat's: a GoPro.

default_sim_settings: dict[str, Any] = {
    "scene": "NONE",
    "scene_dataset_config_file": "default",
    "seed": 1,
    "default_agent": 0,
    "agent_radius": 0.1,
    "default_agent_navmesh": True,
    "navmesh_include_static_objects": False,
    "height": 480,
    "width": 640,
    "hfov": 90,
    "zfar": 1000.0,
    "sensor_height": 1.5,
    "clear_color": Color4(0, 0, 0),
    "enable_physics": False,
    "physics_config_file": "data/default.physics_config.json",
    "enable_hbao": False,
    **{uuid: uuid == "color_sensor" for uuid in _SENSORS},
}


def make_cfg(settings: dict[str, Any]) -> Configuration:
    """Return the configuration of one agent with the default actions.

    Args:
        settings: Any of the keys of `default_sim_settings`. A true value under a key that ends in `_sensor` adds the
            sensor of that uuid.
    """
    settings = default_sim_settings | settings
    sensors = [_sensor_spec(uuid, settings) for uuid in _SENSORS if settings[uuid]]
    agent = AgentConfiguration(settings["sensor_height"], settings["agent_radius"], sensors)
    scene = SimulatorConfiguration(settings["scene"], settings["scene_dataset_config_file"])
    if settings["default_agent_navmesh"]:
        scene.navmesh_settings = NavMeshSettings(agent_height=agent.height, agent_radius=agent.radius)
    return Configuration(scene, [agent])


def _sensor_spec(uuid: str, settings: dict[str, Any]) -> SensorSpec:
    (lens, sensor_type), size = _SENSORS[uuid], (settings["height"], settings["width"])
    shared = {"uuid": uuid, "sensor_type": sensor_type, "resolution": size, "clear_color": settings["clear_color"]}
    shared["position"] = (0, settings["sensor_height"], 0)
    if lens == "equirect":
        return EquirectangularSensorSpec(**shared)
    if lens == "fisheye":
        return FisheyeSensorDoubleSphereSpec(**shared, **_FISHEYE_LENS)
    subtype = SensorSubType.ORTHOGRAPHIC if lens == "ortho" else SensorSubType.PINHOLE
    return CameraSensorSpec(**shared, sensor_subtype=subtype, hfov=settings["hfov"], far=settings["zfar"])
