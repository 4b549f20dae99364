"""Rows past the memory limit give the results that they give in memory."""

import gc
import mmap
import pickle
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pytest
from helpers import blobs

from centroidal import KMeans, choose_k, kmeans
from centroidal.geometry.checking import EUCLIDEAN
from centroidal.runtime import memory
from centroidal.runtime.threads import Team
from centroidal.sources import plan, store
from centroidal.sources.block import PassCenters, RowBlock
from centroidal.sources.placing import Needs, place
from centroidal.sources.store import Store
from centroidal.sources.stream import StreamedBlocks
from centroidal.tables.workspace import Workspace

TINY = "200kB"  # Blocks have 1,024 rows, and all but the first few live in the file.


@pytest.fixture
def summarized(monkeypatch):
    """Rows count as very many from 50,000 on, and their blocks are small."""
    monkeypatch.setattr(plan, "MOST_WHOLE_ROWS", 50_000)
    monkeypatch.setattr(plan, "_NOMINAL_LIMIT", 4_000_000)


def whole_fit(function, X, *arguments, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plan, "MOST_WHOLE_ROWS", len(X))
        return function(X, *arguments, **options)


def mapped(X, folder):
    np.save(folder / "rows.npy", X)
    return np.load(folder / "rows.npy", mmap_mode="r")


def is_in_a_file(array):
    while isinstance(array, np.ndarray | memoryview):
        array = array.base if isinstance(array, np.ndarray) else array.obj
    return isinstance(array, mmap.mmap)


def assert_same(streamed, whole):
    np.testing.assert_array_equal(streamed.labels, whole.labels)
    assert streamed.cluster_centers.dtype == whole.cluster_centers.dtype
    rounding = 1e-12 if whole.cluster_centers.dtype == np.float64 else 2e-7
    np.testing.assert_allclose(streamed.cluster_centers, whole.cluster_centers, rounding, rounding)
    np.testing.assert_allclose(streamed.inertia_history, whole.inertia_history, 1e-7)
    np.testing.assert_allclose(streamed.cluster_inertia, whole.cluster_inertia, 1e-6)
    assert (streamed.n_iter, streamed.stop_reason) == (whole.n_iter, whole.stop_reason)


@pytest.mark.sampled
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(("d", "dtype"), [(2, np.float64), (9, np.float32), (40, np.float32)])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_same_start_gives_the_result_in_memory(tmp_path, metric, d, dtype, weighted):
    X, weights = blobs(30_000, d, 7, 1.0, dtype), None
    X[5000:8000] = 0  # Under cosine, whole blocks have no direction.
    if weighted:
        weights = np.random.default_rng(1).integers(0, 4, len(X)).astype(np.int16)
        weights[:2500] = 0
    options = {"init": X[9000::2400], "metric": metric, "sample_weight": weights}
    streamed = kmeans(mapped(X, tmp_path), 9, memory_limit=TINY, **options)
    assert is_in_a_file(streamed.labels)
    assert_same(streamed, kmeans(X, 9, **options))
    np.testing.assert_array_equal(streamed.predict(tmp_path / "rows.npy"), streamed.labels)


@pytest.mark.parametrize("empty", ["farthest", "split"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_empty_clusters_are_refilled_as_in_memory(empty, metric):
    X = blobs(6000, 3, 5)
    options = {"init": [X[0], X[0], X[-1], X[-1], [1e4, 0, 0]], "empty": empty, "metric": metric}
    assert_same(kmeans(X, 5, memory_limit=TINY, **options), kmeans(X, 5, **options))


def test_an_offset_costs_no_digits():
    X = blobs(8000, 2, 4) + np.array([1.7e9, 0])
    assert_same(*(kmeans(X, 4, init=X[:4], memory_limit=limit) for limit in (TINY, None)))


@pytest.mark.sampled
@pytest.mark.parametrize(
    "convert",
    [
        lambda X: X.astype(np.int8),
        lambda X: X.astype(np.float16),
        lambda X: X.astype(">f4"),
        np.asfortranarray,
    ],
)
def test_other_layouts_stream_without_a_whole_copy(tmp_path, convert):
    X = convert(blobs(60_000, 24, 5))
    weights, rows = np.ones(len(X), np.float32), mapped(X, tmp_path)
    model = KMeans(5, init=X[::12_000], memory_limit="1MB").fit(rows, sample_weight=weights)
    model.predict(rows)
    tracemalloc.start()
    labels = model.fit(rows, sample_weight=weights).predict(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3e6  # X as floats has 5.8 MB or more.
    whole = kmeans(X, 5, init=X[::12_000])
    np.testing.assert_array_equal([labels, model.labels_], [whole.labels] * 2)
    np.testing.assert_allclose(model.cluster_centers_, whole.cluster_centers, 1e-6)


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.usefixtures("summarized")
def test_the_default_fit_is_as_good_as_in_memory(shuffled):
    X = blobs(150_000, 6, 30, 3.0, np.float32)
    X = np.random.default_rng(0).permutation(X) if shuffled else X
    streamed = kmeans(X, 30, random_state=0, memory_limit="4MB")
    assert streamed.inertia <= 1.01 * whole_fit(kmeans, X, 30, random_state=0).inertia
    np.testing.assert_array_equal(streamed.labels, streamed.predict(X, memory_limit="1GB"))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.usefixtures("summarized")
def test_rare_rows_survive_the_summary_even_behind_farther_ones(seed):
    X = blobs(200_000, 2, 3, 30.0, seed=seed)
    X[[17, 90_000, 150_000, 150_001]] = [[1e12, 0], [0, 1e8], [1e4, 1e4], [1e4 + 1, 1e4]]
    result = kmeans(X, 6, random_state=seed, memory_limit="4MB")
    assert sorted(np.bincount(result.labels))[:3] == [1, 1, 2]
    assert result.inertia < 2.02 * len(X)


@pytest.mark.usefixtures("summarized")
def test_a_few_rows_may_hold_all_the_weight():
    X, weights = blobs(100_000, 2, 4, 30.0), np.ones(100_000)
    weights[5] = 1e15
    options = {"sample_weight": weights, "random_state": 0}
    assert kmeans(X, 4, memory_limit="2MB", **options).inertia == pytest.approx(
        whole_fit(kmeans, X, 4, **options).inertia, 0.01
    )
    weights[2:] = 0
    with pytest.warns(UserWarning, match="distinct clusters"):
        assert kmeans(X, 4, memory_limit="2MB", **options).inertia == 0


@pytest.mark.parametrize(
    "options",
    [
        {"init": "random", "n_init": 2},
        {"init": "hierarchical", "search": "none"},
        {"init": lambda X, k, random_state: X[:k]},
        {"metric": "cosine"},
    ],
)
@pytest.mark.usefixtures("summarized")
def test_seedings_and_searches_work_on_the_summary(options):
    X = blobs(90_000, 5, 4, 10.0)
    streamed = kmeans(X, 4, random_state=0, memory_limit="2MB", **options)
    assert streamed.inertia == pytest.approx(
        whole_fit(kmeans, X, 4, random_state=0, **options).inertia, 0.01
    )


@pytest.mark.usefixtures("summarized")
def test_k_is_chosen_as_in_memory():
    X = blobs(90_000, 5, 4, 10.0)
    streamed, whole = choose_k(X, 6, memory_limit="2MB"), whole_fit(choose_k, X, 6)
    assert streamed.k == whole.k == 4
    for column in ("sse", "calinski_harabasz"):
        np.testing.assert_allclose(streamed.table[column][:4], whole.table[column][:4], 0.03)
    assert len(kmeans(X, "auto", max_clusters=6, memory_limit="2MB").cluster_centers) == 4


@pytest.mark.usefixtures("eager_threads", "summarized")
def test_the_bits_do_not_depend_on_the_threads():
    X = blobs(60_000, 5, 6, 2.0)
    one, three = (kmeans(X, 6, random_state=0, memory_limit="4MB", n_threads=n) for n in (1, 3))
    assert one.cluster_centers.tobytes() == three.cluster_centers.tobytes()
    assert one.inertia == three.inertia


@pytest.mark.parametrize("options", [{}, {"metric": "manhattan"}, {"trim": 0.05}])
def test_any_model_predicts_in_blocks(tmp_path, options):
    X, weights = blobs(9000, 4, 5), np.arange(9000)
    model = KMeans(5, random_state=0, **options).fit(X)
    wanted = model.predict(X), model.transform(X), model.score(X, sample_weight=weights)
    model.set_params(memory_limit=TINY)
    mapped(X, tmp_path)
    path = str(tmp_path / "rows.npy")
    np.testing.assert_array_equal(model.predict(path), wanted[0])
    assert is_in_a_file(model.transform(path))
    np.testing.assert_array_equal(model.transform(path), wanted[1])
    assert model.score(path, sample_weight=weights) == pytest.approx(wanted[2], 1e-12)


@pytest.mark.parametrize("options", [{"metric": "manhattan"}, {"trim": 0.05}])
def test_what_cannot_stream_says_so_unless_it_fits(tmp_path, options):
    X = blobs(9000, 4, 5)
    assert kmeans(mapped(X, tmp_path), 5, memory_limit="5MB", **options).inertia > 0
    X[0] = np.nan  # It is not even read.
    with pytest.raises(MemoryError, match="cannot stream"):
        kmeans(X, 5, memory_limit=TINY, **options)


def test_the_default_limit_follows_free_memory(monkeypatch):
    X = blobs(700_000, 2, 3)
    whole = kmeans(X, 3, init=X[::300_000])
    monkeypatch.setattr(memory, "available_memory", lambda: 0)
    with pytest.raises(MemoryError, match=r"cannot stream.* limit is 67\.1 MB"):
        kmeans(np.vstack([X, X]), 3, trim=0.1)
    assert isinstance(
        place(X, None, Needs(EUCLIDEAN, 0, 3, None, None, True)).blocks, StreamedBlocks
    )
    assert_same(kmeans(X, 3, init=X[::300_000]), whole)


def assert_same_bits(found, wanted):
    np.testing.assert_array_equal(found.labels, wanted.labels)
    assert found.cluster_centers.tobytes() == wanted.cluster_centers.tobytes()
    assert found.inertia_history.tolist() == wanted.inertia_history.tolist()


@pytest.mark.parametrize("n_rows", [700_000, plan.MOST_WHOLE_ROWS + 1])
def test_free_memory_changes_no_bit_and_is_not_exceeded(monkeypatch, n_rows):
    X = np.random.default_rng(0).lognormal(size=(n_rows, 2))  # It has many optima, all alike.
    roomy = kmeans(X, 9, random_state=0)
    monkeypatch.setattr(memory, "available_memory", lambda: 0)
    tracemalloc.start()
    tight = kmeans(X, 9, random_state=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_same_bits(tight, roomy)
    assert peak < memory.SURELY_FREE


@pytest.mark.sampled
@pytest.mark.usefixtures("summarized")
@pytest.mark.parametrize("n_rows", [45_000, 60_000])
@pytest.mark.parametrize(("d", "metric"), [(3, "euclidean"), (40, "cosine")])
def test_neither_a_limit_nor_the_container_changes_a_bit(tmp_path, n_rows, d, metric):
    random = np.random.default_rng(0)
    X, weights = random.integers(99, size=(n_rows, d)), random.integers(3, size=n_rows)
    options = {"metric": metric, "sample_weight": weights, "random_state": 1, "max_iter": 5}
    frame, wanted = pd.DataFrame(X).rename(columns=str), kmeans(X, 7, **options)
    frame.to_parquet(tmp_path / "rows")
    for given, limit in [(mapped(X, tmp_path), TINY), (tmp_path / "rows", "3MB"), (frame, None)]:
        assert_same_bits(kmeans(given, 7, memory_limit=limit, **options), wanted)


@pytest.mark.usefixtures("summarized")
@pytest.mark.parametrize("n_rows", [45_000, 60_000])
def test_a_limit_does_not_change_the_choice_of_k(n_rows):
    X = blobs(n_rows, 3, 9, 2.0)
    tight, roomy = (choose_k(X, 4, memory_limit=limit) for limit in (TINY, None))
    assert (tight.k, tight.clarity) == (roomy.k, roomy.clarity)
    assert tight.table.tobytes() == roomy.table.tobytes()


def test_bad_values_are_named_by_their_row_in_the_whole():
    X, weights = blobs(9000, 4, 5), np.ones(9000)
    result = kmeans(X, 5, memory_limit=TINY)
    weights[7001] = -1
    with pytest.raises(ValueError, match="negative at row 7001"):
        kmeans(X, 5, sample_weight=weights, memory_limit=TINY)
    with pytest.raises(ValueError, match="zero for all rows"):
        kmeans(X, 5, sample_weight=0, memory_limit=TINY)
    with pytest.raises(ValueError, match=r"expected \(9000,\)"):
        kmeans(X, 5, sample_weight=weights[1:], memory_limit=TINY)
    with pytest.raises(ValueError, match="too small to raise"):
        kmeans(X * 1e-200, 5, memory_limit=TINY)
    with pytest.raises(ValueError, match="n_samples=9000"):
        kmeans(X, 9001, memory_limit=TINY)
    X[8123, 2] = np.inf
    for action in (lambda: kmeans(X, 5, memory_limit=TINY), lambda: result.predict(X)):
        with pytest.raises(ValueError, match="infinity at row 8123, column 2"):
            action()


def test_a_block_built_again_answers_as_the_lost_one():
    X = blobs(3000, 3, 4, 1.0)
    block, steps = (
        RowBlock(X, None, 0, EUCLIDEAN, Team()),
        [PassCenters(n, X[n::800], 9.0) for n in range(3)],
    )
    block.totals(steps[0], None)
    block.totals(steps[1], steps[0])
    rebuilt = pickle.loads(pickle.dumps(block))
    wanted = block.totals(steps[2], steps[1])
    for again in (rebuilt, block):  # The second is a task that runs twice.
        found = again.totals(steps[2], steps[1])
        assert 0 < found.moved == wanted.moved < len(X)
        np.testing.assert_allclose(found.means, wanted.means, 1e-12)


def test_the_store_uses_space_again_only_once_it_is_free():
    space = Store(0)
    view = space.allocate((100, 10), np.float64)[5]
    view[:], address = 7, view.ctypes.data
    space.allocate((100, 10), np.float64).fill(0)
    assert (view == 7).all()
    del view
    assert address in [a[5].ctypes.data for a in [space.allocate((100, 10), float) for _ in "ab"]]


def test_a_fit_leaves_no_file_open(tmp_path):
    X = blobs(9000, 4, 5)
    gc.collect()
    before = psutil.Process().num_fds()
    gc.disable()
    try:
        kmeans(X, 5, memory_limit=TINY)
        assert psutil.Process().num_fds() == before
    finally:
        gc.enable()


def test_a_disk_that_fills_up_is_a_clear_error(run_python):
    message = run_python("""
        import resource
        from centroidal.sources.store import Store
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20))
        try:
            Store(0).allocate((2**21,), "uint8")
        except OSError as error:
            print(error)
    """)
    assert "No room" in message
    assert "TMPDIR" in message
    with pytest.raises(OSError, match="No room"):
        Store(0).allocate((2**55,), np.uint8)


def test_a_temporary_folder_in_memory_is_passed_over(monkeypatch, tmp_path):
    def mount(*folders):
        mounts = [SimpleNamespace(mountpoint=folder, fstype="tmpfs") for folder in folders]
        monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)

    for name in ("memory", "disk"):
        (tmp_path / name).mkdir()
    monkeypatch.setattr(store.tempfile, "tempdir", str(tmp_path / "memory"))
    monkeypatch.setattr(store, "_LASTING_FOLDER", str(tmp_path / "disk"))
    mount(tmp_path / "memory")
    assert store.folder_on_disk() == Workspace().folder.parent == tmp_path / "disk"
    mount(tmp_path)
    assert Workspace().folder.parent == tmp_path / "memory"  # A small table needs no disk.
    with pytest.raises(OSError, match="held in memory"):
        Store(0).allocate((8,), np.uint8)


@pytest.fixture
def frame():
    return pd.DataFrame(blobs(9000, 3, 4), columns=["年龄", 'a "b"', "c.d"])


@pytest.mark.parametrize("limit", [TINY, None])
def test_parquet_files_are_read_in_order_and_by_column_name(tmp_path, frame, limit):
    folder = tmp_path / "rows [1]*"
    folder.mkdir()
    (folder / "_SUCCESS").touch()
    (folder / "notes.txt").write_text("no rows here")
    frame.index = pd.Index(np.arange(9000) ** 2, name="id")
    for part, (first, last) in {
        1: (0, 100),
        2: (100, 100),
        9: (100, 5000),
        10: (5000, 9000),
    }.items():
        some = frame.iloc[first:last, :: 1 if part < 9 else -1]
        some.to_parquet(folder / f"part.{part}.parquet", row_group_size=700)
    start = frame.to_numpy()[::2500]
    assert_same(kmeans(folder, 4, init=start, memory_limit=limit), kmeans(frame, 4, init=start))
    model = KMeans(4, init=start, memory_limit=limit).fit(folder)
    assert list(model.feature_names_in_) == list(frame)
    np.testing.assert_array_equal(model.predict(folder), model.predict(frame))
    with pytest.raises(ValueError, match="feature names should match"):
        model.predict(folder / "part.9.parquet")
    result = kmeans(folder, 4, init=start, memory_limit=limit)
    np.testing.assert_array_equal(result.predict(frame), result.labels)
    for reordered in (folder / "part.9.parquet", frame.iloc[:, ::-1]):
        with pytest.raises(ValueError, match="columns in another order"):
            result.predict(reordered)


def test_parquet_floats_keep_their_width(tmp_path, frame):
    for dtypes, wanted in [(np.float32, np.float32), ({"c.d": np.int32}, np.float64)]:
        frame.astype(dtypes).to_parquet(tmp_path / "rows")
        assert kmeans(tmp_path / "rows", 2).cluster_centers.dtype == wanted


@pytest.mark.parametrize("limit", [TINY, None])
def test_files_that_hold_no_matrix_are_refused_with_the_cause(tmp_path, frame, limit):
    def refused(name, cause):
        with pytest.raises(ValueError, match=cause):
            kmeans(tmp_path / name, 2, memory_limit=limit)

    refused(".", "no Parquet files")
    frame.assign(city="北京").to_parquet(tmp_path / "text.parquet")
    refused("text.parquet", "Column 'city' .* holds VARCHAR")
    frame.assign(n=pd.array([1] * 8000 + [None] * 1000)).to_parquet(tmp_path / "text.parquet")
    refused("text.parquet", "Column 'n' .* missing value at row 8000")
    frame.to_parquet(tmp_path / "whole.parquet")
    refused(".", "only one of .* has the column 'n'")
    (tmp_path / "cut.parquet").write_bytes((tmp_path / "whole.parquet").read_bytes()[:-50])
    refused("cut.parquet", "cannot be read as Parquet")
    frame.to_csv(tmp_path / "rows.csv")
    refused("rows.csv", "neither a .npy nor a Parquet file")
    np.save(tmp_path / "flat.npy", np.ones(5))
    refused("flat.npy", r"shape is \(5,\)")
    (tmp_path / "cut.npy").write_bytes((tmp_path / "flat.npy").read_bytes()[:-8])
    refused("cut.npy", "cut short")
    with pytest.raises(FileNotFoundError):
        kmeans(tmp_path / "absent.npy", 2)


@pytest.mark.parametrize("limit", [TINY, None])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_parquet_column_of_vectors_is_the_features(tmp_path, limit, dtype):
    X = blobs(5000, 3, 4, dtype=dtype)
    table = pd.DataFrame({"text": "北京", '向量 "v"': list(X)})
    for part, rows in enumerate([slice(0, 1500), slice(1500, None)]):
        table[rows].to_parquet(tmp_path / f"{part}.parquet", row_group_size=700)
    start = X[::1300]
    assert_same(kmeans(tmp_path, 4, init=start, memory_limit=limit), kmeans(X, 4, init=start))
    model = KMeans(4, init=start, memory_limit=limit).fit(tmp_path)
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    table.assign(id=np.arange(5000)).to_parquet(tmp_path / "ids")
    with pytest.warns(UserWarning, match=r"\['id'\], are left out"):
        np.testing.assert_array_equal(model.predict(tmp_path / "ids"), model.labels_)


@pytest.mark.parametrize(
    ("vectors", "cause"),
    [
        ({"v": [[1, 2], [3], [4, 5, 6]]}, "length 1 at row 1, but the first has length 2"),
        ({"v": [[1, 2], [3, 4], None]}, "'v' .* missing value at row 2"),
        ({"v": [None, [1, 2]]}, "'v' .* missing value at row 0"),
        ({"v": [[1, 2], [3, None]]}, "'v' .* missing value at row 1"),
        ({"v": [[1]], "w": [[2]]}, "several columns of vectors"),
        ({"v": [[[1]]]}, "needs numbers"),
    ],
)
def test_vectors_that_form_no_matrix_are_refused(tmp_path, vectors, cause):
    pd.DataFrame(vectors).to_parquet(tmp_path / "rows")
    with pytest.raises(ValueError, match=cause):
        kmeans(tmp_path / "rows", 1)


def test_a_small_fit_asks_nothing_of_the_system(run_python):
    loaded = run_python("""
        import sys
        from centroidal import kmeans
        kmeans([[0.0], [1.0]], 1).predict([[2.0]])
        print(sorted({"dask", "duckdb", "psutil"} & set(sys.modules)))
    """)
    assert loaded == "[]"
