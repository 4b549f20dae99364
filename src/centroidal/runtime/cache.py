"""A disk cache for kernels that is never stale, never crossed, and optional.

Numba's own cache hashes only the defining file and numbers its entries in a shared index, which
two compiling processes can cross. Here each entry is one file, named by everything it depends on
and by nothing that differs between installs.
"""

import contextlib
import hashlib
import os
import pickle
import secrets
import sys
import zlib
from collections.abc import Callable
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, compiler, config, serialize
from numba.misc.appdirs import user_cache_dir

from centroidal.runtime.fingerprint import COMPILER_SOURCES, fingerprint
from centroidal.runtime.host import PROCESSOR
from centroidal.runtime.machine_code import KernelLibrary

# Where a wheel carries its kernels.
SHIPPED = Path(__file__).parents[1] / "kernels"

# The entries that this process has used, and where they are. None if one could not be saved.
ENTRIES: dict[str, Path | None] = {}


def entry_prefix(function: Callable[..., Any]) -> str:
    return f"{function.__name__[:14]}-{_digest((function.__module__, function.__name__))[:4]}"


def entry_name(function: Callable[..., Any], signature: Any) -> str:
    """At most 50 characters, for Windows allows 260 in a path."""
    # The suffix names Python's minor version, its ABI and the platform.
    host = PROCESSOR, EXTENSION_SUFFIXES[0], numba.version_info.short
    debugging = config.BOUNDSCHECK, config.OPT, config.DEBUGINFO_DEFAULT
    key = function.__module__, function.__name__, signature, host, debugging
    return f"{entry_prefix(function)}{_digest(key)[:10]}-{fingerprint(function, signature)}.nbc"


def _digest(key: object) -> str:
    return hashlib.sha256(repr(key).encode()).hexdigest()


class KernelCache(caching.NullCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        package = sys.modules[function.__module__.partition(".")[0]]
        self._beside = Path(getattr(package, "__file__", None) or "").parent / "__pycache__"

    def _folders(self) -> list[Path]:
        """Entries are read from all of these, and written to the first that takes them."""
        if not COMPILER_SOURCES:  # Zipped or frozen: nothing to key on.
            return []
        folders = [Path(config.CACHE_DIR, "centroidal")] if config.CACHE_DIR else []
        if not (folders and os.access(self._beside, os.W_OK)):
            folders.append(self._beside)
        return [*folders, Path(user_cache_dir("centroidal", appauthor=False))]

    def load_overload(self, signature: Any, context: Any) -> Any:
        name = entry_name(self._function, signature)
        for folder in (SHIPPED, *self._folders()):
            try:
                entry = _read(folder / name)
            except (OSError, zlib.error):  # Its checksum finds damage.
                continue
            ENTRIES[name] = folder / name
            return _rebuilt(context, *entry)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        name = entry_name(self._function, signature)
        ENTRIES[name] = None
        if compiled.library.has_dynamic_globals:  # It holds addresses in this process.
            return
        description = compiled.fndesc
        description.typemap = description.calltypes = None
        code = compiled.library._get_compiled_object()
        packed = zlib.compress(serialize.dumps((description, compiled.environment, code)))
        for folder in self._folders():
            with contextlib.suppress(OSError):  # A full disk costs a compilation, not the fit.
                _write(folder / name, packed)
                ENTRIES[name] = folder / name
                if folder == self._beside:  # The other folders may serve several releases.
                    for stale in set(folder.glob(f"{name.rpartition('-')[0]}-*")) - {folder / name}:
                        stale.unlink(missing_ok=True)
                return


def compile_again(entry: Path) -> None:
    """Compile, for this process's processor, the kernel that an entry holds for another's."""
    description, _, _ = _read(entry)
    getattr(description.lookup_module(), description.qualname).compile(description.argtypes)


def _read(path: Path) -> Any:
    return pickle.loads(zlib.decompress(path.read_bytes()))


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{secrets.token_hex(8)}.tmp")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _rebuilt(context: Any, description: Any, environment: Any, code: bytes) -> Any:
    library = KernelLibrary(context.codegen(), description.qualname)
    library.load(code, description.llvm_cpython_wrapper_name)
    return compiler.compile_result(
        entry_point=context.get_executable(library, description, environment),
        signature=description.restype(*description.argtypes),
        fndesc=description,
        environment=environment,
        library=library,
        objectmode=False,
    )
