"""Samples that travel with their rate, channel names and units."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lineside.errors import UsageError
from lineside.message import Message

Array: TypeAlias = NDArray[Any]


@dataclass(frozen=True, eq=False, init=False)
class Recording:
    """Evenly sampled signals of one length and rate.

    Parameters
    ----------
    samples
        Shape ``(n_channels, n_samples)``, or ``(n_samples,)`` for one channel. Kept as float32 or
        float64, and never modified.
    sample_rate
        In Hz, or None when the file does not say.
    channels
        One name per channel; ``ch1``, ``ch2``, ... when absent.
    units
        One unit per channel; empty where it is not known.
    source
        The name under which findings list the recording.
    simulated
        Whether a simulator made it.
    warnings
        What the reader noticed, for the finding.
    """

    samples: Array
    sample_rate: float | None
    channels: tuple[str, ...]
    units: tuple[str, ...]
    source: str
    simulated: bool
    warnings: tuple[Message, ...]

    def __init__(
        self,
        samples: ArrayLike,
        sample_rate: float | None,
        channels: Sequence[str] = (),
        units: Sequence[str] = (),
        source: str = "recording",
        simulated: bool = False,
        warnings: Sequence[Message] = (),
    ) -> None:
        array = np.atleast_2d(samples)
        if array.ndim != 2 or array.dtype.kind not in "iuf":
            raise UsageError(
                "samples must be real numbers of shape (n_channels, n_samples), "
                f"not {array.dtype} of shape {array.shape}."
            )
        if sample_rate is not None and not 0 < sample_rate < np.inf:
            raise UsageError(f"sample_rate must be a positive number of Hz, not {sample_rate}.")
        n_channels = len(array)
        if len(channels) not in (0, n_channels) or len(units) not in (0, n_channels):
            raise UsageError(
                f"Give one name and one unit for each of the {n_channels} channels "
                "(time is the last axis of samples)."
            )
        vars(self).update(
            samples=array.astype(np.promote_types(array.dtype, np.float32), copy=False),
            sample_rate=None if sample_rate is None else float(sample_rate),
            channels=tuple(channels) or tuple(f"ch{i + 1}" for i in range(n_channels)),
            units=tuple(units) or ("",) * n_channels,
            source=source,
            simulated=simulated,
            warnings=tuple(warnings),
        )

    @property
    def n_samples(self) -> int:
        """The length of each channel."""
        return self.samples.shape[-1]
