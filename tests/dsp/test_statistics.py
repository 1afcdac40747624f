import numpy as np
import pytest

from lineside.dsp.statistics import kurtosis, median, quantile, rms


def test_a_tone_a_click_and_silence():
    signals = np.array([2 * np.sin(np.arange(100) * np.pi / 10), np.eye(100)[3], np.zeros(100)])
    np.testing.assert_allclose(rms(signals), [np.sqrt(2), 0.1, 0])
    np.testing.assert_allclose(kurtosis(signals), [1.5, 100, 0])


def test_the_median_is_numpys_for_odd_and_even_lengths():
    for length in range(1, 8):
        values = np.random.default_rng(length).normal(size=(3, length))
        assert np.array_equal(median(values), np.median(values, axis=-1))


@pytest.mark.parametrize("share", [0, 0.5, 0.99, 1])
def test_quantiles_are_numpys(share):
    values = np.random.default_rng(0).normal(size=(3, 120))
    np.testing.assert_allclose(quantile(values, share), np.quantile(values, share, axis=-1))
