"""The record of a choice of k."""

from dataclasses import dataclass, replace

import numpy as np

from centroidal.geometry.rows import Rows
from centroidal.runtime.arrays import Array, read_only
from centroidal.runtime.language import joined, phrase

COLUMNS = ("sse", "calinski_harabasz", "davies_bouldin", "silhouette", "score")
FIELDS = [("k", np.int64), *((name, np.float64) for name in COLUMNS)]


@dataclass(frozen=True, eq=False)
class KChoice:
    """What `choose_k` returns. `print` shows it all.

    Attributes
    ----------
    k : int
        1 if the data has no natural clusters.
    runner_up : int or None
        The next best k. When `k` is 1, the most useful segmentation all the same. None if no
        other k was possible.
    clarity : float
        From 0, when the runner-up is as good, to 1.
    table : structured ndarray
        A row for each k tried, with the fields k, sse, calinski_harabasz, davies_bouldin,
        silhouette and score. `pandas.DataFrame(table)` takes it.
    silhouette_rows : int
        The most rows that a silhouette was taken on. The other scores use all rows, or are
        estimated from a summary: of over 2**20 rows or 1 GiB, or of rows on a Dask cluster.
        `segment` estimates them from over 100,000 rows, or from its sample where it also
        chooses the method.
    coarser, finer : int or None
        Where `segment` chose the method too, the best k below its number of segments, and above.
    """

    k: int
    runner_up: int | None
    clarity: float
    table: Array
    silhouette_rows: int
    coarser: int | None = None
    finer: int | None = None

    @property
    def n_segments(self) -> int:
        """`k`, or the runner-up where there are no natural clusters."""
        return self.k if self.k > 1 else self.runner_up or 1

    @property
    def verdict(self) -> str:
        """The choice in one sentence."""
        if self.runner_up is None:
            return phrase("k={k} is the only possible choice.", k=self.k)
        if self.k == 1:
            return phrase(
                "No natural clusters (k=1); the most useful segmentation is k={k}.",
                k=self.runner_up,
            )
        return phrase(
            "k={k} is {choice}; the runner-up is k={other}.",
            k=self.k,
            choice=how_clear(self.clarity),
            other=self.runner_up,
        )

    @property
    def alternatives(self) -> str:
        """The best coarser and finer choices in a sentence, or nothing."""
        coarser = phrase("for a coarser view, k={k}", k=self.coarser)
        finer = phrase("for a finer view, k={k}", k=self.finer)
        offers = joined("; ", [coarser] * bool(self.coarser) + [finer] * bool(self.finer))
        return phrase("Also worth a look: {offers}.", offers=offers) if offers else ""

    def __str__(self) -> str:
        lines = [self.verdict, "  k" + "".join(f"{name:>19}" for name in COLUMNS)]
        for k, *scores in self.table.tolist():
            lines.append(f"{k:3}" + "".join(f"{score:19.6g}" for score in scores))
        return "\n".join(lines)


def how_clear(clarity: float) -> str:
    if clarity >= 0.5:
        return phrase("a clear choice")
    return phrase("a fair choice") if clarity >= 0.2 else phrase("a close choice")


def extrapolated(choice: KChoice, summary: Rows, n_rows: int) -> KChoice:
    """The choice on a summary, with the one score that grows with the number of rows put right."""
    table, n_summary = choice.table.copy(), np.count_nonzero(summary.all_weights())
    spare = np.maximum([n_rows - table["k"], n_summary - table["k"]], 1)
    table["calinski_harabasz"] *= spare[0] / spare[1]
    return replace(choice, table=read_only(table))
