"""What a checkpoint's config says about the body, cameras and actions that it was trained with."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from navarena_agents.published.network import Network
from navarena_agents.published.saved_config import SavedConfig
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
_CAMERA_TYPES = {"rgb": "HabitatSimRGBSensor", "depth": "HabitatSimDepthSensor"}


@dataclass(frozen=True)
class TrainingSetup:
    """How a network met its environment in training.

    Args:
        protocols: The named protocols of its task, of which the first is the default.
        settings: Its body, cameras and steps, under the names of `Protocol`.
        rules: The success radius and the budget. They are the benchmark's to set, so they are only compared.
        actions: The action that each logit stands for.
        data_path: Where its episodes were, or an empty text if the file does not say.
    """

    protocols: Sequence[Protocol]
    settings: dict[str, Any]
    rules: dict[str, Any]
    actions: Sequence[Action]
    data_path: str = ""

    def env_args(self) -> dict[str, Any]:
        """Return the arguments that recreate it: the nearest named protocol, and the settings that differ from that."""
        nearest = min(self.protocols, key=lambda protocol: len(_differences(self.settings, protocol)))
        named = {} if nearest is self.protocols[0] else {"protocol": nearest.name}
        changes: dict[str, Any] = {}
        for name, value in self.settings.items():  # In order, since `depth_hfov` follows `hfov` unless it is set.
            if _setting_of(nearest.override(changes), name) != value:
                changes[name] = value
        return named | changes

    def describe_differences(self, protocol: Protocol) -> list[str]:
        """Return a phrase for each setting or rule that is not the same under `protocol`."""
        trained = self.settings | self.rules
        return [f"{name} was {trained[name]} and is {now}" for name, now in _differences(trained, protocol).items()]


def read_setup(config: SavedConfig, network: Network) -> TrainingSetup:
    """Return the setup of a checkpoint.

    Args:
        config: Its whole config. If that is empty, the setup is the default protocol of the network's task.
        network: Its network.

    Raises:
        ValueError: It has a camera, goal or action that no environment here offers.
    """
    protocols = task_of(network.env_id).protocols
    if not config:
        names = ["body_height", "body_radius", "step_size", "turn_angle", "allow_sliding"]
        names += ["hfov", "camera_height", "camera_tilt"] if network.cameras else []
        names += ["depth_hfov", "depth_range", "normalize_depth"] if "depth" in network.cameras else []
        names += [f"{camera}_size" for camera in network.cameras]
        settings = {name: _setting_of(protocols[0], name) for name in names}
        return TrainingSetup(protocols, settings, {}, list(Action)[: network.action_count])

    habitat = config.section("habitat" if config.is_omegaconf else "task_config")
    if not habitat:
        raise ValueError("its config is not laid out as in any release of Habitat")
    simulator, task = habitat.section("simulator"), habitat.section("task")
    agents = simulator.section("agents").sections() if config.is_omegaconf else [simulator.section("agent_0")]
    if len(agents) != 1:
        raise ValueError(f"it was trained with {len(agents)} agents")
    actions = _read_actions(task)
    if len(actions) != network.action_count:
        raise ValueError(f"its config lists {len(actions)} actions, and its network has {network.action_count}")

    settings = {
        "body_height": agents[0].get("height"),
        "body_radius": agents[0].get("radius"),
        "step_size": simulator.get("forward_step_size"),
        "turn_angle": simulator.get("turn_angle"),
        "allow_sliding": simulator.get("habitat_sim_v0.allow_sliding", True),
        **_read_cameras({camera: _find_camera(habitat, agents[0], camera) for camera in network.cameras}),
    }
    if {Action.LOOK_UP, Action.LOOK_DOWN} & set(actions):  # Later releases keep the angle with the action.
        settings["tilt_angle"] = task.get("actions.look_up.tilt_angle", None) or simulator.get("tilt_angle")
    if "pointgoal" in network.readings:
        settings["gps_compass"] = False
    for key in network.readings.keys() & {"pointgoal", "pointgoal_with_gps_compass"}:
        sensor = task.section(f"lab_sensors.{key}_sensor" if config.is_omegaconf else f"{key}_sensor")
        if (sensor.get("goal_format", "POLAR"), sensor.get("dimensionality", 2)) != ("POLAR", 2):
            raise ValueError("its goal is not given as a distance and a bearing")
    protocols[0].override(settings)  # This checks the type and the range of each.

    success = task.section("measurements.success" if config.is_omegaconf else "success")
    rules = {
        "success_distance": success.get("success_distance", None),
        "max_steps": habitat.get("environment.max_episode_steps", None),
    }
    rules = {name: value for name, value in rules.items() if value is not None}
    return TrainingSetup(protocols, settings, rules, actions, habitat.get("dataset.data_path", ""))


def _read_actions(task: SavedConfig) -> list[Action]:
    """A yacs config defines every action and lists those in use. A later one defines only those in use."""
    names = task.get("possible_actions", task.section("actions").names())
    kinds = [task.get(f"actions.{name}.type") for name in names]
    if unknown := [kind for kind in kinds if kind not in _ACTIONS]:
        raise ValueError(f"it takes the action {unknown[0]}")
    return [_ACTIONS[kind] for kind in kinds]


def _find_camera(habitat: SavedConfig, agent: SavedConfig, camera: str) -> SavedConfig:
    if not habitat.is_omegaconf:
        return habitat.section(f"simulator.{camera}_sensor")
    observed = habitat.get("gym.obs_keys", None)
    found = [
        sensor
        for sensor in agent.section("sim_sensors").sections()
        if sensor.get("type") == _CAMERA_TYPES[camera] and (observed is None or camera in observed)
    ]
    if len(found) != 1:
        raise ValueError(f"its network has the channels of one {camera} camera, and its config has {len(found)}")
    return found[0]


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


def _setting_of(protocol: Protocol, name: str) -> Any:
    return (protocol.depth_hfov or protocol.hfov) if name == "depth_hfov" else getattr(protocol, name)


def _differences(settings: dict[str, Any], protocol: Protocol) -> dict[str, Any]:
    """Return the values of `protocol` that are not those of `settings`."""
    return {name: now for name, value in settings.items() if (now := _setting_of(protocol, name)) != value}
