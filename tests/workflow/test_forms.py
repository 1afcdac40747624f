"""Augmented cases are only trained on, distorted ones only tested on; healthy ones can train."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
import pytest
import toy

from lineside import Recording, UsageError, registry
from lineside.asset import Distortion
from lineside.message import Message
from lineside.workflow.classifier import Features
from lineside.workflow.model import load_model
from lineside.workflow.options import EvaluateOptions
from lineside.workflow.verbs import Verbs


class Marked(toy.Linear):
    """Augmenting sets the second feature to -1."""

    seen: ClassVar[dict] = {}

    def augment(self, case, prepared):
        return Features(prepared.rows * [1, 0] - [0, 1])

    def fit(self, examples, healthy):
        self.seen["fit"] = np.concatenate([example.prepared.rows for example in examples])
        super().fit(examples, healthy)

    def assess(self, prepared):
        self.seen["assess"] = np.concatenate([case.rows for case in prepared])
        return super().assess(prepared)


class Detuning(EvaluateOptions):
    detune: bool = False


def detuning(options):
    def crack(case):
        return replace(case, data=Recording(toy.ring(200), 4000))

    return Distortion(Message("Detuned."), crack) if options.detune else None


@pytest.fixture
def verbs(monkeypatch):
    monkeypatch.setattr(toy, "Marked", Marked, raising=False)
    monkeypatch.setattr(toy, "detuning", detuning, raising=False)
    asset = replace(
        toy.ASSET,
        methods={"default": "toy:Marked"},
        evaluate_options=Detuning,
        distortion="toy:detuning",
        healthy_method="toy:ByEar",
    )
    monkeypatch.setattr(toy, "ASSET", asset)
    monkeypatch.setitem(registry.ASSETS, "bell", registry.Listing("toy:ASSET", ""))
    return Verbs(asset)


def manifest(folder, **options):
    return toy.write_manifest(folder / "manifest.csv", toy.write_bells(folder, **options))


@pytest.mark.parametrize("split", ["group", "paper"])
def test_each_form_keeps_to_its_side(verbs, tmp_path, split):
    evaluation = verbs.evaluate(manifest(tmp_path), split=split, detune=True, jobs=1)
    assert set(Marked.seen["fit"][:, 1]) == {-1}
    assert set(Marked.seen["fit"][:, 0].round()) == {1, 2, 3}
    assert np.unique(Marked.seen["assess"], axis=0).tolist() == [[2, 0.7]]
    assert evaluation.results[0].accuracy == pytest.approx(1 / 3)
    assert str(evaluation.protocol).endswith("Detuned.")


def test_healthy_examples_alone_train_a_model_that_loads(verbs, tmp_path):
    data = manifest(tmp_path, pitches={"normal": 130})
    verbs.train(data, out=tmp_path / "model", healthy_hz=100, jobs=1)
    model = load_model(tmp_path / "model")
    assert model.method == "by-ear"
    assert model.learner.offset == pytest.approx(30, abs=4)


def test_one_label_is_not_assumed_to_be_healthy(verbs, tmp_path):
    data = manifest(tmp_path, pitches={"cracked": 200})
    with pytest.raises(UsageError, match="--healthy-label 'cracked'"):
        verbs.train(data, healthy_hz=100, jobs=1)
    assert verbs.train(data, healthy_label="cracked", healthy_hz=100, jobs=1).method == "by-ear"
