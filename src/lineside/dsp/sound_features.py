"""Describe any short sound in several independent ways, none of which depends on its level.

Each way is a block of features. No one of them suits every kind of sound, so a learner weighs them
for itself. Most listen below 7.4 kHz, so that they are the same for any rate from 16 kHz up.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache, lru_cache, partial
from itertools import chain

import numpy as np

from lineside.dsp import fft
from lineside.dsp.frames import (
    band_power,
    delayed,
    framed,
    pooled,
    power_spectra,
    resample,
)
from lineside.dsp.mel import cosines, mel_filters, triangles
from lineside.dsp.statistics import means
from lineside.dsp.strokes import CONTRAST, strokes
from lineside.recording import Array

BASE_RATE_HZ = 16_000
# The upper end of each spectrum block: what rates of 16, 22.05 and 32 kHz hold intact.
TOPS_HZ = (7200, 10_000, 14_800)
BLOCKS = (
    *("levels", "foreground", "patterns", "foreground_patterns", "modulation", "texture", "lines"),
    *("onset", "decay", "course"),
    *(f"{name}_{top}" for top in TOPS_HZ for name in ("ring", "strike")),
)

_TOP_HZ = 7400.0
LINEAR_BAND_HZ = 400
LINEAR_FLOOR = 1e-6
_LONGEST_CLICK_S = 0.5
_MOMENTS_MS = np.r_[0, 14, 18:58:4, np.geomspace(58, 290, 8)].astype(int)
_DECAY_FRAMES = np.array([0, 2, 4, 7, 11, 17])
_QUEFRENCIES = np.unique(np.geomspace(4, 200, 17).astype(int))
_SAMPLES_AT_ONCE = 2**17


def sound_features(clips: Array, sample_rate: float, blocks: Collection[str] = BLOCKS) -> Array:
    """Features of `clips`, shape ``(n_clips, n_samples)``, each at least 50 ms long.

    Only those of `blocks` are computed. Besides `BLOCKS`, clicks can have their ``stroke``.

    Returns
    -------
    Array
        Shape ``(n_clips,)``, structured: each field is a float32 block ``(n_clips, n_features)``.
        Those that the rate or the clips' length does not allow are left out. Clips of up to half
        a second are taken to start alike, and get blocks that are locked to that start.
    """
    step = max(_SAMPLES_AT_ONCE // clips.shape[1], 1)
    parts = []
    for start in range(0, len(clips), step):
        some = clips[start : start + step].astype(np.float32, copy=False)
        made = {
            name: [part.reshape(len(some), -1) for part in make()]
            for name, make in _recipes(some, sample_rate)
            if name in blocks
        }
        parts.append(np.concatenate([*chain(*made.values())], axis=1, dtype="f4"))
    fields = [(name, "f4", (sum(p.shape[1] for p in block),)) for name, block in made.items()]
    return np.ascontiguousarray(np.concatenate(parts)).view(fields)[:, 0]


def needed_for(blocks: Iterable[str]) -> frozenset[str]:
    """`blocks`, with those that they are made from, and those that tell whether they are valid."""
    needed = set(blocks)
    rings = {f"ring_{top}" for top in map(top_of, needed) if top > TOPS_HZ[0]}
    return frozenset(needed | rings | ({"stroke"} if CONTRAST in needed else set()))


def blocks_of(rows: Array) -> list[str]:
    """The names of the fields of `rows`, sorted."""
    return sorted(rows.dtype.names or ())


def top_of(block: str) -> int:
    """The one of `TOPS_HZ` that a recording must reach for the field `block` to be valid."""
    suffix = block.rpartition("_")[2]
    return int(suffix) if suffix.isdigit() else TOPS_HZ[0]


def reach_of(rows: Array) -> Array:
    """For each row, the highest of `TOPS_HZ` up to which its recording holds anything."""
    reach = np.full(len(rows), TOPS_HZ[0])
    for top in TOPS_HZ[1:]:
        if f"ring_{top}" in blocks_of(rows):
            reach[rows[f"ring_{top}"][:, -1] > np.log(1.05 * LINEAR_FLOOR)] = top
    return reach


def band_limited(rows: Array, sample_rate: float) -> Array:
    """`rows` of a recording that was made at `sample_rate` Hz, with nothing above what that holds.

    The edges of a clip leak into every band, which `reach_of` could take for sound.
    """
    rows = rows.copy()
    for top in set(TOPS_HZ[1:]) - set(tops_of(sample_rate)):
        if f"ring_{top}" in blocks_of(rows):
            rows[f"ring_{top}"][:, -1] = np.log(LINEAR_FLOOR)
    return rows


def tops_of(sample_rate: float) -> list[int]:
    """Those of `TOPS_HZ` that a recording at this rate holds intact."""
    return [top for top in TOPS_HZ if top < 0.47 * sample_rate]


def _recipes(clips: Array, sample_rate: float) -> Iterator[tuple[str, Callable[[], list[Array]]]]:
    """What makes each block. The steps that they share are taken once, and only if needed."""
    clips = _relative(clips, np.abs(clips).max(axis=1))
    base = np.ascontiguousarray(resample(clips, sample_rate, BASE_RATE_HZ))
    # Power in 64 bands every 10 ms, and in 6 bands every millisecond.
    slow = cache(lambda: _unit(band_power(delayed(base, 128, 1440), 512, 160, _mel(512, 64, 40.0))))
    fast = cache(lambda: _unit(band_power(base, 64, 16, _mel(64, 6, 200.0))))
    fine = cache(lambda: _unit(power_spectra(framed(delayed(base, 768), 2048, 768))))
    coarse = cache(lambda: pooled(slow(), 2))
    front = cache(lambda: _front(slow()))
    swells = cache(lambda: _envelopes((_pooling(64, 8) @ slow()) ** 0.3))
    flutter = cache(lambda: _envelopes(np.sqrt(fast() + 1e-5)))
    wide = (clips, sample_rate) if sample_rate > BASE_RATE_HZ else (base, BASE_RATE_HZ)
    even = cache(lambda: _even_levels(*wide))

    yield "levels", lambda: _levels(slow(), coarse())
    yield "foreground", lambda: _foreground(front())
    yield "patterns", lambda: _patterns(np.log(slow() + 0.01))
    yield "foreground_patterns", lambda: _patterns(np.log(front() + 0.03))
    yield "modulation", lambda: _modulation(swells(), flutter())
    yield "texture", lambda: [*_texture(swells(), flutter()), *_tonality(fine())]
    yield "lines", lambda: [np.log(fine().mean(axis=1) @ _mel(2048, 128, 30.0).T + 1e-4)]
    if base.shape[1] <= _LONGEST_CLICK_S * BASE_RATE_HZ:
        yield "onset", lambda: [_between(fast(), _MOMENTS_MS)]
        yield "decay", lambda: [_centred(_between(coarse(), _DECAY_FRAMES))]
    else:
        yield "course", lambda: _course(pooled(front(), 4))
    yield "stroke", lambda: [strokes(base, BASE_RATE_HZ)]

    def spectrum(which: int, top: int) -> list[Array]:
        return [even()[which][:, : top // LINEAR_BAND_HZ]]

    for top in tops_of(wide[1]):
        yield f"ring_{top}", partial(spectrum, 0, top)
        yield f"strike_{top}", partial(spectrum, 1, top)


def _levels(slow: Array, coarse: Array) -> list[Array]:
    """How each band's level is distributed, and the statistics of the mel cepstrum."""
    weights = _shares(slow.sum(axis=1))[..., None]
    level = np.log(coarse + 1e-4)
    cepstrum = cosines(24, 64) @ np.log(slow + 1e-4)
    change = cepstrum[..., 2:] - cepstrum[..., :-2]
    loud = cepstrum @ weights
    return [
        _quantiles(level, 0.1, 0.5, 0.9, 1),
        np.log(means(coarse) + 1e-4),
        _deviation(level),
        means(cepstrum),
        _deviation(cepstrum),
        _deviation(change),
        loud,
        np.sqrt((cepstrum - loud) ** 2 @ weights),
        np.sqrt(change**2 @ weights[:, 1:-1]),
    ]


def _front(slow: Array) -> Array:
    """What stands out from the steady background hardly changes when more background is added."""
    front = np.maximum(slow - 3 * (_quantiles(slow, 0.2) + 1e-4), 0)
    return front / (front.mean(axis=(1, 2), keepdims=True) + 1e-3)


def _foreground(front: Array) -> list[Array]:
    power, level = pooled(front, 2), pooled(np.log(front + 0.03), 2)
    peak = power.max(axis=2)
    return [np.log(means(power) + 1e-3), np.log(peak + 1e-2), means(level), _deviation(level)]


def _course(power: Array) -> list[Array]:
    """The spectrum in six successive parts of the sound, wherever it lies in the clip."""
    loudness = np.sqrt(power.mean(axis=1)) + 1e-6
    loudness /= loudness.sum(axis=1, keepdims=True)
    progress = 6 * np.cumsum(loudness, axis=1)[..., None] - np.arange(6) - 0.5
    parts = np.exp(-np.minimum(2 * progress**2, 30)).astype(np.float32) * loudness[..., None]
    level = np.log(power + 0.03) @ (parts / parts.sum(axis=1, keepdims=True))
    mean = level.mean(axis=2, keepdims=True)
    return [mean, level - mean]


def _patterns(level: Array) -> list[Array]:
    """How strongly small ripples in time and pitch occur anywhere, in a few zones of pitch."""
    count, _, length = level.shape
    # With time as the first axis, every step below works on long rows.
    ripples = (level.transpose(2, 0, 1).reshape(-1, 64) @ _ripples().T).reshape(length, -1)
    features = []
    for scaled in (ripples, pooled(ripples, 4)):
        if len(scaled) >= 6:
            strength = cosines(4, 6) @ framed(scaled.T, 6, 2).transpose(1, 2, 0)
            np.abs(strength, out=strength)
            for summary, zone in ((strength.mean(axis=0), 3), (strength.max(axis=0), 5)):
                zones = _pooling(15, zone) @ summary.reshape(4, count, 15, 6)
                features.append(np.log(zones + 0.02).swapaxes(0, 1))
    return features


@cache
def _pooling(length: int, count: int) -> Array:
    """The matrix that does to a short axis what `pooled` does, in one step."""
    return pooled(np.eye(length, dtype="f4"), count)


@cache
def _ripples() -> Array:
    """Six cosines across each of 15 overlapping runs of 8 bands, shape ``(90, 64)``."""
    return np.concatenate([np.pad(cosines(6, 8), ((0, 0), (i, 56 - i))) for i in range(0, 57, 4)])


def _modulation(swells: Array, flutter: Array) -> list[Array]:
    """The spectra of the envelopes: slow rhythms, and roughness up to 400 Hz."""

    def spectrum(envelopes: Array, rate_hz: float, count: int, low: float, high: float) -> Array:
        size = fft.next_fast_len(envelopes.shape[-1], real=True)
        spectra = fft.rfft(envelopes - 1, size, norm="forward")
        return np.abs(spectra) ** 2 @ _bumps(size, rate_hz, count, low, high)

    slow = spectrum(swells, 100, 10, max(0.5, 100 / swells.shape[-1]), 40)
    rough = np.log(pooled(spectrum(flutter, 1000, 40, 10, 400), 2) + 1e-5)
    depth = means(rough)[..., None]
    return [np.log(slow + 1e-5), rough - depth, depth]


def _texture(swells: Array, flutter: Array) -> list[Array]:
    """The moments of each band's envelope and of its slope, and how the bands move together."""
    features = []
    for values in (swells - 1, np.diff(swells), flutter - 1, np.diff(flutter)):
        length = values.shape[2]
        spread = np.sqrt(np.vecdot(values, values) / length) + 1e-6
        scores = values / spread[..., None]
        squares = scores * scores
        features += [
            np.log(spread + 1e-3),
            np.arcsinh(np.vecdot(squares, scores) / length),
            np.log(np.vecdot(squares, squares) / length + 0.1),
            (scores @ scores.mT)[:, _above(values.shape[1])] / length,
        ]
    return [*features, np.log(_quantiles(flutter, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99) + 0.01)]


@cache
def _above(size: int) -> Array:
    return ~np.tri(size, dtype=bool)


def _tonality(power: Array) -> list[Array]:
    """How peaky the fine spectrum is in each band, and how harmonic at each pitch."""
    level, steady = np.log(power + 1e-4), power.mean(axis=1)
    bands = _broad_bands()
    peaky = np.log(power @ bands + 1e-4) - level @ bands
    weights = _shares(means(power))[:, None]
    cepstrum = np.abs(fft.rfft(level[..., :512]))
    harmonic = np.log(np.maximum.reduceat(cepstrum, _QUEFRENCIES, axis=2) + 1)
    return [
        weights @ peaky,
        peaky.max(axis=1),
        _deviation(peaky.mT),
        np.log(steady @ bands + 1e-4) - np.log(steady + 1e-4) @ bands,
        weights @ harmonic,
        harmonic.max(axis=1),
    ]


@cache
def _broad_bands() -> Array:
    """Twelve weighted means over the fine spectrum, shape ``(n_bins, 12)``."""
    bands = _mel(2048, 12, 40.0).T
    return np.ascontiguousarray(bands / bands.sum(axis=0))


def _even_levels(clips: Array, sample_rate: float) -> tuple[Array, Array]:
    """The mean level in even bands, as the modes of a structure are evenly spaced.

    The first, ``ring``, weighs every moment alike, and ``strike`` favours the loud ones.
    """
    size = fft.next_fast_len(round(0.032 * sample_rate), real=True)
    tops = tops_of(sample_rate)
    power = band_power(
        delayed(clips, size // 4), size, size // 2, _even(sample_rate, size, tops[-1])
    )
    lowest = power[:, : tops[0] // LINEAR_BAND_HZ].mean(axis=1)
    level = np.log(_relative(power, means(lowest)) + LINEAR_FLOOR)
    return means(level), (level @ _shares(lowest)[..., None])[..., 0]


@lru_cache(maxsize=16)
def _even(sample_rate: float, size: int, top_hz: int) -> Array:
    fine = triangles(sample_rate, size, np.arange(0, top_hz + 101, LINEAR_BAND_HZ // 4))
    return np.trim_zeros(pooled(fine, 4), "b", axis=1)


def _mel(size: int, count: int, low_hz: float) -> Array:
    return mel_filters(BASE_RATE_HZ, size, count, low_hz, _TOP_HZ)


@lru_cache(maxsize=16)
def _bumps(size: int, rate_hz: float, count: int, low_hz: float, high_hz: float) -> Array:
    """Gaussian bands at even ratios, shape ``(n_bins, count)``."""
    hz = np.fft.rfftfreq(size, 1 / rate_hz)[:, None]
    centres = np.geomspace(low_hz, high_hz, count)
    widths = 0.6 * np.maximum(centres * (centres[1] / centres[0] - 1), hz[1])
    bumps = np.exp(-0.5 * np.minimum(((hz - centres) / widths) ** 2, 60))
    return (bumps / bumps.sum(axis=0) * size).astype(np.float32)


def _between(power: Array, starts: Array) -> Array:
    """The level of the mean power from each of the frames `starts` to the next."""
    starts = starts[starts < power.shape[-1]]
    counts = np.append(starts[1:], power.shape[-1]) - starts
    return np.log(np.add.reduceat(power, starts, axis=-1) / counts.astype("f4") + 1e-3)


def _shares(power: Array) -> Array:
    """Each frame's share of a clip's loudness."""
    loudness = np.sqrt(power)
    return _relative(loudness, loudness.sum(axis=1))


def _centred(values: Array) -> Array:
    return values - means(values)[..., None]


def _deviation(values: Array) -> Array:
    return np.sqrt(means(_centred(values) ** 2))


def _quantiles(values: Array, *shares: float) -> Array:
    return np.sort(values)[..., [round(share * (values.shape[-1] - 1)) for share in shares]]


def _envelopes(amplitudes: Array) -> Array:
    return _relative(amplitudes, means(amplitudes))


def _unit(power: Array) -> Array:
    return _relative(power, means(power.reshape(len(power), -1)))


def _relative(values: Array, to: Array) -> Array:
    """Divide by one number for each index of the leading axes. Silence stays zero."""
    return values / (to.reshape(to.shape + (1,) * (values.ndim - to.ndim)) + 1e-20)
