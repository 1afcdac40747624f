import numpy as np
from sklearn.datasets import make_moons
from sklearn.svm import SVC

from lineside.learn.baselines import BPNetwork, GeneticSVC


def test_the_search_finds_the_narrow_kernel_that_a_chessboard_needs():
    X = np.random.default_rng(0).uniform(0, 4, (900, 2))
    y = X.astype(int).sum(axis=1) % 2
    tuned = GeneticSVC(search={"population": 10, "generations": 3}).fit(X[:400], y[:400])
    assert tuned.score(X[400:], y[400:]) > SVC().fit(X[:400], y[:400]).score(X[400:], y[400:]) + 0.1


def test_back_propagation_starts_from_the_searchs_weights():
    X, y = make_moons(200, noise=0.1, random_state=0)
    plain, short, long = (
        BPNetwork(search=search).fit(X, y) for search in (None, {"generations": 0}, {})
    )
    assert min(plain.score(X, y), long.score(X, y)) > 0.98
    assert long.history_[-1] < short.history_[-1]
    assert not np.allclose(short.model_.coefs_[0], long.model_.coefs_[0])
