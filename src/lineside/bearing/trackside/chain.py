"""Chains of blows whose every interval slips a little, so that the errors add up.

The input is a likelihood ratio for "a blow falls here" at each step. Summing its product over
every possible chain is the forward algorithm of a hidden renewal process. Unlike a line in the
envelope spectrum it uses every harmonic, and loses nothing as the phase wanders.
"""

from functools import lru_cache

import numpy as np

from lineside.recording import Array

SLIP = 0.012
_TAPS = 5
_RESCALE_EVERY = 8


def chain_evidence(ratios: Array, periods: Array) -> Array:
    """The log likelihood ratio of a chain of blows, for each period and row.

    Parameters
    ----------
    ratios
        Shape ``(n_rows, n_steps)``, float32, averaging 1 where there is no blow.
    periods
        Mean intervals, in steps; at least 4, and of like size.

    Returns
    -------
    Shape ``(n_periods, n_rows)``, in nats. Without blows, it exceeds ``x`` with a probability
    under ``exp(-x)``.
    """
    moves = _moves(tuple(periods))
    _, memory, block = moves.shape
    n_rows, n_steps = ratios.shape
    sums = np.ones((len(periods), n_rows, memory + n_steps), np.float32)
    evidence = np.zeros(sums.shape[:2])
    # No step depends on those of its own block, so a block is one matrix product.
    for count, first in enumerate(range(0, n_steps, block), 1):
        last = min(first + block, n_steps)
        reached = sums[..., first : first + memory] @ moves[..., : last - first]
        np.multiply(reached, ratios[:, first:last], out=sums[..., memory + first : memory + last])
        if count % _RESCALE_EVERY == 0:
            recent = sums[..., last : last + memory]
            scale = recent.sum(axis=-1, keepdims=True) / memory
            recent[:] = recent / scale + 1e-15
            evidence += np.log(scale[..., 0])
    lengths = np.rint(periods)[:, None]
    last_period = (np.arange(memory, 0, -1) <= lengths) / lengths
    return evidence + np.log(sums[..., n_steps:] @ last_period[..., None])[..., 0]


def best_chain(ratios: Array, period: float) -> Array:
    """The steps of the likeliest chain through one row of ratios."""
    moves = np.log(_moves((period,))[0] + 1e-30)
    memory, block = moves.shape
    best = np.concatenate([np.zeros(memory), np.log(ratios + 1e-30), np.zeros(block)])
    odds = moves[:_TAPS, :1]
    taps = np.arange(_TAPS)[:, None] + np.arange(block)
    chosen = []
    for first in range(0, len(ratios), block):
        scores = best[first:][taps] + odds
        best[memory + first : memory + first + block] += np.maximum.reduce(scores)
        chosen.append(scores)
    picks = np.concatenate(chosen, axis=1).argmax(axis=0).tolist()
    tail = max(len(ratios) - round(period), 0)
    chain = [tail + int(best[memory + tail : memory + len(ratios)].argmax())]
    while (earlier := chain[-1] - memory + picks[chain[-1]]) >= 0:
        chain.append(earlier)
    return np.array(chain[::-1])


@lru_cache(maxsize=256)
def _moves(periods: tuple[float, ...]) -> Array:
    """For each period, the probability of going from each recent step to each of the next block."""
    mean = np.array(periods)[:, None, None]
    nearest = np.rint(mean)
    memory, block = int(nearest.max()) + _TAPS // 2, int(nearest.min()) - _TAPS // 2
    intervals = np.arange(memory, 0, -1)[:, None] + np.arange(block)
    odds = np.exp(-0.5 * ((intervals - mean) / np.clip(SLIP * mean, 0.5, 1.2)) ** 2)
    odds *= np.abs(intervals - nearest) <= _TAPS // 2
    return (odds / odds.sum(axis=1, keepdims=True)).astype(np.float32)
