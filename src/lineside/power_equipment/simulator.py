"""Labelled photos and sounds of units that differ, at sites that differ."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from lineside.io.photos import Photo, write_photo
from lineside.io.recordings import write_sound
from lineside.power_equipment.acoustics import Ambience, Transformer
from lineside.power_equipment.cases import Pair
from lineside.power_equipment.options import PowerEquipmentSimulateOptions
from lineside.power_equipment.scene import Installation, Landscape
from lineside.recording import Recording

# The share of units in which each state can be seen.
_VISIBLE = {
    "healthy": 0.0,
    "discharge": 0.6,
    "mechanical": 0.6,
    "loose_core": 0.0,
    "dc_bias": 0.0,
    "overload": 0.7,
    "line_damage": 1.0,
    "bird_nest": 1.0,
}
_SILENT = ("line_damage", "bird_nest")
LABELS = tuple(_VISIBLE)

# The severity from which an inspection would confirm a defect.
_CONFIRMED = 0.5
_STAGGER_WEEKS = 8
_FIRST_VISIT = datetime(2026, 1, 5, 9)


@dataclass(frozen=True, eq=False)
class SimulatedUnit:
    """A transformer with its line and switchgear, in the state `label`, and the site around it."""

    name: str
    site: str
    label: str
    severity: float
    visible: bool
    transformer: Transformer
    ambience: Ambience
    installation: Installation
    landscape: Landscape

    def observe(
        self,
        rng: np.random.Generator,
        *,
        seconds: float = 2.0,
        sample_rate: float = 16000,
        severity: float | None = None,
    ) -> Pair:
        """One visit. A `severity` from 0 (healthy) to 1 replaces the unit's own."""
        severity = self.severity if severity is None else severity
        label = self.label if severity else "healthy"
        seen = label if self.visible else "healthy"
        return Pair(
            self.installation.photograph(seen, severity, self.landscape, rng),
            self.transformer.record(label, severity, self.ambience, seconds, sample_rate, rng),
            sample_rate,
        )


def draw_units(options: PowerEquipmentSimulateOptions) -> Iterator[SimulatedUnit]:
    """The units of each label, dealt over the sites in turn. Another seed gives other sites."""
    for kind, label in enumerate(LABELS):
        unseen, silent = label != "healthy" and not _VISIBLE[label], label in _SILENT
        if (options.inputs == "photo" and unseen) or (options.inputs == "sound" and silent):
            continue
        for number in range(options.units):
            place = number % options.sites
            rng = np.random.default_rng([options.seed, 0, place])
            ambience, landscape = Ambience.draw(rng), Landscape.draw(rng)
            rng = np.random.default_rng([options.seed, 1, kind, number])
            yield SimulatedUnit(
                name=f"sim{options.seed}-{label}-{number + 1}",
                site=f"sim{options.seed}-site-{place + 1}",
                label=label,
                severity=rng.uniform(_CONFIRMED, 1),
                visible=rng.random() < _VISIBLE[label] or options.inputs == "photo",
                transformer=Transformer.draw(options.line_hz, rng),
                ambience=ambience,
                installation=Installation.draw(landscape, rng),
                landscape=landscape,
            )


def simulate(folder: Path, options: PowerEquipmentSimulateOptions) -> list[dict[str, object]]:
    """Write a sub-folder of pairs for each label, and return the manifest's rows."""
    rows: list[dict[str, object]] = []
    for index, unit in enumerate(draw_units(options)):
        rng = np.random.default_rng([options.seed, 2, index])
        # In a stream, some defects are confirmed before those of other units begin.
        start = _STAGGER_WEEKS * (index % options.units) * (options.scene == "stream")
        onset = rng.uniform(0.15, 0.4)
        for visit in range(options.recordings):
            severity, label = unit.severity, unit.label
            if options.scene == "stream":
                severity = float(np.interp((visit + 1) / options.recordings, [onset, 1], [0, 1]))
                label = label if severity >= _CONFIRMED else "healthy"
            pair = unit.observe(
                rng, seconds=options.seconds, sample_rate=options.sample_rate, severity=severity
            )
            rows.append(
                _write(pair, folder, f"{label}/{unit.name}_{visit + 1}", options.inputs)
                | {
                    "label": label,
                    "unit": unit.name,
                    "site": unit.site,
                    "time": (_FIRST_VISIT + timedelta(weeks=start + visit)).isoformat(),
                }
            )
    return rows


def _write(pair: Pair, folder: Path, stem: str, inputs: str) -> dict[str, object]:
    files: dict[str, object] = {}
    if inputs != "sound" and pair.photo is not None:
        files["photo"] = f"{stem}.jpg"
        write_photo(folder / f"{stem}.jpg", Photo(pair.photo, simulated=True))
    if inputs != "photo" and pair.sound is not None:
        files["sound"] = f"{stem}.wav"
        write_sound(folder / f"{stem}.wav", Recording(pair.sound, pair.sample_rate, simulated=True))
    return files
