import numpy as np
import pytest
from scipy import ndimage, signal

from lineside.bearing.trackside.rows import around, between, peaks, sliding, widened

VALUES = np.random.default_rng(0).exponential(size=(3, 96)).astype(np.float32)


def test_sums_and_maxima_are_scipys():
    for reach in range(60):
        box = ndimage.uniform_filter1d(VALUES, 2 * reach + 1, mode="constant")
        assert sliding(VALUES, reach) == pytest.approx((2 * reach + 1) * box, abs=1e-4)
    box = ndimage.uniform_filter1d(VALUES, 32, mode="constant")
    assert around(VALUES, 8)[:, :-1] == pytest.approx(32 * box[:, ::8], abs=1e-4)
    assert np.array_equal(widened(VALUES), ndimage.maximum_filter1d(VALUES, 3))


def test_lines_join_the_edges():
    expected = np.interp((np.arange(95 * 4) + 0.5) / 4, np.arange(96), VALUES[1])
    assert between(VALUES, 4)[1] == pytest.approx(expected, abs=1e-5)


def test_peaks_are_scipys():
    expected, _ = signal.find_peaks(VALUES[0], height=1, distance=6)
    assert sorted(peaks(VALUES[0], 1, 6)) == expected.tolist()
    assert (
        peaks(VALUES[0], 1, 6, most=3).tolist()
        == sorted(expected, key=lambda at: -VALUES[0, at])[:3]
    )
