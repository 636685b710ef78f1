"""The one pool of threads that kernels share.

Numba's `parallel=True` kills forked workers, so kernels release the GIL and are spread over plain threads.
"""

import contextlib
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from navarena_gym.core.errors import SettingError


class _Worker:
    """A thread that runs one call at a time. A pair of locks wakes it sooner than a queue and a future would."""

    def __init__(self) -> None:
        self._given, self._done = threading.Lock(), threading.Lock()
        self._given.acquire()
        self._done.acquire()
        self._call: tuple[Callable[..., Any], tuple[Any, ...]] | None = None
        self._error: BaseException | None = None
        threading.Thread(target=self._serve, name="navarena-kernel", daemon=True).start()

    def start(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self._call, self._error = (function, arguments), None
        self._given.release()

    @property
    def is_busy(self) -> bool:
        return self._call is not None

    def wait(self) -> BaseException | None:
        self._done.acquire()
        return self._error

    def _serve(self) -> None:
        while self._given.acquire() and self._call:
            try:
                self._call[0](*self._call[1])
            except BaseException as error:
                self._error = error
            self._call = None
            self._done.release()


_idle_workers: list[_Worker] = []
_chosen_count: int | None = None
_callers = threading.local()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle_workers.clear)


def get_num_threads() -> int:
    """Return how many threads one call may use.

    Returns:
        What `set_num_threads` set, or else `$NAVARENA_NUM_THREADS`, or else the number of cores open to this process.

    Raises:
        SettingError: The variable is not a whole number of at least 1.
    """
    if _chosen_count is None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        setting = os.environ.get("NAVARENA_NUM_THREADS") or str(cores)
        if not setting.isdecimal():
            raise SettingError(f"NAVARENA_NUM_THREADS must be a whole number, not {setting!r}")
        set_num_threads(int(setting))
    assert _chosen_count is not None
    return _chosen_count


def set_num_threads(count: int) -> None:
    """Limit the threads that stepping and drawing use. Results do not depend on it.

    Args:
        count: The most threads that one call may use, including the caller's own.

    Raises:
        SettingError: `count` is not a whole number of at least 1.
    """
    global _chosen_count
    if not isinstance(count, int) or count < 1:
        raise SettingError(f"the number of threads must be a whole number of at least 1, not {count!r}")
    _chosen_count = count


def run_shares(function: Callable[..., Any], most_shares: int, *arguments: Any) -> None:
    """Call `function(share, shares, *arguments)` on up to `most_shares` threads at once, and wait for them all.

    Share 0 runs on the calling thread, and an error in any is raised here.
    """
    shares = min(most_shares, get_num_threads())
    if shares <= 1:
        function(0, 1, *arguments)
        return
    # Each caller takes workers of its own, so several Python threads may be in here together.
    workers = [_take_worker() for _ in range(1, shares)]
    for share, worker in enumerate(workers, start=1):
        worker.start(function, (share, shares, *arguments))
    try:
        for _ in vars(_callers).pop("chores", ()):
            if not any(worker.is_busy for worker in workers):
                break
        function(0, shares, *arguments)
    finally:
        errors = [worker.wait() for worker in workers]
        _idle_workers.extend(workers)
    for error in filter(None, errors):
        raise error


@contextlib.contextmanager
def meanwhile(chores: Iterable[object]) -> Iterator[None]:
    """Have the next `run_shares` go through `chores` before its own share, for as long as its other threads are busy.

    Kernels need no GIL, so Python that would have to run later anyway can run beside them, and still on its own thread.
    A kernel whose threads take tickets makes up for the late share. With one thread, no chore is done.
    """
    _callers.chores = chores
    try:
        yield
    finally:
        vars(_callers).pop("chores", None)


def _take_worker() -> _Worker:
    try:
        return _idle_workers.pop()
    except IndexError:
        return _Worker()
