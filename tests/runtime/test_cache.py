"""The kernel cache where Numba's settings or the installation are unusual."""

import shutil
from pathlib import Path

import numba
import pytest

import centroidal
from centroidal.runtime.cache import entry_name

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


@pytest.mark.slow
def test_a_process_that_outlives_an_upgrade_leaves_no_stale_code(run_python, installed):
    simd = f"__import__('pathlib').Path({str(installed / 'centroidal/runtime/simd.py')!r})"
    upgrade = f"""{simd}.write_text({simd}.read_text().replace('"fabs"', '"rint"'))"""
    assert run_python(SCAN.format(upgrade), PYTHONPATH=str(installed)).endswith("3.0")
    assert run_python(SCAN.format(""), PYTHONPATH=str(installed)).split() == ["compiling", "0.0"]


@pytest.mark.slow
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


def scan(run_python, installed, **settings):
    home = installed.parent / "home"
    settings = {"HOME": str(home), "XDG_CACHE_HOME": "", "NUMBA_CACHE_DIR": "", **settings}
    return run_python(SCAN.format(""), PYTHONPATH=str(installed), **settings).split()


@pytest.mark.slow
def test_shipped_kernels_survive_a_move_and_serve_only_their_class(run_python, installed, tmp_path):
    assert scan(run_python, installed) == ["compiling", "3.0"]
    (installed / "centroidal/__pycache__").rename(installed / "centroidal/kernels")
    moved, elsewhere = installed.rename(tmp_path / "moved"), str(tmp_path / "cache")
    assert scan(run_python, moved, NUMBA_CACHE_DIR=elsewhere) == ["3.0"]
    assert scan(run_python, moved, NUMBA_CPU_NAME="generic") == ["compiling", "3.0"]


@pytest.mark.slow
def test_a_read_only_cache_is_read_and_added_to_elsewhere(run_python, installed, tmp_path):
    # Permissions do not bind the superuser, so the refusal is imitated.
    refusing = f"""
    import os, pathlib
    write, access = pathlib.Path.write_bytes, os.access
    inside = lambda path: str(path).startswith({str(installed)!r})
    pathlib.Path.write_bytes = lambda path, data: write(path / "no" if inside(path) else path, data)
    os.access = lambda path, mode: not inside(path) and access(path, mode)
    """
    more = "\n    check_rows(np.ones((2, 2), np.float32), Team())"
    scan(run_python, installed)
    for folder in ("", str(tmp_path / "cache")):
        settings = {"PYTHONPATH": str(installed), "NUMBA_CACHE_DIR": folder}
        settings |= {
            "HOME": folder or str(tmp_path / "home"),
            "XDG_CACHE_HOME": str(tmp_path / "x"),
        }
        assert run_python(SCAN.format(refusing) + more, **settings) == "3.0"
    assert len(list(installed.rglob("*.nbc"))) == 1
    assert len(list(tmp_path.rglob("*.nbc"))) == 2


def test_paths_fit_windows():
    def function():
        pass

    function.__name__ *= 20
    # As long as the folder of a package that Python from the Microsoft Store installs.
    site = (
        r"C:\Users\a-name-of-20-letters\AppData\Local\Packages\PythonSoftwareFoundation.Python.3.13_"
        r"qbz5n2kfra8p0\LocalCache\local-packages\Python313\site-packages"
    )
    assert len(rf"{site}\centroidal\__pycache__\{entry_name(function, ())}") < 260 - 30


def test_each_minor_version_of_numba_has_its_own_entries(monkeypatch):
    name = entry_name(scan, ())
    monkeypatch.setattr(numba, "version_info", numba.version_info._replace(short=(0, 1)))
    assert entry_name(scan, ()) != name
