"""InstanceImageNav."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

from navarena_gym.core.protocols import Protocol
from navarena_gym.core.seeds import PortableRandom
from navarena_gym.datasets.releases import DatasetFamily
from navarena_gym.sampling.object_goals import sample_instance_goal
from navarena_gym.sampling.site import Site
from navarena_gym.tasks import objectnav
from navarena_gym.tasks.goal_task import GoalTask
from navarena_gym.tasks.sensors.goals import ImageGoal, ImageGoalFieldOfView
from navarena_gym.tasks.sensors.odometry import ODOMETRY
from navarena_gym.tasks.splits import BuiltInSplits

_GOAL_SIZE = (512, 512)

OFFICIAL = Protocol(
    body_height=1.41,
    body_radius=0.17,
    turn_angle=30.0,
    tilt_angle=30.0,
    allow_sliding=False,
    rgb_size=(640, 360),
    depth_size=(640, 360),
    goal_size=_GOAL_SIZE,
    hfov=42.0,
    depth_hfov=58.0,
    camera_height=1.31,
    depth_range=(0.5, 5.0),
    success_distance=0.1,
    max_steps=1000,
)
# Both have the robot of the ObjectNav benchmark of their year.
HM3D_V1 = replace(objectnav.OFFICIAL, name="hm3d_v1", goal_size=_GOAL_SIZE, max_steps=1000)
CHALLENGE_2023 = replace(objectnav.CHALLENGE_2023, goal_size=_GOAL_SIZE)


class InstanceImageNav(GoalTask):
    """Go to the one object that an image shows.

    ## Description

    It runs on generated houses or on HM3D's InstanceImageNav episodes. The settings are those of
    `benchmark/nav/instance_imagenav/instance_imagenav_hm3d_v2.yaml` and `habitat/task/instance_imagenav.yaml` in
    habitat-lab 0.3.3.

    ## Action Space

    `Discrete(6)`: stop, forward 0.25 m, left 30°, right 30°, look up 30°, look down 30°. The agent does not slide.

    ## Observation Space

    | Key | Value |
    |---|---|
    | `rgb` | (640, 360, 3), 42° wide, from 1.31 m |
    | `depth` | (640, 360, 1), 58° wide, 0.5 to 5 m |
    | `imagegoal` | (512, 512, 3), from the episode's own camera |
    | `imagegoal_hfov` | (1,), that camera's field of view in degrees |
    | `gps`, `compass` | (2,) and (1,) |

    A [`habitat.Agent`](../habitat.md#a-habitatagent) gets the goal under Habitat's keys, `instance_imagegoal` and
    `instance_imagegoal_hfov`.

    ## Starting State

    The episode's position and heading. The body is 1.41 m high, with a radius of 0.17 m.

    ## Episode End

    It terminates when the agent stops, which is a success within 0.1 m of any of the object's view points. It is
    truncated after 1000 steps.

    ## Arguments

    `split` is `train`, `val_seen` or `val_unseen` (the default). With a `dataset` it is `val` by default.

    Each release was made for another robot, and runs under its own protocol unless you name one.

    | `dataset` | `protocol` | Body | Cameras |
    |---|---|---|---|
    | `hm3d/v1` | `hm3d_v1` | 0.88 m by 0.18 m | (480, 640), 79° wide, from 0.88 m |
    | `hm3d/v2` | `official` | As above | As above |
    | `hm3d/v3` | `challenge2023` | 1.41 m by 0.17 m, on the challenge's bake | (640, 480), 42° wide, from 1.31 m |

    `hm3d_v1` is from habitat-lab's `instance_imagenav_hm3d_v1.yaml`. `challenge2023` is
    [ObjectNav's](ObjectNav.md#arguments), as `configs/benchmark/nav/imagenav/imagenav_hm3d_v3_challenge.yaml` in
    facebookresearch/habitat-challenge has it. That challenge used velocity commands and a clock of 1,000 seconds.
    """

    protocols = (OFFICIAL, HM3D_V1, CHALLENGE_2023)
    sensors = (ImageGoal, ImageGoalFieldOfView, *ODOMETRY)
    family: ClassVar = DatasetFamily(
        "InstanceImageNav",
        parents=("instance_imagenav", ""),
        required_field="goal_view",
        task_type="instanceimagenav",
        release_protocols={"hm3d/v1": HM3D_V1.name, "hm3d/v2": OFFICIAL.name, "hm3d/v3": CHALLENGE_2023.name},
    )
    splits = BuiltInSplits(needs_house=True)

    @classmethod
    def sample_episode(cls, site: Site, rng: PortableRandom) -> Mapping[str, Any]:
        return sample_instance_goal(site, rng)
