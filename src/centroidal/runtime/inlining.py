"""Numba optimises and assembles every function on its own, and again inside each caller.

For a function that only ever runs inlined, that is wasted: here it stops at LLVM's IR.
"""

from types import SimpleNamespace
from typing import Any

from numba.core import codegen, compiler


class _LinkedOnly(codegen.JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """Left to the kernel that it ends up in."""

    def _optimize_final_module(self) -> None:
        """Left to the kernel that it ends up in."""

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        """There is no machine code whose environment could be set."""
        return SimpleNamespace(set_env=lambda *_: None)


class InliningCompiler(compiler.Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _LinkedOnly(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)
