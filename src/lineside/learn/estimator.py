"""What our classifiers do alike to keep scikit-learn's contract."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from lineside.recording import Array


class Estimator(ClassifierMixin, BaseEstimator):
    """A subclass gives `fit`, and either `predict_proba` or a `predict` of its own."""

    random_state: int | None

    def predict(self, X: ArrayLike) -> Array:
        """The likeliest label of each sample."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _begin_fit(
        self, X: ArrayLike, y: ArrayLike, dtype: DTypeLike = float
    ) -> tuple[Array, Array]:
        """Set ``classes_``. Returns the checked samples, and each one's position in it."""
        samples, labels = validate_data(self, X, y, dtype=dtype)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        return samples, codes

    def _checked(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        return validate_data(self, X, dtype=float, reset=False)

    def _seed(self) -> int:
        return check_random_state(self.random_state).randint(2**31 - 1)
