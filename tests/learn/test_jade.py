import numpy as np
import pytest
from scipy import signal, stats
from sklearn.datasets import make_circles
from sklearn.decomposition import KernelPCA
from sklearn.linear_model import LinearRegression, LogisticRegression

from lineside.learn.jade import JADE, KernelJADE, joint_diagonalise


@pytest.mark.parametrize("seed", range(3))
def test_jade_unmixes_known_sources(seed):
    rng = np.random.default_rng(seed)
    time = np.arange(5000)
    sources = np.array(
        [
            np.sin(time / 7),
            signal.square(time / 23),
            signal.sawtooth(time / 11),
            rng.laplace(size=5000),
        ]
    )
    found = JADE().fit_transform(sources.T @ rng.standard_normal((4, 4)) + 3)
    assert np.abs(np.corrcoef(sources, found.T)[:4, 4:]).max(axis=1).min() > 0.995
    np.testing.assert_allclose(np.cov(found.T, bias=True), np.eye(4), atol=1e-8)


def test_matrices_with_common_eigenvectors_become_diagonal():
    basis = stats.ortho_group.rvs(5, random_state=0)
    matrices = [basis * d @ basis.T for d in np.random.default_rng(0).standard_normal((4, 5))]
    rotation = joint_diagonalise(matrices)
    assert np.abs(rotation.T @ matrices @ rotation * (1 - np.eye(5))).max() < 1e-7


def test_components_beyond_the_rank_are_zero():
    column = np.random.default_rng(0).laplace(size=(50, 1))
    found = JADE().fit_transform(column * [1, 2, 0])
    np.testing.assert_allclose(found.std(axis=0), [1, 0, 0], atol=1e-9)


@pytest.mark.parametrize(("n_landmarks", "least"), [(400, 1 - 1e-9), (40, 0.999)])
def test_kernel_jade_spans_the_kernel_principal_components(n_landmarks, least):
    X = np.random.default_rng(0).standard_normal((400, 2)) * [2, 1]
    ours = KernelJADE(3, n_landmarks=n_landmarks).fit(X)
    peer = KernelPCA(3, kernel="rbf", gamma=0.5 / ours.sigma_**2, random_state=0).fit_transform(X)
    found = ours.transform(X)
    assert len(ours.landmarks_) == n_landmarks
    assert LinearRegression().fit(found, peer).score(found, peer) > least


def test_only_the_kernel_makes_two_rings_linearly_separable():
    X, y = make_circles(300, factor=0.3, noise=0.05, random_state=0)
    plain, kernel = (
        LogisticRegression().fit(Z, y).score(Z, y)
        for Z in (JADE().fit_transform(X), KernelJADE().fit_transform(X))
    )
    assert plain < 0.7
    assert kernel == 1


def test_too_many_components_are_refused():
    with pytest.raises(ValueError, match="must be <= 50"):
        JADE().fit(np.eye(60))
