from dataclasses import replace

import pytest
import toy
from toy import train, warnings, write_bells, write_manifest

from lineside import LinesideError, Recording, UsageError, load_model
from lineside.learn.model_file import read_model_file, write_model_file
from lineside.workflow.diagnose import diagnose
from lineside.workflow.gather import gather


def findings(inputs, model, asset=toy.ASSET, **options):
    return list(diagnose(asset, gather(asset, inputs, options), model=model, jobs=1))


def bell(pitch, **options):
    return Recording(toy.ring(pitch, 1000), 4000, **options)


def test_a_saved_model_gives_the_same_findings_alone_or_in_a_batch(bell_manifest, tmp_path):
    path = tmp_path / "bell.model"
    model = train(bell_manifest, out=path, method_settings={"strength": 5})
    bells = [bell(100), bell(200), bell(300)]
    together = [finding.to_dict() for finding in findings(bells, model)]
    assert together == [findings(one, path)[0].to_dict() for one in bells]
    assert [(f["verdict"], f["label"], f["method"]) for f in together] == [
        ("no_fault", "healthy", "linear"),
        ("fault", "cracked", "linear"),
        ("fault", "loose", "linear"),
    ]
    assert together[0]["severity"] < 0.5 <= together[1]["severity"] < 0.8
    assert load_model(path).to_dict() == model.to_dict()
    assert load_model(path).learner.settings.strength == 5


def test_the_file_records_the_training_but_no_path_or_unit_and_is_reproducible(bell_manifest):
    first, second = (bell_manifest.with_name(name) for name in "ab")
    for path in first, second:
        train(bell_manifest, out=path, seed=3)
    assert first.read_bytes() == second.read_bytes()
    training = load_model(first).training
    assert training["labels"] == {"cracked": 8, "healthy": 8, "loose": 8}
    assert (training["split"], training["n_units"], training["score"]["accuracy"]) == (
        "group",
        12,
        1,
    )
    for private in bell_manifest.parent.name, "healthy-0-1":
        assert private.encode() not in first.read_bytes()


def test_probabilities_are_calibrated_only_with_units(bell_manifest, tmp_path):
    folders = write_bells(tmp_path / "folders") and tmp_path / "folders"
    model = train(folders)
    assert "uncalibrated" in warnings(model.evaluation)
    assert (model.training["score"], findings(bell(200), model)[0].calibrated) == (None, False)
    for model in train(bell_manifest), train(folders, split="file"):
        assert model.calibrated
        assert findings(bell(200), model)[0].calibrated


def test_calibration_removes_confidence_that_unseen_units_do_not_bear_out(tmp_path):
    rows = write_bells(tmp_path, pitches=dict.fromkeys(toy.PITCHES, 100), seed=1)
    manifest = write_manifest(tmp_path / "m.csv", rows)
    model = train(manifest, method_settings={"strength": 1e4})
    assert {(f.verdict, f.reason) for f in findings(manifest, model)} == {("unknown", "uncertain")}
    assert "no better than always naming the commonest" in warnings(model.evaluation)


def test_a_model_that_only_learnt_that_faults_are_rare_gives_no_all_clear(tmp_path):
    rows = write_bells(tmp_path, units=30, takes=1, pitches={"healthy": 100})
    for row in rows[::6]:
        row["label"] = "cracked"
    manifest = write_manifest(tmp_path / "m.csv", rows)
    model = train(manifest, method_settings={"strength": 1e-3}, out=tmp_path / "model")
    assert "takes 100% of held-out faults for healthy" in warnings(model.evaluation)
    found = findings(manifest, tmp_path / "model")
    assert {(f.verdict, f.reason) for f in found} == {("unknown", "blind_model")}


def test_a_sound_unlike_the_training_data_is_unknown_but_has_candidates(bell_manifest):
    (finding,) = findings(bell(20), train(bell_manifest))
    assert (finding.verdict, finding.reason, finding.label) == ("unknown", "unfamiliar", None)
    assert (finding.candidates[0].label, finding.severity) == ("healthy", 0.5)


def test_a_model_of_simulation_alone_never_clears_a_real_recording(bells, bell_manifest, tmp_path):
    rows = [row | {"simulated": 1} for row in write_bells(tmp_path, seed=1)]
    train(write_manifest(tmp_path / "m.csv", rows), out=tmp_path / "model")
    model = load_model(tmp_path / "model")
    assert model.simulated
    found = findings([bell(100), bell(100, simulated=True), bell(200)], model)
    assert [(f.verdict, f.calibrated) for f in found] == [
        ("unknown", False),
        ("no_fault", True),
        ("fault", False),
    ]
    assert all("only on simulated data" in str(finding.warnings[-1]) for finding in found)
    assert toy.evaluate(bell_manifest, model=model)["linear"].abstention_rate >= 1 / 3
    mixed = train(write_manifest(tmp_path / "m.csv", rows + bells))
    assert findings(bell(100), mixed)[0].verdict == "no_fault"


def test_the_rows_kept_for_testing_are_not_learnt(bells, tmp_path):
    rows = [row | {"split": "test" if row["unit"].endswith("3") else ""} for row in bells]
    manifest = write_manifest(tmp_path / "m.csv", rows)
    model = train(manifest)
    evaluation = toy.evaluate(manifest, model=model)
    assert (model.training["n_cases"], evaluation["linear"].n_scored) == (18, 6)
    assert "leak" not in warnings(evaluation)


def test_a_method_that_needs_no_labels_adapts_to_unlabelled_data(bells, tmp_path):
    files = write_bells(tmp_path, pitches={"usual": 160})
    rows = [{"file": row["file"]} for row in files]
    path = tmp_path / "site.model"
    train(write_manifest(tmp_path / "m.csv", rows), method="default", healthy_hz=100, out=path)
    assert load_model(path).method == "by-ear"
    assert findings(bell(160), None, healthy_hz=100)[0].verdict == "unknown"
    assert findings(bell(160), path, healthy_hz=100)[0].verdict == "no_fault"


def test_what_cannot_be_trained_is_refused(bells, bell_manifest, tmp_path):
    for method in "nearest", "all":
        with pytest.raises(UsageError, match="can be saved: default or linear"):
            train(bell_manifest, method=method)
    with pytest.raises(UsageError, match="at least two labels"):
        train(write_manifest(tmp_path / "m.csv", bells[:8]))
    with pytest.raises(LinesideError, match=r"None of the inputs can be used.\nabsent.wav"):
        train(write_manifest(tmp_path / "m.csv", [{"file": "absent.wav", "label": "loose"}]))


def test_nothing_is_written_over_without_force_and_an_input_never(bell_manifest, tmp_path):
    path = tmp_path / "model"
    path.write_text("precious")
    with pytest.raises(UsageError, match="--force"):
        train(bell_manifest, out=path)
    assert path.read_text() == "precious"
    train(bell_manifest, out=path, force=True)
    assert load_model(path).asset == "bell"
    with pytest.raises(UsageError, match="one of the inputs"):
        train(bell_manifest, out=bell_manifest, force=True)


def test_a_model_for_another_asset_is_refused(bell_manifest, tmp_path):
    trained = train(bell_manifest, out=tmp_path / "model")
    for model in trained, tmp_path / "model":
        with pytest.raises(UsageError, match="for the asset 'bell', not for gong"):
            findings(bell(100), model, replace(toy.ASSET, name="gong"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"method": "collections:Counter"}, "cannot load the method 'collections:Counter'"),
        ({"method": "default"}, "cannot load the method 'default'"),
        ({"asset": "gong"}, "model: The asset must be one of"),
        ({"method_version": 3}, "version 3 .* Upgrade lineside"),
        ({"state": {}}, "not a complete model"),
    ],
)
def test_a_sound_file_that_this_version_cannot_use_is_refused(bell_manifest, change, message):
    path = bell_manifest.with_name("model")
    train(bell_manifest, out=path)
    write_model_file(path, read_model_file(path) | change)
    with pytest.raises(UsageError, match=message):
        load_model(path)


def test_the_state_of_an_earlier_version_is_migrated(bell_manifest, monkeypatch):
    path = bell_manifest.with_name("model")
    trained = train(bell_manifest, out=path)
    content = read_model_file(path)
    write_model_file(path, content | {"method_version": 1, "state": {"v1": content["state"]}})
    monkeypatch.setattr(toy.Linear, "migrated", lambda state, version: state[f"v{version}"])
    assert load_model(path).learner.classes == trained.learner.classes
