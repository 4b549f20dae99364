"""From LLVM's IR to machine code for our class of processor, in an engine of our own.

Numba optimises and assembles every function on its own, and again inside each caller. Here a
function that only ever runs inlined stops at the IR, and a kernel is optimised once, whole.
"""

import functools
from typing import Any

from llvmlite import binding
from numba.core import codegen

from centroidal.runtime.host import PROCESSOR

_WRAPPER = "_ZN7cpython"  # How the name begins of the function that Python calls.


class InlinedLibrary(codegen.JITCodeLibrary):
    def __init__(self, generator: Any, name: str) -> None:
        super().__init__(generator, name)
        self._written: list[Any] = []

    def add_ir_module(self, module: Any) -> None:
        self._written.append(module)

    def finalize(self) -> None:
        self._finalized = True

    @functools.cached_property
    def modules(self) -> list[Any]:
        """Parsed on demand: type inference tries versions that nothing calls in the end."""
        modules = [binding.parse_assembly(str(module)) for module in self._written]
        self._written.clear()
        for module in modules:
            for function in module.functions:
                if not function.is_declaration and function.linkage == binding.Linkage.external:
                    function.linkage = binding.Linkage.linkonce_odr
        return modules


class KernelLibrary(codegen.JITCodeLibrary):
    def __init__(self, generator: Any, name: str) -> None:
        super().__init__(generator, name)
        self.enable_object_caching()

    def _optimize_functions(self, module: Any) -> None:
        """Left until the callees are inlined."""

    def finalize(self) -> None:
        # The linker drops what nothing calls yet, so callers go before their callees.
        order: dict[Any, None] = {}

        def visit(library: Any) -> None:
            for callee in library._linking_libraries:
                if callee not in order:
                    visit(callee)
                    order[callee] = None

        visit(self)
        for library in reversed(order):
            for module in library.modules:
                self._final_module.link_in(module, preserve=True)
        self._linking_libraries.clear()
        for function in self._final_module.functions:
            if not (function.is_declaration or function.name.startswith(_WRAPPER)):
                function.linkage = binding.Linkage.internal
        self._final_module.verify()
        super().finalize()

    def load(self, machine_code: bytes, entry: str) -> None:
        self._set_compiled_object(machine_code)
        self._finalize_final_module()
        self.codegen._engine._defined_symbols.add(entry)


class Codegen(codegen.JITCPUCodegen):
    _library_class = InlinedLibrary

    def _get_host_cpu_name(self) -> str:
        return PROCESSOR.name

    def _get_host_cpu_features(self) -> str:
        return PROCESSOR.features
