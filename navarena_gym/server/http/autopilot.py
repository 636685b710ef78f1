"""The agents that the panel can play, and the one that is playing.

An agent thinks on a thread of its own, so one that is slow or stuck holds up no request. Whatever it asks of the
environment is done on the session's thread, between two requests.
"""

import contextlib
import dataclasses
import functools
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future, InvalidStateError
from typing import Any

from navarena_gym.benchmark.agents.briefs import EpisodeHooks, environment_brief, episode_brief, episode_seed
from navarena_gym.benchmark.agents.calling import describe_failure, error_summary, wait_for
from navarena_gym.benchmark.agents.spec import AgentSettings, LoadedAgent
from navarena_gym.core.errors import NavArenaError, ResetNeededError
from navarena_gym.core.registry import AGENTS
from navarena_gym.envs.env import NavEnv

_BUILT_IN_AGENTS = {"Oracle": "full", "Random": "onboard"}
_SECONDS_A_STEP = 0.08  # Slow enough to watch.
_SECONDS_UNTIL_WAITING = 1.0
_SECONDS_UNTIL_STUCK = 10.0  # After a stop. The next run then gets another instance of the agent.

Take = Callable[[Any], dict[str, Any]]


class BusyError(NavArenaError, RuntimeError):
    """An agent's run is in the way."""


class _Stopped(BaseException):
    """Ends the thread of a stopped run. It is no `Exception`, so that an agent's retry loop does not swallow it."""


def described_error(error: BaseException) -> dict[str, str]:
    """Return the `summary` and the `traceback` of `error`."""
    traceback = describe_failure(error)
    return {"summary": error_summary(traceback), "traceback": traceback}


@functools.cache
def _installed_agents() -> list[str]:
    """Reading the entry points takes longer than all the rest of opening a session."""
    return [name for name in _BUILT_IN_AGENTS if name in AGENTS.names()]


class Autopilot:
    """Plays an agent in the panel's environment. Call it only on the session's thread.

    A request can name only these agents and the built-in ones, so it can never make the server import anything.

    Args:
        own: The agents that the user named on the command line, by name.
        seed: With an episode's key, it decides that episode's randomness.

    Attributes:
        agent: The name of the agent that plays, or played last.
        run: Its playing of the present episode, if there has been one.
    """

    def __init__(self, own: dict[str, LoadedAgent], seed: int) -> None:
        self.own, self._agents, self.seed = own, dict(own), seed
        self.names = list(dict.fromkeys([*own, *_installed_agents()]))
        self.agent = next(iter(self.names), None)
        self.run: AgentRun | None = None
        self._latest_runs: dict[str, AgentRun] = {}

    @property
    def state(self) -> str:
        """`idle`, `running` or `paused`."""
        return self.run.state if self.run else "idle"

    def trained_settings(self, env_id: str) -> dict[str, Any]:
        """Return the arguments that give `env_id` the protocol that the user's agent was trained under."""
        return {name: value for one in self.own.values() for name, value in one.trained_settings(env_id).items()}

    def begin_episode(self) -> None:
        """Forget the run of the episode before."""
        if self.run:
            self.run.stop()
        self.run = None

    def start(self, name: str, env: NavEnv, take: Take, thread: Executor, autoplay: bool) -> None:
        """Let `name`, one of `names`, begin the episode that `env` was just reset to. `AgentRun` has the rest."""
        earlier = self._latest_runs.get(name)

        def load() -> LoadedAgent:
            if earlier and not earlier.has_ended_within(_SECONDS_UNTIL_STUCK) and name in self._agents:
                self._agents[name].new_instance()
            if name not in self._agents:
                self._agents[name] = LoadedAgent(AgentSettings(None, name, track=_BUILT_IN_AGENTS[name]))
            return self._agents[name]

        self.agent = name
        self.run = self._latest_runs[name] = AgentRun(load, env, take, thread, self.seed, autoplay)

    def require_idle(self) -> None:
        """Raise `BusyError` if an agent is playing or paused."""
        if self.state != "idle":
            raise BusyError(f"An agent's run is {self.state}: stop it first")


class AgentRun:
    """One agent's playing of one episode.

    Args:
        load: Gives the agent.
        env: The environment.
        take: Takes an action in it, and returns the outputs of a step.
        thread: The session's, which alone uses `env`.
        seed: With the episode's key, it decides the agent's randomness.
        autoplay: Whether it steps by itself. Otherwise a client asks for each `step`.

    Attributes:
        state: `running`, `paused` or, once it is over, `idle`.
        error: Why it is over, if the agent failed, as `described_error` gives it.
        hooks: They have the agent's notes.
    """

    def __init__(
        self, load: Callable[[], LoadedAgent], env: NavEnv, take: Take, thread: Executor, seed: int, autoplay: bool
    ) -> None:
        self._env, self._take, self._session_thread, self._autoplay = env, take, thread, autoplay
        self.state, self.hooks = "running", EpisodeHooks()
        self.error: dict[str, str] | None = None
        self._is_stopped, self._resumed = False, threading.Event()
        self._asked_at: float | None = time.monotonic()
        self._steps_wanted = queue.SimpleQueue[Future[Any]]()
        self._unanswered: list[Future[Any]] = []
        # A daemon, so that a stuck agent does not keep the server from ending.
        arguments = load, episode_seed(seed, env.episode)
        self._thread = threading.Thread(target=self._run, args=arguments, name="navarena-agent", daemon=True)
        self._thread.start()

    @property
    def is_waiting(self) -> bool:
        """Whether the agent is taking so long over an answer that a person would wonder."""
        since = self._asked_at
        return self.state != "idle" and since is not None and time.monotonic() - since > _SECONDS_UNTIL_WAITING

    def step(self) -> Future[Any]:
        """Return what will give the outputs of the agent's next step."""
        self._unanswered = [*(one for one in self._unanswered if not one.done()), wanted := Future[Any]()]
        self._steps_wanted.put(wanted)
        return wanted

    def pause(self) -> None:
        """Take no step until `resume`, even if the agent's answer comes."""
        if self.state == "running":
            self.state = "paused"
            self._resumed.clear()

    def resume(self) -> None:
        """Go on after a pause."""
        self.state = "running"
        self._resumed.set()

    def stop(self, error: BaseException | None = None) -> None:
        """Give the environment back to the user at once. A step that is awaited gets `error`."""
        self.state, self._is_stopped = "idle", True
        for wanted in self._unanswered:
            with contextlib.suppress(InvalidStateError):
                wanted.set_exception(error or ResetNeededError("The agent's run is over"))
        self._resumed.set()
        self._steps_wanted.put(Future())

    def has_ended_within(self, seconds: float) -> bool:
        """Wait for the agent's code to return, and say whether it has."""
        self._thread.join(seconds)
        return not self._thread.is_alive()

    def _run(self, load: Callable[[], LoadedAgent], seed: int) -> None:
        failure = None
        try:
            self._play(load(), seed)
        except BaseException as error:
            failure = error
        with contextlib.suppress(_Stopped):
            self._in_session(self._end)(failure)

    def _play(self, loaded: LoadedAgent, seed: int) -> None:
        env, in_session, agent = self._env, self._in_session, loaded.instances[-1]
        player, brief = agent.only_player, in_session(episode_brief)(env, loaded.track, seed, self.hooks)
        functions: dict[str, Any] = {name: in_session(value) for name, value in vars(brief).items() if callable(value)}
        wait_for(player.caller(agent.prepare_once, in_session(environment_brief)(env)))
        wait_for(player.reset(dataclasses.replace(brief, **functions), self.hooks))
        while self.state != "idle":
            self._asked_at, wanted = None, Future[Any]()
            with contextlib.suppress(queue.Empty):
                wanted = self._steps_wanted.get(timeout=_SECONDS_A_STEP if self._autoplay else None)
            self._asked_at = time.monotonic()
            action = wait_for(player.next_action(in_session(env.observe)))
            self._asked_at = None
            while not (outputs := in_session(self._take_unless_paused)(action)):
                self._resumed.wait()
            if outputs["terminated"] or outputs["truncated"]:
                wait_for(player.end(outputs["info"].get("metrics") or in_session(env.evaluate)()))
            with contextlib.suppress(InvalidStateError):
                wanted.set_result(outputs)

    def _take_unless_paused(self, action: Any) -> dict[str, Any] | None:
        if self.state == "paused":
            return None
        outputs = self._take(action)
        if outputs["terminated"] or outputs["truncated"]:
            self.state = "idle"
        return outputs

    def _end(self, failure: BaseException | None) -> None:
        self.error = described_error(failure) if failure else None
        self.stop(failure)

    def _in_session(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def unless_stopped(*arguments: Any, **options: Any) -> Any:
            if self._is_stopped:
                raise _Stopped
            return function(*arguments, **options)

        def call(*arguments: Any, **options: Any) -> Any:
            try:
                result = self._session_thread.submit(unless_stopped, *arguments, **options)
            except RuntimeError:  # The server is ending.
                raise _Stopped from None
            return result.result()

        return call
