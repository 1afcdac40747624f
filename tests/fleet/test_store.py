"""What is stored once, what is superseded, and what is new."""

import hashlib
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import gauge
import numpy as np
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from lineside.errors import LinesideError, UsageError
from lineside.fleet import History, migrations, schema
from lineside.io.files import confined_to
from lineside.workflow.model import Model


def dump(history):
    with history.database.reading() as connection:
        return {t.name: connection.execute(t.select()).all() for t in schema.metadata.sorted_tables}


def counts(history, **where):
    return {u.name: u.n_findings for u in history.worklist(action="all", **where).units}


@pytest.fixture
def write(tmp_path):
    def write(name, *lines):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("".join(f"{line}\n" for line in lines))
        return tmp_path / name

    return write


def test_the_migrations_build_todays_tables(history):
    with history.database.reading() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": "lineside_version"})
        assert compare_metadata(context, schema.metadata) == []
    assert migrations.revisions()[0] == schema.REVISION


def test_keys_never_change():
    expected = hashlib.sha256(b'["a", null, {"b": 1, "c": true}]').hexdigest()[:32]
    assert schema.key_of("a", None, {"c": True, "b": 1}) == expected


def test_a_finding_keeps_its_evidence_and_origin_after_its_file_has_gone(history, write):
    path = write("a.gauge", "0.6")
    checksum = hashlib.sha256(path.read_bytes()).hexdigest()
    (stored,) = history.diagnose("gauge", path, {"unit": "轴承 7", "site": "'; DROP TABLE units"})
    path.unlink()
    again = history.finding(stored.id)
    assert (again.checksum, again.finding.method, again.model) == (checksum, "reading", None)
    assert (again.finding.unit, again.finding.source) == ("轴承 7", "a.gauge")
    heard = gauge.Reading().assess([0.6])[0].evidence[1]
    np.testing.assert_allclose(again.finding.evidence[1].samples, heard.samples, atol=1)
    assert history.sites() == ["'; DROP TABLE units"]


def test_importing_twice_changes_nothing(history, write, tmp_path):
    write("in/a.gauge", "0.6")
    write("in/b.gauge", "bad ")
    write("in/rows.csv", "name,reading", "x,0.1", "x,0.1", "y,0.9")
    write(
        "in/list.csv",
        "file,unit,time",
        "a.gauge,u,2020-01-01",
        "a.gauge,v,2020-01-02",
        "no.gauge,u,",
    )
    first = history.diagnose("gauge", tmp_path / "in")
    before = dump(history)
    assert [s.id for s in history.diagnose("gauge", tmp_path / "in")] == [s.id for s in first]
    assert dump(history) == before
    assert counts(history) == {"u": 2, "v": 1, "x": 2, "y": 1}


def test_a_renamed_copy_is_the_same_recording(history, write):
    history.diagnose("gauge", write("a.gauge", "0.6"), {"unit": "u"})
    history.diagnose("gauge", write("copy.gauge", "0.6"), {"unit": "u"})
    history.diagnose("gauge", write("other.gauge", "0.6"), {"unit": "u", "gain": 1.1})
    assert counts(history) == {"u": 1}


def test_other_options_or_another_model_supersede_and_keep_the_review(history, write):
    path = write("a.gauge", "0.45")
    (first,) = history.diagnose("gauge", path, {"unit": "u"})
    (second,) = history.diagnose("gauge", path, {"unit": "u", "gain": 2})
    assert (second.id, second.time, history.unit(first.unit_id).action) == (
        first.id,
        first.time,
        "act",
    )
    history.review(first.id, "sound")

    learner = gauge.Reading()
    learner.offset = 0.1
    model = Model(
        asset="gauge",
        learner=learner,
        simulated=False,
        calibrated=False,
        training={},
        seen=frozenset(),
    )
    (third,) = history.diagnose("gauge", path, {"unit": "u"}, model=model)
    assert (third.finding.severity, len(third.model), third.review.label) == (0.55, 64, "sound")
    tables = dump(history)
    assert [row.severity for row in tables["superseded"]] == [0.45, 0.9]
    assert len(tables["findings"]) == 1
    assert len(tables["blobs"]) == 2  # its evidence, and its file for the review


def test_a_unit_can_be_given_or_corrected_later(history, write):
    path = write("a.gauge", "0.9")
    history.diagnose("gauge", path)
    assert [(u.name, u.source, u.action) for u in history.worklist().units] == [
        (None, "a.gauge", "act")
    ]
    history.diagnose("gauge", path, {"unit": "typo"})
    history.diagnose("gauge", path, {"unit": "u"})
    assert [unit.name for unit in history.worklist().units] == ["u"]
    assert len(history.findings()) == 1


def test_two_channels_of_one_file_are_two_findings(history, write):
    for channel in "12":
        history.diagnose("gauge", write("a.gauge", "0.1"), {"unit": channel, "channel": channel})
    assert counts(history) == {"1": 1, "2": 1}


def test_a_wrong_option_or_a_moved_file_does_not_undo_a_verdict(history, write):
    path = write("a.gauge", "0.9")
    history.diagnose("gauge", path, {"unit": "u"})
    (refused,) = history.diagnose("gauge", path, {"unit": "u", "gain": -1})
    path.unlink()
    (missing,) = history.diagnose("gauge", path, {"unit": "u"})
    assert (refused.finding.reason, missing.finding.reason) == ("unreadable", "not_found")
    assert [stored.finding.verdict for stored in history.findings()] == ["fault"]


def test_a_refusal_gives_way_to_a_verdict(history, write, tmp_path):
    history.diagnose("gauge", tmp_path / "rows.csv", {"unit": "u"})
    history.diagnose("gauge", write("rows.csv", "reading", "0.1", "0.2"), {"unit": "u"})
    history.diagnose("gauge", write("a.gauge", "0.3"), {"unit": "u", "gain": -1})
    history.diagnose("gauge", write("a.gauge", "0.3"), {"unit": "u"})
    assert [stored.finding.verdict for stored in history.findings()] == ["no_fault"] * 3


def test_each_file_of_a_dead_sensor_counts(history, write):
    for day in range(3):
        history.diagnose("gauge", write(f"{day}.gauge"), {"unit": "u"})
    assert [(u.action, u.n_findings) for u in history.worklist().units] == [("check", 3)]


@pytest.mark.parametrize("gain", [1, 1.5])
def test_a_growing_export_adds_only_its_new_rows(history, write, gain):
    rows = ["name,reading", "x,0.1", "y,0.2", "x,0.1", "y,0.3"]
    first = history.diagnose("gauge", write("rows.csv", *rows[:3]))
    second = history.diagnose("gauge", write("rows.csv", *rows), {"gain": gain})
    assert [stored.id for stored in second[:2]] == [stored.id for stored in first]
    assert counts(history) == {"x": 2, "y": 2}


def test_an_export_that_is_written_anew_adds_all_its_rows(history, write):
    history.diagnose("gauge", write("rows.csv", "name,reading", "x,0.9"))
    history.diagnose("gauge", write("rows.csv", "name,reading", "x,0.1", "x,0.2"))
    assert [(u.action, u.n_findings) for u in history.worklist().units] == [("act", 3)]


def test_exports_that_overlap_are_joined_by_time(history, write):
    rows = [f"x,2020-01-0{day},0.{day}" for day in range(1, 5)]
    history.diagnose("gauge", write("later.csv", "name,at,reading", *rows[1:]))
    (stored, *_) = history.diagnose("gauge", write("earlier.csv", "name,at,reading", *rows[:3]))
    assert [point.severity for point in history.trend(stored.unit_id)] == [0.1, 0.2, 0.3, 0.4]


def test_an_axle_number_is_no_unit(history, write):
    history.diagnose("gauge", write("up.csv", "cycle,side,reading", "7,left,0.6", "7,right,0.1"))
    history.diagnose(
        "gauge", write("down.csv", "cycle,side,reading", "7,left,0.61", "7,right,0.11")
    )
    lone = history.worklist(action="all").units
    assert [(u.name, u.item, u.action, u.n_findings) for u in lone] == [(None, "7", "watch", 1)] * 2
    assert len(history.findings(unassigned=True)) == 4


def test_sites_and_simulated_units_are_kept_apart(history, record, write):
    record("u", 0.6, site="north")
    record("u", 0.6, site="south")
    write("a.gauge", "0.9")
    history.diagnose("gauge", write("list.csv", "file,unit,site,simulated", "a.gauge,u,north,1"))
    assert [(u.site, u.action) for u in history.worklist().units] == [
        ("north", "watch"),
        ("south", "watch"),
    ]
    assert [u.action for u in history.worklist(simulated=True).units] == ["act"]
    assert len(history.findings()) == 2


def test_a_manifest_cannot_bring_in_a_file_that_readers_may_not_open(history, write, tmp_path):
    write("private.gauge", "0.9")
    manifest = write("upload/list.csv", "file", "../private.gauge")
    with confined_to(tmp_path / "upload"):
        (stored,) = history.diagnose("gauge", manifest, keep_files=True, jobs=1)
    assert (stored.finding.reason, stored.checksum, dump(history)["blobs"]) == ("not_found", "", [])


def test_pruning_keeps_faults_and_measurements(history, record):
    healthy, fault = record("u", 0.1, 0.6, days_ago=9)
    (recent,) = record("u", 0.2)
    assert history.prune(datetime.now(UTC) - timedelta(days=5)) == 1
    kinds = [
        [e.kind for e in history.finding(s.id).finding.evidence] for s in (healthy, fault, recent)
    ]
    assert kinds == [["measurement"], ["measurement", "sound"], ["measurement", "sound"]]
    assert len(dump(history)["blobs"]) == 2


def test_a_newer_history_is_refused(history, url):
    with history.database.writing() as connection:
        connection.execute(sa.text("UPDATE lineside_version SET version_num = '9999'"))
    with pytest.raises(UsageError, match="Upgrade lineside"):
        History(url)


def test_sqlite_logs_ahead_and_syncs_fully(tmp_path):
    with History(tmp_path / "a b#%.db") as history, history.database.reading() as connection:
        modes = [connection.scalar(sa.text(f"PRAGMA {p}")) for p in ("journal_mode", "synchronous")]
    assert modes == ["wal", 2]
    assert [path.name for path in tmp_path.iterdir()] == ["a b#%.db"]


def test_other_files_are_left_alone(tmp_path, write):
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE theirs (a)")
    for path in tmp_path / "other.db", write("notes.txt", "These are notes. " * 20):
        before = path.read_bytes()
        with pytest.raises(UsageError, match=path.name):
            History(path)
        assert path.read_bytes() == before


@pytest.mark.parametrize("scheme", ["postgresql", "mysql"])
def test_no_error_shows_a_password(tmp_path, scheme):
    with pytest.raises(LinesideError) as caught:
        History(f"{scheme}://me:hush@/fleet?host={tmp_path}")
    assert "hush" not in str(caught.value)


def test_a_search_ignores_the_case_of_any_letter_as_postgresql_does(tmp_path, write):
    with History(tmp_path / "a.db") as history:
        history.diagnose("gauge", write("a.gauge", "0.9"), {"unit": "Übergang 1"})
        assert history.worklist(name="über", action="all").total == 1
