"""The packed copy of a set of rows, and the choice of its type."""

import numpy as np

from centroidal.geometry.rows import Rows
from centroidal.geometry.screen.tiles import TILE, choose_frame, empty_tiles, pack_rows, suits_bytes
from centroidal.runtime.arrays import Allocate, Array, aligned, kept_in, round_up
from centroidal.runtime.threads import Team


class Packing:
    """Rows as tiles: 8-bit while that tells centres apart, float32 otherwise."""

    def __init__(
        self,
        rows: Rows,
        team: Team,
        reach: float = 0.0,
        n_packed: int = 0,
        allocate: Allocate = aligned,
    ) -> None:
        """Centres may be up to `reach` in size. With `n_packed`, only that many rows are held.

        Whatever outlasts a pass, here or in a source, comes from `allocate`: a stream has many
        packings, and holds them in a file.
        """
        self.rows, self.team, self.allocate = rows, team, allocate
        self.n_rows, self.n_features = n_packed or rows.n_rows, rows.n_features
        self.n_tiles = -(-self.n_rows // TILE)
        self.frame = choose_frame(rows, reach)
        self.sorts = 0  # how often the rows have been reordered
        self.work = 0.0  # estimated cycles spent on these rows, which is what budgets count
        self.reach = max(rows.magnitude, reach)
        order = kept_in(allocate, np.arange(round_up(self.n_rows, TILE), dtype=np.int32))
        order[min(self.n_rows, rows.n_rows) :] = min(self.n_rows, rows.n_rows) - 1
        self._pack(order, suits_bytes(rows))

    def _pack(self, order: Array, as_bytes: bool) -> None:
        self.tiles = empty_tiles(order, self.rows.n_packed_features, as_bytes, self.allocate)
        self.in_bytes = as_bytes
        pack_rows(self.rows, self.frame, self.tiles, self.team)

    @property
    def saved_bytes(self) -> int:
        """How much smaller a packed row is than a given one. Other structures may use that room."""
        packed = (8 if self.in_bytes else 4) * int(self.tiles.words.shape[1])
        return max(self.rows.row_bytes - packed, 0)

    def cover(self, reach: float) -> None:
        """Make room in the frame for centres up to `reach` in size."""
        if reach > self.reach:
            self.reach, self.frame = reach, choose_frame(self.rows, reach)
            pack_rows(self.rows, self.frame, self.tiles, self.team)

    def scoring_work(self, n_centers: int) -> int:
        """Cycles to score one tile."""
        each = self.rows.scoring_work(int(self.tiles.words.shape[1]))
        return n_centers * each + 4 * TILE

    def reorder(self, order: Array) -> None:
        """Pack again, with these rows at the positions of the tiles."""
        self.tiles.order[: self.n_rows] = order
        self.tiles.order[self.n_rows :] = order[-1]
        self.sorts += 1
        pack_rows(self.rows, self.frame, self.tiles, self.team)

    def widen_if_coarse(self, n_rows: int, screened: int, measured: int) -> bool:
        """Step up to float32 if that would have been cheaper than the exact distances measured."""
        # In float32 scores: an exact distance costs about 12, and reading a wider row about 16.
        if not self.in_bytes or 12 * measured <= screened + 24 * n_rows:
            return False
        order = self.tiles.order
        del self.tiles  # Never hold both copies.
        self._pack(order, False)
        return True
