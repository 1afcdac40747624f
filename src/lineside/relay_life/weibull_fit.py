"""The Weibull distribution of a fleet's lives, with units still working counted as censored."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lineside.recording import Array

_SHAPES, _MOST_EXPONENT = (0.05, 500.0), 200
# How far from the likeliest life the ends of its interval are sought, in logarithms.
_REACHES = np.array([0.25, 1, 4, 30])


class Weibull(NamedTuple):
    """A share ``exp(-(age / scale) ** shape)`` of the units outlives an age."""

    shape: float
    scale: float

    @classmethod
    def fit(cls, ages: Array, failed: Array, shape: float | None = None) -> "Weibull":
        """The likeliest distribution, of a given `shape` or of any. A unit must have failed."""
        logs = np.log(ages / ages.max())
        mean = logs[failed].mean()

        def slope(shape: float) -> float:
            powers = np.exp(shape * logs)
            return powers @ logs / powers.sum() - 1 / shape - mean

        shape = shape or _best_shape(slope)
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
    from scipy.optimize import brentq
    from scipy.special import chdtri

    hazard, oldest = -math.log1p(-share), ages.max()
    logs = np.log(ages / oldest)
    n_failed, total = int(failed.sum()), float(logs[failed].sum())
    if shape and not n_failed:
        exposure = np.exp(shape * logs).sum() * hazard / -math.log((1 - level) / 2)
        return oldest * exposure ** (1 / shape), math.inf

    def profile(log_life: float) -> float:
        """Minus the log-likelihood at the best shape for this life, in which it is convex."""
        beyond, failures = logs - log_life, total - n_failed * log_life

        def slope(shape: float) -> float:
            return hazard * (np.exp(shape * beyond) @ beyond) - failures - n_failed / shape

        most = _MOST_EXPONENT / max(-log_life, _MOST_EXPONENT / _SHAPES[1])
        best = shape or _best_shape(slope, most)
        exposure = hazard * np.exp(min(best, most) * beyond).sum()
        return exposure - best * failures - n_failed * math.log(best)

    likeliest = math.log(Weibull.fit(ages, failed, shape).life(share) / oldest)
    limit = profile(likeliest) + chdtri(1, 1 - level) / 2

    def end(side: int) -> float:
        far = next((x for x in likeliest + side * _REACHES if profile(x) > limit), None)
        if far is None:
            return side * math.inf
        return brentq(lambda x: profile(x) - limit, likeliest, far, xtol=1e-8)

    return oldest * math.exp(end(-1)), oldest * math.exp(end(1))


def _best_shape(slope: Callable[[float], float], most: float = _SHAPES[1]) -> float:
    """Where a rising `slope` is 0, or else the nearer end of the shapes that are allowed."""
    from scipy.optimize import brentq

    low = _SHAPES[0]
    for high in min(8, most), most:
        if slope(high) > 0:
            return low if slope(low) > 0 else brentq(slope, low, high, xtol=1e-9)
        low = high
    return most
