import sys

import duckdb

from centroidal.tables.blanks import BLANKS, trimmed


def test_every_kind_of_blank_goes_from_the_ends_of_a_cell_only():
    spaces = {c for c in map(chr, range(0x20, sys.maxunicode)) if c.isspace()}
    assert spaces | set("\t\r\n\u200b\ufeff") <= set(BLANKS)
    cells = ["", "a", "a\xa0b", "张 三", "à", "…", "🙂", BLANKS]
    cells += [form.format(blank) for blank in BLANKS for form in ("{0}a", "张{0}", " {0}a{0}b{0} ")]
    query = f"SELECT {trimmed('c0')} FROM unnest(?::VARCHAR[]) AS cells(c0)"
    found = [text for (text,) in duckdb.execute(query, [[*cells, None]]).fetchall()]
    assert found == [*(cell.strip(BLANKS) for cell in cells), None]
