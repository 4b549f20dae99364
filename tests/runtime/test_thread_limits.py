"""threadpoolctl's limits."""

import threading

import pytest
from threadpoolctl import threadpool_limits

from centroidal.runtime.threads import Team


@pytest.fixture(autouse=True)
def _five_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "5")


@pytest.mark.parametrize("user_api", [None, "openmp"])
def test_a_limit_caps_the_default_while_it_lasts(user_api, monkeypatch):
    with threadpool_limits(3, user_api):
        with threadpool_limits(1, user_api):
            assert (Team().size, Team(-1).size, Team(4).size) == (1, 1, 4)
        assert Team().size == 3
    assert Team().size == 5
    monkeypatch.setenv("OMP_NUM_THREADS", "7")
    assert Team().size == 7


def test_a_limit_on_blas_or_in_another_thread_is_not_ours():
    with threadpool_limits(1, "blas"):
        assert Team().size == 5
    other = threading.Thread(target=threadpool_limits, args=(1, "openmp"))
    other.start()
    other.join()
    assert Team().size == 5


def test_functions_obey_a_limit_without_scikit_learn(run_python):
    script = """
        import sys, threading, numpy as np
        from centroidal import kmeans
        from threadpoolctl import threadpool_limits
        X = np.random.default_rng(0).normal(size=(20_000, 16))
        with threadpool_limits(1, "openmp"):
            kmeans(X, 8, max_iter=2, search="none")
        print("sklearn" in sys.modules, threading.active_count())
        kmeans(X, 8, max_iter=2, search="none")
        print(threading.active_count() > 1)
    """
    assert run_python(script).split() == ["False", "1", "True"]
