import numpy as np
import pandas as pd
import pytest

from centroidal import segment
from centroidal.report import render_report
from centroidal.workflows.privacy import is_personal, without_contacts

PERSONAL = {
    "c1": ["ann@example.org", "bo@example.org"],
    "c2": ["+1 (555) 010-2233", "138-0013-8000"],
    "c3": ["Ann Lee", "José Núñez"],
    "c4": ["王小芳", "李伟"],
    "c5": ["12 Elm Street", "中山路18号"],
    "SalesRep": ["annika", "bogdan"],
    "First name": ["Annika", "Bogdan"],
    "联系人": ["欧阳明", "司马青"],
    "Mobile": ["13800138000", "13900139000"],
}


def table(n):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(n, 2)), columns=["a", "b"]).assign(
        a=lambda frame: frame["a"] + 20 * (frame.index % 2)
    )


def test_no_result_but_the_labels_holds_personal_values(tmp_path):
    columns = PERSONAL | {"plan": ["basic", "premium"]}
    result = segment(table(60).assign(**{name: 30 * cells for name, cells in columns.items()}), 2)
    result.save(tmp_path)
    files = [(tmp_path / name).read_text("utf-8") for name in ("clusters.csv", "model.json")]
    assert result.feature_names == ["a", "b"]
    for text in (render_report(result), *files):
        assert "premium" in text
        assert not [cell for cells in PERSONAL.values() for cell in cells if cell in text]


def test_people_do_not_name_a_small_tables_rows_and_stray_cells_are_withheld():
    frame = table(8).assign(姓名=[f"欧阳{c}" for c in "甲乙丙丁戊己庚辛"]).astype({"b": object})
    frame.loc[3, "b"] = "ann@example.org"
    page = render_report(segment(frame, 2))
    assert "欧阳" not in page
    assert "example.org" not in page
    assert "(withheld) in data row 4" in page


@pytest.mark.parametrize(
    ("header", "texts"),
    [
        ("customer type", ["new", "loyal"]),
        ("Ship Mode", ["First Class", "Same Day"]),
        ("land", ["United Kingdom", "France", "Spain"]),
        ("income", ["10000-20000", "20001-30000"]),
        ("age", ["18-25", "26-35"]),
        ("product name", ["Tea Set", "Jam Jar"]),
        ("column 1", ["北京", "江苏", "黑龙江"]),
    ],
)
def test_categories_are_not_personal(header, texts):
    assert not is_personal(header, texts)


def test_figures_in_a_note_stay():
    note = "an invoice's total, '2024-01-05', is 12345678 in the customers' rows"
    assert without_contacts(note) == note
