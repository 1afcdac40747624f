import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineside.relay_life.waveforms.corners import cusp, departure, gains


@given(st.integers(0, 1000), st.integers(12, 60), st.sampled_from([1, 2]))
def test_the_gains_are_those_of_least_squares_at_every_place(seed, n, degree):
    samples, t = np.random.default_rng(seed).standard_normal(n).cumsum(), np.arange(n)

    def error(k, *powers):
        columns = [t**p for p in range(degree + 1)] + [(t >= k) * (t - k) ** p for p in powers]
        design = np.column_stack(columns)
        return np.sum((design @ np.linalg.lstsq(design, samples)[0] - samples) ** 2)

    places = np.arange(degree + 1, n - degree)
    bends, both = (found[::-1][places] for found in gains(samples, degree))
    assert bends == pytest.approx([error(0) - error(k, 1) for k in places], abs=1e-6)
    assert both == pytest.approx(
        [error(0) - error(k, degree - 1, degree) for k in places], abs=1e-6
    )


@pytest.mark.parametrize("n", [20, 37, 1001, 100_003])
def test_corners_are_found_in_stretches_of_any_length(n):
    corner = 3 * n // 5
    after = (np.arange(n) - corner).clip(0) / n
    line = 5 + np.linspace(0, 1, n)
    assert departure(line + after, 0) == pytest.approx(corner + 1, abs=n // 50_000)
    assert departure(line + (after > 0), 0) == corner + 1
    assert cusp(line**2 + after - after**2) == pytest.approx(corner + 1, abs=n // 50_000)
