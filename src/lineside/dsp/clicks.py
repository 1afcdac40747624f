"""Find clicks: sounds that start at once, stand clear of the background and die away."""

from typing import NamedTuple

import numpy as np

from lineside.dsp.frames import band_power
from lineside.recording import Array

# Hum lies below the first edge. Nothing above the last is used, so the rate hardly matters.
_EDGES_HZ = np.array([400, 1200, 2200, 3400, 5000, 7200])
HOP_S = 0.002
# Impacts closer together than this belong to one click.
_HOLD = round(0.15 / HOP_S)
_CLEAR, _SUDDEN, _FADED = 10.0, 5.0, 0.3


class Clicks(NamedTuple):
    """The clicks in a signal.

    Attributes
    ----------
    onsets_s
        When each starts, in order.
    levels_db
        Its energy in each of a few bands, shape ``(n_clicks, n_bands)``, on an arbitrary scale.
    envelope_db
        The signal's level above its background, every `HOP_S` seconds.
    """

    onsets_s: Array
    levels_db: Array
    envelope_db: Array


def find_clicks(samples: Array, sample_rate: float) -> Clicks:
    """Find every click in one signal, whatever its gain.

    Each band is weighed against its own background, so a loud hum or hiss hides little.
    """
    hop = round(HOP_S * sample_rate)
    size = 4 * hop
    bands = np.digitize(np.fft.rfftfreq(size, 1 / sample_rate), _EDGES_HZ)
    filters = (bands == np.arange(1, min(bands[-1], len(_EDGES_HZ) - 1) + 1)[:, None]).astype("f4")
    # Two frames are put in front, so that frame i is centred on sample i * hop.
    power = band_power(samples, size, hop, filters)
    power = np.concatenate([power[:, :1], power[:, :1], power], axis=1)
    level = (power / _background(power)).mean(axis=0)
    before = np.convolve(np.pad(level, (10, 0), constant_values=1), np.full(7, 1 / 7), "valid")
    sudden = level > _SUDDEN * before[: len(level)]

    starts, taken = [], np.zeros(len(level), bool)
    likely = np.flatnonzero(sudden & (level > _CLEAR))
    for peak in likely[np.argsort(-level[likely], kind="stable")]:
        if taken[peak]:
            continue
        first = max(peak - _HOLD, 0)
        taken[first : peak + _HOLD] = True
        if _fades(level[peak : peak + 2 * _HOLD]):
            near = slice(max(peak - 2 * _HOLD // 3, 0), peak + 1)
            leading = sudden[near] & (level[near] > max(level[peak] / 100, _CLEAR))
            starts.append(near.start + int(leading.argmax()))
    starts.sort()
    energies = np.array([power[:, start : start + _HOLD].sum(axis=1) for start in starts])
    return Clicks(
        np.array([_sharpen(samples, max(start, 2) * hop, 2 * hop) for start in starts])
        / sample_rate,
        10 * np.log10(energies.reshape(len(starts), len(power)) + 1e-20),
        10 * np.log10(np.maximum(level, 0.1)),
    )


def _background(power: Array) -> Array:
    """Each band's power in its quiet moments, but at most 50 dB below the loudest moment."""
    span = min(8, power.shape[1])
    means = power[:, : power.shape[1] // span * span].reshape(len(power), -1, span).mean(axis=2)
    quiet = np.sort(means, axis=1)[:, means.shape[1] // 5]
    if power.shape[1] < 4 * _HOLD:  # a clip that is cut to one click may ring to its very end
        quiet = np.minimum(quiet, 1.5 * power[:, :4].mean(axis=1))
    return np.maximum(quiet, 1e-5 * power.max() + 1e-20)[:, None]


def _fades(level: Array) -> bool:
    """Whether what follows a rise dies away, as a tone or a motor that starts does not."""
    return (
        len(level) > 4
        and np.median(level[len(level) // 2 :]) < _FADED * level[: len(level) // 4].max()
    )


def _sharpen(samples: Array, centre: int, reach: int) -> int:
    """The sample near `centre` at which the high frequencies set in."""
    first = max(centre - reach, 0)
    steps = np.abs(np.diff(samples[first : centre + reach]))
    return first + int(np.argmax(steps >= 0.4 * steps.max()))


def impact_times(samples: Array, sample_rate: float) -> Array:
    """When each impact within one click falls, in seconds, more than 0.5 ms apart.

    Ringing can be predicted from the samples before it, and an impact cannot. So an impact is a
    peak in the error of a linear prediction.
    """
    order = round(0.002 * sample_rate)
    lags = np.correlate(np.concatenate([samples, np.zeros(order)]), samples.astype(float))
    lags[0] = lags[0] * (1 + 1e-4) + 1e-20
    steps = np.arange(order)
    weights = np.linalg.solve(lags[np.abs(steps[:, None] - steps)], lags[1 : order + 1])
    error = np.convolve(samples, np.append(1, -weights))[: len(samples)] ** 2
    step = max(round(0.00025 * sample_rate), 1)
    level = error[: len(error) // step * step].reshape(-1, step).mean(axis=1)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(level, (40, 2)), 43)
    # Echoes and noise cannot be predicted either, but they are steady.
    steady = np.maximum(np.sort(windows)[:, 17], np.sort(level)[len(level) // 5])
    clear = level > np.maximum(8 * steady, level.max() / 500)
    clear &= level > 0.15 * windows[:, -12:].max(axis=1)  # else it is the last one's own echo
    return np.flatnonzero(clear & (level >= windows[:, -5:].max(axis=1))) * step / sample_rate
