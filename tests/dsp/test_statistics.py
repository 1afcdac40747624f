import numpy as np

from lineside.dsp.statistics import kurtosis, rms


def test_a_tone_a_click_and_silence():
    signals = np.array([2 * np.sin(np.arange(100) * np.pi / 10), np.eye(100)[3], np.zeros(100)])
    np.testing.assert_allclose(rms(signals), [np.sqrt(2), 0.1, 0])
    np.testing.assert_allclose(kurtosis(signals), [1.5, 100, 0])
