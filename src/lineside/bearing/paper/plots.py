"""Waveforms and spectra as evidence."""

from collections.abc import Sequence

import numpy as np
from scipy import fft, signal

from lineside.evidence import Curves, Mark, Series
from lineside.message import Message
from lineside.recording import Array

Named = Sequence[tuple[Message, Array]]


def waveforms(name: str, title: Message, signals: Named, sample_rate: float) -> Curves:
    """Signals against time."""
    series = tuple(Series(np.arange(len(x)) / sample_rate, x, label) for label, x in signals)
    return Curves(name, title, Message("Time (s)"), Message("Amplitude"), series)


def spectra(
    name: str,
    title: Message,
    signals: Named,
    sample_rate: float,
    *,
    up_to_hz: float = np.inf,
    marks: tuple[Mark, ...] = (),
) -> Curves:
    """Amplitude spectra. A signal of several rows gives their mean spectrum."""
    series = []
    for label, samples in signals:
        hz = fft.rfftfreq(samples.shape[-1], 1 / sample_rate)
        amplitude = 2 * np.abs(fft.rfft(np.atleast_2d(samples), norm="forward")).mean(axis=0)
        series.append(Series(hz[hz <= up_to_hz], amplitude[hz <= up_to_hz], label))
    axes = Message("Frequency (Hz)"), Message("Amplitude")
    return Curves(name, title, *axes, tuple(series), marks)


def envelope(samples: Array) -> Array:
    """The envelope along the last axis, less its mean."""
    size = np.abs(signal.hilbert(samples))
    return size - size.mean(axis=-1, keepdims=True)
