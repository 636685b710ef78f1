"""ObjectNav."""

import functools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike

from navarena_gym.core.protocols import Protocol
from navarena_gym.core.seeds import PortableRandom
from navarena_gym.core.settings import check_choice
from navarena_gym.datasets.episode import Episode
from navarena_gym.datasets.releases import DatasetFamily
from navarena_gym.sampling.object_goals import sample_object_goal
from navarena_gym.sampling.site import Site
from navarena_gym.scenes.houses.categories import GOAL_CATEGORIES
from navarena_gym.tasks.context import Context
from navarena_gym.tasks.goal_task import GoalTask
from navarena_gym.tasks.graded import GRADED_SPLITS, GradedInstances
from navarena_gym.tasks.sensors.goals import CategoryText
from navarena_gym.tasks.sensors.odometry import ODOMETRY
from navarena_gym.tasks.sensors.sensor import EpisodeSensor
from navarena_gym.tasks.splits import BuiltInSplits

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
CHALLENGE_2023 = replace(
    OFFICIAL,
    name="challenge2023",
    body_height=1.41,
    body_radius=0.17,
    max_climb=0.1,
    cell_height=0.05,
    rgb_size=(640, 480),
    depth_size=(640, 480),
    hfov=42.0,
    camera_height=1.31,
    max_steps=1000,
)
OVON = replace(
    CHALLENGE_2023,
    name="ovon",
    sensors=("rgb",),
    rgb_size=(640, 360),
    depth_size=(640, 360),
    instruction_length=64,
    success_distance=0.25,
    max_steps=500,
)


class ObjectGoal(EpisodeSensor):
    """The dataset's id for the category. A dataset that has no ids gives the category's text, as `instruction`."""

    key = "objectgoal"

    def __init__(self, context: Context) -> None:
        self._ids = context.dataset.info.categories or {}
        self._text = None if self._ids else CategoryText(context)
        if self._text:
            self.key, self.space = self._text.key, self._text.space
        else:
            self.space = Box(0, max(1, *self._ids.values()), (1,), np.int64)
        super().__init__(context)

    def read(self, slot: int, episode: Episode) -> ArrayLike:
        if self._text:
            return self._text.read(slot, episode)
        check_choice("object_category", episode.object_category, self._ids)
        return self._ids[str(episode.object_category)]


class ObjectNav(GoalTask):
    """Find any object of a named category, and stop where it can be seen from close by.

    ## Description

    It runs on generated houses or on Habitat's ObjectNav episodes. The settings are those of
    `benchmark/nav/objectnav/objectnav_hm3d.yaml` in habitat-lab 0.3.3, which its files for other scenes share.

    ## Action Space

    `Discrete(6)`: stop, forward 0.25 m, left 30°, right 30°, look up 30°, look down 30°. The agent does not slide.

    ## Observation Space

    | Key | Value |
    |---|---|
    | `rgb` | (480, 640, 3), 79° wide, from 0.88 m |
    | `depth` | (480, 640, 1), 0.5 to 5 m |
    | `objectgoal` | int64 (1,), the category's id in `episodes.info.categories`. `info` has its `object_category` |
    | `gps`, `compass` | (2,) and (1,) |

    ## Starting State

    The episode's position and heading. The body is 0.88 m high, with a radius of 0.18 m.

    ## Episode End

    It terminates when the agent stops, which is a success within 0.1 m of any view point of any object of the category.
    It is truncated after 500 steps.

    ## Arguments

    `split` is `train`, `val_seen`, `val_unseen` (the default) or a [graded split](../splits.md#graded-instances). With
    a `dataset` it is `val` by default.

    The release `hm3d/v2` runs under `protocol="challenge2023"` unless you name another. Its view points lie on that
    protocol's navmesh, and many cannot be reached on any other. The settings are from
    `configs/benchmark/nav/objectnav/objectnav_v2_hm3d_stretch_challenge.yaml` in facebookresearch/habitat-challenge.

    | Part | Under `challenge2023` |
    |---|---|
    | Body | 1.41 m high, with a radius of 0.17 m |
    | Navmesh | Baked with a `cell_height` of 0.05 m and a `max_climb` of 0.1 m |
    | Cameras | (640, 480), 42° wide, from 1.31 m |
    | Actions | The discrete ones above, for at most 1,000 steps |

    The challenge itself used velocity commands and a clock of 500 seconds, so its leaderboard's scores are not
    comparable with these.

    The releases `hssd-hab` and `procthor-hab` run under `official`, in [composed scenes](../composed-scenes.md). A
    release with free-text categories has no ids, so it gives `instruction` in place of `objectgoal`, as
    [OVON](OVON.md) does. `ovon/hm3d` runs under that task's settings, which are `protocol="ovon"` here.
    """

    protocols = (OFFICIAL, CHALLENGE_2023, OVON)
    sensors = (ObjectGoal, *ODOMETRY)
    family: ClassVar = DatasetFamily(
        "ObjectNav",
        parents=("objectnav", ""),
        required_field="object_category",
        task_type="objectnav",
        release_protocols={"hm3d/v2": CHALLENGE_2023.name, "ovon/hm3d": OVON.name, "ovon/hm3d/v1": OVON.name},
    )
    splits = BuiltInSplits(
        names=(*BuiltInSplits.names, *GRADED_SPLITS),
        needs_house=True,
        categories={category: number for number, category in enumerate(GOAL_CATEGORIES)},
        open_other=functools.partial(GradedInstances, OFFICIAL),
    )

    @classmethod
    def sample_episode(cls, site: Site, rng: PortableRandom) -> Mapping[str, Any]:
        return sample_object_goal(site, rng)
