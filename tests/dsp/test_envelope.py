import numpy as np
import pytest

from lineside.dsp.combs import CombMap
from lineside.dsp.envelope import envelope_spectra
from lineside.dsp.levels import octave_levels, swing_db
from lineside.dsp.whitening import Whitener, normalised, tukey

RATE = 24000
TIME = np.arange(8 * RATE) / RATE
NOISE = np.random.default_rng(0).standard_normal(len(TIME))


def comb_map(samples):
    whitener = Whitener(normalised(samples), RATE, cell_hz=150)
    spectra = envelope_spectra(
        whitener.whitened(), whitener.step_hz, slowest_hz=10, fastest_hz=150, harmonics=4
    )
    return CombMap(spectra, lowest_hz=5)


def test_the_window_is_scipys():
    from scipy.signal.windows import tukey as reference

    np.testing.assert_allclose(tukey(4000, 0.5), reference(4000, 0.5), atol=2e-3)


@pytest.mark.parametrize("modulation", [0.3, 0.6, 0.9])
def test_a_lines_depth_is_half_the_modulation(modulation):
    combs = comb_map(NOISE * np.sqrt(1 + modulation * np.cos(2 * np.pi * 73.3 * TIME)))
    widest = np.diff(combs.spectra.bands_hz).argmax()
    assert combs.depth(73.3, widest) == pytest.approx(modulation / 2, rel=0.12)
    assert combs.combs(20, 140, most=1)[0].rate_hz == pytest.approx(73.3, abs=0.02)


def test_the_floor_is_the_mean_of_noise():
    combs = comb_map(NOISE)
    assert np.mean(combs.spectra.power / combs.spectra.floor) == pytest.approx(1, abs=0.1)
    assert combs.strengths.max() < 0.04


def test_the_band_of_the_modulation_is_found():
    spectrum = np.fft.rfft(np.random.default_rng(1).standard_normal(len(TIME)))
    spectrum[np.abs(np.fft.rfftfreq(len(TIME), 1 / RATE) - 7000) > 600] = 0
    bursts = 3 * np.fft.irfft(spectrum) * np.cos(np.pi * 90 * TIME) ** 8
    combs = comb_map(NOISE + bursts)
    low, high = combs.spectra.bands_hz[combs.combs(80, 100, most=1)[0].band]
    assert 6000 <= low < 7000 < high <= 8000


def test_two_tones_do_not_beat():
    tones = 20 * (np.sin(2 * np.pi * 3000.3 * TIME) + np.sin(2 * np.pi * 3100.3 * TIME))
    assert comb_map(NOISE + tones).strength(100) < 0.04


def test_a_knock_does_not_hide_a_line():
    samples = NOISE * np.sqrt(1 + 0.6 * np.cos(2 * np.pi * 73.3 * TIME))
    clean = comb_map(samples).strength(73.3)
    samples[50_000] = 100
    assert comb_map(samples).strength(73.3) == pytest.approx(clean, rel=0.1)


def test_the_swing_is_the_step_in_level():
    levels, frame_s = octave_levels(NOISE * np.where(TIME % 2 < 1, 1, 0.1), RATE)
    assert swing_db(levels, round(0.4 / frame_s)) == pytest.approx(20, abs=1.5)
    assert swing_db(levels, round(2 / frame_s)) < 1.5
