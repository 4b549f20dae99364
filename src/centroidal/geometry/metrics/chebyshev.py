"""Chebyshev distance: the largest difference in any feature."""

from functools import partial
from typing import Any

from centroidal.geometry.metrics.manhattan import ManhattanRows
from centroidal.geometry.metrics.registry import DISTANCES, Distance
from centroidal.geometry.metrics.scipy_metrics import scipy_table
from centroidal.geometry.rows import Rows, add_gaps
from centroidal.runtime.jit import overrides
from centroidal.runtime.simd import absolute, maximum


class ChebyshevRows(ManhattanRows):
    """For the kd-tree only, which takes the features one at a time."""


@overrides(add_gaps, ChebyshevRows)
def _add_gaps(rows: Rows, costs: Any, gaps: Any) -> Any:
    return maximum(costs, absolute(gaps))


DISTANCES["chebyshev"] = Distance(
    partial(scipy_table, "chebyshev"),
    tree_rows=lambda rows: ChebyshevRows(*rows._replace(power=1.0)),
)
