"""A Numba target of our own, so that nothing here changes how other libraries compile."""

import functools
import gc
import importlib
from collections.abc import Callable
from typing import Any

from numba.core import cpu, dispatcher, externals, registry, target_extension, types, typing
from numba.core.compiler_lock import global_compiler_lock

from centroidal.runtime.cache import KernelCache
from centroidal.runtime.calls import Convention, Unboxing
from centroidal.runtime.machine_code import Codegen, InlinedLibrary
from centroidal.runtime.pipeline import Pipeline

_NAME = "centroidal"

# Without Numba's allocator there are no reference counts, and NumPy does all the allocating.
# There is no fastmath either: the error bounds need strict arithmetic.
_OPTIONS = {
    "nopython": True,
    "_nrt": False,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "forceinline": True,
}

# What a kernel may use. The rest of Numba's NumPy allocates, and importing it loads SciPy.
_IMPLEMENTATIONS = (
    "core.optional",
    "cpython.builtins",
    "cpython.iterators",
    "cpython.numbers",
    "cpython.rangeobj",
    "cpython.slicing",
    "cpython.tupleobj",
    "np.arrayobj",
)

_ZERO = types.scalars.IntegerLiteral(0)


class _TypingContext(typing.Context):
    def __init__(self) -> None:
        self.resolved: dict[Any, Any] = {}
        super().__init__()

    def resolve_function_type(self, function: Any, args: Any, keywords: Any) -> Any:
        """Inference asks again on every sweep, and each time tries every meaning of an operator."""
        if not all(isinstance(kind, types.Type) for kind in args):  # A constant index.
            return super().resolve_function_type(function, args, keywords)
        key = function, tuple(args), tuple(dict(keywords).items())
        if self.resolved.get(key) is None:
            self.resolved[key] = super().resolve_function_type(function, args, keywords)
        return self.resolved[key]


class _Context(cpu.CPUContext):
    def init(self) -> None:
        self.is32bit = self.address_size == 32
        self._internal_codegen = Codegen(_NAME)
        externals.c_math_functions.install(self)

    def load_additional_registries(self) -> None:
        from numba.cpython import mathimpl
        from numba.np import npyimpl

        for name in _IMPLEMENTATIONS:
            importlib.import_module(f"numba.{name}")
        self.install_registry(mathimpl.registry)
        self.install_registry(npyimpl.registry)

    @property
    def call_conv(self) -> Convention:
        return Convention(self)

    def get_python_api(self, builder: Any) -> Unboxing:
        return Unboxing(self, builder)

    def post_lowering(self, module: Any, library: Any) -> None:
        """The allocator is not linked in."""

    def get_executable(self, library: Any, description: Any, environment: Any) -> Any:
        if isinstance(library, InlinedLibrary):
            return object()  # Numba tells versions apart by this object, and never calls it.
        return super().get_executable(library, description, environment)


class _Descriptor(registry.CPUTarget):
    @functools.cached_property
    def _toplevel_target_context(self) -> Any:
        return _Context(self.typing_context, _NAME)

    @functools.cached_property
    def _toplevel_typing_context(self) -> Any:
        return _TypingContext()


class _Target(target_extension.CPU):
    pass


target_extension.target_registry[_NAME] = _Target


class Inlined(dispatcher.Dispatcher):
    targetdescr = _Descriptor(_NAME)

    def __init__(self, function: Callable[..., Any]) -> None:
        options = {"no_cpython_wrapper": True, **_OPTIONS}
        super().__init__(function, {}, options, Pipeline)

    def get_call_template(self, args: Any, keywords: Any) -> Any:
        """A constant gets a version of its own. Not 0, which is the first guess at any counter."""
        args = [types.intp if kind == _ZERO else kind for kind in args]
        return super().get_call_template(args, keywords)

    def add_overload(self, compiled: Any) -> None:
        """It has no entry for calls from Python."""
        self.overloads[tuple(compiled.signature.args)] = compiled


class Kernel(dispatcher.Dispatcher):
    targetdescr = Inlined.targetdescr

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function, {}, {"nogil": True, **_OPTIONS}, Pipeline)
        self._cache = KernelCache(function)

    @functools.cached_property
    def _inlined(self) -> Any:
        return Inlined(self.py_func)

    def _compilation_chain_init_hook(self) -> None:
        """Kernels use no other package's Numba extensions, which are slow to import."""

    def __reduce__(self) -> Any:
        return self.py_func.__qualname__

    @property
    def _numba_type_(self) -> Any:
        """Another kernel inlines this one, since the cache holds only machine code."""
        return self._inlined._numba_type_

    def compile(self, signature: Any) -> Any:
        with global_compiler_lock, target_extension.target_override(_NAME):
            # Compiling makes millions of objects, which the collector would search over and over.
            collecting = gc.isenabled()
            gc.disable()
            try:
                return super().compile(signature)
            finally:
                self.typingctx.resolved.clear()  # Numba's helpers may next be resolved for others.
                if collecting:
                    gc.enable()


target_extension.dispatcher_registry[_Target] = Inlined
# Numba's own helpers, such as `min`, are then inlined in the same way.
target_extension.jit_registry[_Target] = lambda **_: Inlined
