"""An environment's arguments, checked and resolved once."""

import functools
import os
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from navarena_gym.core.errors import SettingError
from navarena_gym.core.protocols import PROTOCOL_SETTINGS, Protocol
from navarena_gym.core.registry import import_users_code
from navarena_gym.core.settings import check_choice, check_count, describe_choices
from navarena_gym.datasets.dataset import Dataset
from navarena_gym.datasets.locating import user_path
from navarena_gym.datasets.scene_files import require_scenes
from navarena_gym.envs.actions.continuous import HighToLowActions, PoseActions, RelativeActions, VelocityActions
from navarena_gym.envs.actions.discrete import ActionSpace, DiscreteActions
from navarena_gym.envs.actions.waypoints import WaypointActions
from navarena_gym.envs.arguments import ARGUMENTS, Transition
from navarena_gym.envs.episode_checks import warn_of_unsolvable_episodes
from navarena_gym.envs.episode_source import SOURCE_ARGUMENTS, EpisodeSource
from navarena_gym.envs.noise import NO_REDWOOD_TABLE, NoiseModels
from navarena_gym.envs.registration import find_task
from navarena_gym.envs.sensors.camera_file import read_camera_file
from navarena_gym.simulators.habitat.simulator import HabitatSimulator
from navarena_gym.simulators.native import NativeSimulator
from navarena_gym.simulators.simulator import Simulator
from navarena_gym.tasks.context import Tokenizer
from navarena_gym.tasks.sensors.sensor import Sensor
from navarena_gym.tasks.task import Task

RENDER_MODES = ["rgb_array"]
_SIMULATORS = {"native": NativeSimulator, "habitat": HabitatSimulator}
_ACTION_SPACES: dict[str, type[ActionSpace]] = {
    "discrete": DiscreteActions,
    "hightolow": HighToLowActions,
    "pose": PoseActions,
    "relative": RelativeActions,
    "velocity": VelocityActions,
    "waypoint": WaypointActions,
}


class _UnknownArgumentError(SettingError, TypeError):
    pass


@dataclass(frozen=True)
class Setup:
    """What an environment's arguments come to. `warnings` hold for every episode that it runs."""

    task: type[Task]
    protocol: Protocol
    source: EpisodeSource
    sensors: tuple[type[Sensor], ...]
    noise: NoiseModels
    simulator: str
    gpu_id: int | None
    render_mode: str | None
    reward_fn: Callable[[Transition], ArrayLike] | None
    tokenizer: Tokenizer | None
    numeric_info: bool
    episodes_per_visit: int | None
    max_episode_steps: int | None
    warnings: tuple[str, ...]

    def open_dataset(self, other_split: str | None = None) -> Dataset:
        """Return the episodes, once it is known that they suit the task and that their scenes are there."""
        source = self.source if other_split is None else self.source.for_split(other_split)
        dataset = source.open(self.task, self.protocol.navmesh_body)
        if dataset.info.files or self.source.scene:  # Generated houses suit their task and need no files.
            self._check(dataset)
        if dataset.info.files:
            warn_of_unsolvable_episodes(dataset, self.protocol)
        return dataset

    def make_simulator(self, slot_count: int) -> Simulator:
        """Return a new simulator for `slot_count` agents."""
        return _SIMULATORS[self.simulator](slot_count, self.protocol, self.gpu_id)

    def _check(self, dataset: Dataset) -> None:
        if field := self.task.family.required_field:
            needed = getattr(dataset.episodes_in(0)[0], field)
            if needed is None or (isinstance(needed, np.ndarray | tuple) and not len(needed)):
                raise SettingError(
                    f"The episodes of {dataset.info.name} have no {field}, which {self.task.name} needs. "
                    "Are they for another task?"
                )
        draws = self.protocol.sensors or self.render_mode or any(sensor.needs_mesh for sensor in self.sensors)
        require_scenes(dataset, self.protocol.navmesh_body, bool(draws))


@functools.lru_cache(maxsize=32)
def shared_action_space(protocol: Protocol, name: str) -> ActionSpace:
    """For carrying out actions, not for sampling them: its `space` has one generator for every caller."""
    return make_action_space(protocol.override({"actions": name}))


def make_action_space(protocol: Protocol) -> ActionSpace:
    check_choice("action space", protocol.actions, _ACTION_SPACES)
    return _ACTION_SPACES[protocol.actions](protocol)


def resolve_setup(task_name: str, arguments: Mapping[str, Any], max_episode_steps: int | None = None) -> Setup:
    """Check an environment's arguments, and work out what they mean. No episode is read yet.

    Args:
        task_name: The name that the task was registered under.
        arguments: Those of `EnvArguments`.
        max_episode_steps: Gymnasium's limit on the number of actions in an episode.

    Raises:
        SettingError: An argument is unknown, out of range or at odds with another.
    """
    task = find_task(task_name)
    for name in arguments:
        if name not in ARGUMENTS:
            # TorchRL offers `frameskip`, and tries again without it only on a TypeError with Python's own words.
            python_says = f"It is an unexpected keyword argument {name!r}."
            raise _UnknownArgumentError(f"Unknown argument {name!r}. {describe_choices(name, ARGUMENTS)} {python_says}")
    given = {name: value for name, value in arguments.items() if value is not None}
    _check_own_arguments(given)
    if max_episode_steps is not None:
        check_count("max_episode_steps", max_episode_steps)
    source = EpisodeSource(**{name: given[name] for name in SOURCE_ARGUMENTS if name in given})
    own_sensors = _take_sensor_classes(given)
    published = source.published_protocol(task.family)
    protocol = resolve_protocol(task, given, published)
    noise = NoiseModels.of(protocol, given.get("redwood_table"))

    notes = []
    if published not in (None, protocol.name):
        notes.append(f"These episodes were published for protocol {published!r}, and run under {protocol.name!r}.")
    if noise.depth and noise.depth.table is None:
        notes.append(NO_REDWOOD_TABLE)
    for note in notes:
        warnings.warn(note, stacklevel=1)
    return Setup(
        task=task,
        protocol=protocol,
        source=source,
        sensors=tuple(dict.fromkeys([*task.sensors_under(protocol), *own_sensors])),
        noise=noise,
        simulator=given.get("simulator", "native"),
        gpu_id=given.get("gpu_id"),
        render_mode=given.get("render_mode"),
        reward_fn=given.get("reward_fn"),
        tokenizer=given.get("tokenizer"),
        numeric_info=given.get("numeric_info", False),
        episodes_per_visit=given.get("episodes_per_visit"),
        max_episode_steps=max_episode_steps,
        warnings=tuple(notes),
    )


def _check_own_arguments(given: Mapping[str, Any]) -> None:
    check_choice("simulator", given.get("simulator", "native"), _SIMULATORS)
    if "gpu_id" in given:
        check_count("gpu_id", given["gpu_id"], least=0)
    if "episodes_per_visit" in given:
        check_count("episodes_per_visit", given["episodes_per_visit"])
    if "render_mode" in given:
        check_choice("render_mode", given["render_mode"], RENDER_MODES)
    for name in ("reward_fn", "tokenizer"):
        if name in given and not callable(given[name]):
            raise SettingError(f"{name} must be a function, not {given[name]!r}")
    if not isinstance(given.get("numeric_info", False), bool):
        raise SettingError(f"numeric_info must be True or False, not {given['numeric_info']!r}")


def _take_sensor_classes(given: dict[str, Any]) -> list[type[Sensor]]:
    """Return the users' own sensors that `sensors` names, and leave only the names of pictures in it."""
    if not isinstance(given.get("sensors"), list | tuple):
        return []
    pictures, classes = [], []
    for sensor in given["sensors"]:
        if isinstance(sensor, str) and ":" not in sensor:
            pictures.append(sensor)
            continue
        found = sensor
        if isinstance(sensor, str):
            source, _, name = sensor.rpartition(":")
            found = getattr(import_users_code(source), name, None)
        if not (isinstance(found, type) and issubclass(found, Sensor)):
            raise SettingError(f"The sensor {sensor!r} is neither a picture's name nor a subclass of Sensor")
        classes.append(found)
    given["sensors"] = pictures
    return classes


def resolve_protocol(task: type[Task], given: Mapping[str, Any], published: str | None) -> Protocol:
    """Return the protocol that the arguments come to. It starts from the `published` one, unless they name another."""
    named = {protocol.name.lower(): protocol for protocol in task.protocols}
    protocol = given.get("protocol", named.get(published or "", task.protocols[0]))
    if not isinstance(protocol, Protocol):
        check_choice(f"protocol for {task.name}:", str(protocol).lower(), named)
        protocol = named[protocol.lower()]
    protocol = protocol.override({name: given[name] for name in PROTOCOL_SETTINGS if name in given})
    if "camera_config" in given:
        path = user_path(os.path.expandvars(given["camera_config"]))
        return protocol.override({"cameras": read_camera_file(path, given.get("camera_names"), protocol.camera_height)})
    if "camera_names" in given:
        raise SettingError("camera_names would go unused: it picks among the cameras of camera_config")
    return protocol
