"""What becomes of each column of text: a scale, a category, lines of the profile, or nothing."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from centroidal.runtime.arrays import Array
from centroidal.runtime.language import joined, phrase
from centroidal.runtime.wording import counted, option
from centroidal.tables.distinct import (
    MOST_TEXTS,
    count_texts,
    folded,
    number_texts,
    with_few_texts,
)
from centroidal.tables.notes import excerpt
from centroidal.tables.numbers import NumericColumn
from centroidal.tables.table import Table, TableError
from centroidal.tables.workspace import blocks, count, first_rows
from centroidal.workflows.prepare.answers import (
    UNKNOWN,
    Scale,
    answer_numbers,
    numbered_scale,
    ordered_scale,
    scale_feature,
)
from centroidal.workflows.prepare.categories import (
    MAX_LEVELS,
    NO_LEVEL,
    USUAL_LEVELS,
    Levels,
    find_levels,
    level_codes,
    level_features,
)
from centroidal.workflows.prepare.features import Feature
from centroidal.workflows.prepare.privacy import FEWEST_SHARING, may_name_people, names_people

_TOO_MANY = phrase("too many different values")
_MOST_AMONG_NUMBERS = 10  # values, as in 2, 3, 4 and "more"


class TextColumn(NamedTuple):
    """A column's `features`, if it is fit for a profile, and why it is no feature by default."""

    levels: Levels = Levels({}, MOST_TEXTS)
    features: Sequence[Feature] = ()
    is_withheld: bool = False
    obstacle: str | None = _TOO_MANY
    treatment: str = ""
    counts: Mapping[str, int] = {}

    @property
    def is_scale(self) -> bool:
        return bool(self.features and self.features[0].answers)


class TextReader(NamedTuple):
    table: Table
    numbers: Sequence[NumericColumn]
    requested: Collection[int]
    shown: Collection[int]
    fills: bool  # whether a gap takes the commonest value
    categorical: Collection[int] = ()  # These are no scales and no measurements.

    def survey(self, columns: Collection[int]) -> dict[int, TextColumn]:
        found = count_texts(self.table, with_few_texts(self.table, columns))
        few = {column: counts for column, counts in found.items() if len(counts) < MOST_TEXTS}
        return {c: self._survey(c, few[c]) if c in few else TextColumn() for c in columns}

    def _survey(self, column: int, counts: Mapping[str, int]) -> TextColumn:
        name, levels = self.table.names[column], find_levels(counts)
        texts = [*levels.common][:MAX_LEVELS]
        is_withheld = bool(texts) and column not in self.shown and may_name_people(name, texts)
        obstacle: str | None = (
            None if texts else phrase("no value that {n} rows share", n=FEWEST_SHARING)
        )
        # A heading that is one of the values is a row, taken for the header of a file with none.
        is_row = folded(name) in map(folded, counts) and may_name_people(name, texts)
        if texts and (is_row or names_people(name, texts)):
            obstacle = phrase("it seems to name people")

        stored = ordered_scale(self.table.orders.get(column, ()), counts)
        scale = stored or numbered_scale(counts)
        if scale and column not in self.categorical and (column in self.requested or not obstacle):
            ends = _ends(scale, texts if stored and not is_withheld else ())
            if n_outside := sum(map(math.isnan, scale.values())):
                others = counted(n_outside, "other answer")
                ends = phrase("{ends} (with {others} taken as missing)", ends=ends, others=others)
            feature = scale_feature(name, scale, is_numbered=not stored)
            treatment = phrase("a scale from {ends}", ends=ends)
            return TextColumn(levels, [feature], False, obstacle, treatment, counts)

        obstacle = obstacle or self._obstacle(column, levels)
        if not texts or (obstacle and levels.n_values > MAX_LEVELS):
            return TextColumn(levels, (), False, obstacle)
        most = MAX_LEVELS if obstacle or column in self.requested else USUAL_LEVELS
        features = level_features(name, levels, most, is_withheld, self.fills)
        n_kept = min(len(texts), most)
        treatment = phrase("one-hot, {values}", values=counted(n_kept, "value"))
        if n_pooled := levels.n_values - n_kept:
            rare = phrase("that fewer than {n} rows share", n=FEWEST_SHARING)
            rare = rare if len(texts) <= most else phrase("rarer ones")
            treatment = phrase(
                "{kept} and a pool of {n} {rare}", kept=treatment, n=n_pooled, rare=rare
            )
        return TextColumn(levels, features, is_withheld, obstacle, treatment, counts)

    def _obstacle(self, column: int, levels: Levels) -> str | None:
        """Why the values do not describe groups of rows, if they do not."""
        numbers, n_rows = self.numbers[column], self.table.n_rows - len(self.table.summary_rows)
        is_tidy = not levels.n_rare and levels.n_values <= _MOST_AMONG_NUMBERS
        if numbers.n_numbers > numbers.n_text and not is_tidy and column not in self.categorical:
            return phrase("mostly numbers")
        if len(levels.common) < 2:
            return phrase("only one value that {n} rows share", n=FEWEST_SHARING)
        if 2 * sum([*levels.common.values()][:MAX_LEVELS]) <= n_rows:
            return (
                phrase("mostly blank")
                if 2 * (numbers.n_text + numbers.n_numbers) <= n_rows
                else _TOO_MANY
            )
        return None

    def read(self, columns: Mapping[int, TextColumn]) -> dict[int, Array]:
        features = {column: text.features for column, text in columns.items()}
        counts = {column: text.counts for column, text in columns.items()}
        return read_texts(self.table, features, counts).values


def _ends(scale: Scale, texts: Sequence[str]) -> str:
    """Such as "1 ('low') to 3 ('high')", with those labels that are among the `texts`."""
    steps = [number for number in scale.values() if not math.isnan(number)]
    labels = {scale[folded(text)]: f" ({excerpt(text)})" for text in texts}
    return joined(" to ", (f"{end:g}{labels.get(end, '')}" for end in (min(steps), max(steps))))


def check_encodable(name: str, text: TextColumn, named_in: str) -> None:
    """Of a column that was asked for in that option."""
    if not text.features:
        problem = f"no value that {FEWEST_SHARING} rows share, so it tells no groups apart"
        if text.levels.n_values > MAX_LEVELS:
            problem = f"more than {MAX_LEVELS} different texts, too many to encode"
        raise TableError(
            f"column {excerpt(name)} has {problem}; leave it out of {option(named_in)}"
        )


class ReadTexts(NamedTuple):
    values: dict[int, Array]  # by column: a category's codes, or a scale's numbers
    unknown: dict[int, tuple[int, int]]  # the first row that no feature knows, and how many such


def read_texts(
    table: Table, features: Mapping[int, Sequence[Feature]], counts: Mapping[int, Iterable[str]]
) -> ReadTexts:
    """Read the columns, whose different cells are in `counts`, as their `features` say."""
    numbers = {}
    for column, own in features.items():
        if own[0].answers:
            numbers[column] = answer_numbers(own[0], counts[column])
        else:
            codes = level_codes(own, counts[column])
            numbers[column] = {cell: UNKNOWN if n == NO_LEVEL else n for cell, n in codes.items()}
    values, unknown = number_texts(table, numbers, UNKNOWN), {}
    for column, cells in values.items():
        own = features[column]
        if rows := first_rows(np.isinf, cells):
            unknown[column] = rows[0], count(np.isinf, cells)
            fate = np.nan if own[0].answers else len(own) - 1 if own[-1].is_pool else NO_LEVEL
            for block in blocks(len(cells)):
                cells[block][np.isinf(cells[block])] = fate
        if own[0].answers:
            values[column] = table.space.map(lambda part: part.astype(np.float64), cells)
    return ReadTexts(values, unknown)
