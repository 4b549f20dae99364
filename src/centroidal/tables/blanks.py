"""Characters that cannot be seen, and so must not tell two cells apart."""

import re

SPACES = (
    " \t\n\v\f\r\x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000"
)
# Soft hyphens, joiners, marks of writing direction and byte order marks come with pasted text.
ZERO_WIDTH = (
    "\xad\u180e\u200b\u200c\u200d\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2060\u2066\u2067"
    "\u2068\u2069\ufeff"
)
BLANKS = SPACES + ZERO_WIDTH

_TO_PLAIN = str.maketrans(SPACES, " " * len(SPACES), ZERO_WIDTH)


def single_spaced(text: str) -> str:
    """`text` as it looks: one plain space for each run of them, and none at the ends."""
    return re.sub("  +", " ", text.translate(_TO_PLAIN)).strip(" ")


def trimmed(cell: str) -> str:
    """SQL for the text `cell`, such as `c0`, less the `BLANKS` around it."""
    # `trim` builds a set of the characters for each row, so only rows that need it get there.
    return (
        f"CASE WHEN contains('{BLANKS}', ({cell})[1]) OR contains('{BLANKS}', ({cell})[-1]) "
        f"THEN trim({cell}, '{BLANKS}') ELSE {cell} END"
    )
