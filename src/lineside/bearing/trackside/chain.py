"""Chains of blows whose every interval slips a little, so that the errors add up.

The input is a likelihood ratio for "a blow falls here" at each step. Summing its product over
every possible chain is the forward algorithm of a hidden renewal process. Unlike a line in the
envelope spectrum it uses every harmonic, and loses nothing as the phase wanders.
"""

import numpy as np

from lineside.dsp.compiled import compiled
from lineside.recording import Array

SLIP = 0.012
_TAPS = 5
_RESCALE_EVERY = 6


def chain_evidence(ratios: Array, periods: Array) -> Array:
    """The log likelihood ratio of a chain of blows, for each period and column.

    Parameters
    ----------
    ratios
        Shape ``(n_steps, n_columns)``, float32, averaging 1 where there is no blow.
    periods
        Mean intervals, in steps; at least 4.

    Returns
    -------
    Shape ``(n_periods, n_columns)``, in nats. Without blows, it exceeds ``x`` with a probability
    under ``exp(-x)``.
    """
    shortest, odds = _intervals(periods)
    return _forward(np.ascontiguousarray(ratios).ravel(), ratios.shape[1], shortest, odds)


def best_chain(ratios: Array, period: float) -> Array:
    """The steps of the likeliest chain through one column of ratios."""
    shortest, odds = _intervals(np.array([period]))
    return _viterbi(np.log(ratios + 1e-30), shortest[0], np.log(odds[0] + 1e-30))


def _intervals(periods: Array) -> tuple[Array, Array]:
    """For each period, the shortest interval allowed, and the probability of it and the next."""
    shortest = np.rint(periods).astype(np.int64) - _TAPS // 2
    spread = np.clip(SLIP * periods, 0.5, 1.2)[:, None]
    odds = np.exp(-0.5 * (((shortest - periods)[:, None] + np.arange(_TAPS)) / spread) ** 2)
    return shortest, (odds / odds.sum(axis=1, keepdims=True)).astype(np.float32)


@compiled(fastmath=True, nogil=True)
def _forward(ratios: Array, width: int, shortest: Array, odds: Array) -> Array:
    n_steps = len(ratios) // width
    evidence = np.zeros((len(shortest), width))
    before = shortest.max() + _TAPS
    sums = np.empty((before + n_steps) * width, np.float32)
    rows = sums.reshape(-1, width)
    for trial, lag in enumerate(shortest):
        rows[:before] = 1
        k0, k1, k2, k3, k4 = odds[trial]
        # No step depends on the last `lag` steps, so that many are done as one flat vector.
        for block, first in enumerate(range(0, n_steps, lag)):
            last = min(first + lag, n_steps)
            here, out = ratios[first * width : last * width], sums[(before + first) * width :]
            at = (before + first - lag) * width
            a, b, c = sums[at:], sums[at - width :], sums[at - 2 * width :]
            d, e = sums[at - 3 * width :], sums[at - 4 * width :]
            for i in range(len(here)):
                out[i] = here[i] * (k0 * a[i] + k1 * b[i] + k2 * c[i] + k3 * d[i] + k4 * e[i])
            if last == n_steps or block % _RESCALE_EVERY == _RESCALE_EVERY - 1:
                recent = rows[before + last - lag - _TAPS + 1 : before + last]
                _rescale(recent, evidence[trial])
    return evidence


@compiled(fastmath=True, nogil=True, error_model="numpy")
def _rescale(recent: Array, log_scale: Array) -> None:
    """Divide each column by its mean over the last period, and add the mean's log to the scale."""
    mean = np.full(recent.shape[1], 1e-30, np.float32)
    share = np.float32(1 / (len(recent) - _TAPS // 2))
    for row in range(_TAPS // 2, len(recent)):
        for column in range(len(mean)):
            mean[column] += share * recent[row, column]
    for row in range(len(recent)):
        for column in range(len(mean)):
            recent[row, column] /= mean[column]
    log_scale += np.log(mean)


@compiled(nogil=True)
def _viterbi(log_ratios: Array, shortest: int, log_odds: Array) -> Array:
    n_steps = len(log_ratios)
    best, previous = np.full(n_steps, -np.inf), np.full(n_steps, -1)
    for step in range(n_steps):
        for tap in range(_TAPS):
            earlier = step - shortest - tap
            score = log_odds[tap] + (best[earlier] if earlier >= 0 else 0.0) + log_ratios[step]
            if score > best[step]:
                best[step], previous[step] = score, earlier
    tail = max(n_steps - shortest - _TAPS // 2, 0)
    chain = [tail + best[tail:].argmax()]
    while previous[chain[-1]] >= 0:
        chain.append(previous[chain[-1]])
    return np.array(chain[::-1])
