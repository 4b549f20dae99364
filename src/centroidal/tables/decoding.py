"""Turn the bytes of a text file into blocks of text whose lines end in a line feed."""

import codecs
import re
from collections.abc import Iterator
from typing import IO

import chardet

from centroidal.runtime.wording import option
from centroidal.tables.table import TableError

_ENCODINGS = ("utf-8", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "cp1252")
_BLOCK_BYTES = 2**20
# Blanks, digits and punctuation end a word, but GB18030's longest characters hold two digits.
_WORD = re.compile(rb"(?:[\x81-\xfe]\d[\x81-\xfe]\d?|[^\t-?])++")


def find_encoding(file: IO[bytes]) -> str:
    encoding = chardet.detect(_sample(file), include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise TableError(
            "this is not text in UTF-8, UTF-16, GB18030 or Windows-1252; "
            f"save it as CSV, or name its {option('encoding')}"
        )
    return encoding.lower()


def _sample(file: IO[bytes]) -> bytes:
    """The first words beyond ASCII, once each: chardet expects prose, not a column of one sign."""
    file.seek(0)
    block = file.read(_BLOCK_BYTES)
    if b"\0" in block:  # UTF-16, or not text
        return block
    while block and block.isascii():
        block = file.read(_BLOCK_BYTES)
    block += file.read(_BLOCK_BYTES // 8)
    # A word that the end of the block cuts runs on into the added byte, and is dropped with it.
    *words, _ = _WORD.findall(block + (b"\xfe" if file.read(1) else b" \xfe"))
    return b"".join(word + b" " for word in dict.fromkeys(words) if not word.isascii())


def decoded_blocks(file: IO[bytes], encoding: str) -> Iterator[str]:
    try:
        b"\0\0\0\0".decode(encoding, "ignore")  # Unlike the decoder, it refuses codecs such as hex.
        decoder = codecs.getincrementaldecoder(encoding)()
    except (LookupError, UnicodeError):
        raise TableError(f"{option('encoding', encoding)} is not a known text encoding") from None
    file.seek(0)
    held, last, n_lines, at_end = "", "", 0, False
    while not at_end:
        data = file.read(_BLOCK_BYTES)
        at_end = not data
        try:
            text = held + decoder.decode(data, at_end)
        except UnicodeError as error:
            line = n_lines + data.count(b"\n", 0, getattr(error, "start", 0)) + 1
            raise TableError(
                f"this is not {encoding} text near line {line:,}; name its {option('encoding')}"
            ) from None
        # The line feed that belongs to these returns may be in the next block.
        n_held = 0 if at_end else len(text[-2:]) - len(text[-2:].rstrip("\r"))
        text, held = text[: len(text) - n_held], text[len(text) - n_held :]
        if "\r" in text:
            text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
        if text:
            yield text if last else text.removeprefix("\ufeff")
            last, n_lines = text[-1], n_lines + text.count("\n")
    if last != "\n":
        yield "\n"
