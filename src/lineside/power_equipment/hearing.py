"""The features of a sound, in blocks, from the analysis that its indicators need too."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from lineside.dsp import fft
from lineside.dsp.frames import delayed, pooled, resample, stretches
from lineside.dsp.mel import mel_edges
from lineside.dsp.noise import decoys
from lineside.dsp.sound_features import (
    LINEAR_BAND_HZ,
    LINEAR_FLOOR,
    TOPS_HZ,
    blocks_of,
    sound_features,
    tops_of,
)
from lineside.dsp.statistics import quantile
from lineside.learn.sounds import plain_decoys
from lineside.power_equipment.bursts import BurstFinder, smoothed
from lineside.power_equipment.indicators import Analysis, Indicators, analyse
from lineside.power_equipment.mains import HIGH, ODD
from lineside.recording import Array

# From this rate up, the bands of the analysis do not depend on the rate.
_WIDE_RATE_HZ = 22_050
_MOST_BANDS = 8
_MEL_EDGES_HZ = mel_edges(39, 40, 7400).astype(int)
_RHYTHM_EDGES_HZ = np.array([1, 4, 10, 20, 45, 62, 97, 123, 165])
_RANKS = np.array([0.05, 0.25, 0.5, 0.75, 0.95, 0.99, 0.9999])
_PULSES_HZ = (400, 5000)
_WINDOW = np.hanning(8000).astype(np.float32)


@dataclass(frozen=True)
class Ear:
    """Which features a model takes from a sound.

    Attributes
    ----------
    pulses
        Whether they include the shape of the pulses, which tells little about a hum.
    general
        Whether they are those of the methods' first two versions: mostly `sound_features`.
    """

    rate_hz: int
    pulses: bool = True
    general: bool = False

    def clips(self, samples: Array, sample_rate: float) -> Array:
        """The seconds of a sound, shape ``(n_clips, n_samples)``, resampled only if need be."""
        wide = sample_rate >= self.rate_hz >= _WIDE_RATE_HZ and sample_rate % 1 == 0
        rate = round(sample_rate) if wide and not self.general else self.rate_hz
        return stretches(resample(samples, sample_rate, rate), rate)[0]

    def hear(self, clips: Array) -> tuple[Array, Indicators]:
        """A row for each of `clips`, with a field for each block, and their indicators."""
        rows, parts = [], []
        for heard in analyse(clips, clips.shape[1], thorough=self.general):
            blocks = _general(heard) if self.general else _own(heard, self.rate_hz)
            rows.append(joined(blocks | ({"pulses": _pulses(heard)} if self.pulses else {})))
            parts.append(Indicators(heard.hums, heard.bursts))
        return np.concatenate(rows), Indicators.of_all(parts)

    def decoys(self) -> Array:
        """The rows of plain noises and tones, in the blocks that tell them from equipment."""
        return plain_decoys(self.rate_hz, self.rate_hz) if self.general else _decoys(self.rate_hz)


def joined(blocks: dict[str, Array]) -> Array:
    """Blocks of shape ``(..., n_features)`` as the fields of one array of shape ``(...)``."""
    fields = [(name, "f4", blocks[name].shape[-1:]) for name in sorted(blocks)]
    flat = np.concatenate([blocks[name] for name, _, _ in fields], axis=-1, dtype="f4")
    return np.ascontiguousarray(flat).view(fields)[..., 0]


def humming(rows: Array) -> float:
    """The share of these sounds that hum."""
    return float(np.mean(rows["hum"][:, -1] > np.log10(0.15)))


def hums(rows: Array) -> bool:
    """Whether more than a few of these sounds hum."""
    return humming(rows) > 0.1


@lru_cache(maxsize=2)
def _decoys(rate_hz: int) -> Array:
    rows, _ = Ear(rate_hz, pulses=False).hear(decoys(rate_hz, rate_hz))
    return joined({name: rows[name] for name in ("harmonics", "signs", "timbre")})


def _own(heard: Analysis, rate_hz: int) -> dict[str, Array]:
    """Several blocks join the hum and the noise: a sound is healthy only if both are."""
    plainest, clearest, peaks, rhythms, spread = _swings(heard)
    hum, clear = _hum(heard), heard.hums.clear
    rest = clear[:, 2:].sum(axis=1, keepdims=True) + 0.003
    parts = [clear[:, 1], clear[:, ODD].sum(axis=1), clear[:, HIGH].sum(axis=1), *clear.T[3:6:2]]
    ratios = np.log10(np.transpose(parts) / rest + [0.1, 0.003, 0.003, 0.01, 0.01])
    lines = np.maximum(heard.hums.power - 3 * heard.hums.floor, 0)[:, 1:]
    harmonics = np.log10(lines / (lines.sum(axis=1, keepdims=True) + 0.05) + 3e-4)
    blocks = {
        "hum": [plainest, hum],
        "signs": [plainest, hum, ratios, np.log10(rest), spread],
        "harmonics": [harmonics, peaks],
        "rhythms": [rhythms, peaks],
        "beats": [plainest, clearest],
    } | _spectrum(heard.spectra, rate_hz)
    return {name: np.concatenate(parts, axis=1) for name, parts in blocks.items()}


def _swings(heard: Analysis) -> list[Array]:
    """How the noise varies, as logs: its plainest and clearest rhythms, and then in each run."""
    count, length = heard.clips.shape
    finder, swings = BurstFinder.of(length, length), heard.swings
    runs = [index for index, (_, high) in enumerate(finder.runs) if high <= _MOST_BANDS]
    edges = (_RHYTHM_EDGES_HZ / finder.step_hz).astype(int)
    depths = swings.depths[:, runs, : edges[-1]]
    plainest = [
        [one.depth, one.clarity, one.knock_depth, one.knock_clarity] for one in heard.bursts
    ]
    clearest = [
        own[:, runs].reshape(count, -1).max(axis=1) for own in (swings.lines, swings.knocks)
    ]
    parts = (
        np.add(plainest, [0.1, 10, 0.1, 10]),
        np.transpose(clearest) + 10,
        np.maximum.reduceat(depths, edges[:-1], axis=2) + 0.05,
        _means(depths**2, edges) + 1e-4,
        swings.ranked[..., (_RANKS * swings.ranked.shape[2]).astype(int)][:, runs] + 0.02,
    )
    return [np.log(part).reshape(count, -1) for part in parts]


def _spectrum(spectra: Array, rate_hz: int) -> dict[str, list[Array]]:
    """The levels in mel bands, and in even ones as far up as a model of `rate_hz` listens."""
    tops = tops_of(rate_hz) or TOPS_HZ[:1]
    reach = max(tops[-1], _MEL_EDGES_HZ[-1])
    power = delayed(np.abs(spectra[:, :reach]) ** 2, 0, reach)
    power /= power[:, : TOPS_HZ[0]].mean(axis=1, keepdims=True) + 1e-20
    # The log of the mean follows the lines, and the mean of the log the noise between them.
    low = power[:, : _MEL_EDGES_HZ[-1]] + 1e-4
    timbre = [np.log(_means(low, _MEL_EDGES_HZ)), _means(np.log(low), _MEL_EDGES_HZ)]
    # Named and bounded as in `sound_features`, so that `reach_of` tells what a recording holds.
    even = np.log(_means(power, np.arange(0, tops[-1] + 1, LINEAR_BAND_HZ)) + LINEAR_FLOOR)
    return {"timbre": timbre} | {f"ring_{top}": [even[:, : top // LINEAR_BAND_HZ]] for top in tops}


def _means(values: Array, edges: Array) -> Array:
    """The mean from each of `edges` to the next, along the last axis."""
    return np.add.reduceat(values[..., : edges[-1]], edges[:-1], axis=-1) / (edges[1:] - edges[:-1])


def _general(heard: Analysis) -> dict[str, Array]:
    rows = sound_features(heard.clips, heard.clips.shape[1])
    own = {"hum": _hum(heard), "bursts": _bursts(heard)}
    return own | {name: rows[name] for name in blocks_of(rows)}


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
