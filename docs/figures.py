"""Draw the manual's figures: `python docs/figures.py`."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn import datasets
from sklearn.metrics import adjusted_rand_score

from centroidal import HDBSCAN, GaussianMixture, kmeans, plot
from centroidal.density.dbscan import dbscan
from centroidal.hierarchy.cutting import cut
from centroidal.hierarchy.linkage import linkage

IMAGES = Path(__file__).parent / "images"

METHODS = {
    "k-means": lambda X, k, eps: kmeans(X, k, random_state=0).labels,
    "mixture": lambda X, k, eps: GaussianMixture(k, random_state=0).fit_predict(X),
    "Ward": lambda X, k, eps: cut(linkage(X, "ward"), k),
    "average linkage": lambda X, k, eps: cut(linkage(X, "average"), k),
    "single linkage": lambda X, k, eps: cut(linkage(X, "single"), k),
    "DBSCAN": lambda X, k, eps: dbscan(X, eps).labels,
    "HDBSCAN": lambda X, k, eps: HDBSCAN(15).fit_predict(X),
}
EPS = {"round, touching": 0.5, "long and thin": 1.3, "rings": 0.13, "moons in noise": 0.12}


def shapes():
    """Each shape's rows and true clusters, with -1 for noise."""
    spots = [(0, 0), (4.5, 0), (2.2, 4)]
    bands, band = datasets.make_blobs(600, centers=[(0, 0), (0, 3), (0, 6)], random_state=0)
    moons, moon = datasets.make_moons(600, noise=0.05, random_state=0)
    noise = np.random.default_rng(0).uniform((-1.5, -1), (2.5, 1.5), (50, 2))
    lines = np.column_stack([5 * bands[:, 0], 3 * band + 0.25 * (bands[:, 1] - 3 * band)])
    return {
        "round, touching": datasets.make_blobs(600, centers=spots, random_state=0),
        "long and thin": (lines @ [[0.8, 0.6], [-0.6, 0.8]], band),
        "rings": datasets.make_circles(600, noise=0.04, factor=0.5, random_state=0),
        "moons in noise": (np.vstack([moons, noise]), np.append(moon, [-1] * len(noise))),
    }


def draw_shapes():
    sets = shapes()
    figure = Figure((2 * len(METHODS), 7.6), layout="constrained")
    grid = figure.subplots(len(sets), len(METHODS))
    for axes, (shape, (X, truth)) in zip(grid, sets.items(), strict=True):
        for ax, method in zip(axes, METHODS.values(), strict=True):
            labels = method(X, truth.max() + 1, EPS[shape])
            plot.clusters(X, labels, ax=ax).collections[0].set_sizes([7])
            score = adjusted_rand_score(truth[truth >= 0], labels[truth >= 0])
            ax.set(xticks=[], yticks=[], ylabel="")
            ax.set_xlabel(f"{score:z.2f}", weight="bold" if score >= 0.9 else "normal")
            ax.spines[:].set_color("#c5ccd3")
        axes[0].set_ylabel(shape, size="large")
    for ax, name in zip(grid[0], METHODS, strict=True):
        ax.set_title(name)
    figure.savefig(IMAGES / "shapes.png", dpi=90)


def draw_iterations():
    X, _ = datasets.make_blobs(400, centers=[(0, 0), (5, 1), (2, 5), (7, 6)], random_state=0)
    figure = Figure((12.5, 3.1), layout="constrained")
    plot.iterations(X, 4, feature_names=["x", "y"], axes=figure.subplots(1, 4, sharey=True))
    figure.savefig(IMAGES / "iterations.png", dpi=80)


if __name__ == "__main__":
    IMAGES.mkdir(exist_ok=True)
    draw_shapes()
    draw_iterations()
