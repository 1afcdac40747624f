"""How often the default names the right part of a bench bearing, beside the textbook method."""

import csv
from collections import Counter
from typing import NamedTuple

import numpy as np
from bench_noise import KINDS, noise
from harness import data_folder, print_table
from peers.envelope import textbook
from peers.kurtogram import kurtogram

import lineside
from lineside.bearing import Geometry
from lineside.bearing.bench.judge import ALARM, judge
from lineside.bearing.catalogue import look_up
from lineside.bearing.simulator import LABELS, SimulatedBearing

RIGS = {"cwru": "6205", "hit_sm": "6205", "fstf_sound": "6004"}
GEOMETRIES = [look_up("6205"), look_up("6203"), Geometry(21, 23, 180.5, 9), Geometry(14, 32, 190)]
OUTCOMES = ["right", "wrong part", "unknown", "missed", "false alarm"]
# The shipped alarm is this many times the strongest fault line of any healthy recording.
MARGIN = 1.65


class Trial(NamedTuple):
    rig: str
    label: str
    recording: lineside.Recording
    geometry: Geometry
    rpm: float
    tolerance: float


def real_trials():
    """The single-fault and healthy recordings of the three public rigs."""
    for rig, bearing in RIGS.items():
        folder = data_folder() / "bearing" / rig
        for row in csv.DictReader((folder / "manifest.csv").read_text().splitlines()):
            if row["label"] in ("healthy", "outer", "inner", "roller"):
                recording = lineside.read_recording(
                    folder / row["file"],
                    channel=row["channel"] or None,
                    sample_rate=float(row["sample_rate"]),
                )
                tolerance = 0.1 if row.get("rpm_is_nominal") == "1" else 0.02
                rpm = float(row["rpm"])
                yield Trial(rig, row["label"], recording, look_up(bearing), rpm, tolerance)


def made_trial(seed: int, label: str, kind: str | None = None, snr_db: float = 0) -> Trial:
    rng = np.random.default_rng([7, seed])
    geometry, rpm = GEOMETRIES[rng.integers(4)], rng.uniform(550, 2000)
    seconds, rate = rng.choice([1, 2, 4]), rng.choice([12_000, 25_600, 48_000])
    tolerance = rng.choice([0.02, 0.1])
    if kind:
        samples = noise(kind, rpm, seconds, rate, rng)
    else:
        bearing = SimulatedBearing.draw(label, geometry, rate, snr_db, rng)
        samples = bearing.record(rpm * rng.uniform(0.99, 1.01), seconds, rate, rng)
    return Trial("", label, lineside.Recording(samples, rate), geometry, rpm, tolerance)


def by_default(trial: Trial, speed: float = 1.0) -> str:
    (finding,) = lineside.bearing.diagnose(
        trial.recording,
        rpm=trial.rpm * speed,
        geometry=trial.geometry,
        speed_tolerance_pct=100 * trial.tolerance,
    )
    return finding.label or "unknown"


def by_textbook(trial: Trial, method=textbook) -> str:
    samples, rate = trial.recording.samples[0], trial.recording.sample_rate
    return method(samples, rate, trial.geometry.orders, trial.rpm, trial.tolerance)


def judged(trial: Trial, alarm: float):
    samples, rate = trial.recording.samples[0], trial.recording.sample_rate
    return judge(samples, rate, trial.geometry, trial.rpm, trial.tolerance, alarm=alarm)


def tally(trials, said) -> list[int]:
    def outcome(truth: str, label: str) -> str:
        if truth == "healthy":
            return "false alarm" if label not in ("healthy", "unknown") else ""
        return {"healthy": "missed", "unknown": "unknown", truth: "right"}.get(label, "wrong part")

    counts = Counter(outcome(t.label, label) for t, label in zip(trials, said, strict=True))
    return [counts[name] for name in OUTCOMES]


def with_alarm_from_other_rigs(trials: list[Trial]) -> list[str]:
    healthy = [(t.rig, ALARM * judged(t, ALARM).level) for t in trials if t.label == "healthy"]
    alarms = {rig: MARGIN * max(s for other, s in healthy if other != rig) for rig in RIGS}
    print("Alarm from the other two rigs:", {rig: round(a, 3) for rig, a in alarms.items()}, "\n")
    judgements = [judged(trial, alarms[trial.rig]) for trial in trials]
    return [judgement.label or "unknown" for judgement in judgements]


def main() -> None:
    rows = []
    for kind in KINDS:
        trials = [made_trial(100 * KINDS.index(kind) + i, "healthy", kind) for i in range(100)]
        said = [by_default(trial) for trial in trials]
        alarms = [tally(trials, labels)[-1] for labels in (said, map(by_textbook, trials))]
        rows.append([kind, len(trials), alarms[0], said.count("unknown"), alarms[1]])
    print_table(["Simulated noise", "recordings", "fault", "unknown", "textbook: fault"], rows)

    rows = []
    for snr_db in 0, -5, -10, -15, -20:
        trials = [made_trial(1000 + i, LABELS[1 + i % 5], snr_db=snr_db) for i in range(100)]
        rows.append([f"{snr_db} dB", *tally(trials, map(by_default, trials))[:-1]])
    print_table(["Simulated faults, 100 each", *OUTCOMES[:-1]], rows)

    trials = list(real_trials())
    said = [by_default(trial) for trial in trials]
    rows = [
        ["default", *tally(trials, said)],
        ["default, alarm from the other rigs", *tally(trials, with_alarm_from_other_rigs(trials))],
        ["textbook", *tally(trials, map(by_textbook, trials))],
        ["fast kurtogram", *tally(trials, (by_textbook(trial, kurtogram) for trial in trials))],
    ]
    for rig in RIGS:
        chosen = [(t, label) for t, label in zip(trials, said, strict=True) if t.rig == rig]
        rows.append([f"default, {rig} alone", *tally(*zip(*chosen, strict=True))])
    found = [t for t, label in zip(trials, said, strict=True) if label == t.label != "healthy"]
    for speed in 0.8, 1.2:
        off = [by_default(trial, speed) for trial in found]
        rows.append([f"default, faults found, speed x {speed}", *tally(found, off)])
    print_table(["Real recordings", *OUTCOMES], rows)


if __name__ == "__main__":
    main()
