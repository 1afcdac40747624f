"""Independent components by joint approximate diagonalisation of eigenmatrices (JADE).

The algorithm is by Cardoso and Souloumiac, IEE Proceedings F 140(6), 1993.
"""

from itertools import combinations
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import pdist
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from lineside.learn.rbf import gaussian_kernel
from lineside.recording import Array

MAX_COMPONENTS = 50
# Directions with less than this share of the greatest variance are rounding error.
_RANK_TOLERANCE = 1e-12
_MAX_SWEEPS = 100


def joint_diagonalise(matrices: ArrayLike, *, tolerance: float = 1e-8) -> Array:
    """The rotation ``V`` that makes every ``V.T @ M @ V`` as nearly diagonal as can be.

    Parameters
    ----------
    matrices
        Symmetric, shape ``(n_matrices, n, n)``.
    tolerance
        Jacobi sweeps stop when no plane turns by more than this angle, in radians.
    """
    stack = np.moveaxis(np.asarray(matrices, float), 0, -1).copy()
    rotation = np.eye(len(stack))
    for _ in range(_MAX_SWEEPS):
        turned = False
        for p, q in combinations(range(len(stack)), 2):
            on, off = stack[p, p] - stack[q, q], 2 * stack[p, q]
            angle = np.arctan2(2 * on @ off, on @ on - off @ off) / 4
            if abs(angle) > tolerance:
                turned = True
                cos, sin = np.cos(angle), np.sin(angle)
                for rows in (stack, stack.swapaxes(0, 1), rotation.T):
                    rows[p], rows[q] = cos * rows[p] + sin * rows[q], cos * rows[q] - sin * rows[p]
        if not turned:
            break
    return rotation


def _cumulant_matrices(white: Array) -> Array:
    """The fourth-order cumulants of whitened samples, on an orthonormal basis of matrices."""
    n_samples, n = white.shape
    identity = np.eye(n)
    matrices = []
    for p, q in zip(*np.triu_indices(n), strict=True):
        moment = (white.T * (white[:, p] * white[:, q])) @ white / n_samples
        pair = np.outer(identity[p], identity[q])
        cumulant = moment - identity[p, q] * identity - pair - pair.T
        matrices.append(cumulant if p == q else np.sqrt(2) * cumulant)
    return np.array(matrices)


def _whitener(gram: Array) -> Array:
    """Columns that whiten a covariance or kernel matrix, strongest direction first."""
    values, vectors = np.linalg.eigh(gram)
    rank = np.count_nonzero(values > max(_RANK_TOLERANCE * values[-1], 0))
    return (vectors[:, ::-1][:, :rank]) / np.sqrt(values[::-1][:rank])


def _unmixing(centred: Array, n_components: int) -> Array:
    """Shape (n_components, n_features). Components past the data's rank are zero."""
    check_scalar(n_components, "n_components", Integral, min_val=1, max_val=MAX_COMPONENTS)
    whitener = _whitener(centred.T @ centred / len(centred))[:, :n_components]
    if whitener.size:
        # Angles far below the cumulants' own sampling error are not worth another sweep.
        tolerance = 0.01 / np.sqrt(len(centred))
        whitener @= joint_diagonalise(_cumulant_matrices(centred @ whitener), tolerance=tolerance)
        sources = centred @ whitener
        whitener *= np.where(np.mean(sources**3, axis=0) < 0, -1, 1)
        whitener = whitener[:, np.argsort(-np.mean(sources**4, axis=0))]
    return np.pad(whitener.T, [(0, n_components - whitener.shape[1]), (0, 0)])


class JADE(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Unmix features into independent components of unit variance, the most peaked first.

    Parameters
    ----------
    n_components
        How many of the strongest principal directions to unmix; all when None. At most 50, since
        the cumulants grow with its fourth power.

    Attributes
    ----------
    mean_, components_
        The components are ``(X - mean_) @ components_.T``.
    """

    def __init__(self, n_components: int | None = None) -> None:
        self.n_components = n_components

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Learn the unmixing from `X`, shape ``(n_samples, n_features)``."""
        samples = validate_data(self, X, dtype=float)
        n_components = samples.shape[1] if self.n_components is None else self.n_components
        self.mean_ = samples.mean(axis=0)
        self.components_ = _unmixing(samples - self.mean_, n_components)
        self._n_features_out = n_components
        return self

    def transform(self, X: ArrayLike) -> Array:
        """The components, shape ``(n_samples, n_components)``."""
        check_is_fitted(self)
        return (validate_data(self, X, dtype=float, reset=False) - self.mean_) @ self.components_.T


class KernelJADE(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """KJADE: `JADE` in the feature space of a Gaussian kernel.

    Parameters
    ----------
    n_components
        How many of the strongest kernel principal directions to unmix; at most 50.
    width
        The kernel's standard deviation, as a multiple of the median distance between samples.
    n_landmarks
        With more samples than this, the feature space is spanned by this many of them (Nyström's
        approximation), so time and memory grow only in proportion to the samples.
    random_state
        Chooses the landmarks.

    Attributes
    ----------
    landmarks_, sigma_, mean_, components_
        The components are ``(kernel(X, landmarks_) - mean_) @ components_.T``.
    """

    def __init__(
        self,
        n_components: int = 3,
        *,
        width: float = 1.0,
        n_landmarks: int = 500,
        random_state: int | None = 0,
    ) -> None:
        self.n_components = n_components
        self.width = width
        self.n_landmarks = n_landmarks
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Learn the components from `X`, shape ``(n_samples, n_features)``."""
        samples = validate_data(self, X, dtype=float)
        check_scalar(self.width, "width", Real, min_val=0, include_boundaries="neither")
        check_scalar(self.n_landmarks, "n_landmarks", Integral, min_val=1)
        chosen = check_random_state(self.random_state).permutation(len(samples))
        self.landmarks_ = samples[chosen[: self.n_landmarks]]
        distances = pdist(self.landmarks_)
        distances = distances[distances > 0]
        self.sigma_ = self.width * (float(np.median(distances)) if len(distances) else 1.0)
        basis = _whitener(self._kernel(self.landmarks_))
        kernel = self._kernel(samples)
        self.mean_ = kernel.mean(axis=0)
        kernel -= self.mean_
        self.components_ = _unmixing(kernel @ basis, self.n_components) @ basis.T
        self._n_features_out = self.n_components
        return self

    def transform(self, X: ArrayLike) -> Array:
        """The components, shape ``(n_samples, n_components)``."""
        check_is_fitted(self)
        samples = validate_data(self, X, dtype=float, reset=False)
        return (self._kernel(samples) - self.mean_) @ self.components_.T

    def _kernel(self, samples: Array) -> Array:
        return gaussian_kernel(samples, self.landmarks_, self.sigma_)
