"""Keeps the machine code of kernels on disk.

Numba's own cache misses edits to a callee in another file, raises when it is damaged, and has an index in which two
writers can pair one CPU with the other's code. Here each compiled signature is one file, named by a hash of all that
its code depends on, so there is no index and nothing to lock. Each file starts with a checksum: one that is damaged,
half written or written by two processes at once only costs a compilation.

Numba has no public way to store compiled code. This module and `kernel` use its private interface, which is why
setup.cfg has an upper bound on numba. tests/core/test_kernel_cache.py must pass before that bound is raised.
"""

import contextlib
import functools
import hashlib
import inspect
import pickle
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys

from navarena_gym.core.cache_folder import cache_root, read_only_roots
from navarena_gym.kernels.ahead import is_being_compiled, start_expected
from navarena_gym.kernels.source_digest import source_digest

_FORMAT_VERSION = 1
_SECONDS_BETWEEN_LOOKS = 0.05
_CHECKSUM_BYTES = hashlib.sha256().digest_size


class KernelCache(NullCache):
    """The stored machine code of one kernel. Numba's dispatcher calls its methods."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = function.__name__
        # The sources are hashed on import. By the first call, the files may no longer be the ones that were loaded.
        sources = _digest_of_sources(function.__module__, inspect.getfile(function))
        self._identity = function.__module__, function.__qualname__, function.__code__.co_firstlineno, sources

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Return the kernel's code if it was stored whole, or None if it must be compiled."""
        rtsys.initialize(context)  # All that stored code needs of `context.refresh`, which takes half a second.
        if loaded := self._load(signature, context):
            return loaded
        _announce_compilation()
        _show_progress(self._name)
        start_expected()
        while is_being_compiled(self._identity[0]) and not (loaded := self._load(signature, context)):
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        loaded = loaded or self._load(signature, context)
        if loaded:
            _show_progress("")
        return loaded

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Store the kernel's code. A full or read-only disk is no error."""
        _show_progress("")
        if compiled.library.has_dynamic_globals:  # Such code holds addresses that are valid only in this process.
            return
        content = serialize.dumps((signature, compiled._reduce()))
        path = cache_root() / self._path(signature, compiled.codegen)
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(hashlib.sha256(content).digest() + content)

    def _load(self, signature: Any, context: Any) -> Any:
        for root in cache_root(), *read_only_roots():
            with contextlib.suppress(Exception):  # Unpickling can raise anything, and compiling is always a way out.
                stored = (root / self._path(signature, context.codegen())).read_bytes()
                checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
                if checksum == hashlib.sha256(content).digest():
                    stored_signature, parts = pickle.loads(content)
                    if stored_signature == signature:  # Two types can print alike.
                        return CompileResult._rebuild(context, *parts)
        return None

    def _path(self, signature: Any, codegen: Any) -> Path:
        # The magic tuple has the platform, and the CPU's name and features after NUMBA_CPU_NAME and NUMBA_CPU_FEATURES.
        machine = codegen.magic_tuple(), sys.implementation.cache_tag, getattr(sys, "abiflags", "")
        compiler = llvmlite.__version__, np.__version__, numba.config.OPT, numba.config.BOUNDSCHECK
        folder = f"numba{numba.__version__}-{_short_hash(_FORMAT_VERSION, machine, compiler)}"
        return Path("kernels", folder, f"{self._name}-{_short_hash(self._identity, signature)}.nbc")


def _short_hash(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:20]


@functools.cache
def _digest_of_sources(module: str, file: str) -> str:
    # A script or an `__init__.py` is not found by its module's name, so the kernel's own file is always added.
    return _short_hash(source_digest(module), Path(file).read_bytes())


@functools.cache
def _announce_compilation() -> None:
    print(f"NavArena Gym is compiling its kernels into {cache_root()}. Later runs start at once.", file=sys.stderr)


def _show_progress(kernel: str) -> None:
    """Name the kernel that is being compiled, on a line that the next call overwrites. A log gets no such lines."""
    if sys.stderr and sys.stderr.isatty():
        print(f"Compiling {kernel.strip('_')}..." if kernel else "", end="\x1b[K\r", file=sys.stderr, flush=True)
