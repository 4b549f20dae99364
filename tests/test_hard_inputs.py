import pytest
from hard_inputs import CASES

from centroidal import KMeans


@pytest.mark.parametrize("name", CASES)
def test_hard_input(name):
    assert CASES[name](KMeans) is None
