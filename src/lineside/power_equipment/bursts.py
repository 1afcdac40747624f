"""Noise that comes and goes in each second of a sound: in step with the mains, or more slowly."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lineside.dsp import fft
from lineside.dsp.whitening import tukey
from lineside.power_equipment.mains import NOMINAL_HZ, PADDING, STEPS, TRIED_HZ, Floor, finer
from lineside.recording import Array

N_PHASES = 36
TAPER = 0.1

_BAND_HZ = 1000
_LOWEST_BAND_HZ = 700
_KNOCKS_HZ = (4.0, 45.0)
# Subtracting the cycle before can make bursts twice as clear or a little more, and 40 counts.
_FAINT_CLARITY = 12.0


@dataclass(frozen=True, eq=False)
class Bursts:
    """Noise that comes and goes with the mains in one second, in the band where that is plainest.

    Attributes
    ----------
    depth
        How deeply its amplitude varies once and twice a cycle, as a share of the mean.
    clarity
        The power of those two lines over that of the variation around them.
    rival
        The deepest variation between the two, against their own.
    knock_depth, knock_clarity
        The depth and clarity of the plainest rhythm slower than the mains.
    envelope, cycle
        Its power over time, and how many of those samples make a cycle.
    spectrum
        The power spectrum of the sound over 2 kHz from the foot of the band.
    """

    line_hz: float
    band_hz: tuple[float, float]
    depth: float
    clarity: float
    rival: float
    knock_depth: float
    knock_clarity: float
    envelope: Array
    cycle: float
    spectrum: Array

    def pattern(self) -> Array:
        """Its power through each cycle, shape ``(n_cycles, N_PHASES)``, about 1 on average.

        The phase of the voltage is not known, so the loudest is put at a quarter of the cycle.
        """
        n_cycles = int(len(self.envelope) / self.cycle)
        at = np.arange(n_cycles * N_PHASES).reshape(n_cycles, -1) * self.cycle / N_PHASES
        pattern = np.interp(at, np.arange(len(self.envelope)), self.envelope)
        loudest = int(np.sqrt(pattern).sum(axis=0).argmax())
        phases = np.arange(N_PHASES) + loudest - N_PHASES // 4
        return pattern.take(phases, axis=1, mode="wrap") / (pattern.mean() + 1e-30)

    def ringing_db(self) -> float:
        """How ragged `spectrum` is. A struck part has sharp resonances, and a spark has none."""
        broad, fine = smoothed(self.spectrum, (200, 50))
        return float(10 * np.log10(fine / broad).std())


class Swings(NamedTuple):
    """How the noise varies in each run of bands. The first two axes are clips and runs.

    Attributes
    ----------
    envelopes, ranked
        Its power over time, and its amplitudes in rising order.
    depths
        The spectrum of the amplitude, in shares of its mean.
    lines, knocks
        The clarity at each of `TRIED_HZ`, and at each slower rhythm.
    """

    envelopes: Array
    ranked: Array
    depths: Array
    lines: Array
    knocks: Array


class BurstFinder:
    """Searches clips of one length and rate.

    Attributes
    ----------
    runs
        The runs of bands that are tried, each from its first band to the one after its last.
    step_hz
        The spacing of the bins of `Swings.depths`.
    """

    def __init__(self, length: int, sample_rate: float) -> None:
        self._seconds = seconds = length / sample_rate
        first = round(_LOWEST_BAND_HZ * seconds)
        width = min(round(_BAND_HZ * seconds), length // 2 + 1 - first)
        self._edges = edges = np.arange(first, length // 2 + 2, width)
        count = len(edges) - 1
        cuts = sorted({0, count, *(2**k for k in range(8) if 2**k < count)})
        self.runs = [(low, high) for i, low in enumerate(cuts) for high in cuts[i + 1 : i + 4]]
        self._band_window, self._size = tukey(width, 0.2), fft.next_fast_len(2 * width)
        means = [[(a <= k < b) / (b - a) for k in range(count)] for a, b in self.runs]
        self._means = np.array(means, "f4") * (self._size**2 / width)

        # The cycles that are tried, as the turn that each gives to every band's first bin, and to
        # the bins of a band from there.
        n = fft.next_fast_len(2 * PADDING * int(edges[-1]), real=True)
        reach = (n / seconds / NOMINAL_HZ[:, None] * STEPS[[0, -1]]).round()
        self._turns = [
            [
                np.exp(-2j * np.pi / n * np.outer(bins, np.arange(low, high + 1))).astype("c8")
                for bins in (edges[:-1], np.arange(width))
            ]
            for low, high in reach
        ]

        self._rate_hz, edge = self._size / seconds, round(self._size * TAPER / 2)
        self._kept = slice(edge + round(self._rate_hz / 50), self._size - edge)
        self._window = tukey(self._kept.stop - self._kept.start, 0.3)
        self._padded = fft.next_fast_len(len(self._window), real=True)
        self.step_hz = self._rate_hz / self._padded / (2 * PADDING)
        self._count = round(170 / self.step_hz)
        self._low = 2 * fft.next_fast_len(round(0.56 * self._count / PADDING), real=True)
        self._lines = (
            (TRIED_HZ * np.array([1, 2])[:, None, None] / self.step_hz).round().astype(int)
        )
        self._slow = np.arange(*(round(edge / self.step_hz) for edge in _KNOCKS_HZ))
        bins = np.concatenate([self._lines.ravel(), self._slow])
        self._floor = Floor(bins, round(NOMINAL_HZ.mean() / self.step_hz), 3)

    @staticmethod
    @lru_cache(maxsize=4)
    def of(length: int, sample_rate: float) -> "BurstFinder":
        """The finder, which is built once for each length and rate."""
        return BurstFinder(length, sample_rate)

    def find(self, spectra: Array, thorough: bool) -> tuple[list[Bursts], Swings]:
        """Each clip's bursts, at whichever frequency near 50 or 60 Hz shows them most clearly.

        `spectra` are the transforms of clips whose ends, a share `TAPER` in all, have been faded.
        Where their swings, which are returned too, keep step with the mains at all, or everywhere
        if `thorough`, bursts are sought in the noise that is left without buzz.
        """
        bands = spectra[:, self._edges[0] : self._edges[-1]]
        bands = bands.reshape(len(spectra), -1, len(self._band_window)) * self._band_window
        levels = np.sqrt(np.vecdot(bands, bands).real / bands.shape[2])
        # Bands that a codec or a filter emptied hold only the rounding errors of the others.
        least = 1e-4 * np.abs(spectra).std(axis=1, keepdims=True) + 1e-30
        bands *= 1 / np.maximum(levels, least)[..., None]
        whole = self._swings(bands)
        plainest = whole.lines.max(axis=(1, 3))
        suspects = np.argwhere(plainest >= (0 if thorough else _FAINT_CLARITY)).tolist()
        tried: list[list[tuple[Swings, int, int]]] = [[] for _ in spectra]
        if suspects:
            left = self._swings(np.array([self._less_cycle(bands[i], k) for i, k in suspects]))
            for row, (clip, nominal) in enumerate(suspects):
                tried[clip].append((left, row, nominal))
        found = []
        for clip, own in enumerate(tried):
            plain = whole, clip, int(plainest[clip].argmax())
            best = max(own, key=lambda one: one[0].lines[one[1], :, one[2]].max(), default=plain)
            found.append(self._bursts(*best, whole.depths[clip], whole.knocks[clip], spectra[clip]))
        return found, whole

    def _less_cycle(self, bands: Array, nominal: int) -> Array:
        """Bands less their cycle before: hum and buzz repeat exactly and cancel, unlike sparks."""
        across, within = self._turns[nominal]
        turned = (np.abs(bands) ** 2 @ within.view(np.float32)).view(np.complex64)
        cycle = (turned * across).real.sum(axis=0).argmax()
        return (0.5**0.5 - 0.5**0.5 * across[:, cycle, None] * within[:, cycle].copy()) * bands

    def _swings(self, bands: Array) -> Swings:
        envelopes = self._means @ np.abs(fft.ifft(bands, self._size)[..., self._kept]) ** 2
        amplitudes = np.sqrt(envelopes)
        ranked = np.sort(amplitudes)
        # One knock must not raise the floor over bursts that repeat.
        at, part = divmod(0.99 * (ranked.shape[2] - 1), 1)
        most = ranked[..., int(at) : int(at) + 2] @ np.array([[1 - part], [part]], np.float32)
        np.minimum(amplitudes, most, out=amplitudes)
        means = amplitudes.mean(axis=2, keepdims=True)
        amplitudes -= means
        amplitudes *= self._window
        spectra = fft.rfft(amplitudes, self._padded)
        depths = finer(spectra, self._low, 2 * PADDING * self._low, self._count)
        # A band that held little but buzz is judged against the power that it had.
        depths *= 2 / self._window.sum() / np.maximum(means, 0.6)
        power = depths**2
        clarities = power.take(self._floor.bins, axis=2) / self._floor(power)
        lines = clarities[..., : self._lines.size].reshape(*depths.shape[:2], *self._lines.shape)
        knocks = clarities[..., self._lines.size :]
        return Swings(envelopes, ranked, depths, lines[:, :, 0] + lines[:, :, 1], knocks)

    def _bursts(
        self, swings: Swings, row: int, nominal: int, whole: Array, knocks: Array, spectrum: Array
    ) -> Bursts:
        """The plainest in one `row` of `swings`. Rivals and knocks are sought in the `whole`."""
        clarities = swings.lines[row, :, nominal]
        run, step = divmod(int(clarities.argmax()), len(STEPS))
        line_hz, depths = float(TRIED_HZ[nominal, step]), swings.depths[row, run]
        first, second = self._lines[:, nominal, step].tolist()
        between = whole[run, round(1.1 * first) : round(0.95 * second)].max()
        low, high = (int(self._edges[band]) for band in self.runs[run])
        knocked, slow = divmod(int(knocks.argmax()), len(self._slow))
        return Bursts(
            line_hz=line_hz,
            band_hz=(low / self._seconds, (high - 1) / self._seconds),
            depth=math.hypot(depths[first], depths[second]),
            clarity=float(clarities[run, step]),
            rival=float(between) / (math.hypot(whole[run, first], whole[run, second]) + 1e-9),
            knock_depth=float(whole[knocked, self._slow[slow]]),
            knock_clarity=float(knocks[knocked, slow]),
            envelope=swings.envelopes[row, run].copy(),
            cycle=self._rate_hz / line_hz,
            spectrum=np.abs(spectrum[low : low + round(2 * _BAND_HZ * self._seconds)]) ** 2,
        )


def smoothed(values: Array, widths: tuple[int, ...]) -> Array:
    """Running means along the last axis, over each of `widths` from the widest. Ends reflect."""
    lead, count = widths[0] // 2 + 1, values.shape[-1]
    parts = values[..., lead:0:-1], values, values[..., -2 : -lead - 2 : -1]
    sums = np.concatenate(parts, axis=-1, dtype=float).cumsum(axis=-1)
    means = np.empty((len(widths), *values.shape), np.float32)
    for mean, width in zip(means, widths, strict=True):
        own = sums[..., lead - width // 2 - 1 :]
        np.subtract(own[..., width : width + count], own[..., :count], out=mean)
        np.maximum(mean, 1e-12, out=mean)
        mean /= width
    return means
