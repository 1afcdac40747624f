"""What a second of sound owes to the mains: its hum's harmonics, and bursts in step with it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import fft

from lineside.dsp.statistics import median, quantile
from lineside.dsp.whitening import tukey
from lineside.recording import Array

N_HARMONICS = 40
N_PHASES = 36
# Places in `Hum.power`. The first harmonic is left out of every ratio, as cables pick it up.
ODD, EVEN, HIGH = slice(2, None, 2), slice(1, None, 2), slice(11, None)

_NOMINAL_HZ = np.array([50.0, 60.0])
# Grids keep well within this of their nominal frequency, and engines seldom stay inside it.
_TOLERANCE = 0.008
_STEPS = np.linspace(1 - _TOLERANCE, 1 + _TOLERANCE, 33)
_PADDING = 4
_BAND_HZ = 1000
_LOWEST_BAND_HZ = 700
_TAPER = 0.1
_KNOCKS_HZ = (4.0, 45.0)


@dataclass(frozen=True, eq=False)
class Hum:
    """The harmonics of the line frequency.

    Attributes
    ----------
    power, floor
        Shape ``(N_HARMONICS,)``, from the first harmonic: the power in each, and that of the noise
        under it, as shares of the sound's. Harmonics that the sample rate cannot hold have 0.
    spectrum, step_hz
        The power spectrum up to the last harmonic, on the same scale, and the spacing of its bins.
    """

    line_hz: float
    power: Array
    floor: Array
    spectrum: Array
    step_hz: float

    @property
    def clear(self) -> Array:
        """`power` less the noise, for harmonics that stand 10 dB above it; otherwise 0."""
        return np.where(self.power > 10 * self.floor, self.power - self.floor, 0)


@dataclass(frozen=True, eq=False)
class Bursts:
    """Noise that comes and goes with the mains, in the band where that is plainest.

    Attributes
    ----------
    depth
        How deeply its amplitude varies once and twice a cycle, as a share of the mean.
    clarity
        The power of those two lines over that of the variation around them.
    rival
        The deepest variation between the two, against their own.
    pattern
        Shape ``(n_cycles, N_PHASES)``: its power through each cycle, about 1 on average. The phase
        of the voltage is not known, so the loudest phase is put at a quarter of the cycle.
    knock_depth, knock_clarity
        The depth and clarity of the plainest rhythm slower than the mains.
    """

    line_hz: float
    band_hz: tuple[float, float]
    depth: float
    clarity: float
    rival: float
    pattern: Array
    knock_depth: float
    knock_clarity: float


def find_hum(samples: Array, sample_rate: float) -> Hum:
    """The hum at whichever frequency near 50 or 60 Hz has the most harmonics above the noise."""
    n = fft.next_fast_len(_PADDING * len(samples), real=True)
    step_hz = sample_rate / n
    window = np.hanning(len(samples)).astype(np.float32)
    windowed = (samples - samples.mean()) * window
    # On this scale a pure tone's peak is 1.
    scale = 2 * np.mean(window**2) / (np.mean(windowed**2) * window.sum() ** 2 + 1e-30)
    spectrum = scale * np.abs(fft.rfft(windowed, n)[: round((N_HARMONICS + 1) * 61 / step_hz)]) ** 2
    # No recorder has less noise than this, and leakage must not pass for harmonics.
    floor = np.maximum(_running_floor(spectrum, round(50 / step_hz)), 1e-7 * spectrum.max() + 1e-30)

    rates = np.outer(_NOMINAL_HZ, _STEPS).ravel()
    bins = (np.outer(rates, np.arange(1, N_HARMONICS + 1)) / step_hz).round().astype(int)
    held = bins < len(spectrum)
    bins = np.where(held, bins, 0)
    best = (np.log1p(spectrum / floor / 4)[bins] * held).sum(axis=1).argmax()
    near = (bins[best, :, None] + np.arange(-_PADDING, _PADDING + 1)).clip(0, len(spectrum) - 1)
    power = spectrum[near].max(axis=1) * held[best]
    # The centres of the peaks give the frequency more finely than the steps that were tried.
    orders = np.arange(1, N_HARMONICS + 1)[:, None]
    weights = spectrum[near] ** 2 * held[best, :, None] * orders**2 + 1e-30
    line_hz = float(np.average(near * step_hz / orders, weights=weights))
    return Hum(line_hz, power, floor[bins[best]] * held[best], spectrum, step_hz)


def find_bursts(samples: Array, sample_rate: float) -> Bursts:
    """The bursts at whichever frequency near 50 or 60 Hz shows them most clearly."""
    seconds = len(samples) / sample_rate
    spectrum = fft.rfft((samples - samples.mean()) * tukey(len(samples), _TAPER))
    first = round(_LOWEST_BAND_HZ * seconds)
    width = min(round(_BAND_HZ * seconds), len(spectrum) - first)
    n_bands = (len(spectrum) - first) // width
    bands = spectrum[first : first + n_bands * width].reshape(n_bands, width)
    bands = bands * tukey(width, 0.2)
    levels = np.sqrt(np.mean(np.abs(bands) ** 2, axis=1, keepdims=True))
    # Bands that a codec or a filter emptied hold only the rounding errors of the others.
    bands /= np.maximum(levels, 1e-4 * np.abs(spectrum).std() + 1e-30)
    hz = (first + np.arange(bands.size).reshape(bands.shape)) / seconds
    whole = _variation(bands, seconds)
    found = [
        _bursts(_variation(noise, seconds), whole, hz, nominal)
        for nominal, noise in zip(_NOMINAL_HZ, _without_buzz(bands, hz, seconds), strict=True)
    ]
    return max(found, key=lambda bursts: bursts.clarity)


class _Variation(NamedTuple):
    """For each run of bands: its power over time, and the spectrum of its amplitude.

    `depths` are shares of the mean amplitude. `ratios` are the lowest of them against their floor.
    """

    runs: list[tuple[int, int]]
    envelopes: Array
    rate_hz: float
    depths: Array
    ratios: Array
    step_hz: float


def _variation(bands: Array, seconds: float) -> _Variation:
    runs, envelopes, rate_hz = _envelopes(bands, seconds)
    amplitudes = np.sqrt(envelopes)
    # One knock must not raise the floor over bursts that repeat.
    np.minimum(amplitudes, quantile(amplitudes, 0.99)[:, None], out=amplitudes)
    means = amplitudes.mean(axis=1, keepdims=True)
    window = tukey(amplitudes.shape[1], 0.3)
    n = fft.next_fast_len(2 * _PADDING * len(window), real=True)
    step_hz = rate_hz / n
    spectra = fft.rfft((amplitudes - means) * window, n)[:, : round(200 / step_hz)]
    # A band that held little but buzz is judged against the power that it had.
    depths = np.abs(spectra) * 2 / window.sum() / np.maximum(means, 0.6)
    cell = round(_NOMINAL_HZ.mean() / step_hz)
    power = depths[:, : 3 * cell] ** 2
    return _Variation(
        runs, envelopes, rate_hz, depths, power / _running_floor(power, cell), step_hz
    )


def _bursts(noise: _Variation, whole: _Variation, hz: Array, nominal_hz: float) -> Bursts:
    """Bursts are sought in the `noise` that is left without buzz, and knocks in the `whole`."""
    step_hz = noise.step_hz
    bins = (np.outer(nominal_hz * _STEPS, [1, 2]) / step_hz).round().astype(int)
    clarities = noise.ratios[:, bins].sum(axis=2)
    run, step = np.unravel_index(clarities.argmax(), clarities.shape)
    line_hz, (low, high) = float(nominal_hz * _STEPS[step]), noise.runs[run]
    first, second = bins[step]
    between = whole.depths[run, round(1.1 * first) : round(0.95 * second)].max()
    slow = slice(*(round(edge / step_hz) for edge in _KNOCKS_HZ))
    knock = np.unravel_index(whole.ratios[:, slow].argmax(), whole.ratios[:, slow].shape)
    return Bursts(
        line_hz=line_hz,
        band_hz=(float(hz[low, 0]), float(hz[high - 1, -1])),
        depth=float(np.hypot(*noise.depths[run, bins[step]])),
        clarity=float(clarities[run, step]),
        rival=float(between / (np.hypot(*whole.depths[run, [first, second]]) + 1e-9)),
        pattern=_folded(noise.envelopes[run], noise.rate_hz / line_hz),
        knock_depth=float(whole.depths[:, slow][knock]),
        knock_clarity=float(whole.ratios[:, slow][knock]),
    )


def _without_buzz(bands: Array, hz: Array, seconds: float) -> Iterator[Array]:
    """For each line frequency, the bands less their cycle before.

    Hum and buzz repeat exactly and cancel; discharge never does.
    """
    n = fft.next_fast_len(2 * _PADDING * round(hz.max() * seconds + 1), real=True)
    power = np.zeros(n // 2 + 1, np.float32)
    power[(hz * seconds).round().astype(int)] = np.abs(bands) ** 2
    likeness = fft.irfft(power, n)
    for nominal_hz in _NOMINAL_HZ:
        first, last = (n / seconds / nominal_hz * _STEPS[[0, -1]]).round().astype(int)
        period_s = (first + likeness[first : last + 1].argmax()) * seconds / n
        angles = (2 * np.pi * (hz * period_s % 1)).astype(np.float32)
        yield bands * (1 - np.cos(angles) + 1j * np.sin(angles)) * 0.5**0.5


def _envelopes(bands: Array, seconds: float) -> tuple[list[tuple[int, int]], Array, float]:
    """Runs of bands, the power in each run over time, and its samples a second."""
    n = fft.next_fast_len(2 * bands.shape[1])
    power = np.abs(fft.ifft(bands, n)) ** 2 * (n**2 / bands.shape[1])
    edge = round(n * _TAPER / 2)
    power = power[:, edge + round(n / seconds / 50) : -edge]
    cuts = sorted({0, len(bands), *(2**k for k in range(8) if 2**k < len(bands))})
    runs = [(low, high) for i, low in enumerate(cuts) for high in cuts[i + 1 : i + 4]]
    return runs, np.stack([power[low:high].mean(axis=0) for low, high in runs]), n / seconds


def _folded(envelope: Array, cycle: float) -> Array:
    n_cycles = int(len(envelope) / cycle)
    at = np.arange(n_cycles * N_PHASES) * cycle / N_PHASES
    pattern = np.interp(at, np.arange(len(envelope)), envelope).reshape(n_cycles, N_PHASES)
    loudest = int(np.sqrt(pattern).mean(axis=0).argmax())
    return np.roll(pattern, N_PHASES // 4 - loudest, axis=1) / (pattern.mean() + 1e-30)


def _running_floor(power: Array, size: int) -> Array:
    """The mean of the noise between lines, from medians over cells of `size` bins."""
    n_cells = power.shape[-1] // size
    cells = power[..., : n_cells * size].reshape(*power.shape[:-1], n_cells, size)
    medians = median(cells[..., ::2]) / np.log(2) + 1e-30
    at = np.arange(power.shape[-1]) / size - 0.5
    below = np.floor(at).astype(int).clip(0, max(n_cells - 2, 0))
    above, share = (below + 1).clip(max=n_cells - 1), (at - below).clip(0, 1)
    return medians[..., below] * (1 - share) + medians[..., above] * share
