"""The agent loop: reset, act, step, record. Each episode goes on as soon as its own answer is there."""

import queue
import time
import typing
from collections.abc import Callable, Coroutine, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from navarena_gym.benchmark.agents.adapters import Player
from navarena_gym.benchmark.agents.briefs import EpisodeHooks, episode_brief, episode_seed
from navarena_gym.benchmark.agents.calling import AgentError, Answer, GiveUp, describe_failure
from navarena_gym.benchmark.results.outcomes import GAVE_UP
from navarena_gym.benchmark.results.records import Record, episode_record
from navarena_gym.core.errors import InvalidActionError
from navarena_gym.datasets.episode import Episode
from navarena_gym.envs.env import NavEnv

# These fail one episode. Any other error is in the data or the settings, and stops the run.
AGENT_FAULTS = (AgentError, InvalidActionError)

Step = tuple[float, bool, bool, dict[str, Any]]
Numbered = tuple[int, Episode]  # With its place in the run, which names any files that are kept of it.


class Recorder(typing.Protocol):
    """Keeps more of an episode than its record does, as `collect` asks."""

    def begin(self, number: int, seed: int, overrule: Callable[[Any], None]) -> None:
        """The episode of that `number` and `seed` has begun. `overrule` takes an action that replaces the agent's."""

    def advance(self, action: Any) -> Step:
        """Takes the action, in the environment's place."""

    def finish(self, record: Record) -> Record:
        """Returns the `record` with more keys."""


@dataclass(eq=False)
class Slot:
    """An environment and a player, which play one episode after another on a `track`, under the run's `seed`."""

    env: NavEnv
    player: Player
    track: str
    seed: int
    recorder: Recorder | None = None

    async def play(self, number: int, episode: Episode) -> Record:
        """Play `episode` and return its record. If the agent fails, the episode is scored as far as it went."""
        env, player, recorder = self.env, self.player, self.recorder
        seed, hooks, failure = episode_seed(self.seed, episode), EpisodeHooks(), None
        env.reset(seed=seed, options={"episode": episode})
        if recorder:
            recorder.begin(number, seed, player.overrule)
        try:
            await player.reset(episode_brief(env, self.track, seed, hooks), hooks)
            info = await act_until_done(player.next_action, env.observe, (recorder or env).advance)
            await player.end(info["metrics"])
        except GiveUp as reason:
            hooks.warnings.append(f"{GAVE_UP}{reason}")
        except AGENT_FAULTS as error:
            failure = describe_failure(error)
        record = episode_record(env, failure, hooks.notes, hooks.pulled, hooks.warnings)
        record |= {"usage": dict(hooks.usage)} if hooks.usage else {}
        return recorder.finish(record) if recorder else record


async def act_until_done(
    next_action: Callable[[Callable[[], Any]], Any], observe: Callable[[], Any], advance: Callable[[Any], Step]
) -> dict[str, Any]:
    """Act and step until the episode ends, and return the last `info`."""
    while True:
        _, terminated, truncated, info = advance(await next_action(observe))
        if terminated or truncated:
            return info


class Finished(NamedTuple):
    """An episode's `record`, and the `seconds` in the `simulator` and the `policy` since the last one ended."""

    record: Record
    seconds: dict[str, float]


class Loop:
    """Plays up to `slot_count` episodes at once, all on the calling thread but for the agents' own thinking.

    `new_slot` is called only when an episode finds no slot free.
    """

    def __init__(self, new_slot: Callable[[], Slot], slot_count: int) -> None:
        self._new_slot, self.slot_count = new_slot, slot_count
        self._free: list[Slot] = []
        self._playing: dict[Slot, Coroutine[Answer, None, Record]] = {}
        self._ready = queue.SimpleQueue[Slot]()
        self._awaited: dict[Slot, Answer] = {}

    def play(self, episodes: Iterable[Numbered]) -> Iterator[Finished]:
        """Play `episodes`, and yield each as it ends."""
        for numbered in episodes:
            self.start(*numbered)
            if len(self._playing) == self.slot_count:
                yield self.next_finished()
        while self._playing:
            yield self.next_finished()

    def start(self, number: int, episode: Episode) -> None:
        """Give `episode` a slot."""
        slot = self._free.pop() if self._free else self._new_slot()
        self._playing[slot] = slot.play(number, episode)
        self._ready.put(slot)

    def next_finished(self) -> Finished:
        """Go on with the episodes that have been started, until one ends."""
        start, policy = time.perf_counter(), 0.0
        while True:
            waiting_since = time.perf_counter()
            slot = self._next_ready()
            caller = slot.player.caller
            policy += time.perf_counter() - waiting_since - caller.seconds
            record = self._go_on(slot)
            policy += caller.seconds
            if record:
                return Finished(record, {"simulator": time.perf_counter() - start - policy, "policy": policy})

    def close(self) -> None:
        """Abandon the episodes that are under way."""
        while self._playing:
            self._playing.popitem()[1].close()
        self._free.clear()

    def _next_ready(self) -> Slot:
        if self._ready.empty():
            for answer in self._awaited.values():
                answer.hurry()
        slot = self._ready.get()
        self._awaited.pop(slot, None)
        return slot

    def _go_on(self, slot: Slot) -> Record | None:
        """Play the slot's episode until it has to wait, or to its end and its record."""
        try:
            answer = self._awaited[slot] = self._playing[slot].send(None)
        except StopIteration as end:
            del self._playing[slot]
            if not slot.player.caller.is_busy:  # Otherwise the agent is stuck, and may yet use the environment.
                self._free.append(slot)
            return end.value
        answer.add_done_callback(lambda _: self._ready.put(slot))
        return None
