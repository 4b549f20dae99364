"""`compare`: open two runs, pair their rows, count the moves, match the segments."""

import os

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.runtime.checks import check_choice
from centroidal.runtime.docstrings import documented
from centroidal.runtime.memory import MemoryLimit, check_memory_limit, require_memory
from centroidal.runtime.wording import option
from centroidal.tables.notes import Note
from centroidal.tables.reading import read_table
from centroidal.tables.table import Table, builtin_errors
from centroidal.tables.workspace import Workspace
from centroidal.workflows.compare.comparison import Comparison, places_among
from centroidal.workflows.compare.keys import find_key, pair_rows
from centroidal.workflows.compare.matching import MATCHES, by_name, by_overlap
from centroidal.workflows.compare.runs import Run, open_run
from centroidal.workflows.segmentation import Segmentation

_LEAST_SHARE = 2**20
_MOVE_BYTES = 32  # for each cell of the table of moves, while it is matched


@documented(read_table)
@builtin_errors()
def compare(
    old: Segmentation | str | os.PathLike[str],
    new: Segmentation | str | os.PathLike[str],
    key: str | int | None = None,
    *,
    match: str = "auto",
    memory_limit: MemoryLimit = None,
) -> Comparison:
    """Match the segments of two runs, and count who stayed, moved, left and joined.

    Parameters
    ----------
    old, new : Segmentation or path
        A result of `segment` or `rfm`, or the folder or the labels.csv of a fit or of `predict`.
        They may have different numbers of segments.
    key : name, or position from 1, optional
        The column that says who a row is. By default it is the identifier that both runs have, if
        there is just one.
    match : {"auto", "number", "overlap"}
        "overlap" pairs the segments so that the most keys stay. "auto" first pairs those with the
        same name, and goes by number if one run's model labelled the other.
    memory_limit

    Returns
    -------
    Comparison
        The table of `moves`, the `matches`, and each key's segments in `members()`.

    See Also
    --------
    segment, rfm, load

    Examples
    --------
    >>> import numpy as np
    >>> from centroidal import compare, segment
    >>> def month(spent):
    ...     return segment(np.rec.fromarrays([[*"abcdef"], spent], names="id,spent"), 2)
    >>> moves = compare(month([1, 3, 2, 2, 40, 42]), month([2, 1, 44, 41, 43, 40]), "id")
    >>> moves.stayed, moves.moved, moves.matches
    (4, 2, {0: 1, 1: 0})
    """
    check_choice(match, option("match"), MATCHES)
    # The runs are only scanned, so the join gets most of the memory.
    share = max(check_memory_limit(memory_limit) // 3, _LEAST_SHARE)
    before, now = open_run(old, "old", share), open_run(new, "new", share)
    table = pair_rows(before, now, find_key(before, now, key), Workspace(memory_limit))
    earlier, later = _segments(table, 1, before), _segments(table, 2, now)
    moves = _count_moves(table, earlier, later)
    matches, matched_by = _match(before, now, earlier, later, moves, match)
    notes = table.notes
    is_doubtful = match == "auto" and matched_by == "overlap" and not (before.model or now.model)
    if is_doubtful and any(own != other for own, other in matches.items()):
        advice = f"if one model labelled both runs, pass {option('match', 'number')}"
        notes += (Note(f"segments with different numbers were matched; {advice}"),)
    return Comparison(
        table=table,
        sources=(before.table.source.path, now.table.source.path),
        old_segments=earlier,
        new_segments=later,
        matches=dict(sorted(matches.items())) | ({-1: -1} if -1 in earlier and -1 in later else {}),
        matched_by=matched_by,
        moves=moves,
        notes=notes,
    )


def _segments(table: Table, column: int, run: Run) -> dict[int, str]:
    query = f"SELECT DISTINCT c{column} FROM typed WHERE c{column} IS NOT NULL ORDER BY ALL"
    return {n: run.names.get(n, "") for (n,) in table.database.execute(query).fetchall()}


def _count_moves(table: Table, old: dict[int, str], new: dict[int, str]) -> Array:
    shape = len(old) + 1, len(new) + 1
    require_memory(_MOVE_BYTES * shape[0] * shape[1], "The table of moves", "Use fewer segments.")
    found = table.fetch("""
        SELECT coalesce(c1::DOUBLE, 'NaN') AS old, coalesce(c2::DOUBLE, 'NaN') AS new, count(*) AS n
        FROM typed GROUP BY c1, c2""")
    moves = np.zeros(shape, np.int64)
    moves[places_among(old, found["old"]), places_among(new, found["new"])] = found["n"]
    return moves


def _match(
    before: Run, now: Run, old: dict[int, str], new: dict[int, str], moves: Array, match: str
) -> tuple[dict[int, int], str]:
    """By old cluster the new one, and what they were matched by."""
    same = {cluster: cluster for cluster in old if cluster >= 0 and cluster in new}
    if match == "number":
        return same, "number"
    named = [{n: name for n, name in own.items() if name} for own in (old, new)]
    settled = by_name(*named) if match == "auto" else {}
    rest = by_overlap(moves, [*old], [*new], settled)
    if settled and not rest:
        return settled, "name"
    # When most of a segment has moved, the overlap would hide just that.
    if match == "auto" and rest != same and (before.model_labels(now) or now.model_labels(before)):
        return same, "number"
    return settled | rest, "name and overlap" if settled else "overlap"
