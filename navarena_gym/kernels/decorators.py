"""The decorators that turn Python functions into compiled code."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np

from navarena_gym.kernels.cache import KernelCache
from navarena_gym.kernels.compiler import KernelCompiler, Subroutine, SubroutineCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}

# Numba compiles a function again for each integer type and each literal that it is called with. This gives it one type.
as_index: Callable[[Any], int] = np.int64  # type: ignore[assignment]


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, and its machine code is kept on disk.

    A closure is compiled in every process, since its source does not determine its code.
    """
    compiled = numba.njit(**_OPTIONS, pipeline_class=KernelCompiler)(function)
    if not numba.config.DISABLE_JIT and function.__closure__ is None:
        compiled._cache = KernelCache(function)
    return compiled


def step_kernel(function: Function) -> Function:
    """Compile a kernel that Python calls at every step with the same dtypes, which are looked at only once.

    Telling the type of a structured array takes numba longer than a small kernel takes to run.
    """
    compiled: Any = kernel(function)
    entry_point = function if numba.config.DISABLE_JIT else None

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal entry_point
        if entry_point is None:
            kinds = map(numba.typeof, arguments)
            strided = (kind.copy(layout="A", readonly=False) if hasattr(kind, "layout") else kind for kind in kinds)
            entry_point = compiled.compile(tuple(strided))
        return entry_point(*arguments)

    return call  # type: ignore[return-value]


def subroutine(function: Function) -> Function:
    """Compile a function that only kernels call. It is cached as part of each caller."""
    return _subroutine(function, forceinline=False)


def inlined(function: Function) -> Function:
    """Compile a subroutine that is always merged into its callers, for the innermost loops."""
    return _subroutine(function, forceinline=True)


def borrowing(function: Function) -> Function:
    """Spare a subroutine, and those that it calls, from counting references to arrays, which is atomic and slow.

    None of them may make or return an array.
    """
    getattr(function, "targetoptions", {})["_nrt"] = False
    return function


def _subroutine(function: Function, forceinline: bool) -> Function:
    if numba.config.DISABLE_JIT:
        return function
    options = _OPTIONS | {"nopython": True, "no_cpython_wrapper": True, "forceinline": forceinline}
    return Subroutine(function, locals={}, targetoptions=options, pipeline_class=SubroutineCompiler)
