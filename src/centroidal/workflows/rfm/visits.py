"""Whose each transaction is, and which of them make one visit: an invoice, or else a day."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.tables.blanks import single_spaced, trimmed
from centroidal.tables.spelling import is_missing
from centroidal.tables.table import Table, TableError
from centroidal.tables.workspace import Workspace, blocks

_CUSTOMER_BYTES, _SORTED_BYTES = 100, 100  # for each customer, and for each row of a bucket
_ROW_BITS = 40
# Chinese names of two characters are padded to the width of three.
_PADDING = re.compile(r" (?<=[\u4e00-\u9fff] )(?=[\u4e00-\u9fff])")


def _evened(texts: list[str]) -> list[str]:
    """Without the differences that cannot be seen."""

    def even(text: str) -> str:
        return _PADDING.sub("", single_spaced(text))

    return texts if even(joined := ",".join(texts)) == joined else list(map(even, texts))


def read_customers(table: Table, column: int) -> tuple[Array, Array]:
    """The distinct ids as first typed, and each row's index among them, or -1."""
    query = f"SELECT least(approx_count_distinct(cell), count(*)) FROM {table.stacked([column])}"
    [(about,)] = table.database.execute(query).fetchall()
    if need := table.space.shortfall(_CUSTOMER_BYTES * about):
        raise TableError(f"the sums of about {float(f'{about:.2g}'):,.0f} customers need {need}")
    ids: list[str] = []
    numbers: dict[str, int] = {}

    def number(texts: list[str]) -> Array:
        keys = _evened(texts)
        for text, key in zip(texts, keys, strict=True):
            if key not in numbers:
                numbers[key] = -1 if is_missing(text) else len(ids)
                ids.extend([text] * (numbers[key] >= 0))
        return np.array([numbers[key] for key in keys])

    customer = table.recode(column, trimmed("cell"), number, np.int32)
    return np.array(ids, object), customer


@dataclass(frozen=True, eq=False)
class Visits:
    """Rows with the same `customer` and `keys` are one visit. The key of an invoice is negative."""

    space: Workspace
    customer: Array
    keys: Array

    def _buckets(self, chosen: Array) -> Iterator[Array]:
        """The `chosen` rows, ascending, in parts that fit the limit and that split no visit."""
        rows = self.space.where(chosen)
        n_buckets = len(rows) * _SORTED_BYTES // self.space.work_bytes + 1
        for block in blocks(len(rows)):
            some = rows[block]
            some |= (self.keys[some] + self.customer[some]) % n_buckets << _ROW_BITS
        rows.sort()
        for start, stop in pairwise(rows.searchsorted(np.arange(n_buckets + 1) << _ROW_BITS)):
            yield rows[start:stop] & (2**_ROW_BITS - 1)

    def lines(self, chosen: Array, *apart: Array) -> Iterator[tuple[Array, Array]]:
        """In parts: the `chosen` rows by visit, and whether each goes with the one before it.

        Rows that differ in an array of `apart` do not.
        """
        for rows in self._buckets(chosen):
            keys = [array[rows] for array in (*apart, self.keys, self.customer)]
            order, repeats = np.lexsort(keys), np.arange(len(rows)) > 0
            for key in keys:
                repeats[1:] &= key[order[1:]] == key[order[:-1]]
            yield rows[order], repeats

    def count(self, chosen: Array, n_customers: int) -> Array:
        """Each customer's visits among the `chosen` rows."""
        counts = np.zeros(n_customers, np.int64)
        for rows, repeats in self.lines(chosen):
            np.add.at(counts, self.customer[rows[~repeats]], 1)
        return counts


def read_visits(table: Table, invoices: int | None, customer: Array, days: Array) -> Visits:
    """There may be an invoice for every row, so a customer's are told apart by 63-bit hashes."""

    def hashed(texts: list[str]) -> Array:
        keys = np.array([0 if is_missing(text) else hash(text) for text in _evened(texts)])
        return np.where(keys > 0, ~keys, keys)

    if invoices is None:
        return Visits(table.space, customer, days)
    keys = table.recode(invoices, trimmed("cell"), hashed, np.int64)
    for rows in blocks(len(keys)):
        keys[rows] = np.where(keys[rows], keys[rows], days[rows])
    return Visits(table.space, customer, keys)
