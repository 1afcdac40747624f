import numpy as np
import polars as pl
import pytest
from life_tables import fleet
from scipy import optimize, stats

from lineside import UsageError, relay_life
from lineside.relay_life.weibull_fit import Weibull, life_interval


def stopped_test(seed, n_units=40):
    lives = 1000 * np.random.default_rng(seed).weibull(2.5, n_units)
    return np.minimum(lives, 900), lives <= 900


def test_the_fit_agrees_with_scipy(save):
    ages, failed = stopped_test(0)
    found = relay_life.weibull(save(pl.DataFrame({"life": ages, "failed": failed})))
    censored = stats.CensoredData.right_censored(ages, ~failed)
    expected = stats.weibull_min(*stats.weibull_min.fit(censored, floc=0))
    assert found.b10 == pytest.approx(expected.ppf(0.1), rel=1e-3)
    assert found.to_dict()["mean"] == pytest.approx(expected.mean(), rel=1e-3)


def test_the_interval_holds_the_true_b10():
    truth = Weibull(2.5, 1000).life(0.1)
    ends = np.array([life_interval(*stopped_test(seed), 0.1, 0.9) for seed in range(40)])
    assert 0.8 <= np.mean((ends[:, 0] < truth) & (truth < ends[:, 1])) < 1


def test_a_survivor_of_random_failures_has_its_whole_life_ahead():
    assert Weibull(1, 100).expected_life(250) == pytest.approx(350, rel=1e-3)


def test_histories_give_what_their_lives_give(save):
    table = fleet(12).with_columns(failed=pl.col("cycle").max().over("unit") <= 100)
    table = table.filter(pl.col("cycle") <= 100).drop("rul")
    lives = table.group_by("unit").agg(life=pl.col("cycle").max(), failed=pl.col("failed").last())
    assert relay_life.weibull(save(table)).to_dict() == relay_life.weibull(save(lives)).to_dict()


def test_without_failures_there_is_only_a_lower_bound(save):
    table = save(pl.DataFrame({"life": [1000] * 29, "failed": 0}))
    found = relay_life.weibull(table, shape=2).to_dict()
    assert (found["b10"], found["b10_high"]) == (None, None)
    # The success-run rule: 29 survivors show 90% reliability with 95% confidence.
    assert found["b10_low"] == pytest.approx(1000, rel=0.02)
    assert "no ageing" in relay_life.weibull(table).to_dict()["warnings"][0]


def test_survivors_do_not_vouch_for_ages_far_beyond_their_own(save):
    found = relay_life.weibull(save(pl.DataFrame({"life": [1000] * 29, "failed": 0}))).to_dict()
    assert 1000 < found["median_low"] < 1500  # A shape of 1 alone would give 6,700.


def test_ages_are_not_taken_for_lives_unasked(save):
    table = save(pl.DataFrame({"life": [10, 20, 30]}))
    with pytest.raises(UsageError, match="--all-failed"):
        relay_life.weibull(table)
    assert relay_life.weibull(table, all_failed=True).to_dict()["n_failed"] == 3


@pytest.mark.parametrize(("seed", "share"), [(1, 0.01), (2, 0.5)])
def test_the_interval_ends_where_the_likelihood_has_fallen_by_its_limit(seed, share):
    ages, failed = stopped_test(seed, 12)

    def best(life):
        def loss(shape):
            lives = {"c": shape, "scale": life / (-np.log1p(-share)) ** (1 / shape)}
            density = stats.weibull_min.logpdf(ages[failed], **lives)
            return -density.sum() - stats.weibull_min.logsf(ages[~failed], **lives).sum()

        return optimize.minimize_scalar(loss, bounds=(0.2, 20)).fun

    least = best(Weibull.fit(ages, failed).life(share))
    falls = [2 * (best(end) - least) for end in life_interval(ages, failed, share, 0.9)]
    assert falls == pytest.approx([stats.chi2.ppf(0.9, 1)] * 2, rel=1e-5)
