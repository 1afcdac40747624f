"""The Weibull distribution of a fleet's lives, with units still working counted as censored."""

import math
from collections.abc import Callable
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from lineside.recording import Array

_SHAPES, _MOST_EXPONENT = (0.05, 500.0), 200
# How far from the likeliest life the ends of its interval are sought, in logarithms.
_REACHES = (0.25, 1, 4, 30)


class Weibull(NamedTuple):
    """A share ``exp(-(age / scale) ** shape)`` of the units outlives an age."""

    shape: float
    scale: float

    @classmethod
    def fit(cls, ages: Array, failed: Array, shape: float | None = None) -> "Weibull":
        """The likeliest distribution, of a given `shape` or of any. A unit must have failed."""
        logs = np.log(ages / ages.max())
        mean, squares = float(logs[failed].mean()), logs**2

        def slope(shape: float) -> tuple[float, float]:
            powers = np.exp(shape * logs)
            powers /= powers.sum()
            centre = float(powers @ logs)
            return centre - 1 / shape - mean, float(powers @ squares) - centre**2 + shape**-2

        shape = shape or _root(slope, *_SHAPES, 2)
        return cls(shape, ages.max() * (np.exp(shape * logs).sum() / failed.sum()) ** (1 / shape))

    @property
    def mean(self) -> float:
        """The mean life."""
        return self.scale * math.gamma(1 + 1 / self.shape)

    def life(self, share: float) -> float:
        """The age by which `share` of the units have failed: B10 for 0.1."""
        return self.scale * (-math.log1p(-share)) ** (1 / self.shape)

    def expected_life(self, age: float) -> float:
        """The mean life of the units that outlive `age`."""
        hazards = (age / self.scale) ** self.shape - np.log1p(-(np.arange(200) + 0.5) / 200)
        return float(self.scale * np.mean(hazards ** (1 / self.shape)))


def life_interval(
    ages: Array, failed: Array, share: float, level: float, shape: float | None = None
) -> tuple[float, float]:
    """The likelihood-ratio interval of `Weibull.life`, which is infinite above if none failed."""
    hazard, oldest = -math.log1p(-share), ages.max()
    logs = np.log(ages / oldest)
    n_failed, total = int(failed.sum()), float(logs[failed].sum())
    if shape and not n_failed:
        exposure = np.exp(shape * logs).sum() * hazard / -math.log((1 - level) / 2)
        return oldest * exposure ** (1 / shape), math.inf

    fit = Weibull.fit(ages, failed, shape)
    likeliest = math.log(fit.life(share) / oldest)

    def at_best_shape(log_life: float) -> tuple[float, float]:
        """Minus the log-likelihood of a life, and its slope. It is convex in the shape."""
        beyond, failures = logs - log_life, total - n_failed * log_life
        terms = hazard * np.array([beyond, beyond**2])

        def slope(shape: float) -> tuple[float, float]:
            first, second = terms.dot(np.exp(shape * beyond)).tolist()
            return first - failures - n_failed / shape, second + n_failed / shape**2

        most = _MOST_EXPONENT / max(-log_life, _MOST_EXPONENT / _SHAPES[1])
        best = _root(slope, _SHAPES[0], most, min(fit.shape, most))
        exposure = hazard * float(np.exp(best * beyond).sum())
        return exposure - best * failures - n_failed * math.log(best), best * (n_failed - exposure)

    def at_given_shape(log_life: float) -> tuple[float, float]:
        exponent = min(fit.shape * (likeliest - log_life), _MOST_EXPONENT)
        surplus = math.expm1(exponent)
        return n_failed * (surplus - exponent), -n_failed * fit.shape * surplus

    profile = at_given_shape if shape else at_best_shape
    least, limit = profile(likeliest)[0], NormalDist().inv_cdf((1 + level) / 2)

    def end(side: int) -> float:
        def excess(reach: float) -> tuple[float, float]:
            """The root of the deviance, which is nearly a line, less its limit."""
            value, slope = profile(likeliest + side * reach)
            root = math.sqrt(max(2 * (value - least), 1e-12))
            return root - limit, side * slope / root

        far = next((reach for reach in _REACHES if excess(reach)[0] > 0), None)
        if far is None:
            return side * math.inf
        return likeliest + side * _root(excess, 0, far, min(1 / fit.shape, far / 2))

    return oldest * math.exp(end(-1)), oldest * math.exp(end(1))


def _root(
    rising: Callable[[float], tuple[float, float]], low: float, high: float, guess: float
) -> float:
    """Where a function that also gives its slope is 0, or else the nearer of `low` and `high`.

    Newton's method, with a halving wherever that strays or crawls. SciPy's solvers take far
    longer to import than a fit takes.
    """
    earlier = last = math.inf
    while True:
        value, slope = rising(guess)
        low, high = (guess, high) if value < 0 else (low, guess)
        step = value / slope if slope > 0 else math.inf
        if not (low <= guess - step <= high and abs(step) < abs(earlier) / 2):
            step = guess - (low + high) / 2
        guess, earlier, last = guess - step, last, step
        if not abs(step) > 1e-8 * guess + 1e-12:
            return guess
