"""Embodied navigation for Gymnasium. Importing this package registers the `NavArena/` ids."""

import importlib
from typing import TYPE_CHECKING, Any

from navarena_gym.core.errors import NavArenaError
from navarena_gym.core.protocols import SUBTASK_STOP, Action, Protocol
from navarena_gym.core.waypoints import WAYPOINTS
from navarena_gym.envs.actions import WAIT
from navarena_gym.envs.registration import register_environments, register_task
from navarena_gym.kernels.threads import get_num_threads, set_num_threads

if TYPE_CHECKING:
    from navarena_gym.tasks.agents import Step
    from navarena_gym.tasks.goal_description import GoalDescription
    from navarena_gym.tasks.goal_task import GoalTask
    from navarena_gym.tasks.sensors.sensor import Sensor
    from navarena_gym.tasks.task import Outcome, Task

__version__ = "0.2.0"
__all__ = [
    "SUBTASK_STOP",
    "WAIT",
    "WAYPOINTS",
    "Action",
    "GoalDescription",
    "GoalTask",
    "NavArenaError",
    "Outcome",
    "Protocol",
    "Sensor",
    "Step",
    "Task",
    "get_num_threads",
    "register_task",
    "set_num_threads",
]

# These bring in numba, so they are imported when they are first used.
_LAZY_MODULES = {
    "GoalDescription": "goal_description",
    "GoalTask": "goal_task",
    "Outcome": "task",
    "Sensor": "sensors.sensor",
    "Step": "agents",
    "Task": "task",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY_MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"navarena_gym.tasks.{_LAZY_MODULES[name]}"), name)


register_environments()
