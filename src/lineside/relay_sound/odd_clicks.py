"""Clicks that stand out from the others of their recording.

The relay, the room and the recorder are the same for them all, so small differences show. Every
limit is a multiple of the clicks' own scatter that chance seldom reaches, however many there are.
"""

import numpy as np

from lineside.dsp.frames import median
from lineside.dsp.strokes import CLARITY
from lineside.recording import Array
from lineside.relay_sound.clips import Heard
from lineside.relay_sound.verdicts import FEW

_LEAST_SCORE_SCATTER = 0.5
# The scatter of the gap, the early energy and the balance is taken to be at least this.
_LEAST_SCATTER = np.array([0.03, 0.03, 0.5])
# Without the higher frequencies, blows are measured less exactly.
_FULL_RATE_HZ = 32_000
_LEAST_CLARITY = np.log(2.5)
# In standard deviations: what is odd in a score, in a stroke, and in the two added up.
_ODD_SCORE, _ODD_STROKE, _ODD_TOGETHER = 3.5, 4.5, 6.0
# Less is odd in a stroke once there are enough clicks to know their scatter well.
_ENOUGH, _ODD_STROKE_OF_ENOUGH = 20, 3.7
_MANY = 0.2


def suspects(heard: Heard, score: Array, *, doubtful: float, unhealthy: float) -> Array:
    """Mark the clips that stand out from their kind, and those beyond `unhealthy` if they are many.

    All the clicks of a healthy relay may lie near that boundary. Among enough of them some then
    cross it by chance, so it is their share that counts, not their number.

    Parameters
    ----------
    score
        The log odds that each clip is not healthy. Below `doubtful`, no score is odd.
    """
    rise, stroke = _deviations(score, heard.kinds, _LEAST_SCORE_SCATTER), _stroke_oddness(heard)
    odd = (score > doubtful) & ((rise > _ODD_SCORE) | (rise + stroke > _ODD_TOGETHER))
    odd |= stroke > (_ODD_STROKE_OF_ENOUGH if len(score) >= _ENOUGH else _ODD_STROKE)
    beyond = score > unhealthy
    return odd | beyond & (beyond.mean() >= _MANY or len(score) < FEW)


def two_blows(strokes: Array) -> bool:
    """Whether most clicks have two blows that no change of recorder would rank below a third."""
    return bool(2 * np.count_nonzero(strokes[:, CLARITY] > _LEAST_CLARITY) > len(strokes))


def _stroke_oddness(heard: Heard) -> Array:
    """For each click, the most standard deviations by which its stroke differs from its kind's."""
    if heard.strokes is None or len(heard.strokes) < FEW or not two_blows(heard.strokes):
        return np.zeros(len(heard.kinds))
    least = _LEAST_SCATTER * max(_FULL_RATE_HZ / heard.sample_rate, 1) ** 0.5
    return np.abs(_deviations(heard.strokes[:, :CLARITY], heard.kinds, least)).max(axis=1)


def _deviations(values: Array, kinds: Array, least: Array | float) -> Array:
    """Each row's distance from the median of its kind, in robust standard deviations."""
    apart = values.astype(float)
    for kind in set(kinds.tolist()):
        apart[kinds == kind] -= median(apart[kinds == kind])
    return apart / np.maximum(1.4826 * median(np.abs(apart)), least)
