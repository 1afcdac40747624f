"""Labelled readings, histories, waveforms and shunt-current curves of sections that differ."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from lineside.errors import InputError, UsageError
from lineside.io.recordings import write_sound
from lineside.recording import Array, Recording
from lineside.track_circuit.channels import INDEX, MONITORED, NAMES, SIX
from lineside.track_circuit.description import describe, write_section
from lineside.track_circuit.fsk import CARRIERS_HZ, CODES, modulate
from lineside.track_circuit.installed import Condition, Installed, random_section
from lineside.track_circuit.options import TrackCircuitSimulateOptions
from lineside.track_circuit.section import NOMINAL_CARRIERS_HZ, Section
from lineside.track_circuit.states import (
    CAPACITOR,
    HEALTHY,
    LABELS,
    PLACED,
    POOR_SHUNT,
    STATES,
    TRAIN,
    in_state,
    weather,
)

_CHANNEL_SETS = {"six": SIX, "monitoring": MONITORED, "all": NAMES[:-2]}
_REFERENCE_READINGS = 30
_HISTORY_FAULTS = ("F13", "F8", "F18", "broken_rail", "poor_shunt", "F3", "F16")
_MOST_TIMED_READINGS = 1_000_000
_START = np.datetime64("2027-01-04T00:00:00", "ms")
_HEADWAY_S = 900


def simulate(folder: Path, options: TrackCircuitSimulateOptions) -> list[dict[str, object]]:
    """Write each section's file, its healthy reference and its data; return the manifest's rows."""
    rows: list[dict[str, object]] = []
    design = _design(options)
    for number in range(options.sections):
        rng = np.random.default_rng([options.seed, number])
        section = design or random_section(rng, NOMINAL_CARRIERS_HZ[(number + 2) % 4])
        installed = Installed.build(section, options.tolerance_pct / 100, rng)
        unit = f"sim{options.seed}-{number + 1}"
        scene = _Scene(folder, unit, number, installed, options, rng)
        shared = {"unit": unit, "section": f"{unit}.toml"}
        write_section(folder / shared["section"], section)
        if options.scene != "curves":
            shared["reference"] = scene.reference()
        rows += [row | shared for row in getattr(scene, options.scene)()]
    return rows


def history(
    installed: Installed, label: str, time_s: Array, noise: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Readings through a shower and a train every quarter of an hour, with a fault from halfway.

    Returns
    -------
    values, faulty
        Shapes ``(n, n_channels)`` and ``(n,)``. For a poor shunt, only its train is faulty.
    """
    span, main_km = time_s[-1], installed.parts["main_km"]
    shower = np.exp(-(((time_s / span - rng.uniform(0.15, 0.85)) / 0.12) ** 2))
    ballast = weather(rng.uniform(0.6, 1) * (1 - shower))
    since = (time_s + rng.uniform(0.3, 0.7) * _HEADWAY_S) % _HEADWAY_S
    front_km = since * rng.uniform(80, 160) / 3600
    occupied = (front_km < main_km + 0.3) & (time_s - since < span - 120)
    fault = installed.draw(label, 1, rng)
    faulty = (time_s >= span / 2) & (label != HEALTHY)
    shunt_ohm = np.full(len(time_s), rng.uniform(0.02, 0.06))
    if label == POOR_SHUNT:
        faulty = occupied & (time_s - since >= span / 2)
        shunt_ohm[faulty] = fault.size

    values = np.empty((len(time_s), len(NAMES)))
    for is_faulty, has_train in np.ndindex(2, 2):
        rows = (faulty == is_faulty) & (occupied == has_train)
        state = label if is_faulty and label != POOR_SHUNT else HEALTHY
        parts = installed.under(Condition(state, fault.size, fault.at_km, ballast[rows]))
        if has_train and "break_ohm" not in parts:
            parts = in_state(parts, TRAIN, shunt_ohm[rows], front_km[rows])
        exact = installed.read(parts, 0, rng)
        values[rows] = exact * (1 + noise * rng.standard_normal((rows.sum(), len(NAMES))))
    return values, faulty


class _Scene:
    """Writes one section's files. Each scene yields their rows of the manifest."""

    def __init__(
        self,
        folder: Path,
        unit: str,
        number: int,
        installed: Installed,
        options: TrackCircuitSimulateOptions,
        rng: np.random.Generator,
    ) -> None:
        self.folder, self.unit, self.number = folder, unit, number
        self.installed, self.options, self.rng = installed, options, rng
        usual = 5 if options.scene == "curves" else 0.1 if options.fixed_severity else 1
        self.noise = (usual if options.noise_pct is None else options.noise_pct) / 100
        self.channels = _CHANNEL_SETS[options.channels]

    def reference(self) -> str:
        healthy = self.installed.draw(HEALTHY, _REFERENCE_READINGS, self.rng)
        return self._write(f"{self.unit}-healthy.csv", self._columns(self._read(healthy)))

    def readings(self) -> Iterator[dict[str, Any]]:
        drawn = [self._draw(label, self.options.readings or 10) for label in self._labels(LABELS)]
        values = np.concatenate([self._read(condition) for condition in drawn])
        truths = [self._truth(condition) for condition in drawn]
        truth = {name: np.concatenate([one[name] for one in truths]) for name in truths[0]}
        yield {"file": self._write(f"{self.unit}.csv", self._columns(values) | truth)}

    def history(self) -> Iterator[dict[str, Any]]:
        options, labels = self.options, self._labels(_HISTORY_FAULTS)
        if not 2 <= options.hours * 3600 / options.interval_s <= _MOST_TIMED_READINGS:
            raise UsageError("--hours and --interval-s must give from 2 to 1,000,000 readings.")
        time_s = np.arange(0, options.hours * 3600, options.interval_s)
        label = labels[self.number % len(labels)]
        values, faulty = history(self.installed, label, time_s, self.noise, self.rng)
        time = _START + np.round(1000 * time_s).astype("timedelta64[ms]")
        columns = {"time": time, **self._columns(values), "label": np.where(faulty, label, HEALTHY)}
        yield {"file": self._write(f"{self.unit}.csv", columns)}

    def waveforms(self) -> Iterator[dict[str, Any]]:
        options, rng, hz = self.options, self.rng, self.installed.section.carrier_hz
        n_samples = round(options.seconds * options.sample_rate)
        carrier = min(rng.permutation(CARRIERS_HZ), key=lambda one: round(abs(one - hz) / 3))
        for name, condition in self._takes(LABELS, "wav"):
            rms = self._read(condition)[0, [INDEX[channel] for channel in self.channels], None]
            low_hz, phase = rng.choice(list(CODES)), rng.uniform(0, 2 * np.pi, rms.shape)
            wave = modulate(carrier, low_hz, n_samples, options.sample_rate, rng.random(), phase)
            wave += 10 ** (-options.snr_db / 20) * rng.standard_normal(wave.shape)
            recording = Recording(rms * wave, options.sample_rate, simulated=True)
            write_sound(self.folder / name, recording)
            yield {
                "file": name,
                "label": condition.label,
                "channels": ",".join(self.channels),
                "true_carrier_hz": float(carrier),
                "true_low_frequency_hz": float(low_hz),
            }

    def curves(self) -> Iterator[dict[str, Any]]:
        position = np.linspace(0, self.installed.section.main_m, 200)
        for name, condition in self._takes((HEALTHY, CAPACITOR), "csv"):
            if condition.label in PLACED[1:]:
                raise UsageError("--states for curves must be among F1 to F20.")
            current = self.installed.shunt_current(condition, position)
            current *= 1 + self.noise * self.rng.standard_normal(len(position))
            self._write(name, {"position_m": position, "current_a": current})
            at_m = self._truth(condition)["true_position_m"][0]
            place = {} if np.isnan(at_m) else {"true_position_m": round(float(at_m), 1)}
            yield {"file": name, "label": condition.label, **place}

    def _labels(self, usual: tuple[str, ...]) -> list[str]:
        known = {label.lower(): label for label in STATES if label != TRAIN}
        if not self.installed.section.capacitors:
            del known[CAPACITOR.lower()]
        if not self.options.states:
            return [label for label in usual if label.lower() in known]
        wanted = self.options.states.lower().replace(",", " ").split()
        if not wanted or set(wanted) - known.keys():
            raise UsageError(f"--states must be among {', '.join(known.values())}.")
        return [known[label] for label in dict.fromkeys(wanted)]

    def _draw(self, label: str, n: int) -> Condition:
        return self.installed.draw(label, n, None if self.options.fixed_severity else self.rng)

    def _takes(self, usual: tuple[str, ...], suffix: str) -> Iterator[tuple[str, Condition]]:
        for label in self._labels(usual):
            (self.folder / label).mkdir(exist_ok=True)
            for take in range(1, (self.options.readings or 1) + 1):
                yield f"{label}/{self.unit}_{take}.{suffix}", self._draw(label, 1)

    def _read(self, condition: Condition) -> Array:
        return self.installed.read(self.installed.under(condition), self.noise, self.rng)

    def _truth(self, condition: Condition) -> dict[str, Array]:
        section, at_m = self.installed.section, 1000 * condition.at_km
        if condition.label == CAPACITOR:
            at_m = section.capacitor_m(at_m // (section.main_m / section.capacitors) + 1)
        return {
            "label": np.full(len(at_m), condition.label),
            "true_size": condition.size,
            "true_position_m": np.where(condition.label in PLACED, at_m, np.nan),
            "true_ballast_ohm_km": condition.ballast,
        }

    def _columns(self, values: Array) -> dict[str, Array]:
        return {name: values[:, INDEX[name]] for name in self.channels}

    def _write(self, name: str, columns: Mapping[str, Array]) -> str:
        frame = pl.DataFrame(dict(columns), nan_to_null=True)
        frame = frame.with_columns(pl.col(pl.Float64).round_sig_figs(6))
        frame = frame.with_columns(unit=pl.lit(self.unit), simulated=1)
        frame.write_csv(self.folder / name, datetime_format="%Y-%m-%d %H:%M:%S%.f")
        return name


def _design(options: TrackCircuitSimulateOptions) -> Section | None:
    try:
        return describe(options.section).section(None)
    except InputError as error:
        raise UsageError(str(error)) from None
