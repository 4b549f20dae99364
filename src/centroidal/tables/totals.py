"""Find the rows that summarise the others, such as a last one labelled "Total".

A row is left out only if it is named after a statistic and its numbers bear that out, or if it is
a closing remark, or a mostly blank row below either.
"""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.runtime.language import phrase
from centroidal.tables.notes import Note, Quote
from centroidal.tables.numbers import read_numbers
from centroidal.tables.spelling import Quantity, as_quantity, is_text
from centroidal.tables.table import Table
from centroidal.tables.units import MAGNITUDES
from centroidal.tables.workspace import count, total

# As Excel's Subtotal command and pivot tables write them.
_SUBTOTAL = r"(?i)(?:\btotal|subtotal|[小合] *[计計]|[汇匯][总總])[ :：]*$"
_MOST_FOOTER_ROWS, _MOST_SUBTOTALS = 12, 10_000
_MOST = 0.6  # The rest of a row of sums or means may be ratios.
_SLACK = 0.001  # relative, for summaries that were made before the cells were rounded


@dataclass(frozen=True)
class _Others:
    """A column's cells in the ordinary rows. NaN stands for the rest."""

    values: Array
    n_rows: int

    def n(self, test: Callable[[Array], Array] = np.isfinite) -> int:
        return count(test, self.values)

    def sums(self) -> list[float]:
        # Any row is the "sum" of one other.
        return [float(total(np.nansum, self.values))] if self.n(lambda x: np.abs(x) > 0) > 1 else []

    def means(self) -> list[float]:
        return [float(total(np.nansum, self.values)) / max(self.n(), 1)]

    def variances(self) -> list[float]:
        (mean,), n = self.means(), self.n()
        squares = float(total(lambda x: np.nansum(np.square(x - mean)), self.values))
        return [squares / max(n - 1, 1), squares / max(n, 1)]

    def medians(self) -> list[float]:
        self.values.sort()
        return [float(self.values[[(self.n() - 1) // 2, self.n() // 2]].mean())]


class _Statistic(NamedTuple):
    """The names that can only mean it, the ones that are ordinary values too, and its values."""

    names: str
    ordinary_names: str
    values: Callable[[_Others], list[float]]
    share: float = 1.0  # of its numbers that must agree, under an ordinary name


_UNCHECKED = _Statistic(
    "", "range|se|std error|standard error|cv|q1|q3|iqr|25|50|75|mode|极差|众数", lambda others: []
)
_STATISTICS = (
    _Statistic(
        r"(?:grand|sub|overall)? ?totals?(?: g[eé]n[eé]ral| geral)?|(?:ins)?gesamt\w*|totale"
        r"|totaal|sum|summe|somme|suma|soma|итого|всего|합계|总分|全[国國省市]"
        r"|.*(?:[小合总總共][计計]|[总總]和|[汇匯][总總]).*",
        r".*\btotals?\b.*|(?:all|sum|overall)\b.*|全部",
        _Others.sums,
        _MOST,
    ),
    _Statistic(
        "mittelwert|durchschnitt|moyenne|promedio|среднее|平均[值数數分]|均值|全[国國省市]",
        r"(?:mean|average|avg|all|overall)\b.*|平均|全部",
        _Others.means,
        _MOST,
    ),
    _Statistic(
        "(?:st|std|standard) ?dev(?:iation)?(?: [ps])?|standardabweichung|[标標][准準]偏?差",
        "sd|s d|std",
        lambda others: list(map(math.sqrt, others.variances())),
    ),
    _Statistic("variance|方差", "var", _Others.variances),
    _Statistic("中位[数數]|中值", "median", _Others.medians),
    _Statistic(
        "最[小低][值分]", "min|minimum|lowest|最[小低]", lambda o: [np.fmin.reduce(o.values)]
    ),
    _Statistic(
        "最[大高][值分]", "max|maximum|highest|最[大高]", lambda o: [np.fmax.reduce(o.values)]
    ),
    _Statistic(
        r"(?:(?:row|record|total|number of|no of) )?(?:count|rows|records|observations)"
        r"|sample size|[总總]?(?:[记記][录錄][数數]?|[行条條计計][数數]|[样樣]本[数數量])",
        "n",
        lambda others: [others.n(), others.n_rows],
    ),
    _UNCHECKED,
)
_MAY_NAME = re.compile(r"[^\W\d_]|^(?:25|50|75)%")


class _Label(NamedTuple):
    text: str
    statistics: list[_Statistic]  # none for a closing remark
    is_ordinary: bool  # such as the ticker ALL, the grade Average or the name Max


def without_totals(table: Table, keep_rows: bool) -> Table:
    """Leave out the summaries in the first row and the last ones, and any subtotals.

    The last ones leave the table, unless `keep_rows`. The others become its `summary_rows`.
    """
    last = range(max(table.n_rows - _MOST_FOOTER_ROWS, 2), table.n_rows)
    top, bottom = table.row(0), dict(zip(last, table.rows(last), strict=True))
    footer = {row: label for row in last if (label := _label(table, bottom[row]))}
    for row in reversed(last):
        if not (label := _remark(table, bottom[row], top) or footer.get(row)):
            break
        footer[row] = label
    footer = dict(sorted(footer.items()))
    first = {0: label} if table.n_rows > 2 and (label := _label(table, top)) else {}
    if not (labels := first | footer):
        return table

    numbers = enumerate(read_numbers(table))
    columns = {c: column.values for c, column in numbers if column.n_numbers > column.n_text}
    sure = {row for row, label in labels.items() if not label.is_ordinary}
    named = _named_as_subtotals(table, columns)
    # The last row of sums is the grand total, if there is one.
    subtotals = [row for row in named if row not in first and (row not in sure or row < named[-1])]
    found = _summaries(table, columns, first, footer, subtotals)
    if subtotals and not any(labels[row].statistics for row in found if row in labels):
        subtotals = named if _each_sums_its_group(table, columns, named) else []
        found = _summaries(table, columns, first, footer, subtotals)
    labels = {row: label for row, label in labels.items() if row not in subtotals}
    labels |= {row: _Label(table.cell(row, 0), [], False) for row in found if row not in labels}

    notes = []
    for row, label in labels.items():
        where = phrase("data row {row}, ", row=row + 1), Quote(label.text)
        if row in found:
            what = phrase("is a summary") if label.statistics else phrase("is not data")
            notes.append(Note(*where, phrase(", {what} and was left out", what=what)))
        elif row in sure:
            notes.append(Note(*where, phrase(", does not add up, so it counts as a row")))
    if subtotals:
        more = phrase(" (and {n:,} more)", n=len(subtotals) - 1) if len(subtotals) > 1 else ""
        notes.append(
            Note(
                phrase(
                    "data row {row}{more} is a subtotal and was left out",
                    row=subtotals[0] + 1,
                    more=more,
                )
            )
        )
    found, n_rows = sorted({*found, *subtotals}), table.n_rows
    while found and found[-1] == n_rows - 1 and not keep_rows:
        n_rows = found.pop()
    table = table.without_rows(range(n_rows, table.n_rows))
    return replace(table, notes=(*table.notes, *notes), summary_rows=tuple(found))


def _remark(table: Table, cells: list[str], top: list[str]) -> _Label | None:
    """Such as "Rows:" and a number, or a lone sentence, unlike any name in the rows above."""
    filled = [(column, cell.strip()) for column, cell in enumerate(cells) if cell.strip()]
    (column, text), *rest = filled or [(0, "")]
    if len(rest) > 1 or len(rest) + 1 >= sum(bool(cell.strip()) for cell in top):
        return None
    names = table.first_cells(column, min(max(table.n_rows - _MOST_FOOTER_ROWS, 2), 100))
    if rest:
        is_remark = text.endswith((":", "："))
    else:
        most_words = max((len(name.split()) for name in names), default=1)
        # In a text file a remark has no separators after it, as a long title with no values does.
        is_long = table.source.format == "Excel" and len(text.split()) > 2 * most_words + 2
        is_remark = is_long or bool(re.search("[:：。]", text))
    is_unlike = is_text(text) and not re.search("[:：。]", "".join(names))
    return _Label(text, [], is_ordinary=False) if is_remark and is_unlike else None


def _label(table: Table, cells: list[str]) -> _Label | None:
    """The name of a statistic in a row, unless it is an ordinary value of its column."""
    texts = {*filter(is_text, {*cells})}
    for column, cell in enumerate(cells):
        if not _MAY_NAME.search(cell.lower()) or (column > 0 and cell not in texts):
            continue
        words = " ".join(re.findall(r"[^\W_]+", re.sub(r"[(（].*[)）]", "", cell).lower()))
        words = re.sub(r" (?=[\u4e00-\u9fff])", "", words)  # as in 合 计
        sure = [s for s in _STATISTICS if words and re.fullmatch(s.names, words)]
        ordinary = [s for s in _STATISTICS if re.fullmatch(s.ordinary_names, words)]
        if not sure and ordinary and len(texts) > (cell in texts):
            continue  # A summary has no company or town.
        query = f"SELECT count(*) FROM cells WHERE c{column} = ?"
        if sure or (ordinary and table.database.execute(query, [cell]).fetchall() == [(1,)]):
            return _Label(cell.strip(), sure or ordinary, not sure)
    return None


def _summaries(
    table: Table,
    columns: dict[int, Array],
    first: dict[int, _Label],
    footer: dict[int, _Label],
    subtotals: list[int],
) -> list[int]:
    """The footer begins at the first of its rows that is borne out."""
    footer = {row: label for row, label in footer.items() if row not in subtotals}
    labels = first | footer
    alone = sum(bool(label.statistics) for label in labels.values()) < 2
    for top in ([0], []) if first else ([],):
        for start in (*footer, table.n_rows):
            below = range(start, table.n_rows)
            apart = [*top, *subtotals, *below]
            heads, given = [*top, *below[:1]], (table, columns, apart)
            if heads and all(_is_borne_out(*given, row, labels[row], alone) for row in heads):
                return heads + [
                    row for row in below[1:] if _is_footer(*given, row, labels.get(row))
                ]
    return []


def _is_footer(
    table: Table, columns: dict[int, Array], apart: list[int], row: int, label: _Label | None
) -> bool:
    """Whether a row below the footer's first belongs to it. With no label it is mostly blank."""
    if label is None:
        return 2 * sum(math.isnan(values[row]) for values in columns.values()) > len(columns)
    if _UNCHECKED in label.statistics or not label.is_ordinary:
        return True
    return _is_borne_out(table, columns, apart, row, label, alone=False)


def _is_borne_out(
    table: Table, columns: dict[int, Array], apart: list[int], row: int, label: _Label, alone: bool
) -> bool:
    """A total row may hold ratios too, so one number will do. An ordinary value needs more."""
    if not label.statistics:
        return True
    present = {c: values for c, values in columns.items() if not np.isnan(values[row])}
    cells, scratch = table.row(row), table.space.empty((table.n_rows,))
    agreeing, is_telling = [], False
    for column, values in present.items():
        scratch[:], value = values, float(values[row])
        scratch[[*apart, *table.merged_copies.get(column, ())]] = np.nan
        others = _Others(scratch, table.n_rows - len(set(apart)))
        with np.errstate(over="ignore", invalid="ignore"):
            expected = [x for statistic in label.statistics for x in statistic.values(others)]
        if any(abs(value - x) <= _slack(cells[column], value) for x in expected):
            agreeing.append(values)
            # On a scale of 1 to 5, many a row has the mean or the maximum.
            is_telling |= value != 0 and others.n(partial(np.equal, value)) <= 1
    is_most = len(agreeing) >= max(label.statistics[0].share * len(present), 1)
    if not label.is_ordinary:
        return is_telling or is_most
    if not (is_most and alone):
        return is_most

    def is_alike(*parts: Array) -> Array:
        return np.asarray((np.column_stack(parts) == [v[row] for v in agreeing]).all(axis=1))

    # Where an ordinary row has the same numbers, they prove nothing.
    return is_telling and len(agreeing) > 1 and count(is_alike, *agreeing) == 1


def _named_as_subtotals(table: Table, numeric: dict[int, Array]) -> list[int]:
    texts = [column for column in range(len(table.header)) if column not in numeric] or [0]
    named = " OR ".join(f"regexp_matches(c{column}, $1)" for column in texts)
    query = f"SELECT rowid FROM cells WHERE {named} ORDER BY rowid LIMIT {_MOST_SUBTOTALS}"
    return [row for (row,) in table.database.execute(query, [_SUBTOTAL]).fetchall()]


def _each_sums_its_group(table: Table, columns: dict[int, Array], ends: Sequence[int]) -> bool:
    """Whether in some column each of the rows `ends` has the sum of those since the last."""
    starts = [0, *(end + 1 for end in ends)]
    return any(
        all(
            abs(values[end] - total(np.nansum, values[start:end]))
            <= _slack(table.cell(end, column), values[end])
            for start, end in zip(starts, ends, strict=False)
        )
        and values[list(ends)].any()
        for column, values in columns.items()
    )


def _slack(cell: str, value: float) -> float:
    """How far off a summary may be, at the digits that it shows."""
    number = as_quantity(cell) or Quantity("")
    decimals = re.search(r"[.,]([0-9]+)$", number.digits)
    power = MAGNITUDES.get(number.magnitude, 0) - (len(decimals[1]) if decimals else 0)
    return max(0.5 * 10.0**power, _SLACK * abs(value))
