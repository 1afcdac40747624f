"""A whole sound from a phone or a recorder, as one channel that is fit to be judged."""

from dataclasses import replace

import numpy as np

from lineside.errors import InputError
from lineside.io.recordings import Data, describe, read_signal
from lineside.message import Message
from lineside.recording import Array, Recording

LONGEST_S = 3600
LOWEST_RATE_HZ = 4000

_SHORTEST_S = 0.02
_FEWEST_LEVELS = 8
_BADLY_CLIPPED = 0.25
_SLIGHTLY_CLIPPED = 0.01


def read_sound(
    data: Data, *, channel: str | None = None, sample_rate: float | None = None
) -> Recording:
    """Read one channel, as float32 with a peak of 1. Of a stereo pair the louder is taken.

    Raises
    ------
    InputError
        As `read_signal` does, or with the reason ``too_long``, ``too_short``,
        ``sample_rate_too_low``, ``non_finite``, ``silent`` or ``clipped``.
    """
    try:
        blocks = read_signal(data, channel=channel, sample_rate=sample_rate, block_s=60)
    except InputError as error:
        if error.reason != "several_signals" or channel:
            raise
        about = describe(data)  # type: ignore[arg-type]
        if about["channels"] != ["ch1", "ch2"]:
            raise
        louder = int(np.argmax([rms or 0 for rms in about["rms"]])) + 1
        blocks = read_signal(data, channel=str(louder), sample_rate=sample_rate, block_s=60)
    parts = []
    for block in blocks:
        parts.append(block.samples[0])
        if len(parts) > LONGEST_S / 60:
            message = Message("It is longer than an hour. Cut it into shorter recordings.")
            raise InputError("too_long", message)
    samples = np.concatenate(parts)
    assert block.sample_rate is not None
    warnings = _screen(samples, block.sample_rate)
    samples -= samples.mean()
    samples /= max(samples.max(), -samples.min())
    return replace(
        block, samples=samples.astype("f4", copy=False), warnings=(*block.warnings, *warnings)
    )


def _screen(samples: Array, sample_rate: float) -> tuple[Message, ...]:
    """Unlike a machine that runs, a click may lie in digital silence and touch full scale."""
    if sample_rate < LOWEST_RATE_HZ:
        message = Message(
            "{rate:g} samples a second are too few for sound. Record at 16000 or more.",
            rate=sample_rate,
        )
        raise InputError("sample_rate_too_low", message)
    if len(samples) < _SHORTEST_S * sample_rate:
        message = Message("It is shorter than 20 ms. Record the whole sound.")
        raise InputError("too_short", message)
    low, high = samples.min(), samples.max()
    if not np.isfinite([low, high]).all():
        message = Message("Some samples are NaN or infinite. Record or export it again.")
        raise InputError("non_finite", message)
    clipped = (np.count_nonzero(samples == low) + np.count_nonzero(samples == high)) / len(samples)
    loudest = max(int(samples.argmax()) - 2000, 0)
    if len(np.unique(samples[loudest : loudest + 4000])) < _FEWEST_LEVELS:
        message = Message("It is silent, or nearly. Check the microphone, the gain and --channel.")
        raise InputError("silent", message)
    if clipped < _SLIGHTLY_CLIPPED:
        return ()
    message = Message("{share:.0%} of the samples are clipped. Use less gain.", share=clipped)
    if clipped > _BADLY_CLIPPED:
        raise InputError("clipped", message)
    return (message,)
