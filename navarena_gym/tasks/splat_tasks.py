"""Four tasks under NavArena's protocol: a wide robot on one floor, continuous actions, and success on arrival."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

from navarena_gym.core.protocols import NAVARENA_ROBOT, Protocol
from navarena_gym.core.seeds import PortableRandom
from navarena_gym.sampling.navarena_episodes import sample_splat_episode
from navarena_gym.sampling.site import Site
from navarena_gym.scenes.houses.splat_scene import SplatHouseScene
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


class _SplatTask(GoalTask, abstract=True):
    protocols: ClassVar[Any] = (
        OFFICIAL,
        replace(OFFICIAL, name="explicit_stop", success_on_arrival=False),
    )
    splits = BuiltInSplits(houses=SplatHouseScene)

    @classmethod
    def sample_episode(cls, site: Site, rng: PortableRandom) -> Mapping[str, Any]:
        return sample_splat_episode(cls.family.task_type, site, rng)


class PointNavSplat(_SplatTask, PointNav):
    """`PointNav` under NavArena's protocol, in houses of Gaussian splats. `docs/splats.md` has the settings."""

    name = "PointNav-Splat"
    family: ClassVar = PointNav.family.named(name)


class ObjectNavSplat(_SplatTask, ObjectNav):
    """`ObjectNav` under NavArena's protocol, in houses of Gaussian splats. `docs/splats.md` has the settings."""

    name = "ObjectNav-Splat"
    family: ClassVar = replace(ObjectNav.family.named(name), release_protocols={})
    splits = BuiltInSplits(needs_house=True, categories=ObjectNav.splits.categories, houses=SplatHouseScene)


class ImageNavSplat(_SplatTask, ImageNav):
    """`ImageNav` under NavArena's protocol, in houses of Gaussian splats. `docs/splats.md` has the settings."""

    name = "ImageNav-Splat"
    family: ClassVar = ImageNav.family.named(name)


class VLNSplat(_SplatTask, VLN):
    """`VLN` under NavArena's protocol, in houses of Gaussian splats. `docs/splats.md` has the settings."""

    name = "VLN-Splat"
    family: ClassVar = VLN.family.named(name)
