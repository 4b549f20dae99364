"""A disk cache for kernels that is never stale, never crossed, and optional.

Numba's own cache hashes only the defining file and numbers its entries in a shared index, which
two compiling processes can cross. Here each entry is one file, named by everything it depends on.
"""

import contextlib
import functools
import hashlib
import pickle
import sys
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, config, serialize

from centroidal.runtime.fingerprint import COMPILER_SOURCES, fingerprint


class KernelCache(caching.NullCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._name = f"{function.__module__}.{function.__name__}"

    @functools.cached_property
    def _store(self) -> Any:
        if not COMPILER_SOURCES:  # Zipped or frozen: nothing to key on.
            return None
        try:
            return caching.CompileResultCacheImpl(self._function)
        except RuntimeError:  # No folder is writable: run uncached.
            return None

    def _path(self, signature: Any, codegen: Any) -> Path:
        debugging = config.BOUNDSCHECK, config.OPT, config.DEBUGINFO_DEFAULT
        key = repr((signature, codegen.magic_tuple(), debugging, numba.__version__, sys.version))
        variant = hashlib.sha256(key.encode()).hexdigest()[:16]
        folder = Path(self._store.locator.get_cache_path())
        return folder / f"{self._name}-{variant}-{fingerprint(self._function, signature)}.nbc"

    def load_overload(self, signature: Any, context: Any) -> Any:
        if self._store is None:
            return None
        try:
            payload = pickle.loads(self._path(signature, context.codegen()).read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            return None
        return self._store.rebuild(context, payload)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if self._store is None or not self._store.check_cachable(compiled):
            return
        path = self._path(signature, compiled.codegen)
        draft = path.with_suffix(f".{uuid.uuid4().hex}.tmp")
        with contextlib.suppress(OSError):  # A full disk costs a compilation, not the fit.
            try:
                draft.write_bytes(serialize.dumps(self._store.reduce(compiled)))
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)
            for entry in path.parent.glob(f"{path.stem.rpartition('-')[0]}-*.nbc"):
                if entry != path:
                    entry.unlink()
