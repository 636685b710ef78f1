"""What a task and its sensors share."""

import copy
import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from navarena_gym.core.protocols import Action, Protocol
from navarena_gym.core.seeds import stable_seed
from navarena_gym.datasets.dataset import Dataset
from navarena_gym.datasets.episode import Episode
from navarena_gym.navmesh.navmesh import NavMesh
from navarena_gym.sampling.oracle import ShortestPathOracle, Situation
from navarena_gym.sampling.waypoint_oracle import WaypointOracle
from navarena_gym.simulators.simulator import Simulator
from navarena_gym.tasks.agents import Agents, Step
from navarena_gym.tasks.history import History
from navarena_gym.tasks.randomization import EpisodeSettings

Tokenizer = Callable[[str], Sequence[int]]
_ATTRIBUTE_NAMES = "__attributes__"


class EpisodeSeed(NamedTuple):
    """All that an episode's random numbers depend on."""

    seed: int  # As last given to `reset`.
    number: int  # Of episodes begun since then.


class EpisodeRngs:
    """Makes a generator for each use, from the episode's seed, the step count and the user's name.

    No generator outlives the call that it was made for. So observing twice gives the same noise, a restored state gives
    the same next steps, and one sensor's draws never shift another's.
    """

    def __init__(self, history: History) -> None:
        self._history = history
        self.episode_seeds: dict[int, EpisodeSeed] = {}
        self._call = ""
        self._in_use: dict[tuple[int, str], np.random.Generator] = {}

    def seed(self, slot: int, seed: int | None) -> None:
        """Start a slot's episodes over from `seed`. With None, the operating system picks one."""
        entropy = np.random.SeedSequence(seed).entropy
        assert isinstance(entropy, int)
        self.episode_seeds[slot] = EpisodeSeed(entropy, 0)

    def next_episode(self, slot: int) -> None:
        """Give the slot's next episode other numbers than its last."""
        if slot not in self.episode_seeds:
            self.seed(slot, None)
        seed, number = self.episode_seeds[slot]
        self.episode_seeds[slot] = EpisodeSeed(seed, number + 1)

    def start_call(self, call: str) -> None:
        """Forget the generators of the last call. `call` is `reset`, `step` or `observe`."""
        self._call = call
        self._in_use.clear()

    def for_this_call(self, slot: int, user: str) -> np.random.Generator:
        """Return the generator that `user` draws from until the next `start_call`."""
        if (slot, user) not in self._in_use:
            self._in_use[slot, user] = self.new(slot, user, self._call)
        return self._in_use[slot, user]

    def new(self, slot: int, *purpose: object) -> np.random.Generator:
        """Return a generator that is the same whenever the slot's episode, its step count and `purpose` are."""
        steps = self._history.progress["steps"].item(slot)
        return np.random.default_rng(stable_seed(*self.episode_seeds[slot], steps, *purpose))


@dataclass(frozen=True)
class _Reference:
    """Stands in a saved state for a part of the environment, which is not the task's to copy."""

    place: int

    def __deepcopy__(self, memo: dict[Any, Any]) -> Any:
        return memo[_Reference][self.place] if _Reference in memo else self


@functools.cache
def _references(count: int) -> tuple[_Reference, ...]:
    return tuple(map(_Reference, range(count)))


class Context:
    """The batch that a task and its sensors work on. The environment passes it to their constructors."""

    # These are set once they have been made.
    task: Any = None
    drive: Any = None
    sensors: Sequence[Any] = ()
    memo: dict[Any, Any] | None = None  # While a whole state is being saved or restored.

    def __init__(self, protocol: Protocol, dataset: Dataset, simulator: Simulator, tokenizer: Tokenizer | None) -> None:
        self.protocol, self.dataset, self.simulator, self.tokenizer = protocol, dataset, simulator, tokenizer
        self.history = History(len(simulator.agents), protocol)
        self.agents = Agents(simulator.agents, self.history)
        self.step = Step(simulator.agents, self.history)
        self.rngs = EpisodeRngs(self.history)
        self.settings = EpisodeSettings(protocol, len(simulator.agents))
        self.goals: dict[int, np.ndarray] = {}  # Those that each slot's distance is measured to.
        self.goal_changes: dict[int, list[tuple[int, np.ndarray]]] = {}  # Each so far, with the step that set them.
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
        self.goals[slot], progress = goals, self.history.progress
        if progress["live"][slot]:  # A task is judging a step, which has not been counted yet.
            self.goal_changes[slot].append((progress["steps"].item(slot) + 1, goals))
        else:
            self.goal_changes[slot] = [(0, goals)]
        self.first_goals[slot] = goals[0] if len(goals) else 0

    def new_memo(self) -> dict[Any, Any]:
        """Return a memo with which `deepcopy` saves or restores the attributes of the task and the sensors.

        Copies made with one memo share what their originals share, as when a sensor keeps an array of the task's. A
        reference to a part of the environment is saved by its place, and restored as that part of this environment.
        """
        parts = (self, self.task, self.agents, self.step, self.history, self.simulator, self.dataset, *self.sensors)
        return {_Reference: parts, **dict(zip(map(id, parts), _references(len(parts))))}


class Component:
    """The base of `Task` and `Sensor`. One instance serves every environment of a batch, each in a numbered slot."""

    _not_saved: ClassVar[tuple[str, ...]] = ("_context",)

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
        return self._context.rngs.for_this_call(slot, type(self).__qualname__)

    def get_state(self) -> Any:
        """Return what `set_state` needs, for the environment's own `get_state`.

        By default that is a deep copy of the instance's attributes. Override both methods to leave out one that is
        large or cannot be pickled.
        """
        memo, attributes = self._context.memo or self._context.new_memo(), self._attributes()
        state = {name: copy.deepcopy(value, memo) for name, value in attributes.items() if name not in self._not_saved}
        state[_ATTRIBUTE_NAMES] = frozenset(attributes)
        return state

    def set_state(self, state: Any) -> None:
        """Go back to `state`, a result of `get_state`. The same one may be given many times, so it is not changed."""
        memo = self._context.memo or self._context.new_memo()
        for name, value in state.items():
            if name != _ATTRIBUTE_NAMES:
                object.__setattr__(self, name, copy.deepcopy(value, memo))
            else:
                for first_set_later in self._attributes().keys() - value - state.keys():
                    delattr(self, first_set_later)

    def _attributes(self) -> dict[str, Any]:
        kind: Any = type(self)
        slots = _slots_of(kind)
        return (
            vars(self) | {name: getattr(self, name) for name in slots if hasattr(self, name)} if slots else vars(self)
        )


@functools.cache
def _slots_of(kind: type) -> list[str]:
    return [name for base in kind.__mro__ for name, member in vars(base).items() if inspect.ismemberdescriptor(member)]
