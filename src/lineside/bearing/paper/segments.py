"""From a case to segments of one rate, one band and unit power."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import soxr
from scipy import signal

from lineside.asset import Case
from lineside.bearing.cases import Signal
from lineside.bearing.paper.settings import ChainSettings
from lineside.bearing.screening import screen
from lineside.bearing.trackside.axle import Axle
from lineside.dsp.statistics import unit_rms
from lineside.errors import InputError
from lineside.message import Message
from lineside.recording import Array

MAX_SEGMENTS = 64
# Converters and resamplers roll off differently near the Nyquist frequency, which would show a
# recording's original rate.
BAND_SHARE = 0.45
_SHORTEST_PASS_S = 0.1


class Segments(NamedTuple):
    """Samples of shape ``(n_segments, n_samples)``, and what was noticed about them."""

    samples: Array
    warnings: tuple[Message, ...]


def cut_segments(case: Case, settings: ChainSettings) -> Segments:
    """Resample, band-limit and cut a case's sound, and scale each segment to an RMS of 1.

    A long recording gives at most `MAX_SEGMENTS`, evenly spread. A passing bearing that is in
    earshot for less than one segment gives one shorter segment.

    Raises
    ------
    InputError
        If the sound is unfit, too short, or sampled too slowly to fill the band.
    """
    data = case.data
    assert isinstance(data, Signal | Axle)
    if data.sample_rate / 2 < BAND_SHARE * settings.rate:
        raise InputError(
            "sample_rate_too_low",
            Message(
                "It is sampled at {given:g} Hz, but the method works at {needed:g} Hz. Record at "
                "that rate, or train on recordings like this one.",
                given=data.sample_rate,
                needed=settings.rate,
            ),
        )
    length = round(settings.segment_s * settings.rate)
    stretches: Iterable[Array]
    if isinstance(data, Signal):
        stretches = data.stretches
    else:
        stretches = [passing_sound(data, corrected=settings.doppler)]
        heard = int(len(stretches[0]) / data.sample_rate * settings.rate) - 1
        length = min(length, max(heard, round(_SHORTEST_PASS_S * settings.rate)))

    kept: list[Array] = []
    warnings: dict[str, Message] = {}
    seen, stride = 0, 1
    for stretch in stretches:
        warnings |= {warning.template: warning for warning in screen(stretch)}
        for segment in _cut(stretch, data.sample_rate, length, settings):
            if seen % stride == 0:
                kept.append(segment.copy())
            if len(kept) > MAX_SEGMENTS:
                kept, stride = kept[::2], 2 * stride
            seen += 1
    if not kept:
        raise InputError(
            "too_short",
            Message(
                "It is too short: the method needs {seconds:g} s of signal. Record for longer.",
                seconds=length / settings.rate,
            ),
        )
    return Segments(unit_rms(np.array(kept)), tuple(warnings.values()))


def passing_sound(axle: Axle, *, corrected: bool = True) -> Array:
    """An axle's corrected sound, or what the middle microphone recorded over the same time."""
    sound = axle.sound.samples[0]
    if corrected:
        return sound
    signals = axle.microphones.signals
    first = max(round(float(axle.trajectory.time_at(axle.span_m[0])) * axle.sample_rate), 0)
    return signals[len(signals) // 2, first : first + len(sound)]


def _cut(stretch: Array, sample_rate: float, length: int, settings: ChainSettings) -> list[Array]:
    """The whole segments in the middle of one stretch, less any where the signal drops out."""
    centred = stretch - stretch.mean(dtype=float)
    samples = soxr.resample(centred / np.abs(centred).max(), sample_rate, settings.rate)
    count, spare = divmod(len(samples), length)
    if not count:
        return []
    band = settings.low_cut_hz, BAND_SHARE * settings.rate
    sections = signal.butter(6, band, "bandpass", fs=settings.rate, output="sos")
    settle = min(round(4 * settings.rate / settings.low_cut_hz), len(samples) - 1)
    passed = signal.sosfiltfilt(sections, samples, padlen=settle)
    segments = passed[spare // 2 :][: count * length].reshape(count, length)
    power = np.mean(segments**2, axis=1)
    return list(segments[power > 1e-6 * np.median(power)])
