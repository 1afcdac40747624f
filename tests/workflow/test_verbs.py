"""The learning verbs on the bearing asset, through its public functions."""

import pytest
from sklearn.ensemble import RandomForestClassifier

import lineside
from lineside import bearing

QUICK = {"iterations": 10, "omp": False}


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bench")
    bearing.simulate(folder, units=2, recordings=1, seconds=1.3, sample_rate=8000, snr_db=10)
    return folder


def test_the_default_scores_as_it_diagnoses_beside_a_users_estimator(bench):
    methods = ["default", RandomForestClassifier(10)]
    evaluation = bearing.evaluate(bench, method=methods, method_settings=QUICK, jobs=1)
    diagnosed = [finding.candidates[0].label for finding in bearing.diagnose(bench, jobs=1)]
    assert [prediction.chosen for prediction in evaluation["default"].predictions] == diagnosed
    assert (evaluation.simulated, evaluation["RandomForestClassifier"].n_scored) == (True, 12)


def test_a_model_of_the_papers_method_reads_back(bench, tmp_path):
    settings = QUICK | {"generations": 2, "population": 4}
    model = bearing.train(bench, method="paper", method_settings=settings, jobs=1)
    model.save(tmp_path / "model")
    file = next(bench.rglob("*.wav"))
    fresh, loaded = (
        bearing.diagnose(file, model=one)[0].to_dict()
        for one in (model, lineside.load_model(tmp_path / "model"))
    )
    assert fresh == loaded
    assert (loaded["method"], loaded["calibrated"], len(loaded["candidates"])) == ("paper", True, 6)


def test_the_traps_of_the_cwru_set_are_named(data):
    evaluation = bearing.evaluate(data / "bearing/cwru/manifest.csv", bearing="6205", jobs=1)
    said = " ".join(map(str, evaluation.warnings))
    assert "sample rate predicts the label (healthy)" in said
    assert "Too few units to judge: healthy (1)" in said
    assert evaluation["default"].summary()["n_units"] == 10
