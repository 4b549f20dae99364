"""The files that are sent on hold no person's name, address or number."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from centroidal import load, segment
from centroidal.cli import main
from centroidal.report import render_report
from centroidal.workflows.prepare.privacy import may_name_people

PERSONAL = {
    "c1": ["ann@example.org", "bo@example.org"],
    "c2": ["+1 (555) 010-2233", "138-0013-8000"],
    "c3": ["Ann Lee", "José Núñez"],
    "c4": ["王小芳", "李伟"],
    "c5": ["12 Elm Street", "中山路18号"],
    "c6": ["jsmith", "k.okafor"],
    "c7": ["Иванова", "김민수"],
    "c8": ["u48213", "u90417"],
    "c9": ["佐藤さくら", "محمد"],
    "SalesRep": ["annika", "bogdan"],
    "First name": ["Annika", "Bogdan"],
    "Region manager": ["Rose West", "Mark Long"],
    "3、您的推荐人是？": ["欧阳明", "司马青"],
    "联系人": ["欧阳明", "司马青"],
    "type": ["eve@example.org", "none of them"],
    "Head of Department": ["Ivo Brandt", "Yara Nasser"],
    "Agent (Region)": ["Tove", "Kwame"],
    "负责人/部门": ["孙悦", "钱程"],
    "Group": ["Jane Okafor", "Piet de Wit"],
    "班级": ["王建国", "李秀英"],
    "Channel": ["@priya_k", "@ola.n"],
    "Segment": ["kumar, priya", "J. Novak"],
    "Region": ["North - Priya Kumar", "South - Ola Nwosu"],
    "Surname": ["Green", "Brown"],
    "model": ["Zoe's phone", "Uma's phone"],
    "Mobile": ["13800138000", "13900139000"],
    "c10": ["13700137123", "13600136456"],
}


def table(n):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(n, 2)), columns=["a", "b"]).assign(
        a=lambda frame: frame["a"] + 20 * (frame.index % 2)
    )


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run the command on a text, and give what it printed and what it wrote for sending on."""
    monkeypatch.chdir(tmp_path)

    def run(text, *options):
        Path("t.csv").write_text(text, encoding="utf-8")
        assert main(["cluster", "t.csv", "-k", "2", "--out", ".", *options]) == 0
        files = ("report.html", "clusters.csv", "model.json")
        return capsys.readouterr().out, "".join(Path(name).read_text("utf-8") for name in files)

    return run


def test_no_result_but_the_labels_holds_personal_values(run):
    columns = PERSONAL | {"plan": ["basic", "premium"]}
    frame = table(60).assign(**{name: 30 * cells for name, cells in columns.items()})
    printed, sent = run(frame.to_csv(index=False))
    assert "plan = premium" in sent
    assert not [cell for cells in PERSONAL.values() for cell in cells if cell in sent]
    assert "--show c1 c2 c3" in printed
    _, sent = run(frame.to_csv(index=False), "--show", "c3")
    assert "c3 = Ann Lee" in sent
    assert "jsmith" not in sent


def test_a_withheld_column_can_be_clustered_and_predicted(run):
    frame = table(60).assign(who=[*["=Annika"] * 30, *["Bogdan"] * 26, "Carla", "Dov", None, None])
    _, sent = run(frame.to_csv(index=False), "--columns", "who")
    assert not [name for name in ("Annika", "Bogdan", "Carla", "Dov") if name in sent]
    labels = pd.read_csv("labels.csv")["cluster"].tolist()
    assert labels[:56] == [0] * 30 + [1] * 26
    with pytest.warns(UserWarning, match="'Carla' in data row 57 is new to the model, or rare"):
        assert load("model.json").predict("labels.csv").tolist() == labels


def test_a_value_needs_five_rows():
    cities = [*["Lyon"] * 31, *["Nice"] * 5, *["Pau"] * 4]
    shares = {t.name: t.overall for t in segment(table(40).assign(city=cities), 2).profile[2:]}
    assert shares == pytest.approx(
        {"city = Lyon": 0.775, "city = Nice": 0.125, "city = (other)": 0.1}
    )


ROWS = "".join(f"Someone Else{i},{20 * (i % 2) + i / 50},{i % 7}\n" for i in range(50))


@pytest.mark.parametrize(
    "text",
    [
        "Exported for Greta Holm\nwho,a,b\n" + ROWS,
        "who,a,b\n" + ROWS + "Checked by Greta Holm\n",
        "who,a,b\n" + ROWS + "Checked by Greta Holm:,3,\n",
        "who,a,b\nGreta Holm,absent,sick\n" + ROWS,
        "who,a,b\n" + ROWS + "x,ask Greta Holm,1\n",
        "who,a,b\n" + ROWS + "Total for Greta Holm,524.5,147\n",
        "who,a,b\n" + "x,1,Greta Holm\n" * 4 + ROWS,
        "Greta Holm,absent,sick\n" + ROWS,
        "Prepared by,Greta Holm,greta@example.org\n,a,b\n" + ROWS,
        "Client,Greta Holm,March\nwho,a,b\n" + ROWS,
        "Greta van Holm,absent,sick\n" + ROWS,
        "Prepared by,Greta Holm,sales\nwho,a,b\n" + ROWS,
    ],
    ids=range(12),
)
def test_only_the_terminal_quotes_a_single_line(run, text):
    printed, sent = run(text)
    assert "Greta" in printed
    assert "Greta" not in sent


def test_rows_are_named_in_the_report_only_on_request(run):
    towns = [f"Town{letter}" for letter in "ABCDEFGH"]
    text = table(8).assign(place=towns).to_csv(index=False)
    printed, sent = run(text)
    assert "TownA, TownC, TownE, TownG" in printed
    assert "--label place" in printed
    assert "Town" not in sent
    printed, sent = run(text, "--label", "place")
    assert "--label" not in printed
    assert "TownA, TownC, TownE, TownG" in sent


def test_a_large_table_lists_its_first_members():
    result = segment(table(100).assign(n=np.arange(100) ** 2), 2, label="n")
    assert result.feature_names == ["a", "b"]
    assert "5776, 6084, and 10 more" in render_report(result)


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
        ("q7", ["Strongly agree", "Not at all", "B"]),
        ("会员等级", ["翡翠", "玛瑙"]),
        ("2、您所在的城市：", ["苏州", "南京"]),
        ("Q8、您的职业是？", ["教师", "医生"]),
    ],
)
def test_categories_are_not_personal(header, texts):
    assert not may_name_people(header, texts)
