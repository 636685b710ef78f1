"""Walks up to what may be the goal, takes a closer look, and stops or sets it aside."""

import math

import numpy as np

from navarena_agents.scripted.evidence import Candidate, Evidence
from navarena_agents.scripted.navigator import Navigator
from navarena_agents.scripted.planner import Spot, spot_of
from navarena_agents.scripted.stopping import best_stop
from navarena_gym import Action

_SLACK = 1.2  # Metres. Places to stop at are compared as far as this detour from the last choice.
# Steps and turns are too coarse to reach a given spot, so the longer it tries from close by, the less it insists.
_TOLERANCE, _TOLERANCE_A_TRY, _CLOSE_BY = 0.1, 0.1, 6


class Approach:
    """Chooses among the evidence's candidates, and goes to the nearest.

    Args:
        navigator: The agent's body and map.
        evidence: What the detector has seen.
        small: Whether furniture can hide the goal.

    Attributes:
        target: The place that it is walking to, if there is any.
        inspecting: Whether that is for a closer look at something uncertain.
    """

    def __init__(self, navigator: Navigator, evidence: Evidence, small: bool) -> None:
        self._navigator, self._evidence, self._small = navigator, evidence, small
        self.target: Spot | None = None
        self.inspecting, self._tries, self._retry_at = False, 0, 0

    def act(self, explored: bool, out_of_time: bool) -> Action | None:
        """Return the next action, or None if nothing that can be reached is worth going to.

        Args:
            explored: Whether the whole scene has been viewed, so that a likely candidate will do.
            out_of_time: Whether the budget is nearly spent, so that any will.
        """
        navigator, world, planner = self._navigator, self._navigator.world, self._navigator.planner
        chosen, settled = self._choose(explored, out_of_time)
        last, self.target, self.inspecting = self.target, None, False
        if not chosen or navigator.steps < self._retry_at:
            return None
        if not last or planner.find(world, last, _SLACK) is None:
            planner.survey(world, optimistic=True)
        points = np.concatenate([candidate.points for candidate in chosen])
        node, cost, cost_here = best_stop(world, planner.nodes, points, self._small)
        if cost == np.inf:
            self._retry_at = 0 if last else navigator.steps + 8
            return None
        self.target, self.inspecting = spot_of(planner.nodes[node]), not settled
        self._tries = self._tries + 1 if len(planner.path(node)) < _CLOSE_BY else max(self._tries - 1, 0)
        good_enough = cost_here < cost + _TOLERANCE + _TOLERANCE_A_TRY * max(self._tries - 3, 0)
        if not good_enough and (action := navigator.follow(node)) is not None:
            return action
        if cost_here == np.inf:
            return None
        if settled:
            return Action.STOP
        nearest = min(chosen, key=lambda one: np.hypot(*(one.points[:, :2] - world.place).T).min())
        down, across = nearest.points[:, :2].mean(axis=0) - world.place
        if (turn := navigator.turn_to(math.atan2(across, down))) is None:
            self._evidence.doubt(nearest)
            self.target, self._tries = None, 0
        return turn

    def _choose(self, explored: bool, out_of_time: bool) -> tuple[list[Candidate], bool]:
        """The candidates to go to, and whether to stop on getting there."""
        candidates = self._evidence.candidates()
        if certain := [one for one in candidates if one.certain]:
            return certain, True
        if candidates and (explored or out_of_time):
            best = max(candidates, key=lambda one: one.confidence**4 * math.sqrt(min(one.mass, 3)))
            if out_of_time or (best.confidence > 0.6 and best.mass > 0.5):
                return [best], True
        return [one for one in candidates if one.plausible], False
