import subprocess
import sys

import numpy as np
import pytest
import soundfile
import soxr
from knocks import knocks
from sklearn.linear_model import RidgeClassifier

import lineside
from lineside import Recording, UsageError, relay_sound

STATES = {"ok": (1.0, 0.012), "slack": (0.75, 0.012), "cracked": (1.0, 0.004)}


def working(states, unit):
    """A recording of one relay, with a state for each click."""
    pitch, decay_s = np.array([STATES[state] for state in states]).T
    own = np.random.default_rng(unit).uniform(0.97, 1.03)
    times = 0.2 + 0.4 * np.arange(len(states))
    return 0.8 * knocks(times, pitch=pitch * own, decay_s=decay_s, seed=unit + len(states))


def judged(samples, rate=16000, **options):
    return relay_sound.diagnose(Recording(samples, rate), **options)[0]


def value(finding, name):
    return next(item.value for item in finding.evidence if item.name == name)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("relays"), ["file,label,unit"]
    for unit, state in enumerate([*STATES] * 5):
        (folder / state).mkdir(exist_ok=True)
        soundfile.write(folder / state / f"{unit}.wav", working([state] * 4, unit), 16000)
        rows.append(f"{state}/{unit}.wav,{state},{unit}")
    (folder / "all.csv").write_text("\n".join(rows))
    return folder


@pytest.fixture(scope="module")
def model(folder):
    relay_sound.train(folder / "all.csv", healthy_label="ok", jobs=1).save(folder / "all.model")
    return lineside.load_model(folder / "all.model")


@pytest.fixture(scope="module")
def healthy_model(folder):
    relay_sound.train(folder / "ok", jobs=1).save(folder / "ok.model")
    return lineside.load_model(folder / "ok.model")


@pytest.fixture(params=["model", "healthy_model"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("state", STATES)
@pytest.mark.parametrize(("rate", "gain"), [(16000, 1), (44100, 0.01)])
def test_a_new_relay_is_named_at_any_rate_and_gain(model, state, rate, gain):
    found = judged(gain * soxr.resample(working([state] * 6, 100), 16000, rate), rate, model=model)
    assert (found.label, found.calibrated) == (state, True)
    assert found.verdict == ("no_fault" if state == "ok" else "fault")
    assert value(found, "clicks") == 6


def test_a_ready_cut_clip_is_judged(model):
    assert judged(working(["slack"], 101)[3100:6000], model=model).label == "slack"


@pytest.mark.parametrize("state", ["slack", "cracked"])
def test_three_faulty_clicks_among_fifty_are_no_all_clear(either, state):
    states = ["ok"] * 50
    assert judged(working(states, 102), model=either).verdict == "no_fault"
    states[3] = states[20] = states[41] = state
    found = judged(working(states, 102), model=either)
    assert found.verdict == "fault"
    marks = next(item.marks for item in found.evidence if item.name == "recording")
    assert marks[0].at == pytest.approx([1.4, 8.2, 16.6], abs=0.005)


def test_noise_a_tone_and_silence_get_no_verdict(either):
    time = np.arange(32000) / 16000
    beeps = np.sin(2 * np.pi * 800 * time) * (time % 0.5 > 0.4)
    for samples in (np.random.default_rng(0).normal(size=32000), np.sin(2000 * time), beeps):
        assert judged(samples, model=either).verdict == "unknown"
    assert judged(0 * time, model=either).reason == "silent"


def test_a_click_of_something_else_is_unfamiliar(model):
    found = judged(knocks([0.2, 0.9], pitch=2.3, decay_s=0.05), model=model)
    assert (found.verdict, found.reason) == ("unknown", "unfamiliar")


def test_a_recording_without_the_learnt_band_gets_no_verdict(either):
    narrow = soxr.resample(working(["ok"] * 4, 103), 16000, 8000)
    assert judged(narrow, 8000, model=either).reason == "sample_rate_too_low"


def test_a_batch_gives_each_files_own_finding(model, folder):
    batch = relay_sound.diagnose(sorted((folder / "slack").iterdir()), model=model)
    alone = relay_sound.diagnose(folder / "slack" / batch[2].source, model=model)
    assert alone[0].to_dict() == batch[2].to_dict()


def test_a_departure_is_placed_in_band_and_moment(healthy_model):
    samples = working(["ok"] * 4, 104)
    rattle = np.hanning(400) * np.sin(2 * np.pi * 5500 * np.arange(400) / 16000)
    for click in range(4):
        samples[3200 + 6400 * click + 1400 :][:400] += 0.3 * rattle
    found = judged(samples, model=healthy_model)
    assert (found.verdict, found.label, found.method) == ("fault", "abnormal", "healthy-sounds")
    assert value(found, "departure_band") == pytest.approx(5500, rel=0.08)
    assert value(found, "departure_moment") == pytest.approx(100, abs=10)


def test_a_relay_is_compared_with_its_own_rows_of_a_reference(folder):
    again = working(["slack"] * 6, 1)
    assert judged(again, reference=folder / "all.csv", unit="1").verdict == "no_fault"
    assert judged(again, reference=folder / "ok" / "0.wav").verdict == "fault"
    assert "--unit" in str(judged(again, reference=folder / "all.csv").advice)
    assert judged(again, reference=folder / "lost").reason == "bad_reference"


def test_sounds_without_a_click_are_learnt_too():
    rng, time = np.random.default_rng(0), np.arange(8000) / 8000

    def buzz(hz):
        hiss = rng.normal(size=8000) * (
            1.1 + np.sin(2 * np.pi * hz * rng.uniform(0.97, 1.03) * time)
        )
        return Recording(hiss, 8000)

    sounds = [buzz(hz) for hz in (100, 37) * 6]
    model = relay_sound.train(sounds, labels=["normal", "buzzing"] * 6, jobs=1)
    found = relay_sound.diagnose(
        [buzz(100), buzz(37), Recording(rng.normal(size=9000), 8000)], model=model
    )
    assert model.learner.settings.cut == "stretches"
    assert [one.verdict for one in found] == ["no_fault", "fault", "unknown"]


def test_test_noise_spoils_an_estimator_that_never_heard_any(folder, tmp_path):
    soundfile.write(tmp_path / "hiss.wav", np.random.default_rng(0).normal(0, 0.1, 9000), 22050)
    scores = relay_sound.evaluate(
        folder / "all.csv", method=["default", RidgeClassifier()], noise=tmp_path, snr_db=0, jobs=1
    )
    assert scores["default"].accuracy > 0.9 > scores["RidgeClassifier"].accuracy


def test_noise_options_are_checked(folder, tmp_path):
    with pytest.raises(UsageError, match="Give --noise with --snr-db"):
        relay_sound.evaluate(folder / "all.csv", snr_db=0)
    with pytest.raises(UsageError, match=r"--noise: lost\.wav"):
        relay_sound.train(folder / "all.csv", noise=tmp_path / "lost.wav")


def test_a_sites_own_noise_stops_false_alarms(folder, healthy_model, tmp_path):
    samples = working(["ok"] * 4, 105)
    time = np.arange(len(samples)) / 16000
    whine = 0.06 * np.sin(2 * np.pi * 5200 * time) * (1 + np.sin(2 * np.pi * 30 * time))
    soundfile.write(tmp_path / "whine.wav", whine, 16000)
    at_home = relay_sound.train(folder / "ok", noise=tmp_path, jobs=1)
    assert judged(samples + whine, model=healthy_model).verdict != "no_fault"
    assert judged(samples + whine, model=at_home).verdict == "no_fault"


@pytest.mark.usefixtures("model")
def test_a_diagnosis_imports_nothing_heavy(folder):
    script = (
        "import sys, lineside; lineside.relay_sound.diagnose(sys.argv[1], model=sys.argv[2]);"
        "print(*sys.modules)"
    )
    command = [sys.executable, "-c", script, folder / "ok" / "0.wav", folder / "all.model"]
    modules = set(
        subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()
    )
    assert "lineside.learn.sounds" in modules
    assert not modules & {"numba", "scipy.signal", "scipy.optimize", "sklearn", "torch"}
