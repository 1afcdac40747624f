import numpy as np
import pytest

from lineside.dsp.combs import CombMap
from lineside.dsp.envelope import envelope_spectra
from lineside.dsp.whitening import Whitener, long_spectrum, tukey

RATE = 24000
TIME = np.arange(8 * RATE) / RATE
NOISE = np.random.default_rng(0).standard_normal(len(TIME))


def comb_map(samples):
    whitener = Whitener(samples, RATE, cell_hz=150)
    spectra = envelope_spectra(
        whitener.whitened(),
        whitener.step_hz,
        whitener.noise,
        slowest_hz=10,
        fastest_hz=150,
        harmonics=4,
    )
    return CombMap(spectra, lowest_hz=5)


def band_noise(centre_hz, width_hz, seed):
    spectrum = np.fft.rfft(np.random.default_rng(seed).standard_normal(len(TIME)))
    spectrum[np.abs(np.fft.rfftfreq(len(TIME), 1 / RATE) - centre_hz) > width_hz / 2] = 0
    return np.fft.irfft(spectrum)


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
    bursts = 3 * band_noise(7000, 1200, 1) * np.cos(np.pi * 90 * TIME) ** 8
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


@pytest.mark.parametrize("n_samples", [2000, 3000, 5000, 12_000, 25_600, 48_600])
def test_a_long_spectrum_is_numpys(n_samples):
    samples = NOISE[:n_samples].astype(np.float32)
    ours, numpys = long_spectrum(samples), np.fft.rfft(samples)[:-1]
    np.testing.assert_allclose(ours * (numpys.std() / ours.std()), numpys, atol=2e-3)


@pytest.mark.parametrize("centre_hz", np.arange(9000, 10_300, 200))
def test_a_quiet_band_is_chosen_beside_many_loud_and_buzzing_ones(centre_hz):
    buzz = 10 * band_noise(3000, 6000, 1) * np.cos(np.pi * 100 * TIME) ** 4
    bursts = 2 * band_noise(centre_hz, 800, 2) * np.cos(np.pi * 77 * TIME) ** 8
    combs = comb_map(NOISE + buzz + bursts)
    assert len(combs.spectra.loudness) < 10
    assert combs.strength(77) > 0.1


def test_a_bands_loudness_is_its_share_of_the_noise():
    spectra = comb_map(NOISE + 5 * band_noise(4200, 800, 1) + 9 * np.sin(TIME * 6000)).spectra
    band = spectra.loudness.argmax()
    assert spectra.bands_hz[band] == pytest.approx([3600, 4800], abs=20)
    assert spectra.loudness[band] == pytest.approx((25 * 800 + 1200) / (25 * 800 + 12000), rel=0.1)
