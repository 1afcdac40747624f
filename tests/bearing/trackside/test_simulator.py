import numpy as np
import pytest
from scipy.signal import welch

import lineside
from lineside.report.findings import write_report

ALONE = {"site": {"microphones_m": (0.0,)}, "echo": 0, "wind_db": -99, "hiss_db": -99}


def test_rolling_noise_has_the_stated_spectrum(make_pass):
    sound = make_pass({}, 8, speed_kmh=30, **ALONE).samples[0]
    hz, power = welch(sound, 16_000, nperseg=128)
    at_125, at_1000, at_2000, at_5000 = 10 * np.log10(np.interp([125, 1000, 2000, 5000], hz, power))
    assert at_125 < at_1000 - 10
    assert (at_2000 - at_1000, at_5000 - at_1000) == pytest.approx((0, -6), abs=0.7)


def test_a_simulated_train_keeps_its_bearings_names_on_the_way_back(tmp_path):
    options = {"units": 1, "axles": 8, "sample_rate": 16_000, "snr_db": 3}
    manifest = lineside.bearing.simulate(tmp_path / "trains", scene="train", **options)
    findings = lineside.bearing.diagnose(manifest, jobs=1)
    there, back = ([(f.unit, f.label) for f in half] for half in (findings[:8], findings[8:]))
    assert there == back[::-1]
    assert {label for _, label in there} == {"healthy", "outer", "inner"}
    assert all(finding.simulated for finding in findings)
    assert lineside.bearing.evaluate(manifest, jobs=1).to_dict()["results"][0]["accuracy"] == 1

    write_report(findings[:8], tmp_path / "train.html")
    page = (tmp_path / "train.html").read_text(encoding="utf-8")
    assert (page.count("<audio"), page.count("The train, axle by axle")) == (8, 1)


def test_simulated_single_passes_are_diagnosed_as_they_are(tmp_path):
    manifest = lineside.bearing.simulate(
        tmp_path, scene="pass", units=1, sample_rate=16_000, snr_db=0
    )
    findings = lineside.bearing.diagnose(manifest, jobs=1)
    assert [f.label for f in findings] == [f.source.split("/")[0] for f in findings]
    assert (len(findings), len({finding.unit for finding in findings})) == (8, 4)
