"""Run the benchmarks behind docs/benchmarks.md, with every peer at its best.

python benchmarks/run.py ["SCRIPT [ARGUMENT ...]" ...]
"""

import subprocess
import sys
from functools import partial
from pathlib import Path

from speed import environment_for
from timing import once

# The scripts have more cases and take more draws than an hour has room for.
RUNS = (
    "automatic",
    "segments",
    "defaults fit 7 30",
    "defaults predict transform score partial_fit 7 10",
    "methods 7",
    "methods tenfold 7",
    "speed",
    "corners",
    "limits",
    "footprint",
    "embeddings",
    "nearest",
    "univariate",
    "constrained blobs territories digits million",
    "quality",
    "choosing",
    "scale",
    "variants",
    "mixtures iterations predict_proba likelihood classes 7 12",
    "medoids small digits blobs sparse",
    "hierarchies average ward pairwise-median",
    "hdbscans 500k-2 100k-5 10k-384 --peers fast_hdbscan quitefastmst scikit-learn",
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
