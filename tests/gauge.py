"""A toy asset for the history: a .gauge file starts with its severity, and a .csv lists many."""

import csv
import os
import time
from dataclasses import replace
from datetime import datetime

import numpy as np

from lineside.asset import Asset, Learner
from lineside.errors import InputError, UsageError
from lineside.evidence import Measurement, Sound
from lineside.finding import Assessment
from lineside.message import Message
from lineside.options import RecordingOptions, SimulateOptions


class GaugeOptions(RecordingOptions):
    gain: float = 1.0
    pause_s: float = 0.0


def cases(case):
    if case.data.suffix != ".csv":
        yield replace(case, data=case.data.read_text().partition(" ")[0])
        return
    for line, row in enumerate(csv.DictReader(case.data.read_text().splitlines()), start=2):
        yield replace(
            case,
            data=row["reading"],
            item=int(row.get("cycle", line)),
            unit=row.get("name") or case.unit,
            time=datetime.fromisoformat(row["at"]) if "at" in row else case.time,
            columns={name: row[name] for name in ("side", "until") if name in row},
        )


class Reading(Learner):
    name, version, supervised, saveable = "reading", 1, False, True
    offset = 0.0

    def state(self):
        return {"offset": np.array([self.offset])}

    def prepare(self, case):
        time.sleep(case.options.pause_s)
        if case.data == "crash":
            os._exit(1)
        if case.data == "usage":
            raise UsageError("Give more options.")
        if case.data == "odd":
            return None
        if case.data in ("", "bad") or case.options.gain < 0:
            raise InputError("unreadable", Message("It holds no reading."))
        return float(case.data) * case.options.gain

    def assess(self, prepared):
        words = {"reason": "read", "summary": Message("Read."), "advice": Message("Look.")}
        return [
            Assessment(verdict="unknown", **words) if value is None else self.judge(value, words)
            for value in prepared
        ]

    def judge(self, value, words):
        severity = value + self.offset
        noise = np.random.default_rng(int(value * 1e6)).normal(size=4000)
        return Assessment(
            verdict="fault" if severity >= 0.5 else "no_fault",
            label="worn" if severity >= 0.5 else "sound",
            severity=severity,
            evidence=(
                Measurement("reading", Message("Reading"), value),
                Sound("sound", Message("Sound"), noise, 8000),
            ),
            **words,
        )


ASSET = Asset(
    name="gauge",
    options=GaugeOptions,
    simulate_options=SimulateOptions,
    cases="gauge:cases",
    simulator="",
    methods={"default": "gauge:Reading"},
    demo={},
    suffixes={".gauge", ".csv"},
)
