import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from lineside.bearing.trackside.chain import best_chain, chain_evidence


@given(seed=st.integers(0, 1000), period=st.floats(8, 40), n_steps=st.integers(50, 600))
def test_evidence_is_the_plain_forward_recursion(seed, period, n_steps):
    ratios = np.random.default_rng(seed).exponential(size=(n_steps, 3)).astype(np.float32)
    intervals = round(period) + np.arange(-2, 3)
    odds = norm.pdf(intervals, period, 0.5)
    sums = np.ones((50 + n_steps, 3))
    for step in range(n_steps):
        sums[50 + step] = ratios[step] * (odds / odds.sum() @ sums[50 + step - intervals])
    # The last blow may lie any number of steps back that the next interval outlasts.
    outlasts = (intervals >= np.arange(1, 51)[:, None]) @ odds / (intervals @ odds)
    expected = np.log(outlasts @ sums[::-1][:50])
    assert chain_evidence(ratios.T, np.array([period]))[0] == pytest.approx(expected, abs=1e-3)


def test_noise_seldom_gathers_evidence():
    ratios = np.random.default_rng(0).exponential(size=(4000, 600)).astype(np.float32)
    assert np.mean(chain_evidence(ratios, np.array([30.0])) > 3) < np.exp(-3)


def test_slipping_blows_are_tracked_without_overflow():
    blows = 7 + np.cumsum(np.r_[0, np.random.default_rng(1).choice([39, 40, 40, 41], 150)])
    ratios = np.full((blows[-1] + 20, 1), 0.3, np.float32)
    ratios[blows] = 25
    right, wrong = chain_evidence(ratios.T, np.array([40.0, 31.0]))[:, 0]
    assert wrong < 0 < 250 < right < 151 * np.log(25)
    assert best_chain(ratios[:, 0], 40.0).tolist() == blows.tolist()
