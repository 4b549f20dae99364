"""An outcome that is yes or no, however rare its yes."""

import math

from centroidal.runtime.arrays import Array
from centroidal.tables.distinct import count_texts, folded, number_texts, with_few_texts
from centroidal.tables.spelling import is_missing
from centroidal.tables.table import Table
from centroidal.workflows.prepare.categories import POOL, yes_among
from centroidal.workflows.prepare.features import Feature


def read_flag(table: Table, column: int) -> list[tuple[Feature, Array]]:
    """Two levels and their codes: yes against other answers, or the only value against blanks."""
    cells = [*count_texts(table, with_few_texts(table, [column])).get(column, ())]
    answers = [cell.strip() for cell in cells if not is_missing(cell)]
    is_tick = len({*map(folded, answers)}) == 1 and len(answers) < len(cells)
    if (yes := 0 if is_tick else yes_among(answers)) is None:
        return []
    blank, key = 0 if is_tick else math.nan, folded(answers[yes])
    codes = {cell: blank if is_missing(cell) else float(folded(cell) == key) for cell in cells}
    values = number_texts(table, {column: codes}, 0)[column]
    return [(Feature(table.names[column], level), values) for level in (POOL, answers[yes])]
