"""An environment's arguments, checked and resolved once."""

import functools
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from navarena_gym.core.errors import SettingError
from navarena_gym.core.protocols import PROTOCOL_SETTINGS, Protocol
from navarena_gym.core.settings import check_choice, check_count
from navarena_gym.datasets.dataset import Dataset
from navarena_gym.datasets.locating import user_path
from navarena_gym.datasets.scene_files import require_scenes
from navarena_gym.envs.actions.continuous import HighToLowActions, PoseActions, RelativeActions, VelocityActions
from navarena_gym.envs.actions.discrete import ActionSpace, DiscreteActions
from navarena_gym.envs.episode_source import SOURCE_ARGUMENTS, EpisodeSource
from navarena_gym.envs.sensors.camera_file import read_camera_file
from navarena_gym.simulators.habitat.simulator import HabitatSimulator
from navarena_gym.simulators.native import NativeSimulator
from navarena_gym.simulators.simulator import Simulator
from navarena_gym.tasks.catalogue import TASKS
from navarena_gym.tasks.outcome import Transition
from navarena_gym.tasks.task import Task, Tokenizer

RENDER_MODES = ["rgb_array"]
_SIMULATORS = {"native": NativeSimulator, "habitat": HabitatSimulator}
_ACTION_SPACES: dict[str, type[ActionSpace]] = {
    "discrete": DiscreteActions,
    "hightolow": HighToLowActions,
    "pose": PoseActions,
    "relative": RelativeActions,
    "velocity": VelocityActions,
}
_OWN_ARGUMENTS = (
    "protocol",
    "reward_fn",
    "tokenizer",
    "simulator",
    "gpu_id",
    "render_mode",
    "camera_config",
    "camera_names",
)
ARGUMENTS = (*SOURCE_ARGUMENTS, *_OWN_ARGUMENTS, *PROTOCOL_SETTINGS)


@dataclass(frozen=True)
class Setup:
    task: Task
    protocol: Protocol
    source: EpisodeSource
    simulator: str
    gpu_id: int | None
    render_mode: str | None
    reward_fn: Callable[[Transition], ArrayLike] | None
    tokenizer: Tokenizer | None

    def open_dataset(self, other_split: str | None = None) -> Dataset:
        """The episodes, once it is known that they suit the task and that their scenes are there."""
        source = self.source if other_split is None else self.source.for_split(other_split)
        dataset = source.open(self.task, self.protocol.body)
        if dataset.info.files or self.source.scene:  # Generated houses suit their task and need no files.
            self._check(dataset)
        return dataset

    def _check(self, dataset: Dataset) -> None:
        needed = getattr(dataset.episodes_in(0)[0], self.task.needs)
        if needed is None or (isinstance(needed, np.ndarray) and not len(needed)):
            raise SettingError(
                f"The episodes of {dataset.info.name} have no {self.task.needs}, which {self.task.name} needs. "
                "Are they for another task?"
            )
        goal_picture = any(sensor.draws for sensor in self.task.goal_sensors)
        require_scenes(dataset, self.protocol.body, bool(self.protocol.sensors or self.render_mode or goal_picture))

    def make_simulator(self, slot_count: int) -> Simulator:
        return _SIMULATORS[self.simulator](slot_count, self.protocol, self.gpu_id)


@functools.lru_cache(maxsize=32)
def shared_action_space(protocol: Protocol, name: str) -> ActionSpace:
    """For carrying out actions, not for sampling them: its `space` has one generator for every caller."""
    return make_action_space(protocol.override({"actions": name}))


def make_action_space(protocol: Protocol) -> ActionSpace:
    check_choice("action space", protocol.actions, _ACTION_SPACES)
    return _ACTION_SPACES[protocol.actions](protocol)


def resolve_setup(task: str, arguments: dict[str, Any]) -> Setup:
    check_choice("task", task, TASKS)
    for name in arguments:
        check_choice("argument", name, ARGUMENTS)
    given = {name: value for name, value in arguments.items() if value is not None}

    protocol = given.get("protocol", "official")
    if not isinstance(protocol, Protocol):
        check_choice(f"protocol for {task}:", str(protocol).lower(), TASKS[task].protocols)
        protocol = TASKS[task].protocols[protocol.lower()]
    check_choice("simulator", given.setdefault("simulator", "native"), _SIMULATORS)
    if "gpu_id" in given:
        check_count("gpu_id", given["gpu_id"], least=0)
    if "render_mode" in given:
        check_choice("render_mode", given["render_mode"], RENDER_MODES)
    for name in ("reward_fn", "tokenizer"):
        if name in given and not callable(given[name]):
            raise SettingError(f"{name} must be a function, not {given[name]!r}")
    protocol = protocol.override({name: given[name] for name in PROTOCOL_SETTINGS if name in given})
    if "camera_config" in given:
        path = user_path(os.path.expandvars(given["camera_config"]))
        protocol = protocol.override(
            {"cameras": read_camera_file(path, given.get("camera_names"), protocol.camera_height)}
        )
    elif "camera_names" in given:
        raise SettingError("camera_names would go unused: it picks among the cameras of camera_config")
    return Setup(
        task=TASKS[task],
        protocol=protocol,
        source=EpisodeSource(**{name: given[name] for name in SOURCE_ARGUMENTS if name in given}),
        simulator=given["simulator"],
        gpu_id=given.get("gpu_id"),
        render_mode=given.get("render_mode"),
        reward_fn=given.get("reward_fn"),
        tokenizer=given.get("tokenizer"),
    )
