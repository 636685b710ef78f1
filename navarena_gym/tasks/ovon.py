"""Open-vocabulary ObjectNav."""

import functools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

from navarena_gym.core.seeds import PortableRandom
from navarena_gym.datasets.releases import DatasetFamily
from navarena_gym.sampling.open_vocabulary import SEEN, SYNONYMS, UNSEEN, sample_named_goal
from navarena_gym.sampling.site import Site
from navarena_gym.tasks import objectnav
from navarena_gym.tasks.goal_task import GoalTask
from navarena_gym.tasks.sensors.goals import CategoryText
from navarena_gym.tasks.sensors.odometry import ODOMETRY
from navarena_gym.tasks.splits import BuiltInSplits

OFFICIAL = replace(objectnav.OVON, name="official")
DAGGER = replace(OFFICIAL, name="dagger", allow_sliding=True)
SPLITS = ("train", "val_seen", "val_seen_synonyms", "val_unseen")


class OVON(GoalTask):
    """Find any object of a category that is named in free text, and that training may never have asked for.

    ## Description

    It runs on generated houses or on the episodes of HM3D-OVON. The settings are those of
    `config/tasks/objectnav_stretch_hm3d.yaml` and `config/experiments/` in naokiyokoyama/ovon. The objects of an
    episode's `children_object_categories` are goals too, so a desk may do for a table.

    ## Action Space

    `Discrete(6)`: stop, forward 0.25 m, left 30°, right 30°, look up 30°, look down 30°. The agent slides along
    walls only under `protocol="dagger"`.

    ## Observation Space

    | Key | Value |
    |---|---|
    | `rgb` | (640, 360, 3), 42° wide, from 1.31 m |
    | `instruction` | (64,), the category in UTF-8 bytes or your `tokenizer`'s ids. `info` has it as `object_category` |
    | `gps`, `compass` | (2,) and (1,) |

    The benchmark has no depth camera. `sensors=["rgb", "depth"]` adds one with the same lens, from 0.5 to 5 m.

    ## Starting State

    The episode's position and heading. The body is 1.41 m high, with a radius of 0.17 m. Its navmesh is baked with a
    `cell_height` of 0.05 m and a `max_climb` of 0.1 m, which keeps it off the stairs of generated houses.

    ## Episode End

    It terminates when the agent stops, which is a success within 0.25 m of any view point of any goal object. It is
    truncated after 500 steps.

    ## Arguments

    `dataset="hm3d"` or `"hm3d/v1"` runs
    the published episodes from `datasets/ovon/`, whose splits have the same names as the built-in ones.

    | Built-in `split` | Houses | Categories |
    |---|---|---|
    | `train` | The training houses | 30 |
    | `val_seen` | Training houses | The same 30 |
    | `val_seen_synonyms` | Training houses | 15 of those under other names, such as `couch` |
    | `val_unseen` (the default) | Unseen ones | 16 others |

    The repository's experiments differ in whether the agent slides, so compare a score with those of its own row.

    | `protocol` | Slides | Files in `config/experiments/` |
    |---|---|---|
    | `official` | No | `rnn_rl.yaml`, `transformer_rl.yaml` and their `_finetune` versions |
    | `dagger` | Yes | `rnn_dagger.yaml` and `transformer_dagger.yaml` |

    Its README evaluates the released DAgRL weights with a DAgger config, and its scripts in `scripts/eval/` that set
    sliding turn it off.
    """

    protocols = (OFFICIAL, DAGGER)
    sensors = (CategoryText, *ODOMETRY)
    family: ClassVar = DatasetFamily(
        "OVON",
        parents=("ovon", ""),
        usual_split="val_unseen",
        how_to_get="The episodes are linked from https://github.com/naokiyokoyama/ovon.",
        required_field="object_category",
        task_type="objectnav",
    )
    splits = BuiltInSplits(
        names=SPLITS,
        needs_house=True,
        samplers={
            "val_seen_synonyms": functools.partial(sample_named_goal, SYNONYMS),
            "val_unseen": functools.partial(sample_named_goal, UNSEEN),
        },
    )

    @classmethod
    def sample_episode(cls, site: Site, rng: PortableRandom) -> Mapping[str, Any]:
        return sample_named_goal(SEEN, site, rng)
