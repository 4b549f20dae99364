"""Merged cells. One fills its range, in the rows and columns that hold anything of their own.

A record drawn two rows high is thus still one row. Filling across waits until the header is
known, so that a title or a group's heading cannot pass for it.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise
from typing import Any, NamedTuple

from centroidal.tables.header import Head, find_head
from centroidal.tables.separators import Record
from centroidal.tables.workbook.grid import Grid, as_text, is_filled


class MergedCell(NamedTuple):
    value: Any
    rows: list[int]  # by their number on the sheet
    places: list[int]  # in a row of the grid


class MergedCells:
    """Those of a grid, which is filled downwards at once."""

    def __init__(
        self, grid: Grid, ranges: Iterable[tuple[tuple[int, int], tuple[int, int]]]
    ) -> None:
        self._grid = grid
        self._of_row: dict[int, list[MergedCell]] = defaultdict(list)
        numbers, used = list(grid.rows), sorted(grid.used)
        columns = [grid.columns[place] for place in used]
        for (top, left), (bottom, right) in ranges:
            rows = numbers[bisect_left(numbers, top) : bisect_right(numbers, bottom)]
            places = used[bisect_left(columns, left) : bisect_right(columns, right)]
            if rows and places and is_filled(value := grid.rows[rows[0]][places[0]]):
                merge = MergedCell(value, rows, places)
                for number in rows:
                    grid.rows[number][places[0]] = value
                    self._of_row[number].append(merge)

    def _across(self, number: int) -> list[MergedCell]:
        return [merge for merge in self._of_row.get(number, ()) if len(merge.places) > 1]

    def fill_across(self, record: Record) -> None:
        for merge in self._across(record.start):
            for place in merge.places:
                self._grid.rows[record.start][place] = merge.value
                record.cells[place] = as_text(merge.value)

    def is_banner(self, record: Record) -> bool:
        """Whether a row holds only text that is merged across most of the table."""
        texts = [merge for merge in self._across(record.start) if isinstance(merge.value, str)]
        covered = {place for merge in texts for place in merge.places}
        return 2 * len(covered) > len(self._grid.used) and all(
            place in covered for place, cell in enumerate(record.cells) if cell.strip()
        )

    def find_head(self, records: list[Record], has_header: bool | None) -> Head:
        """The header is the row under any headings of groups, which tell its twin names apart."""
        head = find_head(records, has_header, aligned=False)
        if head.names is None or not self._of_row:
            return head
        at = next(i for i, record in enumerate(records) if record not in head.left_out)
        n_above = head.n_above
        while at + 2 < len(records) and (n_below := self._header_below(records[at:])):
            at, n_above = at + 1, max(n_above, at + 1 + n_below)
        self.fill_across(records[at])
        names = self._names(records[: at + 1])
        return Head(names, head.width, n_above, records[:at] + records[at + 1 : n_above])

    def _names(self, records: list[Record]) -> list[str]:
        """The last row's, completed from the rows of groups right above it."""
        names = list(records[-1].cells)
        for below, above in pairwise(reversed(records)):
            groups = self._across(above.start)
            if not groups or max(group.rows[-1] for group in groups) + 1 < below.start:
                break
            given, alone = list(names), set(range(len(names)))
            for group in groups:
                alone -= set(group.places)
                outside = {name for place, name in enumerate(given) if place not in group.places}
                for place in group.places:
                    if given[place].strip() and given[place] in outside:
                        names[place] = f"{as_text(group.value).strip()} {given[place]}"
            for place in alone:
                names[place] = names[place] or above.cells[place]
        return names

    def _header_below(self, records: list[Record]) -> int:
        """How many rows of names and units follow the first, if that one heads groups."""
        upper, lower = records[0].start, records[1].start
        if not any(merge.rows[-1] == upper for merge in self._across(upper)):
            return 0
        head = find_head(records[1:], None, aligned=False)
        if head.names is not None:
            return head.n_above
        # Names may be numbers. A heading beside the groups that reaches down shows their row.
        return int(any(merge.rows[-2:] == [upper, lower] for merge in self._of_row[upper]))

    def copies(self, records: list[Record]) -> dict[int, list[int]]:
        found = defaultdict(list)
        for row, record in enumerate(records if self._of_row else ()):
            for merge in self._of_row.get(record.start, ()):
                if row and records[row - 1].start >= merge.rows[0]:
                    for place in merge.places:
                        found[place].append(row)
        return dict(found)
