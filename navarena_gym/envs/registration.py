"""The ids. Tasks and environments are named by strings, so that importing the package loads no simulator."""

import importlib
import re
import warnings
from collections.abc import Callable
from importlib.metadata import entry_points
from typing import TYPE_CHECKING, Any, TypeVar, overload

import gymnasium

from navarena_gym.core.errors import SettingError
from navarena_gym.core.registry import import_users_code, split_reference
from navarena_gym.core.settings import check_choice

if TYPE_CHECKING:
    from navarena_gym.tasks.task import Task

TaskClass = TypeVar("TaskClass", bound="type[Task]")

_ON_MESHES = {
    "R2R-CE": "navarena_gym.tasks.r2r_ce:R2RCE",
    "RxR-CE": "navarena_gym.tasks.rxr_ce:RxRCE",
    "PointNav": "navarena_gym.tasks.pointnav:PointNav",
    "ObjectNav": "navarena_gym.tasks.objectnav:ObjectNav",
    "ImageNav": "navarena_gym.tasks.imagenav:ImageNav",
    "InstanceImageNav": "navarena_gym.tasks.instance_imagenav:InstanceImageNav",
    "VLN": "navarena_gym.tasks.vln:VLN",
    "VLN-v1": "navarena_gym.tasks.vln:VLNv1",
    "OVON": "navarena_gym.tasks.ovon:OVON",
    "GOAT": "navarena_gym.tasks.goat:GOAT",
}
_ON_SPLATS = {
    "PointNav-Splat": "navarena_gym.tasks.splat_tasks:PointNavSplat",
    "ObjectNav-Splat": "navarena_gym.tasks.splat_tasks:ObjectNavSplat",
    "ImageNav-Splat": "navarena_gym.tasks.splat_tasks:ImageNavSplat",
    "VLN-Splat": "navarena_gym.tasks.splat_tasks:VLNSplat",
}


def built_in_id(task: str, variant: str = "") -> str:
    """Return the id of the built-in `task`, with `variant` before its version. A name that has no version is v0."""
    name, _, version = task.partition("-v")
    return f"NavArena/{name}{variant}-v{version or 0}"


TASK_NAMES = tuple(_ON_MESHES)
NATIVE_IDS = {built_in_id(task): {"task": task} for task in _ON_MESHES}
SPLAT_IDS = {built_in_id(task): {"task": task} for task in _ON_SPLATS}
HABITAT_IDS = {built_in_id(task, "-Habitat"): {"task": task, "simulator": "habitat"} for task in _ON_MESHES}
HABITAT_LAB_ID = "NavArena/HabitatLab-v0"
BUILT_IN_IDS = NATIVE_IDS | SPLAT_IDS | HABITAT_IDS

# The default arguments of every id that runs a task, users' included.
TASK_IDS: dict[str, dict[str, Any]] = {}
# Each value that the argument `task` may have, and its class or where to import that from. A user's is its id.
_TASKS: dict[str, "type[Task] | str"] = {**_ON_MESHES, **_ON_SPLATS}


@overload
def register_task(env_id: str, task: None = None, **defaults: Any) -> Callable[[TaskClass], TaskClass]: ...
@overload
def register_task(env_id: str, task: "type[Task] | str", **defaults: Any) -> None: ...
def register_task(env_id: str, task: "type[Task] | str | None" = None, **defaults: Any) -> Any:
    """Give a task an id, for `gymnasium.make`, `gymnasium.make_vec` and every command.

    A command learns of the id through `--import FILE`. An installed package can instead declare an entry point in the
    group `navarena.tasks`, whose name is the id and whose value is `module:Class`.

    Args:
        env_id: An id of Gymnasium's form, such as `MyLab/Explore-v0`.
        task: A subclass of `Task`, or its name as `module:Class`, which is imported when it is first needed. Leave it
            out to use this function as a class decorator.
        **defaults: Arguments that the environment gets unless its user passes others.

    Raises:
        SettingError: The id is malformed or is taken. Running the same class's definition again only replaces it.
    """
    if task is None:

        def decorate(task_class: TaskClass) -> TaskClass:
            register_task(env_id, task_class, **defaults)
            return task_class

        return decorate
    if not isinstance(env_id, str) or not re.fullmatch(r"([\w-]+/)?[\w.-]+", env_id):
        raise SettingError(f"The first argument of register_task is an id such as 'MyLab/Explore-v0', not {env_id!r}")
    if not isinstance(task, str):
        _require_task(task, env_id)
    taken = _TASKS.get(env_id)
    is_another = isinstance(taken, type) and isinstance(task, type) and taken.__qualname__ != task.__qualname__
    if is_another or env_id in BUILT_IN_IDS or (env_id not in TASK_IDS and (env_id in gymnasium.registry or taken)):
        raise SettingError(f"The id {env_id!r} is taken")
    gymnasium.registry.pop(env_id, None)
    _register(env_id, {**defaults, "task": env_id})
    _TASKS[env_id] = task
    return None


def find_task(name: str) -> "type[Task]":
    """Return the class for a value of the argument `task`: a built-in task's name, or the id of a user's."""
    check_choice("task", name, _TASKS)
    if isinstance(source := _TASKS[name], str):
        module, attribute = split_reference(source) if ":" in source else (source, "")
        imported = import_users_code(module) if name in TASK_IDS else importlib.import_module(module)
        # A module that is named alone must register the id as it is imported.
        _TASKS[name] = _require_task(getattr(imported, attribute, source) if attribute else _TASKS[name], name)
    return _require_task(_TASKS[name], name)


def task_of(env_id: str) -> "type[Task]":
    """Return the class of the task that an id runs."""
    check_choice("environment", env_id, TASK_IDS)
    return find_task(TASK_IDS[env_id]["task"])


def register_environments() -> None:
    """Register the built-in ids, and those that installed packages declare."""
    for env_id, arguments in BUILT_IN_IDS.items():
        _register(env_id, arguments)
    gymnasium.register(HABITAT_LAB_ID, entry_point="navarena_gym.envs.habitat_lab:HabitatLabEnv")
    declared = entry_points()
    for plugin in (*declared.select(group="navarena.tasks"), *declared.select(group="navarena.envs")):
        try:
            if plugin.group == "navarena.tasks":
                register_task(plugin.name, plugin.value)
            else:
                register_plugin_environment(plugin.name)
        except SettingError as error:
            warnings.warn(str(error), stacklevel=1)


def register_plugin_environment(name: str) -> None:
    """Give the id `NavArena/{name}-v0` to a subclass of `compat.Env`."""
    env_id = f"NavArena/{name}-v0"
    if env_id in (*TASK_IDS, HABITAT_LAB_ID) or not re.fullmatch(r"[\w.-]+", name):
        raise SettingError(
            f"An environment cannot be called {name!r}: it is taken, or has more than letters, digits, _ . and -"
        )
    if env_id not in gymnasium.registry:
        gymnasium.register(env_id, entry_point="navarena_gym.compat.env:PluginEnv", kwargs={"env_type": name})


def _register(env_id: str, arguments: dict[str, Any]) -> None:
    try:
        # There is no max_episode_steps: the protocol has the budget, and counts primitive steps.
        gymnasium.register(
            env_id,
            entry_point="navarena_gym.envs.env:NavEnv",
            vector_entry_point="navarena_gym.envs.vector:NavVectorEnv",
            kwargs=arguments,
        )
    except gymnasium.error.Error as error:
        raise SettingError(f"The id {env_id!r} cannot be registered: {error}") from error
    TASK_IDS[env_id] = arguments


def _require_task(candidate: Any, name: str) -> "type[Task]":
    from navarena_gym.tasks.task import Task

    if not (isinstance(candidate, type) and issubclass(candidate, Task)):
        raise SettingError(f"The task of {name} must be a subclass of navarena_gym.Task, not {candidate!r}")
    return candidate
