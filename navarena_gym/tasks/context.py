"""What a task and its sensors share."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from navarena_gym.core.protocols import Action, Protocol
from navarena_gym.datasets.dataset import Dataset
from navarena_gym.datasets.episode import Episode
from navarena_gym.navmesh.navmesh import NavMesh
from navarena_gym.sampling.oracle import ShortestPathOracle, Situation
from navarena_gym.sampling.waypoint_oracle import WaypointOracle
from navarena_gym.simulators.simulator import Simulator
from navarena_gym.tasks.agents import Agents
from navarena_gym.tasks.history import History
from navarena_gym.tasks.randomness import Generators

Tokenizer = Callable[[str], Sequence[int]]


class Context:
    """The batch that a task and its sensors work on. The environment makes it, and passes it to their constructors.

    Args:
        protocol: The settings in force.
        dataset: The episodes.
        simulator: Has a slot for each environment.
        tokenizer: The user's function from text to ids, if there is one.
    """

    task: Any  # Set once it has been made.

    def __init__(self, protocol: Protocol, dataset: Dataset, simulator: Simulator, tokenizer: Tokenizer | None) -> None:
        self.protocol, self.dataset, self.simulator, self.tokenizer = protocol, dataset, simulator, tokenizer
        self.history = History(len(simulator.agents), protocol)
        self.agents = Agents(simulator.agents, self.history)
        self.generators = Generators(self.history)
        self.goals: dict[int, np.ndarray] = {}  # Those that each slot's distance is measured to.
        self.first_goals = np.zeros((len(simulator.agents), 3))  # The first of each, in one array for kernels.
        self.episodes: dict[int, Episode] = {}
        # Each slot's oracles, by class. They are made when first asked, and dropped with the episode.
        self.oracles: dict[int, dict[type, ShortestPathOracle]] = {}

    def ask_oracle(self, slot: int, kind: type[ShortestPathOracle]) -> Action:
        """Return the next action of the agent in `slot`, according to its oracle of the class `kind`."""
        return self._oracle(slot, kind).next_action(self._situation(slot))

    def waypoint_costs(self, slot: int) -> np.ndarray:
        """Return the cost of each waypoint for the agent in `slot`."""
        return self._oracle(slot, WaypointOracle).costs(self._situation(slot))

    def _oracle(self, slot: int, kind: type[ShortestPathOracle]) -> Any:
        oracles = self.oracles.setdefault(slot, {})
        if kind not in oracles:
            oracles[kind] = kind()
        return oracles[kind]

    def _situation(self, slot: int) -> Situation:
        history, navmesh = self.history, self.simulator.navmesh(slot)
        steps = history.progress["steps"].item(slot)
        so_far = history.states[slot, : steps + 1], history.actions[slot, :steps]
        return Situation(navmesh, self.protocol, self.episodes[slot], self.goals[slot], *so_far)

    def note_goals(self, slot: int, goals: np.ndarray) -> None:
        """Record the (G, 3) goals that the simulator has been given for a slot."""
        self.goals[slot] = goals
        self.first_goals[slot] = goals[0] if len(goals) else 0


class Component:
    """The base of `Task` and `Sensor`. One instance serves every environment of a batch, each in a numbered slot.

    Args:
        context: Given by the environment. A subclass's constructor passes it on before it does anything else.
    """

    def __init__(self, context: Context) -> None:
        self._context = context

    @property
    def num_envs(self) -> int:
        """The number of slots. It is 1 in a single environment."""
        return len(self._context.simulator.agents)

    @property
    def protocol(self) -> Protocol:
        """The settings in force."""
        return self._context.protocol

    @property
    def agents(self) -> Agents:
        """The agents' `position`, `heading`, `tilt`, `distance`, `collided` and `step_count`."""
        return self._context.agents

    def navmesh(self, slot: int) -> NavMesh:
        """Return the navmesh that the agent of `slot` walks on."""
        return self._context.simulator.navmesh(slot)

    def rng(self, slot: int) -> np.random.Generator:
        """Return the generator for `slot`, which follows `reset(seed=)`. Ask again in each call, and do not keep it."""
        return self._context.generators.for_this_call(slot, type(self).__qualname__)

    def get_state(self) -> Any:
        """Return what `set_state` needs, for the environment's own `get_state`.

        By default that is a deep copy of the instance's attributes. Override both methods to leave out one that is
        large or cannot be pickled.
        """
        return copy.deepcopy({name: value for name, value in vars(self).items() if name not in ("_context", "space")})

    def set_state(self, state: Any) -> None:
        """Go back to `state`, a result of `get_state`. The same one may be given many times, so it is not changed."""
        vars(self).update(copy.deepcopy(state))
