import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineside.relay_life.waveforms.edges import corner


@given(st.integers(0, 1000), st.integers(12, 60), st.sampled_from([0, 1]))
def test_a_corner_is_that_of_least_squares_at_every_place(seed, n, power):
    samples, t = np.random.default_rng(seed).standard_normal(n).cumsum(), np.arange(n)

    def error(k, *powers):
        columns = [t**p for p in range(power + 2)] + [(t >= k) * (t - k) ** p for p in powers]
        design = np.column_stack(columns)
        return np.sum((design @ np.linalg.lstsq(design, samples)[0] - samples) ** 2)

    bends = [error(0) - error(k, 1) for k in range(power + 2, n - 1)]
    pairs = [error(0) - error(k, power, power + 1) for k in range(power + 2, n - 1 - power)]
    bend, bend_gain, both, both_gain = corner(samples, power)
    assert (bend_gain, both_gain) == pytest.approx((max(bends), max(pairs)))
    assert (bends[bend - power - 2], pairs[both - power - 2]) == pytest.approx(
        (bend_gain, both_gain)
    )
