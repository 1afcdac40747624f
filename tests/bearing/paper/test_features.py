import numpy as np
import pytest
from scipy import signal

from lineside.bearing.paper.features import FEATURES, band_levels, compressed, relief, ten_features


def test_the_ten_features_of_four_samples_worked_by_formula():
    expected = {
        "mean": 1,
        "rms": np.sqrt(4.5),
        "root_amplitude": 1,
        "mean_absolute": 1.5,
        "impulse_factor": 4 / 1.5,
        "third_moment": 16,
        "shape_factor": np.sqrt(4.5) / 1.5,
        "kurtosis": 64.5 / 4.5**2,
    }
    spectrum = np.abs(np.fft.fft([4, 0, -1, 1])[:3]) / 2
    expected |= {"spectrum_mean": spectrum.mean(), "spectrum_variance": spectrum.var()}
    assert dict(zip(FEATURES, ten_features([4, 0, -1, 1]), strict=True)) == pytest.approx(expected)


def test_silence_gives_finite_features():
    features = ten_features(np.zeros((2, 100)))
    assert not features.any()
    assert np.isfinite(compressed(features)).all()


def test_noise_has_no_relief_until_it_rings_a_resonance():
    white = np.random.default_rng(0).standard_normal((5, 4800))
    pink = np.fft.irfft(np.fft.rfft(white) / np.sqrt(np.arange(1, 2402)))
    ringing = white + 3 * signal.lfilter(*signal.iirpeak(0.3, 5), white)
    white, pink, ringing = (relief(band_levels(x, 0.02, 0.45)) for x in (white, pink, ringing))
    assert max(white, pink) < 0.1 < 0.5 < ringing
