import os
import subprocess
import sys
import textwrap

import pytest

from centroidal.runtime import threads

pytest_plugins = ["compiled"]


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
