"""Labelled passes, in the files that the other verbs read."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lineside.bearing.options import BearingSimulateOptions
from lineside.bearing.trackside.layout import Layout
from lineside.bearing.trackside.scene import Conditions, Defect, Train, record_pass
from lineside.io.output import write_sheet
from lineside.io.recordings import write_sound
from lineside.recording import Array, Recording

WHEEL_M = 0.86
# Eight microphones 8 cm apart, 2 m from the bearings.
SITE = Layout(
    microphones_m=tuple(round(0.08 * index, 2) for index in range(8)),
    distance_m=2.0,
    wheel_sensors_m=(-3.0, 3.0),
    wheel_diameter_m=WHEEL_M,
)
_DEFECTS = ("outer", "inner", "roller", "wheel_flat")
_FAULTY_SHARE = 0.05


def write_layout(path: Path, layout: Layout) -> None:
    """Write the keys of `layout` that were given."""
    lines = []
    for key, value in layout:
        if key in layout.model_fields_set:
            text = list(value) if isinstance(value, tuple) else value
            lines.append(f"{key} = {str(value) if key == 'geometry' else text!r}\n")
    path.write_text("".join(lines), encoding="utf-8")


def write_pulses(path: Path, pulses: Sequence[Array]) -> None:
    """Write each sensor's pulses, in order of time."""
    rows = sorted((time, index + 1) for index, times in enumerate(pulses) for time in times)
    write_sheet(
        path, [{"sensor": sensor, "time_s": round(float(time), 6)} for time, sensor in rows]
    )


def simulate_trains(folder: Path, options: BearingSimulateOptions) -> list[dict[str, object]]:
    """Trains with a few faulty axles, each passing one array there and back."""
    layout = SITE.model_copy(update={"geometry": options.geometry})
    write_layout(folder / "layout.toml", layout)
    rows: list[dict[str, object]] = []
    for number in range(1, options.units + 1):
        rng = np.random.default_rng([options.seed, number])
        train = Train.freight(options.axles, WHEEL_M, rng)
        count = max(round(_FAULTY_SHARE * options.axles), min(len(_DEFECTS), options.axles // 4))
        defects = {
            int(axle): _draw(_DEFECTS[index % len(_DEFECTS)], options, rng)
            for index, axle in enumerate(rng.choice(options.axles, count, replace=False))
        }
        for take in range(1, options.recordings + 1):
            way = 1 if take % 2 else -1
            order = range(options.axles)[::way]
            behind = np.abs(train.behind_m[order] - train.behind_m[order[0]])
            conditions = Conditions(
                speed_kmh=way * options.speed_kmh * rng.uniform(0.95, 1.05),
                acceleration_ms2=rng.uniform(-0.3, 0.3),
                sample_rate=options.sample_rate,
            )
            emitters = {(order.index(axle), ""): defect for axle, defect in defects.items()}
            passing = Train(behind, train.diameters_m[order])
            samples, pulses = record_pass(layout, passing, emitters, conditions, rng)
            name = f"train{number}_{take}"
            files = {
                "file": f"{name}.flac",
                "layout": "layout.toml",
                "wheels": f"{name}_wheels.csv",
                "consist": f"{name}_consist.csv",
            }
            write_sound(
                folder / files["file"], Recording(samples, options.sample_rate, simulated=True)
            )
            write_pulses(folder / files["wheels"], pulses)
            consist = [
                {
                    "axle": place + 1,
                    "unit": f"sim{options.seed}-train{number}-wagon{axle // 4 + 1}-{axle % 4 + 1}",
                    "label": defects[axle].part if axle in defects else "healthy",
                }
                for place, axle in enumerate(order)
            ]
            write_sheet(folder / files["consist"], consist)
            rows.append({**files})
    return rows


def simulate_passes(folder: Path, options: BearingSimulateOptions) -> list[dict[str, object]]:
    """One bearing at a time, on its wheel, passing one microphone again and again."""
    layout = Layout(microphones_m=(0.0,), distance_m=SITE.distance_m)
    rows: list[dict[str, object]] = []
    for kind, label in enumerate(("healthy", *_DEFECTS[:3])):
        (folder / label).mkdir()
        for number in range(1, options.units + 1):
            rng = np.random.default_rng([options.seed, kind, number])
            wheel = Train.freight(1, WHEEL_M, rng)
            emitters = {(0, ""): _draw(label, options, rng)} if kind else {}
            unit = f"sim{options.seed}-{label}-{number}"
            for take in range(1, options.recordings + 1):
                speed = options.speed_kmh * rng.uniform(0.99, 1.01)
                conditions = Conditions(speed_kmh=speed, sample_rate=options.sample_rate)
                samples, _ = record_pass(layout, wheel, emitters, conditions, rng)
                late = rng.integers(samples.shape[1] // 10)
                name = f"{label}/{unit}_{take}.wav"
                recording = Recording(samples[:, late:], options.sample_rate, simulated=True)
                write_sound(folder / name, recording)
                rows.append(
                    {
                        "file": name,
                        "label": label,
                        "unit": unit,
                        "speed_kmh": round(speed, 1),
                        "distance_m": layout.distance_m,
                        "wheel_diameter_m": WHEEL_M,
                        "geometry": str(options.geometry),
                    }
                )
    return rows


def _draw(part: str, options: BearingSimulateOptions, rng: np.random.Generator) -> Defect:
    level_db = options.snr_db + rng.uniform(-5, 5)
    return Defect.draw(part, level_db, options.geometry, options.sample_rate, rng)
