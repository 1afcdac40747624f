"""What a format's reader hands to the dispatcher."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from lineside.io.timing import Timing
from lineside.message import Message
from lineside.recording import Array

CHUNK_VALUES = 2**18


@dataclass(frozen=True)
class Channel:
    """One signal of a file, without its samples.

    `n_samples` is None where only decoding the whole file would tell.
    """

    name: str
    n_samples: int | None
    timing: Timing
    unit: str = ""


@dataclass(frozen=True)
class Contents:
    """An opened file.

    `chunks` takes the indices of channels of one length, and yields their samples from first to
    last as arrays of shape ``(n_indices, any)``.
    """

    format: str
    channels: Sequence[Channel]
    chunks: Callable[[Sequence[int]], Iterator[Array]]
    warnings: Sequence[Message] = ()
    simulated: bool = False


def from_arrays(
    format_name: str, signals: Sequence[tuple[Channel, Array]], warnings: Sequence[Message] = ()
) -> Contents:
    """Wrap channels whose samples, of shape ``(n_samples,)``, are already in memory."""

    def chunks(indices: Sequence[int]) -> Iterator[Array]:
        for span in spans(len(signals[indices[0]][1]), len(indices)):
            yield np.stack([signals[index][1][span] for index in indices])

    return Contents(format_name, [channel for channel, _ in signals], chunks, warnings)


def miscounted(promised: float, count: int) -> Message:
    """The warning for a header that does not count the samples below it."""
    return Message(
        "The header promises {promised:.0f} samples, and the file holds {count}.",
        promised=promised,
        count=count,
    )


def spans(n_samples: int, n_channels: int, least: int = 1) -> Iterator[slice]:
    """Cut `n_samples` into stretches that are small enough to hold for every channel."""
    step = max(CHUNK_VALUES // n_channels, least)
    return (slice(start, min(start + step, n_samples)) for start in range(0, n_samples, step))
