"""The six voltages as one wavelet image of 28 by 28 pixels, and its scaling."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self, cast

import numpy as np

from lineside.errors import InputError
from lineside.message import Message
from lineside.recording import Array
from lineside.track_circuit.channels import SIX
from lineside.track_circuit.reading import Reading

SIDE = 28
# The rows' frequencies as shares of the carrier, highest first. Like the paper's, they span 1 to 6.
ROWS = 1.15 / np.geomspace(1, 6, SIDE)
# The voltage that each column belongs to.
COLUMNS = np.arange(SIDE) * len(SIX) // SIDE

_OMEGA = 6.0
# What a steady tone of 1 V gives in each row, which is the wavelet's own response. Beyond its reach
# it is zero.
_RESPONSE = np.sqrt(2) * np.exp(-0.5 * (_OMEGA * (1 / ROWS - 1)) ** 2)
_STEADY = np.where(_RESPONSE > 1e-4, _RESPONSE, 0)[:, None]
_STRIP = 5
_LONGEST_S = 10


class Voltages(NamedTuple):
    """RMS `volts` of M1 to M6, and their `wavelet_image` if they were recorded as waveforms."""

    volts: Array
    recorded: Array | None = None

    @property
    def image(self) -> Array:
        """The recorded image, or else that of steady signals with these RMS values."""
        return _STEADY * self.volts[COLUMNS] if self.recorded is None else self.recorded


def wavelet_image(signals: Array, sample_rate: float, carrier_hz: float) -> Array:
    """The Morlet scalograms of six signals side by side, in volts, shape ``(28, 28)``.

    Each gets four or five columns of time. The signals' ends, where the wavelets run out, are cut.
    """
    from lineside.dsp.cwt import scalogram

    frequencies = np.minimum(carrier_hz * ROWS, sample_rate / 2)
    each = scalogram(signals, sample_rate, frequencies, _STRIP + 2, omega=_OMEGA)
    return each[COLUMNS, :, 1 + np.arange(SIDE) - np.searchsorted(COLUMNS, COLUMNS)].T


def voltages_of(reading: object) -> Voltages:
    """What the paper's method takes from a reading. It needs all six voltages."""
    if isinstance(reading, Reading) and reading.doubt:
        raise reading.doubt
    values = reading.values[: len(SIX)] if isinstance(reading, Reading) else np.full(6, np.nan)
    if lacking := [n for n, value in zip(SIX, values.tolist(), strict=True) if math.isnan(value)]:
        message = Message(
            "The paper's method needs all of M1 to M6, and this lacks {channels}. "
            "The default method works with fewer.",
            channels=", ".join(lacking),
        )
        raise InputError("missing_channel", message)
    assert isinstance(reading, Reading)
    carrier_hz = next((one.carrier_hz for one in reading.signals if one.carrier_hz), None)
    if not (carrier_hz and (waveform := reading.waveform)):
        return Voltages(values)
    rate = cast(float, waveform.sample_rate)
    rows = np.array([waveform.channels.index(name) for name in SIX])
    signals = waveform.samples[:, : round(_LONGEST_S * rate)][rows]
    return Voltages(values, wavelet_image(signals, rate, carrier_hz))


class Scaling(NamedTuple):
    """Brings the training set's images into 0 to 1, and treats every later image alike.

    The pixels of one voltage share their `span`, so that those with only noise stay dark.
    """

    low: Array
    span: Array

    @classmethod
    def fit(cls, images: Sequence[Array] | Array, columns: Array = COLUMNS) -> Self:
        """`images` have the shape ``(n, n_rows, len(columns))``."""
        low, spans = np.min(images, axis=0), np.ptp(images, axis=0).max(axis=0)
        widest = np.array([spans[columns == channel].max() or 1 for channel in columns])
        return cls(low, widest)

    def __call__(self, images: Sequence[Array] | Array) -> Array:
        """A row of pixels for each image."""
        return ((np.asarray(images) - self.low) / self.span).reshape(len(images), -1)
