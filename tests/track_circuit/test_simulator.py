import polars as pl
import pytest

from lineside import UsageError, track_circuit


def test_fixed_severities_differ_only_by_noise(site):
    options = {"section": site.section, "sections": 1, "readings": 5, "fixed_severity": True}
    folder = track_circuit.simulate(site.folder / "fixed", **options).parent
    spread = pl.read_csv(folder / "sim0-1.csv").group_by("label").agg(pl.std("M6") / pl.mean("M6"))
    assert set(spread["label"]) == {f"F{number}" for number in range(1, 21)}
    assert 0 < spread["M6"].max() < 0.003
    assert (folder / "sim0-1.toml").read_text() == site.section.read_text()


def test_waveforms_carry_what_the_manifest_says(site):
    options = {"scene": "waveforms", "sections": 2, "states": "F1,F8", "channels": "monitoring"}
    findings = track_circuit.diagnose(
        track_circuit.simulate(site.folder / "waves", **options), jobs=1
    )
    assert [finding.label for finding in findings] == ["F1", "F8"] * 2
    for finding in findings:
        for name in "carrier_hz", "low_frequency_hz":
            assert site.value(finding, name) == float(finding.columns[f"true_{name}"])


def test_an_unknown_state_is_refused(tmp_path):
    with pytest.raises(UsageError, match="--states must be among F1"):
        track_circuit.simulate(tmp_path, states="F21")
