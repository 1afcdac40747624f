import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lineside.bearing.paper.synthetic import synthetic_parts
from lineside.dsp.sparse_denoise import (
    measure_and_recover,
    sparse_denoise,
    sparsity_gain,
    wiener_gain,
)
from lineside.errors import UsageError


def test_the_wiener_gain_is_equation_12():
    np.testing.assert_allclose(wiener_gain([0, 2, -6], 2), [0, 0.5, 0.9])
    np.testing.assert_array_equal(wiener_gain([0, 1], 0), [0, 1])


def test_the_sparsity_gain_is_equation_14():
    gain = sparsity_gain([0.99, 1, -1.5, 2, 50], limit=1)
    np.testing.assert_allclose(gain, [0, 0, 1 - np.exp(-1), 1 - np.exp(-2), 1])


@settings(max_examples=15)
@given(n=st.integers(1, 1500), density=st.floats(0, 0.4), power=st.integers(-9, 9))
def test_omp_recovers_a_sparse_vector(n, density, power):
    rng = np.random.default_rng(n)
    values = rng.laplace(size=n) * (rng.random(n) < density)
    given_values = values * 10.0**power
    np.testing.assert_allclose(measure_and_recover(given_values) / 10.0**power, values, atol=1e-5)


@pytest.mark.parametrize("threshold", [1, 2])
def test_impacts_in_noise_come_out_cleaner(threshold):
    impacts = synthetic_parts().impacts
    noise = np.random.default_rng(0).normal(0, impacts.std(), len(impacts))
    left = sparse_denoise(impacts + noise, threshold=threshold) - impacts
    assert left.var() < 0.4 * noise.var()


def test_rows_are_independent_and_follow_their_gain():
    signal = np.random.default_rng(0).laplace(size=777)
    gains = np.array([[1e-5], [0], [300]])
    np.testing.assert_allclose(sparse_denoise(gains * signal), gains * sparse_denoise(signal), 1e-5)


def test_omp_changes_nothing():
    signal = np.random.default_rng(0).laplace(size=2000)
    np.testing.assert_allclose(sparse_denoise(signal), sparse_denoise(signal, omp=False), atol=1e-6)


def test_a_signal_shorter_than_the_wavelet_is_refused():
    with pytest.raises(UsageError, match="10 samples are too few"):
        sparse_denoise(np.ones(10))
