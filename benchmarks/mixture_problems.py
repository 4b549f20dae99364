"""Problems for mixtures: drawn ones of many shapes, and the numbers of real tables."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

KINDS = ("full", "tied", "diag", "spherical")


class Problem(NamedTuple):
    name: str
    X: np.ndarray
    k: int
    kind: str

    def __str__(self) -> str:
        shape = "{:,} x {}".format(*self.X.shape)
        return f"{self.name:18} {shape:>12} k={self.k:<3}{self.kind:10}"


def gaussians(
    random: np.random.Generator, n_rows: int, d: int, k: int, apart: float, kind: str = "full"
) -> np.ndarray:
    """Components of unlike sizes and shapes, whose means are about `apart` deviations apart."""
    labels = random.choice(k, n_rows, p=random.dirichlet(np.full(k, 3)))
    X, shared = random.normal(size=(n_rows, d)), random.normal(size=(d, d))
    for own in range(k):
        tilt = shared if kind == "tied" else random.normal(size=(d, d)) * (kind == "full")
        widths = 1 if kind == "tied" else random.lognormal(0, 0.4, 1 if kind == "spherical" else d)
        X[labels == own] = X[labels == own] @ (np.eye(d) + tilt / np.sqrt(2 * d)) * widths
    return X + random.normal(0, apart / np.sqrt(2 * d), (k, d))[labels]


def drawn(seed: int, count: int, most_rows: int = 50_000) -> Iterator[Problem]:
    """One in four asks for a number of components that is not the true one."""
    for number in range(count):
        random, kind = np.random.default_rng([seed, number]), KINDS[number % 4]
        d, k, n_rows, apart = np.exp(
            random.uniform(np.log([2, 2, 200, 3]), np.log([30, 16, most_rows, 20]))
        )
        d, k = int(d), int(k)
        true = k if random.random() < 0.75 else int(random.integers(1, 2 * k))
        X = gaussians(random, max(int(n_rows), 8 * d * k), d, true, apart, kind)
        yield Problem(f"{true} groups, {apart:.0f} apart", X, k, kind)


def tables() -> Iterator[Problem]:
    """The complete rows of the tables in CENTROIDAL_DATA/groups, with their numbers of groups."""
    for path in sorted(Path(os.environ.get("CENTROIDAL_DATA", "-"), "groups").glob("*.csv.gz")):
        table = pd.read_csv(path)
        truths = [name for name in table if name.startswith("truth")]
        X = table.drop(columns=truths).select_dtypes("number").dropna().to_numpy(float)
        for kind in KINDS if X.shape[1] else ():
            yield Problem(path.name.removesuffix(".csv.gz"), X, table[truths[0]].nunique(), kind)
