"""Sums, means and peaks along the rows of small arrays.

SciPy has some of these, but importing it takes longer than a short train's diagnosis.
"""

from functools import lru_cache

import numpy as np

from lineside.recording import Array


def pooled(values: Array, size: int) -> Array:
    """The sum of each whole block of `size`."""
    blocks = values[..., : values.shape[-1] // size * size].reshape(-1, size)
    return (blocks @ _slopes(size)[2]).reshape(*values.shape[:-1], -1)


def around(values: Array, size: int) -> Array:
    """At each edge of the blocks of `size`, the sum of the nearest four blocks."""
    sums = pooled(values, size)
    padded = np.zeros((*sums.shape[:-1], sums.shape[-1] + 4), sums.dtype)
    padded[..., 2:-2] = sums
    pairs = padded[..., 1:] + padded[..., :-1]
    return pairs[..., 2:] + pairs[..., :-2]


def between(edges: Array, size: int) -> Array:
    """From values at the `edges` of blocks of `size`, straight lines through the blocks."""
    ends = np.empty((*edges.shape[:-1], edges.shape[-1] - 1, 2), np.float32)
    ends[..., 0], ends[..., 1] = edges[..., :-1], edges[..., 1:]
    return (ends.reshape(-1, 2) @ _slopes(size)[:2]).reshape(*edges.shape[:-1], -1)


@lru_cache(maxsize=64)
def _slopes(size: int) -> Array:
    """A falling, a rising and a level line."""
    rising = (np.arange(size, dtype=np.float32) + 0.5) / size
    return np.array([1 - rising, rising, np.ones_like(rising)])


def sliding(values: Array, reach: int) -> Array:
    """The sum of the values within `reach` of each."""
    length, size = values.shape[1], 2 * reach + 1
    sums = np.zeros((len(values), length + 2 * reach), np.float32)
    sums[:, reach : reach + length] = values
    total = sums[:, :length].copy()
    # Sums of 2, 4, 8... neighbours make up any size, far quicker than a running sum.
    for bit in range(1, size.bit_length()):
        sums = sums[:, : -(1 << bit - 1)] + sums[:, 1 << bit - 1 :]
        if size >> bit & 1:
            total += sums[:, size % (1 << bit) :][:, :length]
    return total


def widened(values: Array) -> Array:
    """The greatest of each value and its two neighbours."""
    result = values.copy()
    np.maximum(values[..., 1:], values[..., :-1], out=result[..., 1:])
    np.maximum(result[..., :-1], values[..., 1:], out=result[..., :-1])
    return result


def peaks(values: Array, height: float, distance: float, most: float = np.inf) -> Array:
    """The `most` highest peaks of at least `height` that have no higher one within `distance`."""
    inner = values[1:-1]
    found = 1 + np.flatnonzero((inner > values[:-2]) & (inner >= values[2:]) & (inner >= height))
    kept: list[int] = []
    for peak in found[np.argsort(-values[found])].tolist():
        if len(kept) == most:
            break
        if all(abs(peak - higher) >= distance for higher in kept):
            kept.append(peak)
    return np.array(kept, int)
