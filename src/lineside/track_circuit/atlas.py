"""What one section would read in every state, and so which state a reading is in.

Each state is cut into cells of size, position and ballast. The circuit gives each cell a Gaussian
over the channels, and a state's probability is the sum over its cells.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lineside.recording import Array
from lineside.track_circuit.calibration import Calibration
from lineside.track_circuit.channels import NAMES
from lineside.track_circuit.states import (
    BROKEN_RAIL,
    CAPACITOR,
    HEALTHY,
    PLACED,
    POOR_SHUNT,
    STATES,
    TRAIN,
    WEATHER,
    State,
    in_state,
)

# Each state's odds before the reading, against 1 for most faults. The healthy state's odds set
# the rate of false alarms. F5 and F20 move no voltage by more than a meter's error.
_ODDS = {HEALTHY: 11.5, "F5": 0.2, "F20": 0.2, TRAIN: 0.5, POOR_SHUNT: 0.1, BROKEN_RAIL: 0.3}
_UNUSUAL = 0.015  # The odds of a size beyond the usual ones, on each side.
_DOWNPOUR = 0.06  # The same for healthy ballast that is wetter than usual.
_SEASONAL = 0.05
# Pooling more readings than this gains nothing, because slow changes then outweigh the noise.
MOST_POOLED = 30
_POOLS = (1, 2, 4, 8, 15, 22, MOST_POOLED)
_BATCH = 256


class _Axis(NamedTuple):
    """Cells along one axis: their middles, lower and upper edges as rows; and their odds."""

    points: Array
    odds: Array


def _sizes(state: State, n_cells: int, widest: float) -> _Axis:
    """`n_cells` over the usual sizes, and beyond them cells up to a factor ``exp(widest)`` wide."""
    edges, odds = [np.linspace(0, 1, n_cells + 1)], [np.full(n_cells, 1 / n_cells)]
    for side in 0, 1:
        if span := abs(math.log(state.possible[side] / state.usual[side])):
            n = math.ceil(span / widest)
            beyond = np.linspace(side, state.place(state.possible[side]), n + 1)[1:]
            edges.insert(len(edges) * side, beyond if side else beyond[::-1])
            unusual = _DOWNPOUR if state == STATES[HEALTHY] and not side else _UNUSUAL
            odds.insert(len(odds) * side, np.full(n, unusual / n))
    low, high = (places := np.concatenate(edges))[:-1], places[1:]
    return _Axis(state.size(np.array([(low + high) / 2, low, high])), np.concatenate(odds))


def _axes(label: str, main_km: float, n_capacitors: int) -> tuple[_Axis, _Axis, _Axis]:
    """A state's sizes, positions and ballasts."""
    state, nowhere = STATES[label], _Axis(np.zeros((3, 1)), np.ones(1))
    if state.part == "ballast":
        return _sizes(state, 4 if label == "F11" else 12, 0.25), nowhere, nowhere
    if label not in PLACED:
        return _sizes(state, 10, 0.6), nowhere, _sizes(STATES[HEALTHY], 4, 1)
    n = n_capacitors if label == CAPACITOR else max(2 * n_capacitors, 12)
    reach = [[0.5], [0.5], [0.5]] if label == CAPACITOR else [[0.5], [0], [1]]
    places = _Axis((np.arange(n) + np.array(reach)) * main_km / n, np.full(n, 1 / n))
    if label == CAPACITOR:
        return _sizes(state, 4, 0.5), places, _sizes(STATES[HEALTHY], 4, 1)
    ballast = _Axis(np.array([[2.6, 8.0], [1.9, 4.0], [4.0, 40]]), np.array([0.3, 0.7]))
    return _sizes(state, 3, 1.2), places, ballast


class _Cells(NamedTuple):
    """Each has a row for each cell, but `slopes`, which has one for each value of `shares`."""

    size: Array
    at_km: Array
    ballast: Array
    log_odds: Array
    mean: Array
    extent: Array
    shares: Array
    slopes: Array


def _cells(belief: Calibration, label: str, first_slope: int) -> _Cells:
    section = belief.section
    axes = _axes(label, section.main_m / 1000, section.capacitors)
    # The middle of each cell, then its two edges along each axis.
    rows = np.array([[0, 1, 2, 0, 0, 0, 0], [0, 0, 0, 1, 2, 0, 0], [0, 0, 0, 0, 0, 1, 2]])
    size = axes[0].points[rows[0]][:, :, None, None]
    at_km = axes[1].points[rows[1]][:, None, :, None]
    ballast = axes[2].points[rows[2]][:, None, None, :]
    logs = belief.predict(in_state(belief.parts() | {"ballast": ballast}, label, size, at_km))
    shape = logs.shape[1:-1]
    logs = logs.reshape(7, -1, len(NAMES))
    middle, low, high = logs[0], logs[1::2], logs[2::2]
    bend = (low + high) / 2 - middle
    # Twice a uniform cell's variance, so that neighbouring cells add up smoothly.
    extent = np.concatenate([(high - low) / math.sqrt(6), bend / 2])
    nudged = in_state(belief.parts(3) | {"ballast": 5.0}, label, size[0], at_km[0])
    odds = _ODDS.get(label, 1.0) * np.einsum("i,j,k->ijk", *(axis.odds for axis in axes))
    if STATES[label].part == "ballast":
        ballast = size
    return _Cells(
        np.broadcast_to(size[0], shape).ravel(),
        np.broadcast_to(at_km[0], shape).ravel(),
        np.broadcast_to(ballast[0], shape).ravel(),
        np.log(odds).ravel(),
        middle + bend.sum(axis=0) / 3,
        extent.transpose(1, 2, 0),
        first_slope + np.arange(odds.size) // shape[2],
        np.concatenate(belief.slopes(nudged)[:, :, 0]),
    )


class Estimate(NamedTuple):
    """A reading explained by one state.

    Attributes
    ----------
    size, ballast
        In the state's own measure, and in ohm kilometres.
    places
        The probability of each distance from the receiving end, in metres, the likeliest first.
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


def chance_limit(n_channels: int, z: float = 3.72) -> float:
    """The chi-squared value that is as rare as `z` standard deviations (Wilson and Hilferty)."""
    spread = 2 / (9 * n_channels)
    return n_channels * (1 - spread + z * math.sqrt(spread)) ** 3


class Atlas:
    """The cells of one calibrated section. Readings are given as `Calibration.logs`."""

    def __init__(self, belief: Calibration) -> None:
        self.belief = belief
        self.labels = [one for one in STATES if one != CAPACITOR or belief.section.capacitors]
        self.shunts = [self.labels.index(label) for label in (TRAIN, POOR_SHUNT)]
        states: list[_Cells] = []
        for label in self.labels:
            states.append(_cells(belief, label, sum(len(cells.slopes) for cells in states)))
        self._cells = _Cells(*map(np.concatenate, zip(*states, strict=True)))
        self._edges = np.cumsum([0, *(len(cells.size) for cells in states)])
        self._healthy = states[0]
        self._gaussians = lru_cache(maxsize=64)(self._make_gaussians)
        self._weights = lru_cache(maxsize=1)(self._cell_weights)

    def score(self, logs: Array, pooled: Array | int = 1) -> Scores:
        """Weigh readings, shape ``(n, n_channels)``, each the mean of `pooled` readings.

        NaN stands for a channel that was not measured. Each reading needs at least one.
        """
        if len(logs) == 1:
            weights, misfit = self._weights(logs.tobytes(), int(np.max(pooled)))
            return Scores(self._by_state(weights), misfit)
        scores = Scores(np.empty((len(logs), len(self.labels))), np.empty(len(logs)))
        kinds = np.isfinite(logs) @ (1 << np.arange(len(NAMES))) * 100 + _pool(pooled)
        for kind in np.unique(kinds):
            rows = np.flatnonzero(kinds == kind)
            for batch in np.array_split(rows, len(rows) // _BATCH + 1):
                weights, scores.misfit[batch] = self._weigh(logs[batch], int(kind % 100))
                scores.log_p[batch] = self._by_state(weights)
        return scores

    def estimate(self, logs: Array, pooled: int, label: str) -> Estimate:
        """How the state `label` would explain one reading, shape ``(n_channels,)``."""
        number, cells = self.labels.index(label), self._cells
        own = slice(*self._edges[number : number + 2])
        weights = self._weights(logs.tobytes(), pooled)[0][0, own]
        weights = weights / weights.sum()
        places: list[tuple[float, float]] = []
        if label in PLACED:
            at_km, index = np.unique(cells.at_km[own], return_inverse=True)
            shares = np.bincount(index, weights)
            places = [(1000 * float(at_km[i]), float(shares[i])) for i in np.argsort(-shares)]
        size, ballast = (
            math.exp(weights @ np.log(cells.size[own])),
            weights @ (1 / cells.ballast[own]),
        )
        return Estimate(size, float(1 / ballast), places, weights @ cells.mean[own])

    def healthy(self, ballast: float) -> Array:
        """The logs of the healthy section in the weather that comes nearest to `ballast`."""
        leaks, means = 1 / self._healthy.ballast[::-1], self._healthy.mean[::-1]
        place = np.interp(1 / min(max(ballast, WEATHER[0]), WEATHER[1]), leaks, range(len(leaks)))
        return means[int(place)] + place % 1 * (means[int(place) + 1] - means[int(place)])

    def _by_state(self, weights: Array) -> Array:
        sums = np.add.reduceat(weights, self._edges[:-1], axis=1)
        return np.log(sums / sums.sum(axis=1, keepdims=True))

    def _cell_weights(self, reading: bytes, pooled: int) -> tuple[Array, Array]:
        return self._weigh(np.frombuffer(reading)[None], int(_pool(pooled)))

    def _weigh(self, logs: Array, pooled: int) -> tuple[Array, Array]:
        """Each cell's relative probability for readings of the same channels; and their misfit."""
        channels = np.flatnonzero(np.isfinite(logs[0]))
        quadratics, heights, pairs = self._gaussians(tuple(channels), pooled)
        terms = np.column_stack([logs[:, channels], np.ones(len(logs))])
        distances = (terms[:, pairs[0]] * terms[:, pairs[1]]) @ quadratics
        misfit = distances.min(axis=1) - chance_limit(len(channels))
        distances -= heights
        distances -= distances.min(axis=1, keepdims=True)
        # Single precision is several times quicker here, and the floor keeps every state possible.
        weights = np.exp(-0.5 * np.minimum(distances, 160).astype(np.float32))
        usual, seasonal = np.split(weights, 2, axis=1)
        return np.add(usual, seasonal, dtype=float), misfit

    def _make_gaussians(
        self, channels: tuple[int, ...], pooled: int
    ) -> tuple[Array, Array, tuple[Array, ...]]:
        """Each cell's squared distance as a polynomial in a reading, and twice its log height."""
        cells, chosen, d = self._cells, list(channels), len(channels)
        mean, extent, slopes = (
            cells.mean[:, chosen],
            cells.extent[:, chosen],
            cells.slopes[:, chosen],
        )
        doubts = [slopes @ one @ slopes.mT for one in self.belief.lasting_doubts()]
        covariance = np.array(doubts)[:, cells.shares] + extent @ extent.mT
        # Near zero, a meter's offset and the neighbours' signals count for more than its gain.
        offset = 0.003 * np.maximum(np.exp(-mean) - 3, 0)
        covariance[..., range(d), range(d)] += self.belief.noise[chosen] ** 2 / pooled + offset**2
        form = np.empty((*covariance.shape[:2], d + 1, d + 1))
        form[..., :d, :d] = np.linalg.inv(covariance)
        form[..., :d, d] = -np.einsum("scij,cj->sci", form[..., :d, :d], mean)
        form[..., d, d] = -np.einsum("sci,ci->sc", form[..., :d, d], mean)
        pairs = np.triu_indices(d + 1)
        quadratics = form[..., pairs[0], pairs[1]] * np.where(pairs[0] == pairs[1], 1, 2)
        log_odds = cells.log_odds + np.log([[1 - _SEASONAL], [_SEASONAL]])
        heights = 2 * log_odds - np.linalg.slogdet(covariance)[1]
        return np.concatenate(quadratics).T.copy(), heights.ravel(), pairs


def _pool(pooled: Array | int) -> Array:
    return np.array(_POOLS)[np.searchsorted(_POOLS, pooled, side="right") - 1]
