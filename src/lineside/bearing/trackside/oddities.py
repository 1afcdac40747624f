"""Sounds with no rhythm that must not pass as healthy: knocks, a tone, and sheer loudness."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lineside.bearing.trackside.alarm import Reading
from lineside.bearing.trackside.axle import Axle
from lineside.bearing.trackside.rows import peaks, sliding
from lineside.bearing.trackside.search import Search
from lineside.dsp import fft
from lineside.dsp.statistics import median
from lineside.recording import Array

KNOCKS = "knocks"
# In nats: what noise reaches by having so many rows to choose from, and real bearings beyond that.
_CHANCE = 3.4
_LOWEST_TONE_HZ = 150.0
_TONE_S = 0.08
_AROUND_HZ = 800.0
# Over all the rest of the sound. A tone counts by itself from here, or if so far above its train's.
_TONE_DB = 8.0
_ROAR_DB = 10.0


class Oddities(NamedTuple):
    """What is odd about one bearing's sound.

    Attributes
    ----------
    knocks
        Its loudest blows, whatever their timing.
    tone_hz
        The pitch of a tone that drowns the rest, if there is one.
    roar_db
        How much louder it is than its train, if that is remarkable.
    """

    knocks: Reading
    tone_hz: float | None
    roar_db: float | None


@dataclass(frozen=True, eq=False)
class Glance:
    """What `compare` needs of one bearing.

    Attributes
    ----------
    row
        Where the `knocks` are clearest.
    loudest
        Shape ``(n_rows,)``: the power of each row's loudest cell.
    tone
        The pitch of its strongest tone, that tone's power, and the power of all the rest.
    level_db
        Its mean level where bearings ring.
    """

    knocks: Reading
    row: int
    loudest: Array
    tone: tuple[float, float, float]
    level_db: float


def glance(search: Search, sound: Array, sample_rate: float) -> Glance:
    """Measure the knocks, the tone and the level of a corrected `sound` and its cells."""
    cells, bands = search.cells, search.cells.bands
    # A cage strikes twice in a pass, and one of those blows may be far off.
    evidence = search.surprise.mean(axis=1) - _CHANCE - math.log(len(cells.gain) / cells.turn)
    row = int(evidence.argmax())
    power = bands.rows(cells.power)
    loudest = power.max(axis=1)
    # As if the loudest step came once a turn. The last row is the widest.
    level_db = 10 * math.log10(loudest[-1] / cells.turn / (median(power[-1]) + 1e-20) + 1e-20)
    odds = bands.odds[: len(search.spectrum)]
    return Glance(
        Reading(float(evidence[row]), level_db, 0.0, bands.edges_hz[row]),
        row,
        loudest,
        _tone(sound, sample_rate),
        float(10 / math.log(10) * search.spectrum @ odds / odds.sum()),
    )


def compare(axles: Sequence[Axle], glances: Sequence[Glance], beating: Array) -> list[Oddities]:
    """Keep for each bearing what no other explains. Those `beating` have a rhythm of their own."""
    behind = np.array([axle.behind_m for axle in axles])
    loudest = np.array([one.loudest for one in glances])
    pitches, tones, rests = np.array([one.tone for one in glances]).T
    tones_db, levels_db = 10 * np.log10(tones / rests), np.array([one.level_db for one in glances])
    least_tone_db = np.clip(median(tones_db) + _TONE_DB, 0, _TONE_DB)
    sides = np.array([axle.side for axle in axles])
    for side in set(sides):
        levels_db[sides == side] -= median(levels_db[sides == side])
    found = []
    for index, (axle, own) in enumerate(zip(axles, glances, strict=True)):
        knocks, tonal = own.knocks, tones_db[index] > least_tone_db
        roaring = levels_db[index] > _ROAR_DB
        if knocks.evidence > 0 or tonal or roaring:
            # The most of each other axle's power that can reach this one's beam.
            gaps_m = np.maximum(np.abs(behind - axle.behind_m) - np.ptp(axle.span_m) / 2, 0)
            reach = 1 / (1 + (gaps_m / axle.microphones.array.distance_m) ** 2)
            reach[index] = 0
            louder = loudest[:, own.row] / loudest[index, own.row]
            if np.any((3 * reach * louder > 1) & (beating | (louder > 2))):
                knocks = knocks._replace(evidence=min(knocks.evidence, 0.0))
            tonal &= np.max(reach * tones) < 1.5 * tones[index]
            roaring &= np.max(reach * 10 ** ((levels_db - levels_db[index]) / 10)) < 1
        tone_hz, roar_db = float(pitches[index]), float(levels_db[index])
        found.append(Oddities(knocks, tone_hz if tonal else None, roar_db if roaring else None))
    return found


def tonality(sound: Array, sample_rate: float, band_hz: tuple[float, float]) -> float:
    """The share of the power in and around a band that its three strongest tones hold."""
    hz, power = _spectrum(sound, sample_rate)
    power = power[np.abs(hz - np.mean(band_hz)) < max(np.ptp(band_hz) / 2, _AROUND_HZ)]
    lines = sliding(power[None], 1)[0]
    return float(lines[peaks(lines, 0, 3, most=3)].sum() / (power.sum() + 1e-30))


def _spectrum(sound: Array, sample_rate: float) -> tuple[Array, Array]:
    """The frequencies and the power of the middle of a sound."""
    size = 2 ** int(math.log2(min(1.4 * _TONE_S * sample_rate, len(sound))))
    spectrum = fft.rfft(sound[(len(sound) - size) // 2 :][:size], norm="ortho")
    first = math.ceil(_LOWEST_TONE_HZ * size / sample_rate)
    # A Hann window, applied to the spectrum.
    power = np.abs(2 * spectrum[first:-1] - spectrum[first - 1 : -2] - spectrum[first + 1 :]) ** 2
    return np.arange(first, size // 2) * (sample_rate / size), power


def _tone(sound: Array, sample_rate: float) -> tuple[float, float, float]:
    hz, power = _spectrum(sound, sample_rate)
    peak = int(power.argmax())
    below, line, above = (power[max(peak + at, 0) : max(peak + at + 7, 0)] for at in (-10, -3, 4))
    tone = float(line.sum())
    # The upper edge of the wind's rumble is no tone.
    if not below.size or tone < 10 * max(below.sum(), above.sum()):
        tone = 0.0
    return float(hz[peak]), tone + 1e-30, abs(float(power.sum()) - tone) + 1e-20
