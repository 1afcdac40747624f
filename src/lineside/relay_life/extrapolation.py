"""When a trend will cross a limit, from one unit's readings alone.

The readings are taken as a straight or bending trend, plus wear that arrives at random (a Wiener
process), plus noise. Each bend and each mix of the two is weighed by how well it explains them,
and futures drawn from the result give the distribution of the crossing. No reading shows a knee
that is still to come, so the interval's low end assumes that one starts now.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from lineside.recording import Array
from lineside.relay_life.intervals import LEVEL

FEWEST_READINGS = 3

_MOST_POINTS, _N_FUTURES = 48, 1000
_BENDS = np.array([0, -20, -5, -1, -0.3, 0.15, 0.3, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 9])
_POWERS = np.array([1.5, 2, 3])
_PRIOR = np.array([40, 1, 2, 3, 4, 5, 5, 5, 4, 4, 4, 4, 4, 3, 1.5, 0.3, 3, 6, 4])
# No curve fits real wear. Its pace may be off by this share, and drift by that in as long again.
_ERROR_OF_PACE, _CHANGE_OF_PACE = 0.2, 0.2
# A knee would by itself wear out a new unit in this many times the age, by this power of time.
_KNEE_AGES, _KNEE_POWER = 1.25, 1.5
_RANDOM_SHARES = np.array([0, 0.003, 0.03, 0.2, 0.6, 0.95, 0.999])
# In lengths of the history so far. A crossing later than the last is "never".
_AHEAD = np.append(0, np.geomspace(1e-3, 1e3, 160))


class Crossing(NamedTuple):
    """The cycles from the last reading until the limit: the median and the interval's ends.

    `cycles` and `band`, shape ``(3, n)``, are the same quantiles of the feature's future.
    `receding` is true if the feature surely moves away from the limit.
    """

    remaining: Array
    cycles: Array
    band: Array
    receding: bool


def crossing(cycles: Array, values: Array, limit: float) -> Crossing:
    """When `values`, which have no gaps, will rise to `limit`."""
    length = cycles[-1] - cycles[0]
    x, y = (cycles - cycles[0]) / length, values - limit
    size = np.abs(y).max() or 1.0
    if len(x) > _MOST_POINTS:  # Medians, so that a spike bends nothing.
        parts = np.array_split(np.column_stack([x, y]), _MOST_POINTS)
        x, y = np.transpose([np.median(part, axis=0) for part in parts])
    futures, slopes = _futures(x, y / size)
    knee = abs(y.min()) / size * (_AHEAD * length / cycles[-1] / _KNEE_AGES) ** _KNEE_POWER
    levels = [0.5, (1 - LEVEL) / 2, (1 + LEVEL) / 2]
    remaining = np.quantile(_when(futures), levels, method="lower")
    remaining[1] = np.quantile(_when(futures + knee), levels[1], method="lower")
    shown = np.flatnonzero(np.clip(1.2 * remaining[0], 0.05, 3) >= _AHEAD)[::-3][::-1]
    band = np.quantile(futures[:, shown], levels, axis=0)
    band[2] += knee[shown]
    return Crossing(
        remaining=length * remaining,
        cycles=cycles[-1] + length * _AHEAD[shown],
        band=limit + size * band,
        receding=bool(np.mean(slopes < 0) > 0.995),
    )


def _when(futures: Array) -> Array:
    """How far ahead each future reaches 0."""
    step, drawn = (futures >= 0).argmax(axis=1), np.arange(len(futures))
    before, after = futures[drawn, step - 1], futures[drawn, step]
    part = np.divide(before, before - after, out=np.zeros(len(futures)), where=step > 0)
    return np.where(after >= 0, np.interp(step - 1 + part, range(len(_AHEAD)), _AHEAD), np.inf)


def _shapes(x: Array) -> Array:
    """Each bend's curve from (0, 0) to (1, 1), shape ``(n_bends, len(x))``."""
    return np.array(
        [
            np.expm1(np.minimum(bend * x, 60)) / np.expm1(bend)
            if bend > 0
            else np.log1p(-bend * x) / np.log1p(-bend)
            if bend
            else x
            for bend in _BENDS
        ]
        + [x**power for power in _POWERS]
    )


@cache
def _draws() -> tuple[Array, ...]:
    """The same chances for every unit: normal numbers, Wiener paths, paces, and shapes ahead."""
    random = np.random.default_rng(0)
    steps = random.standard_normal((_N_FUTURES, len(_AHEAD))) * np.sqrt(np.diff(_AHEAD, prepend=0))
    faster = random.standard_normal((_N_FUTURES, 1))
    faster -= np.median(faster)
    paces = (1 + _CHANGE_OF_PACE * np.abs(faster) * _AHEAD / 2) ** np.where(faster > 0, 1, -0.5)
    paces *= np.exp(_ERROR_OF_PACE * faster)
    normal = random.standard_normal((_N_FUTURES, 3))
    return normal, steps.cumsum(axis=1), paces, _shapes(1 + _AHEAD) - 1


def _futures(x: Array, y: Array) -> tuple[Array, Array]:
    """Paths from the posterior, shape ``(n_futures, n_ahead)``, and the slope of each."""
    n = len(x)
    rates = n * _RANDOM_SHARES
    covariance = rates[:, None, None] * np.minimum.outer(x, x)
    covariance += (1 - _RANDOM_SHARES)[:, None, None] * np.eye(n)
    inverse = np.linalg.inv(covariance)
    # Axes: the share of randomness, the bend, the reading, the coefficient.
    design = np.stack(np.broadcast_arrays(1.0, _shapes(x)), axis=-1)
    weighted = inverse[:, None] @ design
    spread = np.linalg.inv(design.mT @ weighted)
    fitted = (spread @ (y @ weighted)[..., None])[..., 0]
    left = y - (design @ fitted[..., None])[..., 0]
    squares = np.maximum(np.sum(left @ inverse * left, axis=-1), 0) + 1e-12
    evidence = np.linalg.slogdet(spread)[1] - np.linalg.slogdet(covariance)[1][:, None]
    evidence = (evidence - (n - 2) * np.log(squares)) / 2 + np.log(_PRIOR)
    chances = np.cumsum(np.exp(evidence - evidence.max()))
    chosen = np.searchsorted(chances, chances[-1] * (np.arange(_N_FUTURES) + 0.5) / _N_FUTURES)
    share, bend = np.unravel_index(chosen, evidence.shape)

    normal, wiener, paces, ahead = _draws()
    noise = np.sqrt(squares[share, bend] / np.random.default_rng(0).chisquare(n - 2, _N_FUTURES))
    errors = np.linalg.cholesky(spread)[share, bend] @ normal[:, :2, None]
    coefficients = fitted[share, bend] + noise[:, None] * errors[..., 0]
    # How far random wear has carried the unit from its trend by now.
    pull = (inverse @ x) * rates[:, None]
    doubt = np.sqrt(np.maximum(rates * (1 - pull @ x), 0))
    residuals = y - (design[bend] @ coefficients[..., None])[..., 0]
    carried = np.sum(pull[share] * residuals, axis=1) + noise * doubt[share] * normal[:, 2]
    level, slope = coefficients.T
    random = (noise * np.sqrt(rates[share]))[:, None] * wiener
    return (level + slope + carried)[:, None] + slope[:, None] * paces * ahead[bend] + random, slope
