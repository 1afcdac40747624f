"""Statistics of a signal's amplitude that stay finite on silence."""

import numpy as np
from numpy.typing import ArrayLike

from lineside.recording import Array


def rms(signal: ArrayLike) -> Array:
    """The root mean square over the last axis."""
    return np.sqrt(np.mean(np.square(signal, dtype=float), axis=-1))


def unit_rms(signal: ArrayLike) -> Array:
    """The signal divided by its `rms`; silence stays as it is."""
    level = rms(signal)[..., None]
    return signal / np.where(level > 0, level, 1)


def kurtosis(signal: ArrayLike) -> Array:
    """The fourth moment about zero over the squared second, along the last axis.

    It is 1.5 for a tone, 3 for Gaussian noise, more for impacts, and 0 for silence.
    """
    return np.mean(np.square(np.square(unit_rms(signal))), axis=-1)


def means(values: Array) -> Array:
    """As ``values.mean(axis=-1)``, which takes several times as long on many short rows."""
    *outer, length = values.shape
    return (values.reshape(-1, length) @ np.full(length, 1 / length, values.dtype)).reshape(outer)


def quantile(values: Array, share: float) -> Array:
    """A quantile of finite values along the last axis. NumPy sorts faster than it selects two."""
    ordered = values.copy()
    ordered.sort()
    place = share * (values.shape[-1] - 1)
    below, part = int(place), place % 1
    ranks = ordered.T  # which yields plain numbers, not arrays, from one row
    return ((1 - part) * ranks[below] + part * ranks[below + 1] if part else ranks[below]).T


def median(values: Array) -> Array:
    """The middle `quantile`."""
    return quantile(values, 0.5)
