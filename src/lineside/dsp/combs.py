"""Lines, and series of harmonic lines, in envelope spectra."""

import math
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise

import numpy as np

from lineside.dsp.envelope import EnvelopeSpectra
from lineside.recording import Array

HARMONICS = 3

# On a logarithmic grid, a harmonic is the same shift at every rate.
_STEP = 0.0012
_SHARP_WIDTH = 0.003
_BROAD_WIDTHS = (0.012, 0.04)


@dataclass(frozen=True)
class Comb:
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
    rates_hz
        The grid, from `lowest_hz` up.
    depths, strengths
        Shape ``(n_bands, n_rates)``.
    """

    def __init__(self, spectra: EnvelopeSpectra, lowest_hz: float, handicap: float = 0.0) -> None:
        self.spectra = spectra
        n_bins = spectra.power.shape[-1]
        lowest = max(lowest_hz / spectra.step_hz, 2.0)
        bins = lowest * np.exp(_STEP * np.arange(max(1, int(math.log(n_bins / lowest) / _STEP))))
        self.rates_hz = bins * spectra.step_hz
        self.depths = np.maximum(_depths(spectra, bins) - np.float32(handicap), 0)
        # Blows always show their own rate: without it, the harmonics belong to something else.
        self.strengths = self.depths.copy()
        for k in range(2, HARMONICS + 1):
            higher = self.depths[:, round(math.log(k) / _STEP) :]
            reached = np.s_[:, : higher.shape[1]]
            self.strengths[reached] += np.minimum(higher, 3 * self.depths[reached])
        self.strengths /= HARMONICS
        self._best = self.strengths.max(axis=0)

    def combs(self, low_hz: float, high_hz: float, most: int) -> list[Comb]:
        """The strongest distinct combs whose rates lie in a range, strongest first."""
        start, stop = np.searchsorted(self.rates_hz, [low_hz, high_hz])
        within = self.strengths[:, start:stop]
        rates, best = self.rates_hz[start:stop], self._best[start:stop].copy()
        found: list[Comb] = []
        while len(found) < most and best.any():
            index = int(best.argmax())
            band = int(within[:, index].argmax())
            found.append(Comb(self.refined(rates[index], band), band, float(best[index])))
            reach = max(0.006 * rates[index], 1.5 * self.spectra.step_hz)
            best[np.abs(rates - rates[index]) <= reach] = 0
        return found

    def depth(self, rate_hz: float, band: int, *, within: float = _STEP) -> float:
        """The deepest line within a share `within` of `rate_hz`."""
        return float(self.depths[band, self._around(rate_hz, within)].max(initial=0))

    def strength(self, rate_hz: float, band: int | slice = np.s_[:]) -> float:
        """The strength of the comb at `rate_hz`, in `band` or else in its best one."""
        return float(self.strengths[band, self._around(rate_hz, _STEP)].max(initial=0))

    def _around(self, rate_hz: float, within: float) -> slice:
        return slice(*self.rates_hz.searchsorted((rate_hz * (1 - within), rate_hz * (1 + within))))

    def refined(self, rate_hz: float, band: int, harmonics: int = HARMONICS) -> float:
        """A comb's rate to a fraction of a bin, from the centres of its lines."""
        power, floor = self.spectra.power[band], self.spectra.floor[band]
        moment = weight = 0.0
        for k in range(1, harmonics + 1):
            centre = k * rate_hz / self.spectra.step_hz
            reach = max(1.6, _SHARP_WIDTH * centre)
            first, stop = max(math.ceil(centre - reach), 0), int(centre + reach) + 1
            # A line has few bins, which plain numbers add up sooner than arrays do.
            for at, excess in enumerate(
                (power[first:stop] - 2 * floor[first:stop]).tolist(), first
            ):
                if excess > 0:
                    moment += k * excess * at
                    weight += k * k * excess
        return moment / weight * self.spectra.step_hz if weight else float(rate_hz)


def _depths(spectra: EnvelopeSpectra, bins: Array) -> Array:
    """Line depths at fractional `bins`: the best of a sharp line and of broad, smeared ones."""
    n_bins = spectra.power.shape[-1]
    # Bins first, so that looking one up copies a row.
    totals = np.zeros((n_bins + 1, len(spectra.power)), np.float32)
    totals[1:] = np.cumsum(spectra.power, axis=1).T
    floor = np.ascontiguousarray(spectra.floor.T).take(bins.astype(int), axis=0)

    def least_power(start: Array, count: Array, n_windows: int) -> Array:
        """The least that any of some adjoining windows of `count` bins holds."""
        edges = (start + count * np.arange(n_windows + 1)[:, None]).astype(int)
        sums = totals.take(edges, axis=0, mode="clip")
        return reduce(np.minimum, (last - first for first, last in pairwise(sums)))

    def noise(count: Array, spread: float) -> Array:
        """What noise alone seldom exceeds over `count` bins, allowing for error in the floor."""
        return (1.25 * count + spread * (np.sqrt(count) + 1)).astype(np.float32)[:, None]

    count = np.maximum(np.round(_SHARP_WIDTH * bins), 2)
    excess = least_power(np.round(bins - count / 2 + 0.5), count, 1) - noise(count, 3) * floor
    for width in _BROAD_WIDTHS:
        # Only what each third of the window holds counts, so sharp lines cannot pass as a hump.
        first = int(np.searchsorted(bins, 6 / width))
        count = np.round(width / 3 * bins[first:])
        start = np.round(bins[first:] - 1.5 * count + 0.5)
        broad = 3 * (least_power(start, count, 3) - noise(count, 1.3) * floor[first:])
        np.maximum(excess[first:], broad, out=excess[first:])
    return np.ascontiguousarray(np.sqrt(np.maximum(excess, 0)).T)
