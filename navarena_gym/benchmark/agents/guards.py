"""Keeps users' code from hanging a run, or from ending it without a word."""

import contextlib
import faulthandler
import signal
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NoReturn

from navarena_gym.core.errors import SettingError

_SECONDS_TO_UNWIND = 5.0
_STDERR = 2


class AgentTimeout(BaseException):
    """A call took too long. It is no `Exception`, so that an agent's own retry loop does not swallow it."""


@dataclass(frozen=True)
class TimeLimit:
    """How long one call to an agent may take.

    A call is interrupted by a signal, which reaches Python code and blocking system calls on the main thread.

    Args:
        seconds: The limit.
        exit_if_stuck: Whether to end the process if the signal has no effect, as in a deadlock in native code.
            That suits only a worker, which is then replaced.
    """

    seconds: float
    exit_if_stuck: bool = False

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Return what `function` gives for `arguments`, or raise `AgentTimeout` if it takes too long."""
        start = time.monotonic()
        with contextlib.ExitStack() as cleanup:
            if self.exit_if_stuck:
                faulthandler.dump_traceback_later(self.seconds + _SECONDS_TO_UNWIND, exit=True, file=_STDERR)
                cleanup.callback(faulthandler.cancel_dump_traceback_later)
            if hasattr(signal, "SIGALRM") and threading.current_thread() is threading.main_thread():
                cleanup.callback(signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, self._expire))
                cleanup.callback(signal.setitimer, signal.ITIMER_REAL, 0)
                signal.setitimer(signal.ITIMER_REAL, self.seconds)
            result = function(*arguments)
        if time.monotonic() - start > self.seconds:  # The agent caught the interruption, or none could be sent.
            self._expire()
        return result

    def _expire(self, *signal_details: object) -> NoReturn:
        raise AgentTimeout(f"The agent did not answer within {self.seconds:g} s")


@contextlib.contextmanager
def exit_is_an_error() -> Iterator[None]:
    """Turn a `sys.exit` in users' code into an error, since its status of 0 would pass for a finished run.

    Raises:
        SettingError: In place of `SystemExit`, with the line that raised it.
    """
    try:
        yield
    except SystemExit as request:
        place = traceback.extract_tb(request.__traceback__)[-1]
        raise SettingError(
            f"sys.exit({request.code!r}) was called in {place.filename}, line {place.lineno}, so the run cannot go on"
        ) from request
