"""The whole of score.sql: its header, the way in which it labels rows, and the final SELECT."""

import math
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from centroidal.mixture.model import FULL, TIED, Mixture
from centroidal.tables.table import claim_name
from centroidal.workflows.explain.rules import Condition, Rule
from centroidal.workflows.explain.sql.dialects import check_dialect, in_dialect
from centroidal.workflows.explain.sql.mixture import add_likelihoods
from centroidal.workflows.explain.sql.nearest import add_distances
from centroidal.workflows.explain.sql.preparing import filled
from centroidal.workflows.explain.sql.reading import (
    Columns,
    add_values,
    columns_of,
    is_kept,
    row_key,
)
from centroidal.workflows.explain.sql.syntax import Query, case, name, number, select
from centroidal.workflows.method import Method
from centroidal.workflows.methods.mixture import MixtureMethod, saved_mixture
from centroidal.workflows.model.model import Model
from centroidal.workflows.prepare.features import INTEGRATE

if TYPE_CHECKING:
    from centroidal.workflows.segmentation import Segmentation

_MOST_COLUMNS = 1500  # of a step; PostgreSQL allows 1,664 and SQLite 2,000
_MOST_CONSTANTS, _MOST_TRANSLATED = 400_000, 30_000
_MOST_ELIMINATED = 160  # numeric columns, each a step in a chain that databases limit

_SPELLINGS = (
    "Numbers may be stored as text, with thousands marks and the fitted decimal mark and unit. "
    "Unlike predict, the query takes these as missing: other units, magnitudes (5k), a trailing "
    "minus, full-width digits and exponents above 99."
)


def scoring_sql(result: "Segmentation", dialect: str | None = None) -> str:
    """One SELECT that gives the table `data` with each row's cluster, or -1, as a last column."""
    dialect, model, query = check_dialect(dialect), result.model, Query()
    mixture = saved_mixture(model) if isinstance(model.method, MixtureMethod) else None
    columns = columns_of(model.features)
    obstacle = _obstacle(model, mixture, _MOST_TRANSLATED if dialect else _MOST_CONSTANTS)
    checks_gaps = len(columns) <= _MOST_COLUMNS
    if not checks_gaps:
        used = {c.feature for rule in result.rules for own in rule.alternatives for c in own}
        columns = {index: columns[index] for index in sorted(used or {0})}
    source = add_values(query, columns, result.table)
    if checks_gaps:
        source += f"\n  WHERE {is_kept(columns, model.missing)}"

    if obstacle:
        query.add("labels", select(["id", f"{_by_rules(result.rules, columns)} AS label"], source))
        n_agreed = sum(rule.catches for rule in result.rules)
        n_agreed += checks_gaps * int(np.count_nonzero(result.rows.dropped))
        share = 1000 * n_agreed // len(result.labels) / 1000  # 99.99% is not all of them.
        how = f"It applies the segments' rules, since {obstacle}. They agree with the labels of "
        how += f"{share:.1%} of the {len(result.labels):,} fitted rows."
    else:
        if mixture:
            add_likelihoods(query, model, mixture, source)
        else:
            add_distances(query, model, columns, source)
        _add_cheapest(query, model)
        how = f"It gives the labels of `centroidal predict`, by {model.method.title}."

    added = claim_name("cluster", {column.casefold() for column in result.table.names})
    keyed = "SELECT row_key, label FROM cells JOIN labels ON labels.id = cells.id"
    query.add("scored", keyed, is_stored=True)
    text = query.ending_in(
        f"SELECT data.*, coalesce(scored.label, -1) AS {name(added)}\n"
        f"FROM data LEFT JOIN scored ON scored.row_key = {row_key(columns)}"
    )
    header = _header(added, how, columns, dialect)
    return header + (in_dialect(text, dialect) if dialect else text)


def _obstacle(model: Model, mixture: Mixture | None, most_constants: int) -> str | None:
    """Why the query cannot do as `predict` does, if it cannot."""
    method, (k, width) = model.method, model.anchors.shape
    n_constants = k * width
    if mixture:
        d, kind = mixture.means.shape[1], mixture.kind
        eliminates = kind <= TIED and model.missing == INTEGRATE
        if eliminates and d > _MOST_ELIMINATED:
            return f"gaps among more than {_MOST_ELIMINATED} numbers are too much for one query"
        width = 2 * d + mixture.probabilities.shape[1]
        n_constants = k * width + mixture.factors.size * (eliminates or kind == FULL)
    elif method.keeps_rows or model.parameters or type(method).predict is not Method.predict:
        return f"{method.title} does not label rows by their nearest centre"
    if width > _MOST_COLUMNS or n_constants > most_constants:
        return "the model is too large for one query"
    return None


def _add_cheapest(query: Query, model: Model) -> None:
    """Add `labels`. Ties go to the first component, as in `predict`."""
    rank = "row_number() OVER (PARTITION BY id ORDER BY cost, component) AS place"
    query.add("ranked", f"SELECT id, component, {rank} FROM costs WHERE cost IS NOT NULL")
    label = case(enumerate(model.anchor_labels.tolist()), of="component")
    # A filter on the place would have PostgreSQL expect few rows, and join them by nested loops.
    first = f"max({case([('place = 1', label)])}) AS label"
    query.add("labels", select(["id", first], "ranked GROUP BY id"))


def _by_rules(rules: Sequence[Rule], columns: Columns) -> str:
    def test(condition: Condition) -> str:
        value = filled(condition.feature, columns[condition.feature][0])
        if condition.levels:
            listed = ", ".join(map(str, condition.levels))
            return f"{value} {'NOT ' * condition.excludes}IN ({listed})"
        bounds = (">=", condition.low), ("<", condition.high)
        return " AND ".join(f"{value} {sign} {number(x)}" for sign, x in bounds if math.isfinite(x))

    return case(
        ("\n      " + (" AND ".join(map(test, conditions)) or "1 = 1"), cluster)
        for cluster, rule in enumerate(rules)
        for conditions in rule.alternatives
    )


def _header(added: str, how: str, columns: Columns, dialect: str | None) -> str:
    """None of the user's text goes into a comment."""
    lines = [
        f"Made by centroidal. Gives every row of the table `data`, with its segment in `{added}`, "
        "or -1 for a row in none. Columns are found by their names in the fitted table.",
        how,
        _SPELLINGS,
    ]
    if any(own[0].entry is not None for own in columns.values()):
        lines.append(
            "`data` needs a column for each entry of a vector: NAME[0], NAME[1] and so on."
        )
    if dialect:
        lines.append(
            f"Translated for {dialect} by sqlglot. Check it on the fitted rows before use."
        )
    else:
        lines.append("It runs as it is in SQLite, DuckDB and PostgreSQL.")
    return "".join(f"-- {part}\n" for line in lines for part in textwrap.wrap(line, 97))
