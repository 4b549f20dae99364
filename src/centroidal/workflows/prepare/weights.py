"""Survey weights: how much each row counts."""

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.runtime.language import phrase
from centroidal.runtime.wording import counted
from centroidal.tables.notes import Note, excerpt
from centroidal.tables.numbers import NumericColumn
from centroidal.tables.table import Table, TableError
from centroidal.tables.workspace import count, first_rows, total


def read_weights(table: Table, column: int, numbers: NumericColumn) -> tuple[Array, list[Note]]:
    """Scaled so that those above zero average one. A row with no weight has zero."""
    name, values = excerpt(table.names[column]), numbers.values
    if faulty := [*numbers.strays][:1] or first_rows(lambda part: part < 0, values):
        cell = f"{excerpt(table.cell(faulty[0], column))} in data row {faulty[0] + 1}"
        raise TableError(f"the weights in {name} must be numbers, zero or more, unlike {cell}")
    if not (n_counted := count(lambda part: part > 0, values)):
        raise TableError(f"no weight in {name} is above zero")
    mean = total(lambda part: np.nansum(part / n_counted), values)
    weights = table.space.map(lambda part: np.nan_to_num(part) / mean, values)
    if n_idle := table.n_rows - len(table.summary_rows) - n_counted:
        idle = phrase(
            "{rows} with no weight in {name}: labelled, but not counted in any figure "
            "except the sizes",
            rows=counted(n_idle, "row"),
            name=name,
        )
        return weights, [Note(idle)]
    return weights, []
