"""PointNav."""

from typing import ClassVar

from navarena_gym.core.protocols import Protocol
from navarena_gym.datasets.releases import DatasetFamily
from navarena_gym.tasks.goal_task import GoalTask
from navarena_gym.tasks.sensors.odometry import ODOMETRY, PointGoal, PointGoalWithGpsCompass
from navarena_gym.tasks.sensors.sensor import Sensor

OFFICIAL = Protocol(turn_angle=10.0, rgb_size=(256, 256), success_distance=0.2)
CHALLENGE_2021 = Protocol(
    "challenge2021",
    body_height=0.88,
    body_radius=0.18,
    turn_angle=30.0,
    allow_sliding=False,
    rgb_size=(360, 640),
    depth_size=(360, 640),
    hfov=70.0,
    camera_height=0.88,
    camera_tilt=-20.0,
    depth_range=(0.1, 10.0),
    success_distance=0.36,
    gps_compass=False,
    rgb_noise=0.1,
    depth_noise=1.0,
    legacy_redwood=True,
    motion_noise=0.5,
    motion_noise_controller="Proportional",
)


class PointNav(GoalTask):
    """Reach a point whose distance and bearing are known.

    ## Description

    It runs on generated houses, on Habitat's PointNav episodes or in your own scene. The settings are those of
    `benchmark/nav/pointnav/pointnav_hm3d.yaml` in habitat-lab 0.3.3.

    ## Action Space

    `Discrete(4)`: stop, forward 0.25 m, left 10°, right 10°. The agent slides along walls.

    ## Observation Space

    | Key | Value |
    |---|---|
    | `rgb` | (256, 256, 3), 90° wide, from 1.25 m |
    | `depth` | (256, 256, 1), 0 to 10 m |
    | `pointgoal_with_gps_compass` | (2,): the goal's distance in plan view, and its bearing in radians to the left |
    | `gps`, `compass` | (2,) and (1,). Habitat's task has only the key above |

    ## Starting State

    The episode's position and heading. The body is 1.5 m high, with a radius of 0.1 m.

    ## Episode End

    It terminates when the agent stops, which is a success within 0.2 m of the goal. It is truncated after 500 steps.

    ## Arguments

    `split` is `train`, `val_seen` or `val_unseen` (the default). With a `dataset` such as `gibson/v2` it is `val` by
    default.

    `protocol="challenge2021"` is the 2021 Habitat challenge, from `configs/challenge_pointnav2021.local.rgbd.yaml` on
    the branch `challenge-2021` of facebookresearch/habitat-challenge. Its episodes are `gibson/v2`. It needs
    [`redwood_table`](../noise.md#redwoods-table).

    | Part | Under `challenge2021` |
    |---|---|
    | Body | 0.88 m high, with a radius of 0.18 m. It turns by 30° and does not slide |
    | Cameras | (360, 640), 70° wide, from 0.88 m, tilted down by 20°. Depth is from 0.1 to 10 m |
    | [Noise](../noise.md) | Gaussian at 0.1, Redwood, and the LoCoBot's proportional controller at 0.5 |
    | Goal | Only `pointgoal`: the distance and bearing from the start, which are never updated |
    | Success | Within 0.36 m |
    """

    protocols = (OFFICIAL, CHALLENGE_2021)
    sensors = (PointGoalWithGpsCompass, *ODOMETRY)
    family: ClassVar = DatasetFamily("PointNav", parents=("pointnav", ""), required_field="goals", task_type="pointnav")

    @classmethod
    def sensors_under(cls, protocol: Protocol) -> list[type[Sensor]]:
        sensors = super().sensors_under(protocol)
        if protocol.gps_compass is False:  # A goal that is updated would give the agent's position away.
            return [PointGoal if sensor is PointGoalWithGpsCompass else sensor for sensor in sensors]
        return sensors
