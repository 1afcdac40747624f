"""Envelope spectra of the frequency bands in which blows may ring."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from lineside.dsp import fft
from lineside.dsp.statistics import means, median
from lineside.dsp.whitening import tapered
from lineside.recording import Array

_MOST_BANDS = 40
_FEWEST_CHOSEN = 8
# A short recording needs more bands to average its noise down.
_BINS_CHOSEN = 16_000
_LOUDEST = 4
_FLOOR_SAMPLES = 127
# What is left of a removed tone rings at the ends of a recording.
_TAPER = 0.25


@dataclass(frozen=True)
class EnvelopeSpectra:
    """How the power in each band of a signal is modulated.

    Attributes
    ----------
    bands_hz
        Shape ``(n_bands, 2)``: the edges of narrow bands, and then of runs of them. The last
        run is of all.
    loudness
        For each narrow band, its share of the signal's power between the tones.
    step_hz
        The spacing of the modulation frequencies, which start at 0.
    power
        Shape ``(n_bands, n_bins)``: squared modulation depth. Over the bins of a line it sums to
        ``(m / 2) ** 2`` for power that varies as ``1 + m cos(wt)``, so to 1 for bare impulses.
    floor
        The mean of `power` between the lines.
    """

    bands_hz: Array
    loudness: Array
    step_hz: float
    power: Array
    floor: Array


def envelope_spectra(
    spectrum: Array,
    step_hz: float,
    noise: Array,
    *,
    slowest_hz: float,
    fastest_hz: float,
    harmonics: int,
) -> EnvelopeSpectra:
    """Squared-envelope spectra of the bands that may hold blows which repeat between two rates.

    Lone knocks are cut down to near the usual peak, which leaves alone whatever repeats.

    Parameters
    ----------
    spectrum, step_hz
        A signal's one-sided, whitened spectrum, and the spacing of its bins.
    noise
        The power between the tones before whitening, in equal cells that span `spectrum`.
    slowest_hz, fastest_hz
        The repetition rates of interest.
    harmonics
        How many multiples of `fastest_hz` the spectra should reach.
    """
    nyquist = len(spectrum) * step_hz
    width_hz = min(max(8 * fastest_hz, 800, 2 * nyquist / _MOST_BANDS), nyquist / 2)
    n_halves = round(2 * nyquist / width_hz)
    hop = len(spectrum) // n_halves
    halves = spectrum[: n_halves * hop].reshape(n_halves, hop)
    slowest = slowest_hz / step_hz
    edges = np.arange(n_halves + 1) * (len(noise) / n_halves)
    below = np.interp(edges, np.arange(1, len(noise) + 1), noise.cumsum(dtype=float), left=0)
    loudness = (below[2:] - below[:-2]) / below[-1]
    chosen = _chosen(halves, loudness, slowest)

    n_bins = min(int(harmonics * fastest_hz / step_hz), int(1.5 * hop))
    n_frames = fft.next_fast_len(2 * hop + n_bins, real=True)  # so that no beat folds back
    bands = np.zeros((len(chosen), n_frames), np.complex64)
    bands[:, :hop], bands[:, hop : 2 * hop] = halves[chosen], halves[chosen + 1]
    tapered(bands[:, : 2 * hop], 0.5)
    lines, levels = _lines(fft.ifft(bands, out=bands), slowest)

    # A blow reaches all bands at once, so a wider band's envelope is the sum of its parts'.
    runs, members = _runs(len(chosen))
    counts = members.sum(axis=1, keepdims=True)
    weights = members / np.maximum(members @ levels, 0.3 * counts * levels.max())
    power = np.abs((weights @ lines[:, :n_bins].view(np.float32)).view(np.complex64))
    power *= power
    return EnvelopeSpectra(
        bands_hz=(chosen[runs - [0, 1]] + [0, 2]) * hop * step_hz,
        loudness=loudness[chosen],
        step_hz=step_hz,
        power=power,
        floor=_floor(power, math.ceil(slowest), (counts + 1) * hop),
    )


def _chosen(halves: Array, loudness: Array, slowest: float) -> Array:
    """The bands, each of two adjoining `halves`, that are loudest or show some line best.

    At this coarse look fast beats fold back, which moves their lines but does not hide them.
    """
    n_bands, hop = len(halves) - 1, halves.shape[1]
    wanted = max(_FEWEST_CHOSEN, _BINS_CHOSEN // hop)
    if n_bands <= wanted:
        return np.arange(n_bands)
    lines, levels = _lines(fft.ifft(halves[:, : fft.prev_fast_len(hop, real=True)]), slowest)
    levels = levels[:-1] + levels[1:]
    power = np.abs(lines[:-1] + lines[1:])
    power /= np.maximum(levels, 0.3 * levels.max())
    power *= power
    first = max(int(slowest / 2), 2)
    power = power[:, first:-1] + power[:, first + 1 :]
    power -= 5 * means(power)[:, None]
    # Each line counts for one band only, so that a loud machine's cannot claim them all.
    power = power[:, power.max(axis=0) > 0]
    scores = (power * (power >= power.max(axis=0))).max(axis=1, initial=0)
    scores[loudness.argsort()[-_LOUDEST:]] = np.inf
    return np.sort(scores.argsort()[-wanted:])


def _lines(analytic: Array, slowest: float) -> tuple[Array, Array]:
    """The spectra of some bands' squared envelopes, and their means. `slowest` is in bins."""
    envelopes = np.abs(analytic)
    envelopes *= envelopes
    n_frames = envelopes.shape[1]
    frame = min(math.ceil(n_frames / slowest), n_frames // 3)
    peaks = np.maximum.reduceat(envelopes, np.arange(0, n_frames - frame + 1, frame), axis=1)
    caps = 3 * median(peaks)
    knocked = (peaks.max(axis=1) > caps).nonzero()[0]
    if knocked.size:
        envelopes[knocked] = envelopes[knocked].clip(0, caps[knocked, None])
    levels = means(envelopes)[:, None]
    envelopes -= levels
    # Their scale is that of the lines, less the power that the taper takes.
    levels *= math.sqrt(1 - 5 / 8 * _TAPER)
    return fft.rfft(tapered(envelopes, _TAPER), norm="forward"), levels


def _floor(power: Array, spacing: int, band_bins: Array) -> Array:
    """A running median along the last axis, scaled to the mean of exponential noise."""
    edges = [0]
    while edges[-1] < power.shape[-1]:
        edges.append(edges[-1] + max(16, spacing, edges[-1] // 2))
    edges[-2:] = [power.shape[-1]] if len(edges) > 2 else [0, power.shape[-1]]
    starts, stops = np.array(edges[:-1]), np.array(edges[1:])
    offsets = (stops - starts)[:, None] * np.arange(_FLOOR_SAMPLES) // _FLOOR_SAMPLES
    medians = median(power.take(starts[:, None] + offsets, axis=1))
    centres = (starts + stops) / 2
    # Steady Gaussian noise gives the lowest floor there is, so a dip below it is chance.
    gaussian = np.maximum(1 - 2 * centres / band_bins.min(), 0.02) / band_bins
    levels = np.maximum(medians / math.log(2), gaussian, dtype=np.float32)
    knots = np.arange(len(centres), dtype=np.float32)
    places = np.interp(np.arange(power.shape[-1]), centres, knots).astype(np.float32)
    return levels @ (1 - np.abs(places - knots[:, None]).clip(0, 1))


@cache
def _runs(n_bands: int) -> tuple[Array, Array]:
    """First and past-the-last band of runs of 1, 5, 21, ... and all bands, and their members."""
    runs = {(0, n_bands)}
    length = 1
    while length < n_bands:
        starts = [*range(0, n_bands - length, (length + 1) // 2), n_bands - length]
        runs |= {(start, start + length) for start in starts}
        length = 4 * length + 1
    ends = np.array(sorted(runs, key=lambda run: (run[1] - run[0], run)))
    bands = np.arange(n_bands)
    return ends, ((ends[:, :1] <= bands) & (bands < ends[:, 1:])).astype(np.float32)
