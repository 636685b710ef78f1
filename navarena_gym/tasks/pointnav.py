"""PointNav: reach a point whose distance and bearing are known."""

from navarena_gym.core.protocols import Protocol
from navarena_gym.datasets import releases
from navarena_gym.tasks.odometry import Odometry, PointGoal
from navarena_gym.tasks.task import Task

OFFICIAL = Protocol(turn_angle=10.0, rgb_size=(256, 256), success_distance=0.2)

POINTNAV = Task(releases.POINTNAV, (OFFICIAL,), (PointGoal, Odometry), needs="goals")
