import numpy as np
import pytest

from jaxdag._numerics.choices import first_reaching


@pytest.mark.parametrize("width", [1, 2, 3, 5, 8, 13, 32])
def test_the_search_skips_weights_of_zero_and_stays_in_its_row(width):
    rng = np.random.default_rng(width)
    sums = rng.integers(0, 2, (500, width)).cumsum(axis=1)
    targets, first = rng.integers(sums[:, -1] + 1), np.arange(500) * width
    found = first_reaching(sums.ravel(), first, width, targets) - first
    assert np.array_equal(found, (sums < targets[:, None]).sum(axis=1))
