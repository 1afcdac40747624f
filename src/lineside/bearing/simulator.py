"""Labelled bench recordings of bearings that differ from one another."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import fft

from lineside.bearing.geometry import Geometry
from lineside.bearing.options import BearingSimulateOptions
from lineside.bearing.synthesis import Resonance, blows, ring, shaped_noise
from lineside.dsp.statistics import unit_rms
from lineside.io.recordings import write_sound
from lineside.recording import Array, Recording

LABELS = ("healthy", "outer", "inner", "roller", "cage", "combined")


@dataclass(frozen=True)
class SimulatedBearing:
    """What stays the same in every recording of one bearing."""

    geometry: Geometry
    defects: dict[str, Resonance]
    housing: tuple[Resonance, ...]
    noise_slope: float
    slip: float
    snr_db: float

    @classmethod
    def draw(
        cls,
        label: str,
        geometry: Geometry,
        sample_rate: float,
        snr_db: float,
        rng: np.random.Generator,
    ) -> "SimulatedBearing":
        """A bearing in the state `label`, with resonances of its own."""
        top = min(7000, 0.4 * sample_rate)

        def resonance() -> Resonance:
            return Resonance(rng.uniform(0.35 * top, top), rng.uniform(8, 20))

        parts = {"healthy": [], "combined": ["outer", "inner"]}.get(label, [label])
        return cls(
            geometry,
            defects={part: resonance() for part in parts},
            housing=tuple(resonance() for _ in range(3)),
            noise_slope=rng.uniform(0.2, 1),
            slip=rng.uniform(0.003, 0.015),
            snr_db=snr_db,
        )

    def record(
        self, rpm: float, seconds: float, sample_rate: float, rng: np.random.Generator
    ) -> Array:
        """One recording, with a peak of 0.5. The speed wanders a little about `rpm`."""
        n_samples = round(seconds * sample_rate)
        time = np.arange(n_samples) / sample_rate
        wander = 1 + 0.002 * np.sin(2 * np.pi * (rng.uniform(0.05, 0.3) * time + rng.random()))
        turns = np.cumsum(wander) * rpm / 60 / sample_rate

        hz = fft.rfftfreq(n_samples, 1 / sample_rate)
        peaks = sum(3 / np.hypot(1, 2 * q * (hz / centre - 1)) for centre, q in self.housing)
        samples = shaped_noise((1 + hz / 500) ** -self.noise_slope * (1 + peaks), n_samples, rng)
        shaft = sum(np.sin(2 * np.pi * (k * turns + rng.random())) / k for k in range(1, 6))
        samples += rng.uniform(0.2, 1) * unit_rms(np.asarray(shaft))
        samples += rng.uniform(0, 0.5) * np.sin(2 * np.pi * 50 * time)

        for part, resonance in self.defects.items():
            at_turns, strengths = blows(part, self.geometry, turns[-1], rng, slip=self.slip)
            at = np.interp(at_turns, turns, time)
            fault = ring(at, strengths, resonance, n_samples, sample_rate)
            samples += 10 ** (self.snr_db / 20) * fault
        return 0.5 * samples / np.abs(samples).max()


def simulate(folder: Path, options: BearingSimulateOptions) -> list[dict[str, object]]:
    """Write a sub-folder of recordings for each label, and return the manifest's rows."""
    if options.scene != "bench":
        from lineside.bearing.trackside.simulator import simulate_passes, simulate_trains

        return (simulate_trains if options.scene == "train" else simulate_passes)(folder, options)
    rows: list[dict[str, object]] = []
    rate = options.sample_rate
    for kind, label in enumerate(LABELS):
        (folder / label).mkdir()
        for number in range(1, options.units + 1):
            rng = np.random.default_rng([options.seed, kind, number])
            snr_db = options.snr_db + rng.uniform(-5, 5)
            bearing = SimulatedBearing.draw(label, options.geometry, rate, snr_db, rng)
            unit = f"sim{options.seed}-{label}-{number}"
            for take in range(1, options.recordings + 1):
                rpm = options.rpm * rng.uniform(0.85, 1.15)
                name = f"{label}/{unit}_{take}.wav"
                samples = bearing.record(rpm, options.seconds, rate, rng)
                write_sound(folder / name, Recording(samples, rate, simulated=True))
                rows.append(
                    {
                        "file": name,
                        "label": label,
                        "unit": unit,
                        "rpm": round(rpm * rng.uniform(0.99, 1.01), 1),
                        "speed_tolerance_pct": 2,
                        "geometry": str(options.geometry),
                    }
                )
    return rows
