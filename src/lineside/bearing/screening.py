"""Whether samples are fit to be judged at all. No test here depends on the gain."""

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
    low, high = float(samples.min()), float(samples.max())
    if not np.isfinite([low, high]).all():
        raise InputError(
            "non_finite",
            Message(
                "{count} samples are NaN or infinite. Check the sensor and the export, and "
                "record again.",
                count=int(np.count_nonzero(~np.isfinite(samples))),
            ),
        )
    margin = _AT_THE_RAIL * (high - low)
    at_rail = np.count_nonzero(samples >= high - margin) + np.count_nonzero(samples <= low + margin)
    clipped = max(int(at_rail) - 2, 0) / samples.size
    if _is_silent(samples) and not (low < 0 < high and clipped > 0.9):  # a square wave is not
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


def _is_silent(samples: Array) -> bool:
    """Whether most of it is constant, or only the converter's last bits move."""
    n_frames = min(_FRAMES, samples.size // 64) or 1
    frames = samples[: samples.size - samples.size % n_frames].reshape(n_frames, -1)
    if np.mean(frames.min(axis=1) == frames.max(axis=1)) > 0.5:
        return True
    levels = np.unique(samples[:: max(1, samples.size // 4000) | 1])
    return len(levels) < _FEWEST_LEVELS
