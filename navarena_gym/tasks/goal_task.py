"""Habitat's rules for reaching a goal, which every built-in task shares."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from navarena_gym.core.protocols import Action
from navarena_gym.core.seeds import PortableRandom
from navarena_gym.datasets.releases import DatasetFamily
from navarena_gym.kernels.decorators import step_kernel
from navarena_gym.metrics.navigation import navigation_metrics
from navarena_gym.metrics.trajectory import Trajectory
from navarena_gym.sampling.point_goals import sample_point_goal
from navarena_gym.sampling.site import Site
from navarena_gym.tasks.agents import Step
from navarena_gym.tasks.task import Outcome, Task

STEP_PENALTY = 0.01
SUCCESS_BONUS = 2.5
_STOP = int(Action.STOP)


class GoalTask(Task, abstract=True):
    """A task that succeeds when the agent stops within `success_distance` of any of the episode's goals.

    With `success_on_arrival` no stop is needed. The reward is the progress in geodesic distance, less 0.01 a primitive
    step, plus 2.5 for success. The metrics are those that navigation papers report. Sampled episodes end at a point.
    """

    family: ClassVar = DatasetFamily("", required_field="goals")

    @classmethod
    def sample_episode(cls, site: Site, rng: PortableRandom) -> Mapping[str, Any]:
        return sample_point_goal(site, rng)

    def step(self, step: Step) -> Outcome:
        context, outcome = self._context, step.outcome
        if type(self).step is not GoalTask.step:  # A subclass may keep what it is given.
            outcome = Outcome(*map(np.empty_like, outcome))
        radius, on_arrival = float(context.protocol.success_distance), context.protocol.success_on_arrival
        _judge(step.records, step.motions, context.history.progress, radius, on_arrival, *outcome)
        return outcome

    def metrics(self, slot: int, trajectory: Trajectory) -> Mapping[str, float]:
        return navigation_metrics(trajectory)


@step_kernel
def _judge(
    agents: np.ndarray,
    motions: np.ndarray,
    progress: np.ndarray,
    success_distance: float,
    success_on_arrival: bool,
    reward: np.ndarray,
    terminated: np.ndarray,
    success: np.ndarray,
) -> None:
    for slot in range(len(agents)):
        gained = float(progress[slot].previous_distance) - float(agents[slot].distance)
        is_near = agents[slot].distance < success_distance
        terminated[slot] = motions[slot].action == _STOP or (success_on_arrival and is_near)
        success[slot] = terminated[slot] and is_near
        reward[slot] = (gained if np.isfinite(gained) else 0) - STEP_PENALTY + SUCCESS_BONUS * success[slot]
