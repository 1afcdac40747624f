import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from lineside.learn.calibration import softmax
from lineside.learn.discriminant import Discriminant
from lineside.learn.instances import InstanceClassifier


def bags(seed, count=150):
    rng = np.random.default_rng(seed)
    X, y, spot = (
        rng.standard_normal((count, 40, 12)),
        np.arange(count) % 3,
        rng.integers(40, size=count),
    )
    X[np.arange(count), spot, y] += 7 * (y > 0)
    return X, y, spot


def test_one_instance_in_forty_is_found():
    model = InstanceClassifier.fit(*bags(0)[:2], 3)
    X, y, spot = bags(1)
    assert np.mean(model.probabilities(X).argmax(axis=1) == y) > 0.95
    assert np.mean(model.scores(X)[y == 1, :, 1].argmax(axis=1) == spot[y == 1]) > 0.95


def test_going_on_from_a_fit_keeps_what_it_knew():
    old = InstanceClassifier.fit(*bags(0)[:2], 3)
    new = InstanceClassifier.fit(*bags(2, 3)[:2], 3, start=old)
    X, y, _ = bags(1)
    assert np.mean(new.probabilities(X).argmax(axis=1) == y) > 0.9


def test_three_bags_a_class_find_a_small_part_among_large_ones():
    rng = np.random.default_rng(0)
    y, marks = np.arange(129) % 3, rng.standard_normal((3, 200))
    # Every bag is filled by a background of its own.
    X = rng.standard_normal((129, 1, 200)) + 0.3 * rng.standard_normal((129, 40, 200))
    X[:, 0] = 0.5 * X[:, 0] + marks[y]
    model = InstanceClassifier.fit(X[:9], y[:9], 3)
    assert np.mean(model.probabilities(X[9:]).argmax(axis=1) == y[9:]) > 0.95


def test_a_common_class_is_not_favoured():
    X = np.random.default_rng(0).standard_normal((400, 5, 3))
    model = InstanceClassifier.fit(X, 1 * (np.arange(400) % 8 > 0), 2)
    assert model.probabilities(X).mean(axis=0) == pytest.approx([0.5, 0.5], abs=0.1)


def test_the_discriminant_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    y = np.arange(90) % 3
    X = (rng.standard_normal((90, 4)) + np.eye(3, 4)[y]) @ rng.standard_normal((4, 4))
    scaled = (X - X.mean(axis=0)) / X.std(axis=0)
    peer = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.5).fit(scaled, y)
    ours = softmax(Discriminant.fit(X, y, 3).scores(X))
    assert ours == pytest.approx(peer.predict_proba(scaled), abs=1e-4)
