"""Find clicks: sounds that start at once, stand clear of the background and die away."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lineside.dsp.frames import band_power, delayed, framed, run_means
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
    power = band_power(samples, 4 * hop, hop, _filters(4 * hop, sample_rate))
    # Two frames are put in front, so that frame i is centred on sample i * hop.
    power = np.concatenate([power[:, :1], power[:, :1], power], axis=1)
    level = (power / _background(power)).mean(axis=0)
    before = np.convolve(np.append(np.ones(10), level), np.full(7, 1 / 7), "valid")
    sudden = level > _SUDDEN * before[: len(level)]

    starts, taken = [], np.zeros(len(level), bool)
    likely = np.flatnonzero(sudden & (level > _CLEAR))
    for peak in likely[np.argsort(-level[likely], kind="stable")].tolist():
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
        _sharpened(samples, np.maximum(np.array(starts, int) - 2, 0) * hop, 4 * hop) / sample_rate,
        10 * np.log10(energies.reshape(len(starts), len(power)) + 1e-20),
        10 * np.log10(np.maximum(level, 0.1)),
    )


@lru_cache(maxsize=8)
def _filters(size: int, sample_rate: float) -> Array:
    bands = np.digitize(np.fft.rfftfreq(size, 1 / sample_rate), _EDGES_HZ)
    bands = bands[bands < len(_EDGES_HZ)]
    return (bands == np.arange(1, bands[-1] + 1)[:, None]).astype("f4")


def _background(power: Array) -> Array:
    """Each band's power in its quiet moments, but at most 50 dB below the loudest moment."""
    means = run_means(power, min(8, power.shape[1]))
    quiet = np.sort(means, axis=1)[:, means.shape[1] // 5]
    if power.shape[1] < 4 * _HOLD:  # a clip that is cut to one click may ring to its very end
        quiet = np.minimum(quiet, 1.5 * power[:, :4].mean(axis=1))
    return np.maximum(quiet, 1e-5 * power.max() + 1e-20)[:, None]


def _fades(level: Array) -> bool:
    """Whether what follows a rise dies away, as a tone or a motor that starts does not."""
    later = level[len(level) // 2 :]
    return len(level) > 4 and bool(
        2 * np.count_nonzero(later < _FADED * level[: len(level) // 4].max()) > len(later)
    )


def _sharpened(samples: Array, firsts: Array, length: int) -> Array:
    """Where the high frequencies set in, within `length` samples from each of `firsts`."""
    near = samples.take(firsts[:, None] + np.arange(length), mode="clip")
    steps = np.abs(near[:, 1:] - near[:, :-1])
    return firsts + (steps >= 0.4 * steps.max(axis=1, keepdims=True)).argmax(axis=1)


def impact_times(clips: Array, sample_rate: float) -> list[Array]:
    """When the impacts within each of `clips` fall, in seconds, more than 0.5 ms apart.

    Ringing can be predicted from the samples before it, and an impact cannot. So an impact is a
    peak in the error of a linear prediction.
    """
    step = max(round(0.00025 * sample_rate), 1)
    level = run_means(prediction_errors(clips, round(0.002 * sample_rate)) ** 2, step)
    length = level.shape[1]
    padded = delayed(level, 40, length + 42)
    around = np.maximum.reduce([padded[:, i : i + length] for i in range(38, 43)])
    row, at = np.nonzero((level >= around) & (level > level.max(axis=1, keepdims=True) / 500))
    windows, peaks = framed(padded, 43, 1)[row, at], level[row, at]
    # Echoes and noise cannot be predicted either, but they are steady.
    clear = peaks > 8 * np.maximum(np.sort(windows)[:, 17], np.sort(level)[row, length // 5])
    clear &= peaks > 0.15 * windows[:, -12:].max(axis=1)  # else it is the last one's own echo
    return [at[clear & (row == i)] * step / sample_rate for i in range(len(clips))]


def prediction_errors(clips: Array, order: int, *, alike: bool = False) -> Array:
    """What is left of each row when every sample is predicted from the `order` before it.

    Rows that ring `alike` share one predictor, so that it cannot adapt to an odd one among them.
    """
    count, length = clips.shape
    # Over runs of `order` samples, correlating and filtering are both products of matrices.
    padded = delayed(clips, order, (-(-length // order) + 1) * order)
    runs = padded.reshape(count, -1, order)
    pairs = np.concatenate([runs[:, :-1], runs[:, 1:]], axis=2)
    if alike:
        pairs = pairs.reshape(1, -1, 2 * order)
    products = (pairs[..., order:].mT @ pairs).reshape(len(pairs), -1)
    lags = framed(products, order + 1, 2 * order + 1).sum(axis=1, dtype=float)[:, ::-1]
    lags[:, 0] = lags[:, 0] * (1 + 1e-4) + 1e-20
    matrices = framed(np.hstack([lags[:, order - 1 : 0 : -1], lags[:, :order]]), order, 1)[:, ::-1]
    filters = np.zeros((len(pairs), 3 * order - 1), clips.dtype)
    filters[:, order - 1] = 1
    filters[:, order : 2 * order] = -np.linalg.solve(matrices, lags[:, 1:, None])[..., 0]
    return (pairs @ framed(filters, order, 1)[:, ::-1].copy()).reshape(count, -1)[:, :length]
