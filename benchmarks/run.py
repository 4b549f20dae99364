"""Run the benchmarks behind docs/benchmarks.md, with every peer at its best.

python benchmarks/run.py ["SCRIPT [ARGUMENT ...]" ...]
"""

import subprocess
import sys
from functools import partial
from pathlib import Path

from speed import environment_for
from timing import once

RUNS = (
    "automatic",
    "segments",
    "defaults",
    "methods",
    "methods tenfold",
    "speed",
    "corners",
    "limits",
    "footprint",
    "embeddings",
    "nearest",
    "univariate",
    "constrained",
    "quality",
    "choosing",
    "scale",
    "variants",
    "mixtures",
    "medoids",
    "hierarchies",
    "hdbscans",
    "density",
    "rules",
    "quantize",
)

if __name__ == "__main__":
    failed, run = [], partial(subprocess.run, env=environment_for("faiss"))
    for line in sys.argv[1:] or RUNS:
        name, *arguments = line.split()
        print(f"\n## {line}", flush=True)
        script = Path(__file__).with_name(f"{name}.py")
        seconds, done = once(run, [sys.executable, script, *arguments])
        print(f"({seconds:.0f} s)", flush=True)
        failed += [line] * bool(done.returncode)
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)
