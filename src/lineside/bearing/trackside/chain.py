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
    moves, joins = _moves(tuple(periods))
    memory, block = moves.shape[1], int(np.rint(periods.min())) - _TAPS // 2
    n_rows, half = len(ratios), ratios.shape[1] // 2
    n_blocks = -(-(half + 1) // block)
    # The chains are followed from both ends at once, to meet in the middle.
    halves = np.ones((2 * n_rows, n_blocks * block), np.float32)
    halves[:n_rows, -half:] = ratios[:, :half]
    halves[n_rows:, half - ratios.shape[1] :] = ratios[:, : half - 1 : -1]
    blocks = np.ones((n_blocks, 2 * n_rows, memory), np.float32)
    blocks[..., -block:] = halves.reshape(2 * n_rows, n_blocks, block).swapaxes(0, 1)
    recent = np.ones((len(periods), 2 * n_rows, memory), np.float32)
    mean, scales = recent[0, 0] / memory, []
    # No step depends on those of its own block, so a block is one matrix product.
    for first in range(0, n_blocks, _RESCALE_EVERY):
        for factors in blocks[first : first + _RESCALE_EVERY]:
            recent = recent @ moves
            recent *= factors
        scales.append(recent @ mean)
        recent /= scales[-1][..., None]
        recent += 1e-15
    met = np.vecdot(recent[:, :n_rows] @ joins, recent[:, n_rows:])
    return np.log(met) + np.log(scales).reshape(-1, len(periods), 2, n_rows).sum(axis=(0, 2))


def best_chain(ratios: Array, period: float) -> Array:
    """The steps of the likeliest chain through one row of ratios."""
    memory, block = round(period) + _TAPS // 2, round(period) - _TAPS // 2
    odds = np.log(_moves((period,))[0][0, :_TAPS, -block, None] + 1e-30)
    best = np.concatenate([np.zeros(memory), np.log(ratios + 1e-30), np.zeros(block)])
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
def _moves(periods: tuple[float, ...]) -> tuple[Array, Array]:
    """For each period, two matrices of the probability of going from each recent step.

    The first leads to the recent steps of one block later. The second leads across to those of
    a chain that comes the other way, and is divided by the mean interval.
    """
    mean = np.array(periods)[:, None]
    nearest = np.rint(mean)
    memory, block = int(nearest.max()) + _TAPS // 2, int(nearest.min()) - _TAPS // 2
    intervals, ages = np.arange(2 * memory), np.arange(memory)[::-1]
    odds = np.exp(-0.5 * ((intervals - mean) / np.clip(SLIP * mean, 0.5, 1.2)) ** 2)
    odds *= np.abs(intervals - nearest) <= _TAPS // 2
    odds /= odds.sum(axis=1, keepdims=True)
    moves = np.tile(np.eye(memory, k=-block, dtype=np.float32), (len(periods), 1, 1))
    moves[..., -block:] = odds[:, ages[:, None] + 1 + np.arange(block)]
    joins = (odds / (odds @ intervals)[:, None])[:, ages[:, None] + 1 + ages]
    return moves, np.ascontiguousarray(joins, np.float32)
