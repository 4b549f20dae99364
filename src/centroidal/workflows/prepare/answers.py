"""Ordered answers, such as `1 - Poor` to `5 - Excellent`, as the numbers of a scale."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

from centroidal.tables.distinct import folded
from centroidal.tables.spelling import is_missing
from centroidal.workflows.prepare.categories import MAX_LEVELS, digest_of
from centroidal.workflows.prepare.features import Feature
from centroidal.workflows.prepare.privacy import FEWEST_SHARING

UNKNOWN = math.inf  # the number of a cell that is no answer of the scale
_FEWEST_STEPS, _LONGEST = 3, 10  # Two answers are a category, and 0 to 10 is the longest in use.
_WIDEST_GAP = 2  # between the numbers of neighbouring answers
_MOST_UNNUMBERED = 2  # such as "don't know" and "refused"

_NUMBER = r"(?P<number>[+-]?[0-9]{1,3})"
_LABEL = r"(?P<label>[^\W\d_]\D*?)"
_FORMS = tuple(
    re.compile(form)
    for form in (
        rf"{_NUMBER}(?:\.0+)? ?(?:分|星|stars?|points?)?(?P<label>)",
        rf"[(\[]?{_NUMBER} ?[分星]? ?[-–—=:.,、_()\[\]]+ ?{_LABEL}[)\]]?",
        rf"{_NUMBER}(?: ?[=)] ?|[.:] |、| [-–—] )(?P<label>.*[^\W\d_].*)",  # 3 - 2 to 4 times
        rf"{_NUMBER}(?: |[分星] ?|(?=[\u4e00-\u9fff]{{2}})){_LABEL}",
        rf"{_LABEL} ?[(\[]{_NUMBER}[分星]?[)\]]",
        rf"{_LABEL}(?: ?[=:] ?| [-–—] |(?<=\W)(?=[+-])|-){_NUMBER}",
    )
)
_QUANTITY = re.compile(r"[0-9]+ (?!stars?$|points?$)[a-z]")  # "2 weeks", unlike "2 Fair"
_CODE = re.compile("9*[789]")  # as in "9 - Don't know" beside 1 to 5

Scale = dict[str, float]  # each folded answer's number; NaN for one that stands outside the order


def numbered(cell: str) -> tuple[int, str] | None:
    """The number and the label, which may be empty, of a cell such as `Poor (1)`."""
    if _QUANTITY.match(cell.strip()):
        return None
    text = folded(cell).removeprefix("'").replace("\u2212", "-")
    found = next(filter(None, (form.fullmatch(text) for form in _FORMS)), None)
    return (int(found["number"]), found["label"].strip()) if found else None


def numbered_scale(counts: Mapping[str, int]) -> Scale | None:
    """If most rows hold a short run of whole numbers, and each label goes with one of them."""
    if len(counts) > MAX_LEVELS:
        return None
    cells = {cell: numbered(cell) for cell in counts if not is_missing(cell)}
    answers = {answer for answer in cells.values() if answer}
    labelled = [answer for answer in answers if answer[1]]
    if any(len(set(side)) < len(labelled) for side in zip(*labelled, strict=True)):
        return None
    steps = sorted({number for number, _ in answers})
    end = next((n for n, (a, b) in enumerate(pairwise(steps), 1) if b - a > _WIDEST_GAP), None)
    if end and all(_CODE.fullmatch(str(number)) for number in steps[end:]):
        del steps[end:]
    if len(steps) < _FEWEST_STEPS or max(-steps[0], steps[-1]) > _LONGEST:
        return None
    inside = {cell: own[0] for cell, own in cells.items() if own and own[0] in steps}
    if not any(map(str.isalpha, "".join(inside))):
        return None  # These are plain numbers, with some text among them.
    others = {
        folded(c) for c, answer in cells.items() if not answer and counts[c] >= FEWEST_SHARING
    }
    if len(others) > _MOST_UNNUMBERED or any(map(str.isdigit, "".join(others))):
        return None
    n_inside, n_present = (sum(map(counts.__getitem__, some)) for some in (inside, cells))
    if 2 * n_inside <= n_present:
        return None
    return {folded(cell): inside.get(cell, math.nan) for cell in cells}


def ordered_scale(order: Sequence[str], counts: Mapping[str, int]) -> Scale | None:
    """The positions from 1 in an `order` that the format stores, if the rows differ in them."""
    scale = {folded(text): float(n) for n, text in enumerate(order, start=1)}
    seen = set(map(folded, counts)) - {""}
    is_whole = _FEWEST_STEPS <= len(scale) == len(order) <= MAX_LEVELS and seen <= scale.keys()
    return scale if is_whole and len(seen) > 1 else None


def scale_feature(name: str, scale: Scale, is_numbered: bool) -> Feature:
    """It knows the answers by their digests, since one may be a single row's text."""
    answers = sorted((digest_of(key), None if math.isnan(n) else n) for key, n in scale.items())
    return Feature(name, answers=tuple(answers), is_numbered=is_numbered)


def answer_numbers(feature: Feature, cells: Iterable[str]) -> dict[str, float]:
    """Each cell's number on the scale of `feature`, NaN for a gap, or `UNKNOWN`."""
    known = {digest: math.nan if n is None else n for digest, n in feature.answers}
    steps = [n for _, n in feature.answers if n is not None]

    def number_of(cell: str) -> float:
        for spelling in (key := folded(cell), key.removeprefix("'")):
            if (number := known.get(digest_of(spelling))) is not None:
                return number
        answer = numbered(cell) if feature.is_numbered else None
        if answer and min(steps) - _WIDEST_GAP <= answer[0] <= max(steps) + _WIDEST_GAP:
            return answer[0]
        return math.nan if is_missing(cell) else UNKNOWN

    return {cell: number_of(cell) for cell in cells}
