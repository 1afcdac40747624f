import numpy as np
import pytest

from lineside import UsageError, track_circuit
from lineside.evidence import Schematic
from lineside.track_circuit import reference
from lineside.track_circuit.calibration import calibrate
from lineside.track_circuit.channels import MONITORED
from lineside.track_circuit.installed import Installed
from lineside.track_circuit.parts import scaled
from lineside.track_circuit.states import weather

CLEAR = {"F2": 1.2, "F3": 0.7, "F7": 1.5, "F8": 0.3, "F12": 0.5, "F14": 0.4, "F17": 1.5, "F18": 300}


def test_clear_faults_are_named_and_sized(site):
    findings = site.diagnose([site.read(1, state) for state in CLEAR.items()])
    assert [(f.item, f.verdict, f.label) for f in findings] == [
        (row, "fault", label) for row, label in enumerate(CLEAR, start=1)
    ]
    sizes = [
        site.value(f, "ballast_ohm_km" if f.label == "F12" else "fault_size") for f in findings
    ]
    assert sizes == pytest.approx(list(CLEAR.values()), rel=0.35)
    assert "low sending voltage" in str(findings[1].summary)


def test_weather_raises_few_alarms_and_its_ballast_is_estimated(site):
    ballast = weather(site.rng.random(300))
    findings = site.diagnose(site.read(300, ballast=ballast))
    assert np.mean([f.verdict != "no_fault" for f in findings]) <= 0.02
    ratios = [site.value(f, "ballast_ohm_km") for f in findings] / ballast
    assert np.median(np.abs(np.log(ratios))) < 0.2


def test_a_fault_too_small_to_see_is_no_alarm(site):
    findings = site.diagnose(site.read(20, ("F20", 0.7)))
    assert sum(f.verdict == "no_fault" for f in findings) >= 19


def test_the_evidence_marks_the_part_and_gives_the_margin(site):
    values = site.read(1, ("F13", 1.0, 0.43))
    (finding,) = site.diagnose(values)
    (drawing,) = (item for item in finding.evidence if isinstance(item, Schematic))
    assert [part.label for part in drawing.parts if part.tone == "bad"] == ["C5"]
    assert (finding.label, site.value(finding, "capacitor")) == ("F13", 5)
    assert site.value(finding, "margin_mv") == pytest.approx(1000 * values[0, 5] * 45 / 116 - 240)
    healthy = site.read(1, noise=0)[0]
    assert site.value(finding, "M2_expected") == pytest.approx(healthy[1], rel=0.01)


def test_rival_states_come_with_the_measurement_that_decides(site):
    values = site.read(1, ("F17", 2.5), ballast=2.2, noise=0)
    (finding,) = site.diagnose(values, channels=MONITORED)
    assert finding.reason == "ambiguous"
    assert "F17" in [candidate.label for candidate in finding.candidates[:3]]
    assert "To decide, measure M" in str(finding.advice)


def test_two_faults_at_once_are_unknown(site):
    (finding,) = site.diagnose(site.read(1, ("F3", 0.7), ("F18", 400)))
    assert (finding.verdict, finding.reason, finding.label) == ("unknown", "unexplained", None)
    assert finding.candidates


def test_no_collapse_is_healthy_with_any_channels(site):
    dangers = [site.read(1, ("broken_rail", 100, km)) for km in (0.1, 0.5, 0.9)]
    dangers += [site.read(1, ("shunt", 0.06, 0.4)), np.zeros((1, 13))]
    for channels in ["M1", "M2", "M3", "M4", "M5", "M6"], ["M6"]:
        assert {f.verdict for f in site.diagnose(dangers, channels=channels)} <= {
            "fault",
            "unknown",
        }


def test_without_a_reference_large_faults_still_show(site):
    findings = site.diagnose([site.read(1), site.read(1, ("F8", 3))], {"reference": None})
    assert [f.label for f in findings] == ["F1", "F8"]
    assert "--reference" in str(findings[0].warnings[0])


@pytest.mark.parametrize("with_reference", [True, False])
@pytest.mark.parametrize("step_s", [None, 1])
def test_slips_are_named(site, with_reference, step_s):
    values, options = site.read(3), {} if with_reference else {"reference": None}
    one, every, swapped = values.copy(), values * 1000, values.copy()
    one[:, 5] *= 1000
    swapped[:, [2, 3]] = values[:, [3, 2]]
    for wrong, words in (one, "millivolts"), (every, "millivolts"), (swapped, "M3 and M4"):
        finding = site.diagnose(wrong, options, step_s=step_s)[0]
        assert finding.verdict == "cannot_assess"
        assert words in str(finding.advice)


@pytest.mark.parametrize("step_s", [None, 60])
@pytest.mark.parametrize(
    ("n_faulty", "state"),
    [(3, ("F8", 1)), (15, ("F9", 3)), (10, ("F3", 0.8)), (30, ("F3", 0.8)), (30, ("F14", 1))],
)
def test_a_reference_that_holds_faults_is_refused(site, n_faulty, state, step_s):
    mixed = [site.healthy[n_faulty:], site.read(n_faulty, state)]
    site.reference = site.write("history.csv", mixed, step_s=step_s)
    (finding,) = site.diagnose(site.read(5))
    assert (finding.verdict, finding.reason) == ("cannot_assess", "faulty_reference")
    assert str(finding.advice).startswith("history.csv: The reference is refused")


def test_a_small_fault_throughout_the_reference_is_no_all_clear(site):
    old = "F16", 0.3
    throughout = site.read(30, old, ballast=weather(site.rng.random(30)))
    site.reference = site.write("history.csv", throughout)
    values = [site.read(1, old), site.read(1, old, ("F3", 0.7))]
    same, worse = site.diagnose(values)
    assert (same.verdict, same.reason, worse.label) == ("unknown", "doubtful_reference", "F3")
    assert "receiving end" in str(same.summary)
    assert site.diagnose(values, {"accept_reference": True})[0].verdict == "no_fault"


def test_an_all_clear_claims_only_what_was_compared(site):
    (finding,) = site.diagnose(site.read(1))
    assert "unchanged since the reference" in str(finding.summary)
    (finding,) = site.diagnose(site.read(1), {"reference": None})
    assert "no large fault" in str(finding.summary)


@pytest.mark.parametrize("old", [("F4", 0.5), ("F19", 0.6)])
def test_an_all_clear_names_a_fault_that_the_reference_could_hide(site, old):
    throughout = site.read(30, old, ballast=weather(site.rng.random(30)))
    site.reference = site.write("history.csv", throughout)
    values = site.read(1, old, noise=0)
    (finding,) = site.diagnose(values)
    possible = (
        str(finding.summary).partition("Not ruled out")[2].strip(".").replace(",", "").split()
    )
    assert finding.verdict == "no_fault"
    assert old[0] in possible
    assert not {"F3", "F8", "F14"} & set(possible)
    (checked,) = site.diagnose(values, {"accept_reference": True})
    assert "ruled out" not in str(checked.summary)


def test_the_sending_end_alone_gives_no_all_clear(site):
    findings = site.diagnose(
        [site.read(1, ("F18", 1e5)), site.read(1, ("F3", 0.6))], channels=["M1"]
    )
    assert (findings[0].verdict, findings[0].reason) == ("unknown", "missing_channel")
    assert findings[1].label == "F3"


def test_a_row_gets_the_same_finding_alone_and_in_a_table(site):
    values = np.vstack([site.read(1, state) for state in [*CLEAR.items(), ("F13", 1, 0.4)]])
    values[2, 3] = np.nan
    for row, together in zip(values, site.diagnose(values), strict=True):
        (alone,) = site.diagnose(row[None])
        assert dict(alone.candidates) == pytest.approx(dict(together.candidates), abs=1e-6)
        assert str(alone.summary) == str(together.summary)


def test_many_files_of_one_section_share_its_fit(site, monkeypatch):
    fits = []
    monkeypatch.setattr(reference, "calibrate", lambda *given: fits.append(1) or calibrate(*given))
    site.reference = site.write("history.csv", site.healthy[:29])
    site.diagnose(site.read(2))
    first = len(fits)
    site.diagnose(site.read(3))
    assert len(fits) == first > 0


def test_a_checked_reference_can_be_accepted(site):
    site.reference = site.write("history.csv", 0.8 * site.healthy)
    findings = site.diagnose(0.8 * site.read(3), {"accept_reference": True})
    assert [f.label for f in findings] == ["F1"] * 3


def test_the_reference_absorbs_the_other_matching_inductor(site):
    site.installed = Installed(site.design, scaled(site.installed.parts, {"inductor_l": 10 / 4.2}))
    site.reference = site.write("history.csv", site.read(30, ballast=weather(site.rng.random(30))))
    findings = site.diagnose([site.read(1), site.read(1, ("F7", 2)), site.read(1, ("F14", 2))])
    assert [f.label for f in findings] == ["F1", "F7", "F14"]


def test_noise_and_wander_are_learnt_from_the_reference(site):
    def restless(n):
        source = site.rng.normal(1, 0.02, (n, 1))
        return source * site.read(n, ballast=weather(site.rng.random(n)), noise=0.02)

    site.reference = site.write("history.csv", restless(100))
    assert sum(f.verdict != "no_fault" for f in site.diagnose(restless(200))) <= 6


def test_a_reference_from_one_spell_does_not_make_other_weather_a_fault(site):
    site.reference = site.write("history.csv", site.read(30, ballast=4.0))
    findings = site.diagnose(site.read(3, ballast=np.array([2, 8, 18])))
    assert [f.verdict for f in findings] == ["no_fault"] * 3


def test_the_section_must_be_described(site):
    with pytest.raises(UsageError, match="--section"):
        track_circuit.diagnose(site.reference)


def test_the_default_is_scored_as_it_stands_and_can_be_saved(tmp_path):
    manifest = track_circuit.simulate(tmp_path, sections=2, readings=3)
    result = track_circuit.evaluate(manifest, jobs=1)["default"]
    assert result.accuracy > 0.7
    assert result.healthy == "F1"
    model = track_circuit.train(manifest, out=tmp_path / "model", jobs=1)
    assert len(track_circuit.diagnose(manifest, model=model, jobs=1)) == 120


@pytest.mark.parametrize("cell", ["1", "1.0", "TRUE", "是"])
def test_simulated_rows_stay_simulated_however_that_is_spelt(site, cell):
    findings = site.diagnose(site.read(2), simulated=[cell, "0"])
    assert [finding.simulated for finding in findings] == [True, False]
