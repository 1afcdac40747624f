import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import lineside
from lineside import Recording, track_circuit
from lineside.track_circuit.fsk import modulate
from lineside.track_circuit.paper import reproduction
from lineside.track_circuit.paper.images import Voltages, wavelet_image

QUICK = {"pretraining_epochs": 2, "epochs": 60, "population": 10, "generations": 4}
SET_UP = {"sections": 1, "fixed_severity": True}


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    return track_circuit.simulate(tmp_path_factory.mktemp("fixed"), readings=15, **SET_UP)


@pytest.fixture(scope="module")
def table(manifest):
    return manifest.with_name("sim0-1.csv")


@pytest.fixture(scope="module")
def model(table):
    return track_circuit.train(table, method="paper", method_settings=QUICK, jobs=1)


def test_it_tells_the_twenty_fixed_states_apart(table):
    methods = ["paper", "dbn", LinearDiscriminantAnalysis()]
    scores = track_circuit.evaluate(
        table, method=methods, method_settings=QUICK, split="paper", jobs=1
    )
    assert scores["paper"].accuracy >= 0.98 > scores["dbn"].accuracy
    assert scores["paper"].false_alarm_rate == 0
    assert scores["LinearDiscriminantAnalysis"].accuracy >= 0.98
    assert {"fine_tuning", "search"} <= {item.name for item in scores["paper"].history}


def test_a_saved_model_gives_the_same_findings_in_words(model, table, tmp_path):
    model.save(tmp_path / "paper.model")
    loaded = lineside.load_model(tmp_path / "paper.model")
    findings = track_circuit.diagnose(table, model=loaded)
    assert [f.to_dict() for f in findings] == [
        f.to_dict() for f in track_circuit.diagnose(table, model=model)
    ]
    assert [w.shape for w in loaded.learner.network.weights] == [(784, 128), (128, 64), (64, 20)]
    verdicts = {finding.label: finding for finding in findings}
    assert verdicts["F1"].verdict == "no_fault"
    assert verdicts["F13"].verdict == "fault"
    assert "capacitor" in str(verdicts["F13"].summary)


def test_a_model_trained_on_tables_reads_waveforms(model, tmp_path):
    waves = track_circuit.simulate(tmp_path, scene="waveforms", states="F3,F8,F12,F18", **SET_UP)
    findings = track_circuit.diagnose(waves, model=model, jobs=1)
    assert [finding.candidates[0].label for finding in findings] == ["F3", "F8", "F12", "F18"]


def test_a_reading_stands_for_the_image_of_steady_tones():
    volts = np.array([104, 30, 2, 1.1, 11, 1.3])
    tones = volts[:, None] * np.sqrt(2) * np.cos(2 * np.pi * 2300 / 8000 * np.arange(8000))
    assert Voltages(volts).image == pytest.approx(wavelet_image(tones, 8000, 2300), abs=1e-3)


def test_a_clipped_recording_is_not_classified(model):
    samples = np.full((6, 1), 20) * modulate(2301.4, 18.0, 4000, 8000)
    (finding,) = track_circuit.diagnose(Recording(samples.clip(-20, 20), 8000), model=model)
    assert finding.reason == "clipped"


def test_a_saved_model_reads_tables_with_numpy_alone(model, table, tmp_path):
    model.save(path := tmp_path / "paper.model")
    code = "import sys; from lineside.track_circuit import diagnose as d; "
    code += "print(d(sys.argv[1], model=sys.argv[2])[0].method, *sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", code, table, path], text=True).split()
    assert output[0] == "paper"
    assert not {"numba", "scipy", "sklearn", "torch"} & set(output)


def test_another_section_is_unfamiliar(model, tmp_path):
    other = track_circuit.simulate(tmp_path, readings=1, seed=5, **SET_UP)
    assert {f.reason for f in track_circuit.diagnose(other, model=model)} == {"unfamiliar"}


def test_a_missing_voltage_is_named(model, table, tmp_path):
    pl.read_csv(table).drop("M3").head(2).write_csv(tmp_path / "five.csv")
    finding = track_circuit.diagnose(tmp_path / "five.csv", model=model)[0]
    assert (finding.verdict, finding.reason) == ("cannot_assess", "missing_channel")
    assert "lacks M3" in str(finding.advice)


def test_reproduce_gives_the_papers_tables_and_figures(monkeypatch, tmp_path):
    settings = {"pretraining_epochs": 1, "epochs": 5}
    monkeypatch.setattr(reproduction, "REDUCED", reproduction.Size(3, 2, 1, settings))
    exhibits = {e.number: e for e in track_circuit.reproduce(tmp_path, jobs=1).exhibits}
    figures = {f"Figure {number}" for number in (3, 6, 7, 8, 9, 10, 11, 12)}
    assert exhibits.keys() >= {"Table 1", "Table 2", "Table 3", *figures}
    assert all(exhibit.evidence for exhibit in exhibits.values())
    rows = {name: row for name, *row in exhibits["Table 3"].evidence[0].rows}
    assert rows.keys() == {"paper", "dbn", "dbn-no-cwt", "mlp", "cnn", "bp"}
    assert rows["paper"][0] == 99.6
    assert min(rows[name][1] for name in ("paper", "mlp", "cnn", "bp")) > 25
