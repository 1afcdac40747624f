"""Reading signals along a smoothly varying time axis: between their samples, or in runs."""

from collections.abc import Callable
from functools import cache

import numpy as np

from lineside.recording import Array

KNOT_STEP = 16
_TAPS = 16
_PHASES = 512


def knots(n_samples: int) -> Array:
    """The output samples at which `warp` wants to be told where to read."""
    return np.arange(-(-n_samples // KNOT_STEP) + 1) * KNOT_STEP


def warp(signals: Array, read_at: Array, gains: Array, n_samples: int) -> Array:
    """Read signals between their samples, and add them up with varying gains.

    The interpolation is a windowed sinc, within 0.5% up to 0.39 of the sample rate. A signal is
    zero outside its ends.

    Parameters
    ----------
    signals
        Shape ``(n_signals, n)``. One row serves every row of `read_at`.
    read_at, gains
        Shape ``(n_signals, n_knots)``: the fractional sample to read, and its gain, for each of
        ``knots(n_samples)``. Both are linear in between.

    Returns
    -------
    Shape ``(n_samples,)``, float32.
    """
    out = np.zeros(read_at.shape[-1] * KNOT_STEP, np.float32)
    for row, (where, gain) in enumerate(zip(read_at, gains, strict=True)):
        signal = signals[row % len(signals)]
        first, last = int(np.floor(where.min())) - _TAPS, int(where.max()) + _TAPS
        piece = np.zeros(last - first, np.float32)
        inside = signal[max(first, 0) : max(last, 0)]
        piece[max(-first, 0) :][: len(inside)] = inside
        _kernel()(out, piece, where - first, gain.astype(np.float32), _sinc_table())
    return out[:n_samples]


def runs(signals: Array, starts: Array, length: int) -> Array:
    """Copy out runs of consecutive samples. One that would cross an end is moved inside.

    Parameters
    ----------
    signals
        Shape ``(n_signals, n)``; quickest if C-contiguous.
    starts
        Shape ``(..., n_signals, n_runs)``: the first sample of each run, rounded down.

    Returns
    -------
    Shape ``(..., n_signals, n_runs, length)``.
    """
    flat, n_samples = signals.ravel(), signals.shape[1]
    first = np.clip(starts, 0, n_samples - length).astype(np.intp)
    first += np.arange(len(signals))[:, None] * n_samples
    # NumPy gathers a run twice as fast when it is one opaque item.
    items = np.ndarray(len(flat) - length + 1, f"V{length * flat.itemsize}", flat, 0, flat.strides)
    return items[first.ravel()].view(flat.dtype).reshape(*first.shape, length)


@cache
def _sinc_table() -> Array:
    fractions = (np.arange(_PHASES)[:, None] + 0.5) / _PHASES
    offsets = np.arange(_TAPS) - (_TAPS // 2 - 1) - fractions
    table = np.sinc(offsets) * np.i0(5 * np.sqrt(1 - (2 * offsets / _TAPS) ** 2))
    return (table / table.sum(axis=1, keepdims=True)).astype(np.float32).ravel()


@cache
def _kernel() -> Callable[..., None]:
    from lineside.dsp.compiled import compiled  # numba is slow to load, and `runs` needs none

    return compiled(fastmath=True, nogil=True)(_add_warped)


def _add_warped(out: Array, signal: Array, read_at: Array, gain: Array, table: Array) -> None:
    # Unsigned indices spare the test for negative ones, which would stop vectorisation.
    taps, phases = np.uint64(len(table) // _PHASES), np.uint64(_PHASES)
    for knot in range(len(read_at) - 1):
        start = (read_at[knot] - (_TAPS // 2 - 1)) * _PHASES
        pace = (read_at[knot + 1] - read_at[knot]) * (_PHASES / KNOT_STEP)
        slope = (gain[knot + 1] - gain[knot]) / np.float32(KNOT_STEP)
        for step in range(KNOT_STEP):
            place = np.uint64(np.int64(start + pace * step))
            first, row = place // phases, place % phases * np.uint64(_TAPS)
            total = np.float32(0)
            for tap in range(taps):
                total += signal[first + tap] * table[row + tap]
            out[np.uint64(knot * KNOT_STEP + step)] += total * (
                gain[knot] + slope * np.float32(step)
            )
