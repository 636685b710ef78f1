"""GOAT: several goals in turn, each a category, a description or an image."""

import functools
import itertools
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike

from navarena_gym.core.errors import SettingError
from navarena_gym.core.protocols import SUBTASK_STOP, Action, DiscreteAction
from navarena_gym.core.seeds import PortableRandom
from navarena_gym.datasets.episode import SUBGOAL_KINDS, Episode, Subgoal
from navarena_gym.datasets.habitat.goals import DROPPED_SUBTASKS
from navarena_gym.datasets.releases import DatasetFamily
from navarena_gym.metrics.navigation import path_scores
from navarena_gym.metrics.trajectory import Trajectory
from navarena_gym.sampling.open_vocabulary import SEEN, SYNONYMS, UNSEEN, sample_subgoals
from navarena_gym.sampling.site import Site
from navarena_gym.tasks import ovon
from navarena_gym.tasks.agents import Step
from navarena_gym.tasks.context import Context
from navarena_gym.tasks.goal_description import GoalDescription
from navarena_gym.tasks.goal_task import STEP_PENALTY, SUCCESS_BONUS
from navarena_gym.tasks.sensors.goals import ImageGoal, ImageGoalFieldOfView, InstructionTokens
from navarena_gym.tasks.sensors.odometry import ODOMETRY
from navarena_gym.tasks.sensors.sensor import EpisodeSensor
from navarena_gym.tasks.splits import BuiltInSplits
from navarena_gym.tasks.task import Outcome, Task

OFFICIAL = replace(ovon.OFFICIAL, subtask_stop=True, goal_size=(512, 512), instruction_length=512, max_steps=5000)


class _OfPresentGoal(EpisodeSensor):
    """Makes a sensor that reads an episode read the present subgoal instead. It gives zeros for one of another kind."""

    kinds: ClassVar[tuple[str, ...]] = SUBGOAL_KINDS

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._shown: list[Subgoal | None] = [None] * self.num_envs

    def reset(self, slot: int, episode: Episode) -> None:
        self._show(slot, episode, episode.subgoals[0])

    def observe(self) -> np.ndarray:
        for slot, episode in self._context.episodes.items():
            subgoal = episode.subgoals[min(self.task.subtask[slot], len(episode.subgoals) - 1)]
            if subgoal is not self._shown[slot]:
                self._show(slot, episode, subgoal)
        return super().observe()

    def _show(self, slot: int, episode: Episode, subgoal: Subgoal) -> None:
        self._readings[slot] = self.read(slot, _alone(episode, subgoal)) if subgoal.kind in self.kinds else 0
        self._shown[slot] = subgoal


def _alone(episode: Episode, subgoal: Subgoal) -> Episode:
    text = subgoal.description or subgoal.object_category
    return replace(episode, instruction=text, goal_view=subgoal.goal_view, subgoals=(subgoal,))


class _GoalKind(_OfPresentGoal):
    key, space = "goal_kind", Box(0, len(SUBGOAL_KINDS) - 1, (1,), np.int64)

    def read(self, slot: int, episode: Episode) -> ArrayLike:
        return SUBGOAL_KINDS.index(episode.subgoals[0].kind)


class _GoalText(_OfPresentGoal, InstructionTokens):
    kinds = ("object", "description")


class _GoalImage(_OfPresentGoal, ImageGoal):
    kinds = ("image",)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._described: list[dict[Subgoal, np.ndarray]] = [{} for _ in range(self.num_envs)]

    def reset(self, slot: int, episode: Episode) -> None:
        super().reset(slot, episode)
        self._described[slot].clear()

    def picture_of(self, slot: int, subgoal: Subgoal) -> np.ndarray:
        """Past goals are described at every step, so each is drawn once."""
        if subgoal not in (drawn := self._described[slot]):
            drawn[subgoal] = np.array(self.read(slot, _alone(self._context.episodes[slot], subgoal)))
        return drawn[subgoal].copy()


class _GoalFieldOfView(_OfPresentGoal, ImageGoalFieldOfView):
    kinds = ("image",)


class GOAT(Task):
    """Find five to ten objects in turn. Each is given as a category, as a description or as an image.

    ## Description

    It runs on generated houses or on the episodes of GOAT-Bench. The settings and the metrics are those of
    `config/tasks/goat_stretch_hm3d.yaml` and `goat_bench/measurements/nav.py` in Ram81/goat-bench. Any object of a
    category will do, and so will those of its `children_object_categories`. A description or an image means one.

    ## Action Space

    `Discrete(7)`: stop, forward 0.25 m, left 30°, right 30°, look up 30°, look down 30°, and
    `navarena_gym.SUBTASK_STOP`, which ends the present subtask and brings the next goal. The agent does not slide. In
    any other action space, the action that would stop ends the present subtask instead.

    ## Observation Space

    | Key | Value |
    |---|---|
    | `rgb` | (640, 360, 3), 42° wide, from 1.31 m |
    | `goal_kind` | int64 (1,): 0 for a category, 1 for a description and 2 for an image |
    | `instruction` | (512,), the category or the description, as [OVON gives it](OVON.md). Otherwise zeros |
    | `imagegoal` | (512, 512, 3), the image. Otherwise zeros |
    | `imagegoal_hfov` | (1,), its field of view in degrees. Otherwise zero |
    | `gps`, `compass` | (2,) and (1,), from the start of the whole episode |

    The benchmark gives its agents CLIP's embeddings of these goals. Here the agent gets the goals themselves.

    ## Rewards

    Progress toward the present goal, less 0.01 a step, plus 2.5 for each subtask that succeeds.

    ## Starting State

    The episode's position and heading, with [OVON's body](OVON.md#starting-state). Each later subtask starts where the
    one before it ended.

    ## Episode End

    A subtask succeeds if `SUBTASK_STOP` comes within 0.25 m of a view point of its goal. The episode terminates after
    the last subtask, or when the agent stops, which fails those that are left. It is truncated after 5,000 steps.
    With `success_on_arrival`, coming that near ends the subtask with success.

    | Metric | GOAT-Bench's name | Meaning |
    |---|---|---|
    | `success` | `partial_success` | The share of the subtasks that succeeded |
    | `spl`, `soft_spl` | `composite_spl`, `composite_softspl` | The mean over the subtasks, each from its own start |
    | `composite_success` | The same | Whether all succeeded, which is also `is_success` |
    | `object_success`, `description_success`, `image_success` | The same | The share of one kind, or 0 with none |

    The last `info["details"]["subtasks"]` lists each subtask's `kind`, `category`, `success`, `spl`, `soft_spl` and
    `steps`. A run's records have it under `task_details`. As in GOAT-Bench, a description of more than 55 words is left
    out of its episode, and counts as a failure.

    ## Arguments

    `dataset="hm3d/v1"` runs the published
    episodes from `datasets/goat_bench/`. The built-in splits have [OVON's houses and categories](OVON.md#arguments).
    """

    protocols = (OFFICIAL,)
    sensors = (_GoalKind, _GoalText, _GoalImage, _GoalFieldOfView, *ODOMETRY)
    family: ClassVar = DatasetFamily(
        "GOAT",
        parents=("goat_bench", ""),
        usual_split="val_unseen",
        how_to_get="The episodes are linked from https://github.com/Ram81/goat-bench.",
        required_field="subgoals",
    )
    splits = BuiltInSplits(
        names=ovon.SPLITS,
        needs_house=True,
        samplers={
            "val_seen_synonyms": functools.partial(sample_subgoals, SYNONYMS),
            "val_unseen": functools.partial(sample_subgoals, UNSEEN),
        },
    )

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        if not (self.protocol.subtask_stop or self.protocol.success_on_arrival):
            raise SettingError(f"{self.name} needs subtask_stop or success_on_arrival, or else no subtask could end")
        # For each subtask that has ended, the step count and the distance to its goal at that moment.
        self._ends: list[list[tuple[int, float]]] = [[] for _ in range(self.num_envs)]
        self.subtask = np.zeros(self.num_envs, int)

    @classmethod
    def sample_episode(cls, site: Site, rng: PortableRandom) -> Mapping[str, Any]:
        return sample_subgoals(SEEN, site, rng)

    def reset(self, slot: int, episode: Episode) -> None:
        self.subtask[slot], self._ends[slot] = 0, []

    def step(self, step: Step) -> Outcome:
        distance, radius = step.distance, self.protocol.success_distance
        with np.errstate(invalid="ignore"):
            progress = np.nan_to_num(step.previous_distance - distance, posinf=0, neginf=0)
        is_near = distance < radius
        moves_on = step.active & ((step.action == SUBTASK_STOP) | (is_near & self.protocol.success_on_arrival))
        self.subtask += moves_on
        terminated, success = step.stopped, np.zeros(self.num_envs, bool)
        for slot in np.flatnonzero(moves_on).tolist():
            episode, ends = self._context.episodes[slot], self._ends[slot]
            ends.append((step.step_count.item(slot), distance.item(slot)))
            if len(ends) < len(episode.subgoals):
                self.set_goals(slot, episode.subgoals[len(ends)].goals)
            else:
                terminated[slot], success[slot] = (
                    True,
                    sum(left < radius for _, left in ends) == len(_kinds_of(episode)),
                )
        return Outcome(progress - STEP_PENALTY + SUCCESS_BONUS * (moves_on & is_near), terminated, success)

    def details(self, slot: int, trajectory: Trajectory) -> Mapping[str, Any]:
        walked = np.append(0, np.linalg.norm(np.diff(trajectory.positions.astype(float), axis=0), axis=1).cumsum())
        subtasks, start = [], 0
        for subgoal, ending in itertools.zip_longest(self._context.episodes[slot].subgoals, self._ends[slot]):
            scores = {"success": 0.0, "spl": 0.0, "soft_spl": 0.0}
            end, at_end = ending or (len(trajectory.actions), math.inf)
            if ending and math.isfinite(at_start := float(trajectory.distances[start])):
                success = at_end < trajectory.success_distance
                scores = path_scores(success, at_start, at_end, float(walked[end] - walked[start]))
            subtasks.append({"kind": subgoal.kind, "category": subgoal.object_category, **scores, "steps": end - start})
            start = end
        return {"subtasks": subtasks}

    def metrics(self, slot: int, trajectory: Trajectory) -> Mapping[str, float]:
        subtasks, kinds = self.details(slot, trajectory)["subtasks"], _kinds_of(self._context.episodes[slot])
        metrics = {name: sum(one[name] for one in subtasks) / len(kinds) for name in ("success", "spl", "soft_spl")}
        metrics["composite_success"] = float(metrics["success"] == 1)
        for kind in SUBGOAL_KINDS:
            successes = sum(one["success"] for one in subtasks if one["kind"] == kind)
            metrics[f"{kind}_success"] = successes / max(kinds.count(kind), 1)
        return {**metrics, **super().metrics(slot, trajectory)}

    def describe_goals(self, slot: int) -> list[GoalDescription]:
        subgoals, ends = self._context.episodes[slot].subgoals, self._ends[slot]
        camera = next((sensor for sensor in self._context.sensors if isinstance(sensor, _GoalImage)), None)
        return [
            GoalDescription(
                words=subgoal.description if subgoal.kind == "description" else None,
                category=subgoal.object_category if subgoal.kind == "object" else None,
                picture=camera.picture_of(slot, subgoal) if camera and subgoal.kind == "image" else None,
                number=place + 1,
                count=len(subgoals),
                success=ends[place][1] < self.protocol.success_distance if place < len(ends) else None,
            )
            for place, subgoal in enumerate(subgoals[: len(ends) + 1])
        ]

    def oracle_action(self, slot: int) -> DiscreteAction:
        action = super().oracle_action(slot)
        return SUBTASK_STOP if action == Action.STOP else action


def _kinds_of(episode: Episode) -> list[str]:
    """The kind of each subtask that counts, with those that the episode's file lists and the loader dropped."""
    dropped = ["description"] * (episode.details or {}).get(DROPPED_SUBTASKS, 0)
    return [subgoal.kind for subgoal in episode.subgoals] + dropped
