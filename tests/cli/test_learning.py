import csv
import json
import subprocess
import sys

import pytest
import toy

from lineside.cli import main


@pytest.fixture
def run(bell_manifest, capsys, monkeypatch):
    monkeypatch.chdir(bell_manifest.parent)

    def run(command):
        with pytest.raises(SystemExit) as stop:
            main(["bell", *command.split(), "--jobs", "1"])
        out, err = capsys.readouterr()
        assert "Traceback" not in err
        return stop.value.code or 0, out, err

    return run


def sheet(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_evaluate_prints_only_json_and_writes_its_files(run, tmp_path):
    status, out, err = run(
        "evaluate bells.csv --method linear --method default --healthy-hz 100 --set strength=2 "
        "--split file --seed 1 --repeats 2 --json --csv s.csv --predictions p.csv --report r.html"
    )
    printed = json.loads(out)
    assert (status, printed["split"], printed["seed"]) == (0, "file", 1)
    assert [(r["method"], r["accuracy"]) for r in printed["results"]] == [
        ("linear", 1),
        ("default", 1),
    ]
    assert "Warning: This split leaks" in err
    assert [row["method"] for row in sheet(tmp_path / "s.csv")] == ["linear", "default"]
    predictions = sheet(tmp_path / "p.csv")
    assert len(predictions) == 24 * 3
    assert all(float(row[f"p_{row['label']}"]) > 0.5 for row in predictions)
    page = (tmp_path / "r.html").read_text("utf-8")
    for part in "Confusion matrix of linear", "Each label by", "Features of linear", "The search":
        assert part in page
    assert page.count("<svg") == 2
    assert str(tmp_path) not in page


def test_train_then_diagnose_and_evaluate_with_the_model(run, bells, tmp_path):
    status, out, _ = run("train bells.csv --method linear --out m --report t.html --json")
    assert (status, json.loads(out)["calibrated"]) == (0, True)
    assert "The search" in (tmp_path / "t.html").read_text("utf-8")
    status, out, _ = run(f"diagnose {bells[-1]['file']} --model m --json")
    assert (status, json.loads(out)[0]["label"]) == (0, "loose")
    status, out, err = run("evaluate bells.csv --model m")
    assert status == 0
    assert "100.00" in out
    assert "score leaks" in err


def test_simulated_data_is_labelled_everywhere_and_users_text_stays_text(run, bells, tmp_path):
    rows = [
        row | {"simulated": 1, "label": row["label"].replace("loose", "=<b>$x$")} for row in bells
    ]
    toy.write_manifest(tmp_path / "bells.csv", rows)
    _, out, _ = run("evaluate bells.csv --method linear --csv s.csv --predictions p.csv --report r")
    page = (tmp_path / "r").read_text("utf-8")
    assert "Simulated data" in out
    assert "Simulated data" in page
    assert "<b>$x$" not in page
    assert sheet(tmp_path / "s.csv")[0]["simulated"] == "True"
    assert "'=<b>$x$" in {row["label"] for row in sheet(tmp_path / "p.csv")}


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("evaluate . --method linear", 2, "--split file"),
        ("evaluate bells.csv --set strength", 2, "KEY=VALUE"),
        ("evaluate bells.csv --repeats 0", 2, "--repeats cannot be"),
        ("evaluate bells.csv --method linear --predictions bells.csv", 2, "one of the inputs"),
        ("evaluate bells.csv --method all", 1, "default could not run: Give --healthy-hz"),
        ("evaluate bells.csv --method linear --set strength=-1", 3, "linear failed"),
        ("train bells.csv --method linear --out bells.csv", 2, "--force"),
        ("train bells.csv --method linear --out m --csv m", 2, "same name"),
        ("diagnose loose --model bells.csv", 2, "not a lineside model file"),
    ],
)
def test_exit_statuses(run, bell_manifest, command, status, message):
    if command.startswith("evaluate ."):
        bell_manifest.unlink()
    found, _, err = run(command)
    assert found == status
    assert message in err


def test_a_bad_file_gives_status_1_and_still_a_model(run, bells, tmp_path):
    (tmp_path / bells[0]["file"]).write_bytes(b"")
    status, out, err = run("train bells.csv --method linear --out m")
    assert status == 1
    assert "on 23 cases" in out
    assert f"{bells[0]['file']} was left out" in err
    assert (tmp_path / "m").exists()


def test_reproduce_prints_its_tables_and_writes_its_page(run, tmp_path):
    status, out, _ = run("reproduce")
    assert status == 0
    assert "Table 6. Comparison" in out
    status, out, err = run("reproduce --json --csv all.csv")
    assert (status, json.loads(out)["size"]) == (0, "3 bells a label.")
    assert "table (already done)" in err
    assert sheet(tmp_path / "all.csv")[-2]["paper's accuracy %"] == "97.22"
    page = (tmp_path / "lineside-bell-paper" / "report.html").read_text("utf-8")
    for part in "Figure 3. The bells", "97.22", "Simulated data", "<svg":
        assert part in page


def test_the_help_of_the_learning_verbs_imports_nothing_heavy():
    script = (
        "import sys; from lineside.cli import build_app; build_app('bearing');"
        "print(sorted({'numpy', 'sklearn', 'safetensors'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
