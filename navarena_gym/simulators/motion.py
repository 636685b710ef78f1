"""The kernel that moves a batch of agents over their navmeshes."""

import math
from typing import Any

import numpy as np

from navarena_gym.kernels.decorators import as_index, inlined, step_kernel
from navarena_gym.kernels.packed import array_at
from navarena_gym.navmesh.geometry import as_point, displaced, distance, store_point
from navarena_gym.navmesh.goals import GOAL, nearest_goal
from navarena_gym.navmesh.layout import open_surface
from navarena_gym.navmesh.searching import new_scratch
from navarena_gym.navmesh.stepping import fell_short, step

# Where a slot's navmesh and goals lie in memory.
SURROUNDINGS = np.dtype([("navmesh", np.int64), ("goals", np.int64), ("goal_bytes", np.int64)])


@step_kernel
def move_agents(
    share: int, shares: int, agents: np.ndarray, motions: np.ndarray, surroundings: np.ndarray, sliding: bool
) -> None:
    """Also measures the distance of each agent that moved, or whose distance is NaN because it was just placed."""
    scratch = new_scratch(as_index(0))
    for slot in range(len(agents) * share // shares, len(agents) * (share + 1) // shares):
        agent, motion = agents[slot], motions[slot]
        if not motion.active:
            continue
        agent.collided = False
        walks, unmeasured = motion.forward != 0 or motion.left != 0, np.isnan(agent.distance)
        if walks or unmeasured:
            surface = open_surface(surroundings[slot].navmesh)
            if len(scratch.seen) < len(surface.polygons):
                scratch = new_scratch(len(surface.polygons))
            start = end = as_point(agent.position)
            if walks:
                target = displaced(start, agent.yaw, motion.forward, motion.left)
                end = step(surface, scratch, start, target, sliding)
                agent.collided = fell_short(start, target, end)
                store_point(agent.position, end)
            moved = distance(start, end)
            if moved > 0 or unmeasured:
                goals = array_at(surroundings[slot].goals, surroundings[slot].goal_bytes, GOAL)
                agent.distance = nearest_goal(surface, scratch, goals, end, moved)[0]
        agent.yaw, agent.tilt = _wrapped(agent.yaw + motion.turn), _wrapped(agent.tilt + motion.tilt)


@inlined
def _wrapped(angle: Any) -> Any:
    return angle if abs(angle) <= math.pi else (angle + math.pi) % math.tau - math.pi
