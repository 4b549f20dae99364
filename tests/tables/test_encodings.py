import io
import random

import pytest

from centroidal.tables.decoding import find_encoding
from centroidal.tables.reading import read_table
from centroidal.tables.table import TableError

WESTERN = ["€{}", "{} €", "£{}", "¥{}", "{}°C", "1\xa0{}", "Zürich", "Peña", "thé", "Ann’s"]
CHINESE = ["￥{}", "{}万", "是", "华南", "{}公斤", "纯牛奶（大）"]
OTHERS = ["да", "Пермь", "🙂", "✓", "é\x1b[0m", '<meta charset="gbk">é', "# coding: cp1252 é"]
CASES = [
    *((cell, "utf-8") for cell in WESTERN + CHINESE + OTHERS),
    *((cell, "windows-1252") for cell in WESTERN),
    *((cell, "gb18030") for cell in [*CHINESE, "¥{}", "北京🙂"]),
    *((cell, "utf-16") for cell in ["€{}", "华南", "🙂"]),
]


def found(text, encoding):
    return find_encoding(io.BytesIO(text.encode(encoding)))


@pytest.mark.parametrize(("cell", "encoding"), CASES, ids=ascii)
def test_one_kind_of_cell_tells_the_encoding(cell, encoding):
    rows = [f"Shop {i},{i * 37},{cell.format(i * 1.25)}" for i in range(1, 90)]
    for lines in (rows[:1], rows[:4], rows, [*["Shop,1,2"] * 50, rows[0]]):
        for end in ("", "\r\n"):
            assert found("\r\n".join(["name,x,y", *lines]) + end, encoding) == encoding


@pytest.mark.parametrize("first", ["BMI", "ID3", "GIF89a", "%PDF-", "\ufeffx", "x\x1a", "x\0"])
def test_no_heading_makes_utf8_something_else(first):
    for cell in ("plain", "é"):
        assert found(f"{first},y\n" + f"12,{cell}\n" * 9, "utf-8") == "utf-8"


@pytest.mark.parametrize("encoding", ["utf-8", "gb18030", "windows-1252"])
def test_the_only_telling_cell_may_be_anywhere(monkeypatch, encoding):
    monkeypatch.setattr("centroidal.tables.decoding._BLOCK_BYTES", 256)
    cell = "Köln" if encoding == "windows-1252" else "杭州"
    for start in range(500, 560):
        assert found("1" * start + f",{cell}\r" + "3,4\r" * 200, encoding) == encoding


@pytest.mark.parametrize("encoding", ["utf-8", "gb18030"])
def test_a_sample_may_end_within_a_character(monkeypatch, encoding):
    monkeypatch.setattr("centroidal.tables.decoding._BLOCK_BYTES", 256)
    for start in range(20):
        assert found("1" * start + ",杭州🙂é\r" * 200, encoding) == encoding


@pytest.mark.parametrize(
    ("encoding", "name"),
    [("utf-8-sig", "utf-8"), ("gbk", "gb18030"), ("utf-16-be", "utf-16-be"), ("utf-16", "utf-16")],
)
def test_the_text_is_as_typed_and_the_encoding_is_named(tmp_path, encoding, name):
    text = "shop,price\n" + "".join(f"s{i},￥{i * i}.50\n" for i in range(30))
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    table = read_table(tmp_path / "t.csv")
    assert (table.names, table.cell(3, 1)) == (["shop", "price"], "￥9.50")
    assert table.source.description.startswith(f"{name}, ")


@pytest.mark.parametrize("size", [300, 5000])
def test_binary_data_is_refused(size):
    junk = random.Random(size).randbytes(size)
    for content in (junk, junk.replace(b"\0", b""), b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + junk):
        with pytest.raises(TableError, match="not text"):
            find_encoding(io.BytesIO(content))
