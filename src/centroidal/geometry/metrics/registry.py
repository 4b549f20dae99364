"""The metrics by name. A file in this folder adds its own with `@metric`."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from centroidal.geometry.rows import Rows
from centroidal.runtime.checks import check_choice
from centroidal.runtime.threads import Team


class Metric(NamedTuple):
    """Metrics are compared and sent to workers, so `convert` is a top-level function."""

    power: float  # of the differences, in a cost
    convert: Callable[[Rows, Team], Rows]  # checked rows, as this metric's kind
    by_direction: bool = False  # Rows are scaled to length 1, and a row of zeros has no label.
    takes_sparse: bool = False


Maker: TypeAlias = Callable[[Any], Metric]

METRICS: dict[str, Maker] = {}


def metric(*names: str) -> Callable[[Maker], Maker]:
    """Declare a function from the user's `p` to the metric of these names."""

    def register(maker: Maker) -> Maker:
        METRICS.update(dict.fromkeys(names, maker))
        return maker

    return register


def check_metric(name: object, p: object = 2) -> Metric:
    """`p` is the power of "minkowski", and means nothing to the others."""
    return METRICS[check_choice(name, "metric", METRICS)](p)


def _unchanged(rows: Rows, team: Team) -> Rows:
    return rows


EUCLIDEAN = Metric(power=2.0, convert=_unchanged, takes_sparse=True)


@metric("euclidean", "l2")
def _euclidean(p: object) -> Metric:
    return EUCLIDEAN
