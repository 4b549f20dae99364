"""Missing cells filled so that they form no group, as a shared filler would."""

import numpy as np

from centroidal.runtime.arrays import Array

_MOST_DONORS = 2000


def filled_by_neighbors(cells: Array, n_numbers: int, random: np.random.RandomState) -> Array:
    """Each gap gets the cell of the nearest row that has one (Andridge and Little, 2010).

    The columns after the first `n_numbers` hold codes. Rows are compared where both have cells.
    """
    is_gap = np.isnan(cells)
    if not len(takers := np.flatnonzero(is_gap.any(axis=1))):
        return cells
    donors = random.permutation(len(cells))[:_MOST_DONORS]
    numbers, codes = np.hsplit(cells, [n_numbers])
    levels = [column[:, None] == np.unique(column[column == column]) for column in codes.T]
    known = np.hstack(
        [numbers == numbers, *(np.tile(x.any(1)[:, None], x.shape[1]) for x in levels)]
    )
    points = np.hstack([numbers - np.nan_to_num(numbers).mean(axis=0), *levels])
    points, known = np.nan_to_num(points), known.astype(np.float64)
    filled, squares = cells.copy(), np.square(points)
    for some in np.array_split(takers, len(takers) // 500 + 1):
        costs = squares[some] @ known[donors].T + known[some] @ squares[donors].T
        costs -= 2 * points[some] @ points[donors].T
        # As if one more column were shared and typically far apart, so a row with few is no match.
        typical = 2 * squares.sum() / known.sum()
        costs = (costs + typical) / (known[some] @ known[donors].T + 1)
        costs *= 1 + 1e-6 * random.random_sample(costs.shape)  # Ties go to any of them.
        for column in np.flatnonzero(is_gap[some].any(axis=0)):
            rows, able = is_gap[some, column], np.flatnonzero(~is_gap[donors, column])
            nearest = donors[able[costs[rows][:, able].argmin(axis=1)]] if len(able) else None
            filled[some[rows], column] = 0 if nearest is None else cells[nearest, column]
    return filled
