"""The cache, the threads, and life inside other people's processes."""

import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import centroidal
from centroidal.runtime import threads
from centroidal.runtime.threads import Team

SCAN = """
    import numpy as np
    from centroidal.geometry.checking import check_rows
    from centroidal.runtime.jit import announce_compiling
    from centroidal.runtime.threads import Team
    with announce_compiling(lambda: print("compiling")):
        print(check_rows(np.full((99, 2), -3, np.{}), Team()).magnitude)
"""


@pytest.fixture
def package_copy(tmp_path):
    source = Path(centroidal.__file__).parent
    shutil.copytree(source, tmp_path / "centroidal", ignore=shutil.ignore_patterns("__pycache__"))
    return tmp_path


def test_kmeans_does_not_import_scikit_learn(run_python):
    script = """
        import sys, centroidal
        print("numba" in sys.modules)
        centroidal.kmeans([[0.0], [1.0], [5.0]], 2)
        print("sklearn" in sys.modules)
    """
    assert run_python(script).split() == ["False", "False"]


@pytest.mark.slow
def test_editing_a_callee_elsewhere_renews_the_cache(run_python, package_copy):
    def scan():
        return run_python(SCAN.format("float64"), PYTHONPATH=str(package_copy)).split()

    assert scan() == ["compiling", "3.0"]
    assert scan() == ["3.0"]
    simd = package_copy / "centroidal/runtime/simd.py"
    simd.write_text(simd.read_text().replace('_unary("fabs")', '_unary("rint")'))
    assert scan() == ["compiling", "0.0"]
    assert len(list(package_copy.rglob("*.nbc"))) == 1


@pytest.mark.slow
def test_processes_compiling_at_once_keep_their_entries_apart(run_python, tmp_path):
    def scan(dtype):
        return run_python(SCAN.format(dtype), NUMBA_CACHE_DIR=str(tmp_path))

    with ThreadPoolExecutor(4) as pool:
        assert all(out.endswith("3.0") for out in pool.map(scan, ["float32", "float64"] * 2))
    assert [scan("float32"), scan("float64")] == ["3.0", "3.0"]
    entries = list(tmp_path.rglob("*.nbc"))
    assert len(entries) == 2
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:100])
    assert scan("float32").split() == ["compiling", "3.0"]


@pytest.mark.slow
def test_runs_where_no_folder_is_writable(run_python, package_copy):
    # Files stand where the folders would go, which stops the superuser too.
    for folder in list(package_copy.glob("centroidal/**/")):
        (folder / "__pycache__").touch()
    blocked = str(package_copy / "centroidal/__pycache__")
    script = "import centroidal; print(centroidal.kmeans([[1], [2], [9]], 2).inertia)"
    settings = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), blocked)
    assert run_python(script, PYTHONPATH=str(package_copy), **settings) == "0.5"
    assert not list(package_copy.rglob("*.nbc"))


@pytest.mark.usefixtures("eager_threads")
def test_fits_from_several_threads_at_once():
    X = np.random.default_rng(0).normal(size=(20_000, 8))

    def fit(seed):
        return centroidal.kmeans(X, 16, random_state=seed, max_iter=20, n_threads=3).inertia

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(fit, range(8))) == [fit(seed) for seed in range(8)]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork here")
def test_fits_on_all_threads_after_a_fork(run_python):
    script = """
        import multiprocessing, threading, numpy as np, centroidal
        X = np.random.default_rng(0).normal(size=(100_000, 8))
        def fit(seed):
            result = centroidal.kmeans(X, 16, random_state=seed, max_iter=5, n_threads=2)
            return result.inertia, [t.name for t in threading.enumerate()].count("centroidal")
        wanted = fit(0)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(pool.apply_async(fit, [0]).get(120) == wanted, wanted[1])
    """
    assert run_python(script) == "True 1"


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
def test_ctrl_c_ends_a_fit_and_the_next_one_works():
    script = """if True:
        import signal, numpy as np, centroidal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        X = np.random.default_rng(0).random((200_000, 8))
        before = centroidal.kmeans(X, 20, init=X[:20], max_iter=9).inertia
        def start(X, k, random_state):
            print(flush=True)
            return X[:k]
        try:
            centroidal.kmeans(X, 5000, init=start, n_init=10**6)
        except KeyboardInterrupt:
            print(centroidal.kmeans(X, 20, init=X[:20], max_iter=9).inertia == before)
    """
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.stdout.read().strip() == b"True"


@pytest.mark.usefixtures("eager_threads")
def test_fits_where_no_thread_may_start(monkeypatch):
    def refuse(_):
        raise RuntimeError("can't create new thread at interpreter shutdown")

    X = np.random.default_rng(0).normal(size=(5000, 8))
    alone = centroidal.kmeans(X, 8, init=X[:8], search="none", n_threads=1)
    monkeypatch.setattr(threads, "_pool", threads._Pool())
    monkeypatch.setattr(threads.threading.Thread, "start", refuse)
    assert centroidal.kmeans(X, 8, init=X[:8], search="none", n_threads=3).inertia == alone.inertia
    assert threads._pool._calls.empty()


def test_long_work_returns_to_python_between_rounds():
    rounds = Team(1).run(lambda queue, _: queue[:2].tolist(), 10, threads._WORK_PER_CALL // 4)
    assert rounds == [[0, 4], [4, 8], [8, 10]]


def test_thread_count_honours_omp_num_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "5,2")
    assert (Team().size, Team(3).size) == (5, 3)
    monkeypatch.setenv("OMP_NUM_THREADS", "")
    assert 1 <= Team().size <= os.cpu_count()
