"""Remarks on a table. The terminal may quote its cells; a file that is sent on may not."""

from typing import NamedTuple, Self

from centroidal.runtime.language import joined, phrase


class Quote(NamedTuple):
    """Text from a single row or line of the user's table."""

    text: str


class Note(str):
    """Its parts, joined. `shareable` is the same without any `Quote`, and can be translated."""

    shareable: str

    def __new__(cls, *parts: str | Quote) -> Self:
        note = super().__new__(
            cls, "".join(excerpt(p.text) if isinstance(p, Quote) else p for p in parts)
        )
        note.shareable = joined("", map(_shareable, parts))
        return note


def _shareable(part: str | Quote) -> str:
    if isinstance(part, Quote):
        return phrase("(withheld)")
    return part.shareable if isinstance(part, Note) else part


def excerpt(text: str) -> str:
    """The user's text, quoted and short enough for a one-line message."""
    return repr(text if len(text) <= 40 else text[:37] + "...")
