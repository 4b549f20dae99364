"""How close a pass comes to the processor's limits, and how many distances a fit skips."""

import numpy as np
from contenders import ITERATIONS, THREADS
from timing import best_time
from workloads import WORKLOADS, distinct_start

from centroidal.geometry.assign.assigner import Assigner
from centroidal.geometry.checking import check_rows
from centroidal.geometry.screen.packing import Packing
from centroidal.partition.lloyd import LloydRules, lloyd
from centroidal.runtime.arrays import aligned
from centroidal.runtime.host import BYTE_DOT_LANES, STRIP
from centroidal.runtime.jit import kernel
from centroidal.runtime.simd import add_product, load, splat, store
from centroidal.runtime.threads import Team, claimed
from centroidal.sources.memory import MemorySource

TEAM = Team(THREADS)
_STEPS, _ITEMS, _CHUNK = 10_000, 1024, 2**16


@kernel
def _multiply(queue, words):
    """The screen's inner loop, with nothing to load."""
    x = load(words, 0, STRIP)
    a, b, c, d = x, x + 1, x + 2, x + 3
    for _ in claimed(queue):
        for _ in range(_STEPS):
            a, b = add_product(a, x, words[1]), add_product(b, x, words[2])
            c, d = add_product(c, x, words[3]), add_product(d, x, words[4])
    store(words, STRIP, a + b + c + d)


@kernel
def _read(queue, values, out):
    sums = splat(np.float32(0), 64)
    for item in claimed(queue):
        for at in range(item * _CHUNK, (item + 1) * _CHUNK, 64):
            sums += load(values, at, 64)
    store(out, 0, sums)


def peak_products(dtype: type) -> float:
    """Multiply-adds a second. An int32 word is four of them."""
    seconds = best_time(
        lambda: TEAM.run(lambda queue, _: _multiply(queue, np.ones(128, dtype)), _ITEMS, 80_000), 1
    )
    return _ITEMS * _STEPS * 4 * STRIP * (4 if dtype is np.int32 else 1) / seconds


def peak_bandwidth(n_bytes: int) -> float:
    """Bytes a second, from wherever a working set of this size lives."""
    values = aligned((-(-n_bytes // (4 * _CHUNK)) * _CHUNK,), np.float32)
    values.fill(1)

    def read() -> None:
        task = lambda queue, _: _read(queue, values, np.empty(64, np.float32))  # noqa: E731
        TEAM.run(task, len(values) // _CHUNK, _CHUNK // 4)

    return values.nbytes / best_time(read, 0.5)


def full_pass(packing: Packing, centers: np.ndarray) -> float:
    """Seconds for a pass that knows nothing, and so scores every centre for every row."""
    assigner = Assigner(packing, len(centers))
    assigner.assign(centers)

    def label() -> None:
        assigner.forget()
        assigner.assign(centers)

    return best_time(label, 1)


def report(title: str, X: np.ndarray, k: int) -> None:
    rows, start = check_rows(X, TEAM), distinct_start(X, k).astype(np.float64)
    source = MemorySource(Packing(rows, TEAM), k)
    run = lloyd(source, start, LloydRules(ITERATIONS, tol=0))
    skipped = 1 - source.assigner.screened / (len(X) * k * (run.n_iter + 1))
    packing = Packing(rows, TEAM)
    seconds, (words, terms) = (
        full_pass(packing, run.centers),
        (packing.tiles.words, packing.tiles.terms),
    )
    n_bytes = words.nbytes + terms.nbytes + 4 * len(X)
    shares = {
        f"{'8-bit' if packing.in_bytes else 'float32'} arithmetic": (
            X.size * k / seconds / peak_products(words.dtype.type)
        ),
        "bandwidth": n_bytes / seconds / peak_bandwidth(n_bytes),
    }
    listed = ", ".join(f"{share:.0%} of peak {name}" for name, share in shares.items())
    print(f"{title}: {max(skipped, 0):.0%} of distances skipped")
    print(f"  a full pass takes {seconds * 1e3:.3g} ms: {listed}")


if __name__ == "__main__":
    print(f"peak float32: {2 * peak_products(np.float32) / 1e9:.0f} GFLOP/s")
    if BYTE_DOT_LANES:
        print(f"peak 8-bit: {2 * peak_products(np.int32) / 1e9:.0f} Gop/s")
    print(f"peak memory bandwidth: {peak_bandwidth(2**30) / 1e9:.0f} GB/s")
    for title, (load_rows, k) in WORKLOADS.items():
        try:
            report(title, load_rows(), k)
        except OSError as error:
            print(f"{title}: skipped, {error}")
