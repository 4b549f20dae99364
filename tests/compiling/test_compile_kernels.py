"""After `centroidal compile`, no public call compiles. `tests/compiled.py` does the watching."""

import importlib
import pkgutil
import warnings

import numpy as np
import pytest
from scipy import sparse

import centroidal
from centroidal.cli import main
from centroidal.compiling import kernels
from centroidal.runtime.cache import entry_prefix
from centroidal.runtime.host import HAS_DOT_INSTRUCTION, PROCESSOR
from centroidal.runtime.target import Kernel


@pytest.fixture
def routed(request):
    if request.config.routed is None:
        pytest.skip("needs --compiled, as in make test")
    return request.config.routed


@pytest.mark.skipif(not HAS_DOT_INSTRUCTION, reason="some kernels are only for 8-bit dot products")
def test_the_routes_reach_every_kernel(routed):
    modules = pkgutil.walk_packages(centroidal.__path__, "centroidal.")
    declared = {
        value
        for module in modules
        if not module.name.endswith("__main__")
        for value in vars(importlib.import_module(module.name)).values()
        if isinstance(value, Kernel)
    }
    assert len(declared) > 50
    # One that other kernels call is inlined there, and needs no entry of its own.
    called = {name for kernel in declared for name in kernel.py_func.__code__.co_names}
    assert not [
        f"{kernel.__module__}.{kernel.__name__}"
        for kernel in declared
        if kernel.__name__ not in called
        and not any(name.startswith(entry_prefix(kernel.py_func)) for name in routed)
    ]


def draw_rows(random, n_rows, n_features, is_sparse):
    X = random.normal(size=(n_rows, n_features)) + 3 * random.integers(3, size=(n_rows, 1))
    X = X.astype(random.choice(["f4", "f8", "i4"]), order=random.choice(["C", "F"]))
    X[:, 0] += X[:, 0] == 0
    X.flags.writeable = random.random() < 0.5
    if not is_sparse:
        return X
    X, index = sparse.csr_array(X), random.choice(["i4", "i8"])
    X.indices, X.indptr = X.indices.astype(index), X.indptr.astype(index)
    return X


@pytest.mark.usefixtures("routed")
@pytest.mark.parametrize("seed", range(40))
def test_calls_on_drawn_shapes_need_no_other_kernel(seed):
    random = np.random.default_rng(seed)
    n_features = int(2 ** random.uniform(0, 10))
    n_rows = int(2 ** random.uniform(4, np.log2(100_000 / n_features)))
    k, is_sparse = int(2 ** random.uniform(1, np.log2(min(n_rows / 4, 300)))), seed % 4 == 0
    metric = random.choice(["euclidean", "cosine", *["manhattan"] * (not is_sparse)])
    X = draw_rows(random, n_rows, n_features, is_sparse)
    new = draw_rows(random, int(2 ** random.uniform(0, 10)), n_features, is_sparse)
    weights = random.random(n_rows) if seed % 3 == 0 else None
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        for model in (
            centroidal.KMeans(k, metric=metric, max_iter=20, random_state=0),
            centroidal.MiniBatchKMeans(k, max_iter=2, random_state=0),
        ):
            model.fit(X, sample_weight=weights)
            assert len(model.predict(new)) == len(model.transform(new)) == new.shape[0]
            assert model.score(new) <= 0
        few = X[:200]
        centroidal.KMedoids(2, metric=metric).fit(few).predict(new)
        centroidal.DBSCAN(random.uniform(0.1, 2) * n_features**0.5, metric=metric).fit(few)
        centroidal.linkage(few, random.choice(["single", "average"]), metric)
        centroidal.silhouette_score(few, np.arange(few.shape[0]) % 2, metric=metric)


def test_a_kernel_that_the_routes_miss_is_named(run_python, request):
    script = f"""
        import sys, pytest, centroidal
        sys.path.append({str(request.config.rootpath / "tests")!r})
        from compiled import watch_kernels
        missed = watch_kernels([], pytest.MonkeyPatch())
        centroidal.linkage([[0.0], [1.0]], "average")
        print(missed[0])
    """
    assert run_python(script).startswith("centroidal.geometry.values._largest_magnitude(Array(")


SCAN = """
    from functools import partial
    import numpy as np
    from centroidal.compiling.kernels import fill_cache
    from centroidal.geometry.values import check_matrix
    from centroidal.runtime.cache import compile_again
    from centroidal.runtime.jit import announce_compiling
    from centroidal.runtime.processors import CLASSES
    from centroidal.runtime.threads import Team
    scan = partial(check_matrix, np.full((9, 2), -3.0), "X", Team(1))
"""


@pytest.mark.slow
def test_a_script_without_a_main_guard_fills_the_cache(run_python, tmp_path):
    script = tmp_path / "script.py"
    ending = """
    print(len(fill_cache([scan, scan], 2)))
    with announce_compiling(lambda: print("compiling")):
        print(scan()[1])
    """
    script.write_text(f"if True:{SCAN}{ending}")
    run = f"import runpy; runpy.run_path({str(script)!r}, run_name='__main__')"
    assert run_python(run, NUMBA_CACHE_DIR=str(tmp_path)).split() == ["1", "3.0"]


@pytest.mark.slow
@pytest.mark.skipif(not PROCESSOR.has("+avx512f"), reason="this processor may not run AVX2")
def test_entries_are_compiled_again_for_another_class(run_python, tmp_path):
    from centroidal.runtime.processors import CLASSES

    build = """
    own = fill_cache([scan], 1)
    other = fill_cache([partial(compile_again, *own)], 1, CLASSES["avx2"].environment)
    print(len({*own, *other}))
    """
    use = """
    with announce_compiling(lambda: print("compiling")):
        print(scan()[1])
    """
    assert run_python(SCAN + build, NUMBA_CACHE_DIR=str(tmp_path)) == "2"
    settings = {"NUMBA_CACHE_DIR": str(tmp_path), **CLASSES["avx2"].environment}
    assert run_python(SCAN + use, **settings) == "3.0"


def unsaved():
    kernels.ENTRIES["entry"] = None


def test_the_command_says_where_the_kernels_are(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(kernels, "fill_cache", lambda _, n_jobs: [tmp_path / "a"] * n_jobs)
    assert main(["compile", "--jobs", "3"]) == 0
    assert capsys.readouterr().out == f"3 compiled kernels in {tmp_path}.\n"


def test_the_command_fails_if_nothing_can_be_saved(monkeypatch, capsys):
    monkeypatch.setattr(kernels, "ROUTES", [unsaved])
    assert main(["compile", "--jobs", "1"]) == 1
    assert "Set NUMBA_CACHE_DIR to a writable folder" in capsys.readouterr().err


@pytest.mark.parametrize("n_jobs", [0, -2, 1.5, "all"])
def test_a_bad_number_of_jobs_is_refused(n_jobs):
    with pytest.raises(ValueError, match="n_jobs must be a positive integer"):
        centroidal.compile_kernels(n_jobs)
