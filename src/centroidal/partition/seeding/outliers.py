"""Remote rows, which would draw starting centres to themselves."""

import copy

import numpy as np

from centroidal.geometry.pairwise.distances import row_costs
from centroidal.geometry.rows import Rows
from centroidal.geometry.screen.packing import Packing
from centroidal.runtime.arrays import Array, read_only
from centroidal.runtime.threads import Team
from centroidal.sources.recomputed_totals import find_cutoff


def costs_about(point: Array, rows: Rows, team: Team) -> Array:
    return row_costs(rows, rows.placed(point[None], team), np.zeros(rows.n_rows, np.int32), team)


def without_outliers(packing: Packing, trim: float) -> Packing:
    """The same tiles for seeding, with no weight on the rows farthest from the middle."""
    if not trim:
        return packing
    rows, view = packing.rows, copy.copy(packing)
    costs = costs_about(rows.middle(), rows, packing.team)
    kept = costs <= find_cutoff(costs, rows.weights, trim)
    view.rows = rows._replace(weights=read_only(rows.all_weights() * kept))
    return view
