import csv
from datetime import UTC, datetime, timedelta

import pytest
import toy

from lineside.errors import UsageError
from lineside.fleet import History


def listed(history, **where):
    return [(unit.name, unit.action, unit.reason) for unit in history.worklist(**where).units]


def test_units_are_ranked_by_severity_repetition_and_trend(history, record):
    record("fine", 0.1, 0.1)
    record("rising", 0.1, 0.2, 0.3, 0.4)
    record("once", 0.1, 0.6)
    record("deaf", 0.1, "bad", "bad", "bad")
    record("strange", "odd", "odd", "odd")
    record("steady", 0.7, 0.7, 0.7, 0.7)
    record("growing", 0.5, 0.6, 0.65, 0.7)
    record("severe", 0.9)
    record("gone", 0.1, 0.1, days_ago=20)
    assert listed(history) == [
        ("severe", "act", "severe"),
        ("growing", "inspect", "repeated"),
        ("steady", "inspect", "repeated"),
        ("gone", "check", "silent"),
        ("deaf", "check", "cannot_assess"),
        ("strange", "check", "unknown"),
        ("once", "watch", "weak"),
        ("rising", "watch", "rising"),
    ]
    page = history.worklist(action="all", offset=7, limit=5)
    assert ([unit.name for unit in page.units], page.total) == (["rising", "fine"], 9)
    assert page.counts == {"act": 1, "inspect": 2, "check": 3, "watch": 2, "none": 1}
    assert [name for name, *_ in listed(history, name="ING", action="inspect")] == ["growing"]
    assert (
        listed(history, name="%") == listed(history, site="\0") == listed(history, asset="x") == []
    )


def test_trends_use_the_time_of_recording(history, record):
    record("u", *[0.1] * 8)
    (late, _) = record("u", 0.6, 0.6, days_ago=30)
    assert listed(history) == []
    assert [point.severity for point in history.trend(late.unit_id, 9)] == [0.6] + [0.1] * 8


def test_a_severe_fault_stays_until_someone_deals_with_it(history, record):
    severe, *_ = record("u", 0.9, *[0.1] * 10)
    assert history.worklist().units[0].finding_id == severe.id
    assert not history.review(severe.id, "sound", "Nothing wrong.").review.fault
    assert listed(history) == []


def test_a_confirmed_fault_is_inspected(history, record):
    (weak,) = record("u", 0.6)
    (missed,) = record("v", 0.1)
    history.review(weak.id)
    history.review(missed.id, "cracked")
    assert listed(history) == [("u", "inspect", "confirmed"), ("v", "inspect", "confirmed")]
    assert len(history.findings(reviewed=True)) == 2


def test_doubtful_findings_do_not_hide_a_fault(history, record):
    record("u", 0.6, 0.6, *["bad"] * 9)
    assert listed(history) == [("u", "inspect", "repeated")]


def test_a_replacement_starts_afresh_even_if_old_files_arrive_late(history, record):
    unit_id = record("u", 0.9, 0.9, days_ago=3)[0].unit_id
    unit = history.replace(unit_id, time=datetime.now(UTC) - timedelta(days=2), note="New one")
    assert (unit.action, unit.n_findings) == ("none", 0)
    record("u", 0.95, days_ago=5)
    record("u", 0.6)
    assert (history.unit(unit_id).action, history.unit(unit_id).n_findings) == ("watch", 1)
    assert len(history.trend(unit_id)) == 4
    assert [done.note for done in history.replacements(unit_id)] == ["New one"]


def test_a_clock_that_runs_ahead_does_not_outlive_a_replacement(history, record):
    (stored,) = record("u", 0.9, days_ago=-400)
    assert history.replace(stored.unit_id).action == "none"
    with pytest.raises(UsageError, match="in the past"):
        history.replace(stored.unit_id, time=datetime.now(UTC) + timedelta(days=9))


def test_a_replaced_unit_is_missed_but_a_retired_one_is_not(history, record):
    when = datetime.now(UTC) - timedelta(days=20)
    for name in "replaced", "retired":
        stored, _ = record(name, 0.9, 0.9, days_ago=30)
        history.replace(stored.unit_id, time=when, retired=name == "retired")
    assert listed(history) == [("replaced", "check", "silent")]


def test_an_episode_counts_until_its_end(history, tmp_path):
    start, end = (f"{datetime.now() - timedelta(days=n):%Y-%m-%d %H:%M}" for n in (40, 0))
    path = tmp_path / "episodes.csv"
    path.write_text(f"name,at,until,reading\nx,{start},{end},0.1\ny,{start},{end},0.6\n")
    history.diagnose("gauge", path)
    assert listed(history) == [("y", "inspect", "lasting")]


def test_rules_are_kept_in_the_history_and_rank_afresh(history, record, url):
    record("u", 0.6)
    history.set_rules({"act_severity": 0.55}, "bearing")
    assert listed(history) == [("u", "watch", "weak")]
    history.set_rules({"in_a_row": 1})
    with History(url) as other:
        assert listed(other) == [("u", "inspect", "repeated")]
        assert (other.rules("bearing").act_severity, other.rules("bearing").in_a_row) == (0.55, 1)
    with pytest.raises(UsageError, match="no option 'repeat'"):
        history.set_rules({"repeat": 1})


def test_ids_that_do_not_exist(history):
    assert history.unit(10**30) is history.finding(-1) is None
    assert history.trend(10**30) == history.findings(unit_id=7) == []
    for act in history.review, history.replace:
        with pytest.raises(UsageError, match="There is no"):
            act(7)


def test_reviewed_findings_train_a_model_after_their_files_have_gone(history, bells, tmp_path):
    manifest = toy.write_manifest(tmp_path / "bells.csv", bells)
    stored = history.diagnose("bell", manifest, {"healthy_hz": 100}, jobs=1)
    (tmp_path / bells[0]["file"]).unlink()
    for one, row in zip(stored, bells, strict=True):
        history.review(one.id, row["label"], "=1+1")
        (tmp_path / row["file"]).unlink(missing_ok=True)
    done = history.export(tmp_path / "out")
    assert (done.n_findings, [number for number, _ in done.left_out]) == (23, [stored[0].id])
    row = next(csv.DictReader(done.manifests[0].read_text("utf-8-sig").splitlines()))
    assert (row["unit"], row["note"], row["healthy_hz"]) == (bells[1]["unit"], "'=1+1", "100.0")
    assert toy.train(done.manifests[0]).evaluation["linear"].accuracy == 1
    with pytest.raises(UsageError, match="--force"):
        history.export(tmp_path / "out")


def test_a_rows_label_never_labels_its_whole_file(history, tmp_path):
    (tmp_path / "rows.csv").write_text("name,reading\nx,0.1\ny,0.6\n")
    _, fault = history.diagnose("gauge", tmp_path / "rows.csv")
    with (tmp_path / "rows.csv").open("a") as file:
        file.write("z,0.1\n")
    history.review(fault.id)
    (sheet,) = history.export(tmp_path / "out").manifests
    (row,) = csv.DictReader(sheet.read_text("utf-8-sig").splitlines())
    assert (sheet.name, row["item"], row["label"]) == ("parts.csv", "3", "worn")
    assert (sheet.parent / row["source"]).read_text().endswith("y,0.6\n")


def test_an_episode_that_goes_on_outlasts_a_repair_and_an_all_clear(history, tmp_path):
    def export(hours_ago, reading):
        start, end = datetime(2020, 1, 1), datetime.now(UTC) - timedelta(hours=hours_ago)
        (tmp_path / "a.csv").write_text(f"name,at,until,reading\nx,{start},{end},{reading}\n")
        return history.diagnose("gauge", tmp_path / "a.csv")[0]

    stored = export(5, 0.6)
    history.replace(stored.unit_id, time=datetime.now(UTC) - timedelta(hours=4))
    assert listed(history) == []
    export(3, 0.6)
    assert listed(history) == [("x", "inspect", "lasting")]
    history.review(stored.id, fault=False)
    export(2, 0.7)
    assert listed(history) == []
    export(1, 0.9)
    assert listed(history) == [("x", "act", "severe")]


def test_a_review_without_a_label_never_contradicts_itself(history, record):
    healthy, fault, odd = record("u", 0.1, 0.6, "odd")
    assert history.review(fault.id, fault=False).review.label == "sound"
    assert history.review(fault.id, fault=True).review.label == "worn"
    for stored, said in (healthy, True), (odd, None):
        with pytest.raises(UsageError, match="Give the true label"):
            history.review(stored.id, fault=said)


def test_a_weak_fault_from_an_archive_is_watched_before_it_is_missed(history, record):
    record("u", 0.1, 0.6, days_ago=300)
    assert listed(history) == [("u", "watch", "weak")]
    history.set_rules({"silent_days": 1e-9})
    assert listed(history) == [("u", "check", "silent")]
