"""Following a section's state from one steady piece of readings to the next."""

from itertools import pairwise

import numpy as np

from lineside.recording import Array
from lineside.track_circuit.atlas import Scores

WORST = -40.0  # No one piece counts for more than this against a state.
# What a change of state must gain in log probability: usually, and across an unmistakable step.
_SWITCH, _AT_A_STEP = 7.0, 0.5
_UNMISTAKABLE = 150
_WEATHER = -5.0


def follow(scores: Scores, low: Array, steps: Array) -> tuple[Array, Array]:
    """The state of each piece, and whether it is healthy only by what came before and after.

    Parameters
    ----------
    low, steps
        Whether each piece is under the limit, and `Pieces.steps`.

    Returns
    -------
    states, excused
        States are numbered as in the atlas, so 0 is healthy. After those come two more: none of
        them, and healthy but under the limit.
    """
    known = np.maximum(scores.log_p - np.maximum(scores.misfit, 0)[:, None] / 2, WORST)
    under = known[:, 0] - ~low
    known[low, 0] -= 3 * _SWITCH
    fits = np.column_stack([known, np.minimum(scores.misfit / 2, 0), under])
    states = _likeliest_path(fits, np.where(steps > _UNMISTAKABLE, _AT_A_STEP, _SWITCH))

    # What creeps in, creeps away again, and was never far from healthy, was weather.
    excused = np.zeros(len(states), bool)
    for first, stop in pairwise([0, *np.flatnonzero(np.diff(states == 0)) + 1]):
        if states[first] and not steps[first] and not steps[stop]:
            excused[first:stop] = known[first:stop, 0].mean() > _WEATHER
    return np.where(excused, 0, states), excused


def _likeliest_path(fits: Array, costs: Array) -> Array:
    """Viterbi's path through `fits`, shape ``(n_pieces, n_states)``, at `costs` for a change."""
    totals, total = np.empty_like(fits), np.zeros(fits.shape[1])
    for index, fit in enumerate(fits):
        totals[index] = total = np.maximum(total - total.max(), -costs[index]) + fit
    path = totals.argmax(axis=1)
    for index in range(len(fits) - 2, -1, -1):
        if totals[index, path[index + 1]] >= totals[index, path[index]] - costs[index + 1]:
            path[index] = path[index + 1]
    return path
