"""The check of a sparse matrix's structure, which kernels then trust."""

import numpy as np

from centroidal.geometry.metrics.sparse import Csr
from centroidal.runtime.arrays import Array, signed, unsigned
from centroidal.runtime.jit import kernel
from centroidal.runtime.threads import Team, claimed

_BATCH = 64
_MOST_MARKS = 2**22
_SOUND, _UNSORTED, _REPEATS, _DAMAGED = range(4)


@kernel
def _survey(
    queue: Array, indices: Array, indptr: Array, width: int, marks: Array
) -> tuple[int, int]:
    """The longest row, and the worst finding. `marks` holds the last row to use each column."""
    longest, finding = 0, _SOUND
    for batch in claimed(queue):
        for row in range(batch * _BATCH, min((batch + 1) * _BATCH, indptr.size - 1)):
            start, end = indptr[row], indptr[row + 1]
            if not 0 <= start <= end <= indices.size:
                return 0, _DAMAGED
            longest, previous, is_sorted = max(longest, end - start), -1, True
            for at in range(unsigned(start), unsigned(end)):
                column = signed(indices[at])
                if unsigned(column) >= unsigned(width):
                    return 0, _DAMAGED
                if marks.size:
                    finding = _REPEATS if marks[unsigned(column)] == row + 1 else finding
                    marks[unsigned(column)] = row + 1
                is_sorted, previous = is_sorted & (column > previous), column
            finding = max(finding, _SOUND if is_sorted else _UNSORTED)
    return longest, finding


def survey_rows(values: Csr, team: Team) -> tuple[int, bool]:
    """The most values in a row, and whether a row may store a column twice.

    Vectorisers leave the columns of a row unsorted, and sorting would take longer than a fit.
    """
    (n_rows, width), work = values.shape, 2 * values.indices.size // values.shape[0] + 10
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
