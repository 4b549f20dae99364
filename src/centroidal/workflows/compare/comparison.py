"""The record of a comparison, and the file that it is saved as."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.tables.notes import Note, excerpt
from centroidal.tables.replacing import refuse_overwriting
from centroidal.tables.table import Table, claim_name
from centroidal.tables.writing import write_csv

MOVES = "moves.csv"
_STATUSES = np.array(["left", "new", "stayed", "moved"], object)
_MOST_SHOWN = 12  # segments of each run


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What `compare` returns.

    Attributes
    ----------
    key : str
        The column by which the rows were paired.
    stayed, moved, left, new : int
        How many keys are in matching segments, in others, only in the old run and only in the new.
    old_segments, new_segments : dict
        By cluster, its name, or "". Cluster -1 holds the rows that are in none.
    matches : dict
        By old cluster, the new one that continues it, if any does.
    matched_by : str
        "name", "number", "overlap" or "name and overlap".
    moves : ndarray of shape (len(old_segments) + 1, len(new_segments) + 1)
        The keys that went from each old segment to each new one, in the order of those. The last
        row counts the new keys, and the last column those that left.
    notes : tuple of str
    """

    table: Table  # each key, with its old and its new cluster
    sources: tuple[Path | None, ...]
    old_segments: dict[int, str]
    new_segments: dict[int, str]
    matches: dict[int, int]
    matched_by: str
    moves: Array
    notes: tuple[Note, ...]

    @property
    def key(self) -> str:
        return self.table.header[0]

    @property
    def _pairs(self) -> list[tuple[int, int]]:
        """The cells of `moves` that count as staying."""
        places = {cluster: j for j, cluster in enumerate(self.new_segments)}
        old = enumerate(self.old_segments)
        return [(i, places[self.matches[own]]) for i, own in old if own in self.matches]

    @property
    def stayed(self) -> int:
        return sum(int(self.moves[pair]) for pair in self._pairs)

    @property
    def moved(self) -> int:
        return int(self.moves[:-1, :-1].sum()) - self.stayed

    @property
    def left(self) -> int:
        return int(self.moves[:, -1].sum())

    @property
    def new(self) -> int:
        return int(self.moves[-1].sum())

    @property
    def headline(self) -> str:
        n_shared = self.stayed + self.moved
        return (
            f"By {excerpt(self.key)}: {self.stayed:,} stayed in their segment "
            f"({self.stayed / n_shared:.0%} of those in both runs), {self.moved:,} moved, "
            f"{self.left:,} left and {self.new:,} joined."
        )

    def members(self) -> dict[str, Array]:
        """The columns of moves.csv, with NaN for a cluster in the run that lacks the key."""
        table = self.table
        keys = table.fetch("SELECT c0 FROM cells")["c0"]
        columns = keys, *map(np.array, table.stored_numbers.values())
        found = dict(zip(table.header, columns, strict=True))
        taken = {name.casefold() for name in found}
        return found | {claim_name(name, taken): x for name, x in self._added(slice(None)).items()}

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write moves.csv, with each key's old and new segment, and return its path."""
        target = Path(folder, MOVES)
        for source in self.sources:
            refuse_overwriting(source, target)
        write_csv(target, self.table, self._added)
        return target

    def _added(self, block: slice) -> dict[str, Array]:
        added, places = {}, []
        sides = {"old": self.old_segments, "new": self.new_segments}
        clusters = self.table.stored_numbers.values()
        for (side, segments), own in zip(sides.items(), clusters, strict=True):
            places.append(places_among(segments, own[block]))
            if any(segments.values()):
                added[f"{side}_segment"] = np.array([*segments.values(), ""], object)[places[-1]]
        partners = np.full(len(self.moves), -1)
        for old, new in self._pairs:
            partners[old] = new
        before, now = places
        cases = [now == len(self.new_segments), before == len(self.old_segments)]
        return added | {
            "status": _STATUSES[np.select([*cases, partners[before] == now], [0, 1, 2], 3)]
        }

    def overview(self) -> list[list[str]]:
        """The table of moves among the first segments, with a star on those who stayed."""
        pairs, old, new = dict(self._pairs), [*self.old_segments], [*self.new_segments]
        rows = _placed_first(old)[:_MOST_SHOWN]
        # A segment's match comes in its place, so those who stayed lie on the diagonal.
        columns = [*dict.fromkeys([*(pairs[i] for i in rows if i in pairs), *_placed_first(new)])]
        columns = columns[:_MOST_SHOWN]

        def line(title: str, i: int) -> list[str]:
            cells = [f"{self.moves[i, j]:,}{'*' if pairs.get(i) == j else ' '}" for j in columns]
            left = f"{self.moves[i, -1]:,}" if i >= 0 else ""
            return [title, *cells, left, f"{self.moves[i].sum():,}"]

        totals = self.moves.sum(axis=0)
        return [
            ["old \\ new", *(f"{_title(new[j])} " for j in columns), "left", "all"],
            *(line(_title(old[i], self.old_segments[old[i]]), i) for i in rows),
            line("new", -1),
            ["all", *(f"{totals[j]:,} " for j in columns), f"{totals[-1]:,}", ""],
        ]

    @property
    def legend(self) -> list[str]:
        lines = [f"* stayed. Segments were matched by {self.matched_by}."]
        if max(self.moves.shape) - 1 > _MOST_SHOWN:
            lines.append(f"The table shows up to {_MOST_SHOWN} segments of each run.")
        renamed = [
            (n, name) for n, name in self.new_segments.items() if name != self.old_segments.get(n)
        ]
        return lines + [f"New {_title(*own)}" for own in renamed[:_MOST_SHOWN] if own[1]]

    def __repr__(self) -> str:
        rows = self.overview()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        grid = ["  ".join(map(str.rjust, row, widths)) for row in rows]
        return "\n".join([self.headline, *self.notes, *grid, *self.legend])


def places_among(segments: Mapping[int, str], clusters: Array) -> Array:
    """Each cluster's index among the ascending `segments`. NaN comes after them all."""
    return np.asarray(np.searchsorted([*segments], clusters))


def _placed_first(clusters: list[int]) -> list[int]:
    return sorted(range(len(clusters)), key=lambda index: clusters[index] < 0)


def _title(cluster: int, name: str = "") -> str:
    return "none" if cluster < 0 else f"{cluster}: {name}" if name else str(cluster)
