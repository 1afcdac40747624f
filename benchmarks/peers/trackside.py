"""Passing trains: follow each axle by delay and sum in NumPy, then the textbook envelope method."""

import tomllib
from pathlib import Path

import numpy as np
import soundfile

from peers.envelope import orders_of, textbook

REACH_M, SOUND_MS = 6.0, 343.0


def axles(row):
    site = tomllib.loads(Path(row["layout"]).read_text())
    signals, rate = soundfile.read(row["file"], dtype="float32")
    signals, index = signals.T.astype(float), np.arange(len(signals), dtype=float)
    sensor, at_s = np.loadtxt(row["wheels"], delimiter=",", skiprows=1, encoding="utf-8-sig").T
    first_m, last_m = site["wheel_sensors_m"]
    for first_s, last_s in zip(at_s[sensor == 1], at_s[sensor == 2], strict=True):
        speed = (last_m - first_m) / (last_s - first_s)
        time = np.arange(2 ** int(np.log2(2 * REACH_M / abs(speed) * rate) + 0.5)) / rate
        time += (first_s + last_s - time[-1]) / 2
        place = first_m + speed * (time - first_s)
        followed = 0
        for samples, microphone in zip(signals, site["microphones_m"], strict=True):
            heard = time + np.hypot(place - microphone, site["distance_m"]) / SOUND_MS
            followed += np.interp(heard * rate, index, samples)
        rpm = 60 * abs(speed) / (np.pi * site["wheel_diameter_m"])
        yield textbook(followed, rate, orders_of(site["geometry"]), rpm, 0.05)


def diagnose(rows, learnt):
    return [label for row in rows for label in axles(row)]
