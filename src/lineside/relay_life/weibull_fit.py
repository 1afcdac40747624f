"""The Weibull distribution of a fleet's lives, with units still working counted as censored."""

import math
from typing import NamedTuple

import numpy as np

from lineside.recording import Array

_SHAPES = (0.05, 500.0)


class Weibull(NamedTuple):
    """A share ``exp(-(age / scale) ** shape)`` of the units outlives an age."""

    shape: float
    scale: float

    @classmethod
    def fit(cls, ages: Array, failed: Array, shape: float | None = None) -> "Weibull":
        """The likeliest distribution, of a given `shape` or of any. A unit must have failed."""
        from scipy.optimize import brentq

        logs = np.log(ages / ages.max())

        def slope(shape: float) -> float:
            powers = np.exp(shape * logs)
            return 1 / shape + logs[failed].mean() - powers @ logs / powers.sum()

        if shape is None:
            low, high = _SHAPES
            shape = high if slope(high) > 0 else low if slope(low) < 0 else brentq(slope, low, high)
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
    from scipy.optimize import brentq, minimize_scalar
    from scipy.special import chdtri, logsumexp

    hazard, logs = -math.log1p(-share), np.log(ages)
    if shape and not failed.any():
        exposure = logsumexp(shape * logs) + math.log(hazard / -math.log((1 - level) / 2))
        return math.exp(exposure / shape), math.inf

    def cost(log_shape: float, log_life: float) -> float:
        powers = math.exp(log_shape) * (logs - log_life) + math.log(hazard)
        return math.exp(min(logsumexp(powers), 200)) - np.sum(powers[failed] + log_shape)

    def profile(log_life: float) -> float:
        if shape:
            return cost(math.log(shape), log_life)
        return minimize_scalar(cost, args=(log_life,), bounds=np.log(_SHAPES)).fun

    best = math.log(Weibull.fit(ages, failed, shape).life(share))
    limit = profile(best) + chdtri(1, 1 - level) / 2
    low, high = (
        brentq(lambda x: profile(x) - limit, best, far) if profile(far) > limit else endless
        for far, endless in ((best - 30, -math.inf), (best + 30, math.inf))
    )
    return math.exp(low), math.exp(high)
