"""Lines, and series of harmonic lines, in envelope spectra."""

import math
from functools import cache, reduce
from typing import Any, NamedTuple

import numpy as np

from lineside.dsp.envelope import EnvelopeSpectra
from lineside.dsp.statistics import median
from lineside.recording import Array

HARMONICS = 3

# Shares of a rate: how well a line's place is known, and how wide it may be.
_NEAR = 0.0012
_SHARP_WIDTH = 0.003
_BROAD_WIDTHS = (0.012, 0.04)
# Standard deviations of noise: for a sharp line, each third of a broad one, and a whole comb.
_SHARP_SPREAD, _BROAD_SPREAD, _COMB_SPREAD = 3, 1.3, 5.5
# A blow rings for a millisecond or so, which blurs harmonics above this.
_BLURRED_HZ = 600


class Comb(NamedTuple):
    """Lines at the multiples of one rate, in the band where they are strongest.

    `strength` is roughly the share of that band's power that arrives in blows at that rate.
    """

    rate_hz: float
    band: int
    strength: float


class CombMap:
    """The depth of a line, and the strength of a comb, at every rate and in every band.

    A depth is what remains after taking off all that noise could explain, and `handicap`,
    so it is mostly 0.

    Attributes
    ----------
    depths, strengths
        Shape ``(n_bands, n_bins)``, midway between each bin and the next; 0 below `lowest_hz`.
    """

    def __init__(self, spectra: EnvelopeSpectra, lowest_hz: float, handicap: float = 0.0) -> None:
        self.spectra, self.handicap = spectra, handicap
        self.depths = _depths(spectra)
        if handicap:
            self.depths = np.maximum(self.depths - handicap, 0)
        self.depths[:, : max(int(lowest_hz / spectra.step_hz), 2)] = 0
        # Blows always show their own rate: without it, the harmonics belong to something else.
        self.strengths = self.depths.copy()
        for k in range(2, HARMONICS + 1):
            reached = self.depths.shape[1] // k
            higher = reduce(np.maximum, (self.depths[:, i : k * reached : k] for i in range(k)))
            self.strengths[:, :reached] += np.minimum(higher, 3 * self.depths[:, :reached])
        self.strengths /= HARMONICS
        self._best = self.strengths.max(axis=0)
        self._surplus = spectra.power - 2 * spectra.floor

    def combs(self, low_hz: float, high_hz: float, most: int, least: float = 0) -> list[Comb]:
        """The strongest distinct combs in a range of rates, above `least`, strongest first."""
        step_hz = self.spectra.step_hz
        start = max(int(low_hz / step_hz), 0)
        best = self._best[start : int(min(high_hz / step_hz, len(self._best))) + 1].copy()
        found: list[Comb] = []
        while len(found) < most and best.size and best[index := int(best.argmax())] > least:
            at = start + index
            band = int(self.strengths[:, at].argmax())
            found.append(Comb(self.refined((at + 0.5) * step_hz, band), band, best.item(index)))
            reach = max(round(0.006 * at), 2)
            best[max(index - reach, 0) : index + reach + 1] = 0
        return found

    def depth(self, rate_hz: float, band: int, *, within: float = _NEAR) -> float:
        """The deepest line within a share `within` of `rate_hz`."""
        return self._highest(self.depths[band], rate_hz, within)

    def strength(self, rate_hz: float, band: int | None = None) -> float:
        """The strength of the comb at `rate_hz`, in `band` or else in its best one."""
        return self._highest(self._best if band is None else self.strengths[band], rate_hz, _NEAR)

    def loudest(self, rate_hz: float) -> tuple[Comb, float]:
        """The comb at `rate_hz` where it holds most of the signal's noise, and that share.

        Its lines are tested against noise together, so it may be fainter than any that `combs`
        finds. Its strength is their geometric mean, so it is 0 if one is missing.
        """
        loudness = self.spectra.loudness
        power, floor = self.spectra.power[: len(loudness)], self.spectra.floor[: len(loudness)]
        lines, over_floor, n_bins = [], 0, 0
        for k in range(1, 4 if 3 * rate_hz < _BLURRED_HZ else 3):
            centre = k * rate_hz / self.spectra.step_hz
            count = max(round(_SHARP_WIDTH * centre), 2)
            start = min(int(centre + 1 - count / 2), power.shape[1] - 1)
            line = power[:, start : start + count].sum(axis=1)
            lines.append(line - count * floor[:, start])
            over_floor += line / floor[:, start]
            n_bins += count
        strengths = np.maximum(lines, 0).prod(axis=0) ** (0.5 / len(lines))
        strengths *= over_floor > _noise(n_bins, _COMB_SPREAD)
        band = int((strengths * loudness).argmax())
        return Comb(rate_hz, band, float(strengths[band])), float(strengths[band] * loudness[band])

    def faintest(self, rate_hz: float) -> float:
        """The depth below which noise hides a line at `rate_hz`, in most of the narrow bands."""
        floor = self.spectra.floor[
            : len(self.spectra.loudness), int(rate_hz / self.spectra.step_hz)
        ]
        return math.sqrt(_noise(2, _SHARP_SPREAD) * median(floor))

    def _highest(self, row: Array, rate_hz: float, within: float) -> float:
        at = rate_hz / self.spectra.step_hz if rate_hz > 0 else 0
        return max(row[int(at * (1 - within)) : int(at * (1 + within)) + 1].tolist() or [0.0])

    def refined(self, rate_hz: float, band: int, harmonics: int = HARMONICS) -> float:
        """A comb's rate to a fraction of a bin, from the centres of its lines."""
        surplus, step_hz = self._surplus[band], self.spectra.step_hz
        moment = weight = 0.0
        for k in range(1, harmonics + 1):
            centre = k * rate_hz / step_hz
            reach = max(1.6, _SHARP_WIDTH * centre)
            first, stop = max(math.ceil(centre - reach), 0), int(centre + reach) + 1
            # A line has few bins, which plain numbers add up sooner than arrays do.
            for at, excess in enumerate(surplus[first:stop].tolist(), first):
                if excess > 0:
                    moment += k * excess * at
                    weight += k * k * excess
        return moment / weight * step_hz if weight else float(rate_hz)


def _depths(spectra: EnvelopeSpectra) -> Array:
    """Line depths midway between bins: the best of a sharp line and of broad, smeared ones."""
    n_bands, n_bins = spectra.power.shape
    # Bins first, so that looking one up copies a row. As complex numbers two bands add at once.
    totals = np.zeros((n_bins + 1, n_bands + n_bands % 2), np.float32)
    totals[1:, :n_bands] = spectra.power.T
    pairs = totals.view(np.complex64)
    pairs.cumsum(axis=0, out=pairs)
    floor = np.zeros_like(totals[1:])
    floor[:, :n_bands] = spectra.floor.T
    excess = np.zeros_like(floor)
    for first, edges, noise in _windows(1 << n_bins.bit_length()):
        count = max(n_bins - first, 0)
        sums = totals.take(edges[:, :count], axis=0, mode="clip")
        # Only what each third of a broad window holds counts, so sharp lines cannot pass as a hump.
        line = reduce(np.minimum, sums[1:] - sums[:-1])
        line -= noise[:count] * floor[first:]
        line *= len(edges) - 1
        np.maximum(excess[first:], line, out=excess[first:])
    return np.ascontiguousarray(np.sqrt(excess, out=excess).T[:n_bands])


@cache
def _windows(n_bins: int) -> list[tuple[int, Array, Array]]:
    """For each width of line: its first bin, the edges of its window's parts, and their noise."""
    windows = []
    for width in _SHARP_WIDTH, *_BROAD_WIDTHS:
        sharp = width == _SHARP_WIDTH
        first, parts = (0, 1) if sharp else (int(6 / width), 3)
        bins = np.arange(first + 0.5, n_bins)
        count = np.maximum(np.round(width / parts * bins), 2)
        edges = np.round(bins - parts * count / 2 + 0.5) + count * np.arange(parts + 1)[:, None]
        noise = _noise(count, _SHARP_SPREAD if sharp else _BROAD_SPREAD)
        windows.append((first, edges.astype(np.intp), noise.astype(np.float32)[:, None]))
    return windows


def _noise(count: Any, spread: float) -> Any:
    """What `count` bins over a floor of 1 seldom sum to, allowing for error in the floor."""
    return 1.25 * count + spread * (count**0.5 + 1)
