"""The scores in the table of `choose_k`, against their definitions."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from centroidal import kmeans
from centroidal.geometry.checking import check_metric, check_rows
from centroidal.geometry.screen.packing import Packing
from centroidal.runtime.threads import Team
from centroidal.selection.choose_k import choose

GROUPS = np.arange(90) % 3
X = np.abs(4 * np.eye(5)[GROUPS] + np.random.default_rng(1).normal(0, 0.3, (90, 5)))


def weighted_silhouette(table, labels, weights):
    scores = []
    for row, own in enumerate(labels):
        others = weights * (np.arange(len(labels)) != row)
        means = [np.average(table[row], weights=others * (labels == each)) for each in range(3)]
        within = means.pop(own)
        scores.append((min(means) - within) / max(min(means), within))
    return np.average(scores, weights=weights)


@pytest.mark.parametrize("weights", [None, np.arange(90.0) % 4], ids=["even", "weighted"])
@pytest.mark.parametrize("trim", [0, 0.05])
@pytest.mark.parametrize(
    ("options", "power", "form"),
    [
        ({"metric": "euclidean"}, 2, np.asarray),
        ({"metric": "euclidean"}, 2, sparse.csr_array),
        ({"metric": "cosine"}, 1, np.asarray),
        ({"metric": "cosine"}, 1, np.float32),
        ({"metric": "cosine"}, 1, sparse.csr_array),
        ({"metric": "cityblock"}, 1, np.asarray),
        ({"metric": "minkowski", "p": 3}, 3, np.asarray),
    ],
)
def test_the_scores_follow_the_metric(options, power, form, trim, weights):
    checked = check_rows(form(X), Team(), weights, check_metric(*options.values()))
    choice, solutions = choose(Packing(checked, Team()), 3, trim, np.random.RandomState(0))
    table, centers = choice.table, solutions[3]
    distances, mass = cdist(X, centers, **options), np.ones(90) if weights is None else weights
    farthest = np.argsort(-distances.min(axis=1))
    kept = farthest[(mass[farthest].cumsum() > trim * mass.sum()) & (mass[farthest] > 0)]
    rows, mass = X[kept], mass[kept]
    labels, own = distances[kept].argmin(axis=1), distances[kept].min(axis=1)
    radii = np.bincount(labels, own * mass) / np.bincount(labels, mass)
    apart = cdist(centers, centers, **options) + np.diag([np.inf] * 3)
    pairs, sse = cdist(rows, rows, **options), mass @ own**power
    as_one = kmeans(rows, 1, sample_weight=mass, **options).inertia
    wanted = {
        "sse": sse,
        "calinski_harabasz": (as_one - sse) / 2 / (sse / (len(rows) - 3)),
        "davies_bouldin": ((radii[:, None] + radii) / apart).max(axis=1).mean(),
        "silhouette": weighted_silhouette(pairs, labels, mass),
    }
    found = {name: table[name][2] for name in wanted}
    assert found == pytest.approx(wanted, rel=1e-5)
    assert (table["davies_bouldin"][1:] < 2).all()
