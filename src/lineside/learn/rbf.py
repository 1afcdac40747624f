"""Radial basis function networks, plain and tuned by a genetic search."""

from numbers import Integral, Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import cholesky, lapack
from scipy.optimize import minimize_scalar
from scipy.spatial.distance import cdist
from scipy.special import log_softmax, softmax
from sklearn.cluster import KMeans
from sklearn.feature_selection import mutual_info_classif
from sklearn.utils import check_random_state, check_scalar

from lineside.learn.estimator import Estimator
from lineside.learn.genetic import genetic_search
from lineside.recording import Array

# The search may make a unit this many times narrower or wider than the plain network's.
_WIDTH_RANGE = 8.0
# The search scores at most this many samples; the final weights are fitted on all.
_MAX_SEARCH_SAMPLES = 2000


def gaussian_kernel(samples: Array, centres: Array, widths: Array | float) -> Array:
    """``exp(-|sample - centre|^2 / (2 width^2))``, shape ``(n_samples, n_centres)``."""
    exponent = cdist(samples, centres, "sqeuclidean") * (-0.5 / np.square(widths))
    # The floor keeps later products clear of denormal numbers, which are slow.
    return np.exp(np.maximum(exponent, -100))


def _hidden(samples: Array, centres: Array, widths: Array, relevance: Array) -> Array:
    activity = gaussian_kernel(samples * relevance, centres * relevance, widths)
    return np.column_stack([activity, np.ones(len(samples))])


def least_squares(hidden: Array, targets: Array, ridge: float) -> tuple[Array, Array]:
    """The output weights, and each sample's outputs had it been left out of their fit."""
    gram = hidden.T @ hidden + ridge * np.eye(hidden.shape[1])
    inverse_root, _ = lapack.dtrtri(cholesky(gram))
    basis = hidden @ inverse_root
    projected = basis.T @ targets
    leverage = np.einsum("ij,ij->i", basis, basis)[:, None]
    left_out = targets - (targets - basis @ projected) / np.maximum(1 - leverage, 1e-9)
    return inverse_root @ projected, left_out


def fit_sharpness(left_out: Array, targets: Array) -> float:
    """The factor for which the softmax of least-squares outputs has the least log loss."""
    # One doubtful sample's worth of smoothing keeps a perfect fit from claiming certainty.
    smoothed = (len(targets) * targets + 1 / targets.shape[1]) / (len(targets) + 1)
    return minimize_scalar(
        lambda sharpness: -np.sum(smoothed * log_softmax(sharpness * left_out.clip(-1, 2), 1)),
        bounds=(0.1, 30),
    ).x


class RBFNetwork(Estimator):
    """A layer of Gaussian units, and one linear output per class fitted by least squares.

    Parameters
    ----------
    n_centres
        The number of units. They are shared equally among the classes, and placed by k-means.
    width
        The standard deviation of every unit, in units of the samples' RMS distance from their mean.
    ridge
        The penalty on the squared output weights.
    random_state
        The same value gives the same network.

    Attributes
    ----------
    centres_, widths_, weights_
        Shapes ``(n_units, n_features)``, ``(n_units,)`` and ``(n_units + 1, n_classes)``, the
        last row of weights being the bias.
    relevance_
        How much each feature counts in a distance: here, all 1.
    sharpness_
        Probabilities are the softmax of the outputs times this, fitted leaving one sample out.
    """

    def __init__(
        self,
        n_centres: int = 120,
        *,
        width: float = 1.0,
        ridge: float = 1e-4,
        random_state: int | None = 0,
    ) -> None:
        self.n_centres = n_centres
        self.width = width
        self.ridge = ridge
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from `X`, shape ``(n_samples, n_features)``, and one label per sample."""
        samples, codes = self._begin_fit(X, y)
        check_scalar(self.n_centres, "n_centres", Integral, min_val=1)
        for name in ("width", "ridge"):
            check_scalar(getattr(self, name), name, Real, min_val=0, include_boundaries="neither")
        targets = np.eye(len(self.classes_))[codes]
        rng = check_random_state(self.random_state)
        self.centres_, self.widths_, self.relevance_ = self._units(samples, targets, rng)
        hidden = _hidden(samples, self.centres_, self.widths_, self.relevance_)
        self.weights_, left_out = least_squares(hidden, targets, self.ridge)
        self.sharpness_ = fit_sharpness(left_out, targets)
        return self

    def predict_proba(self, X: ArrayLike) -> Array:
        """The probability of each of ``classes_``, shape ``(n_samples, n_classes)``."""
        samples = self._checked(X)
        outputs = _hidden(samples, self.centres_, self.widths_, self.relevance_) @ self.weights_
        return softmax(self.sharpness_ * outputs, axis=1)

    def _units(
        self, samples: Array, targets: Array, rng: np.random.RandomState
    ) -> tuple[Array, Array, Array]:
        """The centres, widths and relevance."""
        centres = []
        for members in targets.T:
            distinct = np.unique(samples[members > 0], axis=0)
            # Fewer units than samples, or the network would only memorise them.
            share = max(1, min(self.n_centres // targets.shape[1], len(distinct) // 2))
            centres.append(KMeans(share, n_init=1, random_state=rng).fit(distinct).cluster_centers_)
        spread = np.sqrt(samples.var(axis=0).sum()) or 1.0
        widths = np.full(sum(map(len, centres)), self.width * spread)
        return np.vstack(centres), widths, np.ones(samples.shape[1])


class GeneticRBFNetwork(RBFNetwork):
    """An `RBFNetwork` whose centres and widths are tuned by `genetic_search`.

    An individual holds each unit's centre and width, and each feature's relevance; its weights
    follow by least squares. Its cost is the share of training samples that it gets wrong when each
    is left out of that fit, plus their mean squared error, which guides the search between ties.
    The first population is the plain network and variations on it, in which features count for
    more the more they tell about the label.

    Parameters
    ----------
    n_centres, width, ridge, random_state
        As in `RBFNetwork`.
    population, generations, crossover, mutation
        As in `lineside.learn.genetic.genetic_search`.

    Attributes
    ----------
    history_
        The best cost at the start and after each generation.
    """

    def __init__(
        self,
        n_centres: int = 120,
        *,
        width: float = 1.0,
        ridge: float = 1e-4,
        population: int = 60,
        generations: int = 16,
        crossover: float = 0.5,
        mutation: float = 0.04,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(n_centres, width=width, ridge=ridge, random_state=random_state)
        self.population = population
        self.generations = generations
        self.crossover = crossover
        self.mutation = mutation

    def _units(
        self, samples: Array, targets: Array, rng: np.random.RandomState
    ) -> tuple[Array, Array, Array]:
        centres, widths, _ = super()._units(samples, targets, rng)
        n_units, n_features = centres.shape
        scored = rng.permutation(len(samples))[:_MAX_SEARCH_SAMPLES]
        inputs, wanted = samples[scored], targets[scored]

        # Each unit's centre and width lie together, so that crossover swaps whole units.
        def genome(relevance: ArrayLike, centre: ArrayLike, width: ArrayLike) -> Array:
            units = np.empty((n_units, n_features + 1))
            units[:, :-1], units[:, -1] = centre, width
            return np.concatenate([np.broadcast_to(relevance, n_features), units.ravel()])

        def decode(genes: Array) -> tuple[Array, Array, Array]:
            units = genes[n_features:].reshape(n_units, -1)
            return units[:, :-1], widths * _WIDTH_RANGE ** units[:, -1], genes[:n_features]

        def cost(genes: Array) -> float:
            _, left_out = least_squares(_hidden(inputs, *decode(genes)), wanted, self.ridge)
            wrong = np.mean(left_out.argmax(axis=1) != wanted.argmax(axis=1))
            return wrong + np.mean((left_out.clip(-1, 2) - wanted) ** 2)

        information = np.full(n_features, 0.01)
        if wanted.sum(axis=0).max() > 1:
            information += mutual_info_classif(inputs, wanted.argmax(axis=1), random_state=rng)
        initial = [genome(1, centres, 0)]
        for _ in range(1, self.population):
            relevance = (information / information.max()) ** rng.uniform(0, 1)
            relevance *= rng.lognormal(0, 0.3, n_features)
            width = rng.normal(rng.uniform(-0.8, 0.2), 0.15, n_units)
            initial.append(genome(relevance / relevance.max(), centres, width))
        result = genetic_search(
            lambda individuals: [cost(genes) for genes in individuals],
            genome(0, samples.min(axis=0), -1),
            genome(1, samples.max(axis=0), 1),
            population=self.population,
            generations=self.generations,
            crossover=self.crossover,
            mutation=self.mutation,
            step=genome(0.2, 0.03, 0.1),
            initial=initial,
            seed=rng.randint(2**31 - 1),
        )
        self.history_ = result.history
        return decode(result.genes)
