import re

import numpy as np
import pandas as pd
import pytest

from centroidal import segment
from centroidal.workflows.explain.rounding import roundest

RICH = np.arange(60) >= 40
NOISE = np.random.default_rng(0).normal(size=(60, 5))


def test_a_cluster_that_differs_in_every_column_says_so():
    poor, rich = segment(NOISE + 9 * RICH[:, None], 2).descriptions
    assert poor.startswith("below average throughout; column ")
    assert rich.startswith("above average throughout; column ")
    mixed = segment(NOISE + np.outer(RICH, [9, 9, 9, 9, -9]), 2)
    assert "throughout" not in "".join(mixed.descriptions)


def test_a_share_below_the_others_says_so():
    loan = np.where(RICH | (np.arange(60) < 4), 50 + NOISE[:, 0], 0)
    frame = pd.DataFrame({"loan": loan, "a": NOISE[:, 1] + 20 * RICH, "b": NOISE[:, 2] + 20 * RICH})
    few, every = segment(frame, 2).descriptions
    assert "only 10% with loan" in few
    assert "100% with loan" in every
    assert "only" not in every


def test_numbers_are_bounds_in_their_own_unit():
    months = np.repeat([2, 30, 60], [50, 40, 30]) + np.arange(120) % 10
    frame = pd.DataFrame({"tenure": [f"{n} months" for n in months]})
    assert segment(frame, 3).descriptions == (
        "tenure under 10 months",
        "tenure from 32 months to 38 months",
        "tenure over 61 months",
    )


@pytest.mark.parametrize("seed", range(5))
def test_each_bound_holds_for_three_quarters_of_its_rows(seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.lognormal(size=(400, 3)) * [1e-3, 1, 1e5], columns=[*"abc"])
    result, n_bounds = segment(frame, 4, method="kmeans"), 0
    for cluster, text in enumerate(result.descriptions):
        for name, side, bound in re.findall(r"([abc]) (over|under) ([\d,.]*\d)", text):
            gaps = frame[name][result.labels == cluster] - float(bound.replace(",", ""))
            assert ((gaps > 0) == (side == "over")).sum() >= 0.75 * len(gaps) - 1
            n_bounds += 1
    assert n_bounds >= 4


def test_none_is_said_in_words():
    frame = pd.DataFrame({"members": RICH * (2 + np.arange(60) % 3), "a": NOISE[:, 0] + 9 * RICH})
    assert "no members" in segment(frame, 2).descriptions[0]


def test_a_place_has_a_direction_and_a_radius():
    frame = pd.DataFrame(NOISE[:, :2] / 100 + [40, 179.5] + RICH[:, None], columns=["lat", "lon"])
    frame["lon"] = (frame["lon"] + 180) % 360 - 180
    near, far = segment(frame, 2).descriptions
    assert re.fullmatch(
        r"south-west, within [12][.\d]* km of (40\.00|39\.99)\d°N 179\.50\d°E", near
    )
    assert re.fullmatch(r"north-east, within [12][.\d]* km of 4[01]\.\d+°N 179\.[45]\d+°W", far)


def test_chinese_headings_get_chinese_words():
    frame = pd.DataFrame({"收入": NOISE[:, 0] + 20 * RICH})
    result = segment(frame, 2)
    assert (result.lang, result.descriptions[1][:4]) == ("zh", "收入高于")
    assert segment(frame, 2, lang="en").descriptions[1].startswith("收入 over")
    assert segment(frame.set_axis(["売り上げ"], axis=1), 2).lang == "en"


@pytest.mark.parametrize(
    ("low", "high", "number"),
    [
        (11, 13.25, 12),
        (0.26, 0.34, 0.3),
        (-5, 3, 0),
        (-1460, -1390, -1400),
        (7, 7, 7),
        (92, 130, 100),
    ],
)
def test_the_roundest_number(low, high, number):
    assert roundest(low, high) == number
