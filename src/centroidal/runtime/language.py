"""Sentences that read as English, and can be put into another language later."""

import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, reduce
from importlib.resources import files
from itertools import chain
from string import Formatter

LANGUAGES = ("en", "zh")

_HAN, _KANA = re.compile("[\u4e00-\u9fff]"), re.compile("[\u3040-\u30ff]")
_SCRIPTS_MEET = re.compile(f"{_HAN.pattern}[A-Za-z0-9]|[A-Za-z0-9]{_HAN.pattern}")


class Phrase(str):
    """Its `template` filled with its `values`. Each template has an entry in `locales/`."""

    template: str
    values: Mapping[str, object]


class Joined(str):
    separator: str
    parts: Sequence[str]


def phrase(template: str, /, **values: object) -> str:
    """Of the `values`, only phrases are ever translated, so users' text stays as it is."""
    return inflected(template.format(**values), template, **values)


def inflected(english: str, template: str, /, **values: object) -> str:
    """A phrase whose English is a form of the `template` that other languages need not have."""
    text = Phrase(english)
    text.template, text.values = template, values
    return text


def term(word: str) -> str:
    """One of our own words that the code keeps as plain text, such as a reason to skip a column."""
    return inflected(word, word)


def joined(separator: str, parts: Iterable[str]) -> str:
    text = Joined(separator.join(listed := list(parts)))
    text.separator, text.parts = separator, listed
    return text


@cache
def catalog(lang: str) -> dict[str, str]:
    """By English template or separator, that of the language."""
    folder = files("centroidal.runtime") / "locales" / lang
    parts = [tomllib.loads(file.read_text("utf-8")) for file in sorted(folder.iterdir(), key=str)]
    return {english: own for part in parts for english, own in part.items()}


def _spaced(left: str, right: str) -> str:
    """Chinese sets a space between its characters and a Latin word or a number."""
    return left + " " * bool(_SCRIPTS_MEET.fullmatch(left[-1:] + right[:1])) + right


def translated(text: str, lang: str) -> str:
    if lang != "en" and isinstance(text, Joined):
        separator = catalog(lang).get(text.separator, text.separator)
        return separator.join(translated(part, lang) for part in text.parts)
    if lang != "en" and isinstance(text, Phrase) and text.template in catalog(lang):
        values = {
            k: translated(x, lang) if isinstance(x, str) else x for k, x in text.values.items()
        }
        fields = Formatter().parse(catalog(lang)[text.template])
        filled = (
            (own, format(values[key], spec or "") if key else "") for own, key, spec, _ in fields
        )
        return reduce(_spaced, chain.from_iterable(filled), "")
    return str(text)


def language_of(headings: Sequence[str]) -> str:
    """Chinese if at least half of the headings are. Kana shows that they are Japanese."""
    n_chinese = sum(bool(_HAN.search(heading)) for heading in headings)
    return "zh" if 2 * n_chinese >= len(headings) and not _KANA.search("".join(headings)) else "en"
