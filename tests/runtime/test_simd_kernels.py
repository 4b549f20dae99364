import numpy as np
import pytest

from centroidal.runtime.jit import kernel
from centroidal.runtime.simd import load, store_chosen


@kernel
def _choose(values, mask, out):
    return store_chosen(out, 1, mask, load(values, 0, 32))


@pytest.mark.parametrize("dtype", [np.int32, np.float32, np.float64])
def test_chosen_lanes_are_written_side_by_side(dtype):
    random = np.random.default_rng(0)
    for share in np.linspace(0, 1, 200):
        values, chosen = random.integers(99, size=32).astype(dtype), random.random(32) < share
        out = np.full(40, -1, dtype)
        count = _choose(values, int(chosen @ 2 ** np.arange(32)), out)
        assert np.array_equal(out[1 : 1 + count], values[chosen])
        assert (out[[0, *range(33, 40)]] == -1).all()
