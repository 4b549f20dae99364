"""Past memory and past one machine. Name the parts to run: memory, order, dask, estimate."""

import contextlib
import multiprocessing
import os
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, wait
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from timing import once

import centroidal

FILE_BYTES, LIMIT = 1_500_000_000, "256MB"
FILES = ((128, 64), (16, 32))  # features and clusters
ITERATIONS = 20
LINK_BYTES_PER_SECOND = 1.25e9  # 10 Gbit/s: assumed, not measured


def blob_rows(part: int, n_rows: int, n_features: int, n_blobs: int, dtype: str) -> np.ndarray:
    """One part of a set of unit Gaussians whose centres are about four deviations apart."""
    centers = np.random.default_rng(0).normal(size=(n_blobs, n_features)) * (8 / n_features) ** 0.5
    random = np.random.default_rng([1, part])
    rows = random.standard_normal((n_rows, n_features), dtype)
    rows += centers.astype(dtype)[random.integers(n_blobs, size=n_rows)]
    return rows


def _fit_file(path: Path, k: int, given_start: bool, limit: str | None) -> tuple[float, float]:
    X = np.load(path, mmap_mode="r" if limit else None)
    options = {"init": X[:k], "max_iter": ITERATIONS, "tol": 0} if given_start else {}
    centroidal.kmeans(X[:100_000], k, memory_limit=limit and "8MB", **options)  # Loads the kernels.
    options |= {"random_state": 0, "memory_limit": limit}
    seconds, result = once(lambda: centroidal.kmeans(X, k, **options))
    return seconds, result.inertia


def _private_bytes(pid: int) -> int:
    """Resident memory that no file on disk backs, which is what the system cannot take back."""
    fields = (line.split() for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return sum(1024 * int(field[1]) for field in fields if field[0] in ("RssAnon:", "RssShmem:"))


def _in_new_process(*arguments: Any) -> tuple[float, float, int]:
    """Seconds, SSE, and the whole process's peak of private memory, sampled every 5 ms."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pid, peak = pool.submit(os.getpid).result(), 0
        fit = pool.submit(_fit_file, *arguments)
        while not wait([fit], 0.005).done:
            peak = max(peak, _private_bytes(pid))
        return (*fit.result(), peak)


def memory() -> None:
    for n_features, k in FILES:
        step = FILE_BYTES // (4 * n_features) // 100
        with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
            path = Path(folder, "rows.npy")
            X = np.lib.format.open_memmap(path, "w+", np.float32, (100 * step, n_features))
            for part in range(100):
                X[part * step : (part + 1) * step] = blob_rows(part, step, n_features, k, "float32")
            X.flush()
            for given_start, title in ((True, f"{ITERATIONS} iterations"), (False, "default fit")):
                whole, whole_sse, _ = _in_new_process(path, k, given_start, None)
                seconds, sse, peak = _in_new_process(path, k, given_start, LIMIT)
                print(
                    f"{len(X):,} x {n_features}, k={k}, {title} under {LIMIT}: "
                    f"peak {peak / 1e6:.0f} MB private; {seconds:.1f} s against {whole:.1f} s in "
                    f"memory ({seconds / whole:.2f}x); SSE {sse / whole_sse - 1:+.4%}"
                )


def _uneven_blobs(n_rows: int, n_features: int, k: int, spread: float) -> np.ndarray:
    """Sorted by cluster. Sizes fall with the square of the rank, down to a few dozen rows."""
    random = np.random.default_rng(0)
    shares = 1 / np.arange(1, k + 1) ** 2
    labels = np.sort(random.choice(k, n_rows, p=shares / shares.sum()))
    rows = random.standard_normal((n_rows, n_features), np.float32)
    return rows + (spread * random.standard_normal((k, n_features), np.float32))[labels]


def order() -> None:
    for title, n_features, k, spread in (
        ("rare far clusters", 8, 100, 30.0),
        ("overlapping clusters", 32, 50, 1.0),
        ("a map", 2, 200, 20.0),
    ):
        X = _uneven_blobs(2_000_000, n_features, k, spread)
        in_order, shuffled = (
            centroidal.kmeans(rows, k, random_state=0).inertia
            for rows in (X, np.random.default_rng(1).permutation(X))
        )
        print(
            f"{title}, {len(X):,} x {n_features}, k={k}: the SSE on sorted rows is "
            f"{in_order / shuffled - 1:+.3%} against shuffled ones"
        )


@contextlib.contextmanager
def _cluster(n_workers: int) -> Iterator[Any]:
    from distributed import Client, LocalCluster

    quiet = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": quiet}
    cluster = LocalCluster(n_workers=n_workers, threads_per_worker=1, **options)
    with cluster, Client(cluster) as client:
        yield client


def _on_workers(n_parts: int, n_rows: int, n_features: int, n_blobs: int, dtype: str) -> Any:
    import dask.array as da
    from dask import delayed
    from distributed import wait

    parts = [delayed(blob_rows)(at, n_rows, n_features, n_blobs, dtype) for at in range(n_parts)]
    X = da.concatenate([da.from_delayed(part, (n_rows, n_features), dtype) for part in parts])
    wait(X := X.persist())
    return X


def dask() -> None:
    from dask_ml.cluster import KMeans as Peer

    n_workers, k = len(psutil.Process().cpu_affinity()), 32
    with _cluster(n_workers):
        X = _on_workers(4 * n_workers, 250_000 // n_workers, 32, k, "float64")
        rows, times, costs = X.compute(), [], []
        print(f"{len(rows):,} x 32, k={k}, default fits on {n_workers} workers of one thread:")
        for name, kind, warming in (
            ("centroidal", centroidal.KMeans, {}),
            ("dask-ml", Peer, {"init": rows[:k], "max_iter": 1}),
        ):
            kind(k, random_state=0, **warming).fit(X[::10])  # Imports, and loads the kernels.
            seconds, model = once(kind(k, random_state=0).fit, X)
            labelling, labels = once(model.labels_.compute)
            seconds += labelling
            sse = np.square(rows - model.cluster_centers_[labels]).sum()
            print(f"  {name}: {seconds:.1f} s with labels, SSE {sse:.6e}, {model.n_iter_} passes")
            times.append(seconds)
            costs.append(sse)
        print(f"  {times[1] / times[0]:.1f}x faster; SSE differs by {costs[0] / costs[1] - 1:+.1e}")


def _measure_passes(X: Any, k: int, client: Any) -> tuple[list[float], int, int]:
    """Each pass's seconds, then the bytes that go out to a worker and come back from a block."""
    from distributed.protocol import serialize_bytes

    from centroidal.geometry.checking import EUCLIDEAN
    from centroidal.sources.block import PassCenters
    from centroidal.sources.blocks import BlockSource, totals_of
    from centroidal.sources.workers import Workers

    centers, seconds = X[:k].compute().astype(np.float64), []
    with contextlib.closing(Workers(client, X, None, EUCLIDEAN, 1, 2**30)) as workers:
        source = BlockSource(workers)
        for _ in range(10):
            took, totals = once(source.assign, centers)
            centers = totals.centers
            seconds.append(took)
        totals = workers.fold(totals_of, lambda first, _: first, source.step, None)
    return seconds, len(serialize_bytes(PassCenters(0, centers, 1.0))), len(serialize_bytes(totals))


def estimate() -> None:
    n_features, k, block_rows, threads, n_rows = 128, 4096, 500_000, 16, 10**9
    with _cluster(1) as client:
        _measure_passes(_on_workers(1, 5000, n_features, k, "float32"), 64, client)  # Warms up.
        X = _on_workers(1, block_rows, n_features, k, "float32")
        seconds, out, back = _measure_passes(X, k, client)
        many = _measure_passes(_on_workers(200, 64, n_features, 2, "float32"), 2, client)[0]
    per_block, per_task, n_blocks = np.mean(seconds[1:]), np.median(many) / 200, n_rows / block_rows
    print(
        f"one thread, a partition of {block_rows:,} x {n_features}, k={k}: the first pass takes "
        f"{seconds[0]:.2f} s with packing, the next nine {per_block:.2f} s each; "
        f"{out / 1e6:.1f} MB go out and {back / 1e6:.1f} MB come back; "
        f"scheduling takes {per_task * 1e3:.1f} ms a partition"
    )
    for n_workers in (10, 100):
        computing = np.ceil(n_blocks / (n_workers * threads)) * per_block
        sent = out * np.log2(2 * n_workers) + back * (n_blocks * 8 / 7 / n_workers + 8 * 4)
        sending, scheduling = sent / LINK_BYTES_PER_SECOND, n_blocks * per_task
        total = computing + sending + scheduling
        print(
            f"ESTIMATE, {n_rows:,} rows on {n_workers} workers of {threads} threads: "
            f"{total:.0f} s a pass ({computing:.1f} computing, {sending:.1f} sending, "
            f"{scheduling:.1f} scheduling), "
            f"{ITERATIONS * total / 60:.1f} min for {ITERATIONS} passes"
        )


PARTS = {part.__name__: part for part in (memory, order, dask, estimate)}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
