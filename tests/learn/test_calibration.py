import numpy as np
import pytest
from scipy.special import softmax

from lineside.learn.calibration import fit_temperature, temper


@pytest.mark.parametrize("overconfidence", [0.5, 1, 2])
def test_the_temperature_undoes_a_known_overconfidence(overconfidence):
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(4000, 3))
    truth = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    found = fit_temperature(softmax(overconfidence * logits, axis=1), truth, np.arange(4000))
    assert found == pytest.approx(overconfidence, rel=0.1)


def test_four_units_judged_rightly_give_laplaces_five_in_six_however_many_cases_they_have():
    truth = np.repeat([0, 0, 1, 1], 100)
    certain = np.eye(2)[truth]
    temperature = fit_temperature(certain, truth, np.repeat(range(4), 100))
    assert temper(certain[0], temperature)[0] == pytest.approx(5 / 6, abs=0.01)
