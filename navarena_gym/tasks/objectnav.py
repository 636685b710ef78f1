"""ObjectNav: find any object of a named category, and stop where it can be seen from close by."""

import numpy as np
from gymnasium.spaces import Box

from navarena_gym.core.errors import SettingError
from navarena_gym.core.protocols import Protocol
from navarena_gym.core.settings import check_choice
from navarena_gym.datasets import releases
from navarena_gym.datasets.episode import Episode
from navarena_gym.tasks.odometry import Odometry
from navarena_gym.tasks.task import FixedGoalSensor, SensorContext, Task

OFFICIAL = Protocol(
    body_height=0.88,
    body_radius=0.18,
    turn_angle=30.0,
    tilt_angle=30.0,
    allow_sliding=False,
    rgb_size=(480, 640),
    depth_size=(480, 640),
    hfov=79.0,
    camera_height=0.88,
    depth_range=(0.5, 5.0),
    success_distance=0.1,
)


class ObjectGoal(FixedGoalSensor):
    """The dataset's id for the category."""

    def __init__(self, context: SensorContext) -> None:
        info = context.dataset.info
        if not info.categories:
            raise SettingError(f"{info.name} has no category_to_task_category_id, which ObjectNav needs")
        self._ids = info.categories
        super().__init__(context, "objectgoal", Box(0, max(1, *self._ids.values()), (1,), np.int64))

    def value(self, slot: int, episode: Episode) -> np.ndarray:
        check_choice("object_category", episode.object_category, self._ids)
        return np.array([self._ids[str(episode.object_category)]])


OBJECTNAV = Task(releases.OBJECTNAV, (OFFICIAL,), (ObjectGoal, Odometry), needs="object_category")
