"""What a search may spend, in counted cycles. It goes on for as long as that pays."""

from typing import NamedTuple

from centroidal.geometry.rows import Rows
from centroidal.runtime.jit import inline

_PAYING = 0.003  # the share of the cost whose gain renews the whole allowance
_SEEDING_PASSES = 30
TUNE = {"a": 0.05, "m": 0.1, "ak": 2e5, "mk": 3e5, "p": 60, "c0": 4, "c1": 24, "sh": 64, "lr": 1000}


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
    """A part of what the first run would have taken with every distance computed."""
    per_distance = TUNE["c0"] + (
        rows.cost_work / 6 - 7 if rows.is_sparse else rows.n_features / TUNE["c1"]
    )
    plain = (_SEEDING_PASSES + n_iter) * rows.n_rows * k * per_distance
    return Budget(
        TUNE["m"] * plain + TUNE["mk"] * k**0.75, TUNE["a"] * plain + TUNE["ak"] * k**0.75
    )
