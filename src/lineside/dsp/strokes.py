"""The two main blows of a click, measured against each other so that the recorder matters little.

In a relay they are the contacts closing and the armature reaching its stop.
"""

import numpy as np

from lineside.dsp.clicks import prediction_errors
from lineside.dsp.frames import delayed, framed
from lineside.recording import Array

GAP, EARLY, BALANCE, CLARITY = range(4)

_LENGTH_S, _PREDICTOR_S, _STEP_S = 0.126, 0.002, 0.00025
# In steps: the time in which a blow rises, and the least between two.
_RISE, _APART = 10, 18


def strokes(clips: Array, sample_rate: float, *, alike: bool = False) -> Array:
    """Measure the first eighth of a second of `clips`, each of which starts 20 ms before a click.

    `alike` is as for `prediction_errors`.

    Returns
    -------
    Array
        float32, shape ``(n_clips, 4)``. The columns are:

        - `GAP`: the logarithm of the milliseconds between the two blows.
        - `EARLY`: the logarithm of 1 plus the energy that precedes the first, against its own.
        - `BALANCE`: the second's energy against the first's, in dB.
        - `CLARITY`: the logarithm of how many times stronger the weaker one is than any third.
    """
    step = round(_STEP_S * sample_rate)
    heads = clips[:, : round(_LENGTH_S * sample_rate)]
    errors = prediction_errors(heads, round(_PREDICTOR_S * sample_rate), alike=alike)
    level = np.einsum("ijk,ijk->ij", *[framed(errors, step, step)] * 2).astype(float)
    spans = framed(level, 16, 16).mean(axis=2)
    # Automatic gain lifts the background before a click above that which follows it.
    background = np.maximum(np.sort(spans)[:, spans.shape[1] // 8], spans[:, 1:3].mean(axis=1))
    level[:, :8] = background[:, None]  # the cut itself is no blow
    total = np.cumsum(level, axis=1)
    clip, steps = np.arange(len(level)), np.arange(level.shape[1])

    recent = np.sqrt(total[:, _RISE:] - total[:, :-_RISE])
    rises = delayed(recent[:, _RISE:] - recent[:, :-_RISE], _RISE + 1, len(steps))
    blows, heights = [], []
    for _ in range(3):
        blows.append(at := rises.argmax(axis=1))
        heights.append(rises[clip, at] + 1e-9)
        rises[np.abs(steps - at[:, None]) <= _APART] = 0
    first, second = np.minimum(*blows[:2]), np.maximum(*blows[:2])
    gap = np.maximum(second - first, _APART)

    def moment(start: Array) -> Array:
        within = np.minimum(start[:, None] + steps[:_RISE], steps[-1])
        weights = level[clip[:, None], within] + 1e-20
        return np.vecdot(weights, within) / weights.sum(axis=1)

    def energy(start: Array, end: Array) -> Array:
        start, end = (np.minimum(np.maximum(at, 0), steps[-1]) for at in (start, end))
        return total[clip, end] - total[clip, start] - background * (end - start)

    least = background + 1e-12
    leading = np.maximum(energy(first - 4, first + 16), least)
    measures = (
        np.log(np.maximum(moment(second) - moment(first), _RISE) * 1000 * step / sample_rate),
        np.log1p(np.maximum(energy(first - gap - gap // 5, first - 8), 0) / leading),
        10 * np.log10(np.maximum(energy(second - 2, second + 12), least) / leading),
        np.log(np.minimum(heights[1] / heights[2], 10)),
    )
    return np.column_stack(measures).astype(np.float32)
