import pandas as pd
import pytest

from centroidal.tables.reading import read_table
from centroidal.tables.table import TableError


def cells(table):
    return [row[1:] for row in table.database.execute("FROM cells").fetchall()]


def test_a_folder_is_read_in_the_order_of_its_names(tmp_path):
    folder = tmp_path / "parts [1]"
    folder.mkdir()
    pd.DataFrame({"x": [2], "y": ["b"]}).to_parquet(folder / "part.2.parquet")
    pd.DataFrame({"y": ["c"], "x": [10.5]}).to_parquet(folder / "part.10*.parquet")
    pd.DataFrame({"x": [1], "y": ["a"]}).to_parquet(folder / "part.1")
    for name in ("_SUCCESS", ".part.2.parquet.crc", "labels.csv"):
        (folder / name).write_text("")
    table = read_table(folder)
    assert (table.names, cells(table)) == (["x", "y"], [("1", "a"), ("2", "b"), ("10.5", "c")])


def test_partition_folders_are_columns(tmp_path):
    frame = pd.DataFrame({"x": [1, 2, 3], "城市": ["a b", "北京", "[*]"]})
    frame.to_parquet(tmp_path / "parts", partition_cols=["城市"], index=False)
    table = read_table(tmp_path / "parts")
    assert table.names == ["x", "城市"]
    assert sorted(cells(table)) == [("1", "a b"), ("2", "北京"), ("3", "[*]")]


def test_a_folder_that_is_no_table_says_why(tmp_path):
    with pytest.raises(TableError, match="no Parquet file"):
        read_table(tmp_path)
    pd.DataFrame({"x": [1], "y": [2]}).to_parquet(tmp_path / "a.parquet")
    pd.DataFrame({"x": [1]}).to_parquet(tmp_path / "b.parquet")
    with pytest.raises(TableError, match=r"'b\.parquet' has the column 'y'"):
        read_table(tmp_path)
    (tmp_path / "b.parquet").write_bytes(b"")
    with pytest.raises(TableError, match=r"'b\.parquet' is damaged"):
        read_table(tmp_path)


def test_times_stay_in_the_zone_they_were_saved_in(tmp_path):
    times = pd.to_datetime(["2024-01-01 03:00"]).tz_localize("Asia/Shanghai")
    pd.DataFrame({"t": times}).to_parquet(tmp_path / "t.parquet")
    assert cells(read_table(tmp_path / "t.parquet")) == [("2024-01-01 03:00:00+08",)]
