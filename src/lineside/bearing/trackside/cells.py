"""A followed sound as power in cells: bands of frequency, by short steps along the track.

Each band is nearly the matched filter of a ringing resonance. Steps of distance, not of time, keep
the interval between a defect's blows constant while the train brakes or gathers speed.
"""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from lineside.bearing.trackside.axle import Axle
from lineside.bearing.trackside.rows import between, pooled, sliding
from lineside.dsp import fft
from lineside.dsp.warp import runs
from lineside.recording import Array

# Below this sample rate, most of where bearings ring is not recorded.
LOWEST_USUAL_RATE = 11_000
_LOWEST_HZ = 500.0
_HIGHEST_HZ = 16_000.0
_NARROWEST_HZ = 200.0
# Bearings mostly ring between the middle two, but may be heard anywhere.
_RINGING_HZ = (1500, 2400, 7500, 10_000)
_ELSEWHERE = 0.2
_Q = 12.0
_SPACING = 0.7
# Steps to the interval of the quickest part's blows, for a first look and for a suspect.
COARSE, FINE = 16, 32
_FEWEST_BLOWS = 8
_WHITENING_HZ = 500.0
_GRID = 1024
_LONGEST_HOP_S = 7e-4


@dataclass(frozen=True, eq=False)
class Bands:
    """Narrow bands, and the rows that are searched: each band, then sums of neighbouring ones.

    Attributes
    ----------
    centres_hz, widths_hz
        Shape ``(n_bands,)``.
    filters
        For each grain, shape ``(2 * n_bands, n_taps)``: the real parts of the bands' filters, then
        the imaginary.
    mix
        Shape ``(n_rows, n_bands)``: each band's share of each row.
    freedom
        Shape ``(n_rows,)``: how many independent bands a row is worth.
    odds
        Shape ``(n_rows,)``: the prior probability that a bearing is clearest there.
    """

    centres_hz: Array
    widths_hz: Array
    filters: dict[int, Array]
    mix: Array
    freedom: Array
    odds: Array

    def rows(self, by_band: Array) -> Array:
        """From values of shape ``(n_bands, n)`` to ``(n_rows, n)``."""
        return np.concatenate([by_band, self.mix[len(by_band) :] @ by_band])

    @cached_property
    def responses(self) -> Array:
        """The share of each band's power that comes from each frequency of a short FFT."""
        parts = np.abs(fft.rfft(self.filters[COARSE], _GRID)) ** 2
        power = parts.reshape(2, len(self.centres_hz), -1).sum(axis=0)
        return power / power.sum(axis=1, keepdims=True)

    @cached_property
    def spans_hz(self) -> Array:
        """How much of the spectrum each band stands for."""
        return np.gradient(self.centres_hz)

    @cached_property
    def edges_hz(self) -> list[tuple[float, float]]:
        """The lowest and highest frequency of each row."""
        low, high = self.centres_hz - self.widths_hz / 2, self.centres_hz + self.widths_hz / 2
        return [(float(low[used][0]), float(high[used][-1])) for used in self.mix > 0]


@lru_cache(maxsize=64)
def choose_bands(sample_rate: float, nyquist_hz: float, blows_hz: float) -> Bands:
    """Bands of constant Q, but no narrower than it takes to tell one blow from the next."""
    narrowest_hz = max(1.2 * blows_hz, _NARROWEST_HZ)
    centres = [min(max(_LOWEST_HZ, 1.5 * narrowest_hz), 0.4 * nyquist_hz)]
    while centres[-1] < min(_HIGHEST_HZ, 0.84 * nyquist_hz):
        spacing = _SPACING * np.interp(centres[-1], _RINGING_HZ, [1.4, 1, 1, 2])
        centres.append(centres[-1] + spacing * max(centres[-1] / _Q, narrowest_hz))
    hz = np.array(centres[:-1])
    widths = np.maximum(hz / _Q, narrowest_hz) * np.interp(hz, _RINGING_HZ, [1, 1, 1, 1.5])
    shape = hz / sample_rate, widths / sample_rate, sample_rate / narrowest_hz / 2
    # Rounded ends keep loud bands from quiet ones, but lose half a decibel of a ring. Whitened
    # sound has no loud bands, and needs only peaks that are broad enough to fall on a step.
    filters = {COARSE: _rings(*shape, 0.4, 6), FINE: _rings(*shape, 16 / max(blows_hz, 40), 16)}
    index = np.arange(len(hz))
    groups = [
        (index >= first) & (index < first + size)
        for size in (4, 10)
        for first in range(0, len(hz) - size // 2, size // 2)
    ]
    mix = np.vstack([np.eye(len(hz)), *groups, np.ones(len(hz))]).astype(np.float32)
    mix /= mix.sum(axis=1, keepdims=True)
    overlap = np.abs(filters[COARSE] @ filters[COARSE].conj().T) ** 2
    freedom = (1 / np.sum(mix * (mix @ overlap), axis=1)).astype(np.float32)
    odds = mix @ np.interp(hz, _RINGING_HZ, [_ELSEWHERE, 1, 1, _ELSEWHERE])
    parts = {grain: np.vstack([f.real, f.imag], dtype=np.float32) for grain, f in filters.items()}
    return Bands(hz, widths, parts, mix, freedom, odds / odds.sum())


def _rings(centres: Array, widths: Array, n_taps: float, rise: float, cutoff: int) -> Array:
    """Decaying tones of unit energy, which `rise` in so many decay times and end by `cutoff`."""
    taps = np.arange(round(n_taps)) + 0.5
    age = np.pi * widths[:, None] * taps
    shapes = np.exp(-age) * np.expm1(-age / rise) ** 2 * (1 - (taps / len(taps)) ** cutoff) ** 2
    tones = np.exp(2j * np.pi * centres[:, None] * taps)
    tones -= np.average(tones, axis=1, weights=shapes, keepdims=True)  # deaf to wind
    return shapes * tones / np.linalg.norm(shapes * tones, axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Cells:
    """Power by band and step.

    Attributes
    ----------
    power
        Shape ``(n_bands, n_steps)``, times `gain`, so that it is about level.
    heard
        1, or 0 where a cell is unrecorded or taken by another source. It broadcasts with `power`.
    times_s
        Shape ``(n_steps,)``: when each step's sound was emitted.
    gain
        Shape ``(n_steps,)``: the power gain with which the array hears the source, at most 1.
    turn, grain
        The steps in one turn of the wheel, and `COARSE` or `FINE`. Fine cells are cut from the
        whitened sound.
    """

    power: Array
    heard: Array
    times_s: Array
    gain: Array
    turn: int
    grain: int
    bands: Bands

    def split(self, blows: Array) -> tuple[float, float]:
        """The log of the power that arrives with the blows at these steps, and of all the rest.

        Steps count by their gain, so of all axles, the one that makes the blows has the most.
        """
        excess, between = self._added(blows, self.grain // 4)
        spans_hz = self.bands.spans_hz
        # In a band where the blows themselves do not stand out, the difference is chance.
        counts = self.heard[:, blows] * self.gain[blows]
        total = counts.sum(axis=1) + 1e-9
        error = np.sqrt(np.sum(counts**2, axis=1)) / total
        real = np.sum(counts * self.power[:, blows], axis=1) / total > (1 + 3 * error) * between
        loud, rest = np.maximum(excess * real, 0) @ spans_hz, between @ spans_hz + 1e-30
        return math.log(loud + 1e-3 * rest), math.log(rest)

    def sharpness(self, blows: Array) -> float:
        """How far these very steps stand above the rest, as a root sum of squares over kilohertz.

        The Doppler shift smears a ring over the bands of any axle but its own, which lowers this.
        """
        excess, between = self._added(blows, 1)
        # Blows in quick succession can leave no step between them.
        contrast = np.maximum(excess, 0) / np.where(between > 0, between, np.inf)
        return math.sqrt(contrast**2 @ self.bands.spans_hz / 1000)

    def _added(self, blows: Array, reach: int) -> tuple[Array, Array]:
        """By band, the mean power added within `reach` of the blows, and that far from them."""
        near = np.zeros((2, len(self.gain)), bool)
        for row, steps in zip(near, (reach, self.grain // 4), strict=True):
            row.put(blows[:, None] + np.arange(-steps, steps + 1), True, mode="clip")
        weights = np.array([near[0], ~near[1]]) * self.gain
        heard = weights @ self.heard.T + 1e-9
        during, between = weights @ (self.power * self.heard).T / heard
        return (during - between) * heard[0] / self.gain.sum(), between


def cut(axle: Axle, sound: Array, start_s: float, bands: Bands, grain: int = COARSE) -> Cells:
    """Cut the corrected `sound` of an axle, emitted from `start_s` on, into cells."""
    assert axle.geometry is not None
    assert axle.wheel_diameter_m is not None
    rate, trajectory = axle.microphones.sample_rate, axle.trajectory
    turn = grain * max(round(max(axle.geometry.orders.values())), _FEWEST_BLOWS)
    step_m = math.copysign(math.pi * axle.wheel_diameter_m / turn, trajectory.speed_ms)
    n_taps, quarter = bands.filters[grain].shape[1], turn // 4
    start, end = trajectory.position([start_s, start_s + (len(sound) - n_taps) / rate])
    n_steps = max(int((end - start) / step_m / quarter), 1) * quarter
    # A slow wheel's step outlasts a ring, and so takes the mean of several hops.
    hops = math.ceil(step_m / trajectory.speed_ms / _LONGEST_HOP_S)
    along = (np.arange(n_steps * hops) / hops - n_steps / 2) * step_m
    times = trajectory.time_at((start + end) / 2 + along).reshape(n_steps, hops).T
    gain = np.sum(axle.microphones.array.hear(trajectory, times[0, ::8])[1] ** 2, axis=0)
    gain = np.interp(times[0], times[0, ::8], gain / gain.max()).astype(np.float32)
    scale = gain
    if grain == FINE:
        # Correction swells the noise at both ends, which must not decide the spectrum.
        knots = np.arange(0, len(sound) + _GRID // 8, _GRID // 8)
        level = between(np.interp(knots, (times[0] - start_s) * rate, np.sqrt(gain)), _GRID // 8)
        sound, scale = _whitened(sound * level[: len(sound)], rate, bands)
    frames = runs(sound[None], (times.reshape(1, -1) - start_s) * rate, n_taps)[0]
    parts = bands.filters[grain] @ frames.T
    power = np.square(parts, out=parts).reshape(2, -1, hops, n_steps).sum(axis=(0, 2))
    power *= scale / hops
    recorded = np.logical_and(frames[:n_steps, 0], frames[:n_steps, -1]).astype(np.float32)
    return Cells(power, recorded[None], times[0], gain, turn, grain, bands)


def _whitened(sound: Array, sample_rate: float, bands: Bands) -> tuple[Array, Array]:
    """The sound with a flat spectrum, which cuts a loud ring short, and what each band lost."""
    n_fine = fft.next_fast_len(len(sound) // _GRID + 2, real=True)
    spectrum = fft.rfft(sound, n_fine * _GRID, norm="forward")
    power = pooled(np.square(np.abs(spectrum)), n_fine)[None, : _GRID // 2]
    smooth = sliding(power, round(_WHITENING_HZ / 2 * _GRID / sample_rate))[0]
    smooth = np.append(smooth, smooth[-1]) / (smooth.mean() + 1e-30) + 1e-5
    spectrum *= np.repeat(n_fine * _GRID / np.sqrt(smooth), n_fine)[: len(spectrum)]
    return fft.irfft(spectrum)[: len(sound)] * (sound != 0), bands.responses @ smooth[:, None]
