import importlib
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from lineside.bearing.paper.synthetic import synthetic_parts
from lineside.dsp.resonance import Q_HIGH, Q_LOW, decompose_resonance, search_q
from lineside.errors import UsageError


def error(found, truth):
    return np.linalg.norm(found - truth) / np.linalg.norm(truth)


def tone_and_clicks(n=2000):
    clicks = np.zeros(n)
    clicks[50::173] = 3
    return np.sin(2 * np.pi * 160 * np.arange(n) / n), clicks


@pytest.mark.parametrize("seed", [0, 1])
def test_equation_18_separates_into_harmonics_and_transients(seed):
    harmonics, impacts, knocks = synthetic_parts(seed)
    signal = (harmonics + impacts + knocks).astype(np.float32)
    q_high, q_low = search_q(signal) if seed else (8.0, 1.5)
    high, low = decompose_resonance(signal, q_high=q_high, q_low=q_low)
    assert error(high, harmonics) < 0.01
    assert np.corrcoef(low, impacts + knocks)[0, 1] > 0.97


def test_the_result_is_that_of_the_plain_algorithm(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    plain = importlib.import_module("peers.dual_q").plain_dual_q
    signal = sum(tone_and_clicks()) + np.random.default_rng(0).normal(0, 0.1, 2000)
    np.testing.assert_allclose(decompose_resonance(signal), plain(signal), atol=1e-10)


@pytest.mark.parametrize("adaptive", [True, False])
def test_a_tone_and_clicks_in_the_same_band_separate(adaptive):
    tone, clicks = tone_and_clicks()
    high, low = decompose_resonance(tone + clicks, q_low=1, weight_high=0.01, adaptive=adaptive)
    assert error(high, tone) < 0.1
    assert error(low, clicks) < 0.25


def test_rows_are_independent_and_follow_their_gain():
    signal = np.random.default_rng(1).standard_normal(601)
    gains = np.array([1, 1e-6, 0, 1e6, -2])[:, None]
    low = decompose_resonance(signal).low
    assert low.std() > 0.1
    rows = decompose_resonance(gains * signal).low
    np.testing.assert_allclose(rows, gains * low, rtol=1e-6)


def test_the_exhaustive_search_finds_the_most_impulsive_pair():
    signal = sum(tone_and_clicks(1000))
    grid = {"q_high": (4, 6, 9), "q_low": (1, 2)}
    scores = {
        pair: stats.moment(low, 4, center=0) / stats.moment(low, 2, center=0) ** 2
        for pair in product(*grid.values())
        for low in [decompose_resonance(signal, q_high=pair[0], q_low=pair[1]).low]
    }
    assert search_q(signal, **grid, exhaustive=True) == max(scores, key=scores.get)
    assert scores[search_q(signal, **grid)] >= scores[6, 2]


def test_the_grid_is_the_papers():
    assert (Q_HIGH[:2], Q_HIGH[-1], Q_LOW) == ((4, 4.3), 8.8, (1, 1.3, 1.6, 1.9))


def test_a_weight_of_zero_is_refused():
    with pytest.raises(UsageError, match="must be positive"):
        decompose_resonance(np.ones(500), weight_low=0)
