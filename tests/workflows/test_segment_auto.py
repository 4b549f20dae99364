import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn import metrics
from sklearn.datasets import make_blobs, make_moons

from centroidal import choose_k, load, report, segment
from centroidal.cli import main

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"
CORNERS = np.array([[0, 0], [8, 0], [4, 7]])


def three_groups(n_rows=300, seed=0):
    random = np.random.default_rng(seed)
    truth = random.integers(3, size=n_rows)
    return CORNERS[truth] + random.normal(size=(n_rows, 2)), truth, random


def agreement(result, truth):
    return metrics.adjusted_rand_score(truth, result.labels)


def test_the_penguins_measurements_give_their_species():
    table = pd.read_csv(PENGUINS).dropna(subset="body_mass_g")
    result = segment(table, ignore=["species", "island", "sex"])
    assert (result.method.name, result.k) == ("mixture", 3)
    assert agreement(result, table["species"]) > 0.9
    assert result.choice.coarser == 2
    assert result.choice.finer > 3
    page = report.render_report(result)
    assert result.why_method in page
    assert result.choice.alternatives in page


def test_round_groups_get_the_simplest_method():
    X, truth, _ = three_groups()
    result = segment(X)
    assert (result.method.name, result.k, result.choice.k) == ("kmeans", 3, 3)
    assert agreement(result, truth) > 0.97
    assert "clear" in result.choice.verdict
    table = result.choice.table[2]
    assert table["sse"] == pytest.approx(result.inertia)
    for name in ("calinski_harabasz", "davies_bouldin", "silhouette"):
        wanted = getattr(metrics, f"{name}_score")(result.matrix, result.labels)
        assert table[name] == pytest.approx(wanted)


def test_many_groups_are_all_found():
    X, truth = make_blobs(1000, 6, centers=17, random_state=0, center_box=(-30, 30))
    assert agreement(segment(X), truth) == 1


@pytest.mark.parametrize("k", ["auto", 3])
def test_groups_that_differ_in_proportion_and_not_in_size(k):
    X, truth, random = three_groups(450)
    X = np.column_stack([X, random.normal(size=(450, 2))]) + random.normal(0, 12, (450, 1))
    result = segment(X, k)
    assert result.method.name == "mixture"
    assert agreement(result, truth) > 0.9
    assert (result.choice is None) == (k == 3)


@pytest.mark.parametrize("n_rows", [500, 21_000])
def test_curved_groups_get_density(n_rows, tmp_path):
    X, truth = make_moons(n_rows, noise=0.05, random_state=0)
    result = segment(X, max_clusters=6)
    assert result.method.name == "hdbscan"
    assert agreement(result, truth) > 0.99
    assert len(result.model.anchors) == min(n_rows, 10_000)
    result.save(tmp_path)
    assert_array_equal(load(tmp_path / "model.json").predict(X), result.labels)
    assert "Every segment is" in report.render_report(result)


@pytest.mark.parametrize("noise", ["normal", "uniform", "coins"])
def test_noise_columns_do_not_drown_groups(noise):
    X, truth, random = three_groups()
    columns = getattr(random, noise.replace("coins", "uniform"))(size=(300, 10))
    columns = np.where(columns < 0.5, "yes", "no") if noise == "coins" else columns
    table = pd.DataFrame(columns).add_prefix("noise ").assign(x=X[:, 0], y=X[:, 1])
    result = segment(table)
    assert agreement(result, truth) > 0.95
    assert_array_equal(result.predict(table), result.labels)
    assert {column.name for column in result.columns if column.reason == "unrelated"} <= {
        *table.columns[:10]
    }


def test_classes_are_found_in_answers_alone():
    _, truth, random = three_groups(600)
    chances = np.where((truth[:, None] + np.arange(9)) % 3, 0.1, 0.9)
    result = segment(pd.DataFrame(np.where(random.random((600, 9)) < chances, "是", "否")))
    assert result.choice.k == 3
    assert agreement(result, truth) > 0.9


def test_missing_cells_invent_no_group():
    random = np.random.default_rng(0)
    truth = np.arange(400) % 2
    X = random.normal(9 * truth[:, None], size=(400, 3))
    X[random.random(400) < 0.4, 1:] = np.nan
    result = segment(X)
    assert result.k == 2
    assert agreement(result, truth) == 1


WITHOUT_GROUPS = {
    "normal": lambda random: random.normal(size=(300, 4)) @ random.normal(size=(4, 4)),
    "even": lambda random: random.random((3000, 3)) @ random.normal(size=(3, 3)),
    "skewed": lambda random: random.lognormal(size=(300, 1)) * random.lognormal(size=(300, 5)),
    "ages": lambda random: random.integers(18, 72, (1500, 1)),
    "counts": lambda random: random.poisson(random.gamma(2, size=(500, 1)), (500, 3)),
    "coins": lambda random: random.integers(2, size=(500, 3)),
    "answers": lambda random: np.rint(random.normal(random.normal(3, 0.7, (500, 1)), 1, (500, 6))),
}


@pytest.mark.sampled
@pytest.mark.parametrize("kind", WITHOUT_GROUPS)
def test_a_table_without_groups_says_so_and_gets_useful_segments(kind):
    X = WITHOUT_GROUPS[kind](np.random.default_rng(0))
    result = segment(X)
    assert result.is_imposed
    assert 2 <= result.k == result.choice.runner_up <= 8
    assert result.sizes.min() >= 0.02 * len(X)
    assert choose_k(X).k == 1


def test_neither_the_seed_nor_the_order_changes_a_small_tables_segments():
    random = np.random.default_rng(0)
    X, order = random.gamma(2, size=(200, 4)), random.permutation(200)
    assert_array_equal(segment(X[order], random_state=7).labels, segment(X).labels[order])


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"eps": 0.5}, "dbscan"),
        ({"eps": 0.5, "min_samples": 4}, "dbscan"),
        ({"min_samples": 4}, "hdbscan"),
        ({"trim": 0.05}, "kmeans"),
        ({"metric": "manhattan"}, "kmeans"),
        ({"linkage": "average"}, "hierarchical"),
        ({"covariance": "diag"}, "mixture"),
    ],
)
def test_an_option_selects_its_method(options, name):
    result = segment(three_groups(120)[0], **options)
    assert (result.method.name, result.why_method) == (name, "")


def test_the_json_keeps_its_keys_under_every_chosen_method(tmp_path, capsys):
    np.save(tmp_path / "moons.npy", make_moons(400, noise=0.05, random_state=0)[0])
    np.save(tmp_path / "round.npy", three_groups(120)[0])
    answers = []
    for file in (tmp_path / "round.npy", PENGUINS, tmp_path / "moons.npy"):
        assert main(["cluster", str(file), "--json", "--out", str(tmp_path / "out")]) == 0
        answers.append(json.loads(capsys.readouterr().out))
    assert [answer["method"] for answer in answers] == ["kmeans", "mixture", "hdbscan"]
    for answer in answers:
        assert answer.keys() >= answers[0].keys()
        assert answer["choice"]["k"] == answer["k"] == len(answer["centers"])
        assert answer["inertia"] == pytest.approx(sum(answer["cluster_inertia"]))


@pytest.mark.slow
def test_a_sampled_table_gives_one_answer_for_any_seed_or_order():
    rows = np.random.default_rng(0).poisson(3, (30_000, 2))
    order = np.random.default_rng(1).permutation(len(rows))
    assert (segment(rows).labels[order] == segment(rows[order], random_state=5).labels).all()


@pytest.mark.parametrize("seed", [3, 4])
def test_copies_of_measured_rows_are_no_clusters(seed):
    assert segment(np.tile(np.random.default_rng(seed).normal(size=(100, 3)), (20, 1))).is_imposed


def test_a_mixture_of_few_rows_has_a_choice_too():
    result = segment(np.random.default_rng(0).normal(size=(8, 4)), method="mixture")
    assert (result.choice.k, result.method.name) == (1, "mixture")
    assert result.k < 5


def test_an_option_left_open_selects_its_method():
    rows = np.random.default_rng(0).normal(size=(80, 2))
    assert segment(rows, eps="auto").method.name == "dbscan"
