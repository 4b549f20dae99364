"""How many threads a call takes by default, and threadpoolctl's handle on that number."""

import functools
import os
import threading

import threadpoolctl  # type: ignore[import-untyped]


class _Limit(threading.local):
    """As in OpenMP, a limit holds for calls from the thread that set it."""

    count: int | None = None


_limit = _Limit()


@functools.cache
def _available_cores() -> int:
    import joblib  # It knows container quotas, but small fits need not wait for its import.

    return int(joblib.cpu_count())


def _unlimited_count() -> int:
    outermost = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    return int(outermost) if outermost.isdecimal() and int(outermost) > 0 else _available_cores()


def default_thread_count() -> int:
    return _limit.count or _unlimited_count()


class _Controller(threadpoolctl.LibController):
    user_api = "openmp"  # The name under which users limit scikit-learn's loops.
    internal_api = "centroidal"
    # threadpoolctl finds a pool by its shared library. We have none, so NumPy's stands in.
    filename_prefixes = ("_multiarray_umath",)

    def get_num_threads(self) -> int:
        return default_thread_count()

    def set_num_threads(self, num_threads: int) -> None:
        # A limit ends by setting the old number again, which must not outlive the default.
        _limit.count = max(num_threads, 1) if num_threads < _unlimited_count() else None

    def get_version(self) -> None:
        return None


threadpoolctl.register(_Controller)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_available_cores.cache_clear)
