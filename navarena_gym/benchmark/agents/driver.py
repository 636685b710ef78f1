"""Calls an agent on behalf of the loop, the panel and the policy server."""

import collections
import re
import time
import traceback
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from navarena_gym.benchmark.agents.briefs import EpisodeBrief, EpisodeHooks
from navarena_gym.benchmark.agents.guards import TimeLimit
from navarena_gym.core.errors import NavArenaError
from navarena_gym.core.processes import seed_global_generators
from navarena_gym.core.protocols import Action
from navarena_gym.envs.env import Observation


class AgentError(Exception):
    """The agent raised an error, called `sys.exit` or ran out of time. The original is the `__cause__`."""


class AgentDriver:
    """Gets one action for each observation out of an agent, whether it answers with one or with a list.

    Every method that calls the agent raises `AgentError` if the agent fails. A `NavArenaError` passes through,
    since a bad setting or missing data would fail every episode alike.

    Args:
        agent: An agent with `reset` and `act`, or with `reset_slot` and `act_batch`.
        time_limit: How long each call to the agent may take.
        slot: Which slot of a batch agent this driver plays.

    Attributes:
        seconds: The time spent in the agent so far.
    """

    def __init__(self, agent: Any, time_limit: TimeLimit | None = None, slot: int = 0) -> None:
        self.agent, self.slot, self.seconds = agent, slot, 0.0
        self._time_limit, self._is_batched = time_limit, hasattr(agent, "act_batch")
        self._queued = collections.deque[Any]()
        self._answer_is_new = False

    @property
    def has_queued_actions(self) -> bool:
        """Whether some of the agent's last answer is still to be taken."""
        return bool(self._queued)

    def reset(self, episode: EpisodeBrief, hooks: EpisodeHooks) -> None:
        """Begin an episode.

        Args:
            episode: What the agent is told.
            hooks: Where that brief keeps the agent's callbacks.
        """
        self._hooks, self._actions_are_vectors = hooks, episode.protocol.actions not in ("discrete", "waypoint")
        self._queued.clear()
        if self._is_batched:
            self.call(self.agent.reset_slot, self.slot, episode)
        else:
            seed_global_generators(episode.seed)
            self.call(self.agent.reset, episode)

    def act(self, observation: Observation) -> Any:
        """Return the next action. The agent is asked about `observation` only once its last answer is used up."""
        if not self._queued:
            if self._is_batched:
                ask_batch({self: observation})
            else:
                self.queue(self.call(self.agent.act, observation))
        if self._hooks.on_frame and not self._answer_is_new:
            self.call(self._hooks.on_frame, observation)
        self._answer_is_new = False
        return self._queued.popleft()

    def end(self, metrics: dict[str, float]) -> None:
        """Give the agent the episode's final `metrics`, if it asked for them."""
        if self._hooks.on_end:
            self.call(self._hooks.on_end, metrics)

    def queue(self, answer: Any) -> None:
        """Keep the actions of `answer` for `act`. A list is several, unless it is the numbers of one vector action."""
        is_several = isinstance(answer, list | tuple) and len(answer) > 0
        if is_several and self._actions_are_vectors:
            is_several = not np.isscalar(answer[0]) or isinstance(answer[0], Action)
        self._queued.extend(answer if is_several else [answer])
        self._answer_is_new = True

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Return `function(*arguments)`, where `function` is the agent's code."""
        start = time.perf_counter()
        try:
            return self._time_limit.call(function, *arguments) if self._time_limit else function(*arguments)
        except (NavArenaError, KeyboardInterrupt):
            raise
        except BaseException as error:  # `SystemExit` and a cancelled coroutine are no `Exception`.
            raise AgentError(f"{type(error).__name__}: {error}") from error
        finally:
            self.seconds += time.perf_counter() - start


def ask_batch(observations: Mapping[AgentDriver, Observation]) -> None:
    """Call a batch agent once, and queue each slot's answer in its driver.

    Args:
        observations: The latest observation of each slot that is playing, by its driver.

    Raises:
        AgentError: If the agent fails, or does not give one answer for each slot.
    """
    drivers, rows = list(observations), list(observations.values())
    batch = {key: np.stack([row[key] for row in rows]) for key in rows[0]}

    def answers() -> list[tuple[AgentDriver, Any]]:
        return list(zip(drivers, drivers[0].agent.act_batch(batch, [one.slot for one in drivers]), strict=True))

    for driver, answer in drivers[0].call(answers):
        driver.queue(answer)


def describe_failure(error: BaseException) -> str:
    """Return the traceback of `error` for a record. Of an `AgentError`, it is that of the agent's own error."""
    return "".join(traceback.format_exception(error.__cause__ if isinstance(error, AgentError) else error))


def error_summary(error: str) -> str:
    """Return the type and the whole message of the last exception in the traceback `error`."""
    frames_and_message = error.rpartition("Traceback (most recent call last):\n")[2]
    return re.sub(r"\A(?:[ \t].*\n)+", "", frames_and_message).strip() or error.strip()
