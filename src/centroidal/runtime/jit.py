"""How a function is compiled: as a kernel, or inlined into one."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

import numba
from numba._dispatcher import compute_fingerprint
from numba.core import event
from numba.extending import overload

from centroidal.runtime.fingerprint import VERSIONS
from centroidal.runtime.target import Inlined, Kernel

Function = TypeVar("Function", bound=Callable[..., Any])

if numba.config.DISABLE_JIT:
    raise ImportError("centroidal's SIMD kernels cannot run uncompiled. Unset NUMBA_DISABLE_JIT.")


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and release the GIL. Declare it as `@kernel`."""
    return cast(Function, Kernel(function))


def inline(function: Function) -> Function:
    """Compile into the kernels that call it. Python must not call it."""
    return cast(Function, Inlined(function))


_ENTRY_POINTS: dict[tuple[Any, bytes], Callable[..., Any]] = {}


class Pinned:
    """A kernel for a caller whose argument types never change. Nothing checks that they don't.

    Matching nested tuples to a compiled version takes longer than a small pass, so it is done once.
    """

    def __init__(self, function: Any) -> None:
        self._function = function
        self.call: Callable[..., Any] = self._match_and_call

    def _match_and_call(self, *arguments: Any) -> Any:
        key = (self._function, compute_fingerprint(arguments))
        if key not in _ENTRY_POINTS:
            _ENTRY_POINTS[key] = self._function.compile(tuple(map(numba.typeof, arguments)))
        self.call = _ENTRY_POINTS[key]
        return self.call(*arguments)


def generic(function: Function) -> Function:
    """Like `inline`, but the class of the first argument, a named tuple, may override it."""
    versions = VERSIONS[function] = {tuple: function}

    def choose(*arguments: Any) -> Callable[..., Any]:
        return next(
            versions[kind] for kind in arguments[0].instance_class.mro() if kind in versions
        )

    overload(function, strict=False)(choose)
    return function


def overrides(function: Callable[..., Any], *kinds: type) -> Callable[[Function], Function]:
    """Make this the version of a `generic` function for these classes and their subclasses."""

    def register(version: Function) -> Function:
        VERSIONS[function].update(dict.fromkeys(kinds, version))
        return version

    return register


class _FirstCompilation(event.Listener):
    def __init__(self, callback: Callable[[], object]) -> None:
        self._pending = [callback]

    def on_start(self, _: object) -> None:
        if self._pending:
            self._pending.pop()()

    def on_end(self, _: object) -> None:
        """Only the start is announced."""


@contextlib.contextmanager
def announce_compiling(callback: Callable[[], object]) -> Iterator[None]:
    """Call `callback` once, if a kernel is missing from the cache within this block."""
    with event.install_listener("numba:compile", _FirstCompilation(callback)):
        yield
