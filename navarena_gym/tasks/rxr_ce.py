"""RxR-CE."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

from navarena_gym.core.seeds import PortableRandom
from navarena_gym.datasets.releases import VLN_CE_STEPS, DatasetFamily
from navarena_gym.sampling.routes import RouteSampler
from navarena_gym.sampling.site import Site
from navarena_gym.tasks import objectnav, r2r_ce
from navarena_gym.tasks.goal_task import GoalTask
from navarena_gym.tasks.sensors.goals import InstructionTokens
from navarena_gym.tasks.splits import DEMO, BuiltInSplits

# The dataset has no vocabulary, so tokens are bytes, and a letter of Hindi or Telugu takes three.
_INSTRUCTION_BYTES = 4096

OFFICIAL = replace(objectnav.OFFICIAL, success_distance=3.0)  # Both challenges use the same robot.
_PROTOCOLS = (
    OFFICIAL,
    replace(r2r_ce.NAVID, language="en", forced_stop_steps=500),
    r2r_ce.STREAMVLN,
    replace(r2r_ce.INTERNNAV, language="en", max_steps=50_000),
)


class RxRCE(GoalTask):
    """Follow a long instruction in English, Hindi or Telugu, along a route that is often not the shortest.

    ## Description

    This is the Room-Across-Room data of Ku et al. (2020), with the settings of
    `habitat_extensions/config/rxr_vlnce_english_task.yaml` in jacobkrantz/VLN-CE. It needs
    [the episodes and the scenes](../data.md). With no data and no `split` it warns and runs `demo`, generated houses
    with English instructions only.

    ## Action Space

    `Discrete(6)`: stop, forward 0.25 m, left 30°, right 30°, look up 30°, look down 30°. The agent does not slide.

    ## Observation Space

    | Key | Value |
    |---|---|
    | `rgb` | (480, 640, 3), 79° wide, from 0.88 m |
    | `depth` | (480, 640, 1), 0.5 to 5 m |
    | `instruction` | (4096,), UTF-8 bytes unless there is a `tokenizer` |

    ## Starting State

    The episode's position and heading. The body is 0.88 m high, with a radius of 0.18 m, so its navmesh is baked from
    the mesh.

    ## Episode End

    It terminates when the agent stops, which is a success within 3 m of the goal. It is truncated after 500 steps.

    ## Arguments

    `split` is `val_unseen` by default. The suffix `_en` (en-US and en-IN), `_hi` or `_te` keeps one language; `_all` or
    none keeps all three, unless the protocol has a `language`.
    `roles` chooses `guide` (the default) and `follower` episodes. With both, a follower's episode
    that has a guide's id gets `-follower` appended.

    The protocols `navid`, `streamvln` and `internnav` are [R2R-CE's](R2R-CE.md#arguments), with its body and with
    sliding. StreamVLN publishes no config for RxR-CE. The other two differ from R2R-CE's as below. A split with another
    language's suffix, or `_all`, is obeyed, and the results list `language` as an override.

    | `protocol` | Files | Episodes | Budget |
    |---|---|---|---|
    | `navid` | `*navid_rxr.yaml` | English | `forced_stop_steps` is 500, so only stalls force a stop |
    | `internnav` | `vln_rxr.yaml` | English | 50,000 steps, of which 501 may be moves |
    """

    name = "RxR-CE"
    protocols = tuple(replace(protocol, instruction_length=_INSTRUCTION_BYTES) for protocol in _PROTOCOLS)
    sensors = (InstructionTokens,)
    family: ClassVar = DatasetFamily(
        name,
        usual_releases=("RxR_VLNCE_v0",),
        usual_split="val_unseen",
        how_to_get=VLN_CE_STEPS,
        multilingual=True,
        required_field="instruction",
        task_type="vln",
    )
    splits = BuiltInSplits(names=(DEMO,), default=DEMO, needs_house=True)

    @classmethod
    def sample_episode(cls, site: Site, rng: PortableRandom) -> Mapping[str, Any]:
        return RouteSampler(OFFICIAL, detour_share=0.5)(site, rng)
