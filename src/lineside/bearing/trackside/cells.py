"""A followed sound as power in cells: short steps along the track, by bands of frequency.

Each band is the matched filter of a ringing resonance. Steps of distance, not of time, keep the
interval between a defect's blows constant while the train brakes or gathers speed.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from lineside.bearing.trackside.axle import Axle
from lineside.dsp.compiled import compiled
from lineside.recording import Array

_LOWEST_HZ = 400.0
_HIGHEST_HZ = 16_000.0
# Bearings mostly ring between the middle two, but may be heard anywhere.
_RINGING_HZ = (1500, 2400, 7500, 10_000)
_ELSEWHERE = 0.2
_Q = 12.0
_SPACING = 0.6
_WHITENING_HZ = 300.0
_STEPS_PER_BLOW = 32
_FEWEST_STEPS = 256


class Bands(NamedTuple):
    """Narrow bands, and the columns that are searched: each band, then sums of neighbouring ones.

    Attributes
    ----------
    centres_hz, widths_hz
        Shape ``(n_bands,)``.
    mix
        Shape ``(n_bands, n_columns)``: each band's share of each column.
    freedom
        Shape ``(n_columns,)``: how many independent bands a column is worth.
    odds
        Shape ``(n_columns,)``: the prior probability that a bearing is clearest there.
    """

    centres_hz: Array
    widths_hz: Array
    mix: Array
    freedom: Array
    odds: Array

    def columns(self, by_band: Array) -> Array:
        """From values of shape ``(n, n_bands)`` to ``(n, n_columns)``."""
        return np.hstack([by_band, by_band @ self.mix[:, len(self.mix) :]])

    def edges_hz(self, column: int) -> tuple[float, float]:
        """The lowest and highest frequency of a column."""
        used = self.mix[:, column] > 0
        centres, widths = self.centres_hz[used], self.widths_hz[used]
        return float(centres[0] - widths[0] / 2), float(centres[-1] + widths[-1] / 2)


@lru_cache(maxsize=64)
def choose_bands(sample_rate: float, narrowest_hz: float) -> Bands:
    """Bands of constant Q, but no narrower than it takes to tell one blow from the next."""
    centres = [min(max(_LOWEST_HZ, narrowest_hz), 0.2 * sample_rate)]
    while centres[-1] < min(_HIGHEST_HZ, 0.42 * sample_rate):
        centres.append(centres[-1] + _SPACING * max(centres[-1] / _Q, narrowest_hz))
    hz = np.array(centres[:-1])
    widths = np.maximum(hz / _Q, narrowest_hz)
    index = np.arange(len(hz))
    groups = [
        (index >= first) & (index < first + size)
        for size in (10, 24)
        for first in range(0, len(hz) - size // 2, size // 2)
    ]
    mix = np.column_stack([np.eye(len(hz)), *groups, np.ones(len(hz))])
    mix /= mix.sum(axis=0)
    overlap = 1 / (1 + (2 * (hz[:, None] - hz) / (widths[:, None] + widths)) ** 2)
    freedom = 1 / np.sum(mix * (overlap @ mix), axis=0)
    odds = np.interp(hz, _RINGING_HZ, [_ELSEWHERE, 1, 1, _ELSEWHERE]) @ mix
    return Bands(hz, widths, mix.astype(np.float32), freedom.astype(np.float32), odds / odds.sum())


@dataclass(frozen=True, eq=False)
class Cells:
    """Power by step and band.

    Attributes
    ----------
    power
        Shape ``(n_steps, n_bands)``, with the spectrum whitened.
    heard
        Like `power`: 1, or 0 where a cell is unrecorded or taken by another source.
    times_s
        Shape ``(n_steps,)``: when each step's sound was emitted.
    gain
        Shape ``(n_steps,)``: the power gain with which the array hears the source, at most 1.
    turn
        The steps in one turn of the wheel.
    spectrum
        Shape ``(n_bands,)``: the log of the mean power density before whitening.
    """

    power: Array
    heard: Array
    times_s: Array
    gain: Array
    turn: int
    spectrum: Array
    bands: Bands

    def contrast(self) -> tuple[Array, Array, Array]:
        """Each column's power over its level in the surrounding turn.

        Returns
        -------
        contrast, heard, clarity
            Each of shape ``(n_steps, n_columns)``. Clarity is how well the source would stand out
            there, relative to the best place.
        """
        level = local_mean(self.power, self.heard, round(self.turn / 2))
        level += np.float32(1e-6 * level.mean() + 1e-30)
        contrast = self.bands.columns(self.heard * (self.power / level - 1)) + 1
        clarity = self.gain[:, None] / level * self.heard
        clarity /= clarity.max(axis=0) + np.float32(1e-30)
        heard = (self.bands.columns(self.heard) > 0.3).astype(np.float32)
        return np.maximum(contrast, 0), heard, self.bands.columns(clarity)

    def split(self, blows: Array) -> tuple[float, float]:
        """The log of the power that arrives with the blows at these steps, and of all the rest.

        Steps count by their gain, so of all axles, the one that makes the blows has the most.
        """
        near = np.zeros(len(self.power), bool)
        reach = np.arange(-_STEPS_PER_BLOW // 4, _STEPS_PER_BLOW // 4 + 1)
        near[np.clip(blows[:, None] + reach, 0, len(near) - 1)] = True
        weights = np.array([near, ~near]) * self.gain
        heard = weights @ self.heard + 1e-9
        during, between = weights @ (self.power * self.heard) / heard
        excess = (during - between) * heard[0] / self.gain.sum()
        scale = self.spectrum + np.log(self.bands.widths_hz / (self.power.mean(axis=0) + 1e-30))
        weight = np.exp(scale - scale.max())
        # In a band where the blows add nothing, the difference is chance.
        loud, rest = (excess * (during > 1.25 * between)) @ weight, between @ weight
        return float(np.log(loud + 1e-3 * rest + 1e-30) + scale.max()), float(
            np.log(rest + 1e-30) + scale.max()
        )


def cut(axle: Axle, sound: Array, start_s: float, bands: Bands) -> Cells:
    """Cut the corrected `sound` of an axle, emitted from `start_s` on, into cells."""
    assert axle.geometry is not None
    assert axle.wheel_diameter_m is not None
    rate, trajectory = axle.sample_rate, axle.trajectory
    turn = max(round(_STEPS_PER_BLOW * max(axle.geometry.orders.values())), _FEWEST_STEPS)
    start, end = trajectory.position([start_s, start_s + len(sound) / rate])
    step_m = np.sign(end - start) * np.pi * axle.wheel_diameter_m / turn
    times = trajectory.time_at(np.arange(start, end, step_m))
    edges = np.clip(np.rint((times - start_s) * rate).astype(np.int64), 0, len(sound) - 1)
    gain = np.sum(axle.microphones.array.hear(trajectory, times)[1] ** 2, axis=0)
    gain /= gain.max()
    # Correction swells the noise at both ends; level it again before whitening.
    level = np.interp(np.arange(len(sound)), edges, np.sqrt(gain)).astype(np.float32)
    white, spectrum = _whiten(sound * level, rate, bands.centres_hz)
    poles = np.exp((2j * bands.centres_hz - bands.widths_hz) * np.pi / rate)
    power = _resonate(white, poles.real.astype(np.float32), poles.imag.astype(np.float32), edges)
    recorded = (sound[edges[:-1]] != 0).astype(np.float32)
    heard = np.repeat(recorded[:, None], power.shape[1], axis=1)
    return Cells(power, heard, times[:-1], gain[:-1].astype(np.float32), turn, spectrum, bands)


def _whiten(sound: Array, sample_rate: float, at_hz: Array) -> tuple[Array, Array]:
    """The sound with a flat spectrum, and the log of its spectrum `at_hz` before."""
    size = fft.next_fast_len(len(sound) + 256, real=True)
    per_hz = size / sample_rate
    fade = np.linspace(0, 1, min(round(0.003 * sample_rate), len(sound) // 2), dtype=np.float32)
    peak = float(np.abs(sound).max()) or 1.0
    faded = sound / peak
    faded[: len(fade)] *= fade
    faded[-len(fade) :] *= fade[::-1]
    spectrum = fft.rfft(faded, size)
    spectrum[: round(_LOWEST_HZ / 2 * per_hz)] = 0
    smooth = np.abs(uniform_filter1d(np.abs(spectrum) ** 2, max(round(_WHITENING_HZ * per_hz), 9)))
    smooth += 1e-6 * smooth.mean() + 1e-30
    levels = (
        np.log(smooth[np.rint(at_hz * per_hz).astype(int)]) + 2 * np.log(peak) - np.log(len(sound))
    )
    return fft.irfft(spectrum / np.sqrt(smooth), size), levels


@compiled(fastmath=True, nogil=True)
def _resonate(sound: Array, real: Array, imaginary: Array, edges: Array) -> Array:
    """Run one-pole resonators backwards in time, so that a ring peaks where it starts."""
    n_bands = len(real)
    power = np.zeros((len(edges) - 1, n_bands), np.float32)
    x, y = np.zeros(n_bands, np.float32), np.zeros(n_bands, np.float32)
    for step in range(len(power) - 1, -1, -1):
        row = power[step]
        if edges[step + 1] == edges[step]:
            row[:] = x * x + y * y
            continue
        share = np.float32(1 / (edges[step + 1] - edges[step]))
        for index in range(edges[step + 1] - 1, edges[step] - 1, -1):
            sample = sound[index]
            for band in range(n_bands):
                new_x = real[band] * x[band] - imaginary[band] * y[band] + sample
                new_y = real[band] * y[band] + imaginary[band] * x[band]
                x[band], y[band] = new_x, new_y
                row[band] += share * (new_x * new_x + new_y * new_y)
    return power


@compiled(fastmath=True, nogil=True, error_model="numpy")
def local_mean(values: Array, weights: Array, half: int) -> Array:
    """The weighted mean of each column over the rows within `half` of each row."""
    n_rows, n_columns = values.shape
    mean = np.empty_like(values)
    total, weight = np.zeros(n_columns), np.zeros(n_columns)
    for row in range(-half, n_rows):
        for other, sign in ((row + half, 1.0), (row - half - 1, -1.0)):
            if 0 <= other < n_rows:
                value, share = values[other], weights[other]
                for column in range(n_columns):
                    total[column] += sign * (value[column] * share[column])
                    weight[column] += sign * share[column]
        if row >= 0:
            out = mean[row]
            for column in range(n_columns):
                out[column] = abs(total[column]) / (weight[column] + 1e-6)
    return mean
