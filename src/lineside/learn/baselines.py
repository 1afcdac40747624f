"""The classifiers that the papers compare theirs with, as thin layers over scikit-learn."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from lineside.learn.estimator import Estimator
from lineside.learn.genetic import genetic_search
from lineside.learn.splits import random_test_set
from lineside.recording import Array


class _Wrapper(Estimator):
    """Leaves prediction to the `model_` that `_fitted` returns."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from `X`, shape ``(n_samples, n_features)``, and one label per sample."""
        samples, codes = self._begin_fit(X, y)
        with warnings.catch_warnings():
            # A fixed budget of steps is part of the comparison.
            warnings.simplefilter("ignore", ConvergenceWarning)
            self.model_ = self._fitted(samples, self.classes_[codes], self._seed())
        return self

    def predict(self, X: ArrayLike) -> Array:
        """The likeliest label of each sample."""
        samples = self._checked(X)
        return self.model_.predict(samples)

    def _fitted(self, samples: Array, labels: Array, seed: int) -> Any:
        raise NotImplementedError


class GeneticSVC(_Wrapper):
    """A support vector machine whose penalty and kernel width come from a genetic search.

    An individual's cost is its error on a random third of the training samples, when fitted to
    the rest.

    Parameters
    ----------
    search
        Keyword arguments for `lineside.learn.genetic.genetic_search`.
    random_state
        The same value gives the same machine.

    Attributes
    ----------
    history_
        The best cost at the start and after each generation.
    """

    def __init__(self, *, search: dict[str, Any] | None = None, random_state: int | None = 0):
        self.search = search
        self.random_state = random_state

    def _fitted(self, samples: Array, labels: Array, seed: int) -> SVC:
        scored = random_test_set(labels, share=1 / 3, seed=seed)
        usual_gamma = 1 / (samples.var(axis=0).sum() or 1)

        def machine(genes: Array) -> SVC:
            return SVC(C=10 ** genes[0], gamma=usual_gamma * 10 ** genes[1])

        def cost(genes: Array) -> float:
            trial = machine(genes).fit(samples[~scored], labels[~scored])
            return np.mean(trial.predict(samples[scored]) != labels[scored]) if scored.any() else 0

        result = genetic_search(
            lambda individuals: [cost(genes) for genes in individuals],
            [-1, -2],
            [3, 1.5],
            initial=[[0, 0]],
            seed=seed,
            **self.search or {},
        )
        self.history_ = result.history
        return machine(result.genes).fit(samples, labels)


class BPNetwork(_Wrapper):
    """A perceptron with one hidden layer, trained by back-propagation.

    Parameters
    ----------
    n_hidden
        The number of tanh units.
    search
        With keyword arguments for `lineside.learn.genetic.genetic_search`, even none (``{}``),
        training starts from the weights that this search finds to fit the training samples best.
    random_state
        The same value gives the same network.

    Attributes
    ----------
    history_
        The search's best cost at the start and after each generation, if there was one.
    """

    def __init__(
        self,
        n_hidden: int = 20,
        *,
        search: dict[str, Any] | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.n_hidden = n_hidden
        self.search = search
        self.random_state = random_state

    def predict_proba(self, X: ArrayLike) -> Array:
        """The probability of each of ``classes_``, shape ``(n_samples, n_classes)``."""
        samples = self._checked(X)
        return self.model_.predict_proba(samples)

    def _fitted(self, samples: Array, labels: Array, seed: int) -> MLPClassifier:
        network = MLPClassifier(
            self.n_hidden,
            "tanh",
            solver="lbfgs",
            alpha=0.01,
            max_iter=1,
            warm_start=True,
            random_state=seed,
        )
        if self.search is not None:
            # One step gives the network the arrays that the search then fills.
            network.fit(samples, labels)
            arrays = [*network.coefs_, *network.intercepts_]
            ends = np.cumsum([array.size for array in arrays])
            truth = np.arange(len(labels)), np.searchsorted(network.classes_, labels)

            def install(genes: Array) -> None:
                for array, values in zip(arrays, np.split(genes, ends[:-1]), strict=True):
                    array[...] = values.reshape(array.shape)

            def cost(genes: Array) -> float:
                install(genes)
                return np.mean((1 - network.predict_proba(samples)[truth]) ** 2)

            result = genetic_search(
                lambda individuals: [cost(genes) for genes in individuals],
                -np.ones(ends[-1]),
                1,
                seed=seed,
                **self.search,
            )
            self.history_ = result.history
            install(result.genes)
        return network.set_params(max_iter=300).fit(samples, labels)
