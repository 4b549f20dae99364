"""From the table `data` to each feature's value as `predict` reads it, with NULL for a gap.

Every cell is first cast to text, the one type that all others have. Rows are scored once for each
different key, the feature cells end to end, and joined back by it: so `data` keeps its columns.
"""

from collections.abc import Sequence

from centroidal.sources.database import sql_text
from centroidal.tables.blanks import BLANKS
from centroidal.tables.distinct import count_texts
from centroidal.tables.table import Table
from centroidal.workflows.explain.sql.fingerprints import Fingerprints
from centroidal.workflows.explain.sql.levels import (
    meanings_of,
    needs_fingerprints,
    plain_branches,
    text_value,
)
from centroidal.workflows.explain.sql.numbers import number_stages
from centroidal.workflows.explain.sql.syntax import Query, chain, name, select
from centroidal.workflows.prepare.features import Feature
from centroidal.workflows.prepare.rows import by_column

Columns = dict[int, list[Feature]]  # each column of `data`, by the index of its first feature


def columns_of(features: Sequence[Feature]) -> Columns:
    """No SQL for arrays is portable, so each entry of a vector is a column."""
    columns: Columns = {}
    for own in by_column(features).values():
        if features[own[0]].entry is None:
            columns[own[0]] = [features[index] for index in own]
        else:
            columns |= {index: [features[index]] for index in own}
    return columns


def _cell(feature: Feature) -> str:
    column = feature.column if feature.entry is None else feature.name
    return f"coalesce(CAST(data.{name(column)} AS TEXT), '')"


def row_key(columns: Columns) -> str:
    cells = [_cell(own[0]) for own in columns.values()]
    return chain("||", [f"\n      replace({cell}, '|', '|.') || '|,'" for cell in cells])


def add_values(query: Query, columns: Columns, fitted: Table) -> str:
    """Add `cells`, with `id` and `row_key`, and give the step with a `v0`, ... for each column."""
    cells = [f"{_cell(own[0])} AS v{index}" for index, own in columns.items()]
    different = select([f"{row_key(columns)} AS row_key", *cells], "data")
    query.add("different_rows", different.replace("SELECT", "SELECT DISTINCT", 1))
    numbered = "row_number() OVER (ORDER BY row_key) AS id, different_rows.*"
    query.add("cells", f"SELECT {numbered} FROM different_rows", is_stored=True)
    query.add_table("invisible", ["blanks"], [[sql_text(BLANKS)]])

    hidden = {f"v{index}": own for index, own in columns.items() if needs_fingerprints(own)}
    trimmed = {f"v{index}": f"trim(v{index}, blanks)" for index in columns}
    tidy = {v: [cell if v in hidden else f"lower({cell})"] for v, cell in trimmed.items()}
    source = query.add_stages("tidy", "cells CROSS JOIN invisible", tidy)
    known = {}
    if hidden:
        places = {v: fitted.names.index(own[0].column) for v, own in hidden.items()}
        counts = count_texts(fitted, places.values())
        prints = Fingerprints({v: meanings_of(hidden[v], counts[at]) for v, at in places.items()})
        source, known = prints.add_to(query, source), {v: prints.branches(v) for v in hidden}

    stages = {}
    for index, own in columns.items():
        if (v := f"v{index}") in hidden:
            stages[v] = [text_value(f"lower({v})", own, known[v])]
        elif own[0].level is not None:
            stages[v] = [text_value(v, own, plain_branches(v, own))]
        else:
            stages[v] = number_stages(v, own[0])
    return query.add_stages("read", source, stages)


def is_kept(columns: Columns, missing: str) -> str:
    present = [f"v{index} IS NOT NULL" for index, own in columns.items() if not own[0].entry]
    return chain("AND" if missing == "drop" else "OR", present)
