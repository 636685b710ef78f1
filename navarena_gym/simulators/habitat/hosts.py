"""Where a session with Habitat runs: on a thread of this process, or in a worker under `$VLNCE_PYTHON`."""

import collections
import contextlib
import functools
import importlib
import importlib.machinery
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import traceback
import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterator
from concurrent import futures
from pathlib import Path
from typing import Any

from navarena_gym.core.errors import MissingExtraError, NavArenaError, SettingError
from navarena_gym.core.settings import number_from_environment
from navarena_gym.simulators.habitat import worker

_KEPT_OUTPUT_LINES = 30
_SOCKET_BUFFER_BYTES = 1 << 22
_SECONDS_TO_EXIT = 2


class HabitatError(NavArenaError, RuntimeError):
    """Habitat raised an error, died or hung."""


class Host(ABC):
    """Calls are made in two halves, so that several hosts can work at once."""

    alive = True

    @abstractmethod
    def ask(self, method: str, *arguments: Any) -> None: ...

    @abstractmethod
    def answer(self) -> Any: ...

    @abstractmethod
    def close(self) -> None: ...

    def call(self, method: str, *arguments: Any) -> Any:
        self.ask(method, *arguments)
        return self.answer()

    @functools.cached_property
    def version(self) -> str:
        return self.call("version")


def start_host(kind: str) -> Host:
    """Start a session of one of the `worker.SESSIONS`, wherever Habitat is.

    A `"sim"` session is what the native simulator is compared with, so it takes only the real habitat-sim. The others
    run users' code, and take the drop-in if it is on.
    """
    name = os.environ.get("VLNCE_PYTHON")
    try:
        habitat_sim = importlib.import_module("habitat_sim")
    except ImportError as error:
        problem = f"habitat_sim cannot be imported here ({error})"
    else:
        if kind != "sim" or not worker.is_dropin(habitat_sim):
            return ThreadHost(kind)
        problem = "This needs the real habitat_sim, and the one here is NavArena Gym's drop-in"
        if not name and importlib.machinery.PathFinder.find_spec("habitat_sim"):
            name = sys.executable  # The drop-in hides a real one, which a worker will find.
    if not name:
        other_way = "" if kind == "sim" else " Or use the native simulator in its place, with `navarena run`."
        raise MissingExtraError(
            f"{problem}. Install it in this environment, or set VLNCE_PYTHON to the python of one that has it, "
            f"such as ~/miniconda3/envs/vlnce/bin/python.{other_way}"
        )
    if not (python := shutil.which(Path(name).expanduser())):
        raise SettingError(f"VLNCE_PYTHON is {name!r}, which is not a program. It should be Habitat's python.")
    return WorkerHost(kind, python)


class ThreadHost(Host):
    """A GL context belongs to a thread, so the session has one of its own whoever calls."""

    def __init__(self, kind: str) -> None:
        self._thread = futures.ThreadPoolExecutor(1, "navarena-habitat")
        self._session = self._thread.submit(worker.SESSIONS[kind]).result()

    def ask(self, method: str, *arguments: Any) -> None:
        self._pending = self._thread.submit(getattr(self._session, method), *arguments)

    def answer(self) -> Any:
        if error := self._pending.exception():
            raise HabitatError(f"Habitat raised an error:\n{''.join(traceback.format_exception(error))}") from error
        return self._pending.result()

    def close(self) -> None:
        if self.alive:
            self.alive = False
            self.call("close")
            self._thread.shutdown()


class WorkerHost(Host):
    def __init__(self, kind: str, python: str) -> None:
        self._python, self._timeout = python, number_from_environment("NAVARENA_HABITAT_TIMEOUT", 600, "seconds")
        self._output: collections.deque[bytes] = collections.deque(maxlen=_KEPT_OUTPUT_LINES)
        self._unanswered = 0
        self.session_seconds = 0.0  # Spent in the session itself, without what it costs to get there and back.
        self._channel, far_end = socket.socketpair()
        self._channel.settimeout(self._timeout)
        far_end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SOCKET_BUFFER_BYTES)
        started: futures.Future[subprocess.Popen[bytes]] = futures.Future()
        command = [python, "-u", worker.__file__, kind, str(far_end.fileno())]
        self._keeper = threading.Thread(target=_keep, args=(command, far_end, started, self._output), daemon=True)
        self._keeper.start()
        self._process = started.result()
        self._stop = weakref.finalize(self, _stop, self._process, self._channel, os.getpid())

    def ask(self, method: str, *arguments: Any) -> None:
        if not self.alive:
            raise HabitatError("The Habitat worker has ended. A reset starts another.")
        with self._watched():
            for _ in range(self._unanswered):  # Left when another host failed first.
                worker.receive(self._channel)
            worker.send(self._channel, [method, arguments])
        self._unanswered = 1

    def answer(self) -> Any:
        with self._watched():
            reply = worker.receive(self._channel)
        self._unanswered = 0
        self.session_seconds += reply["seconds"]
        if "error" in reply:
            raise HabitatError(f"Habitat raised an error:\n{reply['error']}")
        return reply["result"]

    def close(self) -> None:
        self.alive = False
        self._stop()

    @contextlib.contextmanager
    def _watched(self) -> Iterator[None]:
        """After any break in a message, even Ctrl-C, the channel is of no more use."""
        try:
            yield
        except BaseException as error:
            problem = self._problem(error)
            self.close()
            if not problem:
                raise
            self._keeper.join(_SECONDS_TO_EXIT)
            output = b"".join(self._output).decode(errors="replace").strip() or "(none)"
            raise HabitatError(f"The Habitat worker ({self._python}) {problem}. Its last output:\n{output}") from None

    def _problem(self, error: BaseException) -> str | None:
        if isinstance(error, TimeoutError):
            return f"did not answer in {self._timeout:g} s, the limit that NAVARENA_HABITAT_TIMEOUT sets"
        if not isinstance(error, EOFError | OSError | ValueError):
            return None
        try:
            status = self._process.wait(_SECONDS_TO_EXIT)
        except subprocess.TimeoutExpired:
            return f"broke off its answer ({error!r})"
        return f"ended with status {status}" if status >= 0 else f"was killed: {signal.strsignal(-status)}"


def _keep(command: list[str], channel: socket.socket, started: futures.Future[Any], output: Any) -> None:
    """Linux kills the worker when the thread that started it ends, so that thread is this one, which outlasts it."""
    try:
        with channel:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[channel.fileno()],
                start_new_session=True,
                env={name: value for name, value in os.environ.items() if name != "NAVARENA_DROPIN"},
            )
    except OSError as error:
        started.set_exception(SettingError(f"VLNCE_PYTHON cannot be run: {error}"))
        return
    started.set_result(process)
    with process:
        output.extend(process.stdout)


def _stop(process: subprocess.Popen[bytes], channel: socket.socket, owner: int) -> None:
    channel.close()
    if os.getpid() == owner:  # A forked child leaves its parent's worker alone.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # The whole group, since the interpreter may be a wrapper script.
        process.wait()
