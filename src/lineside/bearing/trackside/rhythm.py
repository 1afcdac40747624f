"""How strongly an axle's sound beats at the rate of each possible defect."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lineside.bearing.trackside.cells import Cells, local_mean
from lineside.bearing.trackside.chain import best_chain, chain_evidence
from lineside.recording import Array

FLAT = "wheel_flat"
OTHER = "other"
# A cage strikes less than once in two turns, and a pass lasts three or four.
PARTS = ("outer", "inner", "roller")

# A wheel's true diameter over its nominal one, which the interval between blows follows.
WEAR = np.arange(0.9, 1.045, 0.0125)
_WEAR_ODDS = np.interp(WEAR, [0.9, 0.95, 1.02, 1.04], [0.15, 1, 1, 0.3])
_PRIORS = {"outer": 0.5, "inner": 0.4, "roller": 0.1, FLAT: 0.5, OTHER: 0.1}
_OTHER_ORDERS = 1.015 ** np.arange(62, 210)  # 2.5 to 22 blows a turn
_PHASES = np.arange(3) / 3
_POOL = 4
# The power of the weakest blow worth finding, over the noise's in its band.
_FAINT = 6.0


@dataclass(frozen=True, eq=False)
class Rhythm:
    """The support that an axle's sound gives to one kind of defect.

    Attributes
    ----------
    by_column
        Shape ``(n_columns,)``: the log odds, in nats, that it rings there rather than not at all,
        over every wheel size and timing.
    orders
        Shape ``(n_columns,)``: its likeliest number of blows per nominal turn.
    hint
        Shape ``(n_columns,)``: further log odds from how the blows swell in the load zone. It
        assumes Gaussian noise, and so is kept apart.
    """

    part: str
    by_column: Array
    orders: Array
    hint: Array | float = 0.0

    @cached_property
    def evidence(self) -> float:
        """The log odds over all columns. Noise exceeds ``x`` less often than ``exp(-x)``."""
        return float(np.logaddexp.reduce(self.by_column))

    @property
    def column(self) -> int:
        """Where in `Bands` it is clearest."""
        return int(self.by_column.argmax())

    @property
    def order(self) -> float:
        """Its blows per nominal turn."""
        return float(self.orders[self.column])


class Search:
    """The likelihood of a blow in each of an axle's cells, and the rhythms that it supports.

    Parameters
    ----------
    orders
        Blows per turn for each part, as `Geometry.orders`.
    """

    def __init__(self, cells: Cells, orders: Mapping[str, float]) -> None:
        self.cells, self.orders = cells, orders
        self.contrast, self.heard, self.clarity = cells.contrast()
        freedom = cells.bands.freedom
        snr = self.clarity * (_FAINT / np.sqrt(freedom))
        exponent = freedom * snr / (1 + snr) * (self.contrast - 1)
        # (1 + x/8)^8 follows exp(x), the Gaussian likelihood, but lets no one blow drown the rest.
        self._likelihood = np.square(np.square(np.square(np.clip(1 + exponent / 8, 0.2, 8))))

    def rhythms(self) -> dict[str, Rhythm]:
        """Weigh each part, a flat, and blows at any other rate."""
        orders = {**self.orders, FLAT: 1.0}
        found = {part: self.weigh(part, orders[part] / WEAR, _WEAR_ODDS) for part in (*PARTS, FLAT)}
        return found | {FLAT: self._among_knocks(found[FLAT]), OTHER: self._other()}

    def weigh(
        self, part: str, orders: Array, odds: Array, columns: Array | slice = slice(None)
    ) -> Rhythm:
        """Average the evidence for `part` over `orders`, which have prior `odds`."""
        order, periods = float(np.median(orders)), self._period(part, orders)
        relative = self._relative(part, order, columns)
        loads = self._loads(part, len(relative))
        evidence = np.array(
            [chain_evidence(1 + load[:, None] * relative, periods) for load in loads]
        )
        n_columns = self.contrast.shape[1]
        place = self.cells.bands.odds[columns] if part in PARTS else 1 / n_columns
        evidence += np.log(odds[:, None] / odds.sum() * _PRIORS[part] / len(loads) * place)
        by_column, best = np.full(n_columns, -np.inf), np.full(n_columns, order)
        by_load = np.logaddexp.reduce(evidence, axis=1)
        by_column[columns] = np.logaddexp.reduce(by_load)
        best[columns] = orders[evidence.max(axis=0).argmax(axis=0)]
        hint = np.zeros(n_columns)
        if len(loads) > 1:
            surges = self._surges(loads, float(np.median(periods)))[:, columns]
            hint[columns] = np.logaddexp.reduce(by_load + surges) - by_column[columns]
        return Rhythm(part, by_column, best, hint)

    def blows(self, rhythm: Rhythm) -> Array:
        """The steps at which the blows of `rhythm` most likely fell."""
        ratios = (
            1 + 0.9 * self._relative(rhythm.part, rhythm.order, np.array([rhythm.column]))[:, 0]
        )
        steps = best_chain(ratios, float(self._period(rhythm.part, np.array(rhythm.order))))
        if rhythm.part != FLAT:
            return steps
        return steps * _POOL + _pooled(self.contrast[:, rhythm.column])[steps].argmax(axis=1)

    def _period(self, part: str, orders: Array) -> Array:
        return self.cells.turn / orders / (_POOL if part == FLAT else 1)

    def _loads(self, part: str, n_steps: int) -> Sequence[Array]:
        """For each way in which the load may vary, the chance that a blow at each step is heard.

        An inner-race defect passes through the load zone with the shaft, a roller's with the cage.
        """
        carried_by = {"inner": 1.0, "roller": self.orders["cage"]}.get(part)
        steady = np.full(n_steps, 0.97 if part in ("outer", FLAT) else 0.8, np.float32)
        if carried_by is None:
            return [steady]
        angles = 2 * np.pi * (np.arange(n_steps) / self.cells.turn * carried_by + _PHASES[:, None])
        zones = list(np.clip(0.5 + 0.65 * np.cos(angles), 0.05, 0.95).astype(np.float32))
        return [steady, *zones] if part == "inner" else zones

    def _surges(self, loads: Sequence[Array], period: float) -> Array:
        """For each load and column, the log odds that there are blows at all where it is high."""
        starts = np.arange(0, len(self.heard) - period, period).astype(int)
        surplus = np.add.reduceat(self._gaussian, starts)[:-1] / period
        odds = [
            np.log1p(load[starts[:-1] + int(period / 2), None] * surplus).sum(axis=0)
            for load in loads
        ]
        return np.clip(odds, -3, 3)

    @cached_property
    def _gaussian(self) -> Array:
        """The likelihood ratio for a very faint blow in each cell, less one, in Gaussian noise."""
        freedom = self.cells.bands.freedom
        snr = self.clarity * (_FAINT / 4 / np.sqrt(freedom))
        exponent = np.minimum(freedom * (self.contrast * snr / (1 + snr) - np.log1p(snr)), 8)
        # Contrast is measured against its own mean, which makes noise seem a little too even.
        return self.heard * (1.06 * np.exp(exponent) - 1)

    def _relative(self, part: str, order: float, columns: Array | slice) -> Array:
        """Each cell's likelihood over the mean of the interval around it, less one.

        Only where a blow falls then counts, so sound that is impulsive without being periodic
        gathers no evidence, whatever its distribution.
        """
        if part == FLAT:
            return self._towering[:, columns]
        likelihood, heard = (
            np.ascontiguousarray(a[:, columns]) for a in (self._likelihood, self.heard)
        )
        usual = local_mean(likelihood, heard, round(self.cells.turn / order / 2))
        return heard * (likelihood / (usual + np.float32(1e-12)) - 1)

    @cached_property
    def _towering(self) -> Array:
        """A flat's three or four blows are too few for timing alone: they must top all between."""
        pooled = _pooled(self.contrast).max(axis=1)
        heard = _pooled(self.heard).min(axis=1)
        rank = len(pooled) - 1 - (0.08 * heard.sum(axis=0)).astype(int)
        high = np.take_along_axis(np.sort(pooled * heard, axis=0), rank[None], axis=0)
        spread = np.maximum(high - 1, 1.5 / np.sqrt(self.cells.bands.freedom))
        likelihood = np.exp(np.clip(2.5 * (pooled - high) / spread, -5, 7))
        expected = heard * np.minimum(3 * self.clarity[::_POOL][: len(pooled)], 1)
        return expected * (likelihood - 1)

    def _among_knocks(self, flat: Rhythm) -> Rhythm:
        """Discount a flat that rests on under three blows, or whose like are heard out of time."""
        if flat.evidence < 0:
            return flat
        contrast = self.contrast[:, flat.column] * self.heard[:, flat.column]
        blows = self.blows(flat)
        third = np.sort(np.r_[0, 0, contrast[blows]])[-3]
        noise = np.median(contrast) * (1 + 11 / np.sqrt(self.cells.bands.freedom[flat.column]))
        height = np.clip(noise, 1 + 0.25 * (third - 1), 1 + 0.7 * (third - 1))
        peaks = _peaks(contrast, height, self.cells.turn / 10)
        strays = np.sum(np.abs(peaks[:, None] - blows).min(axis=1) > self.cells.turn / 10)
        return replace(flat, by_column=flat.by_column - min(4 * strays, flat.evidence))

    def _other(self) -> Rhythm:
        """Search every other rate in the most impulsive columns, if any is impulsive at all."""
        excess = self.cells.bands.freedom * np.sum(self.clarity * (self.contrast - 1) ** 2, axis=0)
        excess /= self.clarity.sum(axis=0) + 1e-9
        if excess.max() < 1.7:
            return Rhythm(OTHER, np.full(len(excess), -np.inf), np.ones(len(excess)))
        # A roller's defect may be heard against only one of the two races.
        named = [*(self.orders[part] for part in PARTS), self.orders["roller"] / 2]
        wear = np.array(named)[:, None] / _OTHER_ORDERS
        trials = _OTHER_ORDERS[~((wear > WEAR[0] - 0.01) & (wear < WEAR[-1] + 0.01)).any(axis=0)]
        return self.weigh(OTHER, trials, np.ones(len(trials)), np.argsort(excess)[-8:])


def _pooled(values: Array) -> Array:
    return values[: len(values) // _POOL * _POOL].reshape(-1, _POOL, *values.shape[1:])


def _peaks(values: Array, height: float, distance: float) -> Array:
    """As `scipy.signal.find_peaks`, whose import takes longer than a short train's diagnosis."""
    inner = values[1:-1]
    found = 1 + np.flatnonzero((inner > values[:-2]) & (inner >= values[2:]) & (inner >= height))
    kept: list[int] = []
    for peak in found[np.argsort(-values[found])].tolist():
        if all(abs(peak - higher) >= distance for higher in kept):
            kept.append(peak)
    return np.array(kept, int)
