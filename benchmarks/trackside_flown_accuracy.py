"""Real bench recordings flown past simulated microphones, with and without correction."""

from collections import defaultdict
from unittest.mock import patch

import numpy as np
import soxr
from bench_accuracy import by_default, real_trials
from harness import print_table
from trackside_passes import SITES, diagnose, share

import lineside
from lineside.bearing.trackside.axle import Microphones
from lineside.bearing.trackside.scene import Conditions, Playback, Train, record_pass

SPEED_KMH = 100
TAKES = 3
SCENES = {"alone": (1, -100), "in a wagon, as loud as a wheel": (4, 0)}


def as_recorded(microphones, trajectory, start_s, end_s, by=None):
    """In place of `Microphones.follow`: the plain mean of the channels."""
    first, last = (max(round(time * microphones.sample_rate), 0) for time in (start_s, end_s))
    return microphones.signals[:, first:last].mean(axis=0)


def fly(trial, site, n_axles, rolling_db, rng):
    """The wheel is given the size at which the train's speed turns it at the bench's."""
    wheel_m = SPEED_KMH / 3.6 / (np.pi * trial.rpm / 60)
    layout = site.model_copy(update={"wheel_diameter_m": wheel_m, "geometry": trial.geometry})
    conditions = Conditions(speed_kmh=rng.choice([-1, 1]) * SPEED_KMH, rolling_db=rolling_db)
    bench, axle = trial.recording, n_axles // 3
    sound = Playback(soxr.resample(bench.samples[0], bench.sample_rate, conditions.sample_rate))
    train = Train.freight(n_axles, wheel_m, rng)
    samples, pulses = record_pass(layout, train, {(axle, ""): sound}, conditions, rng)
    recording = lineside.Recording(samples, conditions.sample_rate)
    corrected = diagnose(layout, recording, pulses)[axle]
    with patch.object(Microphones, "follow", as_recorded):
        return corrected.label, diagnose(layout, recording, pulses)[axle].label


def main():
    trials = [trial for trial in real_trials() if by_default(trial) == trial.label]
    rows = []
    for scene, (n_axles, rolling_db) in SCENES.items():
        for name, site in SITES.items():
            rng, outcomes = np.random.default_rng(1), defaultdict(list)
            for trial in trials * TAKES:
                corrected, raw = fly(trial, site, n_axles, rolling_db, rng)
                if trial.label == "healthy":
                    outcomes["healthy"].append(corrected == "healthy")
                    outcomes["alarm"].append(corrected not in ("healthy", None))
                else:
                    outcomes["corrected"].append(corrected == trial.label)
                    outcomes["raw"].append(raw == trial.label)
                    outcomes["wrong"].append(corrected not in (trial.label, "healthy", None))
                    outcomes["missed"].append(corrected == "healthy")
            columns = ("corrected", "raw", "wrong", "missed", "healthy", "alarm")
            rows.append([scene, name, *(share(outcomes[column]) for column in columns)])
    header = ["Bearing", "Site", "Faults right", "Without correction", "Another label"]
    header += ["Faults `no_fault`", "Healthy right", "False alarm"]
    print_table(header, rows, name="trackside-flown")


if __name__ == "__main__":
    main()
