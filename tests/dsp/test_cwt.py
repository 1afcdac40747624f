import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import fftconvolve, resample_poly

from lineside.dsp.cwt import scalogram

RATE = 8000


def integral(signal, frequencies, omega=6.0):
    """The defining integral, summed sample by sample, in the unit of the signal."""
    t = np.arange(1 - len(signal), len(signal)) / RATE
    rows = []
    for scale in omega / (2 * np.pi * frequencies):
        wavelet = np.pi**-0.25 * np.exp(1j * omega * t / scale - (t / scale) ** 2 / 2)
        transform = fftconvolve(signal, wavelet.conj()[::-1], "valid") / RATE / np.sqrt(scale)
        rows.append(np.abs(transform) / (np.pi**0.25 * np.sqrt(scale / 2)))
    return np.array(rows)


def click(n):
    t = np.maximum(np.arange(n) / RATE - 0.011, 0)
    return sum(np.exp(-t * f / 10) * np.sin(2 * np.pi * f * t) for f in (170, 900, 2100))


@pytest.mark.parametrize("n_columns", [7, 56, 224, 1344])
@pytest.mark.parametrize("kind", ["click", "noise"])
def test_agrees_with_the_defining_integral(kind, n_columns):
    signal = click(1344) if kind == "click" else np.random.default_rng(0).normal(size=1344)
    # Higher up, a sampled wavelet aliases and the sum is no longer the integral.
    frequencies = np.geomspace(10, 2400, 40)
    power = integral(signal, frequencies).reshape(40, n_columns, -1) ** 2
    expected = np.sqrt(power.mean(axis=2))
    found = scalogram(signal, RATE, frequencies, n_columns)
    assert np.linalg.norm(found - expected) < 0.003 * np.linalg.norm(expected)


def test_rows_up_to_half_the_sample_rate_match_those_at_a_higher_rate():
    signal = resample_poly(click(500), 6, 5)
    frequencies = np.linspace(2000, RATE / 2, 5)
    expected = scalogram(
        resample_poly(signal, 3, 1, window=("kaiser", 9)), 3 * RATE, frequencies, 30
    )
    assert scalogram(signal, RATE, frequencies, 30) == pytest.approx(
        expected, abs=0.01 * float(expected.max())
    )


@given(st.floats(200, 3000), st.floats(1e-4, 1e4), st.integers(1500, 2000), st.floats(5, 12))
def test_a_tone_reads_its_amplitude(frequency, amplitude, n, omega):
    tone = amplitude * np.sin(2 * np.pi * frequency * np.arange(n) / RATE)
    image = scalogram(tone, RATE, np.array([frequency]), 9, omega=omega)
    assert image[0, 3:6] == pytest.approx(amplitude, rel=0.005)


def test_a_batch_equals_its_signals_alone_in_any_order_of_rows():
    signals = np.random.default_rng(1).normal(size=(2, 3, 205))
    frequencies = np.array([300.0, 3000, 40, 310])
    images = scalogram(signals, RATE, frequencies, 28)
    assert images.shape == (2, 3, 4, 28)
    alone = scalogram(signals[1, 2], RATE, frequencies[::-1], 28)[::-1]
    assert images[1, 2] == pytest.approx(alone, rel=1e-4)
    assert not np.allclose(images[0, 0], alone)


def test_frequencies_beyond_half_the_sample_rate_are_refused():
    with pytest.raises(ValueError, match="up to 4000 Hz"):
        scalogram(np.ones(100), RATE, np.array([4100]), 4)
