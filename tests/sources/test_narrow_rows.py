"""float16 and 8-bit rows give the results of their widened copy, which is never made."""

import tracemalloc

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import blobs
from numpy.testing import assert_array_equal

from centroidal import KMeans, choose_k, kmeans
from centroidal.runtime.host import BYTE_DOT_LANES
from centroidal.sources import matrices, plan, store
from centroidal.sources.matrices import opened

DTYPES = ("float16", "int8", "uint8")
METRICS = ("euclidean", "cosine")


@pytest.fixture(autouse=True)
def _few_rows_stay_narrow(monkeypatch):
    monkeypatch.setattr(matrices, "LEAST_NARROW_VALUES", 1)


def narrow_blobs(n, d, k, dtype):
    X = 10 * blobs(n, d, k, spread=1.5)
    return (X.clip(-128, 127) + 128 * (dtype == "uint8")).astype(dtype)


def save(X, path):
    if path.suffix == ".npy":
        np.save(path, X)
    else:
        vectors = pa.FixedSizeListArray.from_arrays(pa.array(X.ravel()), X.shape[1])
        pq.write_table(pa.table({"emb": vectors}), path, row_group_size=7000)
    return path


def assert_same_fit(ours, theirs):
    assert ours.cluster_centers.dtype == theirs.cluster_centers.dtype
    assert_array_equal(ours.cluster_centers, theirs.cluster_centers)
    assert_array_equal(ours.labels, theirs.labels)
    assert ours.inertia == theirs.inertia


def peak_bytes(function):
    function()  # Compiling would count too.
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(
    ("dtype", "d", "k", "options"),
    [
        ("float16", 37, 40, {"search": "fast"}),
        ("int8", 64, 30, {"search": "fast"}),
        ("uint8", 37, 5, {}),
        ("float16", 9, 60, {"empty": "split"}),
        ("uint8", 3, 8, {"init": "random", "n_init": 2}),
        ("int8", 1, 2, {}),
        ("int8", 33, 4, {"init": "hierarchical"}),
        ("float16", 33, 4, {"init": "farthest", "memory_limit": "200kB"}),
        ("float16", 12, "auto", {"max_clusters": 4}),
        ("int8", 12, 3, {"trim": 0.1}),
    ],
)
def test_a_fit_has_the_bits_of_the_widened_rows(dtype, d, k, options, metric):
    X = narrow_blobs(4501, d, 6, dtype)
    options = {"metric": metric, "max_iter": 5, "random_state": 0, **options}
    options["sample_weight"] = np.arange(len(X)) % 3 if d % 2 else None
    assert_same_fit(kmeans(X, k, **options), kmeans(X.astype(float), k, **options))


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, lambda X: X.astype(">f2")])
def test_blocks_and_their_summary_have_those_bits_too(monkeypatch, layout, metric):
    monkeypatch.setattr(plan, "MOST_WHOLE_ROWS", 1000)
    monkeypatch.setattr(plan, "_NOMINAL_LIMIT", 8_000_000)
    X = narrow_blobs(45_000, 6, 4, "float16")
    options = {"metric": metric, "max_iter": 5, "random_state": 0}
    fit = kmeans(layout(X), 4, memory_limit="1MB", **options)
    assert_same_fit(fit, kmeans(X.astype(float), 4, **options))
    assert_array_equal(fit.predict(layout(X)), fit.labels)


def test_k_is_chosen_as_for_the_widened_rows():
    X = narrow_blobs(600, 5, 3, "int8")
    ours, theirs = (choose_k(rows, 4, random_state=0) for rows in (X, X.astype(float)))
    assert ours.table.tobytes() == theirs.table.tobytes()


@pytest.mark.parametrize("metric", [*METRICS, "manhattan"])
@pytest.mark.parametrize(
    ("dtype", "d", "k", "limit"),
    [("float16", 300, 5, None), ("int8", 70, 200, None), ("uint8", 5, 9, "200kB")],
)
def test_a_model_answers_as_for_the_widened_rows(dtype, d, k, limit, metric):
    X, weights = narrow_blobs(7001, d, 6, dtype), np.arange(7001) % 3
    wide = X.astype(float)
    model = KMeans.from_centers(wide[::30][:k] + 0.1, metric=metric, memory_limit=limit)
    assert_array_equal(model.predict(X), model.predict(wide))
    assert_array_equal(model.transform(X), model.transform(wide), strict=True)
    assert_array_equal(model.nearest_centers(X, 2), model.nearest_centers(wide, 2), strict=True)
    for each in (None, weights):
        assert model.score(X, None, each) == pytest.approx(model.score(wide, None, each), 1e-13)


@pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (-np.inf, "infinity")])
@pytest.mark.parametrize("limit", [None, "200kB"])
def test_a_value_that_is_not_finite_is_named(value, name, limit):
    X = narrow_blobs(5000, 7, 3, "float16")
    model = KMeans(3, init=X[:3], memory_limit=limit).fit(X)
    X[4999, 6] = value
    for call in (model.fit, model.predict, model.score, model.nearest_centers):
        with pytest.raises(ValueError, match=f"X contains {name} at row 4999, column 6"):
            call(X)


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("dtype", "file", "options"),
    [
        ("float16", None, {"n_clusters": 32, "search": "fast"}),
        ("uint8", None, {"n_clusters": 4, "metric": "cosine"}),
        ("float16", "rows.npy", {"n_clusters": 4, "search": "none"}),
        ("int8", "rows.parquet", {"n_clusters": 4, "search": "none"}),
    ],
)
def test_no_widened_copy_is_held(tmp_path, monkeypatch, dtype, file, options):
    X = np.tile(narrow_blobs(1000, 256, 4, dtype), (60, 1))
    given = save(X, tmp_path / file) if file else X
    model = KMeans(max_iter=2, random_state=0, **options)
    monkeypatch.delattr(store, "_Segment")  # Nor is there a temporary file.
    packed = 2 if BYTE_DOT_LANES else 4  # bytes a value; a widened copy would take 4 more
    assert peak_bytes(lambda: model.fit(given)) < (packed + 3) * X.size
    for call in (model.predict, model.score, model.nearest_centers):
        assert peak_bytes(lambda call=call: call(given)) < 3 * X.size


@pytest.mark.parametrize("dtype", [*DTYPES, "float32"])
@pytest.mark.parametrize("suffix", [".npy", ".parquet"])
def test_shards_are_one_matrix(tmp_path, suffix, dtype):
    X = narrow_blobs(3000, 20, 3, dtype)
    shards = dict(zip((1, 2, 9, 10), np.split(X, [700, 700, 1900]), strict=True))
    paths = [save(rows, tmp_path / f"part-{number}{suffix}") for number, rows in shards.items()]
    pattern = str(tmp_path / f"part-*{suffix}")
    assert_array_equal(opened(pattern)[:], X, strict=True)
    assert_array_equal(opened(paths)[650:2000], X[650:2000])
    assert_array_equal(opened((paths[3], str(paths[0])))[:], np.vstack([shards[10], shards[1]]))
    fit = kmeans(paths, 3, random_state=0)
    assert_same_fit(fit, kmeans(X, 3, random_state=0))
    model = KMeans(3, random_state=0, memory_limit="200kB").fit(pattern)
    assert_array_equal(model.predict(paths), fit.labels)


@pytest.mark.parametrize("suffix", [".npy", ".parquet"])
def test_shards_of_different_types_lose_nothing(tmp_path, suffix):
    shards = [np.array([[-5, 3]], "int8"), np.array([[200, 1]], "uint8"), np.float32([[0.1, 1]])]
    paths = [save(rows, tmp_path / f"{at}{suffix}") for at, rows in enumerate(shards)]
    assert_array_equal(opened(paths)[:], np.vstack(shards))


def test_a_file_whose_name_looks_like_a_pattern_is_that_file(tmp_path):
    save(np.zeros((2, 2)), tmp_path / "a1.npy")
    assert opened(save(np.ones((2, 2)), tmp_path / "a[1].npy")).all()


@pytest.mark.parametrize("pattern", ["*", "**", "**/*", "**/*.parquet"])
def test_a_pattern_reads_each_row_once_and_no_side_file(tmp_path, pattern):
    for value, name in enumerate(["a/0.parquet", "a/b/1.parquet", "c.parquet", "_tmp/3.parquet"]):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        save(np.full((1, 2), value, "int8"), tmp_path / name)
    (tmp_path / "_SUCCESS").touch()
    assert opened(tmp_path / pattern)[:].tolist() == [[0, 0], [1, 1], [2, 2]]
    assert opened(tmp_path / "_tmp" / pattern)[:].tolist() == [[3, 3]]


def test_a_logged_table_is_refused_by_pattern_but_its_live_files_can_be_listed(tmp_path):
    (tmp_path / "_delta_log").mkdir()
    live = save(np.ones((2, 2)), tmp_path / "a.parquet")
    with pytest.raises(ValueError, match="Delta Lake"):
        opened(tmp_path / "*.parquet")
    assert opened([live]).shape == (2, 2)


@pytest.mark.parametrize("kind", [iter, set])
def test_paths_in_no_order_are_told_what_to_pass(tmp_path, kind):
    with pytest.raises(ValueError, match=r"iterator or a set.*sorted\(paths\)"):
        kmeans(kind([tmp_path / "a.parquet"]), 1)


def test_shards_that_make_no_matrix_are_refused(tmp_path):
    widths = {"a.npy": 3, "b.npy": 4, "a.parquet": 3, "b.parquet": 4}
    for name, width in widths.items():
        save(np.ones((5, width), "int8"), tmp_path / name)
    for pattern, error, message in [
        ("*.npy", ValueError, "b.npy has 4 features, but .*a.npy has 3"),
        ("*.parquet", ValueError, "b.parquet has a vector of length 4 at row 0"),
        ("a.*", ValueError, "must have one format"),
        ("*.csv", FileNotFoundError, "No file matches"),
    ]:
        with pytest.raises(error, match=message):
            kmeans(tmp_path / pattern, 1)
