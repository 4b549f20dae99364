"""Time whole fits beside the peers, and check everyone's labels.

python benchmarks/speed.py [WORKLOAD ...]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from contenders import CONTENDERS, THREADS
from workloads import WORKLOADS, distinct_start

WIDE = 128  # SuperKMeans is made for rows at least this wide.


def clean_environment() -> dict[str, str]:
    """Without settings that hold OpenBLAS to older instructions."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    return kept | dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(THREADS))


def processor_kind() -> str:
    """What NumPy's OpenBLAS calls this processor. The older one inside faiss has to be told."""
    script = "import numpy, threadpoolctl as t; print(t.threadpool_info()[0]['architecture'])"
    run = subprocess.run(
        [sys.executable, "-c", script], env=clean_environment(), capture_output=True
    )
    return run.stdout.decode().strip()


def time_contender(name: str, folder: Path) -> float | None:
    environments = [clean_environment()]
    if name in ("faiss", "superkmeans"):
        environments.append(clean_environment() | {"OPENBLAS_CORETYPE": processor_kind()})
    times = []
    for environment in environments:
        command = [sys.executable, Path(__file__).with_name("contenders.py"), name, folder]
        run = subprocess.run(command, env=environment, capture_output=True, text=True)
        if run.returncode == 0:
            times.append(float(run.stdout.splitlines()[-1]))
        else:
            print(f"  {name} failed: {run.stderr.strip().splitlines()[-1:]}")
    return min(times, default=None)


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


def run_workload(title: str) -> bool:
    load, k = WORKLOADS[title]
    try:
        X = load()
    except OSError as error:
        print(f"{title}: skipped, {error}")
        return True
    print(f"{title}: {X.shape[0]:,} x {X.shape[1]} {X.dtype}, k={k}, {THREADS} threads")
    times, wrong = {}, {}
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        np.save(folder / "rows.npy", X)
        np.save(folder / "start.npy", distinct_start(X, k))
        for name in CONTENDERS:
            if name == "superkmeans" and X.shape[1] < WIDE:
                continue
            if (seconds := time_contender(name, folder)) is not None:
                times[name] = seconds
                wrong[name], sse = check_labels(X, **np.load(folder / "outcome.npz"))
                line = f"{name:14} {seconds * 1e3:9.2f} ms   SSE {sse:<14.8g}"
                print(f"  {line} wrong labels {wrong[name]}", flush=True)
    ours = times.pop("centroidal")
    fastest = min(times, key=times.__getitem__)
    print(f"  {times[fastest] / ours:.1f}x as fast as the fastest peer, {fastest}")
    return wrong["centroidal"] == 0


if __name__ == "__main__":
    exact = [run_workload(title) for title in sys.argv[1:] or WORKLOADS]
    sys.exit(0 if all(exact) else "centroidal gave wrong labels")
