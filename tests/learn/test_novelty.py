import numpy as np

from lineside.learn.novelty import Novelty


def test_new_cases_like_the_old_are_familiar_and_one_odd_feature_is_not():
    rng = np.random.default_rng(0)
    scales = np.array([1e-6, 1, 1e6, 0])

    def case():
        return (rng.normal(size=4) + 0.1 * rng.normal(size=(10, 4))) * scales

    X = np.concatenate([case() for _ in range(60)])
    novelty = Novelty.fit(X, np.zeros(600), np.arange(60).repeat(10))
    assert np.mean([novelty.score(case()) > 1 for _ in range(200)]) < 0.03
    assert min(novelty.score(case() + np.array([30e-6, 0, 0, 0])) for _ in range(20)) > 1


def test_usual_values_in_an_unusual_combination_are_unfamiliar():
    rng = np.random.default_rng(0)
    common = rng.normal(size=(40, 1))
    X = np.hstack([common, common, rng.normal(size=(40, 6))])
    novelty = Novelty.fit(X, np.zeros(40), np.arange(40))
    assert novelty.score(np.array([[0.5, 0.5, 0, 0, 0, 0, 0, 0]])) < 1
    assert novelty.score(np.array([[0.5, -0.5, 0, 0, 0, 0, 0, 0]])) > 1
