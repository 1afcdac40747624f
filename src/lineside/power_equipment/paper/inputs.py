"""A photo and a sound, reduced to what the networks take."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from lineside.dsp import fft
from lineside.dsp.frames import resample
from lineside.dsp.mel import mel_filters
from lineside.io.photos import resized
from lineside.message import Message
from lineside.power_equipment.cases import Pair
from lineside.recording import Array

SIDE = 96
GRID = 4
STEPS = GRID * GRID
BANDS = 96
LOW_HZ = 30.0
BAND_SHARE = 0.45

_FRAME_S = 0.128
_LEAST_SHARE = 1e-7
_AROUND, _SMOOTHLY = 8, Image.Resampling.BILINEAR
_DARK = 16  # grey levels: keeps the noise of deep shadow from being magnified


@dataclass(frozen=True, eq=False)
class Visit:
    """One look at a unit.

    Attributes
    ----------
    photo, frames
        ``uint8`` of shape ``(SIDE, SIDE, 3)``, and `mel_frames`; None where missing.
    unit, day
        A digest of the unit's name, and the time in days; None where not known.
    copies
        Spoilt versions, to train on.
    """

    photo: Array | None
    frames: Array | None
    unit: str | None = None
    day: float | None = None
    warnings: tuple[Message, ...] = ()
    copies: tuple["Visit", ...] = ()


def mel_frames(samples: Array, sample_rate: float) -> Array:
    """The mel spectrum of each of `STEPS` stretches of a sound, shape ``(STEPS, BANDS)``.

    Values are natural logarithms of a band's share of the mean power, so gain does not matter.
    """
    window, filters = _analysis(sample_rate)
    size = len(window)
    each = -(-len(samples) // (size * STEPS))
    starts = np.linspace(0, len(samples) - size, STEPS * each).astype(int).reshape(STEPS, each)
    frames = sliding_window_view((samples - samples.mean()).astype(np.float32, copy=False), size)
    power = np.zeros((STEPS, len(filters)), np.float32)
    for own in starts.T:  # one frame of each stretch
        spectra = fft.rfft(frames[own] * window, norm="forward")
        power += spectra.real**2 + spectra.imag**2
    bands = power @ filters
    return np.log(bands / (bands.sum() / STEPS or 1) + _LEAST_SHARE)


@lru_cache(maxsize=4)
def _analysis(sample_rate: float) -> tuple[Array, Array]:
    """A frame's window, and the mel filters as columns."""
    size = fft.next_fast_len(round(_FRAME_S * sample_rate), real=True)
    filters = mel_filters(sample_rate, size, BANDS, LOW_HZ, BAND_SHARE * sample_rate)
    return np.hanning(size).astype(np.float32), filters.T.copy()


def reduced(pair: Pair, rate_hz: float) -> tuple[Array | None, Array | None]:
    """A `Visit`'s photo and frames."""
    photo = None if pair.photo is None else resized(pair.photo, SIDE, SIDE)
    if pair.sound is None or pair.sample_rate is None:
        return photo, None
    return photo, mel_frames(resample(pair.sound, pair.sample_rate, rate_hz), rate_hz)


def local_contrast(photo: Array) -> Array:
    """Each pixel against its surroundings, as bytes about 128: the same under any sky or light."""
    around = np.asarray(Image.fromarray(photo).reduce(_AROUND).resize((SIDE, SIDE), _SMOOTHLY))
    around = around.reshape(-1, 3).astype(np.float32)
    light = around @ np.full((3, 3), 1 / 3, np.float32) + _DARK
    contrast = 128 + 127 * (photo.reshape(-1, 3) - around) / light
    return contrast.clip(0, 255).astype(np.uint8).reshape(photo.shape)


def stacked(visits: Sequence[Visit], contrast: bool = True) -> tuple[Array, Array, Array]:
    """The photos, the frames, and which of the two each visit has, shape ``(n, 2)``.

    With `contrast`, the photos are their `local_contrast`.
    """
    blank, silent = np.zeros((SIDE, SIDE, 3), np.uint8), np.zeros((STEPS, BANDS), np.float32)
    seen = local_contrast if contrast else np.asarray
    return (
        np.array([blank if visit.photo is None else seen(visit.photo) for visit in visits]),
        np.array([silent if visit.frames is None else visit.frames for visit in visits]),
        np.array([(v.photo is not None, v.frames is not None) for v in visits], np.float32),
    )
