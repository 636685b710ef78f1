"""Which module of `habitat_sim` and of `magnum` has which names."""

import collections.abc
import logging
import typing
from types import ModuleType
from typing import Any

from navarena_gym.dropin.magnum import angles, bits, colors, functions, matrices, ranges, transformations, vectors
from navarena_gym.dropin.magnum.quaternions import Quaternion, Quaterniond
from navarena_gym.dropin.sim import (
    agent,
    configuration,
    controls,
    errors,
    geo,
    kinematics,
    lights,
    noise,
    pathfinder,
    scene_graph,
    semantic_scene,
    sensor_specs,
    sensors,
    simulator,
    unsupported,
)
from navarena_gym.dropin.sim.configuration import NavMeshSettings
from navarena_gym.dropin.sim.follower import GreedyFollowerCodes, GreedyGeodesicFollower
from navarena_gym.dropin.sim.objects import RigidObjectManager
from navarena_gym.dropin.sim.registry import registry
from navarena_gym.dropin.sim.rigid_object import ManagedRigidObject, MotionType
from navarena_gym.dropin.sim.templates import ObjectAttributes, ObjectAttributesManager
from navarena_gym.dropin.utils import extractors, pictures, profiling, quaternions, settings
from navarena_gym.scenes.habitat.lights import DEFAULT_LIGHTS, NO_LIGHTS

Names = dict[str, Any]


def _classes_of(*modules: ModuleType) -> Names:
    """Return the public classes that some modules define."""
    return {
        name: value
        for module in modules
        for name, value in vars(module).items()
        if isinstance(value, type) and value.__module__ == module.__name__ and not name.startswith("_")
    }


def _exports_of(module: ModuleType) -> Names:
    return {name: getattr(module, name) for name in module.__all__}


def _named(*things: Any) -> Names:
    return {thing.__name__: thing for thing in things}


def module_contents() -> dict[str, Names]:
    """Return every module's names, but for its submodules."""
    control_names = _classes_of(controls)
    agent_names = _classes_of(agent) | control_names
    nav_names = _classes_of(pathfinder) | _named(GreedyFollowerCodes, GreedyGeodesicFollower, NavMeshSettings)
    noise_names = _classes_of(noise) | _named(noise.make_sensor_noise_model)
    scene_names = _classes_of(scene_graph, semantic_scene)
    scene_names |= dict.fromkeys(("Mp3dObjectCategory", "Mp3dRegionCategory"), semantic_scene.SemanticCategory)
    sensor_names = _classes_of(sensor_specs) | _named(sensors.CameraSensor, sensors.SensorFactory)
    sensor_names |= dict.fromkeys(("PinholeCamera", "Sensor", "VisualSensor"), sensors.CameraSensor)
    sensor_names["FisheyeSensorSpec"] = sensor_specs.FisheyeSensorDoubleSphereSpec
    sim_names = _named(configuration.SimulatorConfiguration, unsupported.SimulatorBackend)
    simulator_names = _named(configuration.Configuration, simulator.Simulator)
    common_names = _exports_of(quaternions) | _named(pictures.colorize_ids)
    common_names |= {"d3_40_colors_rgb": pictures.d3_40_colors_rgb, "d3_40_colors_hex": pictures.d3_40_colors_hex}
    # Papers import the last two from `habitat_sim.simulator`, where they only happen to be.
    incidental = _named(agent.Agent, agent.AgentConfiguration, agent.AgentState, sensors.Sensor)
    incidental |= {"MutableMapping": collections.abc.MutableMapping, "MutableMapping_T": typing.MutableMapping}
    data_names = _classes_of(extractors) | _named(extractors.make_pose_extractor) | {"registry": registry}
    magnum_names = _classes_of(angles, bits, colors, matrices, ranges, transformations, vectors)
    magnum_names |= _named(Quaternion, Quaterniond) | {f"BoolVector{n}": kind for n, kind in bits.BIT_VECTORS.items()}

    contents: dict[str, Names] = {
        "habitat_sim.agent": agent_names,
        "habitat_sim.agent.agent": agent_names,
        "habitat_sim.agent.controls": control_names,
        "habitat_sim.agent.controls.controls": control_names,
        "habitat_sim.agent.controls.default_controls": control_names,
        "habitat_sim.agent.controls.object_controls": control_names,
        "habitat_sim.agent.controls.pyrobot_noisy_controls": control_names,
        "habitat_sim.errors": _named(errors.assert_obj_valid) | _classes_of(errors),
        "habitat_sim.geo": _exports_of(geo),
        "habitat_sim.gfx": _named(lights.LightInfo, lights.LightPositionModel)
        | {"NO_LIGHT_KEY": NO_LIGHTS, "DEFAULT_LIGHTING_KEY": DEFAULT_LIGHTS},
        "habitat_sim.attributes": _named(ObjectAttributes),
        "habitat_sim.attributes_managers": _named(ObjectAttributesManager),
        "habitat_sim.logging": {"logger": logging.getLogger("habitat_sim")},
        "habitat_sim.metadata": _named(configuration.MetadataMediator),
        "habitat_sim.nav": nav_names,
        "habitat_sim.nav.greedy_geodesic_follower": _named(GreedyGeodesicFollower),
        "habitat_sim.physics": _named(kinematics.VelocityControl, ManagedRigidObject, MotionType, RigidObjectManager)
        | {"ManagedBulletRigidObject": ManagedRigidObject},
        "habitat_sim.registry": {"registry": registry},
        "habitat_sim.scene": scene_names,
        "habitat_sim.sensor": sensor_names,
        "habitat_sim.sensors": _named(sensors.SensorSuite),
        "habitat_sim.sensors.noise_models": noise_names,
        "habitat_sim.sensors.noise_models.gaussian_noise_model": noise_names,
        "habitat_sim.sensors.noise_models.redwood_depth_noise_model": noise_names,
        "habitat_sim.sensors.noise_models.sensor_noise_model": noise_names,
        "habitat_sim.sensors.sensor_suite": _named(sensors.SensorSuite),
        "habitat_sim.sim": sim_names,
        "habitat_sim.simulator": simulator_names | incidental,
        "habitat_sim.utils": _named(quaternions.quat_from_angle_axis, quaternions.quat_rotate_vector),
        "habitat_sim.utils.common": common_names,
        "habitat_sim.utils.data": data_names,
        "habitat_sim.utils.data.data_extractor": data_names,
        "habitat_sim.utils.data.data_structures": data_names,
        "habitat_sim.utils.data.pose_extractor": data_names,
        "habitat_sim.utils.profiling_utils": _exports_of(profiling),
        "habitat_sim.utils.settings": _exports_of(settings),
        "habitat_sim.utils.viz_utils": _exports_of(pictures),
        "magnum": magnum_names,
        "magnum.math": _exports_of(functions),
        "corrade": {},
    }
    for module, names in unsupported.stand_ins().items():
        contents[module] = contents.get(module, {}) | names

    compiled: Names = _named(kinematics.RigidState, geo.OBB, geo.Ray)
    for module in ("nav", "physics", "scene", "sensor", "sim"):
        compiled |= contents[f"habitat_sim.{module}"]
    compiled |= dict.fromkeys(("audio_enabled", "built_with_bullet", "cuda_enabled", "vhacd_enabled"), False)
    compiled["stage_id"] = 0
    # In the compiled module, `Configuration` is not the simulator's.
    templates = {
        name: errors.stand_in(f"habitat_sim.bindings.{name}", "object templates")
        for name in ("Configuration", "ConfigurationGroup")
    }
    return contents | {
        "habitat_sim": compiled | agent_names | simulator_names | {"registry": registry, "is_navarena_dropin": True},
        "habitat_sim.bindings": compiled | templates,
        "habitat_sim._ext": {},
        "habitat_sim._ext.habitat_sim_bindings": compiled | templates,
        "habitat_sim._ext.habitat_sim_bindings.geo": contents["habitat_sim.geo"],
        "_magnum": contents["magnum"],
        "_magnum.math": contents["magnum.math"],
    }
