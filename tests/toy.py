"""A toy asset: bells, whose pitch tells their state. A second tone marks each bell as itself."""

import csv
from dataclasses import replace
from typing import ClassVar

import numpy as np
import soundfile
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from lineside.asset import Asset, Learner
from lineside.errors import InputError
from lineside.evidence import Curves, Series
from lineside.finding import Assessment, Candidate
from lineside.io.recordings import read_recording
from lineside.message import Message
from lineside.options import Options, RecordingOptions, SimulateOptions
from lineside.workflow.classifier import Classifier, Features
from lineside.workflow.reproduction import Exhibit, Reproduction, Step, beside_paper
from lineside.workflow.verbs import Verbs

PITCHES = {"healthy": 100, "cracked": 200, "loose": 300}
SEGMENTS = 5


def ring(pitch, mark=700, rate=4000, seed=0):
    time = np.arange(rate * SEGMENTS // 2) / rate
    tones = np.sin(2 * np.pi * pitch * time) + np.sin(2 * np.pi * mark * time)
    return 0.3 * tones + np.random.default_rng(seed).normal(0, 0.02, len(time))


def write_manifest(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        sheet = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)))
        sheet.writeheader()
        sheet.writerows(rows)
    return path


def write_bells(folder, *, units=4, takes=2, pitches=PITCHES, rates=None, seed=0):
    """Write a sub-folder for each label, and return the rows of a manifest."""
    rng = np.random.default_rng(seed)
    marks = iter(rng.permutation(np.linspace(600, 1400, units * len(pitches))))
    rows = []
    for label, pitch in pitches.items():
        (folder / label).mkdir(parents=True, exist_ok=True)
        rate = (rates or {}).get(label, 4000)
        for number in range(units):
            unit, mark = f"{label}-{seed}-{number}", next(marks)
            for take in range(takes):
                name = f"{label}/{unit}_{take}.wav"
                samples = ring(pitch + rng.uniform(-4, 4), mark, rate, rng.integers(2**31))
                soundfile.write(folder / name, samples, rate)
                rows.append({"file": name, "label": label, "unit": unit})
    return rows


class BellOptions(RecordingOptions):
    healthy_hz: float | None = None

    def missing(self):
        return [] if self.healthy_hz else ["Give --healthy-hz."]


def cases(case):
    """One case for each channel. The label column may list a label for each."""
    recording = read_recording(case.data)
    several = len(recording.samples) > 1
    labels = (case.label or "").split("|")
    for index, samples in enumerate(recording.samples):
        data = type(recording)(samples, recording.sample_rate)
        own = {"item": index + 1, "label": labels[index] or None} if several else {}
        yield replace(case, data=data, **own)


def tones(case):
    """The pitch and the mark of each half second."""
    samples, rate = case.data.samples[0], int(case.data.sample_rate)
    if not samples.any():
        raise InputError("silent", Message("It is silent."))
    spectra = np.abs(np.fft.rfft(samples.reshape(-1, rate // 2)))
    return 2.0 * np.column_stack([spectra[:, :250].argmax(1), 250 + spectra[:, 250:].argmax(1)])


class ByEar(Learner):
    """Needs no training. A fit learns how far off the usual bell is, without labels."""

    name, version, supervised, saveable = "by-ear", 1, False, True
    offset = 0.0
    batches: ClassVar[list] = []

    def prepare(self, case):
        return tones(case)[:, 0].mean() - case.options.healthy_hz

    def fit(self, examples, healthy):
        self.offset = np.median([example.prepared for example in examples])

    def state(self):
        return {"offset": self.offset}

    def restore(self, state):
        self.offset = state["offset"]

    def assess(self, prepared):
        self.batches.append(len(prepared))
        return [self.judge(100 + off - self.offset) for off in prepared]

    def judge(self, pitch):
        order = sorted(PITCHES, key=lambda label: abs(PITCHES[label] - pitch))
        verdict = "no_fault" if order[0] == "healthy" else "fault"
        return Assessment(
            verdict=verdict if abs(PITCHES[order[0]] - pitch) < 25 else "unknown",
            reason="pitch",
            summary=Message("Heard."),
            advice=Message("Listen."),
            label=order[0],
            candidates=tuple(map(Candidate, order, (0.7, 0.2, 0.1))),
        )


class PitchSettings(Options):
    strength: float = 1.0
    rate_hz: float | None = None


class Linear(Classifier):
    name, version, saveable = "linear", 2, True
    Settings = PitchSettings
    prepared: ClassVar[list] = []

    def adapt(self, sample_rates):
        if getattr(self.settings, "rate_hz", 0) is None:
            self.settings = self.settings.model_copy(update={"rate_hz": min(sample_rates)})

    def preparation(self):
        return "tones"

    def prepare(self, case):
        self.prepared.append(case.source)
        return Features(tones(case) / [100, 1000])

    def build(self):
        return LogisticRegression(C=self.settings.strength)

    def history(self):
        search = Series(np.arange(3), np.array([0.5, 0.8, 0.9]))
        return (Curves("search", Message("The search"), Message("x"), Message("y"), (search,)),)

    def state(self):
        fitted = {key: getattr(self.estimator, key) for key in ("coef_", "intercept_", "classes_")}
        return super().state() | {"estimator": fitted}

    def restore(self, state):
        super().restore(state)
        self.estimator = self.build()
        vars(self.estimator).update(state["estimator"])


class Nearest(Linear):
    name, saveable, Settings = "nearest", False, Options

    def build(self):
        return KNeighborsClassifier(1)


def reproduction(full):
    def simulate(workshop):
        rows = write_bells(workshop.folder, units=5 if full else 3, seed=workshop.seed)
        write_manifest(workshop.folder / "bells.csv", [row | {"simulated": 1} for row in rows])
        return ()

    def figure(workshop):
        data = workshop.folder / "bells.csv"
        result = workshop.evaluate(data, methods=["linear"], split="group")["linear"]
        evidence = (result.embedding, result.confusion_table())
        return [Exhibit("Figure 3", Message("The bells"), evidence, Message("Seen {n}.", n=2))]

    def table(workshop):
        data = workshop.folder / "bells.csv"
        evaluation = workshop.evaluate(data, methods=["linear", "nearest"], split="paper")
        compared = beside_paper(evaluation, {"linear": 0.9722})
        return [Exhibit("Table 6", Message("Comparison"), (compared,))]

    steps = [Step("simulate", simulate), Step("figure", figure), Step("table", table)]
    return Reproduction("On bells", Message("{n} bells a label.", n=5 if full else 3), steps)


ASSET = Asset(
    name="bell",
    options=BellOptions,
    simulate_options=SimulateOptions,
    cases="toy:cases",
    simulator="",
    methods={"default": "toy:ByEar", "linear": "toy:Linear", "nearest": "toy:Nearest"},
    demo={},
    features="toy:Linear",
    reproduction="toy:reproduction",
)


def train(data, **options):
    return Verbs(ASSET).train(data, **{"method": "linear", "jobs": 1} | options)


def evaluate(data, **options):
    return Verbs(ASSET).evaluate(data, **{"jobs": 1} | options)


def warnings(evaluation):
    return "\n".join(map(str, evaluation.warnings))
