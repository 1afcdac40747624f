"""Which rhythms an axle's cells support: first sketched, then weighed where there is promise."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np

from lineside.bearing.trackside.cells import Bands, Cells
from lineside.bearing.trackside.chain import best_chain
from lineside.bearing.trackside.lines import Lines, Trials
from lineside.bearing.trackside.rhythm import FLAT, OTHER, PARTS, RACES, Rhythm, Trial, weigh
from lineside.bearing.trackside.rows import around, between, peaks
from lineside.dsp.statistics import median
from lineside.recording import Array

# A wheel's true diameter over its nominal one, which the interval between blows follows.
WEAR = np.arange(0.9, 1.045, 0.0125)
_WEAR_ODDS = np.interp(WEAR, [0.9, 0.95, 1.02, 1.04], [0.15, 1, 1, 0.3])
_WEAR_ODDS /= _WEAR_ODDS.sum()
_PRIORS = {"outer": 0.5, "inner": 0.4, "roller": 0.1, OTHER: 0.1, FLAT: 0.5}
_OTHER_ORDERS = 1.015 ** np.arange(62, 210)  # 2.5 to 22 blows a turn
# In nats. Lines that give a part this much are weighed by chains of blows, in the best few rows;
# no other row is granted more than a doubt.
_PROMISING = -2.0
_MOST_ROWS = 4
_GAPPED_ROWS = 9
_DOUBT = -2.5
_NOTHING = -30.0
# Beside a clear rhythm, a part needs this share of its evidence too.
_RIVAL = 0.04
# A flat is weighed if the weaker of a row's two loudest knocks gives this much.
_KNOCK = 1.0
# A flat thuds. What rings only higher, once a turn, is more likely an inner race in its load zone.
_THUD_HZ = 2400.0
# A wheel size whose lines are this much less likely than the best size's is not weighed.
_RULED_OUT = 0.03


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

    def sketch(self) -> tuple[dict[str, Rhythm], list[Trial]]:
        """A quick estimate for each kind of defect, and the trials that could change it."""
        sketches, _ = self._by_lines()
        trials = [
            self.trial(_doubted(sketches[part]), sketches[part].by_row.argsort()[-_MOST_ROWS:])
            for part in PARTS
            if part in RACES or sketches[part].evidence > _PROMISING
        ]
        flat, second = self._knocked()
        if second.max() > _KNOCK:
            trials.append(self.trial(flat, second.argsort()[-_MOST_ROWS:]))
        return sketches | {FLAT: flat}, trials

    def rhythms(self, thorough: bool) -> dict[str, Rhythm]:
        """The support for each part, a flat, and blows at any other rate.

        Where a plain rhythm was struck out, the gaps beat too, and mislead the lines. A `thorough`
        search weighs the races whatever those say, and over the whole spectrum as well.
        """
        _, orders, odds, spans = _trials(*(self.orders[name] for name in (*PARTS, "cage")))
        sketches, likelihoods = self._by_lines()
        clearest = max(0, *(sketch.evidence for sketch in sketches.values()))
        found = {}
        for part, sketch in sketches.items():
            tried, prior, by_row = orders[spans[part]], odds[spans[part]], sketch.by_row
            found[part] = rhythm = _doubted(sketch)
            # Only another rate that fits about as well as a part's is worth weighing.
            least = 0.7 * clearest if part == OTHER else _PROMISING + _RIVAL * clearest
            if part in RACES and thorough:
                rows = np.append(by_row[:-1].argsort()[-_GAPPED_ROWS:], len(by_row) - 1)
                found[part] = self.weigh(rhythm, tried, prior, rows)
            elif sketch.evidence > least:
                rows = _best(by_row, -7)
                near = _plausible(tried, likelihoods[spans[part], rows].sum(axis=1))
                found[part] = self.weigh(rhythm, tried[near], prior[near], rows)
        return found | {FLAT: self._flat()}

    def trial(self, rhythm: Rhythm, rows: Array) -> Trial:
        """What is needed to weigh `rhythm` in these `rows`."""
        part, bands, heard = rhythm.part, self.cells.bands, self.cells.heard
        heard = bands.mix[rows] @ heard > 0.3 if len(heard) > 1 else heard.repeat(len(rows), 0)
        cells = self.excess[rows], self.clarity[rows], heard.astype(np.float32, copy=False)
        by_row = bands.freedom[rows, None], _priors(bands)[part][rows, None]
        pool, swells = (
            self.cells.grain // 8 if part == FLAT else 1,
            _swells(part, self.orders["cage"]),
        )
        return Trial(rhythm, rows, *cells, *by_row, self.cells.turn, pool, swells)

    def weigh(self, rhythm: Rhythm, orders: Array, odds: Array, rows: Array) -> Rhythm:
        """`rhythm`, with `rows` weighed by chains of blows at `orders`, which have prior `odds`."""
        return weigh([self.trial(rhythm, rows)], orders, odds)[0]

    def blows(self, rhythm: Rhythm) -> Array:
        """The steps at which the blows of `rhythm` most likely fell."""
        trial = self.trial(rhythm, np.array([rhythm.row]))
        period = float(trial.period(np.array(rhythm.order)))
        steps = best_chain(1 + 0.9 * trial.relative(period)[0], period)
        return steps * trial.pool + trial.excess.reshape(-1, trial.pool)[steps].argmax(axis=1)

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

    def _by_lines(self) -> tuple[dict[str, Rhythm], Array]:
        """Sketches of all but a flat, and the likelihoods that they sum, by trial and row."""
        trials, orders, odds, spans = _trials(*(self.orders[name] for name in (*PARTS, "cage")))
        likelihoods = np.exp(self.lines.evidence(trials).clip(-60, 80)) * odds[:, None]
        sums = np.add.reduceat(likelihoods, [span.start for span in spans.values()])
        priors, sketches = _priors(self.cells.bands), {}
        for (part, span), total in zip(spans.items(), sums, strict=True):
            likeliest = orders[span][likelihoods[span].argmax(axis=0)]
            sketches[part] = Rhythm(part, np.log(total * priors[part]), likeliest)
        return sketches, likelihoods

    def _knocked(self) -> tuple[Rhythm, Array]:
        """No support for a flat as yet, and each row's `surprise` at a second thud."""
        second = self.surprise[:, 0] * [low < _THUD_HZ for low, _ in self.cells.bands.edges_hz]
        return Rhythm(FLAT, np.full(len(second), _NOTHING), np.ones(len(second))), second

    def _flat(self) -> Rhythm:
        """Weigh a flat where there are two knocks; discount it if their like come out of time."""
        flat, second = self._knocked()
        if second.max() < _KNOCK:
            return flat
        flat = self.weigh(flat, 1 / WEAR, _WEAR_ODDS, _best(second, 0))
        if flat.evidence < 0:
            return flat
        contrast, blows = self.excess[flat.row] + 1, self.blows(flat)
        third = sorted([0, 0, *contrast[blows]])[-3]
        noise = median(contrast) * (1 + 11 / np.sqrt(self.cells.bands.freedom[flat.row]))
        height = np.clip(noise, 1 + 0.25 * (third - 1), 1 + 0.7 * (third - 1))
        knocks = peaks(contrast, height, self.cells.turn / 10)
        strays = knocks[np.abs(knocks[:, None] - blows).min(axis=1) > self.cells.turn / 10]
        # One that hardly tops the noise may be noise.
        discount = np.sum(np.where(contrast[strays] > 1.25 * noise, 4, 2))
        return replace(flat, by_row=flat.by_row - min(discount, flat.evidence))


def weigh_roughly(trials: Sequence[Trial], order: float) -> list[Rhythm]:
    """Weigh coarse trials of a part that strikes `order` times a turn. Few wheel sizes will do."""
    return weigh(trials, order / WEAR[1::2], 2 * _WEAR_ODDS[1::2])


def _doubted(sketch: Rhythm) -> Rhythm:
    ceiling = _NOTHING if sketch.part == OTHER else _DOUBT
    return Rhythm(sketch.part, np.minimum(sketch.by_row, ceiling), sketch.orders)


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
def _priors(bands: Bands) -> dict[str, Array]:
    """For each kind of defect, the chance that it is there and clearest in each row."""
    even = np.full(len(bands.odds), 1 / len(bands.odds))
    return {part: p * (bands.odds if part in PARTS else even) for part, p in _PRIORS.items()}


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
