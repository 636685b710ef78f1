"""What an environment needs from a simulator."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from navarena_gym.navmesh.navmesh import NavMesh
from navarena_gym.rendering.camera import Camera, Frames
from navarena_gym.scenes.scene import Scene

AGENT = np.dtype(
    [
        ("position", np.float32, (3,)),
        ("distance", np.float32),  # Geodesic, to the nearest goal; infinite if none can be reached.
        ("yaw", np.float64),
        ("tilt", np.float64),  # Of the camera, positive up.
        ("collided", np.bool_),
    ],
    align=True,
)


class AgentState(NamedTuple):
    """One row of `AGENT`, as Python values. `position` is a view of the row."""

    position: np.ndarray
    distance: float
    yaw: float
    tilt: float
    collided: bool


# One primitive, the unit of the step budget. The agent moves in its own frame and then turns.
MOTION = np.dtype(
    [
        ("active", np.bool_),  # An agent whose motion is not active is left alone, and spends nothing.
        ("action", np.int8),  # The discrete action that this is, or CONTINUOUS.
        ("forward", np.float64),
        ("left", np.float64),
        ("turn", np.float64),
        ("tilt", np.float64),
    ],
    align=True,
)
CONTINUOUS = -1


class Simulator(ABC):
    """A batch of agents, each in a slot with its own scene and goals. It knows nothing of tasks or episodes."""

    # Whether `draw` takes an eye that is NaN, and spends next to nothing on it.
    skips_blind_views = False

    def __init__(self, slot_count: int) -> None:
        self.agents = np.zeros(slot_count, AGENT)

    @property
    @abstractmethod
    def description(self) -> dict[str, str]:
        """The names of the `simulator` and its `renderer`, for results."""

    @abstractmethod
    def place(self, slot: int, scene: Scene, position: ArrayLike, yaw: float, goals: np.ndarray) -> None:
        """Put an agent exactly at `position`. If the scene cannot be loaded, the slot stays as it was."""

    def agent(self, slot: int) -> AgentState:
        """Return the state of one slot's agent."""
        return AgentState._make(self.agents.item(slot))

    @abstractmethod
    def scene(self, slot: int) -> Scene:
        """Return the scene that a slot's agent was placed in."""

    def set_goals(self, slot: int, goals: np.ndarray) -> None:
        """Measure a slot's distance to other goals from now on. Nothing else of its agent changes."""
        agent = self.agent(slot)
        self.place(slot, self.scene(slot), agent.position.copy(), agent.yaw, goals)
        self.agents["tilt"][slot], self.agents["collided"][slot] = agent.tilt, agent.collided

    def get_state(self, slot: int) -> Any:
        """Return all that a slot's next steps depend on, other than its scene and goals."""
        return self.agents[slot].copy()

    def set_state(self, slot: int, goals: np.ndarray, state: Any) -> None:
        """Go back to a result of `get_state`, taken with these `goals` on the navmesh that the slot is on."""
        self.place(slot, self.scene(slot), state["position"], state["yaw"], goals)
        self.agents[slot] = state

    @abstractmethod
    def move(self, motions: np.ndarray) -> None:
        """Apply one `MOTION` to each agent."""

    @abstractmethod
    def draw(self, slots: np.ndarray, eyes: np.ndarray, cameras: Sequence[Camera]) -> list[Frames]:
        """Each camera's pictures of the slots' scenes from `eyes`, whose rows are x, y, z, yaw and tilt."""

    @abstractmethod
    def navmesh(self, slot: int) -> NavMesh: ...

    @abstractmethod
    def close(self) -> None:
        """Let go of the scenes. Placing an agent again is allowed."""
