"""VLN in generated houses."""

from collections.abc import Mapping
from typing import Any, ClassVar

from navarena_gym.core.errors import SettingError
from navarena_gym.core.protocols import Action, Protocol
from navarena_gym.core.seeds import PortableRandom
from navarena_gym.datasets.releases import VLN_CE_STEPS, DatasetFamily
from navarena_gym.sampling.instructions import vocabulary
from navarena_gym.sampling.routes import GOAL_TOLERANCE, FaithfulRouteSampler, RouteSampler
from navarena_gym.sampling.site import Site
from navarena_gym.tasks.context import Context
from navarena_gym.tasks.goal_task import GoalTask
from navarena_gym.tasks.sensors.goals import InstructionTokens
from navarena_gym.tasks.sensors.odometry import ODOMETRY
from navarena_gym.tasks.splits import BuiltInSplits

# R2R-CE's 3 m would take in the whole room, and often the next.
OFFICIAL = Protocol(success_distance=1.0)
# The goals of v1 cover the floor within 1 m of the landmark, so the agent must stand among them.
OFFICIAL_V1 = Protocol(success_distance=GOAL_TOLERANCE)


class VLN(GoalTask):
    """Follow an instruction through a generated house, and stop beside the landmark that it ends at.

    ## Description

    The [instructions are generated](../splits.md#instructions), so training data is unlimited and nothing is
    downloaded. It also runs episode files in R2R-CE's format.

    ## Action Space

    `Discrete(4)`: stop, forward 0.25 m, left 15°, right 15°. The agent slides along walls.

    ## Observation Space

    | Key | Value |
    |---|---|
    | `rgb` | (224, 224, 3), 90° wide, from 1.25 m |
    | `depth` | (256, 256, 1), 0 to 10 m |
    | `instruction` | (200,), ids of `env.unwrapped.episodes.info.vocabulary` |
    | `gps`, `compass` | (2,) and (1,) |

    ## Starting State

    A random point and heading, in another room than the goal. The body is 1.5 m high, with a radius of 0.1 m.

    ## Episode End

    It terminates when the agent stops, which is a success within 1 m of the goal. It is truncated after 500 steps.

    ## Arguments

    `split` is `train`, `val_seen` or `val_unseen` (the default).

    ## Version History

    - v0: the first version. Prefer [v1](VLN-v1.md), whose turns are all walked and whose goal is an area.
    """

    protocols = (OFFICIAL,)
    sensors = (InstructionTokens, *ODOMETRY)
    family: ClassVar = DatasetFamily(
        "VLN",
        parents=("vln", ""),
        usual_split="val_unseen",
        how_to_get=VLN_CE_STEPS,
        required_field="instruction",
        task_type="vln",
    )
    splits = BuiltInSplits(needs_house=True, vocabulary=vocabulary())

    @classmethod
    def sample_episode(cls, site: Site, rng: PortableRandom) -> Mapping[str, Any]:
        return RouteSampler(OFFICIAL, detour_share=0.2)(site, rng)


class VLNv1(VLN):
    """Follow an instruction through a generated house, and stop within 1 m of the landmark that it ends at.

    ## Description

    The [instructions are generated](../splits.md#instructions), so training data is unlimited and nothing is
    downloaded. Every turn that they tell is one that the stored walk takes. The last room and landmark often fit two
    places in the house, so that only the route tells which is meant. The oracle follows that route, detours included.

    ## Action Space

    `Discrete(4)`: stop, forward 0.25 m, left 15°, right 15°. The agent slides along walls.

    ## Observation Space

    | Key | Value |
    |---|---|
    | `rgb` | (224, 224, 3), 90° wide, from 1.25 m |
    | `depth` | (256, 256, 1), 0 to 10 m |
    | `instruction` | (200,), the same token ids as in VLN-v0 and in R2R-CE's `demo` |
    | `gps`, `compass` | (2,) and (1,) |

    ## Rewards

    [Progress, a step penalty and a success bonus](../environments.md#reward). Progress is along the shortest way to the
    goal, so it is negative on the way out along a detour.

    ## Starting State

    A random point and heading, in another room than the goal. The body is 1.5 m high, with a radius of 0.1 m.

    ## Episode End

    It terminates when the agent stops. That is a success on the floor within 1 m of the landmark's bounding box, at
    any side of it, and in its room. It is truncated after 500 steps.

    The episode's `goals` are points that cover this floor, and `success_distance` is the 0.1 m between the agent and
    the nearest of them. So `distance_to_goal` and SPL are measured to the edge of the area. Episode files whose
    goal is a single point are refused: run them with VLN-v0, or pass a `success_distance`.

    ## Arguments

    `split` is `train`, `val_seen` or `val_unseen` (the default).

    ## Version History

    - v1: the goal is an area, turns agree with the walk, the route is often needed to tell the goal, and the oracle
      follows it. The houses, the vocabulary and the rules for a route's length are v0's. The episodes are new.
    - [v0](VLN.md): the first version.
    """

    name = "VLN-v1"
    protocols = (OFFICIAL_V1,)
    family: ClassVar = VLN.family.named(name)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        dataset, has_own_radius = context.dataset, self.protocol.success_distance != GOAL_TOLERANCE
        if dataset.info.files and not has_own_radius and all(len(one.goals) == 1 for one in dataset.episodes_in(0)):
            raise SettingError(
                f"Each goal in {dataset.info.name} is one point, and {self.name}'s success distance of "
                f"{GOAL_TOLERANCE} m is for goals that cover an area. Use VLN-v0, or pass success_distance"
            )

    @classmethod
    def sample_episode(cls, site: Site, rng: PortableRandom) -> Mapping[str, Any]:
        return FaithfulRouteSampler(OFFICIAL_V1, detour_share=0.2, rival_share=0.85)(site, rng)

    def oracle_action(self, slot: int) -> Action:
        return self.reference_path_action(slot)
