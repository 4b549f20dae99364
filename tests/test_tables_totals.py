import numpy as np
import pandas as pd
import pytest

from centroidal import segment
from centroidal.tables.reading import read_table

HEAD = "地区,gdp,people,per head\n"
ROWS = "北京,10.4,2,5.2\n天津,12.4,3,4.1\n河北,90.4,30,3.0\n山西,95.4,33,2.9\n"


@pytest.fixture
def path(tmp_path):
    def write(text):
        (tmp_path / "t.csv").write_text(text, encoding="utf-8")
        return tmp_path / "t.csv"

    return write


@pytest.mark.parametrize(
    "last",
    [
        "Total,208.6,68,15.2\n",
        "合　计,208.6,68,3.1\n",  # A ratio is not summed.
        "总计：,209,,\n",
        ",208.6,68,3.1\n",
        ",209,,\n",
        "Итого,208.6,68,15.2\n",
        "GRAND TOTAL,208.6,68,\nAverage,52.15,17,3.8\n",
        "平均,52.2,17,3.8\n",
    ],
)
def test_a_file_with_totals_gives_the_result_of_one_without(path, last):
    clean, result = segment(path(HEAD + ROWS), 2), segment(path(HEAD + ROWS + last), 2)
    assert result.labels.tolist() == clean.labels.tolist()
    assert result.clusters() == clean.clusters()
    assert len(result.notes) == last.count("\n")
    assert all("left out" in note for note in result.notes)
    with pytest.warns(UserWarning, match="left out"):
        assert clean.predict(path(HEAD + ROWS + last)).tolist() == clean.labels.tolist()


@pytest.mark.parametrize("spelling", [{}, {"sep": ";", "decimal": ","}])
def test_sums_under_a_table_of_numbers_need_no_label(path, spelling):
    frame = pd.DataFrame(np.random.default_rng(0).lognormal(size=(500, 3)), columns=list("abc"))
    frame.loc[500] = frame.sum()
    assert read_table(path(frame.round(2).to_csv(index=False, **spelling))).n_rows == 500
    assert read_table(frame).summary_rows == (500,)
    frame.loc[500] *= 1.01
    assert read_table(path(frame.round(2).to_csv(index=False, **spelling))).n_rows == 501


@pytest.mark.parametrize(
    "text",
    [
        "who,a,b\np,1,2\nq,1,1\nr,1,2\ns,3,5\n",
        "a\n" + "".join(f"{2**i}\n" for i in range(16)),
        HEAD + ROWS + ",208.6,9,5.5\n",
    ],
)
def test_a_last_row_that_adds_up_by_chance_stays(path, text):
    assert read_table(path(text)).n_rows == text.count("\n") - 1


def test_the_label_may_be_in_any_column(path):
    assert read_table(path("a,b,c,who\n1,2,3,x\n4,5,7,y\n5,7,10,Total\n")).n_rows == 2


def test_a_row_that_is_only_named_so_stays(path):
    table = read_table(path(HEAD + ROWS + "Total,50,9,5.5\n"))
    assert table.n_rows == 5
    assert "counts as a row" in table.notes[0]
    grades = read_table(path("grade,x\ngood,1\naverage,2\npoor,3\naverage,2\n"))
    assert (grades.n_rows, grades.notes) == (4, ())


def test_a_first_total_and_subtotals_are_in_no_cluster(path):
    clean, lines = segment(path(HEAD + ROWS), 2), ROWS.splitlines(keepends=True)
    parts = [*lines[:2], "直辖市小计,22.8,5,4.6\n", *lines[2:], "North Total,185.8,63,2.9\n"]
    result = segment(path(HEAD + "全国,208.6,68,3.1\n" + "".join(parts)), 2)
    assert result.labels.tolist() == [-1, *clean.labels[:2], -1, *clean.labels[2:]]
    np.testing.assert_allclose(result.centers, clean.centers)


def test_a_frame_keeps_the_place_of_its_total(path, tmp_path):
    clean = segment(path(HEAD + ROWS), 2)
    frame = pd.read_csv(path(HEAD + ROWS + "合计,208.6,68,3.1\n"))
    result = segment(frame, 2)
    assert result.labels.tolist() == [*clean.labels, -1]
    np.testing.assert_allclose(result.centers, clean.centers)
    with pytest.warns(UserWarning, match="left out"):
        assert clean.predict(frame).tolist() == result.labels.tolist()
    for write, name in ((frame.to_parquet, "t.parquet"), (frame.to_excel, "t.xlsx")):
        write(tmp_path / name, index=False)
        assert segment(tmp_path / name, 2).labels.tolist() == clean.labels.tolist()
