"""What `Mapper` and `Frontier` share: keeping the map, and turning a plan into actions."""

import collections
import math

import numpy as np

from navarena_agents.depth import DepthCamera, poses_in
from navarena_agents.scripted.frames import Frame
from navarena_agents.scripted.planner import Planner
from navarena_agents.scripted.voxel_map import STOREY_TOLERANCE, VoxelMap
from navarena_gym import Action, Protocol

_TURN_COST = 0.03  # Metres, for the root of the radians turned. It settles near ties in favour of going on.
_MOST_HEADINGS = 36
_STUCK_PLANS, _STUCK_WITHIN = 16, 0.45
_COST_OF_NEAR_WALL = 100.0
_STAIRS_AHEAD = 22  # Nodes of the path.
_LANDING_STEPS = 24  # A landing can pass for a storey, and there a level camera sees no floor to keep the height by.


class Navigator:
    """Moves a body along paths on its map, and gets it out of places where the map is wrong.

    Args:
        protocol: Gives the body, the camera and the steps.
        world: The map, which it adds each observation to.
        planner: The planner.

    Attributes:
        world: The map.
        planner: The planner.
        heading: The turn to the left since the start, in radians.
        path: The nodes that it last followed.
        bumped: Whether the last action was a step that fell short.
        steps: The number of actions so far.
    """

    def __init__(self, protocol: Protocol, world: VoxelMap, planner: Planner) -> None:
        self.world, self.planner, self._protocol, self._camera = world, planner, protocol, DepthCamera.of(protocol)
        self.heading, self.path, self.bumped, self.steps = 0.0, planner.nodes[:0].copy(), False, 0
        self._turn = math.radians(protocol.turn_angle)
        most = int(180 / protocol.turn_angle)
        turns = np.arange(-most + (2 * most * protocol.turn_angle >= 360), most + 1)
        self._turns = turns[turns % math.ceil(len(turns) / _MOST_HEADINGS) == 0]
        self._position, self._action, self._looks_down = (0.0, 0.0), Action.STOP, False
        self._views: set[tuple[float, ...]] = set()
        self._failed_steps: list[tuple[tuple[float, float], float]] = []
        self._recent: collections.deque[tuple[float, float]] = collections.deque(maxlen=_STUCK_PLANS)
        self._chosen: float | None = None
        self._turning = False
        self._near_walls: set[tuple[int, int]] = set()
        self._near_walls_at, self._stairs_until = self._position, 0

    @property
    def headings(self) -> np.ndarray:
        """The headings that turning can give."""
        return self.heading + self._turn * self._turns

    def observe(self, observation: dict[str, np.ndarray]) -> Frame | None:
        """Add an observation to the map, and return its frame, or None if the same view was added before."""
        forward, left, self.heading = poses_in(observation).tolist()
        before, self._position = self._position, (forward, left)
        # A step that slides along a wall has still got somewhere.
        enough = (0.3 if self._protocol.allow_sliding else 0.9) * self._protocol.step_size
        self.bumped = self._action == Action.FORWARD and math.dist(before, self._position) < enough
        frame = None
        if before != self._position or not self.has_faced(self.heading):
            self._views.add(self._view(self.heading))
            tilt = self._protocol.camera_tilt - self._looks_down * (self._protocol.tilt_angle or 0)
            self.world.add(frame := Frame.of(observation, self._camera, math.radians(tilt)))
            self._note_near_wall(frame)
        if self.bumped:
            self._failed_steps.append((self._position, self.heading))
            self.world.add_bump(self.heading)
        return frame

    def has_faced(self, heading: float) -> bool:
        """Return whether the agent has looked along `heading` from here, with the camera as it is now."""
        return self._view(heading) in self._views

    def forget_views(self) -> None:
        """Count every view as new again."""
        self._views.clear()

    def follow(self, node: int) -> Action | None:
        """Return the action towards a node of the planner's last search, or None if every step has failed."""
        self.path, headings = self.planner.path(node), self.headings
        ahead = self.path[:_STAIRS_AHEAD]
        if ahead["ledge"][-1] or self.world.storeys[ahead["level"]].max() > STOREY_TOLERANCE:
            self._stairs_until = max(self._stairs_until, self.steps + 6)
        costs = self.planner.heading_costs(self.world, self.path, headings, self._protocol.step_size)
        costs += _TURN_COST * np.sqrt(np.abs(headings - self.heading))
        for position, heading in self._failed_steps[-40:]:
            if math.dist(position, self._position) < 0.06:
                costs[np.cos(headings - heading) > math.cos(self._turn / 2)] = np.inf
        best = int(costs.argmin())
        if costs[best] == np.inf:
            del self._failed_steps[:]
            return None
        if self._chosen is not None:
            # The step is taken unless the turn has shown it to be much worse, or each new view could reverse the turn.
            chosen = int(np.cos(headings - self._chosen).argmax())
            best = chosen if costs[chosen] < costs[best] + 0.5 else best
        self._chosen = float(headings[best])
        self._recent.append(self._position)
        if len(self._recent) == _STUCK_PLANS and max(np.ptp(self._recent, axis=0)) < _STUCK_WITHIN:
            self.world.shun_here()
            self._recent.clear()
        self._turning = True
        return self.finish_turn() or Action.FORWARD

    def finish_turn(self) -> Action | None:
        """Return the rest of the turn that `follow` began, if any is left. No new plan is needed until it is done."""
        turn = self.turn_to(self._chosen) if self._turning and self._chosen is not None else None
        self._turning = turn is not None
        return turn

    def turn_to(self, heading: float) -> Action | None:
        """Return the turn towards `heading`, or None if no turn would face it better."""
        error = math.remainder(heading - self.heading, math.tau)
        return None if abs(error) <= 0.51 * self._turn else Action.LEFT if error > 0 else Action.RIGHT

    def aim(self, down: bool) -> Action | None:
        """Return the look that aims the camera `down` or ahead, if it needs one. Near stairs it always aims down."""
        if self.world.on_stairs:
            self._stairs_until = self.steps + _LANDING_STEPS
        down = down or self.steps < self._stairs_until
        if not self._protocol.tilt_angle or down == self._looks_down:
            return None
        return Action.LOOK_DOWN if down else Action.LOOK_UP

    def take(self, action: Action) -> Action:
        """Note that `action` is the one taken, and return it."""
        self._action, self.steps = action, self.steps + 1
        if action == Action.FORWARD:
            self._chosen = None
        elif action in (Action.LOOK_DOWN, Action.LOOK_UP):
            self._looks_down = action == Action.LOOK_DOWN
        return action

    def _note_near_wall(self, frame: Frame) -> None:
        """A wall too near to be measured is on no map, so the way through it is made dear until the agent has left."""
        world, nearest = self.world, self._camera.nearest
        if self._near_walls and math.dist(self._position, self._near_walls_at) > 2 * nearest:
            cells = tuple(zip(*self._near_walls))
            world.penalties[cells] = np.maximum(world.penalties[cells] - _COST_OF_NEAR_WALL, 0)
            self._near_walls.clear()
        row = len(frame.depth) // 2
        too_near = frame.depth[row] <= nearest + 1e-3
        if 0 < nearest < 1 and too_near.mean() > 0.5:
            rows, columns = world.voxels[:2, row, too_near].astype(int).tolist()
            for cell in {*zip(rows, columns), *zip(np.add(rows, 1).tolist(), columns)} - self._near_walls:
                world.penalties[cell] += _COST_OF_NEAR_WALL
                self._near_walls.add(cell)
            self._near_walls_at = self._position

    def _view(self, heading: float) -> tuple[float, ...]:
        return *self._position, round(heading / self._turn) % round(math.tau / self._turn), self._looks_down
