import csv

import pytest


@pytest.fixture
def run(command, url):
    return lambda *arguments: command(*arguments, "--history", url)


def test_from_a_diagnosis_to_a_replacement(run, command, tmp_path):
    (tmp_path / "rows.csv").write_text("name,reading\n=x,0.6\n=x,0.7\ny,0.9\nz,0.1\n,bad\n")
    diagnose = "gauge", "diagnose", tmp_path / "rows.csv", "--json"
    assert run(*diagnose).json == command(*diagnose).json
    ran = run("worklist", "--json", "--csv", tmp_path / "work.csv")
    assert [(u["unit"], u["action"], u["n_findings"]) for u in ran.json] == [
        ("y", "act", 1),
        ("=x", "inspect", 2),
    ]
    assert "Some findings have no unit" in ran.err
    sheet = csv.DictReader((tmp_path / "work.csv").read_text("utf-8-sig").splitlines())
    assert [row["unit"] for row in sheet] == ["y", "'=x"]
    (aside,) = run("history", "findings", "--verdict", "cannot_assess", "--json").json
    assert aside["reason"] == "unreadable"

    assert "was act, and is now none" in run("replace", "y", "--note", "Changed").out
    assert "no fault" in run("history", "review", 1, "--label", "sound").out
    assert "0 act, 0 inspect, 0 check, 1 watch, 2 none" in run("worklist").out
    assert (
        run("history", "rules", "--set", "act-severity=0.7", "--json").json["act_severity"] == 0.7
    )
    assert run("worklist", "--json").json[0]["action"] == "act"
    assert "written: 1" in run("history", "export", tmp_path / "out").out
    assert run("history", "prune", "--older-than-days", 0).out.endswith(": 1\n")


def test_a_name_at_two_sites_must_be_told_apart(run, record):
    record("u", 0.9, site="north")
    record("u", 0.9)
    ran = run("replace", "u")
    assert (ran.status, "--site 'north'" in ran.err) == (2, True)
    assert run("replace", "u", "--site", "").status == 0
    assert [unit["site"] for unit in run("worklist", "--json").json] == ["north"]


def test_a_mistake_never_looks_like_an_empty_work_list(run, record, command, tmp_path):
    record("u", 0.9)
    assert command("worklist", "--history", tmp_path / "typo.db").status == 2
    assert not (tmp_path / "typo.db").exists()
    for flag in "--asset", "--action", "--site":
        assert run("worklist", flag, "typo").status == 2


def test_no_sheet_is_written_over_the_history(command, tmp_path):
    (tmp_path / "a.gauge").write_text("0.9")
    diagnose = "gauge", "diagnose", tmp_path / "a.gauge", "--history", tmp_path / "h.db"
    assert command(*diagnose).status == 0
    for location in tmp_path / "h.db", f"sqlite:///{tmp_path / 'h.db'}":
        assert command("worklist", "--history", location, "--csv", tmp_path / "h.db").status == 2
        assert command(*diagnose[:-1], location, "--csv", tmp_path / "h.db").status == 2
