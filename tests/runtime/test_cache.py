"""The kernel cache where Numba's settings or the installation are unusual."""

import shutil
from pathlib import Path

import pytest

import centroidal

SCAN = """
    import numpy as np
    from centroidal.geometry.checking import check_rows
    from centroidal.runtime.jit import announce_compiling
    from centroidal.runtime.threads import Team
    {}
    with announce_compiling(lambda: print("compiling")):
        print(check_rows(np.full((99, 2), -3.0), Team()).magnitude)
"""


@pytest.fixture
def installed(tmp_path):
    source, folder = Path(centroidal.__file__).parent, tmp_path / "site"
    shutil.copytree(source, folder / "centroidal", ignore=shutil.ignore_patterns("__pycache__"))
    return folder


def test_a_process_that_outlives_an_upgrade_leaves_no_stale_code(run_python, installed):
    simd = f"__import__('pathlib').Path({str(installed / 'centroidal/runtime/simd.py')!r})"
    upgrade = f"""{simd}.write_text({simd}.read_text().replace('"fabs"', '"rint"'))"""
    assert run_python(SCAN.format(upgrade), PYTHONPATH=str(installed)).endswith("3.0")
    assert run_python(SCAN.format(""), PYTHONPATH=str(installed)).split() == ["compiling", "0.0"]


def test_code_for_debugging_is_kept_apart(run_python, tmp_path):
    for settings in ({"NUMBA_BOUNDSCHECK": "1"}, {}):
        printed = run_python(SCAN.format(""), NUMBA_CACHE_DIR=str(tmp_path), **settings)
        assert printed.split() == ["compiling", "3.0"]


def test_runs_from_a_zip_file(run_python, installed, tmp_path):
    archive = shutil.make_archive(tmp_path / "package", "zip", installed)
    printed = run_python(SCAN.format(""), PYTHONPATH=archive, XDG_CACHE_HOME=str(tmp_path))
    assert printed.split() == ["compiling", "3.0"]


def test_a_disabled_compiler_is_named(run_python):
    with pytest.raises(AssertionError, match=r"ImportError: .*Unset NUMBA_DISABLE_JIT"):
        run_python(SCAN.format(""), NUMBA_DISABLE_JIT="1")


KERNELS = """
from typing import NamedTuple
from centroidal.runtime.jit import generic, inline, kernel, overrides
STEP = 1
class Base(NamedTuple):
    x: int
class Other(Base):
    pass
@generic
def read(pair): return pair.x
@overrides(read, Other)
def _read(pair): return pair.x + 100
@inline
def callee(x): return x + STEP
@kernel
def caller(pair): return callee(read(pair))
@kernel
def bystander(pair): return 2 * pair.x
"""
CALLS = """
    from edited import *
    from centroidal.runtime.jit import announce_compiling
    for function, pair in (caller, Base(1)), (caller, Other(1)), (bystander, Base(1)):
        with announce_compiling(lambda: print(end="new:")):
            print(function(pair))
"""


def test_an_edit_recompiles_the_callers_and_nothing_else(run_python, tmp_path):
    source = KERNELS
    for old, new, printed in [
        ("", "", "new:2 new:102 new:2"),
        ("STEP = 1", "# A comment.\nSTEP = 3", "new:4 new:104 2"),
        ("x + STEP", "x - STEP", "new:-2 new:98 2"),
        ("+ 100", "+ 20", "-2 new:18 2"),
    ]:
        (tmp_path / "edited.py").write_text(source := source.replace(old, new))
        settings = {"PYTHONPATH": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"}
        assert run_python(CALLS, **settings).split() == printed.split()
    assert len(list(tmp_path.rglob("*.nbc"))) == 3
