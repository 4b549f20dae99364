import numpy as np
import pandas as pd

from centroidal import segment

RICH = np.arange(60) >= 40
NOISE = np.random.default_rng(0).normal(size=(60, 5))


def test_a_cluster_that_differs_in_every_column_says_so():
    poor, rich = segment(NOISE + 9 * RICH[:, None], 2).descriptions
    assert poor.startswith("below average throughout; low")
    assert rich.startswith("above average throughout; high")
    mixed = segment(NOISE + np.outer(RICH, [9, 9, 9, 9, -9]), 2)
    assert "throughout" not in "".join(mixed.descriptions)


def test_a_share_below_the_others_says_so():
    loan = np.where(RICH | (np.arange(60) < 4), 50 + NOISE[:, 0], 0)
    frame = pd.DataFrame({"loan": loan, "a": NOISE[:, 1] + 20 * RICH, "b": NOISE[:, 2] + 20 * RICH})
    few, every = segment(frame, 2).descriptions
    assert "only 10% with loan" in few
    assert "100% with loan" in every
    assert "only" not in every
