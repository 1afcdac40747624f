"""In which band, and at which moment, a sound differs most from healthy ones."""

from typing import NamedTuple

import numpy as np

from lineside.dsp.frames import band_power, delayed, pooled
from lineside.dsp.mel import mel_edges, mel_filters
from lineside.recording import Array

_BANDS, _MOST_FRAMES, _NEIGHBOURS = 32, 100, 8


class Difference(NamedTuple):
    """Where a sound leaves the range of the healthy ones most like it.

    `excess_db` has the shape ``(n_bands, n_frames)``. The rest locate its largest part.
    """

    excess_db: Array
    bands_hz: Array
    band_hz: float
    moment_s: float
    size_db: float


def level_maps(clips: Array, sample_rate: float) -> Array:
    """Decibels in mel bands against each clip's mean, ``(n_clips, n_bands, n_frames)``."""
    size = round(0.004 * sample_rate) * 4
    filters = mel_filters(sample_rate, size, _BANDS, 60.0, 0.46 * sample_rate)
    power = band_power(delayed(clips, size // 2), size, size // 4, filters)
    power = pooled(power, -(-power.shape[-1] // _MOST_FRAMES), axis=-1)
    return 10 * np.log10(power / (power.mean(axis=(1, 2), keepdims=True) + 1e-20) + 1e-3)


def map_bands_hz(sample_rate: float) -> Array:
    """The centre of each band of `level_maps`."""
    return mel_edges(_BANDS, 60.0, 0.46 * sample_rate)[1:-1]


def difference(clip: Array, sample_rate: float, healthy: Array, *, locked: bool) -> Difference:
    """Compare a clip with the `level_maps` of `healthy` ones.

    Clicks are `locked` to their start and compared moment by moment. Of other sounds, a band's
    loudest moment is compared with the healthy one's loudest, and so on down.
    """
    own = level_maps(clip[None], sample_rate)[0]
    order = np.broadcast_to(np.arange(own.shape[1]), own.shape) if locked else own.argsort()
    own, healthy = np.take_along_axis(own, order, 1), healthy if locked else np.sort(healthy)
    nearest = healthy[np.argsort(np.abs(healthy - own).mean(axis=(1, 2)))[:_NEIGHBOURS]]
    low, high = nearest.min(axis=0), nearest.max(axis=0)
    heard = (own > -25) & (low > -25)
    shift = np.median((own - nearest.mean(axis=0))[heard]) if heard.any() else 0.0
    # Raising the floor keeps the shift from showing where there is nothing to hear.
    own, low, high = (np.maximum(v, -25 + abs(shift)) for v in (own - shift, low, high))
    excess = np.empty_like(own)
    np.put_along_axis(excess, order, own - np.clip(own, low, high), 1)
    smooth = sum(np.roll(np.abs(excess), step, axis=1) for step in (-1, 0, 0, 1))
    band, frame = np.unravel_index(np.argmax(smooth), excess.shape)
    bands_hz = map_bands_hz(sample_rate)
    moment_s = frame / excess.shape[1] * len(clip) / sample_rate
    return Difference(excess, bands_hz, bands_hz[band], float(moment_s), float(excess[band, frame]))
