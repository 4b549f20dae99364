"""The rows on which the method is chosen. Their cells alone decide which, and in what order."""

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.selection.choose_method import sample_size
from centroidal.workflows.method import Method
from centroidal.workflows.model.fitting import rows_to_fit
from centroidal.workflows.prepare.rows import PreparedRows

_MIXER = np.uint64(0x9E3779B97F4A7C15)  # Knuth's multiplicative hash
_FEWEST_DISTINCT = 20


def _evenly_by_hash(rows: PreparedRows, usable: Array, size: int) -> Array:
    """Equal rows sort together, and so are drawn in proportion."""
    index_mask = np.uint64(2 ** len(rows.dropped).bit_length() - 1)

    def keyed(numbers: Array) -> Array:
        span = slice(numbers[0], numbers[-1] + 1)
        keys = np.zeros(span.stop - span.start, np.uint64)
        for first, *_ in rows.columns.values():
            keys ^= rows.values[first][span].astype(np.float64).view(np.uint64)
            keys ^= keys >> np.uint64(32)
            keys *= _MIXER
        return np.asarray(keys[numbers - span.start] & ~index_mask | numbers.astype(np.uint64))

    (keys := rows.space.map(keyed, usable)).sort()
    return (keys[(2 * np.arange(size) + 1) * len(keys) // (2 * size)] & index_mask).astype(np.intp)


def _without_copies(cells: Array) -> Array:
    """A mask over sorted rows. A join repeats measured rows, and each would pass for a cluster."""
    filled = np.nan_to_num(cells)
    starts = np.flatnonzero(np.append(True, (filled[1:] != filled[:-1]).any(axis=1)))
    counts = np.diff(starts, append=len(cells))
    if (usual := int(np.median(counts))) > 1 and len(starts) >= _FEWEST_DISTINCT:
        # Where two columns each tell most rows apart, it is no chance that rows are equal.
        n_values = np.array([len(np.unique(column)) for column in filled[starts].T])
        if np.count_nonzero(2 * n_values > len(starts)) > 1:
            return np.asarray((np.arange(len(cells)) - starts.repeat(counts)) % usual == 0)
    return np.ones(len(cells), bool)


def drawn_rows(rows: PreparedRows, method: Method) -> tuple[Array, Array]:
    """The numbers of a sample of the rows to fit, and the method's view of them."""
    drawn = rows.space.where(rows_to_fit(rows, method, rows.space))
    if len(drawn) > (size := sample_size(len(drawn), method.view(rows, slice(1)).shape[1])):
        drawn = np.sort(_evenly_by_hash(rows, drawn, size))
    order = np.lexsort((cells := method.view(rows, drawn := np.asarray(drawn))).T)
    order = order[_without_copies(cells[order])]
    if rows.weights is not None:  # Light rows are kept in proportion, and heavy ones once.
        chances = rows.weights[drawn[order]] / rows.weights[drawn].mean()
        order = order[np.diff(np.round(chances.clip(max=1).cumsum()), prepend=0) > 0]
    return drawn[order], cells[order]
