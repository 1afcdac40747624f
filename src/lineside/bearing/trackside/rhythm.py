"""How strongly an axle's sound beats at the rate of each possible defect."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from lineside.bearing.trackside.cells import Cells
from lineside.bearing.trackside.chain import best_chain, chain_evidence
from lineside.bearing.trackside.lines import Lines, Trials
from lineside.bearing.trackside.rows import around, between, peaks, pooled, sliding
from lineside.recording import Array

FLAT = "wheel_flat"
OTHER = "other"
# A cage strikes less than once in two turns, and a pass lasts four or five: it shows as knocks.
RACES = ("outer", "inner")
PARTS = (*RACES, "roller")

# A wheel's true diameter over its nominal one, which the interval between blows follows.
WEAR = np.arange(0.9, 1.045, 0.0125)
_WEAR_ODDS = np.interp(WEAR, [0.9, 0.95, 1.02, 1.04], [0.15, 1, 1, 0.3])
_WEAR_ODDS /= _WEAR_ODDS.sum()
_PRIORS = {"outer": 0.5, "inner": 0.4, "roller": 0.1, OTHER: 0.1, FLAT: 0.5}
_OTHER_ORDERS = 1.015 ** np.arange(62, 210)  # 2.5 to 22 blows a turn
_PHASES = np.arange(3) / 3
# The power of the weakest blow worth finding, over the noise's in its band.
_FAINT = 6.0
# In nats. Lines that give a part this much are weighed by chains of blows, in the best few rows;
# no other row is granted more than a doubt.
_PROMISING = -2.0
_MOST_ROWS = 4
_GAPPED_ROWS = 10
_DOUBT = -2.5
_NOTHING = -30.0
# A flat is weighed if the weaker of a row's two loudest knocks gives this much.
_KNOCK = 1.0
# A flat thuds. What rings only higher, once a turn, is more likely an inner race in its load zone.
_THUD_HZ = 2400.0
# A wheel size whose lines are this much less likely than the best size's is not weighed.
_RULED_OUT = 0.03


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


class Search:
    """The likelihood of a blow in each of an axle's cells, and the rhythms that it supports.

    Parameters
    ----------
    orders
        Blows per turn for each part, as `Geometry.orders`.

    Attributes
    ----------
    excess
        Shape ``(n_rows, n_steps)``: each cell's power over its level in the surrounding turn, less
        one; zero where it was not heard.
    clarity
        Like `excess`: how well the source would stand out there, relative to the best place.
    spectrum
        Shape ``(n_bands,)``: the log of the mean power density.
    """

    def __init__(self, cells: Cells, orders: Mapping[str, float]) -> None:
        self.cells, self.orders = cells, orders
        self._pool = cells.grain // 8  # a flat is sought in blocks of so many steps
        bands, quarter = cells.bands, cells.turn // 4
        counts = around(cells.heard, quarter)
        level = around(cells.power * cells.heard, quarter) / (counts + 1e-6)
        level += 1e-7 * level.mean() + 1e-30
        excess = cells.power * between(1 / level, quarter)
        excess -= 1
        excess *= cells.heard
        self.excess = bands.rows(excess)
        clarity = around(cells.gain * cells.heard, quarter) / (counts + 1e-6) / level
        weights = clarity.sum(axis=0) ** 2
        self.spectrum = np.log(level @ (weights / weights.sum()) + 1e-30)
        clarity /= clarity.max(axis=1, keepdims=True) + 1e-30
        self.clarity = between(bands.rows(clarity), quarter)

    @cached_property
    def lines(self) -> Lines:
        """The envelope spectra."""
        own = slice(len(self.spectrum))
        return Lines(self.excess[own] * self.clarity[own], self.cells, max(self.orders.values()))

    @cached_property
    def rhythms(self) -> dict[str, Rhythm]:
        """The support for each part, a flat, and blows at any other rate."""
        trials, orders, odds, spans = _trials(*(self.orders[name] for name in (*PARTS, "cage")))
        likelihoods = np.exp(np.minimum(self.lines.evidence(trials), 80)) * odds[:, None]
        starts = [span.start for span in spans.values()]
        sums = np.add.reduceat(likelihoods, starts) * [self._priors[part] for part in spans] + 1e-30
        sketches, totals = np.log(sums), np.log(sums.sum(axis=1)).tolist()
        found = {}
        for (part, span), sketch, total in zip(spans.items(), sketches, totals, strict=True):
            tried, prior = orders[span], odds[span]
            ceiling, least = _DOUBT, _PROMISING
            if part == OTHER:  # only a rate that fits about as well as a part's is worth weighing
                ceiling, least = _NOTHING, max(0.7 * max(totals), 0)
            likeliest = tried[likelihoods[span].argmax(axis=0)]
            found[part] = rhythm = Rhythm(part, np.minimum(sketch, ceiling), likeliest)
            # Where another axle's blows were struck out, the gaps beat too, and mislead the lines.
            if part in RACES and len(self.cells.heard) > 1:
                found[part] = self.weigh(rhythm, tried, prior, np.argsort(sketch)[-_GAPPED_ROWS:])
            elif total > least:
                rows = _best(sketch, -7)
                near = _plausible(tried, likelihoods[span, rows].sum(axis=1))
                found[part] = self.weigh(rhythm, tried[near], prior[near], rows)
        return found | {FLAT: self._flat()}

    def weigh(self, rhythm: Rhythm, orders: Array, odds: Array, rows: Array) -> Rhythm:
        """`rhythm`, with `rows` weighed by chains of blows at `orders`, which have prior `odds`."""
        part, middle = rhythm.part, len(orders) // 2
        periods = self._period(part, orders)
        relative = self._relative(part, periods[middle], rows)
        loads = _loads(
            part, _swells(part, self.orders["cage"]) / self.cells.turn, relative.shape[1]
        )
        ratios = (1 + loads[:, None] * relative).reshape(-1, relative.shape[1])
        evidence = chain_evidence(ratios, periods).reshape(len(orders), len(loads), -1)
        evidence += np.log(odds[:, None, None] / len(loads) * self._priors[part][rows])
        by_row, best, hint = rhythm.by_row.copy(), rhythm.orders.copy(), np.zeros(len(self.excess))
        by_load = np.logaddexp.reduce(evidence)
        by_row[rows] = np.logaddexp.reduce(by_load)
        best[rows] = orders[evidence.max(axis=1).argmax(axis=0)]
        if len(loads) > 1:
            surges = self._surges(loads, round(periods[middle]), rows)
            hint[rows] = np.logaddexp.reduce(by_load + surges) - by_row[rows]
        return Rhythm(part, by_row, best, hint)

    def blows(self, rhythm: Rhythm) -> Array:
        """The steps at which the blows of `rhythm` most likely fell."""
        period = float(self._period(rhythm.part, np.array(rhythm.order)))
        relative = self._relative(rhythm.part, period, np.array([rhythm.row]))
        steps = best_chain(1 + 0.9 * relative[0], period)
        if rhythm.part != FLAT:
            return steps
        return steps * self._pool + self.excess[rhythm.row].reshape(-1, self._pool)[steps].argmax(
            axis=1
        )

    def mean_blow(self, rhythm: Rhythm, blows: Array) -> tuple[Array, Array, Array]:
        """Average the intervals that are centred on the `blows` of `rhythm`.

        Returns
        -------
        excess
            Shape ``(period, n_rows)``.
        steps, weights
            Shape ``(period, n_blows)``: what was averaged. A step beyond the ends weighs nothing.
        """
        period = round(self.cells.turn / rhythm.order)
        steps = np.arange(period)[:, None] + (blows - period // 2)
        weights = self.clarity[rhythm.row, blows] * ((steps >= 0) & (steps < len(self.cells.gain)))
        weights /= weights.sum(axis=1, keepdims=True) + 1e-30
        taken = self.excess.T.take(steps, axis=0, mode="clip")
        return (weights[:, None] @ taken)[:, 0], steps, weights

    @cached_property
    def surprise(self) -> Array:
        """For each row, the log odds against noise of the peaks of its two loudest half turns."""
        half = self.cells.turn // 2
        tops = np.maximum.reduceat(self.excess, np.arange(0, self.excess.shape[1], half), axis=1)
        tops = np.maximum(np.sort(tops)[:, -2:], 0)
        # Its bands overlap, which gives a wide row a longer tail than its freedom implies.
        freedom = self.cells.bands.freedom[:, None] ** 0.8
        return freedom * (tops - np.log1p(tops)) - math.log(half / 4)

    @cached_property
    def _priors(self) -> dict[str, Array]:
        """For each kind of defect, the chance that it is there and clearest in each row."""
        odds = self.cells.bands.odds
        even = np.full(len(odds), 1 / len(odds))
        return {part: prior * (odds if part in PARTS else even) for part, prior in _PRIORS.items()}

    def _period(self, part: str, orders: Array) -> Array:
        return self.cells.turn / orders / (self._pool if part == FLAT else 1)

    def _heard(self, rows: Array) -> Array:
        heard = self.cells.heard
        if len(heard) == 1:
            return heard
        return (self.cells.bands.mix[rows] @ heard > 0.3).astype(np.float32)

    def _surges(self, loads: Array, period: int, rows: Array) -> Array:
        """For each load and row, the log odds that there are blows at all where it is high."""
        freedom = self.cells.bands.freedom[rows, None]
        snr = self.clarity[rows] * (_FAINT / 4 / np.sqrt(freedom))
        exponent = freedom * ((self.excess[rows] + 1) * snr / (1 + snr) - np.log1p(snr))
        # Power is measured against its own mean, which makes noise seem a little too even.
        gaussian = self._heard(rows) * (1.06 * np.exp(np.minimum(exponent, 8)) - 1)
        surplus = pooled(gaussian, period) / period
        chances = loads[:, None, period // 2 :: period][..., : surplus.shape[1]]
        return np.clip(np.log1p(chances * surplus).sum(axis=-1), -3, 3)

    def _relative(self, part: str, period: float, rows: Array) -> Array:
        """Each cell's likelihood over the mean of the interval around it, less one.

        Only where a blow falls then counts, so sound that is impulsive without being periodic
        gathers no evidence, whatever its distribution.
        """
        if part == FLAT:
            return self._towering(rows)
        heard, freedom = self._heard(rows), self.cells.bands.freedom[rows, None]
        snr = self.clarity[rows] * (_FAINT / np.sqrt(freedom))
        exponent = freedom * snr / (1 + snr) * self.excess[rows]
        # (1 + x/8)^8 follows exp(x), the Gaussian likelihood, but lets no one blow drown the rest.
        likelihood = np.square(np.square(np.square(np.clip(1 + exponent / 8, 0.2, 8))))
        half = round(period / 2)
        usual = sliding(likelihood * heard, half) / (sliding(heard, half) + 1e-6)
        return heard * (likelihood / (usual + 1e-6) - 1)

    def _towering(self, rows: Array) -> Array:
        """A flat's three or four blows are too few for timing alone: they must top all between."""
        excess = self.excess[rows]
        tops = np.max([excess[:, phase :: self._pool] for phase in range(self._pool)], axis=0)
        heard = np.broadcast_to(pooled(self._heard(rows), self._pool) == self._pool, tops.shape)
        rank = tops.shape[1] - 1 - (0.08 * heard.sum(axis=1)).astype(int)
        high = np.sort((tops + 1) * heard)[np.arange(len(rows)), rank, None] - 1
        spread = np.maximum(high, 1.5 / np.sqrt(self.cells.bands.freedom[rows, None]))
        likelihood = np.exp(np.clip(2.5 * (tops - high) / spread, -5, 7))
        return heard * np.minimum(3 * self.clarity[rows, :: self._pool], 1) * (likelihood - 1)

    def _flat(self) -> Rhythm:
        """Weigh a flat where there are two knocks; discount it if their like come out of time."""
        second = self.surprise[:, 0] * [low < _THUD_HZ for low, _ in self.cells.bands.edges_hz]
        flat = Rhythm(FLAT, np.full(len(second), _NOTHING), np.ones(len(second)))
        if second.max() < _KNOCK:
            return flat
        flat = self.weigh(flat, 1 / WEAR, _WEAR_ODDS, _best(second, 0))
        if flat.evidence < 0:
            return flat
        contrast, blows = self.excess[flat.row] + 1, self.blows(flat)
        third = np.sort(np.r_[0, 0, contrast[blows]])[-3]
        noise = np.median(contrast) * (1 + 11 / np.sqrt(self.cells.bands.freedom[flat.row]))
        height = np.clip(noise, 1 + 0.25 * (third - 1), 1 + 0.7 * (third - 1))
        knocks = peaks(contrast, height, self.cells.turn / 10)
        strays = np.sum(np.abs(knocks[:, None] - blows).min(axis=1) > self.cells.turn / 10)
        return replace(flat, by_row=flat.by_row - min(4 * strays, flat.evidence))


def _best(scores: Array, least: float) -> Array:
    """The best few rows, less any but the very best that score under `least`."""
    rows = np.argsort(scores)[-_MOST_ROWS:]
    return rows[scores[rows] >= min(least, scores[rows[-1]])]


def _plausible(orders: Array, likelihoods: Array) -> Array:
    """The orders next to the likeliest, and those a little further that are not ruled out."""
    apart = np.abs(orders / orders[likelihoods.argmax()] - 1)
    return (apart < 0.02) | ((apart < 0.1) & (likelihoods > _RULED_OUT * likelihoods.max()))


def _swells(part: str, cage: float) -> float:
    """How often a turn a defect passes through the load zone: with the shaft, or the cage."""
    return {"inner": 1.0, "roller": cage}.get(part, 0.0)


@lru_cache(maxsize=64)
def _loads(part: str, cycles_per_step: float, n_steps: int) -> Array:
    """For each way in which the load may vary, the chance that a blow at each step is heard."""
    steady = np.full((1, n_steps), 0.97 if part in ("outer", FLAT) else 0.8, np.float32)
    if not cycles_per_step:
        return steady
    angles = 2 * np.pi * (np.arange(n_steps) * cycles_per_step + _PHASES[:, None])
    zones = np.clip(0.5 + 0.65 * np.cos(angles), 0.05, 0.95).astype(np.float32)
    return np.vstack([steady, zones]) if part == "inner" else zones


@lru_cache(maxsize=64)
def _trials(
    outer: float, inner: float, roller: float, cage: float
) -> tuple[Trials, Array, Array, dict[str, slice]]:
    """The rhythms to try, their orders, their prior odds, and which of them are each kind's."""
    # A roller's defect may be heard against only one of the two races.
    wear = np.array([outer, inner, roller, roller / 2])[:, None] / _OTHER_ORDERS
    others = _OTHER_ORDERS[~((wear > WEAR[0] - 0.01) & (wear < WEAR[-1] + 0.01)).any(axis=0)]
    kinds = {"outer": outer / WEAR, "inner": inner / WEAR, "roller": roller / WEAR, OTHER: others}
    trials = [(order, _swells(part, cage)) for part, its in kinds.items() for order in its.tolist()]
    odds = np.r_[np.tile(_WEAR_ODDS, len(PARTS)), np.full(len(others), 1 / len(others))]
    spans = {
        part: slice(index * len(WEAR), index * len(WEAR) + len(its))
        for index, (part, its) in enumerate(kinds.items())
    }
    return tuple(trials), np.array(trials)[:, 0], odds.astype(np.float32), spans
