"""The profile as the page shows it: its cells, their shades, and the room that they need."""

import math
import re
from functools import cache
from typing import NamedTuple

from matplotlib.colors import to_hex

from centroidal.plot.summaries import FULL_SHADE, LOW_TO_HIGH
from centroidal.report.markup import longest_word
from centroidal.workflows.explain.profile import Trait
from centroidal.workflows.segmentation import Segmentation

# In em of the table's text, with the wide digits of the widest common font.
_CHARACTER, _SMALL, _PADDING, _LEAST_CELL, _LEAST_HEADING = 0.64, 0.85, 0.7, 3.8, 12
_MOST_LINES = 600
_TRAILING_ZEROS = re.compile(r"(?:(\.\d*[1-9])|\.)0+$")
_DEEPEST = 0.7  # of the figures' colours, so that small text stays legible


class Cell(NamedTuple):
    """A share, or a median with the quartiles and the mean. A few values have only their mean."""

    figure: str
    shade: str
    lower: str = ""
    upper: str = ""
    mean: str = ""


class ProfileTable(NamedTuple):
    segments: range
    lines: list[tuple[Trait, list[Cell]]]  # The last cell is that of all rows.
    cell_width: float
    heading_width: float
    below: str
    above: str

    @property
    def width(self) -> float:
        """In less, a line's cells wrap."""
        return self.heading_width + self.cell_width * (len(self.segments) + 1)


def profile_table(result: Segmentation, most_segments: int, most_columns: int) -> ProfileTable:
    segments = range(min(result.k, most_segments))
    hidden = {*list(result.importance)[most_columns:]}
    traits = [trait for trait in result.profile if trait.column not in hidden][:_MOST_LINES]
    lines = [(trait, [_cell(trait, at) for at in (*segments, None)]) for trait in traits]
    longest = max(
        (
            max(len(cell.figure), _SMALL * max(map(len, cell[2:])))
            for _, own in lines
            for cell in own
        ),
        default=0,
    )
    return ProfileTable(
        segments,
        lines,
        max(_CHARACTER * longest + _PADDING, _LEAST_CELL),
        max(_CHARACTER * longest_word(trait.name for trait in traits) + _PADDING, _LEAST_HEADING),
        _shade(-1.2),
        _shade(1.2),
    )


def _cell(trait: Trait, segment: int | None) -> Cell:
    mean = trait.overall if segment is None else float(trait.values[segment])
    effect = 0.0 if segment is None else round(float(trait.effects[segment]), 1)
    if (quartiles := trait.quartiles) is None:
        return Cell(trait.show(mean), _shade(effect, mean - trait.overall))
    if math.isnan((own := quartiles[-1 if segment is None else segment])[1]):
        return Cell("", _shade(effect, mean - trait.overall), mean=trait.show(mean))
    lower, median, upper = (_TRAILING_ZEROS.sub(r"\1", trait.show(x)) for x in own.tolist())
    shade = _shade(effect, own[1] - quartiles[-1, 1] or mean - trait.overall)
    return Cell(median, shade, lower, upper, trait.show(mean))


def _shade(effect: float, side: float | None = None) -> str:
    """Blank if the figure shown lies on the other `side`, as a log or a skew can make it."""
    return _color(effect) if side is None or effect * side > 0 else ""


@cache
def _color(effect: float) -> str:
    return to_hex(LOW_TO_HIGH(0.5 + _DEEPEST * min(max(effect / FULL_SHADE, -1), 1) / 2))
