"""Turn the bytes of a text file into blocks of text whose lines end in a line feed."""

import codecs
import re
from collections.abc import Iterator
from typing import IO

import charset_normalizer

from centroidal.tables.table import TableError

_ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]
_BLOCK_BYTES = 2**20
_BEYOND_ASCII = re.compile(rb"[\x80-\xff]")


def find_encoding(file: IO[bytes]) -> str:
    match = charset_normalizer.from_bytes(_sample(file), cp_isolation=_ENCODINGS).best()
    if match is None:
        raise TableError(
            "this is not text in UTF-8, UTF-16, GB18030 or Windows-1252; "
            "save it as CSV, or name its --encoding"
        )
    return match.encoding


def _sample(file: IO[bytes]) -> bytes:
    """A small file whole. Of a large one, lines that tell encodings apart, wherever they are."""
    file.seek(0)
    head = file.read(_BLOCK_BYTES)
    if len(head) < _BLOCK_BYTES:
        return head
    if b"\0" in head:  # UTF-16 has two bytes a character.
        return head[: (_last_line_end(head) - 1) & ~1]
    sample, block = bytearray(), head
    while block and len(sample) < _BLOCK_BYTES:
        # A line that a block cuts may be cut within a character.
        stop = _last_line_end(block)
        more = file.read(_BLOCK_BYTES)
        lines, block = (block[:stop], block[stop:] + more) if more and stop else (block, more)
        if not lines.isascii():
            sample += b"".join(filter(_BEYOND_ASCII.search, lines.splitlines(keepends=True)))
    return bytes(sample) or b"plain ASCII"


def _last_line_end(data: bytes) -> int:
    return max(data.rfind(b"\n"), data.rfind(b"\r")) + 1


def decoded_blocks(file: IO[bytes], encoding: str) -> Iterator[str]:
    try:
        b"\0\0\0\0".decode(encoding, "ignore")  # Unlike the decoder, it refuses codecs such as hex.
        decoder = codecs.getincrementaldecoder(encoding)()
    except (LookupError, UnicodeError):
        raise TableError(f"--encoding {encoding} is not a known text encoding") from None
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
                f"this is not {encoding} text near line {line:,}; name its --encoding"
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
