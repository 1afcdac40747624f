"""The features of a sound, in blocks. Most come from the analysis that its indicators need too."""


import numpy as np

from lineside.dsp import fft
from lineside.dsp.frames import pooled
from lineside.dsp.sound_features import blocks_of, sound_features
from lineside.dsp.statistics import quantile
from lineside.power_equipment.bursts import smoothed
from lineside.power_equipment.indicators import Analysis, Indicators, analyse
from lineside.power_equipment.mains import HIGH, ODD
from lineside.recording import Array

_PULSES_HZ = (400, 5000)
_WINDOW = np.hanning(8000).astype(np.float32)


def hear(clips: Array, sample_rate: float) -> tuple[Array, Indicators]:
    """Describe clips of a second, shape ``(n_clips, n_samples)``, as `sound_features` does."""
    rows, parts = [], []
    for one in analyse(clips, sample_rate, thorough=True):
        general = sound_features(one.clips, sample_rate)
        own = {"hum": _hum(one), "bursts": _bursts(one), "pulses": _pulses(one)}
        rows.append(joined(own | {name: general[name] for name in blocks_of(general)}))
        parts.append(Indicators(one.hums, one.bursts))
    return np.concatenate(rows), Indicators.of_all(parts)


def joined(blocks: dict[str, Array]) -> Array:
    """Blocks of shape ``(..., n_features)`` as the fields of one array of shape ``(...)``."""
    fields = [(name, "f4", blocks[name].shape[-1:]) for name in sorted(blocks)]
    flat = np.concatenate([blocks[name] for name, _, _ in fields], axis=-1, dtype="f4")
    return np.ascontiguousarray(flat).view(fields)[..., 0]


def hums(rows: Array) -> bool:
    """Whether more than a few of these sounds hum."""
    return bool(np.mean(rows["hum"][:, -1] > np.log10(0.15)) > 0.1)


def _hum(heard: Analysis) -> Array:
    """Levels by harmonic number, which mean the same at 50 Hz as at 60, and last the whole."""
    power = np.maximum(heard.hums.power - 3 * heard.hums.floor, 0).T
    shares = np.vstack([power[ODD][:4].sum(0), power[HIGH].sum(0), power[3:].sum(0), power[2:8]])
    whole = heard.hums.clear[:, 1:].sum(axis=1) + 0.03
    return np.log10(np.vstack([shares / (power[1:].sum(axis=0) + 0.05) + 3e-3, whole])).T


def _bursts(heard: Analysis) -> Array:
    """The phase-resolved pattern, and what else varies in the same band."""
    rows = []
    for bursts in heard.bursts:
        amplitude = np.sqrt(bursts.pattern()[:, ::2]) + 0.05
        profile = amplitude.mean(axis=0)
        depths = np.array([bursts.depth, bursts.rival, bursts.knock_depth]) + 0.05
        rows.append(np.concatenate([profile, amplitude.std(axis=0) / profile + 0.01, depths]))
    return np.log(rows)


def _pulses(heard: Analysis) -> Array:
    """What kind of pulses there are: sparks are short and dry, while a loose part rings on."""
    spectra = fft.rfft(heard.clips)[:, slice(*_PULSES_HZ)]
    shape, *finer = smoothed(np.abs(spectra) ** 2 + 1e-12, (400, 60, 15))
    resonances = np.log(finer / shape).std(axis=2)
    # Eight samples a millisecond.
    envelope = np.abs(fft.ifft(spectra * (1 / np.sqrt(shape)), 8000)) + 1e-9
    envelope /= envelope.mean(axis=1, keepdims=True)
    level = np.log(pooled(envelope, 8, axis=1))
    rise, squares = level[:, 3:] - level[:, :-3], envelope**2
    attack = np.mean(rise**2 * rise, axis=1) / (np.mean(rise**2, axis=1) ** 1.5 + 1e-9)
    peakiness = len(_WINDOW) * np.vecdot(squares, squares) / squares.sum(axis=1) ** 2
    rests = np.log(quantile(envelope.reshape(len(spectra), 50, -1), 0.2)).std(axis=1)

    line_hz = [bursts.line_hz for bursts in heard.bursts]
    near = np.outer(np.arange(1, 9), line_hz).round().astype(int) + np.arange(-2, 3)[:, None, None]
    swings = fft.rfft((envelope - 1) * _WINDOW, norm="forward")[:, : near.max() + 1]
    variation = np.abs(swings) ** 2 + 1e-12
    lines = variation[np.arange(len(spectra)), near].sum(axis=0)
    ratios = [
        lines[::2].sum(axis=0) / lines[1::2].sum(axis=0),
        lines[2:].sum(axis=0) / lines[:2].sum(axis=0),
        lines.sum(axis=0)
        / [one[1:end].sum() for one, end in zip(variation, near[-1, -1], strict=True)],
    ]
    logs = np.log(np.array([*resonances, peakiness, rests, *lines[:2], *ratios]) + 1e-4)
    return np.vstack([logs, attack]).T
