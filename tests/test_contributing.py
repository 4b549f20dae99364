"""The worked examples of CONTRIBUTING.md, each as a file found in its folder."""

import re
from pathlib import Path

import pytest

GUIDE = (Path(__file__).parent.parent / "CONTRIBUTING.md").read_text("utf-8")
EXAMPLES = re.findall(r"`src/([\w/]+)/(\w+\.py)`:\n\n```python\n(.*?)```", GUIDE, re.DOTALL)

# The folders gain a second place, so that the source stays as it is.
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


METHOD = """
    import importlib, os
    from pathlib import Path
    import numpy as np
    from centroidal import load
    from centroidal.cli import main

    os.chdir(os.environ["EXAMPLES"])
    name = "centroidal.workflows.methods"
    importlib.import_module(name).__path__.append(str(Path(name).absolute()))
    truth = np.repeat([0, 1, 2], [40, 30, 20])
    centers = np.array([[0, 0], [20, 0], [99, 99]])
    np.save("rows.npy", np.random.default_rng(0).normal(centers[truth]))
    assert main("cluster rows.npy -k 3 --method bisecting --tries 2 --out out".split()) == 0
    assert main("cluster rows.npy --method kmeans --tries 2".split()) == 1
    assert load("out/model.json").predict("rows.npy").tolist() == truth.tolist()
    print(Path("out/report.html").read_text("utf-8"))
"""


@pytest.fixture
def examples(tmp_path):
    assert len(EXAMPLES) == 3
    for folder, name, code in EXAMPLES:
        place = tmp_path / folder.replace("/", ".")
        place.mkdir()
        (place / name).write_text(code, "utf-8")
    return str(tmp_path)


def test_one_file_adds_a_metric_or_a_seeding(examples, run_python):
    assert run_python(SCRIPT, EXAMPLES=examples) == "3"


def test_one_file_takes_a_method_to_the_command_and_the_report(examples, run_python):
    page = run_python(METHOD, EXAMPLES=examples)
    for text in ("grouped by bisecting k-means", "How even the splits are", "Every segment is"):
        assert text in page
