"""The metrics by name. A file in this folder adds its own.

`METRICS` have a centre, so k-means can use them. `DISTANCES` are the others.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

from centroidal.geometry.rows import Rows
from centroidal.runtime.arrays import Array
from centroidal.runtime.checks import check_choice
from centroidal.runtime.threads import Team


class Metric(NamedTuple):
    """Metrics are compared and sent to workers, so `convert` is a top-level function."""

    power: float  # of the differences, in a cost
    convert: Callable[[Rows, Team], Rows]  # checked rows, as this metric's kind
    by_direction: bool = False  # Rows are scaled to length 1, and a row of zeros has no label.
    takes_sparse: bool = False


def is_sparse(X: object) -> bool:
    return type(X).__module__.startswith("scipy.sparse")


class Distance(NamedTuple):
    """Any metric, with the traits by which a method chooses its route."""

    table: Callable[..., Array] | None  # from the rows of A to those of B: `(A, B, **params)`
    params: Mapping[str, Any] = {}
    compiled: Metric | None = None  # The kernels measure it, in place of `table`.
    tree_rows: Callable[[Rows], Rows] | None = None  # checked rows, as a kd-tree's kind
    sparse_power: float | None = None  # if it is Minkowski's, which sparse rows can keep to
    estimate: Callable[[Array, Mapping[str, Any]], Mapping[str, Any]] | None = None  # `params`
    allows_nan: bool = False
    is_callable: bool = False  # It is the user's: slow, and its rows may be any objects.

    @property
    def is_precomputed(self) -> bool:
        return self.table is None

    @property
    def has_tree(self) -> bool:
        return bool(self.compiled or self.tree_rows)

    @property
    def takes_sparse(self) -> bool:
        """Without making the rows dense."""
        by_kernels = self.compiled and self.compiled.takes_sparse
        return bool(by_kernels or self.sparse_power or self.is_callable)

    def kernels_for(self, X: object) -> Metric | None:
        """`compiled`, if it takes X as it is."""
        metric = self.compiled
        return metric if metric and (metric.takes_sparse or not is_sparse(X)) else None

    def suited_to(self, X: object) -> "Distance":
        """Without the kernels, if only `sparse_power` can measure X."""
        return self._replace(compiled=self.kernels_for(X)) if self.sparse_power else self


Maker: TypeAlias = Callable[[Any], Metric]

METRICS: dict[str, Maker] = {}
DISTANCES: dict[str, Distance] = {}


def metric(*names: str) -> Callable[[Maker], Maker]:
    """Declare a function from the user's `p` to the metric of these names."""

    def register(maker: Maker) -> Maker:
        METRICS.update(dict.fromkeys(names, maker))
        return maker

    return register


def check_metric(name: object, p: object = 2) -> Metric:
    """A metric that has a centre. `p` is the power of "minkowski"."""
    return METRICS[check_choice(name, "metric", METRICS)](p)


def _unchanged(rows: Rows, team: Team) -> Rows:
    return rows


EUCLIDEAN = Metric(power=2.0, convert=_unchanged, takes_sparse=True)


@metric("euclidean", "l2")
def _euclidean(p: object) -> Metric:
    return EUCLIDEAN
