import numpy as np
from sklearn.datasets import load_wine, make_moons
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import LeaveOneOut, cross_val_predict, train_test_split
from sklearn.preprocessing import scale

from lineside.learn.rbf import GeneticRBFNetwork, RBFNetwork, least_squares


def test_the_weights_are_a_ridge_fit_to_gaussian_units():
    X, y = make_moons(100, noise=0.2, random_state=0)
    network = RBFNetwork(8, ridge=0.1).fit(X, y)
    hidden = np.c_[rbf_kernel(X, network.centres_, 0.5 / network.widths_[0] ** 2), np.ones(100)]
    peer = Ridge(0.1, fit_intercept=False).fit(hidden, np.eye(2)[y])
    np.testing.assert_allclose(network.weights_, peer.coef_.T, atol=1e-8)


def test_the_closed_form_equals_leaving_each_sample_out():
    hidden, targets = np.split(np.random.default_rng(0).standard_normal((25, 8)), [6], axis=1)
    peer = cross_val_predict(Ridge(0.3, fit_intercept=False), hidden, targets, cv=LeaveOneOut())
    np.testing.assert_allclose(least_squares(hidden, targets, 0.3)[1], peer, atol=1e-10)


def test_classifies_real_data_with_honest_probabilities():
    X, y = load_wine(return_X_y=True)
    X_train, X_test, y_train, y_test = train_test_split(scale(X), y, random_state=0)
    network = RBFNetwork().fit(X_train, y_train)
    assert network.score(X_test, y_test) > 0.95
    guessing = RBFNetwork().fit(X_train, np.random.default_rng(0).permutation(y_train))
    assert network.predict_proba(X_test).max(axis=1).mean() > 0.9
    assert guessing.predict_proba(X_test).max(axis=1).mean() < 0.5


def test_the_search_beats_the_plain_network_among_useless_features():
    X, y = make_moons(900, noise=0.1, random_state=0)
    X = np.c_[scale(X), np.random.default_rng(0).standard_normal((900, 6))]
    plain, tuned = (kind(30).fit(X[:300], y[:300]) for kind in (RBFNetwork, GeneticRBFNetwork))
    assert plain.score(X[300:], y[300:]) < 0.9
    assert tuned.score(X[300:], y[300:]) > 0.97
    assert tuned.history_[-1] < tuned.history_[0]
