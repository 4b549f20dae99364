"""What sets each cluster apart, in a few plain words."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.runtime.language import joined, phrase, translated
from centroidal.workflows.explain.profile import Trait
from centroidal.workflows.explain.rounding import in_unit, roundest

_SLIGHT, _MARKED = 0.2, 0.5  # in standard deviations of all rows
_USUAL_TRAITS, _MOST_TRAITS = 3, 5
_SLACK = 0.25  # of a cluster's interquartile range, by which a bound may move out to be round


def _is_between(trait: Trait, cluster: int) -> bool:
    """Whether the middle half of one cluster lies wholly below its own, and of another above."""
    if trait.quartiles is None:
        return False
    lower, _, upper = trait.quartiles[:-1].T
    return bool((upper < lower[cluster]).any() and (lower > upper[cluster]).any())


def _strength(trait: Trait, cluster: int) -> float:
    """A cluster in the middle of a column that matters is no less set apart by it."""
    effect = abs(float(trait.effects[cluster]))
    is_placed = trait.places or _is_between(trait, cluster)
    return max(effect, min(trait.importance, _MARKED)) if is_placed else effect


def _of_share(trait: Trait, cluster: int) -> str:
    share = f"{trait.values[cluster]:.0%}"
    if share == "0%" and trait.absence:
        return trait.absence
    # A bare share would not say on which side of the others it is.
    if trait.effects[cluster] < 0 and share != "0%":
        return phrase("only {share} {trait}", share=share, trait=trait.wording)
    return phrase("{share} {trait}", share=share, trait=trait.wording)


def _of_number(trait: Trait, cluster: int) -> str:
    """Each bound holds for at least three quarters of the cluster's rows."""
    assert trait.quartiles is not None
    (lower, median, upper), column, unit = trait.quartiles[cluster].tolist(), trait.name, trait.unit
    if np.isnan(median):
        value = in_unit(float(f"{trait.values[cluster]:.2g}"), unit)
        return phrase("{column} around {value}", column=column, value=value)
    slack, effect = _SLACK * upper - _SLACK * lower, trait.effects[cluster]
    # Rounding takes a bound at most about halfway to the median of all rows.
    usual = float(trait.quartiles[-1, 1])
    down = min(slack, max(lower / 2 - usual / 2, slack / 8)) if lower >= usual else slack
    up = min(slack, max(usual / 2 - upper / 2, slack / 8)) if upper <= usual else slack
    low, high = roundest(lower - down, lower), roundest(upper, upper + up)
    if _strength(trait, cluster) < _MARKED and not _is_between(trait, cluster):
        value = in_unit(roundest(median - slack / 4, median + slack / 4), unit)
        if effect > 0:
            return phrase("slightly high {column} (typically {value})", column=column, value=value)
        return phrase("slightly low {column} (typically {value})", column=column, value=value)
    start, end = in_unit(low, unit), in_unit(high, unit)
    if lower == upper:
        text = phrase("{column} = {value}", column=column, value=end)
        text = text if upper else phrase("no {column}", column=column)
        return (
            text
            if np.isclose(trait.values[cluster], upper, atol=0)
            else phrase("mostly {trait}", trait=text)
        )
    # A bound on the far side of the overall quartile would hold for most other rows too.
    is_one_sided = low >= trait.quartiles[-1, 0] if effect > 0 else high <= trait.quartiles[-1, 2]
    if _is_between(trait, cluster) or not is_one_sided:
        return phrase("{column} from {low} to {high}", column=column, low=start, high=end)
    if effect > 0 and low == lower:
        return phrase("{column} at least {value}", column=column, value=start)
    if effect > 0:
        return phrase("{column} over {value}", column=column, value=start)
    if high == upper:
        return phrase("{column} at most {value}", column=column, value=end)
    return phrase("{column} under {value}", column=column, value=end)


def _phrase(trait: Trait, cluster: int) -> str:
    if trait.places:
        return trait.places[cluster]
    return (_of_share if trait.wording else _of_number)(trait, cluster)


def _telling(traits: Sequence[Trait], cluster: int) -> list[tuple[Trait, float]]:
    """One trait for each column, with its strength, the most striking first."""
    best: dict[str, Trait] = {}
    for trait in traits:
        rival = best.get(trait.column)
        # A share speaks for a mostly-zero column, unless the amounts differ far more.
        if rival and not rival.is_share:
            if 2 * abs(trait.effects[cluster]) >= abs(rival.effects[cluster]):
                best[trait.column] = trait
        elif not rival or _excess(trait, cluster) > _excess(rival, cluster):
            best[trait.column] = trait

    def rank(pair: tuple[Trait, float]) -> tuple[float, bool, int]:
        trait, strength = pair
        return -round(strength, 9), not trait.used, len(trait.wording) if trait.is_share else 0

    distinct: dict[object, tuple[Trait, float]] = {}
    for trait, strength in sorted(((t, _strength(t, cluster)) for t in best.values()), key=rank):
        # Shares that pick out the same rows, or just the others, would say the same thing again.
        pattern = trait.used, np.abs(trait.effects).round(9).tobytes()
        distinct.setdefault(
            pattern if trait.wording else trait.places or trait.name, (trait, strength)
        )
    return list(distinct.values())


def _excess(trait: Trait, cluster: int) -> float:
    """Of a share. By their effects, a rare level in a few of the rows would speak for them all."""
    return float(trait.values[cluster] - trait.overall)


def _holds_for_most(trait: Trait, cluster: int) -> bool:
    return bool(trait.values[cluster] > max(0.5, trait.overall))


def _description(traits: Sequence[Trait], cluster: int, length: int) -> str:
    telling = [pair for pair in _telling(traits, cluster) if not np.isnan(pair[0].values[cluster])]
    marked = [trait for trait, strength in telling if strength >= _MARKED]
    chosen = [trait for trait in marked if trait.used]
    if not chosen or length > _USUAL_TRAITS:
        chosen = [trait for trait, strength in telling if trait.used and strength >= _SLIGHT]
    text: str = joined(", ", (_phrase(trait, cluster) for trait in chosen[:length]))
    means = [t.effects[cluster] for t in traits if t.used and not t.is_share]
    # Naming a few columns would suggest that the others are ordinary.
    has_levels = any(t.used and t.name.startswith(f"{t.column} = ") for t in traits)
    is_all = len(means) > length and not has_levels and abs(np.sign(means).sum()) == len(means)
    if not chosen:
        text = phrase("near the average")
    elif is_all and means[0] > 0:
        text = phrase("above average throughout; {traits}", traits=text)
    elif is_all:
        text = phrase("below average throughout; {traits}", traits=text)
    asides = (t for t in marked if not t.used and t.wording and _holds_for_most(t, cluster))
    if aside := next(asides, None):
        return phrase("{traits} ({aside})", traits=text, aside=_phrase(aside, cluster))
    return text


def describe(traits: Sequence[Trait], sizes: Array, lang: str) -> tuple[str, ...]:
    """At more length where two would read the same."""
    texts = [_description(traits, cluster, _USUAL_TRAITS) for cluster in range(len(sizes))]
    n_alike = Counter(texts)
    for cluster, text in enumerate(texts):
        if not sizes[cluster]:
            texts[cluster] = phrase("empty")
        elif n_alike[text] > 1:
            texts[cluster] = _description(traits, cluster, _MOST_TRAITS)
    return tuple(translated(text, lang) for text in texts)
