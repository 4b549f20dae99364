"""Problems drawn from a seed, so that there is no list of shapes to tune to."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import TfidfTransformer

_FORMS = ("array", "array", "frame", "array", "text")
_TERMS_IN_A_ROW = 80


class Limits(NamedTuple):
    rows: tuple[int, int] = (100, 5_000_000)
    features: tuple[int, int] = (1, 20_000)
    clusters: tuple[int, int] = (2, 1000)
    cells: float = 6e7
    products: float = 4e9  # cells times clusters, so that the peer ends within a minute or so
    forms: tuple[str, ...] = _FORMS


class Problem(NamedTuple):
    X: Any
    k: int
    kind: str

    def __str__(self) -> str:
        n_rows, n_features = self.X.shape
        return f"{n_rows:>9,} x {n_features:<6,} k={self.k:<4} {self.kind:24}"


def _between(random: np.random.Generator, low: float, high: float) -> int:
    """Evenly on a log scale."""
    return round(np.exp(random.uniform(np.log(low), np.log(high))))


def _dense(random: np.random.Generator, n_rows: int, n_features: int, k: int) -> tuple[Any, str]:
    """Groups of uneven size, about as many as k: apart, overlapping, correlated or skewed."""
    kind = random.choice(["apart", "overlapping", "correlated", "skewed"])
    n_groups = _between(random, max(k / 2, 1), 2 * k)
    rank = min(n_features, _between(random, 2, 40)) if kind == "correlated" else n_features
    gap = 20 if kind == "apart" else random.uniform(3, 6)
    centers = random.normal(scale=gap / np.sqrt(2 * rank), size=(n_groups, rank))
    groups = random.choice(n_groups, n_rows, p=random.dirichlet(np.full(n_groups, 3.0)))
    rows = random.standard_normal((n_rows, rank), np.float32) + centers.astype(np.float32)[groups]
    if kind == "correlated":
        rows = rows @ random.standard_normal((rank, n_features), np.float32)
        rows += random.standard_normal(rows.shape, np.float32)
    return np.exp(rows / 2) if kind == "skewed" else rows, str(kind)


def _text(random: np.random.Generator, n_rows: int, n_terms: int, k: int) -> Any:
    """tf-idf of terms by Zipf's law: some from all terms, the others from the row's topic."""
    n_topics, common = _between(random, max(k / 2, 1), 2 * k), random.integers(30, 70)
    terms = (n_terms ** random.random((n_rows, _TERMS_IN_A_ROW))).astype(np.int32) - 1
    offsets = random.integers(n_terms, size=n_topics)[random.integers(n_topics, size=(n_rows, 1))]
    terms[:, common:] = (terms[:, common:] + offsets) % n_terms
    bounds = np.arange(0, terms.size + 1, _TERMS_IN_A_ROW)
    counts = csr_matrix((np.ones(terms.size), terms.ravel(), bounds), (n_rows, n_terms))
    counts.sum_duplicates()
    return TfidfTransformer().fit_transform(counts)


def draw(seed: int, number: int, limits: Limits, factor: int = 1) -> Problem:
    """`factor` multiplies the rows, past the limits."""
    random, form = np.random.default_rng([seed, number]), limits.forms[number % len(limits.forms)]
    columns = limits.features[0], min(limits.features[1], 200)
    features = {"text": (1000, 20_000), "frame": columns}.get(form, limits.features)
    while True:
        n_rows, n_features, k = (_between(random, *r) for r in (limits.rows, features, limits[2]))
        # A stored value costs a sparse product about ten dense ones.
        cells = n_rows * (10 * _TERMS_IN_A_ROW if form == "text" else n_features)
        products = max(cells, 16 * n_rows) * k
        if 4 * k <= n_rows and cells <= limits.cells and products <= limits.products:
            break
    dtype, n_rows = np.dtype(random.choice(["float32", "float64"])), factor * n_rows
    if form == "text":
        return Problem(_text(random, n_rows, n_features, k).astype(dtype), k, f"text {dtype}")
    rows, kind = _dense(random, n_rows, n_features, k)
    X = rows.astype(dtype)
    if form == "frame":
        X = pd.DataFrame({f"x{at}": column for at, column in enumerate(X.T)})
    return Problem(X, k, f"{kind} {dtype}" + " frame" * (form == "frame"))


def problems(seed: int, count: int, limits: Limits, factor: int = 1) -> Iterator[Problem]:
    return (draw(seed, number, limits, factor) for number in range(count))
