"""Which of a table's columns become the matrix that is clustered."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.runtime.checks import check_choice
from centroidal.runtime.language import joined, phrase
from centroidal.runtime.wording import counted, option
from centroidal.tables.missing import count_missing, with_missing
from centroidal.tables.notes import Note, excerpt
from centroidal.tables.numbers import NumericColumn, read_numbers
from centroidal.tables.table import Table, TableError
from centroidal.tables.workspace import Workspace
from centroidal.workflows.prepare.answers import numbered
from centroidal.workflows.prepare.categories import MAX_LEVELS
from centroidal.workflows.prepare.coordinates import (
    is_named_as_degrees,
)
from centroidal.workflows.prepare.doubts import doubts_about
from centroidal.workflows.prepare.features import (
    INTEGRATE,
    SCALES,
    Feature,
    Scaling,
    fit_flag,
    in_order,
)
from centroidal.workflows.prepare.fitting import IN_KM, Candidate, fit_all
from centroidal.workflows.prepare.flags import read_flag
from centroidal.workflows.prepare.globe import EARTH_KM
from centroidal.workflows.prepare.missing_codes import blank_out, find_codes
from centroidal.workflows.prepare.non_measurements import zero_padded
from centroidal.workflows.prepare.records import Column, note_on_unused, with_counts
from centroidal.workflows.prepare.roles import (
    Columns,
    MissingCodes,
    Skip,
    find_codes_by_column,
    find_columns,
    find_one_column,
    listed,
    reason_to_skip,
)
from centroidal.workflows.prepare.rows import PreparedRows, dropped_rows
from centroidal.workflows.prepare.texts import TextColumn, TextReader, check_encodable
from centroidal.workflows.prepare.vectors import find_vectors
from centroidal.workflows.prepare.weights import read_weights


@dataclass(frozen=True, eq=False)
class Prepared:
    columns: tuple[Column, ...]
    rows: PreparedRows
    notes: tuple[Note, ...]
    unused: tuple[PreparedRows, ...]  # the columns that only the profile shows
    label_column: int | None  # whose cells name the rows in the report
    withheld_values: Mapping[str, Sequence[str]]  # by column, what "(value 1)" and so on stand for
    outcomes: PreparedRows

    def without(self, names: Collection[str], reason: str, detail: str) -> Self:
        """The same less these feature columns, which stay in the profile. Some must remain."""
        rows, gone = self.rows, self.rows.columns.keys() & names
        for globe in rows.globes:
            if gone & (pair := {rows.features[i].column for i in (globe.north, globe.east)}):
                gone |= pair
        if not gone:
            return self
        kept = rows.only(rows.columns.keys() - gone)
        columns = [
            replace(c, role="skipped", reason=reason, detail=detail) if c.name in gone else c
            for c in self.columns
        ]
        if kept.globes and len(kept.features) == 2:
            kept = replace(kept, globes=(replace(kept.globes[0], radius=EARTH_KM),))
            columns = [replace(c, treatment=IN_KM) if c.role == "feature" else c for c in columns]
        stale = note_on_unused(self.columns)
        return replace(
            self,
            columns=with_counts(columns, kept),
            rows=kept,
            notes=(*(note for note in self.notes if note not in stale), *note_on_unused(columns)),
            unused=(rows.only(gone), *self.unused),
        )

    def with_filled_gaps(self) -> Self:
        """What `missing="median"` gives, if the gaps were to be integrated out."""
        if self.rows.missing != INTEGRATE:
            return self
        rows = self.rows.with_filled_gaps()
        return replace(self, columns=with_counts(self.columns, rows), rows=rows)


@dataclass(frozen=True)
class Preparation:
    """The options of `segment` that decide the features."""

    columns: Columns = None
    ignore: Columns = None
    show: Columns = None
    label: str | int | None = None
    categorical: Columns = None
    outcome: Columns = None
    weight: str | int | None = None
    na: MissingCodes = None
    decimal: str | None = None
    scale: str = "auto"
    missing: str = "median"
    keep_outliers: bool = False
    centered: bool = True  # Cosine needs no centring and no log, to keep rows in proportion.
    uses_categories: bool = False  # and scales, without their being named in `columns`
    flags_are_categories: bool = False  # numeric columns of two values

    def __post_init__(self) -> None:
        check_choice(self.scale, option("scale"), SCALES)


def prepare(table: Table, how: Preparation) -> Prepared:
    """Choose the features, fill their gaps, scale them and flag the outliers."""
    names, missing = table.names, how.missing
    requested, ignored, shown, categorical, outcomes = (
        find_columns(names, c)
        for c in (how.columns, how.ignore, how.show, how.categorical, how.outcome)
    )
    label = None if how.label is None else find_one_column(names, "label", how.label)
    weight = None if how.weight is None else find_one_column(names, "weight", how.weight)
    na = find_codes_by_column(names, how.na)
    notes, table = count_missing(table, na), with_missing(table, na)

    as_numbers = read_numbers(table, how.decimal)
    padded, skips = zero_padded(table, as_numbers), dict[int, Skip]()
    for index, numbers in enumerate(as_numbers):
        if index == weight:
            skips[index] = Skip("ignored", phrase("it weighs the rows"))
        elif index in outcomes:
            skips[index] = Skip("ignored", phrase("an outcome"))
        elif index in ignored:
            skips[index] = Skip("ignored", phrase("named in {option}", option=option("ignore")))
        elif index == label and index not in requested:
            skips[index] = Skip("ignored", phrase("it names the rows"))
        elif requested and index not in requested | categorical:
            skips[index] = Skip("ignored", phrase("not among the chosen columns"))
        elif index in categorical:
            skips[index] = Skip("text")
        elif skip := reason_to_skip(table, index, numbers, index in requested, index in padded):
            skips[index] = skip
    weights = None
    if weight is not None:
        notes += doubts_about(table, weight, replace(as_numbers[weight], strays={}, n_text=0))
        weights, remarks = read_weights(table, weight, as_numbers[weight])
        notes += remarks

    candidates = []
    for index, skip in list(skips.items()):
        if skip.reason != "ignored" and not as_numbers[index].n_numbers:
            vectors = find_vectors(table, index, index in requested)
            if isinstance(vectors, np.ndarray):
                column = Column(names[index], index + 1, "feature", "vectors")
                candidates.append(Candidate(column, list(vectors)))
                del skips[index]
                continue
            skips[index] = skip = vectors or skip
        if index in requested and skip.reason not in ("constant", "ignored", "text", "identifier"):
            raise TableError(f"column {excerpt(names[index])} is not numeric ({skip.reason})")

    numeric = set(range(len(names))) - skips.keys() - {c.column.position - 1 for c in candidates}
    named = requested | categorical
    wanted = {i for i in named & skips.keys() if skips[i].reason in ("text", "identifier")}
    reader = TextReader(table, as_numbers, named, shown, missing != "zero", categorical)
    shown = shown - outcomes
    texts = reader.survey(
        [i for i, skip in skips.items() if skip.reason == "text" or i in wanted or i in shown]
        + [i for i in sorted(numeric) if _may_be_scale(as_numbers[i], table.orders.get(i))]
    )
    texts = {i: text for i, text in texts.items() if i not in numeric or text.is_scale}
    for index in sorted(wanted):
        check_encodable(
            names[index], texts[index], "categorical" if index in categorical else "columns"
        )
    for index in sorted(numeric - texts.keys()):
        candidates.append(_of_numbers(table, index, as_numbers[index], how, notes))
    wanted |= numeric & texts.keys()
    if not requested:
        fit = {
            i: texts[i] for i, s in skips.items() if s.reason == "text" and not texts[i].obstacle
        }
        wanted |= _by_default(fit, how, has_numbers=bool(candidates or wanted))

    profiled = {i for i, text in texts.items() if text.features and not text.is_withheld}
    cells = reader.read({i: texts[i] for i in sorted(wanted | profiled)})
    candidates += [_of_text(names[i], i, texts[i], cells[i]) for i in wanted]
    candidates.sort(key=lambda candidate: candidate.column.position)
    skipped = [_skipped(names[i], i, s, texts.get(i)) for i, s in skips.items() if i not in wanted]
    if not candidates:
        raise _nothing_to_cluster(skipped)

    dropped = dropped_rows([candidate.values[0] for candidate in candidates], missing, table.space)
    if dropped.all():
        raise TableError(
            f"every row has a missing cell; use {option('missing', 'median')}, "
            f"or leave columns out with {option('ignore')}"
        )
    rules = Scaling(how.scale, how.missing, how.centered, fenced=not how.keep_outliers)
    used, rows = fit_all(candidates, dropped, rules, how.flags_are_categories, table.space)
    codes = {names[index]: own for index, own in na.items()}
    features = tuple(
        replace(f, na=codes[f.column]) if f.column in codes else f for f in rows.features
    )
    rows = replace(rows, features=features, weights=weights)
    reader = reader._replace(requested=outcomes, shown=outcomes)
    measured = [pair for i in sorted(outcomes) for pair in _of_outcome(reader, i, how, notes)]
    columns = sorted([*skipped, *used], key=lambda column: column.position)
    unused = [(f, cells[i]) for i in sorted(profiled - wanted) for f in texts[i].features]
    return Prepared(
        with_counts(columns, rows),
        rows,
        (*notes, *note_on_unused(columns)),
        (_as_rows(unused, table.space),),
        label,
        {names[i]: [*texts[i].levels.common] for i in sorted(wanted) if texts[i].is_withheld},
        _as_rows(measured, table.space),
    )


def _as_rows(pairs: Sequence[tuple[Feature, Array]], space: Workspace) -> PreparedRows:
    features, values = tuple(f for f, _ in pairs), tuple(cells for _, cells in pairs)
    return PreparedRows(features, (), values, "median", space)


def _of_outcome(
    reader: TextReader, index: int, how: Preparation, notes: list[Note]
) -> list[tuple[Feature, Array]]:
    table, numbers, name = reader.table, reader.numbers[index], reader.table.names[index]
    skip = reason_to_skip(table, index, numbers, requested=True, is_padded=False)
    if skip or index in reader.categorical or _may_be_scale(numbers, table.orders.get(index)):
        text = reader.survey([index])[index]
        if skip and not text.is_scale and (flag := read_flag(table, index)):
            return flag
        if text.is_scale or len(text.features) > 1:
            cells = reader.read({index: text})[index]
            return [(feature, cells) for feature in text.features]
        if skip or index in reader.categorical:
            raise TableError(
                f"the outcome {excerpt(name)} must hold numbers that differ, or from 2 to "
                f"{MAX_LEVELS} values that five rows share, or yes and no"
            )
    (values,) = _of_numbers(table, index, numbers, how, notes).values
    as_given = Scaling("none", "median", centered=False, fenced=False)
    return [(fit_flag(name, in_order(values, table.space), as_given) or Feature(name), values)]


def _may_be_scale(numbers: NumericColumn, order: Sequence[str] | None) -> bool:
    """Of a numeric column. Often only the ends of a scale have labels, and few rows are there."""
    return any(order or numbered(cell) for cell in numbers.strays.values())


def _by_default(texts: Mapping[int, TextColumn], how: Preparation, has_numbers: bool) -> set[int]:
    """Which of the `texts` that describe groups of rows are used without being named."""
    scales = {index for index, text in texts.items() if text.is_scale}
    if has_numbers and not how.uses_categories:
        return set()
    # Ones and zeros cannot be balanced with numbers in their own units.
    return scales if how.scale == "none" and (has_numbers or scales) else set(texts)


def _of_numbers(
    table: Table, index: int, numbers: NumericColumn, how: Preparation, notes: list[Note]
) -> Candidate:
    name = table.names[index]
    has_none = how.keep_outliers or is_named_as_degrees(name)
    codes = () if has_none else find_codes(numbers.values, table.space)
    notes += doubts_about(table, index, numbers)
    if n_cells := blank_out(numbers.values, codes):
        notes.append(_note_on_codes(name, codes, n_cells))
    column = Column(name, index + 1, "feature", "numeric")
    return Candidate(column, [numbers.values], (), codes, numbers.spelling)


def _of_text(name: str, index: int, text: TextColumn, cells: Array) -> Candidate:
    reason = "numeric" if text.is_scale else "text"
    column = Column(name, index + 1, "feature", reason, text.treatment)
    column = replace(column, is_withheld=text.is_withheld)
    return Candidate(column, [cells] * len(text.features), text.features)


def _skipped(name: str, index: int, skip: Skip, text: TextColumn | None) -> Column:
    column = Column(name, index + 1, "skipped", *skip)
    if text is None:
        return column
    advice = phrase("name it in {option} to use it", option=option("columns"))
    detail = skip.detail or text.obstacle or advice
    detail = detail if skip.reason == "text" else skip.detail
    return replace(column, detail=detail, is_withheld=text.is_withheld)


def _note_on_codes(name: str, codes: tuple[float, ...], n_cells: int) -> Note:
    return Note(
        phrase(
            "column {name}: {codes}, in {rows}, is taken for a code and counts as "
            "missing; {option} keeps it",
            name=excerpt(name),
            codes=joined(" or ", (f"{code:.15g}" for code in codes)),
            rows=counted(n_cells, "row"),
            option=option("keep_outliers", True),
        )
    )


def _nothing_to_cluster(columns: Sequence[Column]) -> TableError:
    if unequal := [column.detail for column in columns if column.reason == "lists"]:
        return TableError(unequal[0])
    reasons = [f"{excerpt(column.name)}: {column.reason}" for column in columns]
    return TableError(
        f"no column holds measurements to cluster ({listed(reasons, 6)}); "
        f"check the {option('separator')}, or choose {option('columns')}"
    )
