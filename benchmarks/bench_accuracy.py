"""How often the default names the right part of a bench bearing, beside the textbook method."""

import csv
from collections import Counter
from typing import NamedTuple

import numpy as np
import soxr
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
OUTCOMES = ["right", "wrong part", "unknown", "missed", "false alarm", "healthy unknown"]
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


def finding_of(trial: Trial):
    (finding,) = lineside.bearing.diagnose(
        trial.recording,
        rpm=trial.rpm,
        geometry=trial.geometry,
        speed_tolerance_pct=100 * trial.tolerance,
    )
    return finding


def by_default(trial: Trial) -> str:
    return finding_of(trial).label or "unknown"


def by_textbook(trial: Trial, method=textbook) -> str:
    samples, rate = trial.recording.samples[0], trial.recording.sample_rate
    return method(samples, rate, trial.geometry.orders, trial.rpm, trial.tolerance)


def judged(trial: Trial, alarm: float):
    samples, rate = trial.recording.samples[0], trial.recording.sample_rate
    return judge(samples, rate, trial.geometry, trial.rpm, trial.tolerance, alarm=alarm)


def tally(trials, said) -> list[int]:
    def outcome(truth: str, label: str) -> str:
        if truth == "healthy":
            return {"healthy": "", "unknown": "healthy unknown"}.get(label, "false alarm")
        return {"healthy": "missed", "unknown": "unknown", truth: "right"}.get(label, "wrong part")

    counts = Counter(outcome(t.label, label) for t, label in zip(trials, said, strict=True))
    return [counts[name] for name in OUTCOMES]


def with_alarm_from_other_rigs(trials: list[Trial]) -> list[str]:
    healthy = [(t.rig, ALARM * judged(t, ALARM).level) for t in trials if t.label == "healthy"]
    alarms = {rig: MARGIN * max(s for other, s in healthy if other != rig) for rig in RIGS}
    return [judged(trial, alarms[trial.rig]).label or "unknown" for trial in trials]


def cut(trial: Trial, turns: int) -> Trial:
    samples, rate = trial.recording.samples, trial.recording.sample_rate
    kept = samples[:, : int(turns * 60 / trial.rpm * rate)]
    return trial._replace(recording=lineside.Recording(kept, rate))


def resampled(trial: Trial, rate: int) -> Trial:
    samples = soxr.resample(trial.recording.samples[0], trial.recording.sample_rate, rate)
    return trial._replace(recording=lineside.Recording(samples, rate))


def noise_table() -> None:
    rows = []
    for kind in KINDS:
        trials = [made_trial(100 * KINDS.index(kind) + i, "healthy", kind) for i in range(100)]
        *_, alarms, unknown = tally(trials, map(by_default, trials))
        rows.append([kind, alarms, unknown, tally(trials, map(by_textbook, trials))[-2]])
    header = ["Simulated noise, 100 each", "fault", "unknown", "textbook: fault"]
    print_table(header, rows, name="bench-noise")


def simulated_table() -> None:
    rows = []
    for snr_db in 0, -5, -10, -15, -20:
        trials = [made_trial(1000 + i, LABELS[1 + i % 5], snr_db=snr_db) for i in range(100)]
        found = [finding_of(trial) for trial in trials]
        first = tally(trials, (finding.candidates[0].label for finding in found))[0]
        peer = tally(trials, (by_textbook(trial, kurtogram) for trial in trials))
        ours = tally(trials, (finding.label or "unknown" for finding in found))
        rows.append([f"{snr_db} dB", *ours[:4], first, peer[3]])
    header = ["Simulated faults, 100 each", *OUTCOMES[:4], "first candidate right"]
    print_table([*header, "kurtogram: missed"], rows, name="bench-simulated")


def real_table() -> None:
    trials = list(real_trials())
    said = [by_default(trial) for trial in trials]
    rows = [
        ["default", *tally(trials, said)],
        ["textbook", *tally(trials, map(by_textbook, trials))],
        ["fast kurtogram", *tally(trials, (by_textbook(trial, kurtogram) for trial in trials))],
        ["default, alarm from the other rigs", *tally(trials, with_alarm_from_other_rigs(trials))],
    ]
    for rig in RIGS:
        chosen = [(t, label) for t, label in zip(trials, said, strict=True) if t.rig == rig]
        rows.append([f"`{rig}` alone", *tally(*zip(*chosen, strict=True))])
    for name, changed in {
        "first 40 turns": [cut(trial, 40) for trial in trials],
        "first 12 turns": [cut(trial, 12) for trial in trials],
        "resampled to 10 kHz": [resampled(trial, 10_000) for trial in trials],
    }.items():
        rows.append([name, *tally(changed, map(by_default, changed))])
    found = [t for t, label in zip(trials, said, strict=True) if label == t.label != "healthy"]
    for speed in 0.8, 1.2:
        off = [by_default(trial._replace(rpm=speed * trial.rpm)) for trial in found]
        rows.append([f"faults found, speed x {speed}", *tally(found, off)[:4], "", ""])
    print_table(["Real recordings", *OUTCOMES], rows, name="bench-real")


def foreign_table() -> None:
    rows = []
    for kind in "clock_tick", "helicopter", "chainsaw":
        folder = data_folder() / "sound" / "esc10" / kind
        found = lineside.bearing.diagnose(folder, rpm=1200, bearing="6205", jobs=1)
        verdicts = Counter(finding.verdict for finding in found)
        rows.append([f"`{kind}`", len(found), verdicts["fault"], verdicts["unknown"]])
    print_table(["Real sounds", "recordings", "fault", "unknown"], rows, name="bench-foreign")


if __name__ == "__main__":
    noise_table()
    simulated_table()
    real_table()
    foreign_table()
