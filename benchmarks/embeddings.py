"""Time against SSE for many centres, labels included, and the recall of an IVF index on them.

python benchmarks/embeddings.py [WORKLOAD ...]; "million" runs only if it is named.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from sentences import sentence_embeddings
from speed import environment_for
from timing import once
from workloads import correlated_vectors

N_QUERIES, PROBED_SHARE, LONG = 1000, 64, 5  # The last is in seconds; longer fits run once.
WORKLOADS = {
    "topics-256": (lambda: correlated_vectors(500_000 + N_QUERIES, 128), 256),
    "cloud-256": (lambda: correlated_vectors(500_000 + N_QUERIES, 128, n_topics=1), 256),
    "sentences-256": (sentence_embeddings, 256),
    "sentences-2048": (sentence_embeddings, 2048),
    "topics-4096": (lambda: correlated_vectors(300_000 + N_QUERIES, 256), 4096),
    "cloud-4096": (lambda: correlated_vectors(300_000 + N_QUERIES, 256, n_topics=1), 4096),
    "million": (lambda: correlated_vectors(1_000_000 + N_QUERIES, 384), 16_384),
}
# The first of each library is its default.
SETTINGS = {
    "faiss": ({}, {"niter": 8}, {"niter": 2}),
    "superkmeans": ({}, {"hierarchical": False}, {"quantizer": "sq8"}),
    "centroidal": ({}, {"search": "fast"}),
}


def fit(library, options, X, k):
    if library == "faiss":
        import faiss

        model = faiss.Kmeans(X.shape[1], k, min_points_per_centroid=1, **options)
        model.train(X)
        return model.centroids, model.index.search(X, 1)[1].ravel()
    if library == "superkmeans":
        from superkmeans import SuperKMeans

        centers = (model := SuperKMeans(k, X.shape[1], **options)).train(X)
        return centers, model.assign(X, centers)
    from centroidal import kmeans

    result = kmeans(X, k, random_state=0, **options)
    return result.cluster_centers, result.labels


def time_one(folder, library, options, k):
    X = np.load(folder / "rows.npy")
    fit(library, options, X[:20_000], 300)  # Imports, and ours loads its kernels.
    seconds, (centers, labels) = once(fit, library, options, X, k)
    if seconds < LONG:
        seconds = min(seconds, *(once(fit, library, options, X, k)[0] for _ in range(2)))
    np.savez(folder / "found.npz", seconds=seconds, centers=centers, labels=labels)


def recall(X, queries, truth, centers, labels):
    """At 10, probing one list in 64; and the share of the rows that those lists hold."""
    import faiss
    from faiss.contrib.ivf_tools import add_preassigned

    (quantizer := faiss.IndexFlatL2(X.shape[1])).add(centers)
    index = faiss.IndexIVFFlat(quantizer, X.shape[1], len(centers))
    add_preassigned(index, X, labels.astype(np.int64))
    index.nprobe = len(centers) // PROBED_SHARE
    found, probed = index.search(queries, 10)[1], quantizer.search(queries, index.nprobe)[1]
    scanned = np.bincount(labels, minlength=len(centers))[probed].sum(axis=1).mean() / len(X)
    return (found[:, :, None] == truth[:, None]).any(axis=2).mean(), scanned


def curve(name, folder):
    import faiss

    make, k = WORKLOADS[name]
    queries, X = np.split(make(), [N_QUERIES])
    np.save(folder / "rows.npy", X)
    truth, points = faiss.knn(queries, X, 10)[1], []
    for library, settings in SETTINGS.items():
        for options in settings[: 1 if name == "million" and library != "centroidal" else None]:
            job = json.dumps([str(folder), library, options, k])
            subprocess.run(
                [sys.executable, __file__, job], env=environment_for(library), check=True
            )
            seconds, centers, labels = np.load(folder / "found.npz").values()
            parts = zip(np.array_split(X, 100), np.array_split(labels, 100), strict=True)
            sse = sum(np.square(rows - centers[own]).sum(dtype=float) for rows, own in parts)
            points.append((library, float(seconds), sse))
            share, scanned = recall(X, queries, truth, centers, labels)
            print(
                f"{name} {X.shape} {library} {options or 'default'}: {seconds:.2f} s, "
                f"SSE {sse / points[0][2] - 1:+.2%}, recall {share:.3f} of {scanned:.2%} scanned",
                flush=True,
            )
    return [(library, seconds, 100 * (sse / points[0][2] - 1)) for library, seconds, sse in points]


def draw(curves, path):
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator, NullLocator

    n_rows = -(-len(curves) // 3)
    figure = Figure((12, 3 * n_rows), layout="constrained")
    for at, (name, points) in enumerate(curves.items(), start=1):
        ax = figure.add_subplot(n_rows, 3, at, title=name, xscale="log", xlabel="seconds")
        ax.set_ylabel("SSE over faiss's default, %")
        ax.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_locator=NullLocator())
        ax.xaxis.set_major_formatter("{x:g}")
        ax.axhline(0, color="#c5ccd3", linewidth=1)
        for library in SETTINGS:
            own = [point[1:] for point in points if point[0] == library]
            (line,) = ax.plot(*zip(*sorted(own), strict=True), ".-", label=library)
            ax.plot(*own[0], "o", color=line.get_color(), markersize=9)
    figure.legend(
        *ax.get_legend_handles_labels(), loc="outside right", title="large dots: defaults"
    )
    figure.savefig(path, dpi=90)


if __name__ == "__main__" and sys.argv[-1].startswith("["):
    where, *task = json.loads(sys.argv[-1])
    time_one(Path(where), *task)
elif __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        names = sys.argv[1:] or [*WORKLOADS][:-1]
        found = {name: curve(name, Path(scratch)) for name in names}
    if not sys.argv[1:]:
        draw(found, Path(__file__).parent.parent / "docs/images/embeddings.png")
