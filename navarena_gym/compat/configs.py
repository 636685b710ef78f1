"""NavArena's configuration classes, and what their keys mean here."""

import os
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from navarena_gym.core.errors import SettingError
from navarena_gym.core.registry import ENVS
from navarena_gym.core.settings import check_choice
from navarena_gym.envs.arguments import ARGUMENTS
from navarena_gym.storage.settings_files import (
    Convert,
    Count,
    Keys,
    Positive,
    Settings,
    Text,
    parse_settings,
    validate_fields,
)

NATIVE, SPLATS = "native", "gs"
TASK_IDS = {name.lower(): f"NavArena/{name}-v0" for name in ("PointNav", "ObjectNav", "ImageNav", "VLN")}


def _split_commas(names: Any) -> Any:
    return names.split(",") if isinstance(names, str) else names


_ACTION_SPACES = {"waypoint": "relative", "velocity": "velocity"}
_RENAMED = {"robot_radius": "body_radius", "max_steps_per_episode": "max_steps"}
_PICTURE_KEYS = {"enable_rgb": bool, "enable_depth": bool, "image_width": Count, "image_height": Count}
_WITHOUT_EFFECT = ("enable_occupancy", "rotation_threshold", "success_angle", "object_categories")
# The environment checks the values of its own arguments.
_NATIVE_KEYS = Keys(dict.fromkeys((*ARGUMENTS, *_RENAMED), Any) | _PICTURE_KEYS, _WITHOUT_EFFECT)
_DATASET_KEYS = Keys({"dataset_type": str, "dataset_path": Text, "shuffle": bool})
_SERVER_KEYS = Keys({"url": str, "timeout": Positive, "image_format": str})
_EVAL_KEYS = Keys(
    {
        "output_path": Text,
        "action_space": Literal["waypoint", "velocity"],
        "metrics": Annotated[list[str], Convert(_split_commas)],
    }
    | dict.fromkeys(("num_episodes", "max_steps_per_episode", "batch_size"), Count)
    | dict.fromkeys(("save_trajectories", "save_replay_data", "save_video"), bool)
)


@dataclass
class EnvCfg(Settings):
    """The `env` section of a config.

    Args:
        env_type: `native` for meshes, `gs` for splats, or the name of a registered `Env`.
        env_settings: NavArena's keys and any argument of `gymnasium.make`, or a registered `Env`'s own settings.
    """

    env_type: str = NATIVE
    env_settings: dict[str, Any] = field(default_factory=dict)

    @property
    def settings(self) -> dict[str, Any]:
        """Another name for `env_settings`."""
        return self.env_settings

    @property
    def is_built_in(self) -> bool:
        """A plugin may have the name `gs` for itself."""
        return self.env_type == NATIVE or (self.env_type == SPLATS and SPLATS not in ENVS.names())


@dataclass
class TaskCfg(Settings):
    """The `task` section of a config.

    Args:
        task_type: `pointnav`, `objectnav`, `imagenav` or `vln`.
        task_settings: More settings for the environment, which override `env_settings`.
        success_policy: `geometric_distance` to succeed on arrival, or `explicit_stop`.
        termination_policy: Kept for a registered `Env` or `Evaluator`. The built-in ones do not read it.
        metrics_profile: Kept likewise.
        verifier: Kept likewise. The built-in environment refuses one.
    """

    task_type: str | None = None
    task_settings: dict[str, Any] = field(default_factory=dict)
    success_policy: str | None = None
    termination_policy: str | None = None
    metrics_profile: str | None = None
    verifier: Any = None


@dataclass
class AgentCfg(Settings):
    """The `agent` section of a config.

    Args:
        agent_type: The agent's registered name.
        model_path: Its checkpoint.
        model_settings: Its own settings.
        device: The device for its model, such as `cuda:0`.
    """

    agent_type: str | None = None
    model_path: Text | None = None
    model_settings: dict[str, Any] = field(default_factory=dict)
    device: Any = None

    @property
    def settings(self) -> dict[str, Any]:
        """Another name for `model_settings`."""
        return self.model_settings


@dataclass
class EvalCfg(Settings):
    """A whole evaluation, in NavArena's form. Each section may be given as a dictionary.

    Args:
        eval_type: A built-in task type, or the name of a registered `Evaluator`.
        run_id: The name of a folder below `output_path` to write into.
        env: The environment.
        task: The task.
        agent: The agent.
        dataset: `dataset_path`, with `dataset_type` and `shuffle`.
        eval_settings: `num_episodes`, `output_path`, `max_steps_per_episode`, `action_space`, `batch_size`, `metrics`.
        server: The `url`, `timeout` and `image_format` of a remote policy.

    Raises:
        SettingError: A key is unknown, or a value is of the wrong type.
    """

    eval_type: str | None = None
    run_id: Annotated[str, Convert(str)] | None = None  # YAML reads many an id as a number or a date.
    env: EnvCfg = field(default_factory=EnvCfg)
    task: TaskCfg = field(default_factory=TaskCfg)
    agent: AgentCfg = field(default_factory=AgentCfg)
    dataset: Annotated[dict[str, Any], _DATASET_KEYS] = field(default_factory=dict)
    eval_settings: Annotated[dict[str, Any], _EVAL_KEYS] = field(default_factory=dict)
    server: Annotated[dict[str, Any], _SERVER_KEYS] = field(default_factory=dict)

    def __post_init__(self) -> None:
        validate_fields(self, EvalCfg)
        self.task.task_type = self.task.task_type or (self.eval_type if self.eval_type in TASK_IDS else None)

    @property
    def is_built_in(self) -> bool:
        """Whether the benchmark's own runner does the job, and not a registered `Evaluator` or `Env`."""
        return self.eval_type in (None, *TASK_IDS) and self.env.is_built_in

    @property
    def output_dir(self) -> Path:
        """The folder to write to: `output_path`, with `run_id` below it."""
        return Path(self.eval_settings.get("output_path", "eval_results"), str(self.run_id or ""))

    @property
    def metric_names(self) -> list[str]:
        """The names of the extra metrics, which may have been given in one string with commas."""
        return [name.strip() for name in _split_commas(self.eval_settings.get("metrics", []))]

    def shared_env_settings(self) -> dict[str, Any]:
        """What the other sections say of the built-in environment."""
        settings = {
            "dataset_path": os.path.expandvars(self.dataset.get("dataset_path", "")) or None,
            "max_steps": self.eval_settings.get("max_steps_per_episode"),
        }
        if space := self.eval_settings.get("action_space"):
            settings["actions"] = _ACTION_SPACES[space]
        return {name: value for name, value in settings.items() if value is not None}

    def as_settings(self) -> dict[str, Any]:
        """Under the names of `navarena eval`'s flags."""
        agent, task = self.agent, self.task
        if self.eval_settings.get("save_video"):
            warnings.warn("save_video has no effect: `navarena replay` draws any episode afterwards", stacklevel=2)
        settings = {
            "env": task_id(self.env, task) if task.task_type else None,
            "env_args": native_arguments(self.env, task) | self.shared_env_settings(),
            "agent_class": agent.agent_type,
            "ckpt_path": agent.model_path or agent.model_settings.get("checkpoint_path"),
            "agent_args": agent.model_settings | ({"device": agent.device} if agent.device else {}),
            "output_dir": str(self.output_dir) if self.run_id or "output_path" in self.eval_settings else None,
            "metrics": self.metric_names,
            **{name: self.eval_settings.get(name) for name in ("num_episodes", "batch_size")},
        }
        if self.server or agent.agent_type == "remote":
            remote = {
                name.removeprefix("remote_"): value for name, value in agent.model_settings.items() if value is not None
            }
            settings |= {"agent_class": "Remote", "agent_args": {"action_space": "waypoint"} | remote | self.server}
        return {name: value for name, value in settings.items() if value}


def task_id(env: EnvCfg, task: TaskCfg) -> str:
    """Return the id of the built-in environment that `env` and `task` stand for."""
    check_choice("task_type", task.task_type or "pointnav", TASK_IDS)
    return TASK_IDS[task.task_type or "pointnav"].replace("-v0", "-Splat-v0" if env.env_type == SPLATS else "-v0")


def native_arguments(env: EnvCfg, task: TaskCfg) -> dict[str, Any]:
    """Return the arguments of `gymnasium.make` that `env` and `task` give, under NavArena's names or their own."""
    if task.success_policy not in (None, "geometric_distance", "explicit_stop") or task.verifier:
        raise SettingError(
            "Success here goes by distance: success_policy is geometric_distance or explicit_stop, with no verifier"
        )
    given = parse_settings(_NATIVE_KEYS, env.env_settings or {}, "env.env_settings")
    given |= parse_settings(_NATIVE_KEYS, task.task_settings or {}, "task.task_settings")
    arguments = {_RENAMED.get(name, name): value for name, value in given.items() if name not in _PICTURE_KEYS}
    if task.success_policy:
        arguments["success_on_arrival"] = task.success_policy == "geometric_distance"
    if "camera_config" not in arguments and arguments.pop("camera_names", None):
        warnings.warn("camera_names has no effect without camera_config", stacklevel=2)
    if given.keys() & {"enable_rgb", "enable_depth"}:
        arguments["sensors"] = [sensor for sensor in ("rgb", "depth") if given.get(f"enable_{sensor}", True)]
    if given.keys() & {"image_width", "image_height"}:
        arguments["rgb_size"] = arguments["depth_size"] = given.get("image_height", 480), given.get("image_width", 640)
    return arguments
