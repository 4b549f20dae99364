"""Every method that needs only distances, under every metric, against SciPy or scikit-learn."""

import pickle
from functools import partial

import numpy as np
import pytest
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, squareform
from sklearn import cluster, metrics
from sklearn.neighbors import kneighbors_graph

from centroidal import DBSCAN, AgglomerativeClustering, KMedoids, linkage, silhouette_samples

RANDOM = np.random.default_rng(0)
GROUPS = np.arange(70) % 3
X = np.abs(np.eye(3, 4)[GROUPS] + RANDOM.normal(0, 0.2, (70, 4)))
WIDE = RANDOM.random((3, 40))[GROUPS] * RANDOM.random((70, 40)) * (RANDOM.random((70, 40)) < 0.6)
GAPS = np.where(np.arange(280).reshape(70, 4) % 9 == 0, np.nan, X)
W, COVARIANCE = np.array([1.0, 2, 0.5, 3]), np.cov(X.T) + 0.1 * np.eye(4)


def scaled_manhattan(a, b, by):
    return by * abs(a - b).sum()


def case(metric, rows=X, form=np.asarray, like=None, **params):
    """`like` is the reference's name and parameters, where they differ."""
    name, options = like or (metric, params)
    measure = metrics.pairwise_distances if name in ("haversine", "nan_euclidean") else cdist
    given = rows != 0 if name in BOOLEAN else rows
    table = partial(measure, given, given, name, **options)
    title = "-".join([getattr(metric, "__name__", metric), *params, form.__name__])
    return pytest.param((form(rows), metric, params, table), id=title)


BOOLEAN = ("dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
PLAIN = ("euclidean", "cosine", "cityblock", "chebyshev", "sqeuclidean", "correlation")
TWICE = cdist(X[np.arange(70) % 67], X[np.arange(70) % 67])
CASES = [
    *(case(name) for name in (*PLAIN, "braycurtis", "canberra", "jensenshannon")),
    *(case(name, WIDE, sparse.csr_array) for name in PLAIN),
    *(case(name, WIDE) for name in BOOLEAN),
    *(case("minkowski", p=p) for p in (0.5, 3, np.inf)),
    case("minkowski", WIDE, sparse.csr_matrix, p=3),
    case("minkowski", p=1.5, w=W),
    case("minkowski", p=2, w=W),
    case("chebyshev", w=W * (W > 0.5)),
    case("manhattan", X, sparse.csr_array, ("cityblock", {})),
    case("infinity", like=("chebyshev", {})),
    case("sokalmichener", WIDE, like=("rogerstanimoto", {})),
    case("l2", like=("sqeuclidean", {}), squared=True),
    case("hamming", WIDE.round(1)),
    case("seuclidean", V=W),
    case("seuclidean", like=("seuclidean", {"V": X.var(axis=0, ddof=1)})),
    case("mahalanobis", VI=COVARIANCE),
    case("mahalanobis", like=("mahalanobis", {"VI": np.linalg.inv(COVARIANCE)}), V=COVARIANCE),
    case("mahalanobis", like=("mahalanobis", {"VI": np.linalg.inv(np.cov(X.T))})),
    case("haversine", X[:, :2]),
    case("nan_euclidean", GAPS),
    case("nan_euclidean", np.nan_to_num(GAPS, nan=-1), missing_values=-1, squared=True),
    case(scaled_manhattan, by=2),
    case("pyfunc", like=(scaled_manhattan, {"by": 2}), func=scaled_manhattan, by=2),
    pytest.param((TWICE, "precomputed", {}, TWICE.copy), id="precomputed"),
    pytest.param((sparse.csr_array(TWICE), "precomputed", {}, TWICE.copy), id="sparse-table"),
]
every_metric = pytest.mark.parametrize("given", CASES)


def unpack(given):
    """A row is at distance zero from itself, also under "russellrao"."""
    rows, metric, params, table = given
    return rows, {"metric": metric, "metric_params": params}, table() * (1 - np.eye(70))


@every_metric
def test_hierarchies(given):
    rows, options, table = unpack(given)
    pairs = squareform(table, checks=False)
    wanted = hierarchy.cophenet(hierarchy.linkage(pairs, "single"))
    for connectivity in (None, np.ones((70, 70))):
        tree = linkage(rows, "single", connectivity=connectivity, **options)
        np.testing.assert_allclose(hierarchy.cophenet(tree), wanted, atol=1e-12)
    tree = AgglomerativeClustering(linkage="average", **options).fit(rows).linkage_matrix_
    nodes = hierarchy.to_tree(tree, rd=True)[1][70:]  # Ties allow several trees, so check this one.
    means = [table[np.ix_(node.left.pre_order(), node.right.pre_order())].mean() for node in nodes]
    np.testing.assert_allclose(tree[:, 2], means, atol=1e-12)


@every_metric
def test_dbscan(given):
    rows, options, table = unpack(given)
    if sparse.issparse(rows) and options["metric"] == "precomputed":  # Here zeros must be stored.
        rows = sparse.csr_array(table + 1e-300)
    eps = np.quantile(table, 0.07) * (1 + 1e-9)
    ours = DBSCAN(eps, **options).fit(rows)
    theirs = cluster.DBSCAN(eps, metric="precomputed").fit(table)
    cores = theirs.core_sample_indices_
    assert 0 < len(cores) < 70
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    np.testing.assert_array_equal(ours.core_sample_indices_, cores)
    near = given[3]()[:9, cores]
    wanted = np.where(near.min(axis=1) <= eps, theirs.labels_[cores[near.argmin(axis=1)]], -1)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(ours)).predict(rows[:9]), wanted)


@every_metric
def test_medoids(given):
    (rows, options, _), table = unpack(given), given[3]()
    model = pickle.loads(pickle.dumps(KMedoids(3, random_state=0, **options).fit(rows)))
    near = table[:, model.medoid_indices_]
    np.testing.assert_array_equal(model.labels_, near.argmin(axis=1))
    np.testing.assert_array_equal(model.predict(rows[:9]), model.labels_[:9])
    np.testing.assert_allclose(model.transform(rows[:9]), near[:9], atol=1e-7)
    assert model.inertia_ == pytest.approx(near.min(axis=1).sum())
    for slot in range(3):
        rest = np.delete(near, slot, axis=1).min(axis=1, keepdims=True)
        assert np.minimum(table, rest).sum(axis=0).min() > model.inertia_ - 1e-6


@every_metric
def test_silhouettes(given):
    rows, options, table = unpack(given)
    found = silhouette_samples(rows, GROUPS, metric=options["metric"], **options["metric_params"])
    wanted = metrics.silhouette_samples(table, GROUPS, metric="precomputed")
    np.testing.assert_allclose(found, wanted, atol=1e-9)


METHODS = {
    "linkage": lambda X, metric, params: linkage(X, "average", metric, metric_params=params),
    "dbscan": lambda X, metric, params: DBSCAN(metric=metric, metric_params=params).fit(X),
    "medoids": lambda X, metric, params: KMedoids(metric=metric, metric_params=params).fit(X),
    "silhouette": lambda X, metric, params: silhouette_samples(X, GROUPS, metric=metric, **params),
}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("rows", "metric", "params", "message"),
    [
        (X, "nearness", {}, "metric must be one of"),
        (X, "minkowski", {"p": 0}, "p must be"),
        (X, "cosine", {"V": W}, "does not take these parameters: V"),
        (X, "haversine", {}, "latitude and longitude"),
        (X, "mahalanobis", {"VI": np.eye(2)}, r"shape \(2, 2\), but X has 4"),
        (X * [1, 0, 1, 1], "mahalanobis", {}, "has an inverse"),
        (X * [1, 0, 1, 1], "seuclidean", {}, "column 1 is constant"),
        (GAPS, "canberra", {}, "NaN at row 0, column 0"),
        (GAPS + np.inf, "nan_euclidean", {}, "infinity at row 0, column 1"),
    ],
)
def test_every_method_names_the_same_fault(method, rows, metric, params, message):
    with pytest.raises(ValueError, match=message):
        METHODS[method](rows, metric, params)


@pytest.mark.parametrize("method", ["linkage", "medoids", "silhouette"])
def test_a_missing_distance_is_not_read_as_zero(method):
    with pytest.raises(ValueError, match="leaves out distances"):
        METHODS[method](kneighbors_graph(X, 60, mode="distance"), "precomputed", {})
    with pytest.raises(ValueError, match=r"(?i)nan (at|for) row 0"):
        METHODS[method](np.vstack([np.ones(4), X[1:]]), "correlation", {})


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "canberra"])
def test_new_rows_may_be_stored_in_another_way(metric):
    eps = np.quantile(metrics.pairwise_distances(WIDE, metric=metric), 0.07) * (1 + 1e-9)
    for model in (DBSCAN(eps, metric=metric), KMedoids(3, metric=metric, random_state=0)):
        wanted = model.fit(WIDE).predict(WIDE)
        np.testing.assert_array_equal(model.predict(sparse.csr_array(WIDE)), wanted)
        np.testing.assert_array_equal(model.fit(sparse.csr_array(WIDE)).predict(WIDE), wanted)


def test_silhouettes_of_clusters_of_one_row_and_of_several_bands():
    rows, labels = (
        RANDOM.random((400, 3)),
        RANDOM.permutation(np.repeat(range(4), [200, 1, 198, 1])),
    )
    wanted = metrics.silhouette_samples(rows, labels, metric="canberra")
    np.testing.assert_allclose(silhouette_samples(rows, labels, metric="canberra"), wanted)


def test_a_function_takes_words_or_sparse_rows():
    words, apart = ["cat", "cart", "mouse", "moose"], lambda a, b: len(set(a) ^ set(b))
    assert linkage(words, "complete", apart)[:, 2].tolist() == [1, 1, 9]
    assert silhouette_samples(words, [0, 0, 1, 1], metric=apart).min() > 0.8
    tree = linkage(sparse.csr_matrix(X[:9]), "average", lambda a, b: abs(a - b).sum())
    np.testing.assert_allclose(tree, hierarchy.linkage(X[:9], "average", "cityblock"))
    rows = sparse.csr_matrix(X[:9])
    model = KMedoids(2, metric=lambda a, b: (a - b).power(2).sum(), random_state=0).fit(rows)
    np.testing.assert_array_equal(model.predict(rows), model.labels_)
