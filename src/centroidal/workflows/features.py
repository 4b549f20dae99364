"""How a column becomes a feature: the fill, the logarithm, the scale and the outlier fences."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from centroidal.runtime.arrays import Array

SCALES = ("auto", "standard", "log", "minmax", "none")
MISSING = ("median", "zero", "drop")

_STRONG_SKEW = 1.5
_LOG_UNIT = 0.1  # of the median positive value
_FENCE = 2.0  # widths of a column's bulk, beyond that bulk
_FEWEST_FOR_OUTLIERS = 10
_RARE, _WIDEST_RARITY = 0.05, 8  # a share of the cells, and standardised units


@dataclass(frozen=True)
class Feature:
    """A column of the prepared matrix: `(log1p(value / log_unit) - center) / scale`.

    Without `log_unit` there is no logarithm. With `level`, the value is 1 where the text column
    holds that level and 0 elsewhere. A value outside `low` to `high` makes its row an outlier.
    """

    column: str
    level: str | None = None
    fill: float = 0.0
    log_unit: float | None = None
    center: float = 0.0
    scale: float = 1.0
    low: float | None = None
    high: float | None = None
    floor: float | None = None  # A lower value counts as this.

    @property
    def name(self) -> str:
        return self.column if self.level is None else f"{self.column} = {self.level}"

    def logged(self, values: Array) -> Array:
        if self.log_unit is None:
            return values
        # A new row may be negative. Mirroring keeps the order, and keeps it finite.
        return np.asarray(np.copysign(np.log1p(np.abs(values) / self.log_unit), values))

    def _floored(self, values: Array) -> Array:
        return values if self.floor is None else np.maximum(values, self.floor)

    def apply(self, values: Array) -> Array:
        filled = self._floored(np.where(np.isnan(values), self.fill, values))
        if (self.log_unit, self.center, self.scale) == (None, 0, 1):
            return filled
        # What overflows lies far outside the fences, and any great distance serves.
        with np.errstate(over="ignore"):
            return np.clip((self.logged(filled) - self.center) / self.scale, -1e30, 1e30)

    def restore(self, prepared: Array) -> Array:
        values = prepared * self.scale + self.center
        if self.log_unit is None:
            return values
        return np.asarray(np.copysign(np.expm1(np.abs(values)) * self.log_unit, values))

    def is_outlier(self, values: Array) -> Array:
        if self.low is None or self.high is None:
            return np.zeros(len(values), dtype=bool)
        return (self._floored(values) < self.low) | (values > self.high)


class Rules(NamedTuple):
    scale: str
    missing: str
    centered: bool
    fenced: bool  # whether there are outliers at all


def fit_feature(name: str, ordered: Array, n_filled: int, rules: Rules) -> Feature:
    """The recipe for a column whose cells present are `ordered`, ascending."""
    scale, missing, centered, fenced = rules
    fill = 0.0 if missing == "zero" else median_of(ordered)
    feature = Feature(name, fill=fill)
    if 0 <= ordered[0] < ordered[-1] and (scale == "log" or (scale == "auto" and centered)):
        positive = ordered[np.searchsorted(ordered, 0, "right") :]
        logged = replace(feature, log_unit=_LOG_UNIT * median_of(positive))
        if scale == "log" or _log_helps(ordered, logged):
            feature = logged
    values = feature.logged(ordered)
    if fenced:
        fences = _fences(values)
        with np.errstate(over="ignore"):
            low, high = np.nan_to_num(feature.restore(np.array(fences))).tolist()
        feature, values = replace(feature, low=low, high=high), _between(values, *fences)
    if scale == "none":
        return feature

    unit, n_varying = unit_of(values), len(_varying(values))
    values = np.append(values, feature.logged(np.full(n_filled, fill))) / unit
    if scale == "minmax":
        center, spread = values.min(), np.ptp(values)
    else:
        center, spread = values.mean(), values.std()
        if scale == "auto" and n_varying < _RARE * len(values):
            # The few cells that differ would be far enough out to own a cluster.
            spread = max(spread, np.ptp(values) / min(n_varying, _WIDEST_RARITY))
    return replace(
        feature, center=float(center) * unit if centered else 0.0, scale=float(spread or 1) * unit
    )


def as_matrix(features: Sequence[Feature], columns: Sequence[Array]) -> Array:
    """The prepared rows, made in blocks that stay in the cache."""
    matrix = np.empty((len(columns[0]), len(columns)))
    for start in range(0, len(matrix), 8192):
        rows = slice(start, start + 8192)
        block = np.array([f.apply(c[rows]) for f, c in zip(features, columns, strict=True)])
        matrix[rows] = block.T
    return matrix


def median_of(ordered: Array) -> float:
    return float(ordered[(len(ordered) - 1) // 2] / 2 + ordered[len(ordered) // 2] / 2)


def unit_of(ordered: Array) -> float:
    """A power of two to divide by, at no cost in digits, so that sums of squares stay finite."""
    return math.ldexp(1.0, math.frexp(max(-ordered[0], ordered[-1]))[1] - 1)


def _varying(ordered: Array) -> Array:
    """The values without the one, often zero, that more than half of them share."""
    usual = ordered[len(ordered) // 2]
    start, stop = np.searchsorted(ordered, usual), np.searchsorted(ordered, usual, "right")
    if len(ordered) / 2 < stop - start < len(ordered):
        return np.concatenate([ordered[:start], ordered[stop:]])
    return ordered


def _fences(ordered: Array) -> tuple[float, float]:
    """Tukey's fences (1977), about a bulk so wide that a small cluster counts as part of it."""
    values, usual = _varying(ordered), float(ordered[len(ordered) // 2])
    n = len(values)
    tail = max(min(n // 20, max(n // 100, math.isqrt(n))), int(n >= _FEWEST_FOR_OUTLIERS))
    low, high = min(float(values[tail]), usual), max(float(values[n - 1 - tail]), usual)
    reach = _FENCE * (high - low)
    return (low - reach, high + reach) if reach else (-math.inf, math.inf)


def _between(ordered: Array, low: float, high: float) -> Array:
    return ordered[np.searchsorted(ordered, low) : np.searchsorted(ordered, high, "right")]


def _log_helps(ordered: Array, logged: Feature) -> bool:
    """Whether the column is strongly skewed, and the log takes at least half of that away.

    It does not where the skew comes from a distant group. Outliers are set aside, since one
    typing error makes any column look skewed.
    """
    values = _varying(_between(ordered, *_fences(ordered)))
    skew = _skewness(values)
    return skew > _STRONG_SKEW and _skewness(logged.logged(values)) <= skew / 2


def _skewness(ordered: Array) -> float:
    gaps = ordered / unit_of(ordered)
    gaps -= gaps.mean()
    squares = gaps * gaps
    return float(np.mean(squares * gaps) / (np.mean(squares) ** 1.5 or 1))
