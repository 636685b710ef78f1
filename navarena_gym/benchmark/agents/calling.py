"""Calls an agent's code: here, on a thread of its own or on the event loop, so that it fails only its own episode.

The runner's coroutines are driven by `loop.py` and not by asyncio, because a plain agent may call `asyncio.run` itself
and a notebook already has an event loop running. All that they can await is an `Answer`.
"""

import asyncio
import contextlib
import faulthandler
import functools
import inspect
import os
import queue
import re
import signal
import threading
import time
import traceback
from collections.abc import Awaitable, Callable, Coroutine, Generator, Iterator
from concurrent import futures
from dataclasses import dataclass
from typing import Any, NoReturn, TypeVar

from navarena_gym.core.errors import NavArenaError, SettingError

Result = TypeVar("Result")

_SECONDS_TO_UNWIND = 5.0
_STDERR = 2
_TRACEBACK = "Traceback (most recent call last):\n"
_CHAINED = re.compile(r"\n\n(?:The above exception|During handling).*\n\n")


class AgentError(Exception):
    """The agent raised an error, called `sys.exit` or ran out of time. The original is the `__cause__`."""


class GiveUp(AgentError):
    """Raise this in an agent to end its episode where it is, without the stop that could make it a success.

    The episode has not failed. Its outcome is `gave_up`, and the message becomes a warning in its record.
    """


class AgentTimeout(BaseException):
    """A call took too long. It is no `Exception`, so that an agent's own retry loop does not swallow it."""


class Answer(futures.Future[Any]):
    """What an episode waits for. `hurry` is called when no episode can go on, and is how a batch gets asked."""

    def __init__(self, hurry: Callable[[], None] = lambda: None) -> None:
        super().__init__()
        self.hurry = hurry

    def __await__(self) -> Generator["Answer", None, Any]:
        if not self.done():
            yield self
        return self.result()

    def settle(self, value: Any = None, error: BaseException | None = None) -> None:
        """Give it its value or its error, unless the time limit or the agent came first."""
        with contextlib.suppress(futures.InvalidStateError):
            self.set_exception(as_agent_error(error)) if error else self.set_result(value)


def wait_for(coroutine: Coroutine[Answer, None, Result]) -> Result:
    """Run one of the runner's coroutines to its end, for a caller that has no other episode to go on with."""
    try:
        while True:
            answer = coroutine.send(None)
            answer.hurry()
            futures.wait([answer])
    except StopIteration as end:
        return end.value


def as_agent_error(error: BaseException) -> BaseException:
    """A bad setting or missing data would fail every episode alike, so a `NavArenaError` passes, to stop the run."""
    if isinstance(error, NavArenaError | KeyboardInterrupt | AgentError):
        return error
    failure = AgentError(f"{type(error).__name__}: {error}")
    failure.__cause__ = error
    return failure


@dataclass(frozen=True)
class TimeLimit:
    """How many `seconds` one call to an agent may take.

    With `exit_if_stuck`, the process ends if a call cannot be interrupted, as in a deadlock in native code. That suits
    only a worker, which is then replaced.
    """

    seconds: float
    exit_if_stuck: bool = False

    @property
    def error(self) -> AgentTimeout:
        return AgentTimeout(f"The agent did not answer within {self.seconds:g} s")

    @contextlib.contextmanager
    def interrupting(self) -> Iterator[None]:
        """Limit a block by a signal, which reaches Python code and blocking system calls on the main thread."""
        start = time.monotonic()
        with contextlib.ExitStack() as cleanup:
            if self.exit_if_stuck:
                faulthandler.dump_traceback_later(self.seconds + _SECONDS_TO_UNWIND, exit=True, file=_STDERR)
                cleanup.callback(faulthandler.cancel_dump_traceback_later)
            if hasattr(signal, "SIGALRM") and threading.current_thread() is threading.main_thread():
                cleanup.callback(signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, self._expire))
                cleanup.callback(signal.setitimer, signal.ITIMER_REAL, 0)
                signal.setitimer(signal.ITIMER_REAL, self.seconds)
            yield
        if time.monotonic() - start > self.seconds:  # The agent caught the interruption, or none could be sent.
            self._expire()

    def _expire(self, *signal_details: object) -> NoReturn:
        raise self.error


class Caller:
    """Calls the methods of one instance of an agent, under a `time_limit`. With `on_thread` no call blocks the caller.

    Attributes:
        is_busy: Whether its thread is in a call. After the time limit it may stay so, for a thread cannot be stopped.
        seconds: How long its calls have held up the calling thread.
    """

    def __init__(self, time_limit: TimeLimit | None = None, on_thread: bool = False) -> None:
        self._time_limit, self._on_thread, self.is_busy = time_limit, on_thread, False
        self.seconds = 0.0
        self._jobs: queue.SimpleQueue[Callable[[], None] | None] | None = None

    async def __call__(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Return what `function` gives, awaited if need be, or raise what `as_agent_error` makes of its error."""
        if self._on_thread and not inspect.iscoroutinefunction(function):
            result = await self._on_own_thread(function, arguments)
        else:
            start = time.perf_counter()
            try:
                with self._time_limit.interrupting() if self._time_limit else contextlib.nullcontext():
                    result = function(*arguments)
            except BaseException as error:  # `SystemExit` and a cancelled coroutine are no `Exception`.
                failure = as_agent_error(error)
                raise failure from failure.__cause__
            finally:
                self.seconds += time.perf_counter() - start
        if hasattr(type(result), "__await__"):
            answer = Answer()
            task = asyncio.run_coroutine_threadsafe(_await_into(answer, result), _event_loop(os.getpid()))
            try:
                result = await self._limited(answer)
            finally:
                task.cancel()
        return result

    def close(self) -> None:
        """Let its thread end."""
        if self._jobs:
            self._jobs.put(None)

    async def _on_own_thread(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        def job() -> None:
            result: tuple[Any, BaseException | None]
            try:
                result = function(*arguments), None
            except BaseException as error:
                result = None, error
            self.is_busy = False
            answer.settle(*result)

        if not self._jobs:  # A daemon, and not an executor's thread, which a stuck agent would keep Python waiting for.
            self._jobs = queue.SimpleQueue()
            threading.Thread(target=_work, args=(self._jobs,), name="navarena-agent", daemon=True).start()
        answer, self.is_busy = Answer(), True
        self._jobs.put(job)
        return await self._limited(answer)

    def _limited(self, answer: Answer) -> Answer:
        if self._time_limit:
            timer = threading.Timer(self._time_limit.seconds, answer.settle, [None, self._time_limit.error])
            timer.daemon = True
            timer.start()
            answer.add_done_callback(lambda _: timer.cancel())
        return answer


def _work(jobs: queue.SimpleQueue[Callable[[], None] | None]) -> None:
    while job := jobs.get():
        job()


async def _await_into(answer: Answer, awaitable: Awaitable[Any]) -> None:
    try:
        answer.settle(await awaitable)
    except BaseException as error:  # `SystemExit` would end the event loop.
        answer.settle(error=error)


@functools.cache
def _event_loop(process: int) -> asyncio.AbstractEventLoop:
    """One for all the `async` agents of a process, so that they can share a client or a semaphore."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="navarena-async-agents", daemon=True).start()
    return loop


def describe_failure(error: BaseException) -> str:
    """Return the traceback of `error` for a record. Of an `AgentError` it is the agent's own, however it ran."""
    if isinstance(error, AgentError) and error.__cause__:
        error = error.__cause__
    described = traceback.TracebackException.from_exception(error)
    described.stack[:] = [frame for frame in described.stack if frame.filename not in (__file__, contextlib.__file__)]
    return "".join(described.format())


def error_summary(error: str) -> str:
    """Return the type and the whole message of the last exception in the traceback `error`.

    A message may quote a traceback, as a served agent's does. The words before that are then kept too.
    """
    quoting = (_without_frames(part.removeprefix(_TRACEBACK)).partition(_TRACEBACK) for part in _CHAINED.split(error))
    before = next((words.strip() for words, quoted, _ in quoting if quoted), "")
    return f"{before}\n{_without_frames(error.rpartition(_TRACEBACK)[2])}".strip() or error.strip()


def _without_frames(text: str) -> str:
    return re.sub(r"\A(?:[ \t].*\n)+", "", text)


@contextlib.contextmanager
def exit_is_an_error() -> Iterator[None]:
    """Turn a `sys.exit` in users' code into a `SettingError`, since its status of 0 would pass for a finished run."""
    try:
        yield
    except SystemExit as request:
        place = traceback.extract_tb(request.__traceback__)[-1]
        raise SettingError(
            f"sys.exit({request.code!r}) was called in {place.filename}, line {place.lineno}, so the run cannot go on"
        ) from request
