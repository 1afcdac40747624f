import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.metrics import average_precision_score, precision_recall_fscore_support

from lineside.learn.metrics import average_precision, class_scores, unit_interval


@pytest.mark.parametrize("right", [0, 3, 19, 20])
@pytest.mark.parametrize("recordings", [1, 50])
def test_the_interval_is_wilsons_over_units_however_often_each_is_recorded(right, recordings):
    expected = binomtest(right, 20).proportion_ci(method="wilson")
    assert unit_interval(right / 20, list(range(20)) * recordings) == pytest.approx(tuple(expected))


def test_the_interval_covers_the_truth_when_unequal_units_stand_or_fall_whole():
    rng = np.random.default_rng(0)
    covered = []
    for _ in range(1000):
        units = np.repeat(np.arange(15), rng.geometric(0.2, 15))
        low, high = unit_interval((rng.random(15) < 0.7)[units].mean(), units)
        covered.append(low <= 0.7 <= high)
    assert 0.93 < np.mean(covered) < 0.99


@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from(["a", "b", "z", None])), min_size=1)
)
def test_class_scores_agree_with_scikit_learn(pairs):
    truth, predicted = zip(*pairs, strict=True)
    scores = class_scores(truth, predicted, range(len(truth)))
    expected = precision_recall_fscore_support(
        truth, list(map(str, predicted)), labels=sorted(set(truth)), zero_division=np.nan
    )
    ours = np.array([(s.precision, s.recall, s.f1, s.n_samples) for s in scores], float)
    np.testing.assert_allclose(ours.T, expected)


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5)), min_size=1))
def test_average_precision_is_scikit_learns_even_with_ties(pairs):
    relevant, scores = zip(*pairs, (True, 2), strict=True)
    expected = average_precision_score(relevant, scores)
    assert average_precision(relevant, scores) == pytest.approx(expected)
