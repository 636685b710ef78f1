"""R2R-CE."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

from navarena_gym.core.protocols import Protocol
from navarena_gym.core.seeds import PortableRandom
from navarena_gym.datasets.releases import VLN_CE_STEPS, DatasetFamily
from navarena_gym.sampling.instructions import vocabulary
from navarena_gym.sampling.routes import RouteSampler
from navarena_gym.sampling.site import Site
from navarena_gym.tasks.goal_task import GoalTask
from navarena_gym.tasks.sensors.goals import InstructionTokens
from navarena_gym.tasks.splits import DEMO, BuiltInSplits

_VGA = (480, 640)

OFFICIAL = Protocol()
# The settings of three projects whose scores are often compared with the official ones.
NAVID = Protocol("navid", rgb_size=_VGA, depth_size=_VGA, turn_angle=30.0, forced_stop_steps=400, forced_stop_stalls=25)
STREAMVLN = Protocol("streamvln", rgb_size=_VGA, depth_size=_VGA, hfov=79.0, gps_compass=True)
# Its loop runs while a count that starts at 0 is at most 500, and does not count looking up or down.
INTERNNAV = replace(STREAMVLN, name="internnav", tilt_angle=15.0, max_steps=5000, max_moves=501)
PAPERS = (NAVID, STREAMVLN, INTERNNAV)
_CAMERA_AND_STEPS = (
    *("rgb_size", "depth_size", "hfov", "depth_hfov", "camera_height", "camera_tilt", "depth_range"),
    *("step_size", "turn_angle"),
)


def under_paper(protocol: Protocol, paper: Protocol) -> Protocol:
    """Return another task's `protocol` with a `paper`'s name, camera and steps. Its body and its rules stay."""
    taken = {name: getattr(paper, name) for name in ("name", *_CAMERA_AND_STEPS)}
    return replace(protocol, tilt_angle=paper.tilt_angle or protocol.tilt_angle, **taken)


class R2RCE(GoalTask):
    """Follow an English instruction through a Matterport3D scan, and stop where it ends.

    ## Description

    This is the benchmark of Krantz et al. (2020), on the Room-to-Room data of Anderson et al. (2018). It needs
    [the episodes and the scenes](../data.md). With no data and no `split` it warns and runs `demo`, generated houses
    whose scores are not R2R-CE's.

    ## Action Space

    `Discrete(4)`: stop, forward 0.25 m, left 15°, right 15°. The agent slides along walls.

    ## Observation Space

    | Key | Value |
    |---|---|
    | `rgb` | (224, 224, 3), 90° wide, from 1.25 m |
    | `depth` | (256, 256, 1), 0 to 10 m |
    | `instruction` | (200,), ids of the dataset's vocabulary |

    ## Starting State

    The episode's position and heading, as written. The body is 1.5 m high, with a radius of 0.1 m.

    ## Episode End

    It terminates when the agent stops, which is a success within 3 m of the goal. It is truncated after 500 steps.

    ## Arguments

    `split` is `val_unseen` by default. The `test` split has no goals, and so no metrics. Unless `dataset` names a
    release, the first found of `R2R_VLNCE_v1-3_preprocessed`, `R2R_VLNCE_v1-3`, `R2R_VLNCE_v1-2_preprocessed` and
    `R2R_VLNCE_v1-2` is used.

    Papers use different settings, so their scores are comparable only under the same `protocol`. Results record it.

    | `protocol` | RGB; depth (width x height) | Field of view | Turn | Look | `gps` and `compass` |
    |---|---|---|---|---|---|
    | `official` | 224x224; 256x256 | 90° | 15° | | |
    | `navid` | 640x480 both | 90° | 30° | | |
    | `streamvln` | 640x480 both | 79° | 15° | | Yes |
    | `internnav` | 640x480 both | 79° | 15° | 15° | Yes |

    | `protocol` | Repository | File |
    |---|---|---|
    | `official` | jacobkrantz/VLN-CE | `habitat_extensions/config/vlnce_task.yaml` |
    | `navid` | jzhzhang/NaVid-VLN-CE | `VLN_CE/habitat_extensions/config/vlnce_task_navid_r2r.yaml` |
    | `streamvln` | InternRobotics/StreamVLN | `config/vln_r2r.yaml` |
    | `internnav` | InternRobotics/InternNav | `scripts/eval/configs/vln_r2r.yaml` |

    `internnav` has two budgets. Its config allows 5,000 steps. Its loop, in `habitat_vln_evaluator.py`, ends after 501
    actions other than looking up and down, which is `max_moves` here. InternNav reports `ndtw_exact` as its nDTW.

    `navid` forces a stop, as the loop in `navid_agent.py` does with the limits of `navid_r2r.yaml`: after more than 400
    steps, or after more than 25 in a row that leave the distance to the goal as it was. That stop can be a success.
    NaVid's config has no depth camera.
    """

    name = "R2R-CE"
    protocols = (OFFICIAL, *PAPERS)
    sensors = (InstructionTokens,)
    family: ClassVar = DatasetFamily(
        name,
        usual_releases=(
            "R2R_VLNCE_v1-3_preprocessed",
            "R2R_VLNCE_v1-3",
            "R2R_VLNCE_v1-2_preprocessed",
            "R2R_VLNCE_v1-2",
        ),
        usual_split="val_unseen",
        how_to_get=VLN_CE_STEPS,
        required_field="instruction",
        task_type="vln",
    )
    splits = BuiltInSplits(names=(DEMO,), default=DEMO, needs_house=True, vocabulary=vocabulary())

    @classmethod
    def sample_episode(cls, site: Site, rng: PortableRandom) -> Mapping[str, Any]:
        return RouteSampler(OFFICIAL)(site, rng)
