"""The check of a sparse matrix's structure, which kernels then trust."""

import numpy as np

from centroidal.geometry.metrics.sparse import Csr
from centroidal.runtime.arrays import Array, unsigned
from centroidal.runtime.jit import kernel
from centroidal.runtime.simd import lane_numbers, load_some
from centroidal.runtime.threads import Team, claimed

_BATCH, _LANES = 64, 16
_MOST_MARKS = 2**22
_SOUND, _UNSORTED, _REPEATS, _DAMAGED = range(4)


@kernel
def _survey(
    queue: Array, indices: Array, indptr: Array, width: int, marks: Array
) -> tuple[int, int]:
    """The longest row, and the worst finding. `marks` holds the last row to use each column."""
    longest, finding, last = (
        0,
        _SOUND,
        width - 1 if indices.itemsize == 8 else min(width, 2**31) - 1,
    )
    for batch in claimed(queue):
        for row in range(batch * _BATCH, min((batch + 1) * _BATCH, indptr.size - 1)):
            start, end = indptr[row], indptr[row + 1]
            if not 0 <= start <= end <= indices.size:
                return 0, _DAMAGED
            longest, outside, unsorted = max(longest, end - start), 0, 0
            for at in range(start, end, _LANES):
                columns = load_some(indices, at, end - at, _LANES)
                outside |= (columns < 0) | (columns > last)
                later = load_some(indices, at + 1, end - at - 1, _LANES)
                unsorted |= (later <= columns) & (lane_numbers(_LANES) < end - at - 1)
            if outside:
                return 0, _DAMAGED
            if unsorted:
                finding = max(finding, _UNSORTED)
                for at in range(unsigned(start), unsigned(end if marks.size else start)):
                    finding = _REPEATS if marks[unsigned(indices[at])] == row + 1 else finding
                    marks[unsigned(indices[at])] = row + 1
    return longest, finding


def survey_rows(values: Csr, team: Team) -> tuple[int, bool]:
    """The most values in a row, and whether a row may store a column twice.

    Vectorisers leave the columns of a row unsorted, and sorting would take longer than a fit.
    """
    (n_rows, width), work = values.shape, values.indices.size // values.shape[0] + 10
    found = [(0, _DAMAGED)]
    n_marks = width if width <= _MOST_MARKS else 0
    if values.indptr.size == n_rows + 1 and values.indices.size == values.data.size:
        found = team.run(
            lambda queue, _: _survey(
                queue, values.indices, values.indptr, width, np.zeros(n_marks, np.int32)
            ),
            -(-n_rows // _BATCH),
            _BATCH * work,
        )
    longest, finding = map(max, zip(*found, strict=True))
    if finding == _DAMAGED:
        raise ValueError(f"X is damaged: it stores values outside its {width} columns.")
    return longest, finding > (_UNSORTED if n_marks else _SOUND)
