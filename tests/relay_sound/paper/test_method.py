import json
import subprocess
import sys

import numpy as np
import pytest
import soundfile

import lineside
from lineside import relay_sound
from lineside.cli import main
from lineside.dsp.frames import resample
from lineside.relay_sound.paper.colours import COLOURS

RATE = 16_000
TIME = np.arange(RATE // 2) / RATE
SETTINGS = {"image_size": 32, "epochs": 4, "late_epochs": 4, "weights": "/home/me/swin.safetensors"}


def ringing(hz, seed):
    rng = np.random.default_rng(seed)
    age = np.maximum(TIME - 0.1, 0)
    clicks = [np.sin(2 * np.pi * hz * rng.normal(1, 0.02) * age) for _ in range(6)]
    samples = (np.array(clicks) * np.exp(-age / 0.015)).ravel()
    return lineside.Recording(0.5 * samples + rng.normal(0, 0.002, len(samples)), RATE)


@pytest.fixture(scope="module")
def model_file(shallow, tmp_path_factory):
    path = tmp_path_factory.mktemp("paper") / "paper.model"
    recordings = [ringing(hz, seed) for seed, hz in enumerate([1000, 4000] * 3)]
    labels = ["normal", "bent"] * 3
    relay_sound.train(
        recordings, labels=labels, method="paper", method_settings=SETTINGS, out=path, jobs=1
    )
    return path


def diagnose(model, *recordings):
    return relay_sound.diagnose(list(recordings), model=model, jobs=1)


def test_a_saved_model_names_new_recordings_and_shows_what_it_saw(model_file):
    healthy, bent = diagnose(model_file, ringing(1000, 20), ringing(4000, 21))
    assert (healthy.verdict, bent.verdict, bent.label) == ("no_fault", "fault", "bent")
    shown = {item.name: item for item in bent.evidence}
    assert {shown[f"{name}_image"].pixels.shape for name in ("mfcc", "cwt", "fusion")} == {
        (32, 32, 3)
    }
    assert 0 < shown["saliency"].pixels.min() < shown["saliency"].pixels.max() < 1


@pytest.mark.parametrize(
    ("health", "verdict", "runs"), [(0.705, "unknown", [True, False]), (0.9, "no_fault", [True])]
)
def test_16_bits_decide_no_close_verdict(model_file, monkeypatch, health, verdict, runs):
    model, asked = lineside.load_model(model_file), []

    def predict(images, batch_size, coarse=False):
        asked.append(coarse)
        share = health if coarse else health - 0.01
        shares = [share if label == "normal" else 1 - share for label in model.learner.classes]
        return np.log([shares] * len(images))

    monkeypatch.setattr(model.learner.network, "predict", predict)
    assert (diagnose(model, ringing(1000, 20))[0].verdict, asked) == (verdict, runs)


def test_the_saliency_shown_is_that_of_the_image_shown(model_file):
    model = lineside.load_model(model_file)
    shown = {item.name: item for item in diagnose(model, ringing(4000, 25))[0].evidence}
    distances = np.abs(shown["fusion_image"].pixels[:, :, None] - COLOURS).sum(axis=-1)
    _, saliency = model.learner.network.predict(distances.argmin(-1)[None], coarse=True)
    assert shown["saliency"].pixels == pytest.approx(saliency[0], abs=0.005)


def test_the_saliency_branch_is_trained_and_the_file_names_no_folder(model_file):
    model = lineside.load_model(model_file)
    assert np.abs(model.learner.state()["network"]["weights"]["early.1.branch.weight"]).max() > 0
    assert model.to_dict()["settings"]["weights"] == "swin.safetensors"


def test_gain_and_a_higher_rate_change_nothing_and_a_lower_rate_is_named(model_file):
    samples = ringing(1000, 22).samples[0]
    versions = [lineside.Recording(resample(samples, RATE, r) / 30, r) for r in (44_100, 8000)]
    higher, lower = diagnose(model_file, *versions)
    assert higher.verdict == "no_fault"
    assert (lower.verdict, lower.reason) == ("unknown", "sample_rate_too_low")


def test_a_recording_without_the_top_of_the_band_is_still_judged(model_file):
    sounds = (resample(ringing(hz, 24).samples[0], RATE, 15_000) for hz in (1000, 4000))
    healthy, bent = diagnose(model_file, *(lineside.Recording(one, 15_000) for one in sounds))
    assert (healthy.verdict, bent.verdict, bent.label) == ("no_fault", "fault", "bent")
    assert "the default method judged this" in str(bent.warnings[-1])
    assert "saliency" not in {item.name for item in bent.evidence}


def test_noise_tones_and_silence_get_no_verdict(model_file):
    noise = np.random.default_rng(0).normal(0, 0.1, 3 * RATE)
    bursts = noise * np.tile(np.exp(-np.roll(TIME, 1600) / 0.015), 6) + noise[::-1] / 100
    sounds = noise, np.sin(2 * np.pi * 1000 * TIME) / 2, 0 * noise, bursts
    findings = diagnose(model_file, *(lineside.Recording(sound, RATE) for sound in sounds))
    assert {finding.verdict for finding in findings} <= {"unknown", "cannot_assess"}


def test_an_export_gives_the_same_finding_without_torch(model_file, tmp_path):
    sound, exported = tmp_path / "relay.wav", model_file.with_suffix(".onnx")
    soundfile.write(sound, ringing(4000, 23).samples[0], RATE)
    with pytest.raises(SystemExit, match="0"):
        main(["export", str(model_file)])
    script = "import sys; sys.modules['torch'] = None; from lineside.cli import main; main()"
    call = [sys.executable, "-c", script, "relay-sound", "diagnose", sound, "--json", "--model"]
    run = subprocess.run([*call, exported], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    (found,), (expected,) = json.loads(run.stdout), diagnose(model_file, sound)
    assert (found["verdict"], found["label"]) == ("fault", "bent")
    assert found["confidence"] == pytest.approx(expected.confidence, abs=0.01)


def test_a_sites_noise_adds_two_copies_of_each_click(shallow, tmp_path, monkeypatch):
    from lineside.relay_sound.paper.method import Paper

    seen = []
    monkeypatch.setattr(Paper, "_train", lambda self, *arrays: seen.extend(arrays))
    soundfile.write(tmp_path / "fan.wav", np.random.default_rng(0).normal(0, 0.1, RATE), RATE)
    monkeypatch.setattr(Paper, "state", lambda self: {})
    relay_sound.train(
        [ringing(1000, 0), ringing(4000, 1)],
        labels=["normal", "bent"],
        method="paper",
        method_settings=SETTINGS,
        noise=tmp_path / "fan.wav",
        jobs=1,
    )
    images, _, held = seen
    assert len({image.tobytes() for image in images}) == 3 * 12
    assert np.array_equal(held[::3], held[2::3])  # a click's copies are never on the other side
