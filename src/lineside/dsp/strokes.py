"""The two main blows of a click, measured against each other so that the recorder matters little.

In a relay they are the contacts closing and the armature reaching its stop.
"""

import numpy as np

from lineside.dsp.clicks import prediction_errors
from lineside.dsp.frames import delayed, median, run_means
from lineside.recording import Array

GAP, EARLY, BALANCE, CLARITY = range(4)
CONTRAST = "contrast"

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
    level = step * run_means(errors * errors, step).astype(float)
    spans = run_means(level, 16)
    # Automatic gain lifts the background before a click above that which follows it.
    background = np.maximum(np.sort(spans)[:, spans.shape[1] // 8], (spans[:, 1] + spans[:, 2]) / 2)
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

    within = np.minimum(np.array([first, second])[..., None] + steps[:_RISE], steps[-1])
    weights = level[clip[:, None], within] + 1e-20
    moments = np.vecdot(weights, within) / weights.sum(axis=2)
    # Where the energy is taken: before the first blow, in it, and in the second.
    bounds = [[first - gap - gap // 5, first - 4, second - 2], [first - 8, first + 16, second + 12]]
    starts, ends = np.minimum(np.maximum(bounds, 0), steps[-1])
    energies = total[clip, ends] - total[clip, starts] - background * (ends - starts)
    leading, following = np.maximum(energies[1:], background + 1e-12)
    measures = (
        np.log(np.maximum(moments[1] - moments[0], _RISE) * (1000 * step / sample_rate)),
        np.log1p(np.maximum(energies[0], 0) / leading),
        10 * np.log10(following / leading),
        np.log(np.minimum(heights[1] / heights[2], 10)),
    )
    return np.array(measures, np.float32).T


def with_contrast(rows: Array, kinds: Array) -> Array:
    """Add the block `CONTRAST` to the `sound_features` of one recording's clicks.

    It is each click's ``stroke`` less the usual one of the other kind. What makes one relay slower
    than another slows both kinds, and so cancels out. Unless `kinds` has both 1 and -1, it is zero.
    """
    stroke = rows["stroke"]
    contrast = np.zeros_like(stroke)
    if kinds.max() > 0 > kinds.min():
        for own in (kinds > 0, kinds < 0):
            contrast[own] = stroke[own] - median(stroke[~own])
    fields = [(name, rows.dtype[name]) for name in rows.dtype.names or ()]
    values = np.concatenate([rows[..., None].view("f4"), contrast], axis=-1)
    return values.view([*fields, (CONTRAST, rows.dtype["stroke"])])[..., 0]
