"""What a second of sound owes to the mains: its hum's harmonics, and bursts in step with it."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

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
_TRIED_HZ = np.outer(_NOMINAL_HZ, _STEPS)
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

    @cached_property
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
    spectrum
        The power spectrum of the sound over 2 kHz from the foot of the band.
    """

    line_hz: float
    band_hz: tuple[float, float]
    depth: float
    clarity: float
    rival: float
    pattern: Array
    knock_depth: float
    knock_clarity: float
    spectrum: Array

    @property
    def ringing_db(self) -> float:
        """How ragged `spectrum` is. A struck part has sharp resonances, and a spark has none."""
        broad, fine = smoothed(self.spectrum, (200, 50))
        return float(10 * np.log10(fine / broad).std())


def find_hums(clips: Array, sample_rate: float) -> list[Hum]:
    """For each row, the hum near 50 or 60 Hz that has the most harmonics above the noise."""
    window = _hann(clips.shape[1])
    windowed = (clips - clips.mean(axis=1, keepdims=True)) * window
    lines, step_hz = _fine_spectrum(windowed, sample_rate, _PADDING, (N_HARMONICS + 1) * 61)
    # On this scale a pure tone's peak is 1.
    scales = 2 * (window @ window) / (np.vecdot(windowed, windowed) * window.sum() ** 2 + 1e-20)
    spectra = scales[:, None] * lines**2

    orders = np.arange(1, N_HARMONICS + 1)
    bins = (_TRIED_HZ.reshape(-1, 1) * orders / step_hz).round().astype(int)
    held = bins < spectra.shape[1]
    bins *= held
    # No recorder has less noise than this, and leakage must not pass for harmonics.
    least = 1e-7 * spectra.max(axis=1)[:, None, None] + 1e-30
    floors = np.maximum(_floor(spectra, round(50 / step_hz), bins), least)
    fits = (np.log1p(spectra.take(bins, axis=1) / floors / 4) * held).sum(axis=2)
    hums = []
    for spectrum, floor, best in zip(spectra, floors, fits.argmax(axis=1), strict=True):
        near = bins[best, :, None] + np.arange(-_PADDING, _PADDING + 1)
        peaks = spectrum.take(near, mode="clip") * held[best, :, None]
        # The centres of the peaks give the frequency more finely than the steps that were tried.
        weights = (peaks * orders[:, None]) ** 2 + 1e-30
        line_hz = float((weights * near / orders[:, None]).sum() / weights.sum() * step_hz)
        hums.append(Hum(line_hz, peaks.max(axis=1), floor[best] * held[best], spectrum, step_hz))
    return hums


def find_bursts(clips: Array, sample_rate: float) -> list[Bursts]:
    """For each row, the bursts at whichever frequency near 50 or 60 Hz shows them most clearly."""
    plan = _Plan.of(clips.shape[1], sample_rate)
    spectra = fft.rfft((clips - clips.mean(axis=1, keepdims=True)) * plan.window)
    return [_bursts(spectrum, plan) for spectrum in spectra]


@dataclass(frozen=True, eq=False)
class _Plan:
    """What the search for bursts needs that depends only on a clip's length and rate.

    Attributes
    ----------
    edges
        The bins at which the bands meet.
    runs, means
        The runs of bands that are tried, and the matrix that averages each.
    across, within, lags
        The cycles that are tried, as the turn that each gives to every band's first bin, and to
        the bins of a band from there; and which of them belong to each line frequency.
    """

    seconds: float
    window: Array
    edges: Array
    band_window: Array
    runs: list[tuple[int, int]]
    means: Array
    across: Array
    within: Array
    lags: tuple[slice, ...]

    @staticmethod
    @lru_cache(maxsize=4)
    def of(length: int, sample_rate: float) -> "_Plan":
        seconds = length / sample_rate
        first = round(_LOWEST_BAND_HZ * seconds)
        width = min(round(_BAND_HZ * seconds), length // 2 + 1 - first)
        edges = np.arange(first, length // 2 + 2, width)
        count = len(edges) - 1
        cuts = sorted({0, count, *(2**k for k in range(8) if 2**k < count)})
        runs = [(low, high) for i, low in enumerate(cuts) for high in cuts[i + 1 : i + 4]]
        means = np.array([[(a <= k < b) / (b - a) for k in range(count)] for a, b in runs], "f4")
        n = fft.next_fast_len(2 * _PADDING * int(edges[-1]), real=True)
        reach = (n / seconds / _NOMINAL_HZ[:, None] * _STEPS[[0, -1]]).round()
        at_50, at_60 = (np.arange(low, high + 1) / n for low, high in reach)
        across, within = (
            np.exp(-2j * np.pi * np.outer(bins, np.r_[at_50, at_60])).astype(np.complex64)
            for bins in (edges[:-1], np.arange(width))
        )
        lags = slice(0, len(at_50)), slice(len(at_50), None)
        window, band_window = tukey(length, _TAPER), tukey(width, 0.2)
        return _Plan(seconds, window, edges, band_window, runs, means, across, within, lags)


def _bursts(spectrum: Array, plan: _Plan) -> Bursts:
    """Bursts are sought in the noise that is left without buzz, and knocks in the whole."""
    envelopes, rate_hz = _envelopes(_bands(spectrum, plan), plan)
    depths, step_hz = _depths(envelopes, rate_hz)
    cell = round(_NOMINAL_HZ.mean() / step_hz)
    power = depths[..., : 3 * cell] ** 2
    bins = (_TRIED_HZ[..., None] * [1, 2] / step_hz).round().astype(int)
    slow = np.arange(*(round(edge / step_hz) for edge in _KNOCKS_HZ))
    *lines, knocks = (
        own.take(at, axis=1) / _floor(own, cell, at)
        for own, at in zip(power, (*bins, slow), strict=True)
    )
    clarities = np.sum(lines, axis=-1)
    nominal, run, step = np.unravel_index(clarities.argmax(), clarities.shape)
    line_hz, (first, second), whole = _TRIED_HZ[nominal, step], bins[nominal, step], depths[-1]
    between = whole[run, round(1.1 * first) : round(0.95 * second)].max()
    low, high = plan.edges[list(plan.runs[run])]
    return Bursts(
        line_hz=float(line_hz),
        band_hz=(float(low / plan.seconds), float((high - 1) / plan.seconds)),
        depth=float(np.hypot(depths[nominal, run, first], depths[nominal, run, second])),
        clarity=float(clarities[nominal, run, step]),
        rival=float(between / (np.hypot(whole[run, first], whole[run, second]) + 1e-9)),
        pattern=_folded(envelopes[nominal, run], rate_hz / float(line_hz)),
        knock_depth=float(whole[:, slow].flat[knocks.argmax()]),
        knock_clarity=float(knocks.max()),
        spectrum=np.abs(spectrum[low : low + round(2 * _BAND_HZ * plan.seconds)]) ** 2,
    )


def _bands(spectrum: Array, plan: _Plan) -> Array:
    """The bands less their cycle before, at 50 and at 60 Hz, and then as they are.

    Hum and buzz repeat exactly and cancel; discharge never does.
    """
    bands = spectrum[plan.edges[0] : plan.edges[-1]].reshape(len(plan.across), -1)
    bands = bands * plan.band_window
    levels = np.sqrt(np.vecdot(bands, bands).real / bands.shape[1])
    # Bands that a codec or a filter emptied hold only the rounding errors of the others.
    bands *= 1 / np.maximum(levels, 1e-4 * np.abs(spectrum).std() + 1e-30)[:, None]
    turned = (np.abs(bands) ** 2 @ plan.within.view(np.float32)).view(np.complex64)
    likeness = (turned * plan.across).sum(axis=0).real
    cycles = [own.start + likeness[own].argmax() for own in plan.lags]
    delays = plan.across.T[cycles, :, None] * plan.within.T[cycles, None]
    return np.concatenate([(1 - delays) * (bands * 0.5**0.5), bands[None]])


def _envelopes(bands: Array, plan: _Plan) -> tuple[Array, float]:
    """The power in each run of bands over time, and its samples a second."""
    n = fft.next_fast_len(2 * bands.shape[-1])
    edge = round(n * _TAPER / 2)
    waves = fft.ifft(bands, n, norm="forward")[..., edge + round(n / plan.seconds / 50) : -edge]
    return plan.means / bands.shape[-1] @ np.abs(waves) ** 2, n / plan.seconds


def _depths(envelopes: Array, rate_hz: float) -> tuple[Array, float]:
    """The spectrum of each amplitude, in shares of its mean, and the spacing of the bins."""
    amplitudes = np.sqrt(envelopes)
    # One knock must not raise the floor over bursts that repeat.
    np.minimum(amplitudes, quantile(amplitudes, 0.99)[..., None], out=amplitudes)
    means = amplitudes.mean(axis=-1, keepdims=True)
    window = tukey(amplitudes.shape[-1], 0.3)
    amplitudes -= means
    amplitudes *= window
    depths, step_hz = _fine_spectrum(amplitudes, rate_hz, 2 * _PADDING, 170)
    # A band that held little but buzz is judged against the power that it had.
    depths *= 2 / window.sum() / np.maximum(means, 0.6)
    return depths, step_hz


def _folded(envelope: Array, cycle: float) -> Array:
    n_cycles = int(len(envelope) / cycle)
    at = np.arange(n_cycles * N_PHASES) * cycle / N_PHASES
    pattern = np.interp(at, np.arange(len(envelope)), envelope).reshape(n_cycles, N_PHASES)
    loudest = int(np.sqrt(pattern).sum(axis=0).argmax())
    phases = np.arange(N_PHASES) + loudest - N_PHASES // 4
    return pattern.take(phases, axis=1, mode="wrap") / (pattern.mean() + 1e-30)


def smoothed(values: Array, widths: tuple[int, ...]) -> Array:
    """The running mean over each of `widths`, the widest first, with the ends reflected."""
    lead, count = widths[0] // 2 + 1, len(values)
    sums = np.concatenate([values[lead:0:-1], values, values[-2 : -lead - 2 : -1]]).cumsum(
        dtype=float
    )
    means = np.empty((len(widths), count), np.float32)
    for mean, width in zip(means, widths, strict=True):
        own = sums[lead - width // 2 - 1 :]
        mean[:] = np.maximum(own[width : width + count] - own[:count], 1e-12) / width
    return means


def _fine_spectrum(
    values: Array, rate_hz: float, padding: int, top_hz: float
) -> tuple[Array, float]:
    """The magnitudes up to `top_hz` of rows that fade at both ends, and the spacing of the bins.

    The rows are padded with zeros to `padding` times their length, once their rate is lowered.
    """
    size = fft.next_fast_len(values.shape[-1], real=True)
    step_hz = rate_hz / size / padding
    count = round(top_hz / step_hz)
    half = fft.next_fast_len(round(1.12 * count / padding), real=True)
    if 2 * half < size:
        low = fft.rfft(values, size)[..., :half] * tukey(2 * half, 0.1)[half:]
        values = fft.irfft(low, size := 2 * half)
    return np.abs(fft.rfft(values, padding * size)[..., :count]), step_hz


def _floor(power: Array, size: int, bins: Array) -> Array:
    """The mean of each row's noise under `bins`, from medians over cells of `size` bins."""
    n_cells = power.shape[1] // size
    cells = power[:, : n_cells * size].reshape(len(power), n_cells, size)
    medians = median(cells[..., ::2]) / math.log(2) + 1e-30
    at = np.minimum(np.maximum(bins / size - 0.5, 0), n_cells - 1.000001)
    below = at.astype(int)
    slopes = (medians[:, 1:] - medians[:, :-1]).take(below, axis=1)
    return medians.take(below, axis=1) + slopes * (at - below)


@lru_cache(maxsize=4)
def _hann(length: int) -> Array:
    return np.hanning(length).astype(np.float32)
