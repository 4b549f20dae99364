"""What the page's first screen singles out."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from centroidal.plot.summaries import DISSOLVED, STABLE
from centroidal.workflows.explain.outcomes import Outcome
from centroidal.workflows.segmentation import Segmentation

_MOST_LEADING = 4  # columns


class Lead(NamedTuple):
    """An outcome, and the segments in which it is lowest and highest."""

    outcome: Outcome
    lowest: int
    highest: int

    @property
    def gap(self) -> float:
        return float(self.outcome.values[self.highest] - self.outcome.values[self.lowest])

    @property
    def is_sure(self) -> bool:
        """Whether the intervals of any two segments lie apart."""
        return bool(np.fmax.reduce(self.outcome.low) > np.fmin.reduce(self.outcome.high))


def leading_outcome(outcomes: Sequence[Outcome]) -> Lead | None:
    """Of the first column's outcomes, the one that differs most."""
    known = [outcome for outcome in outcomes if not np.isnan(outcome.values).all()]
    leads = [
        Lead(outcome, int(np.nanargmin(outcome.values)), int(np.nanargmax(outcome.values)))
        for outcome in known
        if outcome.column == known[0].column
    ]
    return max(leads, key=lambda lead: lead.gap, default=None)


def leading_columns(result: Segmentation) -> list[tuple[str, float]]:
    return [pair for pair in result.importance.items() if pair[1] > 0][:_MOST_LEADING]


def verdict(stability: float) -> str | None:
    if math.isnan(stability):
        return None
    return "stable" if stability >= STABLE else "doubtful" if stability >= DISSOLVED else "unstable"
