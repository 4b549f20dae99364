"""Merged cells, formulas and far-off cells in workbooks."""

import zipfile

import openpyxl
import pytest
import xlwt
from openpyxl.worksheet.cell_range import CellRange

from centroidal import rfm
from centroidal.tables.reading import read_table
from centroidal.tables.table import TableError
from centroidal.tables.workbook import survey as workbook_survey

PLAIN = [["width", "height"], *([i + 0.5, i * i % 7] for i in range(8))]


def save_xlsx(path, rows, merges=(), **extra):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for place, value in extra.items():
        book.active[place] = value
    # `merge_cells` would make an object for each cell of the range.
    book.active.merged_cells.ranges.update(map(CellRange, merges))
    book.save(path)
    return path


def save_xls(path, rows, merges=(), **extra):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Sheet")
    cells = {(i, j): cell for i, row in enumerate(rows) for j, cell in enumerate(row)}
    cells |= {(CellRange(at).min_row - 1, CellRange(at).min_col - 1): v for at, v in extra.items()}
    for (i, j), cell in cells.items():
        sheet.write(i, j, cell)
    for left, top, right, bottom in (CellRange(merge).bounds for merge in merges):
        sheet.merged_ranges.append((top - 1, bottom - 1, left - 1, right - 1))
    book.save(path)
    return path


@pytest.fixture(params=[save_xlsx, save_xls])
def read(request, tmp_path):
    return lambda *args, **extra: read_table(request.param(tmp_path / "book", *args, **extra))


def cells(table):
    columns = range(len(table.header))
    return [
        [table.cell(row, c).replace("None", "") for c in columns] for row in range(table.n_rows)
    ]


def texts(rows):
    return [list(map(str, row)) for row in rows]


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, change(content) if "worksheets/" in name else content)
    return path


def test_a_merged_cell_fills_its_range(read):
    rows = [["shop", "x", "y", "z"], ["a", 1, 2, 3], [None, 4, None, 5], ["b", None, None, 9]]
    table = read([*rows, [None, 7, 8, 1]], ["A2:A3", "A4:A5", "B3:C4"])
    filled = [["a", 1, 2, 3], ["a", 4, 4, 5], ["b", 4, 4, 9], ["b", 7, 8, 1]]
    assert cells(table) == texts(filled)
    assert table.stored_numbers[2].tolist() == [2, 4, 4, 8]
    assert [table.merged_copies.get(column, []) for column in range(4)] == [[1, 3], [2], [2], []]


def test_records_drawn_high_and_wide_are_not_doubled(read):
    rows = [["x", None, "y"], [1, None, 5], [], [2, None, 7], [], [4, None, 6]]
    table = read(rows, ["A1:B1", "A2:B3", "C2:C3", "A4:B5", "C4:C5", "A6:B7", "C6:C7"])
    assert cells(table) == texts([[1, "", 5], [2, "", 7], [4, "", 6]])
    assert table.header == ("x", "", "y")


@pytest.mark.parametrize("title", ["Parcels", "Parcels sent, by size", 2031])
def test_text_across_the_table_is_no_row(read, title):
    rows = [[title], *PLAIN[:4], ["North"], *PLAIN[4:], ["Confidential"]]
    table = read(rows, ["A1:B1", "A6:B6", "A12:D13"])
    assert (table.names, cells(table)) == (PLAIN[0], texts(PLAIN[1:]))
    assert [note.split()[1] for note in table.notes] == ["1", "6", "12"]
    assert not any("North" in note.shareable for note in table.notes)


@pytest.mark.parametrize(
    ("head", "merges", "names"),
    [
        (
            [["id", "Size", None, "Mass"], [None, "w", "h", "net", "gross"]],
            "A1:A2",
            "w,h,net,gross",
        ),
        ([[None, "Size", None, "Mass"], ["id", "w", "h", "net", "gross"]], "", "w,h,net,gross"),
        ([["id", "In", None, "Out"], [None, "a", "b", "a", "b"]], "A1:A2", "In a,In b,Out a,Out b"),
        ([[None, "In", None, "Out"], ["id", "a", "b", "a", "c"]], "", "In a,b,Out a,c"),
        ([["id", "A", None, "B"], [None, 23, 24, 23, 24]], "A1:A2", "A 23,A 24,B 23,B 24"),
        ([["id", "In", None, "Out"], [None, "a", "b", "c", "d"]], "", "a,b,c,d"),
        ([["id", "Size", None, "Mass"]], "", "Size,Size_2,Mass,Mass_2"),
    ],
)
def test_groups_above_the_header(read, head, merges, names):
    body = [[f"p{i}", i, 9 - i, i * i, i % 3] for i in range(7)]
    table = read([*head, *body], ["B1:C1", "D1:E1", *merges.split()])
    assert (table.names, cells(table)) == (["id", *names.split(",")], texts(body))


def test_a_header_of_three_levels_under_a_title(read):
    head = [["Stock"], ["id", "Old", None, None, "New"], [None, "In", None, "n"], [None, "a", "b"]]
    body = [[f"p{i}", i, 9 - i, i * i, i % 3] for i in range(7)]
    table = read([*head, *body], ["A1:E1", "A2:A4", "B2:D2", "E2:E4", "B3:C3", "D3:D4"])
    assert (table.names, cells(table)) == (["id", "a", "b", "n", "New"], texts(body))


def test_a_total_merged_over_two_columns_is_seen(read):
    body = [["a", "b", 3], ["c", "d", 4], ["e", "f", 9]]
    table = read([["shop", "town", "n"], *body, ["Total", None, 16]], ["A5:B5"])
    assert cells(table) == texts(body)


def test_a_huge_merged_range_costs_nothing(tmp_path):
    path = save_xlsx(tmp_path / "book", PLAIN, ["A11:XFD1048576"], A11="The end")
    assert cells(read_table(path)) == texts(PLAIN[1:])


def test_text_keeps_its_zeros(read):
    rows = [["0007", "1.5"], ["0120", "2"], ["0033", "4"]]
    assert cells(read([["branch", "x"], *rows])) == rows


@pytest.mark.parametrize("stray", ["x", 5])
@pytest.mark.parametrize("place", ["B3000", "IV4", "IV1", "EA500"])
def test_a_far_off_cell_is_left_out(read, place, stray):
    table = read(PLAIN, **{place: stray})
    assert (table.names, cells(table)) == (PLAIN[0], texts(PLAIN[1:]))
    assert table.notes == (f"cell {place} is far from the table and was left out: '{stray}'",)


def test_rows_after_a_long_gap_are_kept(read):
    assert read([*PLAIN, *[[]] * 300, *PLAIN[1:3]]).n_rows == 10


def test_the_last_column_is_no_obstacle(tmp_path):
    assert read_table(save_xlsx(tmp_path / "book", PLAIN, XFD2="x")).names == PLAIN[0]


@pytest.mark.parametrize("place", ["BZ1048576", "XFD1048576", "XFD900"])
def test_a_cell_too_far_to_load_is_named(tmp_path, place):
    with pytest.raises(TableError, match=f"cell {place} of sheet 'Sheet' is far"):
        read_table(save_xlsx(tmp_path / "book", PLAIN, **{place: "x"}))


def test_a_cell_far_above_the_table_is_named(tmp_path):
    table = {f"{column}{900_000 + i}": i for i in range(5) for column in ("CA", "CB")}
    with pytest.raises(TableError, match="cell B2 "):
        read_table(save_xlsx(tmp_path / "book", [], B2="x", **table))


def test_formats_and_other_sheets_far_off_do_no_harm(tmp_path):
    book = openpyxl.load_workbook(save_xlsx(tmp_path / "book.xlsx", PLAIN))
    book.active["XFD1048576"].number_format = "0.0"
    other = book.create_sheet("other")
    other["A1"] = other["XFD1048576"] = "x"
    book.save(tmp_path / "book.xlsx")
    assert cells(read_table(tmp_path / "book.xlsx")) == texts(PLAIN[1:])
    with pytest.raises(TableError, match="XFD1048576 of sheet 'other'"):
        read_table(tmp_path / "book.xlsx", sheet="other")


@pytest.mark.parametrize("saved", [b"<v />", b"<v></v>", b"", b"<v>0</v>"])
@pytest.mark.parametrize("place", ["B4", "C9", "B10"])
def test_a_formula_with_no_saved_value_is_named(tmp_path, monkeypatch, place, saved):
    monkeypatch.setattr(workbook_survey, "_BLOCK_BYTES", 50)
    path = save_xlsx(tmp_path / "book", PLAIN, **{place: "=A4*2"})
    with pytest.raises(TableError, match=f"cell {place} has a formula with no saved value"):
        read_table(rewrite(path, lambda xml: with_result(xml, saved)))


def with_result(xml, saved):
    return xml.replace(b"<v></v>", b"<v />").replace(b"<v />", saved)


@pytest.mark.parametrize(("kind", "saved"), [(b"n", "5"), (b"str", "")])
def test_a_formula_gives_its_saved_value(tmp_path, kind, saved):
    def change(xml):
        return with_result(xml, b"<v>%b</v>" % saved.encode()).replace(
            b"><f>", b' t="%b"><f>' % kind
        )

    path = rewrite(save_xlsx(tmp_path / "book", PLAIN, B4="=A4*2"), change)
    assert cells(read_table(path))[2] == ["2.5", saved]


def test_totals_that_were_never_calculated_are_left_out(tmp_path):
    table = read_table(save_xlsx(tmp_path / "book", [*PLAIN, ["All", "=SUM(B2:B9)"]]))
    assert cells(table) == texts(PLAIN[1:])
    assert "cell B10 has a formula with no saved value" in table.notes[0]


def test_an_old_workbooks_formula_with_no_value_is_named(tmp_path):
    table = read_table(save_xls(tmp_path / "book", PLAIN, B4=xlwt.Formula("A4*2")))
    assert "cell B4 seems to be a formula with no saved value" in table.notes[0]


def test_rfm_counts_a_merged_amount_once(tmp_path):
    rows = [["customer", "date", "item", "amount"]]
    for i in range(6):
        rows += [[f"c{i}", f"2024-03-1{i}", "pen", 10 * i + 10], [None, None, "ink"]]
    merges = [f"{column}{row}:{column}{row + 1}" for column in "ABD" for row in range(2, 14, 2)]
    used = rfm(save_xlsx(tmp_path / "book", rows, merges), 2).reconciliation[-1]
    assert (used.rows, used.revenue) == (12, 210)


def test_a_cell_with_commas_and_a_line_break_is_no_stray_quote(tmp_path):
    rows = [["a", "where", "b"], [1, "Flat 2,Main St,12\nLeeds", 2], [3, "York", 4]]
    assert read_table(save_xlsx(tmp_path / "book", rows)).cell(0, 1) == rows[1][1]
