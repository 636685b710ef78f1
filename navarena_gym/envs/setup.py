"""An environment's arguments, checked and resolved once."""

import functools
import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from navarena_gym.core.errors import SettingError
from navarena_gym.core.protocols import PROTOCOL_SETTINGS, Protocol
from navarena_gym.core.registry import import_reference
from navarena_gym.core.settings import check_choice, check_count, describe_choices, settings_of
from navarena_gym.datasets.dataset import Dataset
from navarena_gym.datasets.locating import stored_split_and_language, user_path
from navarena_gym.datasets.scene_files import require_scenes
from navarena_gym.envs.actions.continuous import HighToLowActions, PoseActions, RelativeActions, VelocityActions
from navarena_gym.envs.actions.discrete import ActionSpace, DiscreteActions
from navarena_gym.envs.actions.drive import Velocity
from navarena_gym.envs.actions.waypoints import WaypointActions
from navarena_gym.envs.arguments import ARGUMENTS, EnvOptions
from navarena_gym.envs.camera_file import read_camera_file
from navarena_gym.envs.episode_source import SOURCE_ARGUMENTS, EpisodeSource
from navarena_gym.envs.registration import TASK_IDS, find_task
from navarena_gym.simulators.drawables import check_cache_room
from navarena_gym.simulators.habitat.simulator import HabitatSimulator
from navarena_gym.simulators.native import NativeSimulator
from navarena_gym.simulators.simulator import Simulator
from navarena_gym.tasks.r2r_ce import PAPERS, under_paper
from navarena_gym.tasks.reachability import warn_of_unsolvable_episodes
from navarena_gym.tasks.sensors.lidar import Lidar
from navarena_gym.tasks.sensors.sensor import Sensor
from navarena_gym.tasks.task import Task

_SIMULATORS = {"native": NativeSimulator, "habitat": HabitatSimulator}
_NAMED_SENSORS: dict[str, type[Sensor]] = {"lidar": Lidar, "velocity": Velocity}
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
    options: EnvOptions
    sensors: tuple[type[Sensor], ...]
    max_episode_steps: int | None
    warnings: tuple[str, ...]

    @property
    def protocol_overrides(self) -> list[str]:
        """The settings that differ from the named protocol's. Which images are drawn changes no score."""
        protocol, protocols = self.protocol, _named_protocols(self.task, self.task.protocols[0])
        named = next((one for one in protocols if one.name == protocol.name), protocols[0])
        changed = [name for name in PROTOCOL_SETTINGS if getattr(named, name) != getattr(protocol, name)]
        lacks_table = bool(protocol.uses(("depth_noise",))) and self.options.redwood_table is False
        return [name for name in changed if name != "sensors"] + ["redwood_table"] * lacks_table

    def allows_split(self, split: str) -> bool:
        """Return whether `split` agrees with the protocol's `language`."""
        stored, language = stored_split_and_language(split)
        return self.protocol.language in (None, language) or stored == split

    def open_dataset(self, other_split: str | None = None) -> Dataset:
        """Return the episodes, once it is known that they suit the task and that their scenes are there."""
        source = self.source if other_split is None else self.source.for_split(other_split)
        if other_split is not None and not self.allows_split(other_split):
            raise SettingError(
                f"This environment runs language {self.protocol.language!r}: make another for that split"
            )
        dataset = source.open(self.task, self.protocol.navmesh_body, self.protocol.language)
        if dataset.info.files or self.source.scene:  # Generated houses suit their task and need no files.
            self._check(dataset)
        if dataset.info.files:
            warn_of_unsolvable_episodes(dataset, self.protocol)
        return dataset

    def make_simulator(self, slot_count: int) -> Simulator:
        """Return a new simulator for `slot_count` agents."""
        return _SIMULATORS[self.options.simulator](slot_count, self.protocol, self.options.gpu_id)

    def _check(self, dataset: Dataset) -> None:
        if field := self.task.family.required_field:
            needed = getattr(dataset.episodes_in(0)[0], field)
            if needed is None or (isinstance(needed, np.ndarray | tuple) and not len(needed)):
                raise SettingError(
                    f"The episodes of {dataset.info.name} have no {field}, which {self.task.name} needs. "
                    "Are they for another task?"
                )
        others = self.options.render_mode or any(sensor.needs_mesh for sensor in self.sensors)
        draws = self.protocol.pictures or others or "lidar" in self.protocol.sensors
        colored = bool(others or {"rgb", "panorama"} & set(self.protocol.sensors))
        require_scenes(dataset, self.protocol.navmesh_body, bool(draws), colored)
        if draws and self.options.simulator == "native" and dataset.info.files:
            check_cache_room([dataset.scene(scene_id) for scene_id in dataset.scene_ids], colored)


@functools.lru_cache(maxsize=32)
def shared_action_space(protocol: Protocol, name: str) -> ActionSpace:
    """For carrying out actions, not for sampling them: its `space` has one generator for every caller."""
    return make_action_space(protocol.override({"actions": name}))


def make_action_space(protocol: Protocol) -> ActionSpace:
    return _ACTION_SPACES[protocol.actions](protocol)


def resolve_setup(
    task_name: str, arguments: Mapping[str, Any], max_episode_steps: int | None = None, env_id: str | None = None
) -> Setup:
    """Check the `arguments` of the id `env_id`, and work out what they mean. No episode is read yet."""
    task = find_task(task_name)
    for name in arguments:
        if name not in ARGUMENTS:
            # TorchRL offers `frameskip`, and tries again without it only on a TypeError with Python's own words.
            python_says = f"It is an unexpected keyword argument {name!r}."
            raise _UnknownArgumentError(f"Unknown argument {name!r}. {describe_choices(name, ARGUMENTS)} {python_says}")
    if max_episode_steps is not None:
        check_count("max_episode_steps", max_episode_steps)
    given = _without_blanks(arguments, TASK_IDS.get(env_id or task_name, {}))
    options = EnvOptions(**{name: given[name] for name in settings_of(EnvOptions) if name in given})
    source = EpisodeSource(**{name: given[name] for name in SOURCE_ARGUMENTS if name in given})
    own_sensors = _take_sensor_classes(given)
    published = source.published_protocol(task.family)
    protocol = resolve_protocol(task, given, published)
    notes = []
    if published not in (None, protocol.name):
        notes.append(f"These episodes were published for protocol {published!r}, and run under {protocol.name!r}.")
        warnings.warn(notes[-1], stacklevel=1)
    named = [kind for name, kind in _NAMED_SENSORS.items() if name in protocol.sensors]
    sensors = tuple(dict.fromkeys([*task.sensors_under(protocol), *named, *own_sensors]))
    return Setup(task, protocol, source, options, sensors, max_episode_steps, tuple(notes))


def _without_blanks(arguments: Mapping[str, Any], registered: Mapping[str, Any]) -> dict[str, Any]:
    """Where None is not a setting's own value, it stands for the default: the id's, or else the setting's."""
    given = dict(arguments)
    for name, value in arguments.items():
        # There is always a split and a protocol, so None cannot switch those off.
        if value is None and (not ARGUMENTS[name].takes_none or name in ("split", "protocol")):
            given[name] = registered.get(name)
            if given[name] is None:
                del given[name]
    return given


def _take_sensor_classes(given: dict[str, Any]) -> list[type[Sensor]]:
    """Return the users' own sensors that `sensors` names, and leave only the built-in names in it."""
    if not isinstance(given.get("sensors"), list | tuple):
        return []
    pictures, classes = [], []
    for sensor in given["sensors"]:
        if isinstance(sensor, str) and ":" not in sensor:
            pictures.append(sensor)
            continue
        found = import_reference(sensor, "sensor", Sensor) if isinstance(sensor, str) else sensor
        if not (isinstance(found, type) and issubclass(found, Sensor)):
            raise SettingError(f"The sensor {sensor!r} is neither a picture's name nor a subclass of Sensor")
        classes.append(found)
    given["sensors"] = pictures
    return classes


def resolve_protocol(task: type[Task], given: Mapping[str, Any], published: str | None) -> Protocol:
    """Return the protocol that the arguments come to. It starts from the `published` one, unless they name another."""
    usual = next((one for one in task.protocols if one.name.lower() == published), task.protocols[0])
    named = {protocol.name.lower(): protocol for protocol in _named_protocols(task, usual)}
    chosen = given.get("protocol", usual)
    if not isinstance(chosen, Protocol):
        check_choice(f"protocol for {task.name}:", str(chosen).lower(), named)
        chosen = named[chosen.lower()]
    changes = {name: given[name] for name in PROTOCOL_SETTINGS if name in given}
    if side := given.get("longest_side"):
        changes = {name: shrunk_size(getattr(chosen, name), side) for name in ("rgb_size", "depth_size")} | changes
    protocol = chosen.override(changes)
    if chosen.tilt_angle and not protocol.tilt_angle and protocol.subtask_stop and protocol.actions == "discrete":
        raise SettingError("tilt_angle cannot be None here: SUBTASK_STOP is action 6, so 4 and 5 cannot be removed")
    if protocol.language:
        protocol = _in_language_of_split(protocol, task, given)
    if given.get("camera_config"):
        path = user_path(os.path.expandvars(given["camera_config"]))
        return protocol.override({"cameras": read_camera_file(path, given.get("camera_names"), protocol.camera_height)})
    if given.get("camera_names") is not None:
        raise SettingError("camera_names would go unused: it picks among the cameras of camera_config")
    return protocol


def _named_protocols(task: type[Task], usual: Protocol) -> list[Protocol]:
    """The task's own, and then its `usual` one with the camera and steps of each paper that it has none for."""
    own = {protocol.name.lower() for protocol in task.protocols}
    return [*task.protocols, *(under_paper(usual, paper) for paper in PAPERS if paper.name not in own)]


def shrunk_size(size: tuple[int, int], longest_side: int) -> tuple[int, int]:
    """Return a picture's `size` with the same shape, and no side longer than `longest_side`."""
    height, width = (max(round(side * min(longest_side / max(size), 1)), 1) for side in size)
    return height, width


def _in_language_of_split(protocol: Protocol, task: type[Task], given: Mapping[str, Any]) -> Protocol:
    """A split's suffix is obeyed, and so shows as an override of a protocol that has another language."""
    if not task.family.multilingual:
        raise SettingError(f"language would go unused: the episodes of {task.name} are not kept by language")
    stored, language = stored_split_and_language(split := given.get("split") or "")
    if stored == split or language == protocol.language:
        return protocol
    if "language" in given:
        raise SettingError(f"Split {split!r} and language={protocol.language!r} disagree")
    return protocol.override({"language": language})
