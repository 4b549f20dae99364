"""`pytest --compiled` fills the cache first, and fails a public call that needs any other kernel.

It compares with what the routes use, not with what is on disk, so a warm cache hides nothing.
"""

import sys
import threading
import traceback

import pytest

import centroidal
from centroidal.runtime.cache import entry_name
from centroidal.runtime.target import Kernel

PUBLIC = (
    *(f"centroidal.{home}" for home in centroidal._HOMES.values()),
    *(f"centroidal.{home}" for home in ("cli", "estimators", "plot", "report", "workflows")),
    "centroidal.partition.result",
)


def pytest_addoption(parser):
    parser.addoption("--compiled", action="store_true", help=__doc__.splitlines()[0])


def pytest_configure(config):
    if hasattr(config, "workerinput"):
        config.routed = config.workerinput["routed"]
    elif config.getoption("compiled"):
        config.routed = [file.name for file in centroidal.compile_kernels()]
    else:
        config.routed = None


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node):
    node.workerinput["routed"] = node.config.routed


def in_public_call():
    frames = traceback.walk_stack(sys._current_frames()[threading.main_thread().ident])
    modules = [frame.f_globals.get("__name__", "") for frame, _ in frames]
    ours = [module for module in modules if module.startswith("centroidal.")]
    return bool(ours) and ours[-1].startswith(PUBLIC)


def watch_kernels(routed, monkeypatch):
    """A list that gains a line for each kernel that a public call needs and is not `routed`."""
    missed, compile_kernel = [], Kernel.compile

    def watched(kernel, signature):
        if entry_name(kernel.py_func, signature) not in routed and in_public_call():
            missed.append(f"{kernel.__module__}.{kernel.__name__}{signature}")
        return compile_kernel(kernel, signature)

    monkeypatch.setattr(Kernel, "compile", watched)
    return missed


@pytest.fixture(autouse=True)
def _no_kernel_is_forgotten(request):
    if request.config.routed is None:
        yield
        return
    with pytest.MonkeyPatch.context() as monkeypatch:
        missed = watch_kernels(request.config.routed, monkeypatch)
        yield
    if missed:
        pytest.fail("\n".join(["Add to compiling/routes.py a call that reaches:", *missed]), False)
