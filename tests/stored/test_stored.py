"""Model files and histories that earlier versions wrote still open, and give the same findings."""

import json
import shutil
from pathlib import Path

import pytest
from stored.make import MODELS, contents, load

import lineside

HERE = Path(__file__).parent
EXACT = "source", "item", "unit", "method", "verdict", "reason", "label", "calibrated"
CLOSE = "confidence", "severity", "remaining", "remaining_low", "remaining_high"


def expected(folder):
    return json.loads((folder / "expected.json").read_text("utf-8"))


def numbers(finding):
    found = {key: finding[key] for key in CLOSE}
    found |= {one["label"]: one["probability"] for one in finding["candidates"]}
    found |= {item["name"]: item.get("value") for item in finding["evidence"]}
    return {key: value for key, value in found.items() if value is not None}


@pytest.mark.parametrize("name", MODELS)
def test_a_stored_model_gives_the_same_findings(name, tmp_path):
    folder = HERE / name
    then = expected(folder)
    model = load(folder, tmp_path)
    now = getattr(lineside, then["package"]).diagnose(folder / "manifest.csv", model=model, jobs=1)
    for old, new in zip(then["findings"], (finding.to_dict() for finding in now), strict=True):
        assert old["verdict"] != "cannot_assess"
        assert [new[key] for key in EXACT] == [old[key] for key in EXACT]
        was, got = numbers(old), numbers(new)
        assert {key: got[key] for key in was} == pytest.approx(was, rel=0.01, abs=0.01)


@pytest.mark.parametrize("folder", sorted(HERE.glob("history-*")), ids=lambda folder: folder.name)
def test_a_stored_history_opens_whole(folder, tmp_path):
    then = expected(folder)
    with lineside.History(shutil.copy(folder / "history.db", tmp_path), create=False) as history:
        now = contents(history)
        lineside.write_report(
            [history.finding(one["id"]).finding for one in now["findings"]], tmp_path / "all.html"
        )
        assert history.export(tmp_path / "confirmed", simulated=True).n_findings == 1
    for old, new in zip(then.pop("findings"), now.pop("findings"), strict=True):
        assert {key: new[key] for key in old} == old
    assert now == then
    page = (tmp_path / "all.html").read_text("utf-8")
    assert page.count("<svg") > 10
    assert "<audio" in page
    assert "<td>release</td>" in page
