"""Whether samples are fit to be judged at all. No test here depends on the gain."""

import math

import numpy as np

from lineside.errors import InputError
from lineside.message import Message
from lineside.recording import Array

# A full-scale sine spends about 1% of its time this near its peaks; only clipping spends more.
_AT_THE_RAIL = 5e-5
_BADLY_CLIPPED = 0.02
_SLIGHTLY_CLIPPED = 0.002
_FEWEST_LEVELS = 8
_FRAMES = 50


def screen(samples: Array) -> tuple[Message, ...]:
    """Return warnings about one channel, or raise `InputError` if it cannot be judged.

    The reasons are ``empty``, ``non_finite``, ``silent`` and ``clipped``.
    """
    if not samples.size:
        raise InputError("empty", Message("It holds no samples. Record or export it again."))
    n_frames = min(_FRAMES, samples.size // 64) or 1
    edges = np.arange(n_frames + 1) * samples.size // n_frames
    lows, highs = (extreme.reduceat(samples, edges[:-1]) for extreme in (np.minimum, np.maximum))
    low, high = float(lows.min()), float(highs.max())
    if not (math.isfinite(low) and math.isfinite(high)):
        raise InputError(
            "non_finite",
            Message(
                "{count} samples are NaN or infinite. Check the sensor and the export, and "
                "record again.",
                count=int(np.count_nonzero(~np.isfinite(samples))),
            ),
        )
    margin = _AT_THE_RAIL * (high - low)
    bottom, top = low + margin, high - margin
    at_rail = 0
    for frame in ((lows <= bottom) | (highs >= top)).nonzero()[0].tolist():
        some = samples[edges[frame] : edges[frame + 1]]
        at_rail += int(np.count_nonzero(some >= top) + np.count_nonzero(some <= bottom))
    clipped = max(at_rail - 2, 0) / samples.size
    silent = np.count_nonzero(lows == highs) > n_frames / 2 or _has_few_levels(samples)
    if silent and not (low < 0 < high and clipped > 0.9):  # a square wave is not
        raise InputError(
            "silent",
            Message(
                "It is silent, or nearly. Check the sensor, its cable, the gain and --channel."
            ),
        )
    if clipped > _BADLY_CLIPPED:
        raise InputError(
            "clipped",
            Message(
                "{share:.0%} of the samples are clipped. Record again with less gain.",
                share=clipped,
            ),
        )
    if clipped > _SLIGHTLY_CLIPPED:
        return (Message("{share:.1%} of the samples are clipped; use less gain.", share=clipped),)
    return ()


def _has_few_levels(samples: Array) -> bool:
    """Whether only the converter's last bits move."""
    some = samples[:: samples.size // 4000 | 1]
    # The first few mostly settle it.
    return all(len(set(part.tolist())) < _FEWEST_LEVELS for part in (some[:32], some))
