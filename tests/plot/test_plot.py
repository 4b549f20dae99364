import io

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
import scipy.cluster.hierarchy
import scipy.sparse
from matplotlib import pyplot
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from centroidal import KMeans, choose_k, kmeans, plot
from centroidal.plot.plane import plane_of
from centroidal.plot.style import MUTED, color, literal

mpl.use("agg")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


def blobs(n_rows=150, n_features=2):
    random = np.random.default_rng(0)
    truth = np.arange(n_rows) % 3
    return 6 * np.eye(3, n_features)[truth] + random.normal(size=(n_rows, n_features)), truth


def drawn(ax):
    ax.figure.savefig(io.BytesIO(), format="png")
    return ax


def test_every_row_is_drawn_at_its_place_in_its_clusters_colour():
    X, _ = blobs()
    fit = kmeans(X, 3, trim=0.05, random_state=0)
    points, centers = drawn(plot.clusters(X, fit)).collections
    shown = zip(map(tuple, points.get_offsets().data), points.get_facecolors(), strict=True)
    assert {place: to_hex(face) for place, face in shown} == {
        tuple(row): color(label) for row, label in zip(X, fit.labels, strict=True)
    }
    np.testing.assert_array_equal(centers.get_offsets(), fit.cluster_centers)


def test_frames_estimators_sparse_rows_and_given_axes():
    X, _ = blobs()
    model, ax = KMeans(3, random_state=0).fit(X), Figure().add_subplot()
    assert plot.clusters(pd.DataFrame(X, columns=["age", "income"]), model, ax=ax) is ax
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("age", "income")
    assert not pyplot.get_fignums()
    sparse = plot.clusters(scipy.sparse.coo_array(X), model)
    for ours, theirs in zip(sparse.collections, ax.collections, strict=True):
        np.testing.assert_array_equal(ours.get_offsets(), theirs.get_offsets())


def test_one_feature_is_drawn_against_the_cluster():
    X, truth = blobs(n_features=1)
    points = plot.clusters(X, truth).collections[0].get_offsets().data
    assert sorted(zip(*points.round(0).T, strict=True)) == sorted(
        zip(X[:, 0].round(), truth, strict=True)
    )


@pytest.mark.parametrize("n_features", [3, 200])
def test_wide_rows_go_on_their_principal_components(n_features):
    X = blobs(300, n_features)[0] * np.r_[2, np.ones(n_features - 1)] + 1e9
    plane = plane_of(X, [f"x{i}" for i in range(n_features)])
    _, singular, directions = np.linalg.svd(X - X.mean(axis=0))
    np.testing.assert_allclose(np.abs(directions[:2] @ plane.directions), np.eye(2), atol=0.02)
    assert f"({singular[0] ** 2 / np.square(singular).sum():.0%} of" in plane.titles[0]
    assert "higher x0" in plane.titles[0]


def test_a_sample_says_so_and_keeps_a_rare_cluster():
    X, labels = blobs(60_000)
    labels[:4] = 3
    ax = plot.clusters(X, labels, max_points=500)
    faces = [to_hex(face) for face in ax.collections[0].get_facecolors()]
    assert 400 < len(faces) < 600
    assert faces.count(color(3)) == 4
    assert ax.get_title("right") == f"a sample of {len(faces)} of the 60,000 rows"


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda X, y: plot.clusters(X, y[1:]), "150 rows"),
        (lambda X, y: plot.clusters(X, y / 2), "whole numbers"),
        (lambda X, y: plot.clusters(X[:, 0], y), "rows and columns"),
        (lambda X, y: plot.clusters(X * np.nan, y), "NaN"),
        (lambda X, y: plot.clusters(X, y, np.eye(3)), "2 features"),
        (lambda X, y: plot.clusters(X, y, feature_names=["a"]), "feature_names"),
        (lambda X, y: plot.iterations(X, 151), "n_clusters"),
        (lambda X, y: plot.iterations(X, 3, init="best"), "init"),
        (lambda X, y: plot.dendrogram(X), "linkage matrix"),
        (lambda X, y: plot.inertia(X), "history"),
    ],
)
def test_bad_input_is_named(draw, message):
    with pytest.raises(ValueError, match=message):
        draw(*blobs())


@pytest.mark.filterwarnings("error:Glyph")
def test_names_are_not_formulas_and_chinese_finds_a_font():
    X, truth = blobs()
    has_font = len(literal()["fontfamily"]) > len(mpl.rcParams["font.family"])
    names = [r"$\bad{ in US$", "食品" if has_font else "food"]
    assert drawn(plot.clusters(X, truth, feature_names=names)).get_xlabel() == names[0]
    ticks = drawn(plot.profiles(np.eye(2), feature_names=names)).get_yticklabels()
    assert [tick.get_text() for tick in ticks] == names


@pytest.mark.parametrize("n_panels", [1, 2, 4, 40])
def test_iterations_trace_the_textbook_loop(n_panels):
    X = np.random.default_rng(1).random((200, 2))
    path = [X[:4]]
    while len(path) < 2 or not np.array_equal(path[-1], path[-2]):
        labels = np.square(X[:, None] - path[-1]).sum(axis=2).argmin(axis=1)
        path.append(np.array([X[labels == cluster].mean(axis=0) for cluster in range(4)]))
    path.pop()
    axes = plot.iterations(X, 4, init=X[:4], axes=Figure().subplots(1, n_panels))
    steps = [len(ax.lines[0].get_xydata()) - 1 for ax in axes]
    assert steps == sorted(set(steps))
    assert len(steps) == min(n_panels, len(path))
    trails = np.stack([line.get_xydata() for line in axes[-1].lines], axis=1)
    np.testing.assert_allclose(trails, path)
    assert axes[-1].get_title().endswith("converged")


def test_iterations_cut_short_do_not_claim_to_converge():
    axes = plot.iterations(np.random.default_rng(1).random((200, 5)), 4, max_iter=2)
    assert len(axes) == 3
    assert "converged" not in drawn(axes[-1]).get_title()


def test_the_curves_show_the_numbers_of_the_fit():
    X, _ = blobs()
    choice = choose_k(X)
    axes = plot.choice(choice)
    np.testing.assert_array_equal(axes[1].lines[0].get_ydata(), choice.table["sse"])
    assert [ax.lines[-1].get_xdata().tolist() for ax in axes] == [[3]] * 5

    fit = kmeans(np.random.default_rng(0).random((500, 2)), 20, random_state=0)
    lloyd, search = plot.inertia(fit).lines
    np.testing.assert_array_equal(lloyd.get_ydata(), fit.inertia_history[: fit.n_iter])
    assert search.get_ydata()[-1] == fit.inertia

    curve, eps = plot.neighbor_distances([3, 1, 2, 4], 2.5).lines
    assert curve.get_xydata().tolist() == [[25, 1], [50, 2], [75, 3], [100, 4]]
    assert eps.get_ydata() == [2.5, 2.5]
    assert [bar.get_height() for bar in plot.stability([0.9, 0.4]).patches] == [0.9, 0.4]


@pytest.mark.parametrize("n_rows", [2, 12, 150])
def test_the_dendrogram_is_scipys_and_is_coloured_by_the_cut(n_rows):
    tree = scipy.cluster.hierarchy.linkage(blobs(n_rows)[0], "ward")
    labels = scipy.cluster.hierarchy.cut_tree(tree, min(3, n_rows))[:, 0]
    ax = drawn(plot.dendrogram(tree, labels, max_leaves=20))
    theirs = scipy.cluster.hierarchy.dendrogram(tree, 20, "lastp", no_plot=True)
    assert [tick.get_text() for tick in ax.get_xticklabels()] == theirs["ivl"]
    (lines,) = ax.collections
    assert {line[1, 1] for line in lines.get_segments()} == {d[1] for d in theirs["dcoord"]}
    assert set(map(to_hex, lines.get_colors())) == {MUTED, *map(color, labels)}
