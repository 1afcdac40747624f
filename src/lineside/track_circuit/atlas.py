"""What one section would read in every state, and so which state a reading is in.

Each state is cut into cells of size, position and ballast. The circuit gives each cell a Gaussian
over the channels, and a state's probability is the sum over its cells.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lineside.recording import Array
from lineside.track_circuit.calibration import Calibration, slopes_of
from lineside.track_circuit.cells import OF_BALLAST, WEATHERS, cells_for
from lineside.track_circuit.channels import NAMES, measure
from lineside.track_circuit.states import (
    HEALTHY,
    PLACED,
    POOR_SHUNT,
    STATES,
    TRAIN,
    WEATHER,
)

_SEASONAL = 0.05
# Pooling more readings than this gains nothing, because slow changes then outweigh the noise.
MOST_POOLED = 30
_POOLS = (1, 2, 4, 8, 15, 22, MOST_POOLED)
_BATCH = 32  # So many readings' weights stay in the processor's cache.
_MOST_KEPT = 16  # Sets of Gaussians, one for each choice of channels and of pooling.


class Estimate(NamedTuple):
    """A reading explained by one state.

    Attributes
    ----------
    size, ballast
        In the state's own measure, and in ohm kilometres.
    places
        The two likeliest distances from the receiving end, in metres, and their probabilities.
    logs
        What every channel would read.
    """

    size: float
    ballast: float
    places: list[tuple[float, float]]
    logs: Array


@dataclass(frozen=True)
class Scores:
    """The log probability of each state, shape ``(n, n_states)``, and the misfit, ``(n,)``.

    The misfit is how far the squared distance to the nearest cell is beyond what one reading in
    10,000 would reach by chance. Above zero, no state explains the reading.
    """

    log_p: Array
    misfit: Array


def likeliest(metres: Array, shares: Array) -> list[list[tuple[float, float]]]:
    """For each row of probabilities, the two likeliest of `metres` with their own."""
    first = np.argsort(-shares, kind="stable")[:, :2].tolist()
    return [
        [(metres.item(place), own.item(place)) for place in two]
        for own, two in zip(shares, first, strict=True)
    ]


def chance_limit(n_channels: int, z: float = 3.72) -> float:
    """The chi-squared value that is as rare as `z` standard deviations (Wilson and Hilferty)."""
    spread = 2 / (9 * n_channels)
    return n_channels * (1 - spread + z * math.sqrt(spread)) ** 3


class _Gaussians(NamedTuple):
    """Each cell's exponent as a polynomial in a reading, and its log height: usual, seasonal."""

    quadratics: Array
    heights: Array
    pairs: tuple[Array, ...]


class Atlas:
    """The cells of one calibrated section. Readings are given as `Calibration.logs`."""

    def __init__(self, belief: Calibration) -> None:
        self.belief = belief
        self._cells = cells = cells_for(belief.section.capacitors)
        self.labels = [label for label in STATES if label in cells.of]
        self.n_cells = len(cells.ballast)
        self.shunts = [self.labels.index(label) for label in (TRAIN, POOR_SHUNT)]
        parts, nudged = belief.parts(), belief.nudged(2)
        at_points, at_knots = [], []
        for points, ballasts, knots in cells.sheets:
            at_points.append(measure(points.of(parts | {"ballast": ballasts}), belief.level))
            at_knots.append(measure(knots.of(nudged), belief.level))
        # From here on the cells are on the last axis, and the channels on the first.
        values = np.hstack([own.reshape(-1, len(NAMES)).T for own in at_points], dtype=np.float32)
        self._seven = seven = belief.shown(values.T).T.take(cells.seven, axis=1)
        self._mean = seven[:, 1:].sum(axis=1).astype(float) / 6
        self._traits = np.vstack([cells.traits, self._mean])
        self._at_knots = np.hstack([own.reshape(len(own), -1, len(NAMES)) for own in at_knots])
        self._gaussians: dict[int, _Gaussians] = {}

    def score(self, logs: Array, pooled: Array | int = 1, weights: Array | None = None) -> Scores:
        """Weigh readings, shape ``(n, n_channels)``, each the mean of `pooled` readings.

        NaN stands for a channel that was not measured. Each reading needs at least one. If given,
        `weights` of shape ``(n, n_cells)`` receives each cell's relative probability.
        """
        sums, misfit = np.empty((len(logs), len(self.labels))), np.empty(len(logs))
        starts = [own.start for own in self._cells.of.values()]
        order = [list(self._cells.of).index(label) for label in self.labels]
        for rows, own, own_misfit in self._weighed(logs, pooled):
            sums[rows], misfit[rows] = np.add.reduceat(own, starts, axis=1)[:, order], own_misfit
            if weights is not None:
                weights[rows] = own
        return Scores(np.log(sums / sums.sum(axis=1, keepdims=True)), misfit)

    def estimates(self, weights: Array, rows: list[int], label: str) -> Iterator[Estimate]:
        """How the state `label` would explain the readings in some `rows` of `score`'s weights."""
        weights = weights[rows, own := self._cells.of[label]]
        weights = weights / weights.sum(axis=1, keepdims=True, dtype=float)
        means = weights @ self._traits[:, own].T
        places: list[list[tuple[float, float]]] = [[]] * len(rows)
        if label in PLACED:
            metres = self.belief.section.main_m * self._cells.places[label]
            places = likeliest(metres, weights.reshape(len(rows), -1, len(metres)).sum(axis=1))
        sizes, ballasts = np.exp(means[:, 0]).tolist(), (1 / means[:, 1]).tolist()
        return map(Estimate, sizes, ballasts, places, means[:, 2:])

    def healthy(self, ballast: Array | float) -> Array:
        """The logs of the healthy section in the weather that comes nearest to each `ballast`."""
        own = self._cells.of[HEALTHY]
        leaks, means = -1 / self._cells.ballast[own], self._mean[:, own].T
        place = np.interp(-1 / np.clip(ballast, *WEATHER), leaks, np.arange(len(leaks)))
        below = place.astype(int)
        return means[below] + (place % 1)[..., None] * (means[below + 1] - means[below])

    def odds_in_reference(self) -> dict[str, float]:
        """Each faulty part's log odds, against health, of having lasted through the reference.

        Tolerances can move the voltages as a small fault does, but seldom as far or in one pattern.
        """
        assert self.belief.departure is not None
        (channels, gap, precision, ballast), cells = self.belief.departure, self._cells
        faults = [one for one in cells.of if one.startswith("F") and one not in OF_BALLAST]
        weathers = WEATHERS.middles[1:]
        weather = weathers[np.abs(1 / weathers - 1 / ballast).argmin()]
        own = np.flatnonzero(cells.ballast == weather)
        own = own[(own >= cells.of[faults[0]].start) & (own < cells.of[faults[-1]].stop)]
        moves = (self._mean[:, own].T - self.healthy(weather))[:, channels]
        left = np.sum((gap - moves) @ precision * (gap - moves), axis=1)
        # A fault that leaves much unexplained is no better an account than a wrong section file.
        left[left >= chance_limit(len(channels), z=2)] = np.inf
        log_p = cells.log_odds[own] + (gap @ precision @ gap - left) / 2
        starts = np.searchsorted(own, [cells.of[one].start for one in faults])
        # The cells' odds include those of their one weather.
        base = np.logaddexp.reduce(cells.log_odds[own[own < cells.of[faults[0]].stop]])
        base += np.logaddexp.reduce(cells.log_odds[cells.of[HEALTHY]])
        odds = np.logaddexp.reduceat(log_p, starts) - base
        return dict(zip(faults, odds.tolist(), strict=True))

    def _weighed(self, logs: Array, pooled: Array | int) -> Iterator[tuple[Array, Array, Array]]:
        """Batches of readings: their indices, each cell's relative probability, their misfit."""
        pools = np.array(_POOLS)[np.searchsorted(_POOLS, pooled, side="right") - 1]
        kinds = np.isfinite(logs) @ (1 << np.arange(len(NAMES))) * 100 + pools
        for kind in sorted(set(kinds.tolist())):
            alike = np.flatnonzero(kinds == kind)
            channels = np.flatnonzero(np.isfinite(logs[alike[0]]))
            if not (gaussians := self._gaussians.get(kind)):
                gaussians = self._make_gaussians(channels, kind % 100)
                self._gaussians = dict([*self._gaussians.items(), (kind, gaussians)][-_MOST_KEPT:])
            quadratics, heights, pairs = gaussians
            for start in range(0, len(alike), _BATCH):
                rows = alike[start : start + _BATCH]
                terms = np.ones((len(rows), len(channels) + 1))
                terms[:, 1:] = logs[rows[:, None], channels]
                exponents = (terms[:, pairs[0]] * terms[:, pairs[1]]) @ quadratics
                # Only the polynomial needs double precision. The floor keeps every state possible.
                weights = exponents.astype(np.float32)
                misfit = -2 * weights.max(axis=1) - chance_limit(len(channels))
                weights += heights
                weights -= weights.max(axis=1, keepdims=True)
                np.exp(weights.clip(-80, 0, out=weights), out=weights)
                yield rows, weights[:, : self.n_cells] + weights[:, self.n_cells :], misfit

    def _make_gaussians(self, channels: Array, pooled: int) -> _Gaussians:
        cells, d = self._cells, len(channels)
        mean, seven = self._mean[channels], self._seven[channels]
        slopes = slopes_of(self.belief.shown(self._at_knots[..., channels], channels), channels)
        middle, low, high = seven[:, :1], seven[:, 1::2], seven[:, 2::2]
        # Twice a uniform cell's variance, so that neighbouring cells add up smoothly; and its bend.
        extent = np.hstack(
            [(high - low) / math.sqrt(6), (low + high) / 4 - middle / 2], dtype=float
        )
        spread = slopes.reshape(-1, slopes.shape[-1]) @ self.belief.lasting_doubts()
        doubts = (spread.reshape(2, *slopes.shape) @ slopes.mT).transpose(2, 3, 0, 1).copy()
        # Near zero, a meter's offset and the neighbours' signals count for more than its gain.
        offset = 0.003 * np.maximum(np.exp(-mean) - 3, 0)
        noise = self.belief.noise[channels, None] ** 2 / pooled + offset**2
        covariance = []
        for row in range(d):
            own = np.einsum("kc,jkc->jc", extent[row], extent[row:])
            own[0] += noise[row]
            covariance.append(doubts[row, row:].take(cells.knot, axis=-1) + own[:, None])
        quadratics, log_determinant = _quadratic_forms(covariance, mean[:, None])
        log_odds = cells.log_odds + np.log([[1 - _SEASONAL], [_SEASONAL]])
        heights = (log_odds - log_determinant / 2).astype(np.float32).ravel()
        return _Gaussians(quadratics.reshape(len(quadratics), -1), heights, np.tril_indices(d + 1))


def _quadratic_forms(covariance: list[Array], mean: Array) -> tuple[Array, Array]:
    """The exponents of many Gaussians, as the factors of the products of pairs in ``(1, *x)``.

    `covariance` holds the rows of an upper triangle, with the Gaussians on the last axes, and is
    overwritten. Factoring them all at once is many times quicker than LAPACK is on each in turn.
    Also returns their log determinants.
    """
    d, shape = len(mean), covariance[0].shape[1:]
    # Elimination turns x - mean into independent terms. Each row has a term's factors of (1, *x).
    terms = [np.zeros((row + 2, *shape)) for row in range(d)]
    for row, term in enumerate(terms):
        term[0], term[-1] = -mean[row], 1
    form, determinant = np.zeros(((d + 1) * (d + 2) // 2, *shape)), np.ones(shape)
    for row, (own, term) in enumerate(zip(covariance, terms, strict=True)):
        determinant *= own[0]
        for step, factor in enumerate(own[1:] / own[0], start=1):
            covariance[row + step] -= factor * own[step:]
            terms[row + step][: row + 2] -= factor * term
        weighted = term / own[0]
        for i in range(row + 2):
            form[i * (i + 1) // 2 :][: i + 1] -= weighted[i] * term[: i + 1]
    form[np.cumsum(np.arange(1, d + 2)) - 1] /= 2
    return form, np.log(determinant)
