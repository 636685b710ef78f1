"""The steps that the greedy follower tries: straight ahead, and then after one turn, two turns and so on, each way.

Any controls can be tried one action at a time. DAgger asks at every step, so for the standard controls one kernel
gives the same outcomes.
"""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from navarena_gym.dropin import rotations
from navarena_gym.dropin.sim.controls import LookLeft, LookRight, MoveForward, ObjectControls
from navarena_gym.dropin.sim.pathfinder import SAME_POINT, PathFinder, ShortestPath
from navarena_gym.dropin.sim.registry import registry
from navarena_gym.dropin.sim.scene_graph import SceneNode
from navarena_gym.kernels.decorators import kernel
from navarena_gym.navmesh.batch_queries import find_nearest_wall
from navarena_gym.navmesh.geometry import INFINITY, as_point, squared_distance, store_point
from navarena_gym.navmesh.goals import nearest_goal
from navarena_gym.navmesh.layout import open_surface
from navarena_gym.navmesh.searching import new_scratch
from navarena_gym.navmesh.stepping import fell_short, step

WALL_REACH = 0.4  # Metres.
_STANDARD_CONTROLS = {"move_forward": MoveForward, "turn_left": LookLeft, "turn_right": LookRight}
_TURNS = ("turn_left", "turn_right")


class Outcome(NamedTuple):
    """How a step ends: the geodesic distance to the goal, whether it collided, and the distance to a wall."""

    distance: float
    collided: bool
    clearance: float


def try_steps(
    pathfinder: PathFinder,
    controls: ObjectControls,
    specs: dict[str, Any],
    node: SceneNode,
    path: ShortestPath,
    counts: int,
) -> Iterator[list[Outcome]]:
    """Yield the outcomes of a step after no turn, and then after each number of left and right turns below `counts`."""
    sliding = _standard_sliding(pathfinder, controls)
    turned = [copy_of(node), copy_of(node)]
    if sliding is not None and all(specs[turn].constraint is None for turn in _TURNS):
        start, navmesh = np.array(turned[0].xyz, np.float32), pathfinder.navmesh
        steps = _local_steps(
            specs["move_forward"].amount, specs["turn_left"].amount, specs["turn_right"].amount, counts
        )
        offsets = (steps @ rotations.as_rows(turned[0].xyzw).T).astype(np.float32)
        outcomes = np.empty((counts, 2, 3), np.float32)
        _try_standard_steps(navmesh.address, start, offsets, sliding, path.located_ends(navmesh), outcomes)
        for count, pair in enumerate(outcomes.tolist()):
            yield list(map(Outcome._make, pair[: count + 1]))
        return
    for count in range(counts):
        yield [_try_step(pathfinder, controls, specs, copy_of(facing), path) for facing in turned[: count + 1]]
        for turn, facing in zip(_TURNS, turned):
            controls.action(facing, turn, specs[turn], apply_filter=True)


def copy_of(node: SceneNode) -> SceneNode:
    """Return a node with no parent, at the same pose in the world."""
    copy = SceneNode()
    copy.xyz, copy.xyzw = node.world_pose()
    return copy


def _try_step(
    pathfinder: PathFinder, controls: ObjectControls, specs: dict[str, Any], node: SceneNode, path: ShortestPath
) -> Outcome:
    collided = controls.action(node, "move_forward", specs["move_forward"], apply_filter=True)
    path.requested_start = node.xyz
    pathfinder.find_path(path)
    return Outcome(path.geodesic_distance, collided, pathfinder.distance_to_closest_obstacle(node.xyz, WALL_REACH))


def _standard_sliding(pathfinder: PathFinder, controls: ObjectControls) -> bool | None:
    """Return whether steps slide, or None if the user has replaced any part of how the agent moves."""
    if type(controls) is not ObjectControls or type(pathfinder) is not PathFinder:
        return None
    for name, control in _STANDARD_CONTROLS.items():
        if type(registry.get_move_fn(name)) is not control:
            return None
    move_filter: Any = controls.move_filter_fn
    if move_filter in (pathfinder.try_step, pathfinder.try_step_no_sliding):
        return move_filter == pathfinder.try_step
    # A subclass's own `step_filter` has its own module. The simulator's imports this one, so it is known by name.
    is_simulators = getattr(move_filter, "__module__", None) == "navarena_gym.dropin.sim.simulator"
    if is_simulators and move_filter.__self__.pathfinder is pathfinder:
        return bool(move_filter.__self__.config.sim_cfg.allow_sliding)
    return None


@functools.lru_cache(maxsize=16)
def _local_steps(length: float, left: float, right: float, counts: int) -> np.ndarray:
    """Return the (counts, 2, 3) steps after each number of left and right turns, in the frame before any turn."""
    yaws = np.radians(np.arange(counts)[:, None] * [left, -right])
    return -length * np.stack([np.sin(yaws), np.zeros_like(yaws), np.cos(yaws)], axis=-1)


@kernel
def _try_standard_steps(
    address: int, position: np.ndarray, offsets: np.ndarray, sliding: bool, goals: np.ndarray, outcomes: np.ndarray
) -> None:
    surface = open_surface(address)
    scratch = new_scratch(len(surface.polygons))
    start, reached, wall = as_point(position), np.empty(3, np.float32), np.empty((2, 3), np.float32)
    for count in range(len(offsets)):
        for side in range(min(count + 1, 2)):
            offset, outcome = offsets[count, side], outcomes[count, side]
            target = (start[0] + offset[0], start[1] + offset[1], start[2] + offset[2])
            end = step(surface, scratch, start, target, sliding)
            store_point(reached, end)
            is_there = squared_distance(end, as_point(goals[0]["snapped"])) < SAME_POINT**2
            outcome[0] = 0 if is_there else nearest_goal(surface, scratch, goals, end, INFINITY)[0]
            outcome[1] = fell_short(start, target, end)
            outcome[2] = find_nearest_wall(address, reached, WALL_REACH, wall)
        start = step(surface, scratch, start, start, sliding)  # A turn is filtered too, which can settle the agent.
