"""Envelope spectra of every frequency band at once."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import fft

from lineside.dsp.statistics import median
from lineside.dsp.whitening import tukey
from lineside.recording import Array

_MOST_BANDS = 40


@dataclass(frozen=True)
class EnvelopeSpectra:
    """How the power in each band of a signal is modulated.

    Attributes
    ----------
    bands_hz
        Shape ``(n_bands, 2)``: the edges of narrow bands and of wider ones made from them.
    step_hz
        The spacing of the modulation frequencies, which start at 0.
    power
        Shape ``(n_bands, n_bins)``: squared modulation depth. Over the bins of a line it sums to
        ``(m / 2) ** 2`` for power that varies as ``1 + m cos(wt)``, so to 1 for bare impulses.
    floor
        The mean of `power` between the lines.
    """

    bands_hz: Array
    step_hz: float
    power: Array
    floor: Array

    @property
    def frequencies_hz(self) -> Array:
        """The modulation frequency of each bin."""
        return np.arange(self.power.shape[-1]) * self.step_hz


def envelope_spectra(
    spectrum: Array, step_hz: float, *, slowest_hz: float, fastest_hz: float, harmonics: int
) -> EnvelopeSpectra:
    """Squared-envelope spectra in all bands, for blows that repeat between two rates.

    Lone knocks are cut down to near the usual peak, which leaves alone whatever repeats.

    Parameters
    ----------
    spectrum, step_hz
        A signal's one-sided, whitened spectrum, and the spacing of its bins.
    slowest_hz, fastest_hz
        The repetition rates of interest.
    harmonics
        How many multiples of `fastest_hz` the spectra should reach.
    """
    nyquist = (len(spectrum) - 1) * step_hz
    width_hz = min(max(8 * fastest_hz, 800, 2 * nyquist / _MOST_BANDS), nyquist / 2)
    n_bands = round(2 * nyquist / width_hz) - 1
    hop = len(spectrum) // (n_bands + 1)
    n_bins = min(int(harmonics * fastest_hz / step_hz), int(1.5 * hop))
    n_frames = fft.next_fast_len(2 * hop + n_bins, real=True)  # so that no beat folds back
    bands = np.lib.stride_tricks.sliding_window_view(spectrum, 2 * hop)[::hop][:n_bands]
    taper = tukey(2 * hop, 0.5)
    analytic = fft.ifft(bands * taper, n_frames, overwrite_x=True)
    envelopes = np.abs(analytic)
    envelopes *= envelopes

    frame = min(math.ceil(n_frames * step_hz / slowest_hz), n_frames // 3)
    usual_peak = median(_cells(envelopes, frame).max(axis=-1))[:, None]
    np.minimum(envelopes, 3 * usual_peak, out=envelopes)
    means = envelopes.mean(axis=-1, keepdims=True)
    envelopes -= means
    window = tukey(n_frames, 0.1)
    envelopes *= window / np.sqrt(np.mean(window**2))
    lines = fft.rfft(envelopes, norm="forward")[:, :n_bins]

    # A blow reaches all bands at once, so a wider band's envelope is the sum of its parts'.
    runs = _runs(n_bands)
    members = (runs[:, :1] <= np.arange(n_bands)) & (np.arange(n_bands) < runs[:, 1:])
    weights = members.astype(np.float32)
    weights /= np.maximum(weights @ means, 0.3 * members.sum(axis=1, keepdims=True) * means.max())
    power = np.abs((weights @ np.ascontiguousarray(lines).view(np.float32)).view(np.complex64))
    power *= power
    return EnvelopeSpectra(
        bands_hz=(runs + np.array([0, 1])) * hop * step_hz,
        step_hz=step_hz,
        power=power,
        floor=_floor(power, math.ceil(slowest_hz / step_hz), (np.diff(runs) + 1) * hop),
    )


def _floor(power: Array, spacing: int, band_bins: Array) -> Array:
    """A running median along the last axis, scaled to the mean of exponential noise."""
    edges = [0]
    while edges[-1] < power.shape[-1]:
        edges.append(edges[-1] + max(16, spacing, edges[-1] // 2))
    edges[-2:] = [power.shape[-1]] if len(edges) > 2 else [0, power.shape[-1]]
    medians = np.stack(
        [median(power[:, low : high : 1 + (high - low) // 256]) for low, high in pairwise(edges)],
        axis=1,
    )
    centres = np.convolve(edges, [0.5, 0.5], mode="valid")
    # Steady Gaussian noise gives the lowest floor there is, so a dip below it is chance.
    gaussian = np.maximum(1 - 2 * centres / band_bins.min(), 0.02) / band_bins
    levels = np.maximum(medians / math.log(2), gaussian).astype(np.float32)
    bins = np.arange(power.shape[-1])
    blend = np.stack([np.interp(bins, centres, row) for row in np.eye(len(centres))])
    return levels @ blend.astype(np.float32)


def _runs(n_bands: int) -> Array:
    """First and past-the-last band of runs of 1, 3, 7, ... narrow bands, and of them all."""
    runs = {(0, n_bands)}
    length = 1
    while length < n_bands:
        starts = [*range(0, n_bands - length, (length + 1) // 2), n_bands - length]
        runs |= {(start, start + length) for start in starts}
        length = 2 * length + 1
    return np.array(sorted(runs))


def _cells(values: Array, size: int) -> Array:
    whole = values.shape[-1] - values.shape[-1] % size
    return values[..., :whole].reshape(*values.shape[:-1], -1, size)
