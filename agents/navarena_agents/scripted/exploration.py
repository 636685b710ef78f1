"""Chooses where to look next (Yamauchi's frontiers, 1997), weighing what each place would show against the walk."""

import math

import numpy as np

from navarena_agents.scripted.frames import Frame
from navarena_agents.scripted.navigator import Navigator
from navarena_agents.scripted.planner import Spot, spot_of
from navarena_agents.scripted.voxel_map import NEAR, SOLID, STOREY_TOLERANCE, VIEWED, VIEWED_CLOSELY, VISITED
from navarena_agents.scripted.voxels import CELL, LEVEL, fill, fill_disc, inside, levels_in, read, stretch
from navarena_gym import Action, Protocol
from navarena_gym.kernels.decorators import kernel

_SIGHT_HEIGHT = 1.0  # Metres. A cell is viewed once the camera has seen this far above its floor.
_MARKED_LEVELS = 10  # A mark holds for floors this far above and below the agent's.
_LEAST_GAIN, _STAIRS_GAIN = 0.35, 1.5  # Square metres.
_WORTH_A_TURN = 0.25  # The same. Turning lengthens no path.
_GAIN_POWER, _OVERHEAD = 0.6, 2.0
_GAIN_RANGE, _GAIN_RAYS, _LOOK_RAYS = 3.0, 20, 72
_STAIRS_FROM = 6  # Levels from a storey.
_CLOSE, _VISITED_WITHIN = 2.2, 0.7  # Metres.
_SETBACK = 1.5  # Once the way to a target has grown by this much, the targets are compared again.
_LATTICE = 3  # Cells between the frontiers that are compared.


class Explorer:
    """Goes to where unviewed floor begins, and up or down any stairs, until all has been viewed.

    Args:
        protocol: Gives the camera and the budget.
        navigator: The agent's body and map.
        reach: How far away, in metres, the detector can be trusted to notice the goal.

    Attributes:
        target: Where it is going.
        rounds: How many times it has viewed everything and begun again.
    """

    def __init__(self, protocol: Protocol, navigator: Navigator, reach: float) -> None:
        self._navigator, self._world, self._protocol = navigator, navigator.world, protocol
        self._reach = min(reach, 0.95 * protocol.depth_range[1])
        self._sight = min(levels_in(_SIGHT_HEIGHT), self._world.shape.eye - 2)
        self._half_view = math.radians(protocol.depth_hfov or protocol.hfov) / 2
        self._glimpse: tuple[float, float] | None = None
        self.target: Spot | None = None
        self.rounds, self._deadline, self._nearest, self._done = 0, 0.0, 0.0, VIEWED

    def add(self, frame: Frame) -> float:
        """Mark what `frame` shows as viewed, and return how many square metres are new, or newly seen from close by."""
        world = self._world
        drop = self._protocol.camera_height + (world.feet - world.ground - self._sight) * LEVEL
        view = frame.depth, frame.focal_length, frame.pose[2], frame.tilt
        new = _mark_viewed(world.layers, *view, *world.place, world.ground, drop, self._reach)
        for layer, radius in ((VIEWED, 0.5), (VIEWED_CLOSELY, 0.5), (VISITED, _VISITED_WITHIN)):
            self._mark(layer, (*world.cell, world.ground), radius)
        return new * CELL**2

    def favour(self, place: tuple[float, float]) -> None:
        """Head for the frontiers near a row and column, beyond which something like the goal was glimpsed."""
        if self._glimpse is None or math.dist(place, self._glimpse) > 15:
            self.target = None
        self._glimpse = place

    def act(self) -> Action | None:
        """Return the next action, or None if nothing is left to view."""
        navigator, world = self._navigator, self._world
        if (turn := self._look_around()) is not None:
            return turn
        for _ in range(4):
            node = None
            if self.target and not read(world.layers, self._done, *self.target, 1):
                node = navigator.planner.find(world, self.target)
            if node is not None:
                distance = float(navigator.planner.nodes[node]["distance"])
                node, self._nearest = (
                    None if distance > self._nearest + _SETBACK else node,
                    min(self._nearest, distance),
                )
            if node is None and (node := self._choose_target()) is None:
                return None
            if navigator.steps < self._deadline and (action := navigator.follow(node)) is not None:
                return action
            assert self.target
            self._mark(self._done, self.target, 0.5)
        return Action.LEFT

    def start_again(self) -> None:
        """Go over whatever was seen only from afar, or if that is done too, over everything."""
        known = self._world.known
        known[..., VIEWED] = 0 if self.rounds else known[..., VIEWED_CLOSELY]
        self.rounds, self.target, self._reach = self.rounds + 1, None, min(self._reach, _CLOSE)
        if self.rounds > 1:
            known[..., VISITED] = 0
            self._world.forget_obstacles()
        self._navigator.forget_views()

    def _look_around(self) -> Action | None:
        """Turn to whatever can be viewed from here, which is worth less the fewer steps are left."""
        navigator, world = self._navigator, self._world
        if world.on_stairs:
            return None
        areas = _unviewed_areas(world.layers, *world.place, world.ground, self._sight, self._reach, _LOOK_RAYS)
        least = _WORTH_A_TURN * (1 + 30 * (navigator.steps / self._protocol.max_steps) ** 2)
        if areas.sum() < least:
            return None
        headings = navigator.headings
        in_view = np.cos(headings[:, None] - np.arange(_LOOK_RAYS) * math.tau / _LOOK_RAYS) > math.cos(self._half_view)
        turns = np.abs(headings - navigator.heading)
        gains = in_view @ areas
        for choice in np.argsort(turns - 1e-3 * gains).tolist():
            if gains[choice] > least * (0.5 + turns[choice]) and not navigator.has_faced(headings[choice]):
                return navigator.turn_to(headings[choice])
        return None

    def _choose_target(self) -> int | None:
        navigator, world = self._navigator, self._world
        nodes = navigator.planner.survey(world)
        gains, is_stairs = _gains(world.layers, world.storeys, nodes, self._sight)
        last, self.target, choices = self.target, None, np.flatnonzero(gains >= _LEAST_GAIN)
        if not len(choices):
            return None
        frontiers = nodes[choices]
        merits = gains[choices] ** _GAIN_POWER / (frontiers["distance"] + _OVERHEAD)
        if self._glimpse:
            near = np.hypot(frontiers["row"] - self._glimpse[0], frontiers["column"] - self._glimpse[1]) < 12
            merits[near] *= 10
            self._glimpse = self._glimpse if near.any() else None
        node = int(choices[merits.argmax()])
        self.target, self._done = spot_of(nodes[node]), VISITED if is_stairs[node] else VIEWED
        self._nearest = float(nodes[node]["distance"])
        if self.target != last:
            patience = 900 / self._protocol.turn_angle + 3 * self._nearest / self._protocol.step_size
            self._deadline = navigator.steps + patience
        return node

    def _mark(self, layer: int, spot: Spot, radius: float) -> None:
        fill_disc(self._world.layers, layer, *spot[:2], radius, spot[2] - _MARKED_LEVELS, 2 * _MARKED_LEVELS + 1)


@kernel
def _mark_viewed(
    layers: np.ndarray,
    depth: np.ndarray,
    focal_length: float,
    heading: float,
    tilt: float,
    here_row: float,
    here_column: float,
    ground: int,
    drop: float,
    reach: float,
) -> int:
    """Mark each cell in reach whose point `drop` metres below the camera is in sight, and count the new ones."""
    new = 0
    cells, sine, cosine = int(reach / CELL), math.sin(heading), math.cos(heading)
    tilt_sine, tilt_cosine = math.sin(tilt), math.cos(tilt)
    for row in range(int(here_row) - cells, int(here_row) + cells + 1):
        for column in range(int(here_column) - cells, int(here_column) + cells + 1):
            down, across = (row + 0.5 - here_row) * CELL, (column + 0.5 - here_column) * CELL
            ahead, left = down * cosine + across * sine, across * cosine - down * sine
            along = ahead * tilt_cosine - drop * tilt_sine
            if along <= 0 or ahead * ahead + left * left > reach * reach or not inside(row, column):
                continue
            u = depth.shape[1] / 2 - focal_length * left / along
            v = depth.shape[0] / 2 + focal_length * (ahead * tilt_sine + drop * tilt_cosine) / along
            if 0 <= u < depth.shape[1] and 0 <= v < depth.shape[0] and along < depth[int(v), int(u)]:
                for layer in (VIEWED, VIEWED_CLOSELY):
                    if layer == VIEWED or ahead * ahead + left * left < _CLOSE**2:
                        new += 1 - stretch(layers, layer, row, column, ground, 1)
                        fill(layers, layer, row, column, ground - _MARKED_LEVELS, 2 * _MARKED_LEVELS + 1)
    return new


@kernel
def _unviewed_areas(
    layers: np.ndarray, row: float, column: float, ground: int, sight: int, reach: float, rays: int
) -> np.ndarray:
    """The square metres of unviewed floor along each of some rays, up to the first thing that blocks the view."""
    areas = np.zeros(rays)
    for ray in range(rays):
        sine, cosine = math.sin(math.tau * ray / rays), math.cos(math.tau * ray / rays)
        for step in range(1, int(reach / CELL) - 1):
            cell = int(row + step * cosine), int(column + step * sine)
            # Widened walls close the gaps between pixels, but would blind an agent that stands beside one.
            layer = NEAR if step > 3 else SOLID
            if not inside(cell[0], cell[1]) or stretch(layers, layer, cell[0], cell[1], ground + sight, 3):
                break
            if not stretch(layers, VIEWED, cell[0], cell[1], ground, 1):
                areas[ray] += step * CELL * CELL * math.tau / rays
    return areas


@kernel
def _gains(layers: np.ndarray, storeys: np.ndarray, nodes: np.ndarray, sight: int) -> tuple[np.ndarray, np.ndarray]:
    """What going to each node would show, and whether that is because it is on stairs or at their head."""
    gains, is_stairs = np.zeros(len(nodes)), np.zeros(len(nodes), np.bool_)
    for number in range(len(nodes)):
        row, column, level = nodes[number].row, nodes[number].column, nodes[number].level
        if nodes[number].ledge or storeys[level] >= _STAIRS_FROM:
            is_stairs[number] = True
            gains[number] = 0.0 if stretch(layers, VISITED, row, column, level, 1) else _STAIRS_GAIN
        elif row % _LATTICE or column % _LATTICE or storeys[level] > STOREY_TOLERANCE:
            continue
        elif not stretch(layers, VIEWED, row, column, level, 1):
            areas = _unviewed_areas(layers, row + 0.5, column + 0.5, level, sight, _GAIN_RANGE, _GAIN_RAYS)
            gains[number] = areas.sum()
    return gains, is_stairs
