"""What a search may spend, in counted cycles. It goes on for as long as that pays."""

from typing import NamedTuple

from centroidal.geometry.rows import Rows
from centroidal.runtime.jit import inline

_PAYING = 0.003  # the share of the cost whose gain renews the whole allowance
_SEEDING_PASSES = 30  # that k-means++ is worth
_MOST_SHARE, _ALLOWED_SHARE = 0.1, 0.05  # of a plain fit
_MOST_EXTRA, _ALLOWED_EXTRA = 3e5, 2e5  # times k to the power 3/4; all that a small fit gets


class Budget(NamedTuple):
    most: float
    allowance: float  # that may pass without a gain

    def times(self, factor: float) -> "Budget":
        return Budget(self.most * factor, self.allowance * factor)


def renewed(stop_at: float, now: float, allowance: float, gain: float) -> float:
    """When to stop, after gaining this share of the cost."""
    return min(max(stop_at, now) + allowance * max(gain, 0.0) / _PAYING, now + allowance)


renewed_in_kernel = inline(renewed)


def share_of_plain_fit(rows: Rows, k: int, n_iter: int) -> Budget:
    """A part of what the first run would have taken with every distance computed.

    Features count for less than they cost, since swaps find the most on few of them.
    """
    per_distance = 4 + (rows.cost_work / 3 if rows.is_sparse else rows.n_features / 24)
    plain = (_SEEDING_PASSES + n_iter) * rows.n_rows * k * per_distance
    extra = k**0.75 / (2 if rows.is_sparse else 1)  # There, single rows gain far more than swaps.
    return Budget(
        _MOST_SHARE * plain + _MOST_EXTRA * extra, _ALLOWED_SHARE * plain + _ALLOWED_EXTRA * extra
    )
