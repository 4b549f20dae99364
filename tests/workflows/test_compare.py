import json
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from centroidal import compare, segment
from centroidal.cli import main


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(name, **columns):
    """A folder like that of `predict`."""
    Path(name).mkdir()
    pd.DataFrame(columns).assign(distance=0, note="").to_csv(f"{name}/labels.csv", index=False)
    return name


def month(ids, spent):
    return pd.DataFrame({"customer_id": ids, "spent": spent, "cluster": "own"})


def test_counts_agree_with_a_plain_count():
    random = np.random.default_rng(0)
    truth = random.integers(4, size=600)
    old = dict(enumerate(np.minimum(truth[:500], 2)))
    noisy = np.where(random.random(600) < 0.2, random.integers(-1, 4, 600), 3 - truth)
    new = {key: noisy[key] for key in random.permutation(np.arange(50, 600))}
    found = compare(*(run(n, id=[*x], cluster=[*x.values()]) for n, x in (("a", old), ("b", new))))
    assert (found.matches[0], found.matches[1], found.matches[2] in (0, 1)) == (3, 2, True)
    pairs = Counter((old.get(key), new.get(key)) for key in range(600))
    assert found.moves.tolist() == [
        [pairs[a, b] for b in (-1, 0, 1, 2, 3, None)] for a in (0, 1, 2, None)
    ]
    stayed = sum(pairs[pair] for pair in found.matches.items())
    counts = {"stayed": stayed, "moved": 450 - stayed, "left": 50, "new": 100}
    assert {status: getattr(found, status) for status in counts} == counts
    written = pd.read_csv(found.save("out"))
    assert Counter(written["status"]) == counts
    assert written["id"].tolist() == [*old, *(key for key in new if key not in old)]
    members = pd.DataFrame(found.members()).astype({"id": int})
    pd.testing.assert_frame_equal(members, written, check_dtype=False)
    assert "pass match='number'" in repr(found)


def test_names_come_before_the_overlap():
    a = run("a", id=[*"pqrst"], cluster=[0, 0, 0, 1, 2], segment=[*"XXXYZ"])
    b = run("b", id=[*"pqrst"], cluster=[0, 0, 1, 0, 2], segment=["Y", "Y", "X", "Y", "=W"])
    found = compare(a, b)
    assert (found.matches, found.matched_by) == ({0: 1, 1: 0, 2: 2}, "name and overlap")
    assert compare(a, b, match="number").matches == {0: 0, 1: 1, 2: 2}
    assert found.save("out").read_text("utf-8-sig").splitlines()[::5] == [
        "id,old_cluster,new_cluster,old_segment,new_segment,status",
        "t,2,2,Z,'=W,stayed",
    ]


def test_a_models_own_numbers_hold_although_most_rows_moved(capsys):
    ids = ["=A1", "007", "7", *(f"c{i}" for i in range(7))]
    fit = segment(month(ids, [1, 2, 3, 2, 1, 2, 3, 50, 52, 51]), 2, columns="spent")
    fit.save("march")
    month([*ids[:9], "d", None], [50] * 6 + [2, 1, 2, 1, 3]).to_csv("april.csv", index=False)
    assert main(["predict", "march/model.json", "april.csv", "--out", "april"]) == 0
    capsys.readouterr()
    assert main(["compare", "march", "april/labels.csv", "--json"]) == 0
    answer = json.loads(capsys.readouterr().out)
    assert answer["moves"] == [[1, 6, 0], [2, 0, 1], [1, 0, 0]]
    assert [answer[key] for key in ("key", "matched_by", "stayed")] == ["customer_id", "number", 1]
    assert "left out 1 row with no 'customer_id'" in answer["notes"][0]
    assert Path(answer["moves_file"]) == Path("april-compared/moves.csv")
    assert "'=A1,0,1,moved" in Path(answer["moves_file"]).read_text("utf-8")
    assert compare(fit, "april").moves.tolist() == answer["moves"]
    assert compare(fit, "april", match="overlap").stayed == 8
    assert main(["compare", "march", "april"]) == 0
    assert "1 stayed in their segment (11% of those in both runs)" in capsys.readouterr().out


def test_the_key_is_the_identifier_that_has_no_repeats():
    columns = {"store_id": [1, 1, 2], "user_id": [4, 5, 6], "cluster": [0, 0, 1]}
    assert compare(run("a", **columns), run("b", **columns)).key == "user_id"


def test_a_whole_number_is_one_key_however_it_is_spelt():
    a, b = run("a", id=[1, 2], cluster=[0, 1]), run("b", ID=[2, None, 1], cluster=[0, 0, 1])
    assert compare(a, b).stayed == 2


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"id": [1, 2, 3]}, ["--key", "who"], "a/labels.csv: there is no column 'who'"),
        ({"id": [1, 2, 3]}, ["--key", "x"], "b/labels.csv: there is no column 'x'"),
        ({"id": [1, 2, 2]}, [], "b/labels.csv: 'id' is '2' in 2 rows"),
        ({"id": [7, 8, 9]}, [], "share no value of 'id'"),
        ({"id": [1, 2, 3], "card_no": [4, 5, 6]}, [], "give --key, .* one of id, card_no$"),
        ({"x": [1, 2, 3], "index": [0, 1, 2]}, [], "give --key, .* one of x, index$"),
        ({"y": [1, 2, 3]}, [], "share no column"),
        ({"id": [1, 2, 3], "cluster": [*"abc"]}, [], "'cluster' holds more than clusters"),
    ],
)
def test_bad_input_gets_one_line_and_nothing_is_written(capsys, columns, options, message):
    run("a", id=[1, 2, 3], card_no=[4, 5, 6], x=[1, 2, 3], index=[0, 1, 2], cluster=[0, 0, 1])
    run("b", **columns | {"cluster": columns.get("cluster", [0, 1, 1])})
    assert main(["compare", "a", "b", *options]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert re.search(message, line)
    assert sorted(path.name for path in Path().iterdir()) == ["a", "b"]


def test_only_runs_are_compared_and_no_input_is_overwritten():
    a = run("a", id=[1, 2], cluster=[0, 1])
    Path("plain.csv").write_text("id,x\n1,2\n")
    for other, message in (("plain.csv", "no column 'cluster'"), (".", "holds no labels.csv")):
        with pytest.raises(ValueError, match=message):
            compare(a, other)
    with pytest.raises(TypeError, match="no result of segment"):
        compare(a, [0, 1])
    Path("moves.csv").write_bytes(Path("a/labels.csv").read_bytes())
    with pytest.raises(ValueError, match="would overwrite the input"):
        compare(a, "moves.csv").save(".")


@pytest.mark.parametrize(
    "order",
    [
        ["cluster", "id", "distance", "note"],
        ["cluster", "distance", "note", "id"],
        ["note", "cluster", "id"],
        ["id", "cluster"],
    ],
)
def test_rearranged_columns_give_the_same_comparison(order):
    old, new = (
        run(n, id=[*"wxyz"], cluster=c) for n, c in (("a", [0, 0, 1, 1]), ("b", [1, 1, 1, 0]))
    )
    expected = compare(old, new).moves
    pd.read_csv("b/labels.csv")[order].to_csv("b/labels.csv", index=False)
    np.testing.assert_array_equal(compare(old, new).moves, expected)


def test_the_inputs_own_cluster_and_segment_are_not_taken_for_the_runs():
    old = run("a", id=[1, 2], cluster=[0, 1])
    table = pd.DataFrame({"id": [1, 2], "cluster": 1, "cluster_2": [0, 1], "segment": "mine"})
    table.to_csv("b.csv", index=False)
    found = compare(old, "b.csv")
    assert (found.stayed, "mine" in repr(found)) == (2, False)
    table[["cluster_2", "id", "cluster"]].assign(distance=0, note="").to_csv("b.csv", index=False)
    with pytest.raises(ValueError, match="'cluster_2' or 'cluster' may hold the clusters"):
        compare(old, "b.csv")
