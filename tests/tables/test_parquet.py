from datetime import UTC, datetime

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from centroidal import kmeans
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


MOMENT = datetime(2024, 6, 30, 22, 30, tzinfo=UTC)
LOCAL = {
    "+09:00": "2024-07-01 07:30:00+09",
    "-03:30": "2024-06-30 19:00:00-03:30",
    "Europe/Oslo": "2024-07-01 00:30:00+02",
    "Asia/Kolkata": "2024-07-01 04:00:00+05:30",
    "UTC": "2024-06-30 22:30:00+00",
}


def zoned(zones, unit="us"):
    times = {zone: pa.array([MOMENT, None], pa.timestamp(unit, zone)) for zone in zones}
    return pa.table({"nested": [{"a": [1]}] * 2, **times})


@pytest.mark.parametrize("unit", ["ms", "ns"])
@pytest.mark.parametrize("writer", ["pyarrow", "pandas", "polars", "only pandas's notes"])
def test_each_column_has_its_own_zone(tmp_path, writer, unit):
    zones = [zone for zone in LOCAL if writer != "polars" or zone != "-03:30"]
    table, path = zoned(zones, unit), tmp_path / "times"
    if writer == "pyarrow":
        pq.write_table(table, path)
        frames = [table]
    elif writer == "polars":
        frames = [pl.from_arrow(table)]
        frames[0].write_parquet(path)
    else:
        frames = [table.to_pandas(), table.to_pandas(types_mapper=pd.ArrowDtype)]
        table = pa.Table.from_pandas(frames[0])
        with pq.ParquetWriter(path, table.schema, store_schema=writer == "pandas") as file:
            file.write(table)
            file.add_key_value_metadata(table.schema.metadata)
    first, second = cells(read_table(path))
    assert (list(first[1:]), set(second[1:])) == ([LOCAL[zone] for zone in zones], {""})
    for frame in frames:
        assert [cell[:22] for cell in cells(read_table(frame))[0][1:]] == [
            LOCAL[zone][:22] for zone in zones
        ]


def test_each_file_has_its_own_zone(tmp_path):
    for i, zone in enumerate([*LOCAL, "Mars/Olympus"]):
        pq.write_table(pa.table({"t": zoned([zone])[zone][:1]}), tmp_path / f"{i}.parquet")
    table = read_table(tmp_path)
    assert [cell for (cell,) in cells(table)] == [*LOCAL.values(), LOCAL["UTC"]]
    assert "unknown time zone 'Mars/Olympus'" in table.notes[0]


@pytest.mark.parametrize(
    ("log", "kind"),
    [
        ("_delta_log/00000000000000000000.json", "Delta Lake"),
        ("metadata/00001-ab.metadata.json", "Iceberg"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("snapshot/snapshot-1", "Paimon"),
    ],
)
def test_a_table_with_a_log_is_refused_from_any_level(tmp_path, log, kind):
    (part := tmp_path / "lake/sales/data/year=2024").mkdir(parents=True)
    pd.DataFrame({"x": [1, 2, 9]}).to_parquet(part / "a.parquet")
    assert read_table(tmp_path / "lake").n_rows == 3
    (sign := tmp_path / "lake/sales" / log).parent.mkdir()
    sign.write_text("{}")
    for folder in (part, *part.parents[:3]):
        with pytest.raises(TableError, match=f"sales is a table in {kind} format"):
            read_table(folder)
        with pytest.raises(ValueError, match=kind):
            kmeans(folder, 2)
    assert read_table(part / "a.parquet").n_rows == 3


def test_periods_are_not_counts(tmp_path):
    days = pd.Series(pd.to_datetime(["2024-05-17", "1969-11-02", None]))
    frame = pd.DataFrame({length: days.dt.to_period(length) for length in "DMQY"})
    frame.to_parquet(tmp_path / "periods")
    expected = [
        ("2024-05-17", "2024-05", "2024Q2", "2024"),
        ("1969-11-02", "1969-11", "1969Q4", "1969"),
        ("",) * 4,
    ]
    for source in (frame, pa.table(frame), tmp_path / "periods"):
        assert cells(read_table(source)) == expected
