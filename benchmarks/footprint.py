"""What a fit costs beside its arithmetic: start-up, memory, and the wait after Ctrl-C."""

import _thread
import subprocess
import sys
import tempfile
import threading
import time
import tracemalloc

from contenders import best_time
from speed import clean_environment
from workloads import WORKLOADS, overlapping_blobs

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


def memory() -> None:
    for title in ("pixels", "blobs-16", "blobs-128"):
        load, k = WORKLOADS[title]
        X = load()
        centroidal.kmeans(X, k, max_iter=20)
        tracemalloc.start()  # Kernels allocate nothing, so this sees it all.
        centroidal.kmeans(X, k, max_iter=20)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"memory, {title}: {peak / len(X):.0f} bytes a row beyond its {X[0].nbytes}")


def interruption() -> None:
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
    interruption()
