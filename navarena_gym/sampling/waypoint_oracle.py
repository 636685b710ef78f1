"""The cost of every waypoint, found by trying each on the navmesh."""

import numpy as np

from navarena_gym.core.poses import lengths_along
from navarena_gym.core.waypoints import DISTANCES, HEADINGS, WAYPOINTS, whole_steps
from navarena_gym.sampling.oracle import Situation
from navarena_gym.sampling.route_oracle import SPACING, RouteOracle, nearest_goals

_LOOK_AHEAD = 3.5  # Metres along the route: beyond the longest move, so that none passes its target.
# What a metre walked adds to a cost. Below 1 a long move beats a short one, and above 0 it must gain to do so.
_WALKING = 0.45
_DEFLECTION = 0.6  # What each metre adds by which a wall moves the end. An agent cannot feel a slide.
_STOPPING_DISTANCE = 0.75  # R2R-CE's 3 m would teach an agent to stop a room early.
# At the route's end a stop is this much cheaper than any move, and at the edge of an area of goals hardly so.
_STOP_BONUS, _LEAST_STOP_BONUS = 0.6, 0.12


class WaypointOracle(RouteOracle):
    """Prices the waypoints of one episode: along its `reference_path`, or else along the shortest way."""

    # Long moves are coarse. A learner that is sent back from just short of a landmark learns to pace to and fro.
    _visiting_distance = 1.5

    def costs(self, situation: Situation) -> np.ndarray:
        """Return the metres of route that are left after each action, plus its penalties. A wrong stop is infinite."""
        if situation.goals is not self._goals:
            self._take_goals(situation)
        navmesh, now = situation.navmesh, situation.states[-1]
        target, beyond = self._target_and_rest(situation) if self._stages else (self._located_goals, 0.0)
        ends, walked, deflected = _try_moves(situation)
        left = nearest_goals(navmesh, np.vstack([now["position"], ends]), target)[0] + beyond
        costs = np.full(len(WAYPOINTS), np.inf, np.float32)
        costs[1:] = left[1:] + _WALKING * walked + _DEFLECTION * deflected
        if np.isinf(costs).all():  # There is no goal, or no way to one.
            costs[0] = 0
        elif self._stage >= len(self._stages) - 1 and now["distance"] < min(
            situation.protocol.success_distance, _STOPPING_DISTANCE
        ):
            costs[0] = costs.min() - max(_STOP_BONUS * (1 - left[0]), _LEAST_STOP_BONUS)
        return costs

    def _target_and_rest(self, situation: Situation) -> tuple[np.ndarray, float]:
        """Return the located point of the route to head for, and the length of the route beyond it."""
        self._note_visits(situation)
        stage, later = self._stages[self._stage], self._stages[self._stage + 1 :]
        index = min(self._nearest_on_stage(situation) + round(_LOOK_AHEAD / SPACING), len(stage.points) - 1)
        rest = np.vstack([stage.points[index:], *(one.points for one in later)])
        if len(rest) == 1 and situation.protocol.success_distance < situation.protocol.step_size:
            # The last step must end on a goal, which a step toward the route's end may miss.
            near = np.square(situation.goals - rest[0]).sum(axis=1) <= SPACING**2 / 4
            return situation.navmesh.locate(situation.goals[near] if near.any() else rest), 0.0
        return situation.navmesh.locate(rest[0]), float(lengths_along(rest)[-1])


def _try_moves(situation: Situation) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return where each move ends, the metres that it asks for, and how far that end is from where it aims."""
    protocol, now = situation.protocol, situation.states[-1]
    yaws, counts = now["yaw"] + HEADINGS, whole_steps(DISTANCES, protocol.step_size)
    strides = protocol.step_size * np.column_stack([-np.sin(yaws), np.zeros_like(yaws), -np.cos(yaws)])
    trail = [np.tile(now["position"], (len(yaws), 1))]
    for _ in range(counts[-1]):
        trail.append(situation.navmesh.step(trail[-1], trail[-1] + strides, protocol.allow_sliding))
    ends = np.stack(trail, axis=1)[:, counts]
    misses = now["position"] + strides[:, None] * counts[:, None] - ends
    walked = np.tile(counts * protocol.step_size, len(yaws))
    return ends.reshape(-1, 3), walked, np.hypot(misses[..., 0], misses[..., 2]).ravel()
