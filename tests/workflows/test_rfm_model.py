"""An RFM model on new transactions, and the names and the language of its segments."""

import ast
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import centroidal.workflows.rfm
from centroidal import compare, load, rfm, segment
from centroidal.cli import main
from centroidal.runtime.language import catalog, translated
from centroidal.tables.reading import read_table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
ROLES = {"customer": "Who", "date": "When", "amount": "Net"}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sales(seed=0, n=400):
    random = np.random.default_rng(seed)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(300, size=n), "D")
    return pd.DataFrame(
        {
            "Who": [f"c{i}" for i in random.integers(90, size=n)],
            "When": days.strftime("%d/%m/%Y"),
            "Net": (random.lognormal(3, 1, n) * random.choice([1, -1], n, p=[0.9, 0.1])).round(2),
            "status": random.choice(["paid", "cancelled"], n, p=[0.8, 0.2]),
        }
    )


@pytest.mark.parametrize("options", [{}, {"keep_cancelled": True}])
def test_the_fitted_transactions_get_the_fitted_labels(options):
    result = rfm(sales(), 3, **ROLES, **options)
    result.save("fit")
    model = load("fit/model.json")
    assert model.recipe == result.model.recipe
    assert model.baseline.sizes == tuple(result.sizes)
    with pytest.warns(UserWarning, match="recency is the days") as caught:
        assert model.predict(sales()).tolist() == result.labels.tolist()
    assert not [own for own in caught if "drift" in str(own.message)]
    assert model.predict("fit/labels.csv").tolist() == result.labels.tolist()
    scored = pd.DataFrame(model.predict_customers(sales()))
    pd.testing.assert_frame_equal(scored, pd.read_csv("fit/labels.csv")[list(scored)])


def test_the_command_reads_a_short_file_as_the_fit_did(capsys):
    sales().to_csv("sales.csv", index=False, sep=";", decimal=",")
    result = rfm("sales.csv", 3, **ROLES)
    result.save("fit")
    rows = "01/11/2024;c1;1.250\n02/11/2024;c1;50\n03/11/2024;x;7\n05/12/2024;y;9\n"
    Path("new.csv").write_text(f"When;who;Net\n{rows}")
    assert main(["predict", "fit/model.json", "new.csv", "--as-of", "2024-11-30", "--json"]) == 0
    answer = json.loads(capsys.readouterr().out)
    assert (answer["rows"], answer["as_of"]) == (2, "2024-11-30")
    assert answer["reconciliation"][1] == {"item": "after the as-of date", "rows": 1, "revenue": 9}
    labels = pd.read_csv(answer["labels_file"])
    assert labels.iloc[:, :4].to_numpy().tolist() == [["c1", 28, 2, 1300], ["x", 27, 1, 7]]
    assert labels["segment"].tolist() == [result.names[i] for i in labels["cluster"]]
    moves = compare("fit", "new-predicted")
    assert (moves.key, moves.new, moves.left) == ("Who", 1, len(result.labels) - 1)


def test_a_closing_total_is_no_customer():
    text = sales().to_csv(index=False) + f"Total,,{sales()['Net'].sum():.2f},\n"
    Path("sales.csv").write_text(text)
    result = rfm("sales.csv", 3, **ROLES)
    assert result.predict("sales.csv").tolist() == result.labels.tolist()
    _, found = result.model.sum_up(read_table("sales.csv", every_row=True))
    assert found.reconciliation[0].revenue == result.reconciliation[0].revenue


def test_what_does_not_suit_the_model_is_refused():
    result = rfm(sales(), 3, **ROLES)
    with pytest.raises(ValueError, match="needs the column 'Net' of transactions, or else recency"):
        result.predict(sales().drop(columns="Net"))
    with pytest.raises(ValueError, match="takes a date"):
        result.predict(sales(), as_of="soon")
    with pytest.raises(ValueError, match="`as_of` is for transactions, and the table already"):
        result.predict(pd.DataFrame(result.customers), as_of="2024-12-31")
    plain = segment([1, 2, 9], 2).model
    with pytest.raises(ValueError, match="this model takes none"):
        plain.predict([1], as_of="2024-12-31")
    with pytest.raises(ValueError, match="takes a model of rfm"):
        plain.predict_customers([1])
    result.model.save(path := Path("model.json"))
    document = json.loads(path.read_bytes())
    for key in document["recipe"]:
        path.write_text(json.dumps(document | {"recipe": document["recipe"] | {key: "odd"}}))
        with pytest.raises(ValueError, match="'recipe' is not valid"):
            load(path)


def test_given_names_replace_those_from_the_scores(capsys):
    result = rfm(sales(), 2, names=["A", "B"], **ROLES)
    assert result.model.names == result.names == ("A", "B")
    assert result.automatic_names == rfm(sales(), 2, **ROLES).names
    sales().rename(columns={name: role for role, name in ROLES.items()}).to_csv("s.csv")
    assert main(["rfm", "s.csv", "-k", "2", "--lang", "zh", "--names", "A"]) == 1
    assert "error: give a list of 2 names" in capsys.readouterr().err
    assert not Path("s-rfm").exists()


def test_chinese_headings_give_chinese_names_and_descriptions():
    rows = [("甲", "2024-01-05", 9), ("乙", "2024-03-01", 80), ("乙", "2024-03-09", 70)]
    frame = pd.DataFrame(rows, columns=["会员卡号", "消费日期", "金额"])
    result = rfm(frame, 2)
    assert result.lang == "zh"
    assert "近期购买，高频，高消费" in result.names
    assert "占收入的 94%；通常购买 2 次，消费 150，最近一次在 1 天前" in result.descriptions
    assert translated(result.typical, "zh") == "购买 1 次，消费 9.00，最近一次在 1 天前"
    assert "recent, frequent, high spend" in rfm(frame, 2, lang="en").names
    with pytest.raises(ValueError, match="lang"):
        rfm(frame, 2, lang="fr")


def test_every_phrase_has_its_chinese():
    files = Path(centroidal.workflows.rfm.__file__).parent.glob("*.py")
    calls = (node for file in files for node in ast.walk(ast.parse(file.read_text("utf-8"))))
    phrases = [c for c in calls if isinstance(c, ast.Call) and ast.unparse(c.func) == "phrase"]
    assert len(phrases) > 50
    for call in phrases:
        values = {keyword.arg: f"<{keyword.arg}>" for keyword in call.keywords}
        text = catalog("zh")[call.args[0].value].format(**values)
        assert all(value in text for value in values.values())
