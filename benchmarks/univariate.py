"""The exact fit of one feature beside the `ckmeans` package, on a million values.

python benchmarks/univariate.py [WORKLOAD ...]

Our time includes a label for every row. The peer gives the sorted values of each cluster.
"""

import sys
from functools import partial

import numpy as np
from ckmeans import ckmeans
from contenders import THREADS
from timing import best_time

from centroidal import kmeans

N_VALUES = 1_000_000
COUNTS = (8, 64)
WORKLOADS = {
    "normal": lambda random: random.normal(size=N_VALUES),
    "uniform": lambda random: random.random(N_VALUES),
    "skewed": lambda random: random.lognormal(0, 2, N_VALUES),
    "groups": lambda random: random.normal(10 * random.integers(5, size=N_VALUES)),
}


def compare(name: str) -> None:
    values = WORKLOADS[name](np.random.default_rng(0))
    for k in COUNTS:
        fit = partial(kmeans, values[:, None], k, n_threads=THREADS)
        their_cost = sum(cluster.var() * len(cluster) for cluster in ckmeans(values, k))
        excess = fit().inertia / their_cost - 1
        ours, theirs = best_time(fit), best_time(partial(ckmeans, values, k))
        print(
            f"| {name} | {k} | {ours * 1e3:,.0f} | {theirs * 1e3:,.0f} | {theirs / ours:.1f}x "
            f"| {excess:+.0e} |",
            flush=True,
        )


if __name__ == "__main__":
    print("| values | k | ours, ms | ckmeans, ms | speed-up | our SSE |")
    print("|---" * 6 + "|")
    for workload in sys.argv[1:] or WORKLOADS:
        compare(workload)
