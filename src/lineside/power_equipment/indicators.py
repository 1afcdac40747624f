"""A sound's physical indicators, as numbers and plots."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from lineside.dsp import fft
from lineside.dsp.frames import stretches
from lineside.dsp.statistics import median, quantile
from lineside.dsp.whitening import tukey
from lineside.evidence import Curves, Deferred, Evidence, Mark, Measurement, Series
from lineside.message import Message
from lineside.power_equipment.bursts import N_PHASES, TAPER, BurstFinder, Bursts, Swings
from lineside.power_equipment.mains import EVEN, HIGH, N_HARMONICS, ODD, Hums, find_hums
from lineside.recording import Array

_HUM_SHARE = 0.1
_BURST_CLARITY = 40.0
_BURST_DEPTH = 0.18
# Whatever hums also shakes its fans and panels, which modulates their noise a little.
_BURST_DEPTH_WITH_HUM = 0.4
_MOST_RIVAL = 0.55
_KNOCK_CLARITY = 30.0
_SECONDS_AT_ONCE = 8


class Analysis(NamedTuple):
    """What indicators and features are both made of, for a few clips of about a second."""

    clips: Array
    spectra: Array
    hums: Hums
    bursts: list[Bursts]
    swings: Swings


def analyse(clips: Array, sample_rate: float, *, thorough: bool = False) -> Iterator[Analysis]:
    """Analyse float32 `clips` a few at a time. `thorough` is as for `BurstFinder.find`."""
    finder = BurstFinder.of(clips.shape[1], sample_rate)
    for start in range(0, len(clips), _SECONDS_AT_ONCE):
        some = clips[start : start + _SECONDS_AT_ONCE]
        windowed = (some - some.mean(axis=1, keepdims=True)) * _windows(clips.shape[1])
        # In one call, four rows take less time than two.
        pointed, flat = fft.rfft(windowed)
        hums = find_hums(windowed[0], pointed, sample_rate)
        yield Analysis(some, flat, hums, *finder.find(flat, thorough))


@dataclass(frozen=True, eq=False)
class Indicators:
    """The hum and the bursts of each second of one sound."""

    hums: Hums
    bursts: list[Bursts]

    @classmethod
    def of(cls, samples: Array, sample_rate: float) -> "Indicators":
        """Analyse float32 `samples` of shape ``(n_samples,)``, with a peak near 1."""
        seconds, _ = stretches(samples, min(round(sample_rate), len(samples)))
        return cls.of_all(analyse(seconds, sample_rate))

    @classmethod
    def of_all(cls, parts: Iterable["Analysis | Indicators"]) -> "Indicators":
        """Those of successive parts of a sound, as one."""
        hums, bursts = zip(*((part.hums, part.bursts) for part in parts), strict=True)
        return cls(Hums(*map(np.concatenate, zip(*hums, strict=True))), list(chain(*bursts)))

    @cached_property
    def harmonics(self) -> Array:
        """Each harmonic's usual share of the sound's power, shape ``(N_HARMONICS,)``."""
        return median(self.hums.clear.T)

    @cached_property
    def hum_share(self) -> float:
        """Their sum, without the first."""
        return float(self.harmonics[1:].sum())

    @cached_property
    def hums_steadily(self) -> bool:
        """Whether harmonics of one line frequency hold a fair share of the sound throughout."""
        steady = quantile(self.hums.line_hz, 0.75) - quantile(self.hums.line_hz, 0.25) < 0.3
        series = np.count_nonzero(self.harmonics) > 1 and (self.harmonics[1] or self.harmonics[3])
        return bool(steady and series and self.hum_share >= _HUM_SHARE)

    @cached_property
    def discharge(self) -> list[float]:
        """For each second, its bursts against the least that count as discharge."""
        return list(map(_discharge, self.hums.clear.sum(axis=1).tolist(), self.bursts))

    @cached_property
    def plainest(self) -> Bursts:
        """The second that is most like discharge."""
        return self.bursts[self.discharge.index(max(self.discharge))]

    @cached_property
    def line_hz(self) -> float | None:
        """The line frequency, if either the hum or the bursts show it."""
        if self.hums_steadily:
            return sorted(self.hums.line_hz.tolist())[len(self.bursts) // 2]
        return self.plainest.line_hz if max(self.discharge) >= 1 else None

    @cached_property
    def odd_to_even(self) -> float:
        """The power of the odd harmonics over that of the even ones."""
        return float(self.harmonics[ODD].sum() / (self.harmonics[EVEN].sum() or 1))

    @cached_property
    def high_share(self) -> float:
        """The share of the hum's power in harmonics from the twelfth up."""
        return float(self.harmonics[HIGH].sum()) / (self.hum_share or 1)

    @cached_property
    def second_share(self) -> float:
        """The share of the hum's power at twice the line frequency."""
        return float(self.harmonics[1]) / (self.hum_share or 1)

    @cached_property
    def knocking(self) -> float:
        """The usual depth of a clear rhythm slower than the mains; 0 if there is none."""
        depths = [one.knock_depth * (one.knock_clarity > _KNOCK_CLARITY) for one in self.bursts]
        return float(median(np.array(depths)))

    @cached_property
    def ringing_db(self) -> float | None:
        """How much the bursts ring. None without any, or beside a hum, whose lines would pass."""
        struck = [one for one, own in zip(self.bursts, self.discharge, strict=True) if own >= 1]
        if not struck or self.harmonics.sum() >= _HUM_SHARE / 2:
            return None
        return float(median(np.array([one.ringing_db() for one in struck])))

    def evidence(self) -> tuple[Evidence, ...]:
        """The indicators, the marked spectrum and the phase-resolved pattern."""

        def of_hum(name: str, title: Message, value: float, unit: str = "") -> Measurement:
            return Measurement(name, title, value if self.hums_steadily else None, unit)

        return (
            Measurement("line_frequency", Message("Line frequency"), self.line_hz, "Hz"),
            Measurement(
                "hum_share", Message("Hum's share of the sound"), 100 * self.hum_share, "%"
            ),
            of_hum("odd_even_ratio", Message("Odd harmonics over even ones"), self.odd_to_even),
            of_hum(
                "high_harmonics",
                Message("Hum's power from the 12th harmonic up"),
                100 * self.high_share,
                "%",
            ),
            of_hum(
                "second_harmonic",
                Message("Hum's power at twice the line frequency"),
                100 * self.second_share,
                "%",
            ),
            Measurement(
                "discharge_depth",
                Message("Depth of the bursts in step with the mains"),
                100 * self.plainest.depth,
                "%",
            ),
            Measurement("ringing", Message("Ringing of the bursts"), self.ringing_db, "dB"),
            Measurement("knock_depth", Message("Depth of slow knocking"), 100 * self.knocking, "%"),
            self._spectrum(),
            self._pattern(),
        )

    def _spectrum(self) -> Curves:
        marks: tuple[Mark, ...] = ()
        if self.line_hz:
            hz = self.line_hz * np.arange(1, N_HARMONICS + 1)
            odd = hz[ODD][self.harmonics[ODD] > 0]
            marks = (
                Mark(Message("Even harmonics"), tuple(hz[EVEN].tolist())),
                Mark(Message("Odd harmonics found"), tuple(odd.tolist()), "doubt"),
            )
        return Curves(
            "spectrum",
            Message("Spectrum, with the harmonics of the line frequency"),
            Message("Frequency, Hz"),
            Message("Level, dB"),
            Deferred(partial(_levels, self.hums.spectrum.sum(axis=0), self.hums.step_hz[0])),
            marks,
        )

    def _pattern(self) -> Curves:
        bursts = self.plainest
        return Curves(
            "discharge_pattern",
            Message(
                "Phase-resolved pattern, {low:.0f} to {high:.0f} Hz",
                low=bursts.band_hz[0],
                high=bursts.band_hz[1],
            ),
            Message("Phase of the line cycle, degrees (the loudest is put at 90)"),
            Message("Relative amplitude"),
            Deferred(partial(_cycles, bursts)),
        )


def _levels(power: Array, step_hz: float) -> Iterator[Series]:
    # From 0 up, so that thinning the curve keeps its peaks.
    level = 10 * np.log10(np.maximum(power / (power.max() or 1), 1e-8)) + 80
    yield Series(np.arange(len(level)) * step_hz, level)


def _cycles(bursts: Bursts) -> Iterator[Series]:
    amplitude, phase = np.sqrt(bursts.pattern()), np.arange(N_PHASES) * 360 / N_PHASES
    yield Series(np.tile(phase, len(amplitude)), amplitude.ravel(), Message("Cycles"), True)
    yield Series(phase, amplitude.mean(axis=0), Message("Mean"))


def _discharge(hum_share: float, bursts: Bursts) -> float:
    least = _BURST_DEPTH_WITH_HUM if hum_share >= _HUM_SHARE / 2 else _BURST_DEPTH
    # The harmonics of a slow knock may fall on the line frequency by chance.
    alone = _MOST_RIVAL / (bursts.rival + 1e-9)
    return min(bursts.depth / least, bursts.clarity / _BURST_CLARITY, alone)


@lru_cache(maxsize=4)
def _windows(length: int) -> Array:
    return np.array([[np.hanning(length)], [tukey(length, TAPER)]], np.float32)
