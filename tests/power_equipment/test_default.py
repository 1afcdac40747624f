import csv
import subprocess
import sys
from copy import copy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
import soxr
from PIL import Image
from scipy import signal
from stored.make import load

import lineside
from lineside import LinesideError, Recording, UsageError, power_equipment
from lineside.dsp.sound_features import reach_of
from lineside.io.output import write_sheet
from lineside.learn.calibration import softmax
from lineside.learn.healthy_sounds import HealthySounds
from lineside.power_equipment.cases import Pair
from lineside.power_equipment.observations import Observation
from lineside.power_equipment.senses import Hearing, Opinion, Sight
from lineside.power_equipment.views import View

WITHOUT_TORCH = """
import sys
from lineside import power_equipment
print(power_equipment.diagnose(sys.argv[1], model=sys.argv[2])[0].label)
print(*sorted(sys.modules.keys() & {"torch", "sklearn", "scipy.signal", "scipy.optimize"}))
"""


def simulated(folder, labels, **options):
    manifest = power_equipment.simulate(folder, seconds=1, recordings=1, sites=1, **options)
    rows = csv.DictReader(manifest.read_text("utf-8-sig").splitlines())
    return [
        row | {key: folder / row[key] for key in row.keys() & {"photo", "sound"}}
        for row in rows
        if row["label"] in labels
    ]


def listed(folder, rows, **changes):
    write_sheet(folder / "rows.csv", [row | changes for row in rows])
    return folder / "rows.csv"


def measured(finding):
    return {item.name: item.value for item in finding.evidence if item.kind == "measurement"}


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    """A model of one defect that is only seen and one that is only heard, and unseen units."""
    folder = tmp_path_factory.mktemp("pairs")
    rows = simulated(folder, ("healthy", "dc_bias", "bird_nest"), units=6)
    taught = [row for index, row in enumerate(rows) if index % 6]
    power_equipment.train(listed(folder, taught, unit=""), out=folder / "a.model", jobs=1)
    return lineside.load_model(folder / "a.model"), rows[::6]


@pytest.fixture(scope="module")
def sounds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sounds")
    rows = simulated(folder, ("healthy", "dc_bias", "loose_core"), units=8, inputs="sound")
    power_equipment.train(listed(folder, rows[::2]), out=folder / "a.model", jobs=1)
    return folder / "a.model", rows[1::2]


def test_each_input_names_the_defect_that_only_it_shows(pairs, tmp_path):
    model, rows = pairs
    healthy, bias, nest = power_equipment.diagnose(listed(tmp_path, rows), model=model, jobs=1)
    assert (healthy.candidates[0].label, bias.label, nest.label) == tuple(r["label"] for r in rows)
    assert measured(bias)["sound_share"] > 50
    assert measured(nest)["photo_share"] > 60
    assert {"spectrum", "discharge_pattern", "sound"} <= {item.name for item in nest.evidence}
    (heat,) = (item.pixels.astype(int) for item in nest.evidence if item.name == "heat_map")
    photo = np.asarray(Image.open(rows[2]["photo"]).resize(heat.shape[:2]))
    hottest_row = (photo - heat)[..., 1:].sum(axis=(1, 2)).argmax()
    assert 0.15 < hottest_row / len(heat) < 0.4  # the crossarm


def test_the_first_version_goes_on_examining_400_patches(pairs):
    method = copy(pairs[0].learner)
    case = SimpleNamespace(data=Pair(np.asarray(Image.open(pairs[1][0]["photo"]))))
    assert method.prepare(case).views[0].patches.shape[:2] == (17, 17)
    method.restore(method.migrated(method.state(), 1))
    assert method.prepare(case).views[0].patches.shape[:2] == (20, 20)


@pytest.mark.parametrize(("health", "verdict"), [(0.8, "unknown"), (0.9, "no_fault")])
def test_an_all_clear_on_a_photo_needs_more_certainty(pairs, monkeypatch, health, verdict):
    opinion = Opinion(np.log([1 - health, 1e-9, health]), 0.1, 0.1)
    monkeypatch.setattr(Sight, "opinion", lambda *_: opinion)
    (found,) = power_equipment.diagnose(pairs[1][0]["photo"], model=pairs[0])
    assert found.verdict == verdict


def test_an_input_replaced_by_noise_counts_for_nothing(pairs, tmp_path):
    model, rows = pairs
    rng = np.random.default_rng(0)
    soundfile.write(tmp_path / "noise.wav", rng.normal(0, 0.1, 16000), 16000)
    Image.fromarray(rng.integers(0, 255, (99, 99, 3), np.uint8)).save(tmp_path / "noise.png")
    for name, noise in ("photo", "noise.png"), ("sound", "noise.wav"):
        alone, ruined = (
            power_equipment.diagnose(listed(tmp_path, rows, **{name: file}), model=model, jobs=1)
            for file in ("", noise)
        )
        assert [one.candidates for one in ruined] == [one.candidates for one in alone]
        assert all(measured(one)[f"{name}_share"] == 0 and one.warnings for one in ruined)
        assert ruined[0].verdict == "unknown"


def test_healthy_examples_alone_train_it(tmp_path):
    rows = simulated(tmp_path, ("healthy", "loose_core"), units=7)
    power_equipment.train(listed(tmp_path, rows[:6]), out=tmp_path / "a.model", jobs=1)
    spotted = Image.open(rows[0]["photo"])
    spotted.paste(Image.effect_mandelbrot((70, 70), (-2, -1.5, 1, 1.5), 30), (20, 20))
    spotted.save(tmp_path / "spotted.png")
    cases = [rows[0], rows[0] | {"photo": "spotted.png"}, rows[0] | {"sound": rows[7]["sound"]}]
    found = power_equipment.diagnose(listed(tmp_path, cases), model=tmp_path / "a.model", jobs=1)
    assert [one.label for one in found] == ["healthy", "abnormal", "abnormal"]
    assert measured(found[1])["photo_departure"] > 1 > measured(found[1])["sound_departure"]


@pytest.mark.parametrize(("version", "verdict"), [(1, "no_fault"), (2, "unknown")])
def test_a_departure_just_under_the_limit_is_no_all_clear(tmp_path, monkeypatch, version, verdict):
    folder = Path(__file__).parents[1] / f"stored/power-equipment-healthy-{version}"
    monkeypatch.setattr(HealthySounds, "departure", lambda *_: np.array([0.95]))
    found = power_equipment.diagnose(folder / "manifest.csv", model=load(folder, tmp_path), jobs=1)
    assert found[0].verdict == verdict


def test_a_sure_photo_outweighs_a_rare_label():
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1, 2], [40, 130, 130])
    bags = rng.standard_normal((300, 32, 8))
    bags[np.arange(300), 0, y] += rng.exponential(6, 300)
    observed = [Observation((View(bag),)) for bag in bags]
    sight = Sight.fit(observed, y, np.arange(300), 3, plain=y == 0, seed=0)
    plainest = bags[bags[:, 0, 0].argmax()]
    assert softmax(sight.opinion(plainest).support + np.log(np.bincount(y)))[0] > 0.7


def test_a_sound_model_needs_nothing_heavy(sounds):
    model, rows = sounds
    command = [sys.executable, "-c", WITHOUT_TORCH, rows[-1]["sound"], model]
    assert subprocess.check_output(command, text=True).split() == ["dc_bias"]


def test_a_fault_never_learnt_is_no_all_clear(sounds, tmp_path):
    rows = simulated(tmp_path, ("discharge", "mechanical", "overload"), units=3, inputs="sound")
    found = power_equipment.diagnose(listed(tmp_path, rows), model=sounds[0], jobs=1)
    assert "no_fault" not in {one.verdict for one in found}


def test_a_sign_that_healthy_units_share_raises_no_doubt(tmp_path):
    rows = simulated(tmp_path, ("overload", "dc_bias"), units=7, inputs="sound")
    biased, reactors = rows[:7], rows[7:]
    model = power_equipment.train(listed(tmp_path, reactors, label="healthy"), jobs=1)
    assert power_equipment.diagnose(reactors[0]["sound"])[0].reason == "winding_hum"
    found = power_equipment.diagnose(
        [reactors[0]["sound"], biased[0]["sound"]], model=model, jobs=1
    )
    assert [one.verdict == "no_fault" for one in found] == [True, False]


def test_a_model_of_a_high_rate_judges_other_rates_alike(tmp_path):
    rows = simulated(tmp_path, ("healthy", "discharge"), units=4, inputs="sound", sample_rate=48000)
    model = power_equipment.train(listed(tmp_path, rows[1:-1], unit=""), jobs=1)
    for row in rows[0], rows[-1]:
        samples = soundfile.read(row["sound"])[0]
        heard = [
            Recording(soxr.resample(samples, 48000, rate), rate, simulated=True)
            for rate in (48000, 44100, 16000)
        ]
        found = power_equipment.diagnose(heard, model=model, jobs=1)
        assert [one.label for one in found] == [row["label"]] * 3
        ear = model.learner.ear
        described = (
            ear.hear(ear.clips(one.samples[0].astype("f4"), one.sample_rate)) for one in heard
        )
        assert [reach_of(rows)[0] for rows, _ in described] == [14800, 14800, 7200]


def test_an_earlier_model_is_updated_in_its_own_features(tmp_path):
    old = load(Path(__file__).parents[1] / "stored/power-equipment-default-2", tmp_path)
    rows = simulated(tmp_path, ("healthy", "discharge"), units=3, inputs="sound", sample_rate=8000)
    power_equipment.update(listed(tmp_path, rows[1:-1]), model=old, out=tmp_path / "new", jobs=1)
    found = power_equipment.diagnose(listed(tmp_path, rows[::5]), model=tmp_path / "new", jobs=1)
    assert [one.candidates[0].label for one in found] == ["healthy", "discharge"]


def test_what_the_model_could_not_judge_is_no_all_clear(sounds, tmp_path):
    model, rows = sounds
    healthy, faulty = (soundfile.read(rows[index]["sound"])[0] for index in (0, -1))
    soundfile.write(tmp_path / "passing.wav", np.r_[np.tile(healthy, 12), faulty, faulty], 16000)
    soundfile.write(tmp_path / "slow.wav", soxr.resample(healthy, 16000, 15000), 15000)
    Image.linear_gradient("L").save(tmp_path / "photo.png")
    changes = {}, {"sound": "passing.wav"}, {"sound": "slow.wav"}, {"photo": "photo.png"}
    cases = listed(tmp_path, [rows[0] | {"photo": ""} | change for change in changes])
    found = power_equipment.diagnose(cases, model=model, jobs=1)
    assert [(one.verdict, one.reason) for one in found] == [
        ("no_fault", "classified"),
        ("unknown", "intermittent"),
        ("unknown", "sample_rate_too_low"),
        ("unknown", "photo_not_examined"),
    ]


@pytest.mark.parametrize(
    ("odds", "version", "label"), [(2.2, 2, "dc_bias"), (1.8, 2, None), (1.8, 1, "dc_bias")]
)
def test_a_fault_is_named_only_well_ahead_of_its_rival(sounds, monkeypatch, odds, version, label):
    model = lineside.load_model(sounds[0])
    method, state = model.learner, model.learner.state() | {"temperature": None}
    method.restore(state if version == method.version else method.migrated(state, version))
    opinion = Opinion(np.log([odds, 0.01, 1]), 0.1, 0.1)
    monkeypatch.setattr(Hearing, "opinion", lambda *_: opinion)
    (found,) = power_equipment.diagnose(sounds[1][0]["sound"], model=model)
    assert (found.verdict, found.label) == ("fault" if label else "unknown", label)


def test_distortion_spoils_the_test_cases(sounds, tmp_path, command):
    model, rows = sounds
    runs = [
        command(
            "power-equipment",
            "evaluate",
            listed(tmp_path, rows),
            "--model",
            model,
            "--jobs",
            1,
            "--distort",
            level,
            "--predictions",
            tmp_path / f"{level}.csv",
            "--json",
        )
        for level in (0, 1)
    ]
    assert runs[0].json["results"][0]["accuracy"] == 1
    assert "occlusion" in runs[1].out
    assert (tmp_path / "0.csv").read_text() != (tmp_path / "1.csv").read_text()


def test_a_corrected_sheet_teaches_a_new_label(sounds, tmp_path, command):
    model, rows = sounds
    before = model.read_bytes()
    new = simulated(tmp_path, ("discharge",), units=5, inputs="sound", seed=1)
    sheet, out = tmp_path / "findings.csv", tmp_path / "new.model"
    manifest = listed(tmp_path, [r | {"sound": r["sound"].relative_to(tmp_path)} for r in new[1:]])
    command("power-equipment", "diagnose", manifest, "--model", model, "--csv", sheet, "--jobs", 1)
    findings = list(csv.DictReader(sheet.read_text("utf-8-sig").splitlines()))
    write_sheet(sheet, [row | {"label": "discharge"} for row in findings])
    ran = command(
        "power-equipment", "update", sheet, "--model", model, "--out", out, "--json", "--jobs", 1
    )
    assert ran.status == 0, ran.err
    assert ran.json["update"]["n_confirmed"] == 4
    assert model.read_bytes() == before
    unseen = [new[0], *rows[::4]]
    found = power_equipment.diagnose(listed(tmp_path, unseen), model=out, jobs=1)
    assert [one.candidates[0].label for one in found] == [row["label"] for row in unseen]
    assert new[1]["unit"].encode() not in out.read_bytes()


def test_an_update_that_costs_the_old_units_is_refused(sounds, tmp_path):
    model, rows = sounds
    wrong = [
        row | {"label": other["label"]}
        for row, other in zip(rows, rows[4:] + rows[:4], strict=True)
    ]
    with pytest.raises(LinesideError, match=r"refused.* loses \d+\.\d points"):
        power_equipment.update(listed(tmp_path, wrong), model=model, out=tmp_path / "b", jobs=1)
    assert not (tmp_path / "b").exists()


def test_labels_from_a_very_different_site_are_checked(sounds, tmp_path, monkeypatch):
    labels = "healthy", "dc_bias", "loose_core"
    rows = simulated(tmp_path, labels, units=4, inputs="sound", seed=3, line_hz=60)
    for number, row in enumerate(rows):
        samples, rate = soundfile.read(row["sound"])
        inverter = signal.sawtooth(2 * np.pi * 870 * np.arange(rate) / rate + number)
        soundfile.write(row["sound"], 0.3 * (samples + 2 * samples.std() * inverter), rate)

    def updated(given):
        relabelled = [row | {"label": label} for row, label in zip(rows, given, strict=True)]
        return power_equipment.update(listed(tmp_path, relabelled), model=sounds[0], jobs=1)

    right = [row["label"] for row in rows]
    assert updated(right).training["updates"][0]["confirmed_accuracy_after"] == 1
    with pytest.raises(LinesideError, match=r"refused.* as if labels were swapped"):
        updated(right[::-1])
    monkeypatch.setattr("lineside.power_equipment.feedback.MOST_LOST", 1)
    with pytest.raises(LinesideError, match=r"refused.* nor with each other"):
        updated(labels * 4)


def test_an_update_never_replaces_the_old_model(sounds, tmp_path):
    model, rows = sounds
    with pytest.raises(UsageError, match="one of the inputs"):
        power_equipment.update(listed(tmp_path, rows), model=model, out=model, force=True)
