"""ImageNav."""

from typing import ClassVar

from navarena_gym.core.protocols import Protocol
from navarena_gym.datasets.releases import DatasetFamily
from navarena_gym.tasks.goal_task import GoalTask
from navarena_gym.tasks.sensors.goals import ImageGoal
from navarena_gym.tasks.sensors.odometry import ODOMETRY

OFFICIAL = Protocol(turn_angle=10.0, rgb_size=(256, 256), success_distance=0.2, max_steps=1000)


class ImageNav(GoalTask):
    """Go to where an image was taken.

    ## Description

    It runs on generated houses, on Habitat's PointNav and ImageNav episodes or in your own scene. The settings are
    those of `benchmark/nav/imagenav/imagenav_gibson.yaml` in habitat-lab 0.3.3.

    The image is the agent's own camera at the goal. Its heading comes from a hash of the episode's key, so it is the
    same in every process, and not the one that Habitat would pick.

    ## Action Space

    `Discrete(4)`: stop, forward 0.25 m, left 10°, right 10°. The agent slides along walls.

    ## Observation Space

    | Key | Value |
    |---|---|
    | `rgb` | (256, 256, 3), 90° wide, from 1.25 m |
    | `depth` | (256, 256, 1), 0 to 10 m |
    | `imagegoal` | (256, 256, 3): the size of `rgb`, unless there is a `goal_size` |
    | `gps`, `compass` | (2,) and (1,). Habitat's task has neither: pass `gps_compass=False` to compare with it |

    ## Starting State

    The episode's position and heading. The body is 1.5 m high, with a radius of 0.1 m.

    ## Episode End

    It terminates when the agent stops, which is a success within 0.2 m of the goal. It is truncated after 1000 steps.

    ## Arguments

    `split` is `train`, `val_seen` or `val_unseen` (the default). With a `dataset` such as `gibson/v2` it is `val` by
    default.
    """

    protocols = (OFFICIAL,)
    sensors = (ImageGoal, *ODOMETRY)
    # Habitat's ImageNav benchmarks run on PointNav's episodes.
    family: ClassVar = DatasetFamily(
        "ImageNav",
        parents=("imagenav", "pointnav", "instance_imagenav", ""),
        required_field="goals",
        task_type="imagenav",
    )
