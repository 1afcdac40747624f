"""How strongly rows of cells beat at the rate of one kind of defect."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from lineside.bearing.trackside.chain import chain_evidence
from lineside.bearing.trackside.rows import pooled, sliding
from lineside.recording import Array

FLAT = "wheel_flat"
OTHER = "other"
# A cage strikes less than once in two turns, and a pass lasts four or five: it shows as knocks.
RACES = ("outer", "inner")
PARTS = (*RACES, "roller")

# Evidence, in nats, from which a rhythm is heard finely, and from which it is measured.
TRACE = 0.3
SUSPECT = 2.0
# The power of the weakest blow worth finding, over the noise's in its band.
_FAINT = 8.0
_PHASES = np.arange(3) / 3


@dataclass(frozen=True, eq=False)
class Rhythm:
    """The support that an axle's sound gives to one kind of defect.

    Attributes
    ----------
    by_row
        Shape ``(n_rows,)``: the log odds, in nats, that it rings there rather than not at all,
        over every wheel size and timing.
    orders
        Shape ``(n_rows,)``: its likeliest number of blows per nominal turn.
    hint
        Shape ``(n_rows,)``: further log odds from how the blows swell in the load zone. It
        assumes Gaussian noise, and so is kept apart.
    """

    part: str
    by_row: Array
    orders: Array
    hint: Array | float = 0.0

    @cached_property
    def evidence(self) -> float:
        """The log odds over all rows. Noise exceeds ``x`` less often than ``exp(-x)``."""
        return float(np.logaddexp.reduce(self.by_row))

    @property
    def row(self) -> int:
        """Where in `Bands` it is clearest."""
        return int(self.by_row.argmax())

    @property
    def order(self) -> float:
        """Its blows per nominal turn."""
        return float(self.orders[self.row])


class Trial(NamedTuple):
    """The few `rows` of an axle's cells in which a `rhythm` is to be weighed.

    Attributes
    ----------
    excess, clarity, heard
        Shape ``(len(rows), n_steps)``, as in `Search`.
    freedom, priors
        Shape ``(len(rows), 1)``: as in `Bands`, and the chance that the defect is clearest there.
    turn, pool
        The steps in a turn of the wheel, and in each of the blocks in which blows are sought.
    swells
        How often a turn the defect meets the load zone.
    """

    rhythm: Rhythm
    rows: Array
    excess: Array
    clarity: Array
    heard: Array
    freedom: Array
    priors: Array
    turn: int
    pool: int
    swells: float

    def period(self, orders: Array) -> Array:
        """The interval between blows, in blocks."""
        return self.turn / orders / self.pool

    def relative(self, period: float) -> Array:
        """Each cell's likelihood over the mean of the interval around it, less one.

        Only where a blow falls then counts, so sound that is impulsive without being periodic
        gathers no evidence, whatever its distribution.
        """
        if self.rhythm.part == FLAT:
            return self._towering()
        snr = self.clarity * (_FAINT / np.sqrt(self.freedom))
        exponent = self.freedom / 8 * snr / (1 + snr) * self.excess
        # (1 + x/8)^8 follows exp(x), the Gaussian likelihood, but lets no one blow drown the rest.
        likelihood = self.heard * np.square(np.square(np.square((1 + exponent).clip(0.2, 8))))
        sums = sliding(np.concatenate([likelihood, self.heard]), round(period / 2)) + 1e-6
        return likelihood * sums[len(snr) :] / sums[: len(snr)] - self.heard

    def surges(self, loads: Array, period: int) -> Array:
        """For each load and row, the log odds that there are blows at all where it is high."""
        snr = self.clarity * (1.5 / np.sqrt(self.freedom))
        exponent = self.freedom * ((self.excess + 1) * snr / (1 + snr) - np.log1p(snr))
        # Power is measured against its own mean, which makes noise seem a little too even.
        gaussian = self.heard * (1.06 * np.exp(exponent.clip(-50, 8)) - 1)
        surplus = pooled(gaussian, period) / period
        chances = loads[:, None, period // 2 :: period][..., : surplus.shape[1]]
        return np.log1p(chances * surplus).sum(axis=-1).clip(-3, 3)

    def _towering(self) -> Array:
        """A flat's three or four blows are too few for timing alone: they must top all between."""
        tops = np.max([self.excess[:, phase :: self.pool] for phase in range(self.pool)], axis=0)
        heard = pooled(self.heard, self.pool) == self.pool
        rank = tops.shape[1] - 1 - (0.08 * heard.sum(axis=1)).astype(int)
        high = np.sort((tops + 1) * heard)[np.arange(len(tops)), rank, None] - 1
        spread = np.maximum(high, 1.5 / np.sqrt(self.freedom))
        likelihood = np.exp((2.5 * (tops - high) / spread).clip(-5, 7))
        return heard * np.minimum(3 * self.clarity[:, :: self.pool], 1) * (likelihood - 1)


def weigh(trials: Sequence[Trial], orders: Array, odds: Array) -> list[Rhythm]:
    """Each trial's rhythm, with its rows weighed by chains of blows at `orders`, of prior `odds`.

    The trials must be of one kind of defect, and differ only in their rhythms and their arrays.
    """
    first = trials[0]
    arrays = map(np.concatenate, zip(*(trial[1:7] for trial in trials), strict=True))
    joined = Trial._make([first.rhythm, *arrays, *first[7:]]) if len(trials) > 1 else first
    part, periods = joined.rhythm.part, joined.period(orders)
    relative = joined.relative(periods[len(orders) // 2])
    loads = _loads(part, joined.swells / joined.turn, relative.shape[1])
    ratios = (1 + loads[:, None] * relative).reshape(-1, relative.shape[1])
    evidence = chain_evidence(ratios, periods).reshape(len(orders), len(loads), -1)
    evidence = evidence + np.log(odds[:, None, None] / len(loads) * joined.priors.T)
    by_load = np.logaddexp.reduce(evidence)
    found = np.zeros((3, len(relative)))
    found[0], found[1] = np.logaddexp.reduce(by_load), orders[evidence.max(axis=1).argmax(axis=0)]
    if len(loads) > 1:
        surges = joined.surges(loads, round(periods[len(orders) // 2]))
        found[2] = np.logaddexp.reduce(by_load + surges) - found[0]
    rhythms = []
    for rhythm, rows, *_ in trials:
        whole = np.array([rhythm.by_row, rhythm.orders, np.zeros(len(rhythm.orders))])
        whole[:, rows], found = found[:, : len(rows)], found[:, len(rows) :]
        rhythms.append(Rhythm(part, *whole))
    return rhythms


@lru_cache(maxsize=64)
def _loads(part: str, cycles_per_step: float, n_steps: int) -> Array:
    """For each way in which the load may vary, the chance that a blow at each step is heard."""
    steady = np.full((1, n_steps), 0.97 if part in ("outer", FLAT) else 0.8, np.float32)
    if not cycles_per_step:
        return steady
    angles = 2 * np.pi * (np.arange(n_steps) * cycles_per_step + _PHASES[:, None])
    zones = np.clip(0.5 + 0.65 * np.cos(angles), 0.05, 0.95).astype(np.float32)
    return np.vstack([steady, zones]) if part == "inner" else zones
