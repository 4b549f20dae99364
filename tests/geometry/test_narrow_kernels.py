"""Kernels read float16 and 8-bit values as NumPy converts them."""

import numpy as np
import pytest

from centroidal.geometry.values import check_matrix
from centroidal.geometry.widening import widen
from centroidal.runtime.narrow import NARROW, Narrow
from centroidal.runtime.threads import Team


@pytest.mark.parametrize("dtype", NARROW)
@pytest.mark.parametrize("wide", [np.float32, np.float64])
def test_every_value_widens_exactly(dtype, wide):
    X = np.arange(256**dtype.itemsize).astype(f"u{dtype.itemsize}").view(dtype)[:, None]
    found = widen(Narrow.of(X), 0, np.empty(X.shape, wide), Team(1))
    np.testing.assert_array_equal(found, X)
    assert (np.signbit(found) == np.signbit(X)).all()


@pytest.mark.parametrize("dtype", NARROW)
def test_rows_of_any_width_are_read_to_their_end_and_no_further(dtype, eager_threads):
    random = np.random.default_rng(0)
    for width in (1, 3, 17, 100, 4099):
        X = np.full((9, width), 127, dtype)
        X[:7] = random.uniform(0, 100, (7, width))
        values = Narrow.of(X[:7])
        np.testing.assert_array_equal(widen(values, 2, np.empty((5, width)), Team(2)), X[2:7])
        assert check_matrix(values, "X", Team(2))[1] == X[:7].max()
