"""Every agent in the one shape that the loop, the panel and the policy server call: a `Player` for each episode."""

import collections
import contextlib
import functools
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from navarena_gym.benchmark.agents.agent import AgentNeeds
from navarena_gym.benchmark.agents.briefs import EnvironmentBrief, EpisodeBrief, EpisodeHooks
from navarena_gym.benchmark.agents.calling import AgentError, Answer, Caller, TimeLimit, exit_is_an_error, wait_for
from navarena_gym.core.errors import InvalidActionError, SettingError
from navarena_gym.core.processes import seed_global_generators
from navarena_gym.core.protocols import DISCRETE_ACTIONS, DiscreteAction
from navarena_gym.envs.env import Observation

ACTIONS_BY_NAME = {action.name.lower(): action for action in DISCRETE_ACTIONS}

_DEFAULT_BATCH_SIZE = 8


def named_action(name: str) -> DiscreteAction:
    """Return the action that is called `name`, in any case, or raise `InvalidActionError`."""
    if (action := ACTIONS_BY_NAME.get(name.strip().lower())) is None:
        raise InvalidActionError(f"Unknown action {name!r:.200}: the names are {', '.join(ACTIONS_BY_NAME)}")
    return action


class Player:
    """Gets one action at a time out of an agent, for one episode after another.

    Args:
        caller: What calls the agent's code, and so raises `AgentError` if that fails.
        begin: Tells the agent of an episode.
        ask: Gives the agent's answer to an observation, to be awaited.
    """

    def __init__(self, caller: Caller, begin: Callable[[EpisodeBrief], Any], ask: Callable[[Observation], Any]) -> None:
        self.caller, self._begin, self._ask = caller, begin, ask
        self._queued = collections.deque[Any]()

    async def reset(self, episode: EpisodeBrief, hooks: EpisodeHooks) -> None:
        """Begin `episode`, whose brief keeps the agent's callbacks in `hooks`."""
        self._hooks, self._takes_vectors = hooks, episode.protocol.actions not in ("discrete", "waypoint")
        self._queued.clear()
        self._in_its_place: list[Any] = []
        await self._begin(episode)

    async def next_action(self, observe: Callable[[], Observation]) -> Any:
        """Return the next action of the agent's last answer, or ask again. Nothing is observed that nobody looks at."""
        if self._in_its_place:
            await self.caller(self._hooks.on_overruled, self._in_its_place.pop())
        if not self._queued:
            self._queued.extend(self._actions_in(await self._ask(observe())))
        elif self._hooks.on_frame:
            await self.caller(self._hooks.on_frame, observe())
        action = self._queued.popleft()
        return named_action(action) if isinstance(action, str) else action

    def drop_queued_actions(self) -> None:
        """Ask again at the next step, because another action was taken than the agent planned on."""
        self._queued.clear()

    def overrule(self, action: Any) -> None:
        """`action` is being taken in place of the agent's. The agent is told before it is asked again."""
        self.drop_queued_actions()
        self._in_its_place = [action] if self._hooks.on_overruled else []

    async def end(self, metrics: dict[str, float]) -> None:
        """Give the agent the episode's final `metrics`, if it asked for them."""
        if self._hooks.on_end:
            await self.caller(self._hooks.on_end, metrics)

    def _actions_in(self, answer: Any) -> Sequence[Any]:
        """A list is several actions, unless it is the numbers of one vector."""
        if not (isinstance(answer, list | tuple) and answer):
            return [answer]
        is_vector = self._takes_vectors and np.isscalar(answer[0]) and not isinstance(answer[0], DiscreteAction | str)
        return [answer] if is_vector else answer


class AdaptedAgent:
    """One instance of an agent that has `reset` and `act`, plain or `async`. It plays one episode at a time.

    Attributes:
        agent: The instance.
        sensors: The pictures that it wants, or None for those of the protocol.
        needs: What it was made for.
        batch_size: How many episodes it would play at once, or None if each needs an instance of its own.
    """

    batch_size: int | None = None

    def __init__(self, agent: Any) -> None:
        self.agent = agent
        self.sensors: Sequence[str] | None = getattr(agent, "sensors", None)
        self.needs: AgentNeeds = getattr(agent, "needs", AgentNeeds())
        self._prepared_for: EnvironmentBrief | None = None

    def player(self, time_limit: TimeLimit | None = None, on_thread: bool = False) -> Player:
        """Return what plays its episodes. With `on_thread`, others go on while it thinks."""
        call = Caller(time_limit, on_thread)

        def begin(episode: EpisodeBrief) -> Any:
            seed_global_generators(episode.seed)
            return call(self.agent.reset, episode)

        return Player(call, begin, lambda observation: call(self.agent.act, observation))

    @functools.cached_property
    def only_player(self) -> Player:
        """For a server, which plays one episode at a time with an instance."""
        return self.player()

    def prepare(self, environment: EnvironmentBrief) -> list[str]:
        """Show the agent its `environment`, and return its warnings."""
        return list(self._call_optional("prepare", environment) or [])

    def prepare_once(self, environment: EnvironmentBrief) -> list[str]:
        """As `prepare`, for a server: it is skipped if `environment` is like the last, and warnings are printed."""
        if environment != self._prepared_for:
            self._warnings, self._prepared_for = self.prepare(environment), environment
            for warning in self._warnings:
                warnings.warn(warning, stacklevel=1)
        return self._warnings

    def close(self) -> None:
        """Let the agent release what it holds."""
        with contextlib.suppress(SettingError):  # As for a `sys.exit`: the agent is done, but the run may not be.
            self._call_optional("close")

    @exit_is_an_error()
    def _call_optional(self, method: str, *arguments: Any) -> Any:
        try:
            return wait_for(Caller()(getattr(self.agent, method, lambda *_: None), *arguments))
        except AgentError as error:  # There is no episode for it to fail.
            cause = error.__cause__ or error
        raise cause


class AdaptedBatchAgent(AdaptedAgent):
    """An agent that has `reset_slot` and `act_batch`. Each of its players has a slot, and all are answered at once."""

    def __init__(self, agent: Any) -> None:
        super().__init__(agent)
        self.batch_size = getattr(agent, "batch_size", _DEFAULT_BATCH_SIZE)
        self._slot_count = 0
        self._waiting: dict[int, tuple[Observation, Answer]] = {}

    def player(self, time_limit: TimeLimit | None = None, on_thread: bool = False) -> Player:
        call, slot = Caller(time_limit), self._slot_count
        self._slot_count += 1

        def ask(observation: Observation) -> Answer:
            self._waiting[slot] = observation, Answer(hurry=lambda: self._ask_all(call))
            return self._waiting[slot][1]

        return Player(call, lambda episode: call(self.agent.reset_slot, slot, episode), ask)

    def _ask_all(self, call: Caller) -> None:
        slots, waiting, self._waiting = sorted(self._waiting), self._waiting, {}
        if not slots:
            return
        rows, answers = zip(*map(waiting.__getitem__, slots))
        batch = {key: np.stack([row[key] for row in rows]) for key in rows[0]}
        try:
            given = wait_for(call(self.agent.act_batch, batch, slots))
            given = wait_for(call(_one_for_each, given, len(slots)))
        except (AgentError, InvalidActionError) as error:
            given = [error] * len(slots)
        for answer, value in zip(answers, given):
            answer.settle(error=value) if isinstance(value, BaseException) else answer.settle(value)


def _one_for_each(answers: Any, count: int) -> list[Any]:
    if len(listed := list(answers)) != count:
        raise ValueError(f"act_batch gave {len(listed)} answers for {count} slots")
    return listed


def adapt(agent: Any) -> AdaptedAgent:
    """Return `agent` behind the adapter for its shape."""
    return AdaptedBatchAgent(agent) if hasattr(agent, "act_batch") else AdaptedAgent(agent)
