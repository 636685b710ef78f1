"""Habitat's greedy follower. It is the teacher in DAgger, so it must choose Habitat's actions, faults and all.

A plan is some turns one way and then a step forward. Each plan is scored by the geodesic distance that it gains, in
step lengths, less the costs below, and the best is taken.
"""

import enum
import itertools
import math
from collections import deque
from typing import Any

import numpy as np

from navarena_gym.core.settings import check_number
from navarena_gym.dropin.rotations import as_point
from navarena_gym.dropin.sim.agent import Agent
from navarena_gym.dropin.sim.errors import GreedyFollowerError
from navarena_gym.dropin.sim.pathfinder import PathFinder, ShortestPath
from navarena_gym.dropin.sim.scene_graph import SceneNode
from navarena_gym.dropin.sim.trial_steps import Outcome, copy_of, try_steps


class GreedyFollowerCodes(enum.IntEnum):
    """The keys of a follower's `action_mapping`."""

    ERROR = -2
    STOP = -1
    FORWARD = 0
    LEFT = 1
    RIGHT = 2


_Plan = list[GreedyFollowerCodes]
_, _STOP, _FORWARD, _LEFT, _RIGHT = GreedyFollowerCodes
_CONTROLS = {_FORWARD: "move_forward", _LEFT: "turn_left", _RIGHT: "turn_right"}
_TURN_COST, _COLLISION_COST, _NEAR_WALL_COST = 0.0125, 0.25, 0.05
_NEAR_WALL = float(np.float32(0.2))  # Metres.
_GOOD_ENOUGH = 0.99  # No more turns are tried once a plan scores above this.
_MOST_ACTIONS = 5000


class GreedyGeodesicFollower:
    """Chooses the actions that take an agent to a goal.

    Args:
        pathfinder: Measures distances.
        agent: Must have one action each for the controls `move_forward`, `turn_left` and `turn_right`.
        goal_radius: The geodesic distance at which to stop. By default, three quarters of a step.
        stop_key: What to return on arrival.
        forward_key: What to return for a step. By default, the key of the agent's `move_forward` action.
        left_key: The same for a left turn.
        right_key: The same for a right turn.
        fix_thrashing: Whether to carry a whole plan through after turning left and right by turns for too long.
        thrashing_threshold: How many turns that is.
    """

    def __init__(
        self,
        pathfinder: PathFinder,
        agent: Agent,
        goal_radius: float | None = None,
        *,
        stop_key: Any = None,
        forward_key: Any = None,
        left_key: Any = None,
        right_key: Any = None,
        fix_thrashing: bool = True,
        thrashing_threshold: int = 16,
    ) -> None:
        self.pathfinder, self.agent = pathfinder, agent
        self.action_mapping, self._specs = {_STOP: stop_key}, {}
        for (code, control), chosen_key in zip(_CONTROLS.items(), (forward_key, left_key, right_key)):
            keys = [key for key, action in agent.agent_config.action_space.items() if action.name == control]
            if len(keys) != 1:
                raise AssertionError(f"The follower needs one action whose control is {control}, but has {len(keys)}")
            self.action_mapping[code] = keys[0] if chosen_key is None else chosen_key
            self._specs[control] = agent.agent_config.action_space[keys[0]].actuation
            check_number(f"the amount of {control}", self._specs[control].amount)
        self.forward_spec, self.left_spec, self.right_spec = self._specs.values()
        self.goal_radius = 0.75 * self.forward_spec.amount if goal_radius is None else goal_radius
        self._turn_counts = _turn_counts(math.radians(self.left_spec.amount))
        self._fix_thrashing = fix_thrashing
        self._recent: deque[GreedyFollowerCodes] = deque(maxlen=thrashing_threshold)
        self._path = ShortestPath()
        self.reset()

    def reset(self) -> None:
        """Forget the actions so far. A new goal does this by itself."""
        self.last_goal: Any = None
        self._recent.clear()
        self._committed: _Plan = []

    def next_action_along(self, goal_pos: Any) -> Any:
        """Return the key of the action to take now, or `stop_key` on arrival.

        Raises:
            GreedyFollowerError: The goal cannot be reached, or no plan is any good.
        """
        goal = as_point(goal_pos)
        if self.last_goal is None or (goal != self.last_goal and not np.allclose(goal, self.last_goal)):
            self.reset()
            self.last_goal = goal
        if not self._committed:
            self._path.requested_end = goal
            plan = self._best_plan(self.agent.scene_node)
            self._committed = plan if self._fix_thrashing and self._is_thrashing() else plan[:1]
        self._recent.append(self._committed.pop(0))
        return self.action_mapping[self._recent[-1]]

    def find_path(self, goal_pos: Any) -> list[Any]:
        """Return the keys of all the actions to the goal, ending with `stop_key`. The agent does not move.

        Raises:
            GreedyFollowerError: The goal cannot be reached, or not within 5,000 actions.
        """
        self.reset()
        self._path.requested_end = goal_pos
        node, actions = copy_of(self.agent.scene_node), _Plan()
        while len(actions) < _MOST_ACTIONS:
            plan = self._best_plan(node)
            actions += plan
            if plan == [_STOP]:
                return [self.action_mapping[action] for action in actions]
            for control in map(_CONTROLS.__getitem__, plan):
                self.agent.controls.action(node, control, self._specs[control], apply_filter=True)
        raise GreedyFollowerError(f"The follower did not reach {as_point(goal_pos)} in {_MOST_ACTIONS:,} actions")

    def _is_thrashing(self) -> bool:
        alternates = all({a, b} == {_LEFT, _RIGHT} for a, b in itertools.pairwise(self._recent))
        return len(self._recent) == self._recent.maxlen and alternates

    def _best_plan(self, node: SceneNode) -> _Plan:
        remaining = self._distance_from(node)
        if remaining == math.inf:
            raise GreedyFollowerError(f"There is no way from {node.xyz} to {as_point(self._path.requested_end)}")
        if remaining < self.goal_radius:
            return [_STOP]
        best_plan, best_score = None, -_COLLISION_COST
        trials = try_steps(self.pathfinder, self.agent.controls, self._specs, node, self._path, self._turn_counts)
        for count, outcomes in enumerate(trials):
            for turn, outcome in zip((_LEFT, _RIGHT), outcomes):
                score = self._score(outcome, remaining) - _TURN_COST * count
                if score > best_score:
                    best_plan, best_score = [turn] * count + [_FORWARD], score
            if best_score > _GOOD_ENOUGH:
                break
        if best_plan is None:
            raise GreedyFollowerError(f"No step from {node.xyz} leads toward {as_point(self._path.requested_end)}")
        return best_plan

    def _score(self, outcome: Outcome, remaining: float) -> float:
        gain = (remaining - outcome.distance) / self.forward_spec.amount
        return gain - _COLLISION_COST * outcome.collided - _NEAR_WALL_COST * (outcome.clearance < _NEAR_WALL)

    def _distance_from(self, node: SceneNode) -> float:
        self._path.requested_start = node.xyz
        self.pathfinder.find_path(self._path)
        return self._path.geodesic_distance


def _turn_counts(turn: float) -> int:
    """Return one more than the most turns in a plan. They add up to less than half a circle, as summed in `float32`."""
    count, total = 0, 0.0
    while total < math.pi:
        count, total = count + 1, float(np.float32(total + turn))
    return count
