"""Numba's compiler, without the work that a suite of kernels does not need.

Left to itself, numba optimises every subroutine and turns it into machine code, once for each constant that it is
called with, and then does both again inside each caller. Here only whole kernels are optimised and assembled.
Like `cache.py`, this uses numba's private interface.
"""

import gc
from typing import Any

from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher


class _KernelLibrary(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """The passes over the whole module repeat these."""
        module.data_layout = self._codegen._data_layout


class _SubroutineLibrary(_KernelLibrary):
    """Keeps LLVM's code as it is, for a kernel to link."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True


class KernelCompiler(Compiler):
    """Compiles a function that Python calls."""

    def compile_extra(self, function: Any) -> Any:
        """Return numba's `CompileResult` for a `function`."""
        self.state.library = _KernelLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        collecting = gc.isenabled()
        gc.disable()  # The compiler makes millions of objects, and looking among them for garbage finds little.
        try:
            return super().compile_extra(function)
        finally:
            if collecting:
                gc.enable()


class SubroutineCompiler(Compiler):
    """Compiles a function that only compiled code calls."""

    def compile_extra(self, function: Any) -> Any:
        """Return numba's `CompileResult` for a `function`."""

        def refuse(*arguments: object) -> None:
            raise TypeError(f"{function.__qualname__} can be called only from a kernel")

        context = self.state.targetctx
        self.state.library = _SubroutineLibrary(context.codegen(), function.__qualname__)
        self.state.flags.no_compile = True
        result = super().compile_extra(function)
        context.insert_user_function(refuse, result.fndesc, [result.library])
        return result._replace(entry_point=refuse)


class Subroutine(CPUDispatcher):
    """Is compiled once for the types of its arguments, whether they are constants or not."""

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """Compile for the types of some `arguments` and `keywords`, and return what numba needs to type the call."""
        return super().get_call_template([types.unliteral(argument) for argument in arguments], keywords)

    def add_overload(self, result: Any) -> None:
        """Keep a `result` of compiling. Numba's own table would need machine code."""
        self.overloads[tuple(result.signature.args)] = result
