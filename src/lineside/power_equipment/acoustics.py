"""The sound of a transformer and its switchgear, from the physics of each defect."""

from dataclasses import dataclass

import numpy as np

from lineside.dsp import fft
from lineside.recording import Array

_POINTS_A_CYCLE = 256
_HARMONICS = 64


@dataclass(frozen=True)
class Ambience:
    """What a site adds to every sound: its background noise, an echo and its microphone."""

    noise_db: float
    noise_slope: float
    low_cut_hz: float
    tilt: float
    echo_s: float

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Ambience":
        """A site of its own."""
        return cls(
            noise_db=rng.uniform(-24, -12),
            noise_slope=rng.uniform(0.4, 1.1),
            low_cut_hz=rng.uniform(40, 140),
            tilt=rng.uniform(-0.3, 0.3),
            echo_s=rng.uniform(0.002, 0.012),
        )

    def response(self, hz: Array, rng: np.random.Generator) -> Array:
        """The complex gain from the unit to the file. The echo depends on where one stands."""
        echo = 1 + 0.25 * np.exp(-2j * np.pi * hz * self.echo_s * rng.uniform(0.8, 1.2))
        return echo * hz / np.hypot(hz, self.low_cut_hz) * (1 + hz / 500) ** self.tilt


@dataclass(frozen=True)
class Transformer:
    """What stays the same in every sound of one unit.

    Attributes
    ----------
    saturation
        How far the core's strain departs from the square of the flux.
    winding
        The windings' hum at rated current, against the core's.
    modes_hz
        The tank's resonances.
    """

    line_hz: float
    saturation: float
    winding: float
    modes_hz: tuple[float, ...]
    fan_hz: float
    discharge_hz: float
    discharge_phase: float

    @classmethod
    def draw(cls, line_hz: float, rng: np.random.Generator) -> "Transformer":
        """A unit of its own."""
        return cls(
            line_hz,
            saturation=rng.uniform(0.8, 1.6),
            winding=rng.uniform(0.8, 1.3),
            modes_hz=tuple(rng.uniform([180, 450, 1000], [450, 1000, 2500])),
            fan_hz=rng.uniform(11, 23),
            discharge_hz=rng.uniform(2500, 6000),
            discharge_phase=rng.uniform(0.08, 0.2),
        )

    def record(
        self,
        label: str,
        severity: float,
        site: Ambience,
        seconds: float,
        sample_rate: float,
        rng: np.random.Generator,
    ) -> Array:
        """One recording at an unknown gain. `severity` runs from 0 (healthy) to 1."""
        n = round(seconds * sample_rate)
        time = np.arange(n) / sample_rate
        hz = fft.rfftfreq(n, 1 / sample_rate)
        cycles = (self.line_hz + rng.normal(0, 0.03)) * time + rng.random()

        def coloured(samples: Array, gain: Array) -> Array:
            shaped = fft.irfft(fft.rfft(samples) * gain, n)
            return shaped / (shaped.std() or 1.0)

        samples = self._hum(label, severity, cycles, sample_rate, rng)
        blades = 1 + 0.15 * np.sin(2 * np.pi * 4 * self.fan_hz * time)
        samples += 0.06 * blades * coloured(rng.standard_normal(n), _peak(hz, 500, 0.7))
        if label == "discharge":
            centre = min(self.discharge_hz, 0.35 * sample_rate)
            pulses = self._discharges(cycles, sample_rate, rng)
            samples += 0.45 * severity * coloured(pulses, _peak(hz, centre, 1.5))
        elif label == "mechanical":  # a fan that strikes its guard once a turn
            turns = np.cumsum(rng.normal(1, 0.02, int(seconds * self.fan_hz) + 2)) - rng.random()
            at = (turns / self.fan_hz * sample_rate).astype(int)
            blows = np.bincount(at.clip(0), rng.lognormal(0, 0.3, len(at)), n)[:n]
            samples += 0.6 * severity * coloured(blows, _peak(hz, self.modes_hz[-1], 12))
        level = 10 ** ((site.noise_db + rng.uniform(-3, 3)) / 20)
        samples += level * coloured(rng.standard_normal(n), (1 + hz / 100) ** -site.noise_slope)
        heard = coloured(samples, site.response(hz, rng))
        return rng.uniform(0.2, 0.8) * heard / np.abs(heard).max()

    def _hum(
        self,
        label: str,
        severity: float,
        cycles: Array,
        sample_rate: float,
        rng: np.random.Generator,
    ) -> Array:
        """The core and windings, scaled so that a healthy core alone has a power of 1."""
        angle = 2 * np.pi * np.arange(_POINTS_A_CYCLE) / _POINTS_A_CYCLE
        order = np.arange(1, _HARMONICS + 1)
        hz = order * self.line_hz
        # A tank radiates higher harmonics better, and those near its modes best.
        tank = hz / np.hypot(hz, 400) * (1 + 0.6 * sum(_peak(hz, f, 4) for f in self.modes_hz))
        tank = tank * (hz < 0.45 * sample_rate)

        def radiated(force: Array) -> Array:
            return fft.rfft(force)[order] * tank

        def magnetostriction(flux: Array) -> Array:
            return flux**2 + self.saturation * flux**8

        flux = rng.uniform(0.97, 1.03) * np.sin(angle)
        healthy = np.linalg.norm(radiated(magnetostriction(flux)))
        # Direct current shifts the flux, so that one half cycle saturates: odd harmonics.
        bias = 0.16 * severity if label == "dc_bias" else rng.uniform(0, 0.01)
        lines = radiated(magnetostriction(flux + bias)) / healthy
        if label == "loose_core":  # the sheets clap together as the force passes their clamping
            claps = radiated(np.diff(1.0 * (flux**2 > rng.uniform(0.5, 0.8)), append=0).clip(0))
            claps *= np.exp(-hz / 1500)
            lines += 1.1 * severity * claps / np.linalg.norm(claps)
        # The force on the windings goes with the square of the current.
        current = 1 + 0.9 * severity if label == "overload" else rng.uniform(0.3, 0.9)
        lines[1] += self.winding * current**2 * np.exp(1j * (np.angle(lines[1]) + 0.6))
        cycle = fft.irfft(np.append(0, lines), 8 * _POINTS_A_CYCLE, norm="forward") / np.sqrt(2)
        return np.interp(cycles, np.arange(len(cycle)) / len(cycle), cycle, period=1)

    def _discharges(self, cycles: Array, sample_rate: float, rng: np.random.Generator) -> Array:
        """Pulses at random while the voltage rises in each half cycle, more of them in one half."""
        from_peak = (cycles - self.discharge_phase + 0.25) % 0.5 - 0.25
        rate_hz = 2500 * np.exp(-0.5 * (from_peak / 0.05) ** 2) * np.where(cycles % 1 < 0.5, 1, 0.6)
        struck = rng.random(len(cycles)) < rate_hz / sample_rate
        return struck * rng.lognormal(0, 0.5, len(cycles)) * rng.choice([-1, 1], len(cycles))


def _peak(hz: Array, centre_hz: float, q: float) -> Array:
    """The complex gain of a resonance, 1 at its centre."""
    ratio = hz / centre_hz
    return 1j * ratio / (q * (1 - ratio**2) + 1j * ratio)
