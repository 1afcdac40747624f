"""The real assets in a history."""

import numpy as np
import pytest

import lineside
from lineside.fleet import History
from lineside.fleet.demo import build_demo
from lineside.registry import ASSETS


@pytest.fixture
def history(tmp_path):
    with History(tmp_path / "h.db") as opened:
        yield opened


def told(findings):
    return sorted(
        (f.unit, str(f.time), f.verdict, f.label, f.columns.get("until")) for f in findings
    )


def test_a_track_export_taken_in_as_it_grows_ends_as_one_taken_in_whole(history, tmp_path):
    manifest = lineside.track_circuit.simulate(
        tmp_path / "in", scene="history", sections=1, hours=1
    )
    whole = lineside.track_circuit.diagnose(manifest)
    export = tmp_path / "in" / whole[0].source
    lines = export.read_bytes().splitlines(keepends=True)
    for end in np.linspace(0, len(lines), 8)[1:]:
        export.write_bytes(b"".join(lines[: int(end)]))
        history.diagnose("track-circuit", manifest)
    assert told(stored.finding for stored in history.findings(simulated=True)) == told(whole)
    assert {finding.verdict for finding in whole} == {"fault", "no_fault"}


def test_a_life_table_adds_a_forecast_only_for_units_with_new_rows(history, tmp_path):
    rng = np.random.default_rng(0)
    rows = {
        u: [f"{u},{n},{n / 100 + rng.normal(0, 0.01):.4f}\n" for n in range(1, 41)] for u in "ab"
    }
    for n_rows in 30, 30, 35, 40:  # sorted by unit, so the file does not grow at its end
        table = ["unit,cycle,wear\n", *rows["a"][:n_rows], *rows["b"][:30]]
        (tmp_path / "life.csv").write_text("".join(table))
        history.diagnose("relay-life", tmp_path / "life.csv", {"limit": "wear=1"})
    units = {unit.name: unit for unit in history.worklist(action="all").units}
    assert (units["a"].n_findings, units["b"].n_findings) == (3, 1)
    remaining = [point.remaining for point in history.trend(units["a"].id)]
    assert remaining == pytest.approx([70, 65, 60], rel=0.25)


def test_a_photo_and_its_sound_are_exported_together(history, tmp_path):
    manifest = lineside.power_equipment.simulate(tmp_path / "in", units=1, recordings=1)
    manifest.write_bytes(b"".join(manifest.read_bytes().splitlines(keepends=True)[:2]))
    (stored,) = history.diagnose("power-equipment", manifest)
    history.review(stored.id, "discharge")
    (exported,) = history.export(tmp_path / "out", simulated=True).manifests
    (again,) = history.diagnose("power-equipment", exported)
    assert (again.id, again.checksum, again.checksum.count("+")) == (stored.id, stored.checksum, 1)


def test_the_demo_has_every_asset_and_action_and_nothing_real(history, monkeypatch, tmp_path):
    monkeypatch.delitem(ASSETS, "gauge")
    for _ in range(2):
        build_demo(history, jobs=1)
    assert history.worklist(action="all").total == len(history.findings()) == 0
    listed = history.worklist(simulated=True)
    assert all(listed.counts.values())
    urgent = [unit for unit in listed.units if unit.action == "act"]
    assert sorted(unit.asset for unit in urgent) == sorted(ASSETS)
    for unit in urgent:
        trend = history.trend(unit.id)
        assert (trend[-1].time - trend[0].time).days > 150
        evidence = history.finding(unit.finding_id).finding.evidence
        assert any(
            getattr(item, "series", None) or getattr(item, "parts", None) for item in evidence
        )
        history.review(unit.finding_id)
    assert history.export(tmp_path / "out", simulated=True).n_findings == len(ASSETS)
