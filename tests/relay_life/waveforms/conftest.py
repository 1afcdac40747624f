from dataclasses import dataclass

import numpy as np
import pytest

from lineside import Recording


@dataclass(frozen=True)
class Rig:
    """A relay drawn with straight lines and exponentials: not the product's simulator."""

    rate: float = 200_000
    seconds: float = 0.1
    on: float = 0.005
    pickup: float = 0.012
    flights: tuple = ((0.2e-3, 0.6e-3), (0.9e-3, 1.1e-3), (1.3e-3, 1.4e-3))
    overtravel: float = 0.003
    off: float = 0.06
    release: float = 0.008
    arc: float = 0.0015
    arc_shape: str = "ramp"
    arc_v: float = 14.0
    coil_v: float = 24.0
    suppressor: str = "none"
    load_v: float = 24.0
    load_a: float = 5.0
    ohm: float = 0.05
    makes: bool = True
    breaks: bool = True
    noise: float = 0.002
    seed: int = 0

    def _arc(self, since):
        share = since / (self.arc or 1)
        volts = self.arc_v + 0.2 * self.load_v * share
        shapes = {"ramp": 0.6 * (1 - share), "flat": 0.5 + 0 * share, "decay": np.exp(-4 * share)}
        return volts, self.load_a * shapes[self.arc_shape]

    def _coil_after(self, since):
        return self.coil_v * np.asarray(
            {
                "none": 0 * since,
                "diode": -0.03 + 0 * since,
                "flyback": -4 * np.exp(-since / 0.003),
                "capacitor": np.exp(-since / 0.006),
            }[self.suppressor]
        )

    def signals(self):
        t = np.arange(round(self.seconds * self.rate)) / self.rate
        touch, part = self.on + self.pickup, self.off + self.release
        seat, after = touch + self.overtravel, (t - self.off).clip(0)
        coil_v = np.where(t < self.off, self.coil_v * (t >= self.on), self._coil_after(after))
        dip = np.exp(-np.abs(t - seat) / np.where(t < seat, 0.15, 0.2) / self.pickup)
        coil_a = -0.1 * np.expm1(-(t - self.on).clip(0) / (0.6 * self.pickup)) * (1 - 0.35 * dip)
        coil_a *= np.exp(-after / (0.5 * self.release))
        closed = (t >= touch) & ((t < part) | (not self.breaks)) & self.makes
        for start, end in self.flights:
            closed &= (t < touch + start) | (t >= touch + end)
        volts = np.where(closed, self.ohm * self.load_a, self.load_v)
        amperes = closed * self.load_a
        if self.makes and self.breaks:
            burning = (t >= part) & (t < part + self.arc)
            volts[burning], amperes[burning] = self._arc(t[burning] - part)
        full = np.c_[[self.coil_v, 0.1, self.load_v, self.load_a]]
        noise = np.random.default_rng(self.seed).standard_normal((4, len(t)))
        samples = np.stack([coil_v, coil_a, volts, amperes]) + self.noise * full * noise
        names = ("coil_voltage", "coil_current", "contact_voltage", "contact_current")
        return dict(zip(names, samples, strict=True))

    def recording(self, *without):
        return self.record({k: v for k, v in self.signals().items() if k not in without})

    def record(self, signals):
        return Recording(np.stack(list(signals.values())), self.rate, list(signals))

    def truth(self):
        volts, amperes = self._arc((np.arange(1000) + 0.5) / 1000 * self.arc)
        return {
            "contact_resistance_ohm": self.ohm,
            "pickup_time_ms": 1000 * self.pickup,
            "bounce_time_ms": 1000 * self.flights[-1][1] if self.flights else 0,
            "overtravel_time_ms": 1000 * self.overtravel,
            "release_time_ms": 1000 * self.release,
            "arc_energy_j": np.mean(volts * amperes) * self.arc,
            "arc_time_ms": 1000 * self.arc,
            "release_voltage_v": float(self._coil_after(np.array(self.release))),
        }

    def check(self, row, *empty):
        """Times within 2 samples or 1%, the rest within 3%; `empty` ones have a reason."""
        for name, true in self.truth().items():
            if name in empty:
                assert row[name] is None, name
                assert name in row["notes"]
            elif name.endswith("_ms"):
                assert row[name] == pytest.approx(true, rel=0.01, abs=2001 / self.rate), name
            else:
                floor = 0.01 * self.coil_v if name == "release_voltage_v" else 1e-9
                assert row[name] == pytest.approx(true, rel=0.03, abs=floor), name


@pytest.fixture(scope="session")
def rig():
    return Rig
