"""The worked examples of CONTRIBUTING.md, each as a file found in its folder."""

import re
from pathlib import Path

GUIDE = (Path(__file__).parent.parent / "CONTRIBUTING.md").read_text("utf-8")
EXAMPLES = re.findall(r"`src/([\w/]+)/(\w+\.py)`:\n\n```python\n(.*?)```", GUIDE, re.DOTALL)

# The folders gain a second place, since a file inside them would recompile every kernel.
SCRIPT = """
    import importlib, os, pickle
    from pathlib import Path
    import numpy as np
    from scipy import sparse
    from scipy.cluster import hierarchy
    from scipy.spatial.distance import cdist
    from sklearn import cluster, metrics
    import centroidal as c
    from centroidal.runtime.discovery import import_all

    for folder in Path(os.environ["EXAMPLES"]).iterdir():
        importlib.import_module(folder.name).__path__.append(str(folder))
        import_all(folder.name)

    random, truth = np.random.default_rng(0), np.arange(90) % 3
    X = random.normal(size=(3, 9))[truth] + random.normal(0, 0.1, (90, 9))
    for rows in (X, sparse.csr_array(X)):
        fit = c.kmeans(rows, 3, init="quantiles", search="none", random_state=0)
        assert metrics.adjusted_rand_score(truth, fit.labels) == 1

    X = X * random.uniform(1, 9, (90, 1)) + random.normal(0, 50, (90, 1))
    options = {"metric": "correlation"}
    for kind in (c.KMeans, c.KMedoids):
        model = pickle.loads(pickle.dumps(kind(3, random_state=0, **options).fit(X)))
        distances = cdist(X, model.cluster_centers_, **options)
        assert metrics.adjusted_rand_score(truth, model.labels_) == 1
        assert np.array_equal(model.predict(X), model.labels_)
        assert np.allclose(model.transform(X), distances)
        assert np.isclose(model.inertia_, distances.min(axis=1).sum())
    expected = hierarchy.linkage(X, "single", **options)
    assert np.allclose(c.linkage(X, "single", **options), expected)
    ours, theirs = (kind(0.008, **options).fit_predict(X) for kind in (c.DBSCAN, cluster.DBSCAN))
    assert np.array_equal(ours, theirs) and ours.max() > 0 > ours.min()
    ours, theirs = (home.silhouette_score(X, truth, **options) for home in (c, metrics))
    assert np.isclose(ours, theirs)
    print(c.choose_k(X, 6, random_state=0, **options).k)
"""


def test_one_file_adds_a_metric_or_a_seeding(tmp_path, run_python):
    assert len(EXAMPLES) == 2
    for folder, name, code in EXAMPLES:
        place = tmp_path / folder.replace("/", ".")
        place.mkdir()
        (place / name).write_text(code, "utf-8")
    assert run_python(SCRIPT, EXAMPLES=str(tmp_path)) == "3"
