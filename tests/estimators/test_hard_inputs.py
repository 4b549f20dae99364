import pytest
from hard_inputs import CASES

from centroidal import KMeans, MiniBatchKMeans


@pytest.mark.sampled
@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("estimator", [KMeans, MiniBatchKMeans])
def test_hard_input(name, estimator):
    assert CASES[name](estimator) is None
