import pickle

import numpy as np

from centroidal.runtime.checks import as_random_state


def test_a_seed_gives_numpys_own_stream():
    for seed in (0, 7, 2**32 - 1, np.int64(3)):
        ours, theirs = as_random_state(seed), np.random.RandomState(seed)
        np.testing.assert_array_equal(ours.standard_normal(700), theirs.standard_normal(700))
        assert pickle.loads(pickle.dumps(ours)).randint(2**31) == theirs.randint(2**31)
