import numpy as np
import pytest
from scipy import stats

from lineside.relay_life.paper.selection import out_of_bag_importance, select, spearman


def test_spearman_is_scipys_with_ties_and_zero_for_a_constant():
    rng = np.random.default_rng(0)
    remaining = rng.integers(0, 20, 200)
    values = np.c_[rng.integers(0, 9, (200, 2)) + np.outer(remaining, [1, -0.2]), np.ones(200)]
    expected = [stats.spearmanr(column, remaining).statistic for column in values.T[:2]]
    assert spearman(values, remaining) == pytest.approx([*expected, 0])


def test_importance_is_twice_the_variance_that_a_feature_explains():
    values = np.random.default_rng(0).uniform(0, 1, (3000, 3))
    found = out_of_bag_importance(values, values @ [2, 1, 0], trees=15, seed=0)
    assert found == pytest.approx([2 * 4 / 12, 2 * 1 / 12, 0], rel=0.2, abs=0.005)


@pytest.mark.parametrize(
    ("least", "share", "kept"),
    [(0.2, 0.5, [1]), (0.2, 0.8, [1, 2]), (0.2, 1, [0, 1, 2]), (1, 1, [1])],
)
def test_the_screen_and_then_the_forest_choose(least, share, kept):
    values = np.random.default_rng(0).uniform(0, 1, (1000, 4))
    remaining = values @ [1, -2.5, 1.8, 0]
    found = select(
        values, remaining, least_correlation=least, importance_share=share, trees=10, seed=0
    )
    assert found.kept.tolist() == kept
    assert np.isnan(found.importances[3])
    assert np.nansum(found.importances) == pytest.approx(1)
