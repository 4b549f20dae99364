"""The cheapest labels within size limits: a transportation problem, solved exactly.

Each cluster has a price, and each row takes its least cost plus price. The labels are optimal when
the sizes are within the limits, only full clusters have a positive price, and only those at the
least size a negative one. Prices from nearby centres leave few rows to move.
"""

import numpy as np

from centroidal.geometry.assign.ordering import group_by_key
from centroidal.geometry.centers import ClusterRows
from centroidal.geometry.pairwise.distances import as_columns
from centroidal.geometry.rows import Rows
from centroidal.partition.sized.limits import SizeLimits
from centroidal.partition.sized.moves import LANES, Membership, Moves, PricedCenters, scan
from centroidal.partition.sized.paths import Network, PathTree, augment, link_rows, list_arrivals
from centroidal.runtime.arrays import Array, aligned, read_only, round_up
from centroidal.runtime.memory import require_memory
from centroidal.runtime.threads import Team

_MOVES_PER_ROW = 4  # that all the heaps have room for
_LEAST_ROOM = 4  # in one heap


def _empty_moves(n_rows: int, k: int, width: int) -> Moves:
    room = max(_MOVES_PER_ROW * n_rows // k**2, _LEAST_ROOM)
    require_memory((12 * room + 28) * k * k, "The moves between clusters", "Use fewer clusters.")
    return Moves(
        keys=np.empty((k, k, room)),
        rows=np.empty((k, k, room), np.int32),
        counts=np.zeros((k, k), np.int32),
        floors=np.full((k, width), -np.inf),
        cheapest=np.full((k + 1, width), np.inf),
        uses=np.zeros((k, k), np.int64),
    )


class Transport:
    """`labels`, their `costs` and the `prices` are those of the last solve, and start the next."""

    def __init__(
        self, rows: Rows, k: int, limits: SizeLimits, team: Team, prices: Array | None = None
    ) -> None:
        self.rows, self.k, self.limits, self.team = rows, k, limits, team
        self.labels = np.arange(rows.n_rows, dtype=np.int32) % np.int32(k)
        self.costs = np.empty(rows.n_rows)
        self.prices = np.zeros(k) if prices is None else prices
        self._width = width = round_up(k + 1, LANES)
        self._moves = _empty_moves(rows.n_rows, k, width)
        self._links = [np.empty(rows.n_rows + k, np.int32) for _ in range(2)]
        self._tree = PathTree._make([*np.zeros((4, width)), np.zeros(width, np.int64)])
        self.grouped = self._group()

    def _group(self) -> ClusterRows:
        order, ends = group_by_key(self.labels, self.k)
        return ClusterRows(order, np.append(0, ends).astype(np.int64))

    def _priced(self, centers: Array) -> PricedCenters:
        points, prices = np.zeros((self._width, centers.shape[1])), np.full(self._width, np.inf)
        points[: self.k], prices[: self.k] = centers, self.prices
        return PricedCenters(read_only(points[: self.k]), as_columns(points, LANES), prices)

    def _scan(self, centers: PricedCenters) -> Array:
        """Gives the rows that changed their label, whose moves are not listed."""
        rows, before = self.rows, self.labels
        self.labels = before.copy()
        state = self.grouped, self._moves, self.labels, self.costs
        self.team.run(
            lambda queue, _: scan(queue, rows, centers, *state, aligned((self._width,), float)),
            self.k,
            (rows.n_rows // self.k + 1) * (self._width // LANES) * rows.cost_work,
        )
        return np.flatnonzero(self.labels != before)

    def _network(self) -> Network:
        (least, most), prices = self.limits, self.prices
        sizes = np.bincount(self.labels, minlength=self.k)
        quotas = np.where(prices > 0, most, np.where(prices < 0, least, sizes.clip(least, most)))
        excess = np.append(sizes - quotas, quotas.sum() - self.rows.n_rows)
        return Network(np.append(prices, 0.0), excess, quotas, least, most)

    def solve(self, centers: Array) -> None:
        """Replace the labels and the prices by the optimal ones for these centres."""
        rows, priced, costs = self.rows, self._priced(centers), np.empty(self._width)
        arrivals = self._scan(priced)
        network = self._network()
        if n_paths := int(network.excess.clip(0).sum()):
            if len(arrivals) > rows.n_rows // 8:  # A scan lists them faster, and on all threads.
                self.grouped = self._group()
                arrivals = self._scan(priced)
            list_arrivals(rows, priced.columns, self._moves, arrivals, self.labels, costs)
            link_rows(members := Membership(self.labels, self.costs, *self._links))
            for first, last in Team.rounds(n_paths, self.k * (self.k + 4 * rows.cost_work)):
                augment(
                    rows, priced, members, self._moves, network, self._tree, costs, last - first
                )
            prices = network.prices[:-1] - network.prices[-1]
            is_free = (network.quotas > network.least) & (network.quotas < network.most)
            self.prices = np.where(is_free, 0.0, prices)  # They are zero but for rounding.
            # A part that all prices share would only cost digits.
            self.prices -= np.clip(0.0, self.prices.min(), self.prices.max())
        self.grouped = self._group()
