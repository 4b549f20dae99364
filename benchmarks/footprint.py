"""What a fit costs beside its arithmetic: start-up, memory, and the wait after Ctrl-C."""

import _thread
import functools
import signal
import subprocess
import sys
import tempfile
import threading
import time
import tracemalloc
from collections.abc import Callable

import numpy as np
from speed import clean_environment
from timing import best_time
from workloads import WORKLOADS, distinct_start, overlapping_blobs

import centroidal

ROWS = "import numpy as np; X = np.random.default_rng(0).normal(size=(500, 4))"
SCRIPTS = {
    "centroidal.kmeans": f"{ROWS}; from centroidal import kmeans; kmeans(X, 3)",
    "centroidal.KMeans": f"{ROWS}; from centroidal import KMeans; KMeans(3).fit(X)",
    "scikit-learn": f"{ROWS}; from sklearn.cluster import KMeans; KMeans(3).fit(X)",
}


def start_up() -> None:
    with tempfile.TemporaryDirectory() as cache:
        environment = clean_environment() | {"NUMBA_CACHE_DIR": cache}

        def run(name: str) -> None:
            subprocess.run([sys.executable, "-c", SCRIPTS[name]], env=environment, check=True)

        began = time.perf_counter()
        run("centroidal.kmeans")
        print(f"first run, compiling: {time.perf_counter() - began:.2f} s")
        for name in SCRIPTS:
            print(f"whole process, {name}: {best_time(lambda name=name: run(name), 6):.2f} s")


def peak_memory(fit: Callable[[], object]) -> int:
    fit()
    tracemalloc.start()  # Kernels allocate nothing, so this sees it all.
    fit()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def memory() -> None:
    for title in ("pixels", "blobs-16", "blobs-128"):
        load, k = WORKLOADS[title]
        X = load()
        peak = peak_memory(functools.partial(centroidal.kmeans, X, k, max_iter=20))
        print(f"memory, {title}: {peak / len(X):.0f} bytes a row beyond its {X[0].nbytes}")


def growth() -> None:
    for n_rows, n_features, k, dtype in ((1_000_000, 16, 32, "f8"), (200_000, 128, 256, "f4")):
        costs = []
        for count in (n_rows, 10 * n_rows):
            X = overlapping_blobs(count, n_features, k, dtype)
            start = distinct_start(X, k)
            fit = functools.partial(centroidal.kmeans, X, k, init=start, max_iter=20, tol=0)
            costs.append(np.array((peak_memory(fit), best_time(fit))))
        more_memory, more_time = costs[1] / costs[0]
        print(
            f"ten times {n_rows:,} x {n_features}: "
            f"{more_time:.1f}x the time, {more_memory:.1f}x the memory"
        )


def interruption() -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    X = overlapping_blobs(1_000_000, 128, 256, "float32")
    for init in ("k-means++", X[:16_384]):
        threading.Timer(2, _thread.interrupt_main).start()
        began = time.perf_counter()
        try:
            centroidal.kmeans(X, 16_384, init=init)
        except KeyboardInterrupt:
            phase = "seeding" if isinstance(init, str) else "iterating"
            print(f"Ctrl-C while {phase}: stops in {time.perf_counter() - began - 2:.3f} s")


if __name__ == "__main__":
    start_up()
    memory()
    growth()
    interruption()
