import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineside.errors import UsageError
from lineside.learn.genetic import genetic_search


def bowl(individuals):
    return np.sum((individuals - 1) ** 2, axis=1)


def test_finds_the_global_minimum_of_rastrigins_function():
    def rastrigin(x):
        return np.sum((x - 1) ** 2 + 10 * (1 - np.cos(2 * np.pi * (x - 1))), axis=1)

    result = genetic_search(rastrigin, [-5] * 3, 5, generations=100, mutation=0.2)
    np.testing.assert_allclose(result.genes, 1, atol=0.05)


def test_crossover_alone_beats_the_first_population():
    history = genetic_search(bowl, [-5] * 20, 5, mutation=0, crossover=1).history
    assert history[-1] < history[0] / 4


@given(n_genes=st.integers(1, 5), population=st.integers(2, 9), seed=st.integers(0, 99))
def test_stays_in_bounds_never_repeats_and_never_worsens(n_genes, population, seed):
    seen = []

    def cost(individuals):
        seen.extend(map(tuple, individuals))
        return bowl(individuals)

    options = {"population": population, "generations": 6, "mutation": 0.5, "seed": seed}
    result = genetic_search(cost, [2] * n_genes, 3, **options)
    assert 2 <= np.min(seen) <= np.max(seen) <= 3
    assert len(set(seen)) == len(seen)
    assert len(result.history) == 7
    assert np.all(np.diff(result.history) <= 0)
    assert result.cost == bowl(np.array(seen)).min() == bowl(result.genes[None])[0]
    assert genetic_search(bowl, [2] * n_genes, 3, **options).cost == result.cost


def test_a_given_individual_is_kept_if_nothing_beats_it():
    assert genetic_search(bowl, [-5, -5], 5, initial=[1, 1]).cost == 0


def test_nan_is_the_worst_cost():
    result = genetic_search(lambda x: np.where(x[:, 0] > 0, x[:, 0], np.nan), -1, 1)
    assert 0 < result.cost < 0.1


@pytest.mark.parametrize(
    ("upper", "options", "message"),
    [(-1, {}, "finite bounds"), (np.inf, {}, "finite bounds"), (1, {"mutation": 4}, "from 0 to 1")],
)
def test_an_impossible_search_is_refused(upper, options, message):
    with pytest.raises(UsageError, match=message):
        genetic_search(bowl, 0, upper, **options)
