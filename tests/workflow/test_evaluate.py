import json
import shutil

import numpy as np
import pytest
import soundfile
import toy
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from toy import evaluate, warnings, write_bells, write_manifest

from lineside import LinesideError, Recording, UsageError


def test_a_random_split_flatters_what_only_recognises_units(tmp_path):
    rows = write_bells(tmp_path, units=10, pitches=dict.fromkeys(toy.PITCHES, 100))
    manifest = write_manifest(tmp_path / "m.csv", rows)
    leaky = evaluate(manifest, method="nearest", split="paper")
    honest = evaluate(manifest, method="nearest")
    assert (leaky.split, honest.split) == ("paper", "group")
    assert leaky["nearest"].accuracy > 0.95
    assert honest["nearest"].accuracy < 0.55
    assert "paper's protocol" in warnings(leaky)
    assert (leaky["nearest"].scored, leaky["nearest"].n_scored) == ("segments", 60 * 5 // 5)
    assert (honest["nearest"].scored, honest["nearest"].n_scored) == ("cases", 60)


def test_no_fit_sees_the_unit_that_it_is_tested_on(bell_manifest):
    class Spy(ClassifierMixin, BaseEstimator):
        def fit(self, X, y):
            self.marks_ = set(X[:, 1])
            return self

        def predict(self, X):
            overlaps.append(self.marks_ & set(X[:, 1]))
            return np.zeros(len(X), int)

    overlaps = []
    assert evaluate(bell_manifest, method=Spy())["Spy"].accuracy == pytest.approx(1 / 3)
    assert overlaps == [set()] * 24


@pytest.mark.parametrize("method", ["default", "linear"])
def test_data_without_units_is_refused_unless_the_split_allows_for_it(bells, tmp_path, method):
    with pytest.raises(UsageError, match=r"No unit or group .*--split file.*--split paper"):
        evaluate(tmp_path, method=method, healthy_hz=100)
    for options in {"split": "file"}, {"split": "paper"}, {"name_pattern": "{unit}_{}"}:
        assert evaluate(tmp_path, method=method, healthy_hz=100, **options)[method].accuracy == 1


def test_one_row_without_a_unit_is_named(bells, tmp_path):
    bells[3]["unit"] = ""
    with pytest.raises(UsageError, match=f"given for {bells[3]['file']}, so"):
        evaluate(write_manifest(tmp_path / "m.csv", bells), method="linear")


def test_the_scores_of_a_known_outcome(tmp_path):
    pitches = {"healthy": 100, "cracked": 200}
    rows = write_bells(tmp_path, units=5, takes=1, pitches=pitches)
    for index, pitch in {0: 200, 5: 100, 6: 100, 7: 240}.items():
        soundfile.write(tmp_path / rows[index]["file"], toy.ring(pitch, seed=index), 4000)
    manifest = write_manifest(tmp_path / "m.csv", rows[:9])
    (result,) = evaluate(manifest, healthy_hz=100).to_dict()["results"]
    expected = {
        "accuracy": 6 / 9,
        "baseline": 5 / 9,
        "abstention_rate": 1 / 9,
        "missed_fault_rate": 2 / 4,
        "false_alarm_rate": 1 / 5,
        "accuracy_low": 0.3542,
        "accuracy_high": 0.8794,
    }
    assert {key: result[key] for key in expected} == pytest.approx(expected, abs=1e-4)
    assert result["confusion"] == {"labels": ["cracked", "healthy"], "counts": [[2, 2], [1, 4]]}
    assert (result["method"], result["concrete_method"]) == ("default", "by-ear")


def test_all_methods_folds_and_repeats_share_one_preparation(bells, bell_manifest):
    toy.Linear.prepared.clear()
    evaluation = evaluate(bell_manifest, method=["all", SVC()], repeats=2, healthy_hz=100)
    assert [r.method for r in evaluation.results] == ["default", "linear", "nearest", "SVC"]
    assert toy.Linear.prepared == [row["file"] for row in bells]
    assert evaluation["linear"].accuracies == [1, 1]
    assert evaluation.warnings == ()
    json.dumps(evaluation.to_dict(), allow_nan=False)


def test_repeats_are_the_runs_of_consecutive_seeds(tmp_path):
    rows = write_bells(tmp_path, pitches=dict.fromkeys(toy.PITCHES, 100))
    manifest = write_manifest(tmp_path / "m.csv", rows)
    forest = make_pipeline(StandardScaler(), RandomForestClassifier(3))
    singly = [evaluate(manifest, method=forest, seed=s)["Pipeline"].accuracy for s in (4, 5, 6)]
    together = evaluate(manifest, method=forest, seed=4, repeats=3)["Pipeline"]
    assert together.accuracies == pytest.approx(singly)
    assert together.accuracy_std == pytest.approx(np.std(singly, ddof=1))
    assert together.accuracy_std > 0
    assert not hasattr(forest[-1], "estimators_")


def test_other_processes_give_the_same_predictions(bell_manifest):
    one, two = (evaluate(bell_manifest, method="linear", jobs=jobs)["linear"] for jobs in (1, 2))
    assert [p.to_row() for p in one.predictions] == [p.to_row() for p in two.predictions]


def test_a_setting_goes_to_the_methods_that_have_it(bell_manifest):
    methods = ["linear", "nearest"]
    results = evaluate(bell_manifest, method=methods, method_settings={"strength": "3"}).results
    assert [result.settings for result in results] == [{"strength": 3, "rate_hz": 4000}, {}]
    own = evaluate(bell_manifest, method=SVC(), method_settings={"rate-hz": 50})["SVC"]
    assert own.settings["rate_hz"] == 50


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "linear", "method_settings": {"power": 1}}, "--set power: .* are: strength"),
        ({"method": "linear", "method_settings": {"strength": "x"}}, "--set strength cannot be"),
        ({"method": "best"}, "one of default, linear, nearest"),
        ({"method": SVC}, "such as SVC"),
        ({"split": "random"}, "--split cannot be 'random'"),
        ({"split": "manifest"}, "needs a `split` column"),
        ({"healthy_label": "fine"}, "labels are cracked, healthy, loose"),
        ({"labels": ["a"]}, "1 labels were given for 24 inputs"),
        ({"labels": [None] * 24}, "has no labels"),
        ({"method": "linear", "groups": [1] * 24}, "too little data"),
        ({}, "Give --healthy-hz"),
    ],
)
def test_a_wrong_call_is_explained(bell_manifest, options, message):
    with pytest.raises(UsageError, match=message):
        evaluate(bell_manifest, **options)


def test_a_method_that_cannot_run_does_not_stop_the_others(bell_manifest):
    evaluation = evaluate(bell_manifest, method=["all", SVC(C=-1)])
    assert [result.method for result in evaluation.results] == ["linear", "nearest"]
    assert list(evaluation.failed) == ["default", "SVC"]
    with pytest.raises(LinesideError, match=r"SVC failed: .*'C' parameter"):
        evaluate(bell_manifest, method=SVC(C=-1))


def test_the_manifests_split_column_is_followed(bells, tmp_path):
    rows = [row | {"split": "Test" if row["unit"].endswith("3") else "train"} for row in bells]
    manifest = write_manifest(tmp_path / "m.csv", rows)
    evaluation = evaluate(manifest, method=["default", "linear"], healthy_hz=100)
    assert evaluation.split == "manifest"
    for result in evaluation.results:
        assert [p.case.source for p in result.predictions] == [
            row["file"] for row in rows if row["split"] == "Test"
        ]
    assert evaluate(manifest, method="linear", split="group")["linear"].n_scored == 24


def test_a_split_column_that_divides_a_unit_must_be_asked_for(bells, tmp_path):
    rows = [row | {"split": ["train", "test"][i % 2]} for i, row in enumerate(bells)]
    manifest = write_manifest(tmp_path / "m.csv", rows)
    with pytest.raises(UsageError, match="in both training and test"):
        evaluate(manifest, method="linear")
    assert "split leaks" in warnings(evaluate(manifest, method="linear", split="manifest"))


def test_bad_files_are_reported_and_the_rest_are_scored(bells, tmp_path):
    (tmp_path / bells[0]["file"]).write_bytes(b"")
    (tmp_path / bells[8]["file"]).unlink()
    soundfile.write(tmp_path / bells[16]["file"], np.zeros(4000), 2000)
    bells[20]["label"] = ""
    evaluation = evaluate(write_manifest(tmp_path / "m.csv", bells), method="linear")
    assert {s.source for s in evaluation.skipped} == {bells[i]["file"] for i in (0, 8, 16, 20)}
    assert (evaluation["linear"].n_scored, evaluation["linear"].accuracy) == (20, 1)
    assert evaluation["linear"].settings["rate_hz"] == 4000
    assert str(tmp_path) not in json.dumps(evaluation.to_dict())


def test_a_case_that_only_one_method_refuses_counts_against_it(bells, tmp_path):
    rows = [bells[0], *(row | {"healthy_hz": 100} for row in bells[1:])]
    evaluation = evaluate(write_manifest(tmp_path / "m.csv", rows), method=["default", "linear"])
    assert [result.errors for result in evaluation.results] == [1, 0]
    assert evaluation["default"].confusion_table().rows[1] == ("healthy", 0, 7, 0, 1)


def test_the_cases_of_one_input_are_assessed_together_and_scored_by_their_own_labels(tmp_path):
    channels = np.column_stack([toy.ring(pitch) for pitch in (100, 300, 100, 200)])
    soundfile.write(tmp_path / "peal.wav", channels, 4000)
    rows = [{"file": "peal.wav", "label": "healthy|loose||loose"}]
    toy.ByEar.batches.clear()
    evaluation = evaluate(write_manifest(tmp_path / "m.csv", rows), split="file", healthy_hz=100)
    scored = [(p.case.item, p.right) for p in evaluation["default"].predictions]
    assert scored == [(1, True), (2, True), (4, False)]
    assert (toy.ByEar.batches, evaluation.skipped) == ([4], ())


def test_labels_match_in_any_letter_case_and_the_healthy_one_by_any_name(tmp_path):
    rows = write_bells(tmp_path, pitches={"Sound": 100, "Cracked": 200, "bent": 300})
    rows[9]["label"] = "CRACKED"
    manifest = write_manifest(tmp_path / "m.csv", rows)
    assert "--healthy-label" in warnings(evaluate(manifest, healthy_hz=100))
    evaluation = evaluate(manifest, healthy_hz=100, healthy_label="sound")
    assert [score.recall for score in evaluation["default"].classes] == [1, 1, 0]
    assert "does not know the labels bent," in warnings(evaluation)


@pytest.mark.parametrize("word", ["OK", "good", "No_Fault", "0-normal", "fault-free", "正常"])
def test_a_usual_word_for_no_fault_is_not_learnt_as_a_fault(tmp_path, word):
    rows = write_bells(tmp_path, pitches={word: 100, "not ok": 200, "abnormal": 300})
    result = evaluate(write_manifest(tmp_path / "m.csv", rows), healthy_hz=100)["default"]
    assert (result.healthy, result.false_alarm_rate) == (word, 0)


def test_two_words_for_no_fault_are_refused_until_one_is_named(tmp_path):
    rows = write_bells(tmp_path, pitches={"good": 100, "ok": 150, "cracked": 200})
    manifest = write_manifest(tmp_path / "m.csv", rows)
    with pytest.raises(UsageError, match="'good' and 'ok' each seem to mean no fault"):
        evaluate(manifest, healthy_hz=100)
    assert evaluate(manifest, healthy_hz=100, healthy_label="good")["default"].healthy == "good"


def test_recordings_in_memory_take_labels_and_groups():
    pitches = [100, 200] * 4
    recordings = [Recording(toy.ring(p, seed=i), 4000) for i, p in enumerate(pitches)]
    result = evaluate(recordings, method="linear", labels=pitches, groups=range(8))["linear"]
    assert (result.accuracy, result.summary()["n_units"]) == (1, 8)


def test_a_label_for_every_recording_is_refused():
    recordings = [Recording(np.full(4, i), 4000) for i in range(201)]
    with pytest.raises(UsageError, match="201 labels, and the limit is 200"):
        evaluate(recordings, labels=range(201))


def test_what_was_noticed_in_reading_is_passed_on_once(bell_manifest):
    said = warnings(evaluate(bell_manifest, method="linear", name_pattern="{site}+{}"))
    assert said.count("(+19): The file's name does not fit") == 1


def test_a_copy_of_a_file_is_counted_once(bells, tmp_path):
    shutil.copy(tmp_path / bells[0]["file"], tmp_path / "copy.wav")
    rows = [*bells, {"file": "copy.wav", "label": "loose", "unit": "other"}]
    evaluation = evaluate(write_manifest(tmp_path / "m.csv", rows), method="linear")
    assert f"copy.wav = {bells[0]['file']} (labelled differently)" in warnings(evaluation)
    assert evaluation["linear"].n_scored == 24


def test_what_gives_the_label_away_is_named(tmp_path):
    rows = write_bells(tmp_path, rates={"healthy": 8000})
    for index, row in enumerate(rows):
        row |= {"site": "yard" if row["label"] == "loose" else "line", "take": index % 2}
    said = warnings(evaluate(write_manifest(tmp_path / "m.csv", rows), method="linear"))
    assert "sample rate predicts the label (healthy)" in said
    assert "column site predicts the label (loose)" in said
    assert "take" not in said


def test_a_label_with_one_unit_is_always_missed_and_is_named(bells, tmp_path):
    evaluation = evaluate(write_manifest(tmp_path / "m.csv", bells[6:16]), method="linear")
    assert "Too few units to judge: healthy (1)." in warnings(evaluation)
    assert [score.recall for score in evaluation["linear"].classes] == [1, 0]


def test_a_split_that_divides_known_units_is_named_as_a_leak(bell_manifest):
    assert "split leaks" in warnings(evaluate(bell_manifest, method="linear", split="file"))


def test_a_model_is_scored_only_on_units_that_it_has_not_seen(bells, bell_manifest, tmp_path):
    seen = [row for row in bells[::2] if not row["unit"].endswith("3")]
    model = toy.train(write_manifest(tmp_path / "seen.csv", seen))
    evaluation = evaluate(bell_manifest, model=model)
    assert {p.case.unit[-1] for p in evaluation["linear"].predictions} == {"3"}
    assert "18 cases were left out" in warnings(evaluation)
    assert "This score leaks" in warnings(evaluate(tmp_path / "seen.csv", model=model))
    assert evaluate(tmp_path / "loose", model=model, labels=["loose"] * 8)["linear"].n_scored == 5
    beside = evaluate(bell_manifest, model=model, method="default", healthy_hz=100)
    assert [(r.method, r.n_scored) for r in beside.results] == [("model", 6), ("default", 6)]
