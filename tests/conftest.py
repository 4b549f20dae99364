import os
import subprocess
import sys
import textwrap
from collections import Counter

import pytest

from centroidal.runtime import threads

pytest_plugins = ["compiled"]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Every fifth case, so that parameters with two, three or four values all come up."""
    seen = Counter()
    for item in items:
        if item.get_closest_marker("sampled"):
            if seen[item.function] % 5:
                item.add_marker("slow")
            seen[item.function] += 1


@pytest.fixture
def eager_threads(monkeypatch):
    """Share out even small work, in small claims and several calls."""
    monkeypatch.setattr(threads, "_WORK_PER_THREAD", 100)
    monkeypatch.setattr(threads, "_WORK_PER_CLAIM", 100)
    monkeypatch.setattr(threads, "_WORK_PER_CALL", 100_000)


@pytest.fixture
def run_python():
    """Run a script in a new process and give what it printed."""

    def run(script, **environment):
        command = [sys.executable, "-c", textwrap.dedent(script)]
        done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run
