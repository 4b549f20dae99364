"""The clustering methods that a table can be given to, behind one call."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np

from centroidal.geometry.checking import check_metric
from centroidal.partition.choosing.choice import KChoice
from centroidal.runtime.arrays import Array
from centroidal.runtime.checks import check_choice, check_count
from centroidal.selection.choose_k import choose_k
from centroidal.selection.kmeans import kmeans
from centroidal.tables.table import TableError
from centroidal.workflows.methods.gaps import clusters_at_gap


@dataclass(frozen=True)
class Method:
    """A method and its options, named as on the command line. None leaves the choice open."""

    name: str = "kmeans"
    metric: str = "euclidean"
    seed: int = 0
    k: int | None = None
    max_clusters: int | None = None
    p: float | None = None
    trim: float | None = None
    linkage: str | None = None
    threshold: float | None = None
    eps: float | None = None
    min_samples: int | None = None

    def __post_init__(self) -> None:
        _, understood = _METHODS[check_choice(self.name, "method", _METHODS)]
        for option in (field.name for field in fields(self) if field.default is None):
            if getattr(self, option) is not None and option not in (*understood, "p"):
                flag = "-k" if option == "k" else f"--{option.replace('_', '-')}"
                raise ValueError(f"{flag} does not apply to --method {self.name}")
        if (self.p is None) == (self.metric == "minkowski"):
            raise ValueError("--metric minkowski and its power, -p, go together")
        if self.k is not None and self.threshold is not None:
            raise ValueError("give -k or --threshold, not both")
        if self.k is not None:
            check_count(self.k, "k", ' or "auto"')
        check_metric(self.metric, self.p)

    @property
    def power(self) -> float:
        return 2 if self.p is None else self.p

    @property
    def linkage_name(self) -> str:
        return self.linkage or ("ward" if self.metric == "euclidean" else "average")


class Grouping(NamedTuple):
    labels: Array  # -1 for a row in no cluster
    centers: Array | None = None  # where the method has them
    choice: KChoice | None = None  # how their number was chosen, unless it was given
    settings: tuple[tuple[str, str | float], ...] = ()  # what was chosen for the user
    anchor_rows: Array | None = None  # the rows that label new ones, where centres do not
    reach: float = np.inf  # a trimmed fit's highest cost, or DBSCAN's radius
    inertia_history: Array | None = None
    linkage_matrix: Array | None = None
    neighbor_distances: Array | None = None


def _count_clusters(
    matrix: Any, method: Method, limit: int | None = None
) -> tuple[int, KChoice | None]:
    """Rows with no natural clusters still get a useful segmentation."""
    if method.k is None:
        choice = choose_k(
            matrix,
            method.max_clusters,
            metric=method.metric,
            p=method.power,
            trim=method.trim or 0,
            random_state=method.seed,
            memory_limit=limit,
        )
        return choice.k if choice.k > 1 else choice.runner_up or 1, choice
    if method.k > len(matrix):
        raise TableError(
            f"{method.k} clusters need at least {method.k} rows, and there are {len(matrix)}"
        )
    return method.k, None


def _kmeans(
    matrix: Array, method: Method, limit: int | None = None, remote: Any = None
) -> Grouping:
    rows = matrix if remote is None else remote
    k, choice = _count_clusters(rows, method, limit)
    fit = kmeans(
        rows,
        k,
        metric=method.metric,
        p=method.power,
        trim=method.trim or 0,
        random_state=method.seed,
        memory_limit=limit,
    )
    return Grouping(
        # One pass here costs less than fetching the labels, and gives the same.
        fit.labels if remote is None else fit.predict(matrix),
        fit.cluster_centers,
        choice,
        reach=fit.cutoff,
        inertia_history=fit.inertia_history,
    )


def _kmedoids(matrix: Array, method: Method) -> Grouping:
    from centroidal.partition.medoids.fit import kmedoids

    k, choice = _count_clusters(matrix, method)
    fit = kmedoids(matrix, k, metric=method.metric, p=method.power, random_state=method.seed)
    return Grouping(fit.labels, matrix[fit.medoid_indices], choice)


def _hierarchical(matrix: Array, method: Method) -> Grouping:
    from centroidal.hierarchy.cutting import cut
    from centroidal.hierarchy.linkage import linkage

    name = method.linkage_name
    tree = linkage(matrix, name, method.metric, p=method.power)
    k = choice = None
    if name == "single" and method.k is None and method.threshold is None:
        k, is_clear = clusters_at_gap(tree, method.max_clusters)
        found = "at the clearest gap between groups of rows"
        if not is_clear:
            found = "at its longest stem, as no clear gap parts the rows; try --linkage ward"
        warnings.warn(f"k={k} comes from cutting the tree {found}", UserWarning, stacklevel=2)
    elif method.threshold is None:
        k, choice = _count_clusters(matrix, method)
    return Grouping(
        cut(tree, k, method.threshold),
        choice=choice,
        settings=(("linkage", name),),
        anchor_rows=np.arange(len(matrix)),
        linkage_matrix=tree,
    )


def _dbscan(matrix: Array, method: Method) -> Grouping:
    from centroidal.density.dbscan import dbscan
    from centroidal.density.prediction import nearest_core

    min_samples = method.min_samples or 5
    eps = "auto" if method.eps is None else method.eps
    fit = dbscan(matrix, eps, min_samples=min_samples, metric=method.metric, p=method.p)
    if not np.any(fit.labels >= 0):
        raise TableError(
            f"no row has {min_samples} rows within {fit.eps:.4g}, so all would be noise; "
            "raise --eps or lower --min-samples"
        )
    # A border row within reach of two clusters joins the nearer, as it will in `predict`.
    labels, cores = fit.labels.copy(), fit.core_sample_indices
    is_border = labels >= 0
    is_border[cores] = False
    if is_border.any() and labels.max() > 0:
        labels[is_border] = nearest_core(
            matrix[is_border],
            matrix[cores],
            labels[cores],
            fit.eps,
            metric=method.metric,
            p=method.p,
        )
    return Grouping(
        labels,
        settings=(("eps", fit.eps), ("min_samples", min_samples)),
        anchor_rows=fit.core_sample_indices,
        reach=fit.eps,
        neighbor_distances=fit.neighbor_distances,
    )


_METHODS: dict[str, tuple[Callable[[Array, Method], Grouping], tuple[str, ...]]] = {
    "kmeans": (_kmeans, ("k", "max_clusters", "trim")),
    "kmedoids": (_kmedoids, ("k", "max_clusters")),
    "hierarchical": (_hierarchical, ("k", "max_clusters", "linkage", "threshold")),
    "dbscan": (_dbscan, ("eps", "min_samples")),
}
METHODS = tuple(_METHODS)


def group_rows(
    matrix: Array, method: Method, limit: int | None = None, remote: Any = None
) -> Grouping:
    """Only k-means can keep to a `limit` of memory, or work on a `remote` copy of the rows."""
    if method.name == "kmeans":
        return _kmeans(matrix, method, limit, remote)
    return _METHODS[method.name][0](matrix, method)
