"""The parts of an assignment pass, each against what it promises."""

import naive
import numpy as np
import pytest

from centroidal.geometry.assign import elkan as skipping
from centroidal.geometry.assign.assigner import Assigner, nearest_centers
from centroidal.geometry.assign.few_rows import label_few_rows
from centroidal.geometry.checking import EUCLIDEAN, check_rows
from centroidal.geometry.screen import packing as packing_module
from centroidal.geometry.screen.packing import Packing
from centroidal.geometry.screen.tiles import FINE_LEVELS, HALF, UNIT
from centroidal.runtime.host import BYTE_BIAS, BYTE_DOT_LANES
from centroidal.runtime.jit import kernel
from centroidal.runtime.simd import load, store
from centroidal.runtime.squares import least_excesses, transpose
from centroidal.runtime.threads import Team

needs_bytes = pytest.mark.skipif(not BYTE_DOT_LANES, reason="no 8-bit dot product here")


@kernel
def _on_squares(lines, limits, least, columns, count):
    store(least, 0, least_excesses(lines, 0, load(limits, 0, 32)))
    transpose(lines, 16, 32, columns, 0, 16, count)


@pytest.mark.parametrize("count", [1, 7, 16])
def test_squares_reduce_and_transpose(count):
    lines, limits = np.split(np.random.default_rng(count).random((17, 32), np.float32), [16])
    least, columns = np.empty(16, np.float32), np.zeros((16, 16), np.float32)
    _on_squares(lines, limits, least, columns, count)
    np.testing.assert_array_equal(least, (lines - limits).min(axis=1))
    np.testing.assert_array_equal(columns[:count], lines[:, 16:].T[:count])
    assert not columns[count:].any()


@needs_bytes
@pytest.mark.parametrize("d", [32, 33, 70, 130])
def test_words_and_fine_words_add_up_to_the_rows(d):
    X = np.random.default_rng(d).standard_t(3, size=(128, d))
    packing = Packing(check_rows(X, Team()), Team())
    tiles, frame = packing.tiles, packing.frame
    coarse, fine = (
        (words.transpose(0, 2, 1).copy().view(np.uint8) - BYTE_BIAS).view(np.int8).reshape(128, -1)
        for words in (tiles.words, tiles.fine)
    )
    levels = (X - frame.origin) * frame.scale / tiles.terms[:, UNIT].reshape(-1, 1)
    assert np.abs((coarse + fine / FINE_LEVELS)[:, :d] - levels).max() <= 0.51 / FINE_LEVELS
    assert not np.any([coarse[:, d:], fine[:, d:]])


@pytest.mark.slow
@needs_bytes
def test_fine_words_leave_few_rows_to_measure():
    X = np.random.default_rng(0).normal(size=(4000, 96))
    assigner = Assigner(Packing(check_rows(X, Team()), Team()), 50)
    assigner.assign(X[:50] / 4)
    assert assigner.packing.in_bytes
    assert assigner.measured < 0.1 * len(X)
    naive.assert_nearest(X, X[:50] / 4, assigner.labels())


@pytest.mark.sampled
@pytest.mark.parametrize("in_bytes", [False, pytest.param(True, marks=needs_bytes)])
@pytest.mark.parametrize("growth", [0.0, 3.0])
@pytest.mark.parametrize("kind", ["blobs", "uniform", "offset"])
def test_radii_and_gaps_bound_the_true_distances(kind, growth, in_bytes, monkeypatch):
    """With no growth expected, nearly every span has to go round again."""
    monkeypatch.setattr(packing_module, "suits_bytes", lambda _: in_bytes)
    monkeypatch.setattr(skipping, "_GROWTH", growth)
    for seed, d in enumerate([2, 9, 40]):
        random = np.random.default_rng(seed)
        X = naive.awkward_rows(kind, random, 1280, d)
        centers, packing = X[:20].copy(), Packing(check_rows(X, Team()), Team())
        assigner = Assigner(packing, 20)
        assigner.assign(centers)
        assigner.regroup()
        for _ in range(15):
            centers = naive.cluster_totals(X, np.ones(len(X)), centers, assigner.labels())[2]
            assigner.assign(centers)
            naive.assert_nearest(X, centers, assigner.labels())
            bounds, labels = assigner._bounds, assigner.state.labels
            table = np.sqrt(naive.squared_distances(X[packing.tiles.order], centers))
            table, own = table * packing.frame.scale, (np.arange(len(X)), labels)
            assert np.all(table[own] <= bounds.radii + np.repeat(bounds.lags, HALF))
            beyond = table - table[own][:, None]
            beyond[own] = np.inf
            least = beyond.reshape(-1, HALF, 20).min(axis=1)
            assert np.all(bounds.gaps[:, :20] - bounds.lags[:, None] <= np.maximum(least, 0))


@pytest.mark.sampled
@pytest.mark.parametrize("kind", naive.KINDS)
def test_boxes_keep_every_nearest_center(kind):
    for seed, k in enumerate([2, 17, 70, 300]):
        random = np.random.default_rng(seed)
        X = naive.awkward_rows(kind, random, 20_000, 4 - seed, [np.float32, np.float64][seed % 2])
        assigner = Assigner(Packing(check_rows(X, Team()), Team(2)), k, by_place=True)
        for _ in range(2):
            centers = X[random.integers(len(X), size=k)].astype(float)
            assigner.assign(centers)
            naive.assert_nearest(X, centers, assigner.labels())
        if kind == "uniform" and k > 20:
            assert assigner.screened < len(X) * k  # half of what two full passes take


@pytest.mark.parametrize("kind", naive.KINDS)
def test_few_rows_get_the_labels_of_the_general_route(kind):
    for seed, d in enumerate([1, 7, 32, 75]):
        dtype = [np.float32, np.float64][seed % 2]
        X = naive.awkward_rows(kind, np.random.default_rng(seed), 60, d, dtype)
        wanted = nearest_centers(check_rows(X, Team()), X[:9].astype(float), Team())
        np.testing.assert_array_equal(label_few_rows(X, X[:9], EUCLIDEAN, np.inf), wanted)


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e200])
def test_few_bad_rows_are_left_to_the_general_route(value):
    assert label_few_rows(np.array([[0, value]]), np.eye(2), EUCLIDEAN, np.inf) is None
    assert label_few_rows(np.eye(2), np.array([[0, 1], [0, value]]), EUCLIDEAN, np.inf) is None
