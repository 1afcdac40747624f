import numpy as np
import polars as pl
import pytest

from lineside import UsageError, relay_life
from lineside.relay_life.waveforms import life_test
from lineside.relay_life.waveforms.options import FEATURES


@pytest.fixture
def captures(rig, tmp_path):
    """Three operations of one relay and one of another, each in a CSV file."""
    (folder := tmp_path / "rig").mkdir()
    for name, pickup in ("K1_1", 0.011), ("K1_2", 0.012), ("K1_10", 0.013), ("K2_1", 0.014):
        signals = rig(rate=20_000, pickup=pickup).signals()
        pl.DataFrame({"time_s": np.arange(2000) / 20_000} | signals).write_csv(
            folder / f"{name}.csv"
        )
    return folder


def test_cycles_count_on_from_file_to_file_for_each_unit(captures):
    table = relay_life.features(captures, name_pattern="{unit}_{}", cycle=5, jobs=2)
    assert table.select("unit", "cycle").rows() == [("K1", 5), ("K1", 6), ("K1", 7), ("K2", 5)]
    assert table["pickup_time_ms"].to_list() == pytest.approx([11, 12, 13, 14], abs=0.06)
    named = relay_life.features(captures, name_pattern="{unit}_{cycle}", jobs=1)
    assert named["cycle"].to_list() == [1, 2, 10, 1]


def test_an_interrupted_run_measures_only_what_is_left(captures, tmp_path, monkeypatch):
    relay_life.features(captures, csv=tmp_path / "whole.csv", jobs=1)
    seen, measure = [], life_test.measure

    def stopping(case):
        seen.append(case.source)
        if len(seen) == 4:
            raise KeyboardInterrupt
        return measure(case)

    monkeypatch.setattr(life_test, "measure", stopping)
    with pytest.raises(KeyboardInterrupt):
        relay_life.features(captures, csv=tmp_path / "t.csv", jobs=1)
    assert not (tmp_path / "t.csv").exists()
    journal = tmp_path / ".t.csv.resume"
    journal.write_bytes(journal.read_bytes()[:-20])
    (captures / "K1_1.csv").write_text((captures / "K1_1.csv").read_text() + "\n")

    relay_life.features(captures, csv=tmp_path / "t.csv", jobs=1)
    assert seen[4:] == ["K1_1.csv", "K1_10.csv", "K2_1.csv"]
    assert (tmp_path / "t.csv").read_bytes() == (tmp_path / "whole.csv").read_bytes()
    assert not journal.exists()


def test_the_table_may_lie_among_the_waveforms_but_replaces_none(captures):
    for _ in range(2):
        assert len(relay_life.features(captures, csv=captures / "table.csv", jobs=1)) == 4
    with pytest.raises(UsageError, match="one of the inputs"):
        relay_life.features(captures, csv=captures / "K1_1.csv", jobs=1)


def test_the_command_reports_a_bad_file_and_marks_the_instants(command, captures, tmp_path):
    (captures / "K1_3.csv").write_text("")
    page = tmp_path / "report.html"
    inputs = [captures / "K1_2.csv", captures / "K1_3.csv"]
    ran = command("relay-life", "features", *inputs, "--json", "--report", page, "--jobs", 1)
    assert ran.status == 1
    assert "K1_3.csv: The file holds no data" in ran.err
    assert [row["status"] for row in ran.json] == ["ok", "cannot_assess"]
    assert ran.json[0]["touch_s"] == pytest.approx(0.017, abs=1e-4)
    text = page.read_text(encoding="utf-8")
    assert all(f"t{number} " in text for number in range(1, 8))
    assert str(tmp_path) not in text


def test_simulated_waveforms_become_a_table_that_trains_and_diagnoses(command, tmp_path):
    options = {"scene": "waveforms", "units": 4, "operations": 12, "sample_rate": 20_000}
    relay_life.simulate(tmp_path / "rig", **options)
    table = tmp_path / "table.csv"
    ran = command("relay-life", "features", tmp_path / "rig", "--csv", table, "--jobs", 1)
    assert ran.status == 0
    assert "2 failed_to_break, 2 failed_to_make, 44 ok" in ran.out
    keys = ["unit", "cycle", "status", "simulated"]
    assert pl.read_csv(table)[keys].equals(pl.read_csv(tmp_path / "rig" / "truth.csv")[keys])

    model = relay_life.train(table, jobs=1)
    assert set(model.learner.names) == {*FEATURES, "load_a"}
    findings = relay_life.diagnose(table, model=model, jobs=1)
    assert [(f.verdict, f.simulated) for f in findings] == [("fault", True)] * 4


def test_an_oscilloscopes_channels_are_mapped_and_scaled(command, rig, tmp_path):
    relay = rig(rate=50_000, arc=0.004, ohm=0.2, suppressor="capacitor")
    coil_v, coil_a, volts, amperes = relay.signals().values()
    columns = {"Time (ms)": np.arange(5000) / 50, "CH1 (V)": amperes / 10, "CH2 (mV)": 100 * volts}
    columns |= {"CH3 (V)": coil_a, "CH4 (V)": coil_v / 100}
    pl.DataFrame(columns).write_csv(path := tmp_path / "scope.csv", separator=";")
    call = ["relay-life", "features", path, "--json"]
    assert "--contact-current from: 1 'CH1'" in command(*call).err
    call += ["--contact-current", 1, "--contact-voltage", "CH2", "--contact-v-per-unit", 10]
    call += ["--coil-current", 3, "--coil-voltage", 4, "--coil-v-per-unit", 100]
    unscaled = command(*call)
    assert "--contact-a-per-unit" in unscaled.err
    assert (unscaled.json[0]["contact_resistance_ohm"], unscaled.json[0]["arc_energy_j"]) == (
        None,
    ) * 2
    ran = command(*call, "--contact-a-per-unit", 10)
    assert (ran.status, ran.err) == (0, "")
    relay.check(*ran.json)
