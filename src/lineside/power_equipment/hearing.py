"""The features of a sound: the general ones, and three blocks that follow from the mains."""

import numpy as np
from scipy import fft

from lineside.dsp.frames import pooled
from lineside.dsp.sound_features import blocks_of, sound_features
from lineside.dsp.statistics import quantile
from lineside.power_equipment.indicators import Indicators
from lineside.power_equipment.mains import HIGH, ODD, Bursts, Hum, smoothed
from lineside.recording import Array

_PULSES_HZ = (400, 5000)
_WINDOW = np.hanning(8000).astype(np.float32)


def hear(clips: Array, sample_rate: float, indicators: Indicators | None = None) -> Array:
    """Describe clips of a second, shape ``(n_clips, n_samples)``, as `sound_features` does.

    Give their `indicators` if these are already known.
    """
    indicators = indicators or Indicators.of(clips.ravel(), sample_rate)
    general = sound_features(clips, sample_rate)
    own: dict[str, list[Array]] = {"hum": [], "bursts": [], "pulses": []}
    for clip, hum, bursts in zip(clips, indicators.hums, indicators.bursts, strict=True):
        own["hum"].append(_hum(hum))
        own["bursts"].append(_bursts(bursts))
        own["pulses"].append(_pulses(clip, bursts.line_hz))
    blocks = {name: general[name] for name in blocks_of(general)}
    return joined(blocks | {name: np.array(rows) for name, rows in own.items()})


def joined(blocks: dict[str, Array]) -> Array:
    """Blocks of shape ``(..., n_features)`` as the fields of one array of shape ``(...)``."""
    fields = [(name, "f4", blocks[name].shape[-1:]) for name in sorted(blocks)]
    rows = np.empty(blocks["hum"].shape[:-1], fields)
    for name, block in blocks.items():
        rows[name] = block
    return rows


def hums(rows: Array) -> bool:
    """Whether more than a few of these sounds hum."""
    return bool(np.mean(rows["hum"][:, -1] > np.log10(0.15)) > 0.1)


def _hum(hum: Hum) -> Array:
    """Levels by harmonic number, which mean the same at 50 Hz as at 60, and last the whole."""
    power = np.maximum(hum.power - 3 * hum.floor, 0)
    shares = np.array([power[ODD][:4].sum(), power[HIGH].sum(), power[3:].sum(), *power[2:8]])
    whole = hum.clear[1:].sum() + 0.03
    return np.log10(np.append(shares / (power[1:].sum() + 0.05) + 3e-3, whole))


def _bursts(bursts: Bursts) -> Array:
    """The phase-resolved pattern, and what else varies in the same band."""
    amplitude = np.sqrt(bursts.pattern[:, ::2]) + 0.05
    profile = amplitude.mean(axis=0)
    depths = np.array([bursts.depth, bursts.rival, bursts.knock_depth]) + 0.05
    return np.log(np.concatenate([profile, amplitude.std(axis=0) / profile + 0.01, depths]))


def _pulses(clip: Array, line_hz: float) -> Array:
    """What kind of pulses there are: sparks are short and dry, while a loose part rings on."""
    low, high = _PULSES_HZ
    spectrum = fft.rfft(clip)[low:high]
    shape, *finer = smoothed(np.abs(spectrum) ** 2 + 1e-12, (400, 60, 15))
    resonances = np.log(finer / shape).std(axis=1)
    # Eight samples a millisecond.
    envelope = np.abs(fft.ifft(spectrum * (1 / np.sqrt(shape)), 8000)) + 1e-9
    envelope /= envelope.mean()
    level = np.log(pooled(envelope, 8, axis=0))
    rise, squares = level[3:] - level[:-3], envelope**2
    attack = rise**2 @ rise / len(rise) / ((rise @ rise / len(rise)) ** 1.5 + 1e-9)
    peakiness = len(squares) * (squares @ squares) / squares.sum() ** 2
    rests = np.log(quantile(envelope.reshape(50, -1), 0.2)).std()

    near = (line_hz * np.arange(1, 9)).round().astype(int)[:, None] + np.arange(-2, 3)
    swings = fft.rfft((envelope - 1) * _WINDOW, norm="forward")[: near[-1, -1] + 1]
    variation = np.abs(swings) ** 2 + 1e-12
    lines = variation[near].sum(axis=1)
    ratios = [
        lines[::2].sum() / lines[1::2].sum(),
        lines[2:].sum() / lines[:2].sum(),
        lines.sum() / variation[1:-1].sum(),
    ]
    return np.append(
        np.log(np.array([*resonances, peakiness, rests, *lines[:2], *ratios]) + 1e-4), attack
    )
