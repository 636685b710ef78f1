"""Compiles the kernels that will be needed later in other processes, while this one compiles those that it needs now.

Numba compiles on one core, whatever the number of threads. Nothing is started while every kernel comes from the cache.
"""

import atexit
import multiprocessing
import os
import subprocess
import sys
from typing import NamedTuple

from navarena_gym.core.cache_folder import cache_root
from navarena_gym.kernels.threads import get_num_threads

# The path is replaced before anything is imported, so that the same sources are compiled.
_PROGRAM = "import sys; sys.path[:] = sys.argv[2:]; import pkgutil; pkgutil.resolve_name(sys.argv[1])()"


class WarmUp(NamedTuple):
    """A small piece of work whose only purpose is to call some kernels.

    Attributes:
        function: What does it, as `module:function`.
        modules: How the names of those kernels' modules begin.
    """

    function: str
    modules: tuple[str, ...]


_expected: set[WarmUp] = set()
_processes: dict[WarmUp, "subprocess.Popen[bytes]"] = {}


def expect(warm_up: WarmUp) -> None:
    """Say that the kernels of a `warm_up` are likely to be needed."""
    _expected.add(warm_up)


def start_expected() -> None:
    """Start each expected warm-up, once. A worker does not, because its fellows already keep the cores busy."""
    if get_num_threads() == 1 or multiprocessing.parent_process() or not sys.executable or hasattr(sys, "frozen"):
        return
    variables = os.environ | {"NAVARENA_CACHE_DIR": str(cache_root()), "NAVARENA_NUM_THREADS": "1"}
    silent = subprocess.DEVNULL  # Whatever goes wrong there goes wrong again here, where it is reported.
    for warm_up in _expected - _processes.keys():
        command = [sys.executable, "-c", _PROGRAM, warm_up.function, *map(str, sys.path)]
        _processes[warm_up] = subprocess.Popen(command, env=variables, stdin=silent, stdout=silent, stderr=silent)


def is_being_compiled(module: str) -> bool:
    """Return whether another process is at work on the kernels of a `module`."""
    return any(module.startswith(job.modules) and process.poll() is None for job, process in [*_processes.items()])


@atexit.register
def _stop() -> None:
    for process in _processes.values():
        process.kill()
        process.wait()
