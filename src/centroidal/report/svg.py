"""Figures as inline SVG. Their text stays text, so the reader's browser finds its fonts."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
from markupsafe import Markup
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine

from centroidal.plot.style import INK, MUTED

_LOOK: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "centroidal",  # The same bytes every time.
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#c5ccd3",
    "axes.labelcolor": INK,
    "axes.formatter.limits": (-4, 7),
    "axes.formatter.useoffset": False,
    "text.color": INK,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
}
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
_WIDTH = 5.4  # inches; so narrow that its text can be read on a phone


@contextmanager
def page_style() -> Iterator[None]:
    """The page looks the same whatever matplotlib settings its maker has."""
    defaults = {key: value for key, value in mpl.rcParamsDefault.items() if key != "backend"}
    with mpl.rc_context(defaults | _LOOK), warnings.catch_warnings():
        # Fonts here only measure the text.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        yield


def new_figure(height: float) -> Figure:
    return FigureCanvasSVG(Figure((_WIDTH, height))).figure


def inline(figure: Figure) -> Markup:
    """matplotlib has escaped every text, so these patterns can match only its own markup."""
    # A figure that owned its layout would be drawn twice, and laid out each time.
    TightLayoutEngine(pad=0.6).execute(figure)
    file = io.StringIO()
    figure.savefig(file, format="svg", dpi=170, metadata=_NO_METADATA)
    svg = file.getvalue()
    svg = re.sub(r' xmlns(?::\w+)?="[^"]*"', "", svg[svg.index("<svg") :], count=2)
    # Every figure numbers its groups from 1, and a page's ids should differ.
    return Markup(re.sub(r'<g id="\w+"', "<g", svg))
