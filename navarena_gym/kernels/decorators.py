"""The decorators that turn Python functions into compiled code.

Numba's own cache misses edits to a callee in another file, and raises when it is damaged or cannot be written.
Here each module's kernels are stored under a hash of every source file that they can reach.
"""

import contextlib
import functools
import hashlib
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core.caching import FunctionCache

from navarena_gym.core.cache_folder import cache_root

Function = TypeVar("Function", bound=Callable[..., Any])

_OWN_IMPORT = re.compile(rb"^from (navarena_(?:gym|agents)[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}

# Numba compiles a function again for each integer type and each literal that it is called with. This gives it one type.
as_index: Callable[[Any], int] = np.int64  # type: ignore[assignment]


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, and is compiled once a machine."""
    compiled = numba.njit(**_OPTIONS)(function)
    if not numba.config.DISABLE_JIT:
        compiled._cache = _KernelCache(function)
    return compiled


def subroutine(function: Function) -> Function:
    """Compile a function that only kernels call. It is cached as part of each caller."""
    return numba.njit(**_OPTIONS, no_cpython_wrapper=True)(function)


def inlined(function: Function) -> Function:
    """A subroutine that is always merged into its callers, for the innermost loops."""
    return numba.njit(**_OPTIONS, no_cpython_wrapper=True, forceinline=True)(function)


def source_digest(*modules: str) -> str:
    """A hash of some modules of this package and of all others that they import, directly or not."""
    reached, waiting = set(), list(modules)
    while waiting:
        name = waiting.pop()
        if name not in reached:
            reached.add(name)
            waiting.extend(_read_module(name)[1])
    return hashlib.sha256(b"".join(_read_module(name)[0] for name in sorted(reached))).hexdigest()[:20]


@functools.cache
def _read_module(module: str) -> tuple[bytes, list[str]]:
    """A module's hash and the names that it imports from this package; nothing for a name that is no module."""
    package, *inner = module.split(".")
    root = getattr(sys.modules.get(package), "__path__", None)
    if not (root and (path := Path(root[0], *inner).with_suffix(".py")).is_file()):
        return b"", []
    source = path.read_bytes()
    imported = []
    for origin, names in _OWN_IMPORT.findall(source):
        imported += [origin, *(origin + b"." + name for name in re.findall(rb"\w+", names))]
    return hashlib.sha256(source).digest(), [name.decode() for name in imported]


@functools.cache
def _cache_folder(module: str) -> Path:
    return cache_root() / "kernels" / f"numba{numba.__version__}-numpy{np.__version__}-{source_digest(module)}"


@functools.cache
def _announce_compilation() -> None:
    print(f"NavArena Gym is compiling its kernels into {cache_root()}. Later runs start at once.", file=sys.stderr)


class _KernelCache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        # Numba takes the folder from its global settings, once, in this constructor.
        users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(_cache_folder(function.__module__))
        try:
            super().__init__(function)
        finally:
            numba.config.CACHE_DIR = users_folder

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            compiled = super().load_overload(signature, context)
        except Exception:  # A damaged entry can raise anything that unpickling can.
            compiled = None
            with contextlib.suppress(OSError):
                self.flush()
        if compiled is None:
            _announce_compilation()
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(signature, compiled)
