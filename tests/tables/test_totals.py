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


@pytest.mark.sampled
@pytest.mark.parametrize(
    "last",
    [
        "Total,208.6,68,15.2\n",
        "合　计,208.6,68,3.1\n",  # A ratio is not summed.
        "总计：,209,,\n",
        "All,208.6,68,3.1\n",
        "Total,208.6,68,15.2\nStd Dev,47.1,16.8,1.1\nMin,10.4,2,2.9\nMax,95.4,33,5.2\n",
        "Min,10.4,2,2.9\n",
        "Median,51.4,16.5,3.55\n",
        "标准差,40.8,,\n",
        "count,4,4,4\nmean,52.15,17,3.8\n25%,11.9,2.75,2.98\nmax,95.4,33,5.2\n",
        "Total,208.6,68,15.2\nSource: the census,,,\n",
        "Rows,4,,\n",
        "All regions,208.6,68,3.1\n",
        "Average per region,52.15,17,3.8\n",
        "Total général,208.6,68,\n制表人：张三,,审核：李四,\nPage,1,,\n",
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
        predicted = clean.predict(path(HEAD + ROWS + last))
    assert predicted.tolist() == [*clean.labels, *[-1] * last.count("\n")]


@pytest.mark.parametrize(
    "text",
    [
        "who,a,b\np,1,2\nq,1,1\nr,1,2\ns,3,5\n",
        "a\n" + "".join(f"{2**i}\n" for i in range(16)),
        HEAD + ROWS + ",208.6,68,15.2\n",
        HEAD + ROWS + "ALL,31.5,68,4.4\n",
        HEAD + ROWS + "Total Wine,31.5,68,4.4\n",
        HEAD + ROWS + "AVG,77,17,2\n",
        HEAD + ROWS + "The Lord of the Rings,,,\n",
        "who,a,b\nAnn,5,4\nBo,5,3\nEd,3,5\nCy,2,5\nMax,5,5\n",
        "grade,x\nPoor,1\nGood,3\nAverage,2\n",
        "grade,town,x,y\nPoor,Hull,1,10\nGood,York,3,30\nAverage,Bath,2,20\n",
        "who,a,b,c\nAnn,5,5,4\nBo,1,2,3\nCy,2,2,2\nMax,5,5,4\n",
        "who,a,b,c\nAnn,5,1,4\nBo,1,5,3\nCy,2,2,2\nMax,5,5,1\n",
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


def test_subtotals_need_no_grand_total(path):
    lines = ROWS.splitlines(keepends=True)
    parts = [*lines[:2], "East Total,22.8,5,4.6\n", *lines[2:], "North Total,185.8,63,2.9\n"]
    table = read_table(path(HEAD + "".join(parts)))
    assert (table.n_rows, table.summary_rows) == (5, (2,))


def test_a_row_named_like_a_statistic_stays_above_a_true_total(path):
    assert read_table(path(HEAD + ROWS + "Max,1.4,2,3\nTotal,210,70,3\n")).n_rows == 5


def test_real_rows_below_a_total_stay(path):
    table = read_table(path(HEAD + ROWS + "Total,208.6,68,\nMax,40,5,3.3\n甘肃,20,4,5\n"))
    assert (table.n_rows, table.summary_rows) == (7, (4,))


def test_joined_files_each_lose_their_total(path):
    table = read_table(path(2 * (HEAD + ROWS + "Total,208.6,68,\n")))
    assert (table.n_rows, table.summary_rows) == (9, (4,))


def test_only_text_and_sheets_have_totals(path, tmp_path):
    frame = pd.read_csv(path(HEAD + ROWS + "合计,208.6,68,3.1\n"))
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_excel(tmp_path / "t.xlsx", index=False)
    assert read_table(tmp_path / "t.xlsx").n_rows == 4
    for source in (frame, frame.to_numpy(), tmp_path / "t.parquet"):
        table = read_table(source)
        assert (table.n_rows, table.summary_rows, table.notes) == (5, (), ())
