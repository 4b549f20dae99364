"""From a table to the matrix that is clustered, with a record of what was done."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.runtime.checks import check_choice
from centroidal.runtime.wording import counted, option
from centroidal.tables.notes import Note, Quote, excerpt
from centroidal.tables.numbers import NumericColumn, Spelling, read_numbers
from centroidal.tables.table import Table, TableError
from centroidal.tables.workspace import Workspace, count
from centroidal.workflows.prepare.categories import (
    MAX_LEVELS,
    Levels,
    find_levels,
    level_features,
    read_levels,
)
from centroidal.workflows.prepare.coordinates import (
    find_places,
    in_degrees_only,
    is_named_as_degrees,
    on_one_scale,
)
from centroidal.workflows.prepare.features import (
    INTEGRATE,
    SCALES,
    Feature,
    Scaling,
    fit_feature,
    in_order,
    mean_of,
    median_of,
)
from centroidal.workflows.prepare.globe import Globe, fit_globe
from centroidal.workflows.prepare.missing_codes import blank_out, find_codes
from centroidal.workflows.prepare.non_measurements import zero_padded
from centroidal.workflows.prepare.privacy import FEWEST_SHARING, may_name_people
from centroidal.workflows.prepare.roles import (
    Columns,
    Skip,
    find_columns,
    find_one_column,
    listed,
    reason_to_skip,
)
from centroidal.workflows.prepare.rows import PreparedRows, dropped_rows, prepare_rows
from centroidal.workflows.prepare.vectors import find_vectors, fit_vectors

_SCALING = {"none": "not scaled", "minmax": "scaled to its range"}
_TOGETHER = "a coordinate, standardised together with its pair"


@dataclass(frozen=True)
class Column:
    """A column of the table, and what became of it.

    `role` is "feature" or "skipped", `reason` is one word, and `detail` is for people. `mean` and
    `median` are those of the cells present in a numeric feature. The values of a column that
    `is_withheld` stay out of the files that are sent on.
    """

    name: str
    position: int  # from 1
    role: str
    reason: str
    detail: str = ""
    missing: int = 0
    mean: float | None = None
    median: float | None = None
    is_withheld: bool = False


@dataclass(frozen=True, eq=False)
class Prepared:
    columns: tuple[Column, ...]
    rows: PreparedRows
    notes: tuple[Note, ...]
    categories: dict[Column, Levels]  # the unused text columns that a profile may show
    label_column: int | None  # whose cells name the rows in the report


class _Candidate(NamedTuple):
    """A column that is used: one array of values, or one for each of its `levels` or entries."""

    column: Column
    values: list[Array]
    levels: Sequence[Feature] = ()
    codes: tuple[float, ...] = ()
    spelling: Spelling = Spelling()


@dataclass(frozen=True)
class Preparation:
    """The options of `segment` that decide the features."""

    columns: Columns = None
    ignore: Columns = None
    show: Columns = None
    label: str | int | None = None
    decimal: str | None = None
    scale: str = "auto"
    missing: str = "median"
    keep_outliers: bool = False
    centered: bool = True  # Cosine needs no centring and no log, to keep rows in proportion.

    def __post_init__(self) -> None:
        check_choice(self.scale, option("scale"), SCALES)


def prepare(table: Table, how: Preparation) -> Prepared:
    """Choose the features, fill their gaps, scale them and flag the outliers."""
    names, missing = table.names, how.missing
    requested, ignored, shown = (
        find_columns(names, c) for c in (how.columns, how.ignore, how.show)
    )
    label = None if how.label is None else find_one_column(names, "label", how.label)

    candidates, notes, others, wanted = [], [], {}, set()
    as_numbers = read_numbers(table, how.decimal)
    padded = zero_padded(table, as_numbers)
    for index, numbers in enumerate(as_numbers):
        name, skip = names[index], None
        if index in ignored:
            skip = Skip("ignored", f"named in {option('ignore')}")
        elif index == label and index not in requested:
            skip = Skip("ignored", "it names the rows")
        elif requested and index not in requested:
            skip = Skip("ignored", "not among the chosen columns")
        else:
            skip = reason_to_skip(table, index, numbers, index in requested, index in padded)
        if skip is None:
            has_none = how.keep_outliers or is_named_as_degrees(name)
            codes = () if has_none else find_codes(numbers.values, table.space)
            notes += doubts_about(table, index, numbers)
            if n_cells := blank_out(numbers.values, codes):
                notes.append(_note_on_codes(name, codes, n_cells))
            column = Column(name, index + 1, "feature", "numeric")
            candidates.append(_Candidate(column, [numbers.values], (), codes, numbers.spelling))
            continue
        if skip.reason != "ignored" and not numbers.n_numbers:
            vectors = find_vectors(table, index, index in requested)
            if isinstance(vectors, np.ndarray):
                column = Column(name, index + 1, "feature", "vectors")
                candidates.append(_Candidate(column, list(vectors)))
                continue
            skip = vectors or skip
        others[index] = Column(name, index + 1, "skipped", skip.reason, skip.detail)
        if index in requested and skip.reason not in ("constant", "ignored"):
            if skip.reason not in ("text", "identifier"):
                raise TableError(f"column {excerpt(name)} is not numeric ({skip.reason})")
            wanted.add(index)

    texts = [i for i, c in others.items() if c.reason == "text" or i in wanted or i in shown]
    levels, categories = find_levels(table, texts), {}
    for index, own in levels.items():
        if own.common and index not in shown and may_name_people(names[index], own.common):
            others[index] = replace(others[index], is_withheld=True)
        elif own.common and index not in wanted:
            categories[others[index]] = own
    candidates += _one_hot(table, {i: others.pop(i) for i in sorted(wanted)}, levels, missing)
    candidates.sort(key=lambda candidate: candidate.column.position)
    skipped = list(others.values())
    if not candidates:
        raise _nothing_to_cluster(skipped)

    values = [array for candidate in candidates for array in candidate.values]
    dropped = dropped_rows(values, missing, table.space)
    if dropped.all():
        raise TableError(
            f"every row has a missing cell; use {option('missing', 'median')}, "
            f"or leave columns out with {option('ignore')}"
        )
    rules = Scaling(how.scale, missing, how.centered, fenced=not how.keep_outliers)
    used, features, globes = _fit_all(candidates, values, dropped, rules, table.space)
    return Prepared(
        tuple(sorted([*skipped, *used], key=lambda column: column.position)),
        prepare_rows(features, globes, values, missing, table.space),
        tuple(notes),
        categories,
        label,
    )


def _note_on_codes(name: str, codes: tuple[float, ...], n_cells: int) -> Note:
    return Note(
        f"column {excerpt(name)}: {' or '.join(f'{code:.15g}' for code in codes)}, in "
        f"{counted(n_cells, 'row')}, is taken for a code and counts as missing; "
        f"{option('keep_outliers', True)} keeps it"
    )


def _one_hot(
    table: Table, columns: Mapping[int, Column], found: Mapping[int, Levels], missing: str
) -> Iterator[_Candidate]:
    features = {}
    for index, column in columns.items():
        if (levels := found.get(index)) is None or not levels.common:
            problem = f"more than {MAX_LEVELS} different texts, too many to encode"
            if levels:
                problem = f"no value that {FEWEST_SHARING} rows share, so it tells no groups apart"
            raise TableError(
                f"column {excerpt(column.name)} has {problem}; leave it out of {option('columns')}"
            )
        features[index] = level_features(column.name, levels, column.is_withheld, missing != "zero")
    for index, values, _ in read_levels(table, features):
        detail = f"one-hot, {counted(len(found[index].common), 'value')}"
        if n_rare := found[index].n_rare:
            detail += f" and a pool of {n_rare} that fewer than {FEWEST_SHARING} rows share"
        column = replace(columns[index], role="feature", reason="text", detail=detail)
        yield _Candidate(column, values, features[index])


def _fit_all(
    candidates: Sequence[_Candidate],
    values: Sequence[Array],
    dropped: Array,
    rules: Scaling,
    space: Workspace,
) -> tuple[list[Column], list[Feature], list[Globe]]:
    """The records of the columns, and a feature for each of their `values`."""
    owners = [candidate for candidate in candidates for _ in candidate.values]
    places = []
    if rules.scale == "auto" and rules.centered:
        headings = [c.column.name if c.column.reason == "numeric" else "" for c in owners]
        places = find_places(headings, values)
    mapped, plain = {i for place in places for i in place[:2]}, rules._replace(scale="standard")
    columns: dict[int, Column] = {}  # by the index of the first feature
    features: list[Feature] = []
    for candidate in candidates:
        if candidate.levels:
            # Left at 0 and 1, two levels are as far apart as two standardised values typically are.
            columns[len(features)] = candidate.column
            features += candidate.levels
        elif (column := candidate.column).reason == "vectors":
            alone = len(candidates) == 1
            entries, detail = fit_vectors(column.name, candidate.values, rules, alone, space)
            columns[len(features)] = replace(column, detail=detail)
            features += entries
        else:
            own = plain if len(features) in mapped else rules
            columns[len(features)], feature = _fit_numeric(candidate, dropped, own, space)
            features.append(feature)

    globes, alone = [], len(features) == 2
    for north, east, in_degrees in places:
        if in_degrees:
            globes.append(globe := fit_globe(north, east, values, alone, rules.fenced, space))
            mean, median = globe.typical_longitudes(values[east], space)
            columns[east] = replace(columns[east], mean=mean, median=median)
            if rules.missing != "zero":
                features[east] = replace(features[east], fill=median)
            pair = in_degrees_only(features[north], features[east], rules.fenced)
        else:
            pair = on_one_scale(features[north], features[east], alone)
        features[north], features[east] = pair
        unit = "a coordinate, " + ("distances are in km" if in_degrees else "not scaled")
        for index in (north, east):
            columns[index] = replace(columns[index], detail=unit if alone else _TOGETHER)
    records = [_with_counts(c, features[i], values[i], dropped, rules) for i, c in columns.items()]
    return records, features, globes


def _fit_numeric(
    candidate: _Candidate, dropped: Array, rules: Scaling, space: Workspace
) -> tuple[Column, Feature]:
    column, (values,) = candidate.column, candidate.values
    ordered = in_order(values, space)
    # Were a code's many cells to count, the few true values would lie far enough out to split.
    counts_gaps = len(ordered) < len(values) and not candidate.codes
    n_filled = _n_filled(values, dropped) if counts_gaps else 0
    column = replace(column, mean=mean_of(ordered), median=median_of(ordered))
    if rules.missing == "drop" and dropped.any():
        ordered = space.select(values, space.map(np.logical_not, dropped))
        ordered.sort()
    feature = fit_feature(column.name, ordered, n_filled, rules, space)
    scaling = _SCALING.get(rules.scale, "standardised" if rules.centered else "scaled, not centred")
    detail = f"log, then {scaling}" if feature.log_unit else scaling
    decimal, unit = candidate.spelling
    feature = replace(feature, codes=candidate.codes, decimal=decimal, unit=unit)
    return replace(column, detail=detail), feature


def _n_filled(values: Array, dropped: Array) -> int:
    return count(lambda part, left_out: np.isnan(part) & ~left_out, values, dropped)


def _with_counts(
    column: Column, feature: Feature, values: Array, dropped: Array, rules: Scaling
) -> Column:
    """The record of `column`, with its gaps and its extreme values."""
    n_missing, steps = count(np.isnan, values), [column.detail]
    if n_filled := n_missing and _n_filled(values, dropped):
        filler = f"the median, {feature.fill:.10g}" if feature.entry is None else "the median"
        if feature.level is not None:
            filler = f"the commonest, {excerpt(feature.level)}"
        filler = "zero" if rules.missing == "zero" else filler
        fate = "not counted" if rules.missing == INTEGRATE else f"filled with {filler}"
        steps.append(f"{counted(n_filled, 'missing cell')} {fate}")
    if n_missing > n_filled:
        steps.append(f"{n_missing - n_filled:,} missing in rows left out")
    if n_extreme := count(feature.is_outlier, values):
        steps.append(counted(n_extreme, "extreme value"))
    return replace(column, detail="; ".join(steps), missing=n_missing)


def doubts_about(table: Table, index: int, column: NumericColumn) -> list[Note]:
    """Notes on how a numeric column was read. Raises if it could be read in two ways."""
    doubts = [column.assumption] if column.assumption else []
    if column.ambiguity:
        raise TableError(f"column {excerpt(table.names[index])}: {column.ambiguity}")
    number = f"a number in {column.spelling.unit}" if column.spelling.unit else "a number"
    for row, cell in column.strays.items():
        fate = f" in data row {row + 1} is not {number} and counts as missing"
        doubts.append(Note(Quote(cell), fate))
    if n_more := column.n_text - len(column.strays):
        doubts.append(Note(f"the same goes for {n_more:,} more"))
    return [Note(f"column {excerpt(table.names[index])}: ", doubt) for doubt in doubts]


def _nothing_to_cluster(columns: Sequence[Column]) -> TableError:
    if unequal := [column.detail for column in columns if column.reason == "lists"]:
        return TableError(unequal[0])
    reasons = [f"{excerpt(column.name)}: {column.reason}" for column in columns]
    return TableError(
        f"no column holds measurements to cluster ({listed(reasons, 6)}); "
        f"check the {option('separator')}, or choose {option('columns')}"
    )
