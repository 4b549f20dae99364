"""A column of vectors works wherever a matrix does."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib.figure import Figure

import centroidal as c
from centroidal.geometry.values import as_floats

TRUTH = np.arange(40) % 2
X = np.float32(9 * TRUTH[:, None] + np.random.default_rng(0).normal(size=(40, 3)))
FORMS = {
    "pandas frame": lambda table: table.to_pandas(),
    "pandas series": lambda table: table.to_pandas()["emb"],
    "pandas on Arrow": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype)["emb"],
    "polars frame": pl.from_arrow,
    "polars series": lambda table: pl.from_arrow(table)["emb"],
    "Arrow table": lambda table: table,
    "Arrow chunks": lambda table: pa.concat_tables([table[:1], table[1:]])["emb"],
    "Arrow array": lambda table: table["emb"].chunk(0),
}
CALLS = {
    "kmeans": lambda X: c.kmeans(X, 2, random_state=0).predict(X),
    "k_means": lambda X: c.k_means(X, 2, random_state=0)[0],
    "kmeans_plusplus": lambda X: c.kmeans_plusplus(X, 2, random_state=0)[0],
    "choose_k": lambda X: c.choose_k(X, 3).table["sse"],
    "linkage": lambda X: c.linkage(X, "average"),
    "silhouette": lambda X: c.silhouette_samples(X, TRUTH),
    "quantize": lambda X: c.quantize(X, 2).decode(),
    "KMeans": lambda X: c.KMeans(2, random_state=0).fit(X).transform(X),
    "MiniBatchKMeans": lambda X: c.MiniBatchKMeans(2, random_state=0).fit(X).predict(X),
    "KMedoids": lambda X: c.KMedoids(2, random_state=0).fit(X).predict(X),
    "AgglomerativeClustering": lambda X: c.AgglomerativeClustering().fit_predict(X),
    "DBSCAN": lambda X: c.DBSCAN(3).fit(X).predict(X),
    "plot": lambda X: np.asarray(
        c.plot.clusters(X, TRUTH, ax=Figure().add_subplot()).collections[0].get_offsets()
    ),
}


@pytest.mark.parametrize("kind", [pa.list_(pa.float32()), pa.list_(pa.float32(), 3)], ids=str)
@pytest.mark.parametrize("form", FORMS)
def test_every_library_gives_the_same_float32_matrix(form, kind):
    column = FORMS[form](pa.table({"emb": pa.array(list(X), kind)}))
    np.testing.assert_array_equal(as_floats(column, "X"), X, strict=True)
    model = c.KMeans(2, init=X[:2]).fit(column)
    assert (model.cluster_centers_.dtype, model.n_features_in_) == (np.float32, 3)
    np.testing.assert_array_equal(model.predict(column), TRUTH)


@pytest.mark.parametrize("call", CALLS)
def test_every_call_takes_it(call):
    for column in (pd.Series(list(X)), pd.DataFrame({"emb": list(X)})):
        np.testing.assert_array_equal(CALLS[call](column), CALLS[call](X), strict=True)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("vectors", "cause"),
    [
        ([[1, 2], [3], [4, 5]], "length 1 at row 1, but the first has length 2"),
        ([[1, 2], [3, 4], None], "missing value at row 2"),
        ([None, [1, 2]], "missing value at row 0"),
        ([[1, 2], [3, None]], "NaN at row 1, column 1"),
    ],
)
def test_vectors_that_form_no_matrix_are_refused(form, vectors, cause):
    with pytest.raises(ValueError, match=cause):
        c.KMeans(1).fit(FORMS[form](pa.table({"emb": vectors})))


def test_python_lists_and_masked_entries():
    assert as_floats(pd.Series([[1, 2], (3, 4)]), "X").tolist() == [[1, 2], [3, 4]]
    with pytest.raises(ValueError, match="NaN at row 0, column 1"):
        c.kmeans(pd.Series([np.ma.array([1.0, 2], mask=[0, 1])]), 1)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_wider_frame_is_told_which_column_to_pass(frame):
    for call in ("kmeans", "KMeans"):
        with pytest.raises(ValueError, match=r"Pass X\['emb'\] alone"):
            CALLS[call](frame({"id": TRUTH, "emb": X.tolist()}))


def test_a_distance_function_gets_vectors_as_arrays_and_ragged_lists_as_they_are():
    vectors = pa.array([[0.0, 0.0], [0.0, 1.0], [9.0, 9.0]])
    labels = c.KMedoids(2, metric=lambda a, b: abs(a - b).sum()).fit_predict(vectors)
    assert labels[0] == labels[1] != labels[2]
    baskets = pd.Series([[1, 2], [1, 2, 3], [7]])
    assert c.linkage(baskets, metric=lambda a, b: len({*a} ^ {*b}))[:, 2].tolist() == [1, 3]
