"""One side of a comparison: a table with a cluster for each row, from a result or its files."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.tables.reading import read_table
from centroidal.tables.table import Table, TableError, claim_name
from centroidal.tables.typed import from_columns
from centroidal.workflows.folder import LABELS, MODEL, holds_a_fit
from centroidal.workflows.model.model import Model, load
from centroidal.workflows.prepare.roles import added_columns
from centroidal.workflows.segmentation import Segmentation

_PROBED_ROWS = 200
_ADVICE = f"give the folder or the {LABELS} of a run"


@dataclass(frozen=True, eq=False)
class Run:
    title: str  # for messages
    table: Table
    columns: list[str]  # the user's own; in a file that was rearranged, all
    labels: Array
    names: dict[int, str]  # by cluster
    model: Model | Path | None  # None for a run of `predict`

    def model_labels(self, other: "Run") -> bool:
        """Whether its model gives rows from all over `other` the clusters that they have there."""
        table, n_rows = other.table, other.table.n_rows
        rows = np.linspace(0, n_rows - 1, min(n_rows, _PROBED_ROWS)).astype(np.intp).tolist()
        # A model that cannot be opened, or that needs other columns, is not the one.
        with suppress(ValueError, OSError):
            if model := load(self.model) if isinstance(self.model, Path) else self.model:
                cells = table.cells_at(dict.fromkeys(range(len(other.columns)), rows))
                columns = [np.array([*own.values()], object) for own in cells.values()]
                probe = from_columns(columns, other.columns, table.source, table.space)
                return np.array_equal(model.label(probe)[0].labels, other.labels[rows])
        return False


def open_run(given: Segmentation | str | os.PathLike[str], side: str, memory_limit: int) -> Run:
    if isinstance(given, Segmentation):
        table, names = given.table, dict(enumerate(given.names or ()))
        return Run(f"the {side} result", table, table.names, given.labels, names, given.model)
    if not isinstance(given, str | os.PathLike):
        raise TypeError(f"`{side}` is no result of segment or rfm, and no path; {_ADVICE}")
    if (path := Path(given)).is_dir() and not (path := path / LABELS).exists():
        raise ValueError(f"{given} holds no {LABELS}; {_ADVICE}")
    try:
        return _read_run(path, memory_limit)
    except TableError as error:
        raise ValueError(f"{path}: {error}") from error


def _cluster_column(names: list[str], added: range) -> int:
    """The added one has the first name of `cluster`, `cluster_2`, ... that the input left free."""
    places = {name.casefold(): at for at, name in enumerate(names)}
    taken, numbered = set[str](), []
    while (name := claim_name("cluster", taken)) in places:
        numbered.append(places[name])
    if not (found := sorted({*added[:1], *numbered[-1:]})):
        raise TableError(f"it has no column 'cluster'; {_ADVICE}")
    if len(found) > 1:
        one, other = (names[at] for at in found)
        raise TableError(
            f"{one!r} or {other!r} may hold the clusters; rename the one that does not"
        )
    return found[0]


def _read_run(path: Path, memory_limit: int) -> Run:
    table = read_table(path, has_header=True, memory_limit=memory_limit, every_row=True)
    added = added_columns(table.names)
    column = _cluster_column(table.names, added)

    def numbers(texts: list[str]) -> Array:
        texts = [text.strip().removesuffix(".0") for text in texts]  # as pandas may save them
        if not all(re.fullmatch("-1|[0-9]{1,9}", text) for text in texts):
            raise TableError(f"column {table.names[column]!r} holds more than clusters; {_ADVICE}")
        return np.array(texts, np.intp)

    labels, names = table.recode(column, "cell", numbers, np.intp), {}
    if added and table.names[column + 1].startswith("segment"):
        name = f"min({unguarded(f'c{column + 1}')})"
        query = f"SELECT c{column}::INT, {name} FROM cells WHERE c{column + 1} <> '' GROUP BY ALL"
        names = dict(table.database.execute(query).fetchall())
    model = path.with_name(MODEL) if path.name == LABELS and holds_a_fit(path.parent) else None
    own = table.names[: column if added.stop == len(table.names) else None]
    return Run(str(path), table, own, labels, names, model)


def unguarded(cell: str) -> str:
    """SQL for a `cell` less the apostrophe that labels.csv puts before a seeming formula."""
    bare = rf"regexp_replace({cell}, '^''\s*([=+@-])', '\1')"
    return f"if(prefix({cell}, ''''), {bare}, {cell})"
