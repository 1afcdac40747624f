import numpy as np
import pytest
import soundfile
import soxr
from scipy import signal
from sklearn.neighbors import KNeighborsClassifier

import lineside
from lineside import bearing
from lineside.bearing.paper.method import Paper
from lineside.bearing.paper.settings import PaperSettings
from lineside.finding import SEVERITY_INSPECT
from lineside.recording import Recording

RATE = 12000
QUICK = {"q_search": "none", "omp": False, "iterations": 20, "population": 6, "generations": 2}
TIME = np.arange(2 * RATE) / RATE
NOISE = np.random.default_rng(0).standard_normal(len(TIME))


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bench")
    bearing.simulate(folder, units=1, recordings=4, seconds=2, sample_rate=RATE, snr_db=5)
    return folder


@pytest.fixture(scope="module")
def model(bench):
    return bearing.train(bench, method="paper", method_settings=QUICK, jobs=1)


def take(bench, label):
    return soundfile.read(min((bench / label).iterdir()))[0]


def judge(model, samples, rate=RATE):
    return bearing.diagnose(Recording(samples, rate, simulated=True), model=model, jobs=1)[0]


def speech():
    voice = signal.sawtooth(2 * np.pi * np.cumsum(130 + 25 * np.sin(5 * TIME)) / RATE)
    vowel = sum(signal.lfilter(*signal.iirpeak(hz, 8, RATE), voice) for hz in (700, 1200, 2600))
    return vowel * np.maximum(np.sin(2 * np.pi * 3 * TIME), 0) + 1e-3 * NOISE


def test_the_defaults_are_the_papers():
    settings = PaperSettings()
    assert (settings.population, settings.generations) == (60, 16)
    assert (settings.crossover, settings.mutation) == (0.5, 0.04)
    assert (settings.rate, settings.segment_s, settings.redundancy) == (48000, 0.4, 3)


@pytest.mark.parametrize(
    ("given", "rates", "used"),
    [(None, {48000, 12000, 100}, 12000), (None, {96000}, 48000), (16000, {48000}, 16000)],
)
def test_it_works_at_the_lowest_usable_rate_unless_told(given, rates, used):
    method = Paper(PaperSettings(rate_hz=given))
    method.adapt(rates)
    assert method.settings.rate == used


def test_findings_need_no_speed_and_carry_evidence_and_severity(bench, model):
    healthy, outer = (judge(model, take(bench, label)) for label in ("healthy", "outer"))
    assert (healthy.verdict, outer.verdict, outer.label) == ("no_fault", "fault", "outer")
    assert healthy.severity < SEVERITY_INSPECT < outer.severity
    assert "outer race" in str(outer.advice)
    assert {"envelope_spectrum", "sound", "kurtosis", "q_high"} <= {e.name for e in outer.evidence}


def test_a_saved_model_gives_the_same_findings_alone_or_in_a_batch(bench, model, tmp_path):
    model.save(tmp_path / "paper.model")
    files = sorted(bench.glob("*/*_1.wav"))
    batch = bearing.diagnose(files, model=lineside.load_model(tmp_path / "paper.model"), jobs=1)
    for file, finding in zip(files, batch, strict=True):
        assert finding.candidates == bearing.diagnose(file, model=model, jobs=1)[0].candidates


def test_gain_and_a_higher_rate_do_not_change_the_finding(bench, model):
    samples = take(bench, "inner")
    plain, other = judge(model, samples), judge(model, soxr.resample(samples, 1, 4) / 900, 4 * RATE)
    assert plain.label == other.label == "inner"
    assert other.confidence == pytest.approx(plain.confidence, abs=0.02)


@pytest.mark.parametrize(
    "samples",
    [NOISE, np.cumsum(NOISE), np.sin(6301 * TIME) + NOISE / 100, np.sin(314 * TIME), speech()],
    ids=["white", "brown", "tone", "hum", "speech"],
)
def test_what_is_no_bearing_is_unknown(model, samples):
    finding = judge(model, samples)
    assert (finding.verdict, finding.reason, finding.label) == ("unknown", "unfamiliar", None)
    assert len(finding.candidates) == 6


@pytest.mark.parametrize(
    ("samples", "reason"),
    [
        (0 * NOISE, "silent"),
        (NOISE.clip(-1, 1), "clipped"),
        (np.r_[NOISE, np.nan], "non_finite"),
        (NOISE[:2000], "too_short"),
    ],
)
def test_an_unfit_recording_cannot_be_assessed(model, samples, reason):
    finding = judge(model, samples)
    assert (finding.verdict, finding.reason) == ("cannot_assess", reason)


def test_every_comparison_and_a_users_estimator_learn_something(bench):
    evaluation = bearing.evaluate(
        bench, method=["all", KNeighborsClassifier(1)], split="paper", method_settings=QUICK, jobs=1
    )
    assert len(evaluation.results) == len(bearing.ASSET.methods) + 1
    assert all(result.accuracy > 3 * result.baseline for result in evaluation.results)
    assert evaluation["vmd"].settings["separation"] == "vmd"


def test_it_reaches_the_papers_accuracy_on_cwru_at_12_khz(data):
    # OMP returns what it is given, so leaving it out only saves time.
    result = bearing.evaluate(
        data / "bearing" / "cwru" / "manifest.csv",
        method="paper",
        split="paper",
        repeats=3,
        method_settings={"omp": False},
        jobs=1,
    )["paper"]
    assert result.settings["rate_hz"] == 12000
    assert result.accuracy >= 0.9722
