"""Envelope spectra of every frequency band at once."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import fft

from lineside.recording import Array

_MOST_BANDS = 40
# Below this share of the usual level a spectrum holds rounding errors and codec artefacts.
_EMPTY = 1e-6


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
    broadband_share
        The power between the tones, in a loud part of the spectrum, over all the power.
    comb_share
        The most that a series of tones holds of the power around it.
    """

    bands_hz: Array
    step_hz: float
    power: Array
    floor: Array
    broadband_share: float
    comb_share: float

    @property
    def frequencies_hz(self) -> Array:
        """The modulation frequency of each bin."""
        return np.arange(self.power.shape[-1]) * self.step_hz


def normalised(samples: Array) -> Array:
    """A float32 copy with no offset and a peak of 1, whatever the gain was."""
    centred = samples - samples.dtype.type(samples.mean(dtype=float))
    centred /= max(centred.max(), -centred.min())
    return centred.astype(np.float32, copy=False)


def envelope_spectra(
    samples: Array,
    sample_rate: float,
    *,
    slowest_hz: float,
    fastest_hz: float,
    harmonics: int,
    combs_above_hz: float = math.inf,
) -> EnvelopeSpectra:
    """Squared-envelope spectra in all bands, for blows that repeat between two rates.

    The signal is first whitened and rid of its tones. Lone knocks are cut down to near the usual peak,
    which leaves alone whatever repeats at the rates of interest.

    Parameters
    ----------
    samples
        One channel, of any gain.
    slowest_hz, fastest_hz
        The repetition rates of interest.
    harmonics
        How many multiples of `fastest_hz` the spectra should reach.
    combs_above_hz
        Above this, keep series of tones and remove only lone ones. Blows that never slip make such
        a series, but so do shafts, gears and inverters.
    """
    n_samples = fft.prev_fast_len(len(samples), real=True)
    step_hz = sample_rate / n_samples
    centred = normalised(samples[:n_samples])
    flank = _taper(2 * (n_samples // 200), 1)  # or a loud tone would leak into every band
    centred[: len(flank) // 2] *= flank[: len(flank) // 2]
    centred[n_samples - len(flank) // 2 :] *= flank[len(flank) // 2 :]
    spectrum, broadband_share, comb_share = _whitened(
        fft.rfft(centred),
        math.ceil(fastest_hz / step_hz),
        combs_above_hz / step_hz,
    )

    nyquist = sample_rate / 2
    width_hz = min(max(8 * fastest_hz, 800, 2 * nyquist / _MOST_BANDS), nyquist / 2)
    n_bands = int(2 * nyquist / width_hz) - 1
    hop = len(spectrum) // (n_bands + 1)
    n_bins = min(int(harmonics * fastest_hz / step_hz), int(1.5 * hop))
    n_frames = fft.next_fast_len(2 * hop + n_bins, real=True)  # so that no beat folds back
    bands = np.lib.stride_tricks.sliding_window_view(spectrum, 2 * hop)[::hop][:n_bands]
    taper = _taper(2 * hop, 0.5)
    analytic = fft.ifft(bands * taper, n_frames)
    envelopes = analytic.real**2 + analytic.imag**2

    frame = min(math.ceil(n_frames * step_hz / slowest_hz), n_frames // 3)
    usual_peak = np.median(_cells(envelopes, frame).max(axis=-1), axis=-1, keepdims=True)
    np.minimum(envelopes, 3 * usual_peak, out=envelopes)
    means = envelopes.mean(axis=-1, keepdims=True)
    envelopes -= means
    window = _taper(n_frames, 0.1)
    envelopes *= window / np.sqrt(np.mean(window**2))
    lines = fft.rfft(envelopes, norm="forward")[:, :n_bins]

    # A blow reaches all bands at once, so a wider band's envelope is the sum of its parts'.
    runs = _runs(n_bands)
    members = (runs[:, :1] <= np.arange(n_bands)) & (np.arange(n_bands) < runs[:, 1:])
    weights = members.astype(np.float32)
    weights /= np.maximum(weights @ means, 0.3 * members.sum(axis=1, keepdims=True) * means.max())
    parts = weights @ np.ascontiguousarray(lines).view(np.float32)
    power = parts[:, ::2] ** 2 + parts[:, 1::2] ** 2
    return EnvelopeSpectra(
        bands_hz=(runs + np.array([0, 1])) * hop * step_hz,
        step_hz=step_hz,
        power=power,
        floor=_floor(power, math.ceil(slowest_hz / step_hz), (np.diff(runs) + 1) * hop),
        broadband_share=broadband_share,
        comb_share=comb_share,
    )


def _whitened(spectrum: Array, cell: int, combs_above: float) -> tuple[Array, float, float]:
    """A flat spectrum without tones, its broadband share and its comb share.

    A comb has a tooth in every `cell` bins.
    """
    cell = min(max(cell, 32), len(spectrum) // 8)
    padded = np.pad(spectrum, (0, -len(spectrum) % cell), mode="reflect").reshape(-1, cell)
    power = padded.real**2 + padded.imag**2 + np.float32(1e-20)
    between = np.median(power[:, :: 1 + cell // 128], axis=1) / np.float32(math.log(2))
    teeth = np.median(_neighbours(power.max(axis=1), 3), axis=-1)
    ceiling = np.where(np.arange(len(power)) * cell >= combs_above, 2 * teeth, 6 * between)[:, None]
    gain = np.minimum(ceiling / power, 1)
    level = _neighbours((power * gain**2).mean(axis=1), 1) @ np.array([0.25, 0.5, 0.25])
    level += _EMPTY * np.quantile(level, 0.9)
    # A narrow resonance keeps half its height in decibels, since that is where blows ring.
    level = np.sqrt(level * np.exp(np.log(_neighbours(level, 4)).mean(axis=-1)))
    # A gain that slides from cell to cell adds no echo.
    edges = np.pad(level**-0.5, 1, mode="edge")
    edges = ((edges[:-1] + edges[1:]) / 2).astype(np.float32)[:, None]
    gain *= edges[:-1] + np.diff(edges, axis=0) * np.linspace(0, 1, cell, dtype=np.float32)
    padded *= gain
    surplus = np.maximum(teeth - 15 * np.median(_neighbours(between, 3), axis=-1), 0)
    return (
        padded.ravel()[: len(spectrum)],
        float(np.sort(between)[-6] / power.sum() * cell),
        float(np.max(surplus / (surplus + cell * between))),
    )


def _floor(power: Array, spacing: int, band_bins: Array) -> Array:
    """A running median along the last axis, scaled to the mean of exponential noise."""
    edges = [0]
    while edges[-1] < power.shape[-1]:
        edges.append(edges[-1] + max(16, spacing, edges[-1] // 2))
    edges[-2:] = [power.shape[-1]] if len(edges) > 2 else [0, power.shape[-1]]
    medians = np.stack(
        [
            np.median(power[:, low : high : 1 + (high - low) // 400], axis=1)
            for low, high in pairwise(edges)
        ],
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


def _neighbours(values: Array, reach: int) -> Array:
    padded = np.pad(values, reach, mode="reflect")
    return np.lib.stride_tricks.sliding_window_view(padded, 2 * reach + 1)


def _taper(length: int, share: float) -> Array:
    """A Tukey window, whose flanks take up `share` of it."""
    edge = np.minimum(np.arange(length), np.arange(length)[::-1]) + 0.5
    return np.sin(np.pi / 2 * np.minimum(edge / (share / 2 * length), 1), dtype=np.float32) ** 2
