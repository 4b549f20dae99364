"""What was assumed, or left out, in reading a column as numbers."""

from centroidal.runtime.language import phrase
from centroidal.tables.notes import Note, Quote, excerpt
from centroidal.tables.numbers import NumericColumn
from centroidal.tables.table import Table, TableError


def doubts_about(table: Table, index: int, column: NumericColumn) -> list[Note]:
    """Notes on how a numeric column was read. Raises if it could be read in two ways."""
    doubts = [column.assumption] if column.assumption else []
    if column.ambiguity:
        raise TableError(f"column {excerpt(table.names[index])}: {column.ambiguity}")
    unit = column.spelling.unit
    number = phrase("a number in {unit}", unit=unit) if unit else phrase("a number")
    for row, cell in column.strays.items():
        fate = phrase(
            " in data row {row} is not {number} and counts as missing", row=row + 1, number=number
        )
        doubts.append(Note(Quote(cell), fate))
    if n_more := column.n_text - len(column.strays):
        doubts.append(Note(phrase("the same goes for {n:,} more", n=n_more)))
    heading = phrase("column {name}: ", name=excerpt(table.names[index]))
    return [Note(heading, doubt) for doubt in doubts]
