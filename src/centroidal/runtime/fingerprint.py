"""A hash of all that is compiled into a kernel: its code, its callees' and their constants."""

import hashlib
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

# For each `generic` function, its versions by the class of the first argument.
VERSIONS: dict[Callable[..., Any], dict[type, Callable[..., Any]]] = {}

# Intrinsics are opaque, so their files count whole. Read now: an upgrade may replace them later.
_SOURCES = (path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
COMPILER_SOURCES = b"".join(text for text in _SOURCES if b"numba" in text or b"llvmlite" in text)


def fingerprint(function: Callable[..., Any], signature: Any) -> str:
    classes = {base for kind in _named_tuples(signature) for base in kind.__mro__}
    waiting: list[Any] = [function, *sorted(classes, key=repr)]
    digest, seen = hashlib.sha256(COMPILER_SOURCES), dict[int, Any]()
    while waiting:
        item = waiting.pop()
        item = getattr(item, "py_func", item)
        if isinstance(item, FunctionType):
            if id(item) in seen:
                digest.update(item.__qualname__.encode())
                continue
            seen[id(item)] = item
            waiting += [item.__code__, item.__defaults__, *_referred_to(item)]
            waiting += [v for kind, v in VERSIONS.get(item, {}).items() if kind in classes]
        elif isinstance(item, tuple):
            waiting += [len(item), *item]
        elif isinstance(item, CodeType):
            waiting += [item.co_code, item.co_names, item.co_consts]
        else:
            digest.update(_spelt(item).encode() + b"\0")
    return digest.hexdigest()[:16]


def _named_tuples(kinds: Any) -> Iterator[type]:
    for kind in kinds:
        if hasattr(kind, "instance_class"):
            yield kind.instance_class
        yield from _named_tuples(getattr(kind, "types", ()))


def _referred_to(function: FunctionType) -> Iterator[Any]:
    """Its globals, what it takes from our own modules by a dot, and its closure."""
    codes = [function.__code__]
    for code in codes:
        codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
    names = [name for code in codes for name in code.co_names]
    for value in (function.__globals__[name] for name in names if name in function.__globals__):
        yield value
        if isinstance(value, ModuleType) and value.__name__.startswith("centroidal"):
            yield from (getattr(value, name) for name in names if name in vars(value))
    yield from (cell.cell_contents for cell in function.__closure__ or ())


def _spelt(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return repr((value.dtype, value.tolist()))
    if isinstance(value, ModuleType):  # Its repr has a path.
        return value.__name__
    return repr((value, getattr(value, "_fields", None)))
