"""NumPy's Fourier transforms, made as fast as SciPy's, whose import would double a short command.

NumPy takes twice as long on float32 if it has no scale to apply, or has to pad the rows itself.
"""

from bisect import bisect_left, bisect_right
from functools import cache, partial
from typing import Literal

import numpy as np
from numpy.fft import rfftfreq

from lineside.recording import Array

__all__ = ["fft", "ifft", "irfft", "next_fast_len", "prev_fast_len", "rfft", "rfftfreq"]


def _transform(
    name: str,
    x: Array,
    n: int | None = None,
    axis: int = -1,
    norm: Literal["backward", "forward", "ortho"] = "backward",
    out: Array | None = None,
) -> Array:
    """As its namesake in `numpy.fft`. A `norm` that leaves the result unscaled costs one pass."""
    n = n or (2 * x.shape[axis] - 2 if name == "irfft" else x.shape[axis])
    padded = _padded(x, n // 2 + 1 if name == "irfft" else n, axis)
    scaled = norm if norm == "ortho" else "backward" if name.startswith("i") else "forward"
    result = getattr(np.fft, name)(padded, n, axis, scaled, out)
    return result if norm == scaled else np.multiply(result, n, out=result)


fft, ifft, rfft, irfft = (partial(_transform, name) for name in ("fft", "ifft", "rfft", "irfft"))


def next_fast_len(target: int, real: bool = False) -> int:
    """The least length from `target` up whose transform, `real` or complex, is quick."""
    lengths = _fast_lengths(real, int(target).bit_length())
    return lengths[bisect_left(lengths, target)]


def prev_fast_len(target: int, real: bool = False) -> int:
    """The greatest such length up to `target`, which is at least 1."""
    lengths = _fast_lengths(real, int(target).bit_length())
    return lengths[bisect_right(lengths, target) - 1]


@cache
def _fast_lengths(real: bool, bits: int) -> list[int]:
    """The products of small primes, up to ``2**bits``."""
    lengths = [1]
    for prime in (2, 3, 5) if real else (2, 3, 5, 7, 11):
        for length in lengths:  # which grows meanwhile
            if length * prime <= 2**bits:
                lengths.append(length * prime)
    return sorted(lengths)


def _padded(x: Array, n: int, axis: int) -> Array:
    if n <= x.shape[axis]:
        return x
    shape = list(x.shape)
    shape[axis] = n
    padded = np.zeros(shape, x.dtype)
    padded[tuple(map(slice, x.shape))] = x
    return padded
