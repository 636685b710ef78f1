"""What a checkpoint's config says about the body, cameras and actions that it was trained with."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from navarena_agents.policies.checkpoint import untrained_for
from navarena_agents.policies.published.saved_config import SavedConfig
from navarena_agents.policies.published.weights import PublishedNetwork
from navarena_gym import Action
from navarena_gym.core.protocols import Protocol
from navarena_gym.envs.registration import task_of

_ACTIONS = {
    "StopAction": Action.STOP,
    "MoveForwardAction": Action.FORWARD,
    "TurnLeftAction": Action.LEFT,
    "TurnRightAction": Action.RIGHT,
    "LookUpAction": Action.LOOK_UP,
    "LookDownAction": Action.LOOK_DOWN,
}
_SENSOR_TYPES = {
    "rgb": "HabitatSimRGBSensor",
    "depth": "HabitatSimDepthSensor",
    "pointgoal": "PointGoalSensor",
    "pointgoal_with_gps_compass": "PointGoalWithGPSCompassSensor",
    "objectgoal": "ObjectGoalSensor",
    "gps": "GPSSensor",
    "compass": "CompassSensor",
    "instruction": "InstructionSensor",
}


@dataclass(frozen=True)
class TrainingSetup:
    """How a network met its environment in training.

    Args:
        protocols: The named protocols of its task, of which the first is the default.
        settings: Its body, cameras and steps, under the names of `Protocol`.
        rules: The success radius, the budget and the noise. They are the benchmark's to set, so they are only compared.
        actions: The action that each logit stands for.
        data_path: Where its episodes were, or an empty text if the file does not say.
    """

    protocols: Sequence[Protocol]
    settings: dict[str, Any]
    rules: dict[str, Any]
    actions: Sequence[Action]
    data_path: str = ""

    @property
    def protocol(self) -> Protocol:
        """The nearest named protocol, with the settings that differ from it."""
        return self._nearest().override(self._changes())

    def env_args(self) -> dict[str, Any]:
        """Return the arguments that give `protocol`."""
        nearest = self._nearest()
        return ({} if nearest is self.protocols[0] else {"protocol": nearest.name}) | self._changes()

    def warnings_for(self, protocol: Protocol) -> list[str]:
        """Return a warning that names each setting or rule that is not the same under `protocol`, if there is any."""
        return untrained_for(self.settings | self.rules, _settings_of(protocol))

    def _nearest(self) -> Protocol:
        trained = (self.settings | self.rules).items()
        return min(self.protocols, key=lambda one: sum(_settings_of(one)[name] != value for name, value in trained))

    def _changes(self) -> dict[str, Any]:
        nearest, changes = self._nearest(), dict[str, Any]()
        for name, value in self.settings.items():  # In order, since `depth_hfov` follows `hfov` unless it is set.
            if _settings_of(nearest.override(changes))[name] != value:
                changes[name] = value
        return changes


def read_setup(config: SavedConfig, network: PublishedNetwork) -> TrainingSetup:
    """Return the setup in a whole `config`, or raise ValueError if no environment here offers it."""
    protocols = task_of(network.env_id).protocols
    if not config:  # The task's defaults are assumed.
        names = ["body_height", "body_radius", "step_size", "turn_angle", "allow_sliding"]
        names += ["hfov", "camera_height", "camera_tilt"] if network.cameras else []
        names += ["depth_hfov", "depth_range", "normalize_depth"] if "depth" in network.cameras else []
        names += [f"{camera}_size" for camera in network.cameras]
        settings = {name: _settings_of(protocols[0])[name] for name in names}
        return TrainingSetup(protocols, settings, {}, list(Action)[: network.action_count])

    habitat = config.section("habitat" if config.is_omegaconf else "task_config")
    if not habitat:
        raise config.error("its config is not laid out as in any release of Habitat")
    simulator, task = habitat.section("simulator"), habitat.section("task")
    agents = simulator.section("agents").sections() if config.is_omegaconf else [simulator.section("agent_0")]
    if len(agents) != 1:
        raise ValueError(f"it was trained with {len(agents)} agents")
    actions = _read_actions(task)
    if len(actions) != network.action_count:
        raise ValueError(f"its config lists {len(actions)} actions, and its network has {network.action_count}")
    _check_readings(task, network)
    cameras = _find_cameras(config, agents[0], network.cameras)

    settings = {
        "body_height": agents[0].get("height"),
        "body_radius": agents[0].get("radius"),
        "step_size": simulator.get("forward_step_size"),
        "turn_angle": simulator.get("turn_angle"),
        "allow_sliding": simulator.get("habitat_sim_v0.allow_sliding", True),
        **_read_cameras(cameras),
    }
    if {Action.LOOK_UP, Action.LOOK_DOWN} & set(actions):  # Later releases keep the angle with the action.
        settings["tilt_angle"] = task.get("actions.look_up.tilt_angle", None) or simulator.get("tilt_angle")
    if network.readings.keys() & {"pointgoal", "pointgoal_with_gps_compass"}:
        settings["gps_compass"] = False if "pointgoal" in network.readings else None
    protocols[0].override(settings)  # This checks the type and the range of each.

    success = task.section("measurements.success" if config.is_omegaconf else "success")
    rules = {
        "success_distance": success.get("success_distance", task.get("spl.success_distance", None)),  # Up to 0.1.4.
        "max_steps": habitat.get("environment.max_episode_steps", None),
    }
    rules = {name: value for name, value in rules.items() if value is not None} | _read_noise(simulator, cameras)
    return TrainingSetup(protocols, settings, rules, actions, habitat.get("dataset.data_path", ""))


def _read_actions(task: SavedConfig) -> list[Action]:
    """A yacs config defines every action and lists those in use. A later one defines only those in use."""
    names = task.get("possible_actions", task.section("actions").names())
    kinds = [task.get(f"actions.{name}.type") for name in names]
    if unknown := [kind for kind in kinds if kind not in _ACTIONS]:
        raise ValueError(f"it takes the action {unknown[0]}")
    return [_ACTIONS[kind] for kind in kinds]


def _sensors_of(owner: SavedConfig, names: list[str]) -> dict[str, list[SavedConfig]]:
    """Return the sections of `owner` that have those `names`, by their type of sensor."""
    sensors: dict[str, list[SavedConfig]] = {}
    for name in names:
        sensors.setdefault(owner.get(f"{name}.type"), []).append(owner.section(name))
    return sensors


def _check_readings(task: SavedConfig, network: PublishedNetwork) -> None:
    """Code that is built on Habitat's may keep a layer's name, and feed it something else."""
    owner = task.section("lab_sensors") if task.is_omegaconf else task
    sensors = _sensors_of(owner, task.get("sensors", owner.names()))
    for key in network.readings:
        if _SENSOR_TYPES[key] not in sensors:
            raise ValueError(f"its network takes {key}, and its config has no {_SENSOR_TYPES[key]}")
        sensor = sensors[_SENSOR_TYPES[key]][0]
        if (sensor.get("goal_format", "POLAR"), sensor.get("dimensionality", 2)) != ("POLAR", 2):
            raise ValueError(f"its {key} is not two numbers on the floor, or its goal is no distance and bearing")
        if sensor.get("goal_spec", "TASK_CATEGORY_ID") != "TASK_CATEGORY_ID":
            raise ValueError("its goal is one object, not a category")


def _find_cameras(config: SavedConfig, agent: SavedConfig, names: Sequence[str]) -> dict[str, SavedConfig]:
    if config.is_omegaconf:
        sensors = _sensors_of(agent.section("sim_sensors"), agent.section("sim_sensors").names())
    else:
        listed = config.get("sensors", []) or agent.get("sensors")  # The trainer's list replaces the agent's.
        sensors = _sensors_of(config.section("task_config.simulator"), listed)
    observed, cameras = config.get("habitat.gym.obs_keys", names), {}
    for name in names:
        # The order of the channels and the transforms both go by a camera's uuid.
        found = [one for one in sensors.get(_SENSOR_TYPES[name], []) if one.get("uuid", name) == name]
        if len(found) != 1 or name not in observed:
            raise ValueError(f"its network has the channels of one camera named {name}, and its config does not")
        cameras[name] = found[0]
    return cameras


def _read_noise(simulator: SavedConfig, cameras: dict[str, SavedConfig]) -> dict[str, Any]:
    """Return the strength of each noise, or the name of its model where no setting here stands for it."""
    is_noisy = simulator.get("action_space_config", "") == "pyrobotnoisy"
    noise = {"motion_noise": simulator.get("noise_model.noise_multiplier", 1.0) if is_noisy else 0.0}
    for name, camera in cameras.items():
        model, arguments = camera.get("noise_model", "None"), camera.section("noise_model_kwargs")
        noise[f"{name}_noise"] = {
            "None": 0.0,
            "GaussianNoiseModel": arguments.get("intensity_constant", model),
            "RedwoodDepthNoiseModel": arguments.get("noise_multiplier", 1.0),
        }.get(model, model)
    return noise


def _read_cameras(cameras: dict[str, SavedConfig]) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for name, camera in cameras.items():
        right, up, back = camera.get("position")
        tilt, pan, roll = camera.get("orientation", [0, 0, 0])
        if any((right, back, pan, roll)) or camera.get("sensor_subtype", "PINHOLE") != "PINHOLE":
            raise ValueError(f"its {name} camera is not a pinhole camera that looks ahead from the body's axis")
        mount = {"camera_height": up, "camera_tilt": round(math.degrees(tilt), 2)}
        if any(settings.get(key, value) != value for key, value in mount.items()):
            raise ValueError("its colour and depth cameras are mounted differently")
        settings |= mount | {f"{name}_size": (camera.get("height"), camera.get("width"))}
    if cameras:
        settings["hfov"] = cameras["rgb" if "rgb" in cameras else "depth"].get("hfov")
    if depth := cameras.get("depth"):
        settings["depth_hfov"] = depth.get("hfov")
        settings["depth_range"] = (depth.get("min_depth"), depth.get("max_depth"))
        settings["normalize_depth"] = depth.get("normalize_depth")
    return settings


def _settings_of(protocol: Protocol) -> dict[str, Any]:
    return vars(protocol) | {"depth_hfov": protocol.depth_hfov or protocol.hfov}
