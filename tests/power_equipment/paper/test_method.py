from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import torch

import lineside
from lineside import UsageError, power_equipment
from lineside.asset import Case, Example
from lineside.power_equipment.asset import ASSET
from lineside.power_equipment.cases import Pair
from lineside.power_equipment.options import PowerEquipmentEvaluateOptions
from lineside.power_equipment.paper import reproduction
from lineside.power_equipment.paper.method import Paper
from lineside.recording import Recording

HEARD = ["healthy", "loose_core", "discharge"]
QUICK = {"epochs": 30, "width": 16, "learning_rate": 0.01}


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    """Writes a manifest of some rows of one survey."""
    manifest = power_equipment.simulate(
        tmp_path_factory.mktemp("survey"), units=2, recordings=5, sites=1, seconds=0.5
    )
    rows = pl.read_csv(manifest)

    def part(name, labels=HEARD, change=lambda chosen: chosen):
        path = manifest.with_name(f"{name}.csv")
        change(rows.filter(pl.col("label").is_in(labels))).write_csv(path)
        return path

    return part


@pytest.fixture(scope="module")
def model(survey):
    data = survey("known")
    return power_equipment.train(data, method="paper", method_settings=QUICK, groups=[1] * 30)


def measured(finding, name):
    return next(item.value for item in finding.evidence if item.name == name)


def by_source(findings):
    return {finding.source: finding.to_dict() for finding in findings}


def test_it_learns_and_a_model_file_keeps_all_of_it(model, survey, tmp_path):
    data = survey("known")
    model.save(tmp_path / "paper.model")
    findings = power_equipment.diagnose(data, model=tmp_path / "paper.model", jobs=1)
    assert [f.candidates[0].label for f in findings] == pl.read_csv(data)["label"].to_list()
    assert by_source(findings) == by_source(power_equipment.diagnose(data, model=model, jobs=1))
    assert {"heat_map", "spectrum", "sound_share"} <= {e.name for e in findings[0].evidence}
    assert b"sim0-" not in (tmp_path / "paper.model").read_bytes()


def test_a_loaded_model_runs_on_the_device_that_is_asked_for(model, survey, tmp_path, monkeypatch):
    data = survey("two", change=lambda rows: rows.head(2))
    model.save(tmp_path / "paper.model")
    with pytest.raises(UsageError, match="no such device"):
        power_equipment.evaluate(data, model=tmp_path / "paper.model", device="cuda:99")
    # A GPU that loses whatever is put on it.
    monkeypatch.setattr("lineside.nets.network.choose_device", lambda n: torch.device(n or "meta"))
    scored = power_equipment.evaluate(data, model=tmp_path / "paper.model", device="cpu", jobs=1)
    assert scored.results[0].accuracy == 1


def test_groups_come_from_the_units_past_and_never_from_the_batch(model, survey):
    def judged(change):
        return power_equipment.diagnose(survey("some", change=change), model=model, jobs=1)

    batch = judged(lambda rows: rows)
    assert measured(batch[0], "group_size") == 1 < measured(batch[4], "group_size")
    assert by_source(judged(lambda rows: rows.reverse())) == by_source(batch)
    assert judged(lambda rows: rows[4])[0].to_dict() == batch[4].to_dict()
    strangers = judged(lambda rows: rows.with_columns(unit=pl.lit("new")))
    assert {measured(finding, "group_size") for finding in strangers} == {1}


@pytest.mark.parametrize(("kept", "lost"), [("sound", "photo"), ("photo", "sound")])
def test_either_input_may_be_missing(model, survey, kept, lost):
    data = survey("one", change=lambda rows: rows.drop(lost).head(2))
    for finding in power_equipment.diagnose(data, model=model, jobs=1):
        assert finding.verdict != "cannot_assess"
        assert measured(finding, f"{lost}_share") == 0
        assert measured(finding, f"{kept}_share") == 100


def test_a_model_of_pairs_gives_no_all_clear_on_a_sound_alone(model, survey):
    data = survey("unseen", ["healthy", "line_damage"], lambda rows: rows.drop("photo"))
    findings = power_equipment.diagnose(data, model=model, jobs=1)
    assert findings[0].candidates[0].label == "healthy"
    assert "input that is missing" in str(findings[0].summary)
    assert "no_fault" not in {finding.verdict for finding in findings}


def test_a_model_of_sounds_refuses_a_lone_photo(survey):
    sounds = survey("sounds", change=lambda rows: rows.drop("photo", "unit"))
    model = power_equipment.train(sounds, method="paper", method_settings=QUICK | {"epochs": 1})
    photos = survey("photos", change=lambda rows: rows.drop("sound").head(1))
    (finding,) = power_equipment.diagnose(photos, model=model)
    assert (finding.verdict, finding.reason) == ("cannot_assess", "no_usable_input")


def test_a_whistle_is_unfamiliar(model):
    whistle = np.sin(2 * np.pi * 1234 * np.arange(16000) / 16000)
    (finding,) = power_equipment.diagnose(Recording(0.3 * whistle, 16000), model=model)
    assert (finding.verdict, finding.reason) == ("unknown", "unfamiliar")


def test_update_learns_a_new_label_and_leaves_the_old_model(model, survey, tmp_path):
    known, new = survey("known"), survey("new", ["mechanical"])
    before = by_source(power_equipment.diagnose(known, model=model, jobs=1))
    power_equipment.update(new, model=model, out=tmp_path / "new.model", jobs=1)
    updated = lineside.load_model(tmp_path / "new.model")
    for data in known, new:
        assert power_equipment.evaluate(data, model=updated, jobs=1).results[0].accuracy >= 0.8
    assert by_source(power_equipment.diagnose(known, model=model, jobs=1)) == before


def test_a_stream_runs_in_time_order_and_never_looks_ahead(model, survey, tmp_path, command):
    def renamed(rows):
        return rows.with_columns(pl.col("unit") + "-new").reverse()

    model.save(tmp_path / "paper.model")
    data = survey("stream", change=renamed)
    findings = command(
        "power-equipment", "stream", data, "--model", tmp_path / "paper.model", "--json"
    ).json
    times = [finding["time"] for finding in findings]
    assert times == sorted(times)
    early = survey("early", change=lambda rows: renamed(rows).filter(pl.col("time") <= times[17]))
    shorter = power_equipment.stream(early, model=model)
    assert [finding.to_dict() for finding in shorter] == findings[:18]
    assert measured(shorter[0], "group_size") == 1 < measured(shorter[-1], "group_size")
    with pytest.raises(UsageError, match="unit and the time"):
        power_equipment.stream(survey("timeless", change=lambda r: r.drop("time")), model=model)


def test_an_early_warning_is_not_an_all_clear(model, survey):
    wary = replace(model, learner=Paper(model.learner.settings))
    wary.learner.restore(model.learner.state())
    loop, discharge = wary.learner.loop, wary.learner.classes.index("discharge")
    loop.counts[discharge, discharge], loop.coefficients[discharge] = 3, 1.0
    reading = next(e.prepared for e in wary.learner.kept if e.label == "healthy")
    assert wary.learner.assess([reading])[0].verdict == "no_fault"
    loop.observe(replace(reading, unit="a", day=0), np.array([0, 1, 0]), None, 1)
    faint = replace(reading, unit="a", day=1, scores=np.log([[0.2, 0.79, 0.01]] * 2) / 2)
    (found,) = wary.learner.assess([faint])
    assert (found.verdict, found.reason) == ("unknown", "early_warning")
    assert "discharge" in str(found.advice)


@pytest.mark.parametrize(("split", "copies"), [("paper", 3), ("group", 0)])
def test_only_the_papers_split_trains_on_distorted_copies(split, copies):
    method = Paper()
    method.configure(PowerEquipmentEvaluateOptions(split=split, distort=0.5))
    hum = np.sin(np.arange(8000, dtype=np.float32) * 2 * np.pi / 160)
    case = Case(source="hum", data=Pair(None, hum, 16000), options=None)
    visit = method.augment(case, method.prepare(case))
    assert len(visit.copies) == copies
    assert all(one.frames[:, -1].mean() > visit.frames[:, -1].mean() + 5 for one in visit.copies)
    _, targets, _ = method.lessons([Example(visit, "healthy", "a", 0)], np.array([1]))
    assert targets.tolist() == [1] * (1 + copies)


def test_reproduce_runs_every_comparison(monkeypatch, tmp_path):
    size = reproduction.Size(1, 2, 1, weeks=3, settings={"epochs": 1, "width": 8})
    monkeypatch.setattr(reproduction, "REDUCED", size)
    exhibits = {e.number: e for e in power_equipment.reproduce(tmp_path, jobs=1).exhibits}
    assert exhibits.keys() >= {"Table 1", "Eqs. 26 to 28", *(f"Figure {n}" for n in range(4, 8))}
    tables = (exhibits[number].evidence[0] for number in ("Figure 5", "Beyond the paper, 1"))
    ours = {name for name, path in ASSET.methods.items() if ".paper." in path}
    assert {row[0] for table in tables for row in table.rows} == ours
    assert exhibits["Table 1"].evidence[1].rows[0][:2] == ("paper", 87.1)
