"""Time whole fits beside the peers, and check everyone's labels.

python benchmarks/speed.py [WORKLOAD ...]
"""

import functools
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from contenders import CONTENDERS, ITERATIONS, SINGLE_PRECISION, THREADS
from workloads import WORKLOADS, distinct_start

WIDE = 128  # SuperKMeans is made for rows at least this wide.
ELKAN_BYTES = 2e9  # Its table of bounds, rows by centres, is not tried beyond this.


class Task(NamedTuple):
    n_iter: int = ITERATIONS
    settings: tuple[tuple[str, str], ...] = ()  # environment variables
    left_out: tuple[str, ...] = ()  # peers that ignore them


def clean_environment() -> dict[str, str]:
    """Without settings that hold OpenBLAS to older instructions."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    return kept | dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(THREADS))


@functools.cache
def processor_kind() -> str:
    """What NumPy's OpenBLAS calls this processor. The older one inside faiss has to be told."""
    script = "import numpy, threadpoolctl as t; print(t.threadpool_info()[0]['architecture'])"
    run = subprocess.run(
        [sys.executable, "-c", script], env=clean_environment(), capture_output=True
    )
    return run.stdout.decode().strip()


def environment_for(name: str) -> dict[str, str]:
    return clean_environment() | (
        {"OPENBLAS_CORETYPE": processor_kind()} if name in SINGLE_PRECISION else {}
    )


def time_contender(name: str, folder: Path, task: Task) -> float | None:
    script, environment = Path(__file__).with_name("contenders.py"), environment_for(name)
    command = [sys.executable, script, name, folder, str(task.n_iter)]
    run = subprocess.run(
        command, env=environment | dict(task.settings), capture_output=True, text=True
    )
    if run.returncode:
        print(f"  {name} failed: {run.stderr.strip().splitlines()[-1:]}")
        return None
    return float(run.stdout.splitlines()[-1])


def check_labels(X: np.ndarray, centers: np.ndarray, labels: np.ndarray) -> tuple[int, float]:
    """How many rows lack their nearest centre, and the SSE, in float64."""
    wrong, sse, centers = 0, 0.0, centers.astype(np.float64)
    for first in range(0, len(X), 4096):
        rows = X[first : first + 4096].astype(np.float64)
        rival = ((centers**2).sum(axis=1) - 2 * rows @ centers.T).argmin(axis=1)
        own = ((rows - centers[labels[first : first + 4096]]) ** 2).sum(axis=1)
        wrong += int(np.sum(own > ((rows - centers[rival]) ** 2).sum(axis=1) * (1 + 1e-13)))
        sse += own.sum()
    return wrong, sse


def race(title: str, X: np.ndarray, k: int, task: Task) -> bool:
    """Print every library's time. Tells whether all of our labels were right."""
    print(f"{title}: {X.shape[0]:,} x {X.shape[1]} {X.dtype}, k={k}")
    left_out = {
        "superkmeans": X.shape[1] < WIDE,
        "sklearn_elkan": len(X) * k * X.itemsize > ELKAN_BYTES,
    } | dict.fromkeys(task.left_out, True)
    times, wrong = {}, {}
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        np.save(folder / "rows.npy", X)
        np.save(folder / "start.npy", distinct_start(X, k))
        for name in CONTENDERS:
            if not left_out.get(name) and (seconds := time_contender(name, folder, task)):
                times[name] = seconds
                wrong[name], sse = check_labels(X, **np.load(folder / "outcome.npz"))
                line = f"{name:14} {seconds * 1e3:11.4f} ms   SSE {sse:<14.8g}"
                print(f"  {line} wrong labels {wrong[name]}", flush=True)
    ours = times.pop("centroidal")
    fastest = min(times, key=times.__getitem__)
    print(f"  {times[fastest] / ours:.1f}x as fast as the fastest peer, {fastest}")
    return wrong["centroidal"] == 0


def race_all(cases: dict[str, tuple[Callable[[], np.ndarray], int, Task]]) -> None:
    """Race on the cases that the command line names, or on all."""
    exact = True
    for title in sys.argv[1:] or cases:
        load, k, task = cases[title]
        try:
            X = load()
        except OSError as error:
            print(f"{title}: skipped, {error}")
        else:
            exact &= race(title, X, k, task)
    if not exact:
        sys.exit("centroidal gave wrong labels")


if __name__ == "__main__":
    race_all({title: (*workload, Task()) for title, workload in WORKLOADS.items()})
