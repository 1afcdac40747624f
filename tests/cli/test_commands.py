import csv
import re

import numpy as np
import pytest
import soundfile
import typer

from lineside.cli.show import show_findings
from lineside.finding import Finding
from lineside.message import Message

BEARING = ("--rpm", 1770, "--geometry", "9,7.94,39.04")


def read_sheet(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()))


@pytest.fixture
def folder(tmp_path, impacts):
    place = tmp_path / "车辆段"
    (place / "深").mkdir(parents=True)
    soundfile.write(place / "a_quiet.wav", impacts(105.75, snr_db=-60), 24000)
    soundfile.write(place / "深" / "轴承.WAV", impacts(105.75), 24000)
    return place


def test_the_table_lists_the_worst_first(command, folder):
    ran = command("bearing", "diagnose", folder, *BEARING)
    assert ran.status == 0
    assert re.search(r"深/轴承.WAV +fault +outer.*\na_quiet.wav +no_fault", ran.out)


def test_json_is_in_input_order_and_alone_on_standard_output(command, folder, tmp_path):
    ran = command(
        "bearing", "diagnose", folder, *BEARING, "--json", "--report", tmp_path / "r.html"
    )
    assert [(f["source"], f["label"]) for f in ran.json] == [
        ("a_quiet.wav", "healthy"),
        ("深/轴承.WAV", "outer"),
    ]


def test_bad_files_are_explained_and_give_status_1(command, folder):
    whole = (folder / "a_quiet.wav").read_bytes()
    (folder / "cut.wav").write_bytes(whole[: len(whole) // 2])
    (folder / "empty.wav").touch()
    np.save(folder / "rateless.npy", np.arange(9000.0))
    soundfile.write(folder / "stereo.wav", np.random.default_rng(0).random((24000, 2)), 24000)
    ran = command("bearing", "diagnose", folder, *BEARING, "--json")
    reasons = [finding["reason"] for finding in ran.json[1:]]
    assert reasons == ["truncated", "empty", "no_sample_rate", "several_signals", "fault_lines"]
    assert re.search(r"rateless.npy: .*--sample-rate", ran.err)
    assert re.search(r"stereo.wav: .*--channel.*ch1.*ch2", ran.err)
    assert ran.status == 1


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--rpm", 1770), "--geometry"),
        (("--bearing", 6205), "--rpm"),
        (("--bearing", 6205, "--speed-kmh", 90), "--wheel-diameter-m"),
        (("--bearing", 6205, "--rpm", -5), "--rpm cannot be '-5'"),
        (("--bearing", 6205, "--rpm", "nan"), "--rpm cannot be 'nan'"),
        (("--bearing", 6205, "--rpm", 1e6), "--rpm cannot be"),
        (("--bearing", 6205, "--speed-kmh", 90, "--wheel-diameter-m", 840), "cannot be '840'"),
        (("--bearing", 9999, "--rpm", 1770), "catalogue has 6004"),
        (("--geometry", "9,39,7.9", "--rpm", 1770), "below the pitch diameter"),
        ((*BEARING, "--speed-kmh", 90), "only one of --rpm and --speed-kmh"),
        ((*BEARING, "--name-pattern", "{unit"), "--name-pattern cannot be"),
        ((*BEARING, "--colour", "red"), "No such option"),
    ],
)
def test_a_wrong_call_gives_status_2(command, folder, flags, cause):
    ran = command("bearing", "diagnose", folder, *flags)
    assert (ran.status, ran.out) == (2, "")
    assert cause in ran.err


def test_no_output_replaces_an_input(command, folder):
    manifest = folder / "list.csv"
    manifest.write_text("file\na_quiet.wav\n")
    for given in manifest, folder:
        ran = command("bearing", "diagnose", given, *BEARING, "--csv", manifest)
        assert (ran.status, manifest.read_text()) == (2, "file\na_quiet.wav\n")


def test_an_output_that_cannot_be_written_gives_status_3(command, folder):
    ran = command(
        "bearing", "diagnose", folder, *BEARING, "--csv", folder / "a_quiet.wav" / "x.csv"
    )
    assert ran.status == 3
    assert "x.csv could not be written" in ran.err


def test_a_sheet_keeps_text_as_text_and_is_not_read_back(command, folder):
    for _ in range(2):
        command(
            "bearing", "diagnose", folder, *BEARING, "--unit", "=1+1", "--csv", folder / "o.csv"
        )
    rows = read_sheet(folder / "o.csv")
    assert [(row["unit"], row["label"]) for row in rows] == [
        ("'=1+1", "healthy"),
        ("'=1+1", "outer"),
    ]
    assert float(rows[1]["impact_rate_hz"]) == pytest.approx(105.75, abs=0.3)


def test_inspect_shows_a_file(command, tmp_path):
    soundfile.write(tmp_path / "a.wav", np.tile([[0.5, 0.25]], (100, 1)), 8000)
    read = command("inspect", tmp_path / "a.wav", "--json").json
    assert (read["channels"], read["sample_rate"], read["n_samples"]) == (["ch1", "ch2"], 8000, 100)
    assert read["rms"] == [0.5, 0.25]
    assert "8000 Hz" in command("inspect", tmp_path / "a.wav").out
    assert command("inspect", tmp_path / "lost.wav").status == 1


def test_a_draft_manifest_can_be_diagnosed_and_is_not_written_over(command, folder, tmp_path):
    draft = tmp_path / "lists" / "draft.csv"
    assert command("inspect", folder, "--csv", draft).status == 0
    findings = command("bearing", "diagnose", draft, *BEARING, "--json").json
    assert [finding["label"] for finding in findings] == ["healthy", "outer"]
    assert command("inspect", folder, "--csv", draft).status == 2


def test_the_demo_can_be_run_twice(command, tmp_path):
    assert [command("demo", "--out", tmp_path).status for _ in range(2)] == [0, 0]
    assert "Simulated data" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_warning_about_every_input_is_given_once(capsys):
    def finding(source, *warnings):
        said = {"reason": "sound", "summary": Message("It rings."), "advice": Message("None.")}
        return Finding(
            asset="bell", method="ear", source=source, verdict="no_fault", warnings=warnings, **said
        )

    common, rare = Message("Too quiet."), Message("Clipped.")
    findings = [finding("a.wav", common, rare), *(finding(f"{n}.wav", common) for n in range(3))]
    with pytest.raises(typer.Exit):
        show_findings(findings, as_json=True, csv=None, report=None)
    assert capsys.readouterr().err == "All 4 bell inputs: Too quiet.\na.wav: Clipped.\n"
