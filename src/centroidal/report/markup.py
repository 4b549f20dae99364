"""The page's templates, and how they write sentences, users' text and bars."""

import math
import re
from collections.abc import Iterable
from functools import cache, partial

import jinja2
from markupsafe import Markup, escape

from centroidal.plot.style import color
from centroidal.runtime.language import catalog, joined, term, translated
from centroidal.runtime.wording import counted, plural
from centroidal.tables.notes import Note

_LONG_WORD = re.compile(r"[!-~]{18,}")
_JOINT = re.compile(r"(?<=[_/])(?=\w)|(?<=[A-Za-z]\.)(?=\w)|(?<=[a-z])(?=[A-Z])")
_PIECE = re.compile(r"[!-~\xc0-\u052f]+")  # of the alphabets that break lines only between words


@cache
def templates(lang: str) -> jinja2.Environment:
    """In them, `say` is `phrase`, and the filter `words` writes any other text."""
    made = jinja2.Environment(
        loader=jinja2.PackageLoader("centroidal.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
        trim_blocks=True,
    )
    made.globals.update(say=partial(_say, lang), counted=counted, plural=plural)
    made.globals.update(joined=joined, term=term, scale=_Scale)
    made.filters.update(words=partial(_words, lang), color=color, share=_share, known=math.isfinite)
    made.filters.update(shareable=lambda text: Note(text).shareable)
    return made


def _say(lang: str, template: str, /, **values: object) -> Markup:
    own = template if lang == "en" else catalog(lang)[template]
    written = {key: _words(lang, x) if isinstance(x, str) else x for key, x in values.items()}
    return escape(own).format(**written)


def _words(lang: str, text: str) -> Markup:
    """Translated and escaped. A line may break at the joints of long_words or LongWords."""
    if isinstance(text, Markup):
        return text
    return Markup("<wbr>").join(_at_joints(translated(text, lang)))


def _at_joints(text: str) -> list[str]:
    words = _LONG_WORD.finditer(text)
    cuts = [word.start() + joint.start() for word in words for joint in _JOINT.finditer(word[0])]
    return [text[start:stop] for start, stop in zip([0, *cuts], [*cuts, None], strict=True)]


def longest_word(texts: Iterable[str]) -> int:
    """The most characters that the page must keep on one line."""
    pieces = (
        piece for text in texts for part in _at_joints(text) for piece in _PIECE.findall(part)
    )
    return max(map(len, pieces), default=0)


def _share(share: float) -> str:
    return "" if math.isnan(share) else "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


class _Scale:
    """An axis for bars, which holds zero and all of the given values."""

    def __init__(self, *groups: Iterable[float]) -> None:
        known = [0.0, *(value for group in groups for value in group if math.isfinite(value))]
        self._low, self._length = min(known), max(known) - min(known) or 1.0

    def span(self, one: float, other: float = 0.0) -> str:
        """The style of a bar between two values."""
        left, width = min(one, other) - self._low, abs(one - other)
        return f"left:{left / self._length:.1%};width:{width / self._length:.1%}"
