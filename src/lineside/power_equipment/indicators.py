"""A sound's physical indicators, as numbers for people and as features for a classifier."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lineside.dsp.frames import stretches
from lineside.dsp.statistics import median, quantile
from lineside.evidence import Curves, Evidence, Mark, Measurement, Series
from lineside.message import Message
from lineside.power_equipment.mains import (
    EVEN,
    HIGH,
    N_HARMONICS,
    N_PHASES,
    ODD,
    Bursts,
    Hum,
    find_bursts,
    find_hums,
)
from lineside.recording import Array

_HUM_SHARE = 0.1
_BURST_CLARITY = 40.0
_BURST_DEPTH = 0.18
# Whatever hums also shakes its fans and panels, which modulates their noise a little.
_BURST_DEPTH_WITH_HUM = 0.4
_MOST_RIVAL = 0.55
_KNOCK_CLARITY = 30.0
_SECONDS_AT_ONCE = 8


@dataclass(frozen=True, eq=False)
class Indicators:
    """The hum and the bursts of each second of one sound."""

    hums: tuple[Hum, ...]
    bursts: tuple[Bursts, ...]

    @classmethod
    def of(cls, samples: Array, sample_rate: float) -> "Indicators":
        """Analyse float32 `samples` of shape ``(n_samples,)``, with a peak near 1."""
        seconds, _ = stretches(samples, min(round(sample_rate), len(samples)))
        batches = [
            seconds[i : i + _SECONDS_AT_ONCE] for i in range(0, len(seconds), _SECONDS_AT_ONCE)
        ]
        return cls(
            tuple(hum for batch in batches for hum in find_hums(batch, sample_rate)),
            tuple(bursts for batch in batches for bursts in find_bursts(batch, sample_rate)),
        )

    @cached_property
    def harmonics(self) -> Array:
        """Each harmonic's usual share of the sound's power, shape ``(N_HARMONICS,)``."""
        return median(np.array([hum.clear for hum in self.hums]).T)

    @cached_property
    def hums_steadily(self) -> bool:
        """Whether harmonics of one line frequency hold a fair share of the sound throughout."""
        hz = np.array([hum.line_hz for hum in self.hums])
        steady = quantile(hz, 0.75) - quantile(hz, 0.25) < 0.3
        series = np.count_nonzero(self.harmonics) > 1 and self.harmonics[EVEN][:2].any()
        return bool(steady and series and self.harmonics[1:].sum() >= _HUM_SHARE)

    @cached_property
    def discharge(self) -> Array:
        """For each second, its bursts against the least that count as discharge."""
        return np.array([_discharge(*one) for one in zip(self.hums, self.bursts, strict=True)])

    @property
    def plainest(self) -> Bursts:
        """The second that is most like discharge."""
        return self.bursts[self.discharge.argmax()]

    @cached_property
    def line_hz(self) -> float | None:
        """The line frequency, if either the hum or the bursts show it."""
        if self.hums_steadily:
            return self._typical_hum.line_hz
        return self.plainest.line_hz if self.discharge.max() >= 1 else None

    @cached_property
    def odd_to_even(self) -> float:
        """The power of the odd harmonics over that of the even ones."""
        return float(self.harmonics[ODD].sum() / (self.harmonics[EVEN].sum() or 1))

    @cached_property
    def high_share(self) -> float:
        """The share of the hum's power in harmonics from the twelfth up."""
        return float(self.harmonics[HIGH].sum() / (self.harmonics[1:].sum() or 1))

    @cached_property
    def knocking(self) -> float:
        """The usual depth of a clear rhythm slower than the mains; 0 if there is none."""
        depths = [one.knock_depth * (one.knock_clarity > _KNOCK_CLARITY) for one in self.bursts]
        return float(median(np.array(depths)))

    @cached_property
    def ringing_db(self) -> float | None:
        """How much the bursts ring. None without any, or beside a hum, whose lines would pass."""
        struck = [self.bursts[second] for second in np.flatnonzero(self.discharge >= 1)]
        if not struck or self.harmonics.sum() >= _HUM_SHARE / 2:
            return None
        return float(median(np.array([one.ringing_db for one in struck])))

    def evidence(self) -> tuple[Evidence, ...]:
        """The indicators, the marked spectrum and the phase-resolved pattern."""
        hum_power = self.harmonics[1:].sum()

        def of_hum(name: str, title: Message, value: float, unit: str = "") -> Measurement:
            return Measurement(name, title, value if self.hums_steadily else None, unit)

        return (
            Measurement("line_frequency", Message("Line frequency"), self.line_hz, "Hz"),
            Measurement("hum_share", Message("Hum's share of the sound"), 100 * hum_power, "%"),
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
                100 * self.harmonics[1] / (hum_power or 1),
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

    @property
    def _typical_hum(self) -> Hum:
        return sorted(self.hums, key=lambda hum: hum.line_hz)[len(self.hums) // 2]

    def _spectrum(self) -> Curves:
        power: Any = sum(hum.spectrum for hum in self.hums)
        # From 0 up, so that thinning the curve keeps its peaks.
        level = 10 * np.log10(np.maximum(power / (power.max() or 1), 1e-8)) + 80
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
            (Series(np.arange(len(level)) * self.hums[0].step_hz, level),),
            marks,
        )

    def _pattern(self) -> Curves:
        bursts = self.plainest
        amplitude = np.sqrt(bursts.pattern)
        phase = np.arange(N_PHASES) * 360 / N_PHASES
        return Curves(
            "discharge_pattern",
            Message(
                "Phase-resolved pattern, {low:.0f} to {high:.0f} Hz",
                low=bursts.band_hz[0],
                high=bursts.band_hz[1],
            ),
            Message("Phase of the line cycle, degrees (the loudest is put at 90)"),
            Message("Relative amplitude"),
            (
                Series(np.tile(phase, len(amplitude)), amplitude.ravel(), Message("Cycles"), True),
                Series(phase, amplitude.mean(axis=0), Message("Mean")),
            ),
        )


def _discharge(hum: Hum, bursts: Bursts) -> float:
    least = _BURST_DEPTH_WITH_HUM if hum.clear.sum() >= _HUM_SHARE / 2 else _BURST_DEPTH
    # The harmonics of a slow knock may fall on the line frequency by chance.
    alone = _MOST_RIVAL / (bursts.rival + 1e-9)
    return min(bursts.depth / least, bursts.clarity / _BURST_CLARITY, alone)
