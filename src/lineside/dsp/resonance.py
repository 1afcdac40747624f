"""Resonance-based sparse decomposition: sustained oscillation apart from short transients.

This is Selesnick's dual-Q morphological component analysis (Signal Processing 91(12), 2011),
solved by SALSA.
"""

from collections.abc import Sequence
from functools import cache
from itertools import groupby, product
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from lineside.dsp.compiled import compiled
from lineside.dsp.statistics import kurtosis, rms, unit_rms
from lineside.dsp.tqwt import Subband, subbands
from lineside.errors import UsageError
from lineside.recording import Array

Q_HIGH = tuple(tenths / 10 for tenths in range(40, 91, 3))
Q_LOW = tuple(tenths / 10 for tenths in range(10, 21, 3))
# SALSA's first and last threshold on a low-Q wavelet, in units of the signal's RMS.
THRESHOLDS = (25.0, 0.05)
# Signals are solved a few at a time: enough to fill the FFT's vector lanes, yet stay in cache.
_BATCH = 4


class Resonances(NamedTuple):
    """The two parts of a signal, each of its shape. What they leave out is noise."""

    high: Array
    low: Array


class _Stack:
    """The subbands of one length, from both transforms, so that one FFT call serves them all."""

    def __init__(self, members: Sequence[tuple[int, Subband, float]], dtype: np.dtype) -> None:
        parts, bands, penalties = zip(*members, strict=True)
        self.length = bands[0].length
        self.parts = np.array(parts)
        # The kernels see complex bins as pairs of reals, hence the twos.
        self.spans = np.array([(2 * b.start, 2 * len(b.gain), b.nyquist) for b in bands])
        self.gains = np.zeros((len(bands), self.length + 2), dtype)
        for row, band in zip(self.gains, bands, strict=True):
            row[: 2 * len(band.gain)] = np.repeat(band.gain, 2)
        # The FFTs are left unscaled; both directions' 1 / sqrt(length) is folded in here.
        self.gains[:, -2] = self.spans[:, 2]
        self.gains /= np.sqrt(self.length)
        self.penalties = np.array(penalties, dtype)


@compiled(fastmath=True, nogil=True)
def _spread(spectra: Array, spans: Array, gains: Array, out: Array) -> None:
    """Weight each subband's slice of `spectra` into `out` (signal, subband, bin)."""
    for signal in range(len(out)):
        for band in range(len(spans)):
            start, size, _ = spans[band]
            source, gain, target = spectra[signal, start:], gains[band], out[signal, band]
            for k in range(size):
                target[k] = gain[k] * source[k]
            target[-2] = gain[-2] * source[-2]


@compiled(fastmath=True, nogil=True)
def _gather(bands: Array, spans: Array, gains: Array, parts: Array, out: Array) -> None:
    """The adjoint of `_spread`, added to each subband's own part of `out` (part, signal, bin)."""
    for signal in range(len(bands)):
        for band in range(len(spans)):
            start, size, _ = spans[band]
            source, gain = bands[signal, band], gains[band]
            target = out[parts[band], signal, start:]
            for k in range(size):
                target[k] += gain[k] * source[k]
            target[-2] += gain[-2] * source[-2]


@compiled(fastmath=True, nogil=True)
def _shrink(coefficients: Array, steps: Array, thresholds: Array) -> None:
    """Add `steps` to `coefficients` and soft-threshold them, in place."""
    for signal in range(len(steps)):
        for band in range(steps.shape[1]):
            values, step = coefficients[signal, band], steps[signal, band]
            limit = thresholds[signal, band]
            for k in range(len(values)):
                value = values[k] + step[k]
                values[k] = value - min(max(value, -limit), limit)


def _analyse(spectra: Array, stack: _Stack, buffer: Array) -> Array:
    _spread(spectra, stack.spans, stack.gains, buffer)
    return fft.irfft(buffer.view(np.promote_types(buffer.dtype, np.complex64)), norm="forward")


def _adapted(stack: _Stack, coefficients: Array) -> Array:
    """Penalties of shape (signal, subband), raised for high-Q subbands that come in bursts."""
    factor = np.where(stack.parts == 0, np.sqrt(kurtosis(coefficients) / 3), 1)
    return (stack.penalties * factor).astype(coefficients.dtype)


def _salsa(spectra: Array, stacks: Sequence[_Stack], mus: Sequence[float], adapt: bool) -> Array:
    """The spectra of both parts, shape (2, n_signals, n_bins).

    Both transforms are tight frames, so SALSA's dual variable is the analysis of one spectrum,
    `dual`. That leaves one FFT each way per subband and iteration, and none of the whole signal.
    """
    target = spectra.view(spectra.real.dtype)
    states = []
    for stack in stacks:
        shape = len(target), len(stack.parts)
        buffer = np.zeros((*shape, stack.length + 2), target.dtype)
        penalties = np.broadcast_to(stack.penalties, shape)
        if adapt:
            penalties = _adapted(stack, _analyse(target, stack, buffer))
        states.append((stack, np.zeros((*shape, stack.length), target.dtype), buffer, penalties))
    parts = np.zeros((2, *target.shape), target.dtype)
    dual, change = np.zeros_like(target), target
    for mu, last_mu in zip(mus, [mus[0], *mus], strict=False):
        dual *= last_mu / mu
        step = change + dual
        parts[:] = 0
        for stack, coefficients, buffer, penalties in states:
            _shrink(coefficients, _analyse(step, stack, buffer), penalties / (2 * mu))
            bands = fft.rfft(coefficients).view(target.dtype)
            _gather(bands, stack.spans, stack.gains, stack.parts, parts)
        change = (target - parts[0] - parts[1] - mu * dual) / (mu + 2)
        dual += change
    return (parts + change).view(spectra.dtype)


def decompose_resonance(
    signal: ArrayLike,
    *,
    q_high: float = 8.0,
    q_low: float = 1.5,
    redundancy: float = 3.0,
    weight_high: float = 0.015,
    weight_low: float = 0.01,
    adaptive: bool = True,
    iterations: int = 50,
) -> Resonances:
    """Split a signal into a part that rings on and a part made of short transients.

    Minimises ``|x - high - low|^2`` plus the weighted 1-norms of each part's coefficients in its
    own `lineside.dsp.tqwt.tqwt`, taken to the greatest number of levels.

    Parameters
    ----------
    signal
        Shape ``(..., n_samples)``, taken as periodic. Single precision is kept, and is faster.
    q_high, q_low, redundancy
        The two transforms.
    weight_high, weight_low
        The penalty on a wavelet of unit norm, as a share of the signal's RMS, so that the result
        follows the gain. A dearer part gets less; raising both leaves more out as noise.
    adaptive
        Multiply each high-Q subband's penalty by ``sqrt(kurtosis / 3)`` of the signal in it. A
        bearing's impact rings for several cycles, and without this half of it counts as high-Q.
    iterations
        SALSA's steps. Its threshold falls geometrically from one to the next: a fixed one needs
        thousands of steps when a tone is much stronger than the transients.
    """
    if min(weight_high, weight_low) <= 0 or iterations < 1:
        raise UsageError("The weights and the number of iterations must be positive.")
    samples = np.asarray(signal)
    dtype = np.promote_types(samples.dtype, np.float32)
    n_samples = samples.shape[-1]
    even = n_samples + n_samples % 2
    members = [
        (part, band, weight * band.norm)
        for part, (q, weight) in enumerate([(q_high, weight_high), (q_low, weight_low)])
        for band in subbands(even, q, redundancy)
    ]
    members.sort(key=lambda member: member[1].length)
    stacks = [_Stack(list(same), dtype) for _, same in groupby(members, lambda m: m[1].length)]

    mus = (weight_low / 2 / np.geomspace(*THRESHOLDS, iterations)).tolist()
    rows = samples.reshape(-1, n_samples)
    parts = np.empty((2, *rows.shape), dtype)
    for first in range(0, len(rows), _BATCH):
        batch = rows[first : first + _BATCH]
        spectra = fft.rfft(unit_rms(batch).astype(dtype), even, norm="ortho")
        solved = fft.irfft(_salsa(spectra, stacks, mus, adaptive), norm="ortho")
        parts[:, first : first + _BATCH] = rms(batch)[:, None] * solved[..., :n_samples]
    return Resonances(*parts.reshape(2, *samples.shape))


def search_q(
    signal: ArrayLike,
    *,
    q_high: Sequence[float] = Q_HIGH,
    q_low: Sequence[float] = Q_LOW,
    redundancy: float = 3.0,
    iterations: int = 50,
    exhaustive: bool = False,
) -> tuple[float, float]:
    """The ``(q_high, q_low)`` whose low-resonance part has the greatest kurtosis.

    Parameters
    ----------
    signal
        Shape ``(n_samples,)``.
    q_high, q_low
        The values to choose from.
    redundancy, iterations
        As in `decompose_resonance`.
    exhaustive
        Try every pair. Otherwise `q_low` is chosen at the middle `q_high`, and then `q_high`.
    """

    @cache
    def score(pair: tuple[float, float]) -> float:
        parts = decompose_resonance(
            signal, q_high=pair[0], q_low=pair[1], redundancy=redundancy, iterations=iterations
        )
        return float(kurtosis(parts.low))

    if not exhaustive:
        q_low = [max(product([q_high[len(q_high) // 2]], q_low), key=score)[1]]
    return max(product(q_high, q_low), key=score)
