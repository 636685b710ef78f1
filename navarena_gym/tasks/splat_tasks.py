"""Four tasks under NavArena's protocol: a wide robot on one floor, continuous actions, and success on arrival."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from navarena_gym.core.poses import to_z_up
from navarena_gym.core.protocols import NAVARENA_ROBOT, Protocol
from navarena_gym.core.seeds import PortableRandom
from navarena_gym.datasets.parquet.episodes import episode_fields
from navarena_gym.sampling.instructions import write_turn_by_turn
from navarena_gym.sampling.navarena_episodes import Record, RecordSampler, describe_episode
from navarena_gym.sampling.point_goals import scale_advice
from navarena_gym.sampling.site import Site
from navarena_gym.scenes.houses.house_scene import SplatHouseScene
from navarena_gym.tasks.goal_task import GoalTask
from navarena_gym.tasks.imagenav import ImageNav
from navarena_gym.tasks.objectnav import ObjectNav
from navarena_gym.tasks.pointnav import PointNav
from navarena_gym.tasks.splits import BuiltInSplits
from navarena_gym.tasks.vln import VLN

OFFICIAL = Protocol(
    body_height=NAVARENA_ROBOT.height,
    body_radius=NAVARENA_ROBOT.radius,
    actions="relative",
    turn_angle=10.0,
    allow_sliding=False,
    rgb_size=(480, 640),
    depth_size=(480, 640),
    camera_height=0.8,
    normalize_depth=False,
    instruction_length=1024,  # Bytes, of which a Chinese character takes three.
    success_distance=0.5,
    success_on_arrival=True,
)


class SplatTask(GoalTask, abstract=True):
    """Drive a wide robot to a point, an object or an image's viewpoint, or as an instruction says, among splats.

    ## Description

    These are [PointNav](PointNav.md), [ObjectNav](ObjectNav.md), [ImageNav](ImageNav.md) and [VLN](VLN.md) under
    NavArena's protocol. They run on the ground floors of generated houses, on Parquet datasets and in forged scenes.
    [Splat scenes](../splats.md) says how to make those.

    ## Action Space

    `relative`: a move and a turn in the robot's own frame. `actions="velocity"` gives speeds instead. The robot does
    not slide, so a move ends where it meets an obstacle.

    ## Observation Space

    | Key | Value |
    |---|---|
    | `rgb` | (480, 640, 3), 90° wide, from 0.8 m |
    | `depth` | (480, 640, 1), in metres up to 10 |
    | `gps`, `compass` | (2,) and (1,) |
    | `pointgoal_with_gps_compass` | (2,), in PointNav-Splat: the distance and the bearing to the goal |
    | `objectgoal` | int64 (1,), in ObjectNav-Splat: the category's id in `episodes.info.categories` |
    | `imagegoal` | (480, 640, 3), in ImageNav-Splat |
    | `instruction` | (1024,), in VLN-Splat: UTF-8 bytes |

    ## Starting State

    The episode's position and heading. The robot has a radius of 0.4 m.

    ## Episode End

    It terminates, with success, when the robot comes within 0.5 m of the goal, whichever way it faces. It is truncated
    after 500 steps, of which each 0.25 m of a move takes one.

    ## Arguments

    `split` is `train`, `val_seen` or `val_unseen` (the default). With `protocol="explicit_stop"` the robot must also
    stop at the goal.
    """

    protocols: ClassVar[Any] = (
        OFFICIAL,
        replace(OFFICIAL, name="explicit_stop", success_on_arrival=False),
    )
    splits = BuiltInSplits(houses=SplatHouseScene)

    # `navarena generate` draws with this too, from a sampler that has its config's settings.
    sample_goals = staticmethod(RecordSampler.position_goals)

    @classmethod
    def sample_episode(cls, site: Site, rng: PortableRandom) -> Mapping[str, Any]:
        return episode_fields(cls._sample_route(site, rng)[0], None)

    @classmethod
    def _sample_route(cls, site: Site, rng: PortableRandom) -> tuple[Record, np.ndarray]:
        sampler = RecordSampler()
        return sampler.route(site, rng, lambda: cls.sample_goals(sampler, site, rng), scale_advice(site)).details


class PointNavSplat(SplatTask, PointNav):
    """Drive a wide robot to a point."""

    name = "PointNav-Splat"
    family: ClassVar = PointNav.family.named(name)


class ObjectNavSplat(SplatTask, ObjectNav):
    """Drive a wide robot to an object of a named category."""

    name = "ObjectNav-Splat"
    sample_goals = staticmethod(RecordSampler.object_goals)
    family: ClassVar = replace(ObjectNav.family.named(name), release_protocols={})
    splits = BuiltInSplits(needs_house=True, categories=ObjectNav.splits.categories, houses=SplatHouseScene)


class ImageNavSplat(SplatTask, ImageNav):
    """Drive a wide robot to where an image was taken."""

    name = "ImageNav-Splat"
    sample_goals = staticmethod(RecordSampler.image_goals)
    family: ClassVar = ImageNav.family.named(name)


class VLNSplat(SplatTask, VLN):
    """Drive a wide robot as an instruction says."""

    name = "VLN-Splat"
    family: ClassVar = VLN.family.named(name)

    @classmethod
    def sample_episode(cls, site: Site, rng: PortableRandom) -> Mapping[str, Any]:
        episode, path = cls._sample_route(site, rng)
        instruction = {
            "instruction_text": write_turn_by_turn(describe_episode(episode, path), rng),
            "language": "en-US",
        }
        return episode_fields(episode | {"instructions": [instruction]}, to_z_up(path))
