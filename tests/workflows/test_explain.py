import numpy as np
import pandas as pd
import pytest
from scipy import stats

from centroidal import load, segment
from centroidal.tables.workspace import Workspace
from centroidal.workflows.explain.summaries import Clustering


def customers(n=600, seed=0):
    random = np.random.default_rng(seed)
    kind = random.choice(3, n, p=[0.5, 0.3, 0.2])
    return pd.DataFrame(
        {
            "noise": random.normal(size=n),
            "plan": np.where(random.random(n) < np.take([0.1, 0.5, 0.9], kind), "gold", "basic"),
            "tenure": np.take([10, 40, 70], kind) + random.integers(-6, 7, n),
            "bill": random.normal(np.take([80, 30, 60], kind), 6),
            "churn": np.where(random.random(n) < np.take([0.6, 0.2, 0.02], kind), "Yes", "No"),
            "spend": random.gamma(2, 10 + 20 * kind),
        }
    )


USED = ["noise", "plan", "tenure", "bill"]


def test_outcomes_take_no_part_and_have_textbook_intervals():
    frame = customers()
    frame.loc[::7, "spend"] = np.nan
    result = segment(frame, 3, outcome=["churn", "spend"], method="kmeans")
    assert result.labels.tolist() == segment(frame[USED], 3, method="kmeans").labels.tolist()
    churn, spend = result.outcomes
    assert (churn.name, churn.is_rate, spend.is_rate) == ("churn = Yes", True, False)
    assert churn.overall == pytest.approx((frame.churn == "Yes").mean())
    for i, own in frame.groupby(result.labels):
        n_left, amounts = (own.churn == "Yes").sum(), own.spend.dropna()
        wilson = stats.binomtest(n_left, len(own)).proportion_ci(method="wilson")
        assert (churn.low[i], churn.high[i]) == pytest.approx(wilson)
        assert churn.shares_of_total[i] == pytest.approx(n_left / (frame.churn == "Yes").sum())
        student = stats.ttest_1samp(amounts, 0).confidence_interval()
        assert (spend.low[i], spend.high[i]) == pytest.approx(student)
        assert spend.shares_of_total[i] == pytest.approx(amounts.sum() / frame.spend.sum())
    assert [*result.clusters()][5:7] == ["rate churn = Yes", "low churn = Yes"]


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        ((0, 1), "churn"),
        ((False, True), "churn = True"),
        (("good", "bad"), "churn = bad"),
        ((1, 2), "churn = 2"),
    ],
)
def test_an_outcome_of_two_values_is_the_rate_of_yes_or_of_the_rarer(spelling, name):
    frame = customers()
    has_left = (frame.churn == "Yes").to_numpy()
    frame["churn"] = np.take(spelling, 1 * has_left)
    (outcome,) = segment(frame, 3, outcome="churn", method="kmeans").outcomes
    assert (outcome.name, outcome.overall) == (name, pytest.approx(has_left.mean()))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"outcome": "gone"}, "there is no column 'gone'"),
        ({"outcome": "same"}, "the outcome 'same' must hold"),
        ({"weight": "noise"}, "must be numbers, zero or more"),
        ({"weight": "plan"}, "must be numbers, zero or more"),
        ({"columns": "4-2"}, "rising range"),
        ({"na": "gone=1"}, "there is no column 'gone'"),
        ({"categorical": "bill"}, "leave it out of `categorical`"),
        ({"names": ["a", "b"]}, "list of 3 names, one for each cluster, not 2"),
        ({"lang": "fr"}, "lang"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        segment(customers().assign(same="x"), 3, **options)


def test_the_profile_goes_by_importance_and_has_quartiles():
    frame = customers()[USED]
    result = segment(frame, 3, method="kmeans")
    assert [*result.importance] == ["tenure", "bill", "plan", "noise"]
    assert [*dict.fromkeys(trait.column for trait in result.profile)] == [*result.importance]
    bills = frame.bill.groupby(result.labels)
    assert result.importance["bill"] == pytest.approx(
        bills.transform("mean").var() / frame.bill.var()
    )
    cramers = stats.contingency.association(pd.crosstab(frame.plan, result.labels).to_numpy())
    assert result.importance["plan"] == pytest.approx(cramers**2)
    for name, share in {"q1": 0.25, "median": 0.5, "q3": 0.75}.items():
        assert result.clusters()[f"{name} bill"] == pytest.approx(bills.quantile(share).tolist())


@pytest.mark.parametrize("is_weighted", [False, True])
def test_quartiles_in_blocks_are_numpys(is_weighted):
    random, n = np.random.default_rng(0), 140_000
    labels, values = random.integers(-1, 3, n), random.normal(size=n)
    values[random.random(n) < 0.1] = np.nan
    weights = random.integers(0, 4, n).astype(float) if is_weighted else None
    found = Clustering(labels, 3, weights, Workspace()).quartiles(values)
    for own, mask in zip(found, [*(labels == c for c in range(3)), labels >= 0], strict=True):
        mask &= ~np.isnan(values)
        how = {"weights": weights[mask], "method": "inverted_cdf"} if is_weighted else {}
        assert own == pytest.approx(np.quantile(values[mask], [0.25, 0.5, 0.75], **how))


def meets(frame, text):
    """The rule as a reader takes it."""

    def holds(condition):
        if condition.endswith(" (or blank)"):
            condition = condition.removesuffix(" (or blank)")
            return holds(condition) | frame[next(c for c in frame if c in condition)].isna()
        if " is " not in condition:
            return frame.eval(condition)
        column, values = condition.split(" is ")
        is_among = frame[column].isin(values.removeprefix("not ").split(" or "))
        return ~is_among & frame[column].notna() if values.startswith("not ") else is_among

    parts = [
        np.all([holds(c) for c in part.split(" and ")], axis=0) for part in text.split("; or ")
    ]
    return np.any(parts, axis=0)


@pytest.mark.parametrize(("seed", "k"), [(0, 3), (1, 5), (2, 8)])
def test_a_rule_catches_what_it_says(seed, k):
    frame = customers(seed=seed)[USED]
    frame["region"] = np.random.default_rng(seed).choice(["north", "south", "east", "west"], 600)
    frame = frame.mask(np.random.default_rng(seed).random(frame.shape) < 0.03)
    result, times_met = segment(frame, k, method="kmeans"), 0
    for cluster, rule in enumerate(result.rules):
        met, own = meets(frame, rule.text), result.labels == cluster
        assert (rule.catches, rule.takes_in) == ((met & own).sum(), (met & ~own).sum())
        assert rule.catches > 0.5 * own.sum()
        times_met += met
    assert (times_met == 1).all()


def test_rules_are_exact_and_round_where_they_can_be():
    result = segment(customers()[["tenure"]], 3)
    assert [(rule.text, rule.takes_in) for rule in result.rules] == [
        ("tenure < 20", 0),
        ("20 <= tenure < 50", 0),
        ("tenure >= 50", 0),
    ]
    assert segment(customers(), 1).rules[0].text == "every row"


def test_a_ring_gets_several_alternatives():
    angles = np.linspace(0, 80, 600)
    radii = np.where(np.arange(600) < 400, 10, np.random.default_rng(0).random(600))
    result = segment(np.column_stack([np.cos(angles), np.sin(angles)]) * radii[:, None])
    assert [len(rule.alternatives) > 1 for rule in result.rules] == [True, False]
    assert sum(rule.catches for rule in result.rules) > 570


@pytest.mark.parametrize("method", ["auto", "kmeans"])
def test_runners_up_are_described(method):
    result = segment(customers()[USED], method=method)
    assert result.choice.runner_up in [other.k for other in result.runners_up]
    for other in result.runners_up:
        assert len(set(other.descriptions)) == len(other.overlaps) == other.k != result.k
        assert other.shares.sum() == pytest.approx(1)
    assert segment(customers(), 3).runners_up == ()


@pytest.mark.parametrize("method", ["auto", "kmeans", "mixture", "kmedoids", "hierarchical"])
def test_a_weight_counts_as_so_many_rows(method):
    frame = customers(300)[["tenure", "bill", "churn"]]
    times = np.random.default_rng(1).integers(0, 3, 300) * np.where(frame.tenure > 55, 3, 1)
    options = {"outcome": "churn", "method": method, "scale": "none"}
    weighted = segment(frame.assign(w=times / 7), 3, weight="w", **options)
    repeated = segment(frame.loc[frame.index.repeat(times)], 3, **options)
    ours, theirs = (own.shares.argsort() for own in (weighted, repeated))
    assert weighted.sizes.sum() == 300
    assert weighted.shares[ours] == pytest.approx(repeated.shares[theirs])
    for one, other in zip(*((*r.profile, *r.outcomes) for r in (weighted, repeated)), strict=True):
        assert one.values[ours] == pytest.approx(other.values[theirs])
    if weighted.method.weighs_rows:
        assert weighted.centers[ours] == pytest.approx(repeated.centers[theirs], rel=1e-3)
    else:
        assert "counts each row once" in weighted.notes[-1]


@pytest.mark.parametrize("columns", ["2-4", ["plan:bill"], "2,3-4", ["plan-4"]])
def test_columns_go_by_range(columns):
    result = segment(customers(), 3, columns=columns, method="kmeans")
    assert [c.name for c in result.columns if c.role == "feature"] == ["plan", "tenure", "bill"]


def test_numbers_may_be_categories_however_they_are_spelt(tmp_path):
    frame = customers()[["bill"]].assign(store=np.arange(600) % 12 + 101)
    result = segment(frame, 5, categorical="store", method="kmeans")
    assert result.feature_names[:3] == ["bill", "store = 101", "store = 102"]
    frame.astype(float).to_csv(tmp_path / "new.csv", index=False)
    assert result.predict(tmp_path / "new.csv").tolist() == result.labels.tolist()


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_own_codes_are_missing_cells_and_are_written_as_typed(tmp_path, suffix):
    clean = customers()[USED].round(3)
    clean = clean.mask(np.random.default_rng(0).random(clean.shape) < 0.1)
    coded = clean.fillna({"noise": -7.0, "plan": " Refused", "tenure": 0})
    if suffix != "parquet":
        coded["bill"] = coded["bill"].astype(object).fillna("-refused")
    getattr(coded, f"to_{suffix.replace('xlsx', 'excel')}")(
        path := tmp_path / f"t.{suffix}", index=False
    )
    result = segment(path, 3, na=[-7, "refused", "-REFUSED", "tenure=0"])
    assert result.labels.tolist() == segment(clean, 3).labels.tolist()
    assert (
        result.notes[0]
        == f"-7, named in `na`, is in {clean.noise.isna().sum()} cells, taken as missing"
    )
    result.save(tmp_path)
    assert load(tmp_path / "model.json").predict(path).tolist() == result.labels.tolist()
    written = (tmp_path / "labels.csv").read_text()
    assert "Refused" in written
    assert ",-refused" not in written


@pytest.mark.parametrize(
    ("cells", "name", "rate"),
    [
        (["Yes"] * 3 + ["No"] * 597, "fraud = Yes", 0.005),
        (["yes"] * 150 + ["No"] * 448 + ["Unknown"] * 2, "fraud = yes", 0.25),
        (["x"] * 60 + [None] * 540, "fraud = x", 0.1),
    ],
)
def test_a_rare_or_untidy_yes_is_still_the_outcome(cells, name, rate):
    (outcome,) = segment(
        customers().assign(fraud=cells), 3, outcome="fraud", method="kmeans"
    ).outcomes
    assert (outcome.name, outcome.overall) == (name, pytest.approx(rate))


def test_a_nearly_empty_column_neither_leads_nor_shows_its_cells():
    frame = customers()[["tenure", "bill"]]
    frame["bonus"] = np.nan
    for rows, bonus in ((frame.tenure < 20, [91_234]), (frame.tenure > 60, [1, 2, 3, 4, 5])):
        frame.loc[frame.index[rows][: len(bonus)], "bonus"] = bonus
    result = segment(frame, 3, method="kmeans")
    assert [*result.importance][-1] == "bonus"
    assert "bonus" not in "".join(result.descriptions)
    assert "91234" not in repr(result.clusters())
