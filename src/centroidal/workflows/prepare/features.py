"""How a column becomes a feature: the fill, the logarithm, the scale and the outlier fences."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.tables.workspace import Workspace, total

SCALES = ("auto", "standard", "log", "minmax", "none")
INTEGRATE = "integrate"  # The matrix has the median, but the method is shown the gaps.
MISSING = ("median", "zero", "drop", INTEGRATE)

_STRONG_SKEW = 1.5
_LOG_UNIT = 0.1  # of the median positive value
_FENCE = 2.0  # widths of a column's bulk, beyond that bulk
_FEWEST_FOR_OUTLIERS = 10
_RARE, _WIDEST_RARITY = 0.05, 8  # a share of the cells, and standardised units


@dataclass(frozen=True)
class Feature:
    """A column of the prepared matrix: `(log1p(value / log_unit) - center) / scale`.

    Without `log_unit` there is no logarithm. With `level`, it is 1 where the text column holds
    that level and 0 elsewhere; a withheld level is known by its `digest`, and one that `is_pool`
    takes every text that no other level does. With `answers`, the value is a text's place on a
    scale. A value outside `low` to `high` makes its row an outlier.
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
    codes: tuple[float, ...] = ()  # These stand for a missing value.
    decimal: str | None = None  # how the fitted cells were spelt
    unit: str | None = None
    digest: str | None = None
    is_pool: bool = False
    entry: int | None = None  # of a column of vectors, from 0
    is_exact: bool = False  # Letter case and width tell levels apart.
    pair: tuple[float, ...] = ()  # the two values of a flag, which stand for no and yes
    answers: tuple[tuple[str, float | None], ...] = ()  # each one's digest, and its number
    is_numbered: bool = False  # The answers carry their numbers, so a new one can be read.
    na: tuple[str, ...] = ()  # the cells that the user named as missing

    @property
    def name(self) -> str:
        if self.entry is not None:
            return f"{self.column}[{self.entry}]"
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


class Scaling(NamedTuple):
    scale: str
    missing: str
    centered: bool
    fenced: bool  # whether there are outliers at all


def fit_feature(
    name: str, ordered: Array, n_filled: int, rules: Scaling, space: Workspace
) -> Feature:
    """The recipe for a column whose cells present are `ordered`, ascending."""
    scale, missing, centered, fenced = rules
    fill = 0.0 if missing == "zero" else median_of(ordered)
    feature = Feature(name, fill=fill)
    if 0 <= ordered[0] < ordered[-1] and (scale == "log" or (scale == "auto" and centered)):
        positive = ordered[np.searchsorted(ordered, 0, "right") :]
        logged = replace(feature, log_unit=_LOG_UNIT * median_of(positive))
        if scale == "log" or _log_helps(ordered, logged, space):
            feature = logged
    values = space.map(feature.logged, ordered) if feature.log_unit else ordered
    if fenced:
        fences = fences_around(*bulk_of(values))
        with np.errstate(over="ignore"):
            low, high = np.nan_to_num(feature.restore(np.array(fences))).tolist()
        feature, values = replace(feature, low=low, high=high), _between(values, *fences)
    if scale == "none":
        return feature

    unit, n_varying = unit_of(values), len(values) - _n_usual(values)
    filler = feature.logged(np.array([fill]))
    parts = [values, np.broadcast_to(filler, n_filled)]
    ends = np.concatenate([values[[0, -1]], filler[:n_filled]]) / unit
    if scale == "minmax":
        center, spread = ends.min(), np.ptp(ends)
    else:
        center = _mean(lambda x: x / unit, parts)
        spread = math.sqrt(_mean(lambda x: np.square(x / unit - center), parts))
        if scale == "auto" and n_varying < _RARE * (len(values) + n_filled):
            # The few cells that differ would be far enough out to own a cluster.
            spread = max(spread, np.ptp(ends) / min(n_varying, _WIDEST_RARITY))
    return replace(
        feature, center=float(center) * unit if centered else 0.0, scale=float(spread or 1) * unit
    )


def fit_flag(name: str, ordered: Array, rules: Scaling) -> Feature | None:
    """If there are just two values: as far apart as two levels, which differ in two columns."""
    low, high = float(ordered[0]), float(ordered[-1])
    n_low = int(np.searchsorted(ordered, low, "right"))
    if n_low == len(ordered) or ordered[n_low] < high:
        return None
    fill = 0.0 if rules.missing == "zero" else low if 2 * n_low >= len(ordered) else high
    flag = Feature(name, fill=fill, pair=(low, high))
    if rules.scale == "none":
        return flag
    scale = high / math.sqrt(2) - low / math.sqrt(2)
    return replace(flag, center=low if rules.centered else 0.0, scale=scale)


def in_order(values: Array, space: Workspace) -> Array:
    """The values present, ascending."""
    ordered = space.map(np.asarray, values)
    ordered.sort()
    return ordered[: np.searchsorted(ordered, np.nan)]


def _mean(function: Callable[[Array], Array], parts: Sequence[Array]) -> float:
    sums = (total(lambda block: function(block).sum(), part) for part in parts)
    return float(sum(sums)) / sum(map(len, parts))


def mean_of(ordered: Array) -> float:
    unit = unit_of(ordered)
    return _mean(lambda x: x / unit, [ordered]) * unit


def median_of(ordered: Array) -> float:
    return float(ordered[(len(ordered) - 1) // 2] / 2 + ordered[len(ordered) // 2] / 2)


def unit_of(ordered: Array) -> float:
    """A power of two to divide by, at no cost in digits, so that sums of squares stay finite."""
    return math.ldexp(1.0, math.frexp(max(-ordered[0], ordered[-1]))[1] - 1)


def _n_usual(ordered: Array) -> int:
    """How many have the value, often zero, that more than half of them share, but not all."""
    usual = ordered[len(ordered) // 2]
    count = int(np.searchsorted(ordered, usual, "right") - np.searchsorted(ordered, usual))
    return count if len(ordered) / 2 < count < len(ordered) else 0


def _varying(ordered: Array) -> tuple[Array, Array]:
    """The values below that usual one, and the others."""
    start = np.searchsorted(ordered, ordered[len(ordered) // 2])
    return ordered[:start], ordered[start + _n_usual(ordered) :]


def bulk_of(ordered: Array) -> tuple[float, float]:
    """The range without the tails: so wide that a small cluster counts as part of it."""
    (below, above), usual = _varying(ordered), float(ordered[len(ordered) // 2])
    n = len(below) + len(above)
    tail = max(min(n // 20, max(n // 100, math.isqrt(n))), int(n >= _FEWEST_FOR_OUTLIERS))
    low = float(below[tail]) if tail < len(below) else usual
    high = float(above[-1 - tail]) if tail < len(above) else usual
    return low, high


def fences_around(low: float, high: float) -> tuple[float, float]:
    """Tukey's fences (1977), about a bulk."""
    reach = _FENCE * (high - low)
    return (low - reach, high + reach) if reach else (-math.inf, math.inf)


def _between(ordered: Array, low: float, high: float) -> Array:
    return ordered[np.searchsorted(ordered, low) : np.searchsorted(ordered, high, "right")]


def _log_helps(ordered: Array, logged: Feature, space: Workspace) -> bool:
    """Whether the column is strongly skewed, and the log takes at least half of that away.

    It does not where the skew comes from a distant group. Outliers are set aside, since one
    typing error makes any column look skewed.
    """
    inside = _between(ordered, *fences_around(*bulk_of(ordered)))
    parts = [part for part in _varying(inside) if len(part)]
    if (skew := _skewness(parts)) > _STRONG_SKEW:
        return _skewness([space.map(logged.logged, part) for part in parts]) <= skew / 2
    return False


def _skewness(parts: Sequence[Array]) -> float:
    unit = unit_of(np.array([parts[0][0], parts[-1][-1]]))
    mean, n = _mean(lambda x: x / unit, parts), sum(map(len, parts))

    def powers(block: Array) -> Array:
        gaps = block / unit - mean
        squares = gaps * gaps
        return np.array([squares.sum(), (squares * gaps).sum()])

    second, third = np.sum([total(powers, part) for part in parts], axis=0) / n
    return float(third / (second**1.5 or 1))
