"""DuckDB's faults are told apart by its data, not by its words."""

import errno
import json

import duckdb
import pytest

from centroidal.sources.database import new_cursor
from centroidal.sources.parquet import reading
from centroidal.tables import loading
from centroidal.tables.reading import read_table
from centroidal.tables.table import TableError, builtin_errors


@pytest.mark.parametrize("good", ['1,"x"\n' * 2, '1,"x\ny"\n', "1,x\n\n"])
@pytest.mark.parametrize(
    ("line", "message"),
    [("1,2,3,4,5", "line 1202 has more than the table's 2"), ('"a"b,2', "line 1202 has a quote")],
)
def test_the_first_faulty_line_is_found_across_parts(tmp_path, monkeypatch, good, line, message):
    monkeypatch.setattr(loading, "_PART_BYTES", 100)
    (tmp_path / "t.csv").write_text("a,b\n" + good * 600 + f"{line}\n" * 600)
    with pytest.raises(TableError, match=message):
        read_table(tmp_path / "t.csv")


def test_a_full_disk_is_no_damaged_file():
    inner = json.dumps({"exception_message": "in any words", "errno": str(errno.ENOSPC)})
    fault = duckdb.IOException("IO Error: " + json.dumps({"exception_message": f"Async: {inner}"}))
    with pytest.raises(OSError, match="scratch files is full"), builtin_errors(), reading("it"):
        raise fault


def test_the_system_is_quoted_by_its_number(tmp_path):
    (tmp_path / "t.csv").write_text("a,b\n1,2\n")
    database = read_table(tmp_path / "t.csv").database
    with pytest.raises(FileNotFoundError), builtin_errors():
        new_cursor(database).execute(f"COPY cells TO '{tmp_path}/absent/t.csv'")
