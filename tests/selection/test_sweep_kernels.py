"""The silhouettes of many clusterings at once, against each alone."""

import numpy as np
import pytest
from sklearn.metrics import silhouette_score

from centroidal.geometry.checking import check_rows
from centroidal.runtime.threads import Team
from centroidal.selection.sweep_silhouettes import mean_silhouettes


@pytest.mark.parametrize("seed", range(6))
def test_each_clustering_gets_its_own_silhouette(seed):
    random = np.random.default_rng(seed)
    n_rows = int(random.integers(20, 700))
    X = random.integers(4, size=(n_rows, random.integers(1, 9))).astype(float)
    # With trimmed rows, unused labels and clusters of one row.
    clusterings = [random.integers(-(seed % 2), k, n_rows) for k in (2, 3, 5, n_rows // 2)]
    wanted = [silhouette_score(X[own >= 0], own[own >= 0]) for own in clusterings]
    one, several = (mean_silhouettes(check_rows(X, Team()), clusterings, Team(n)) for n in (1, 3))
    assert one == several == pytest.approx(wanted, abs=1e-7)
