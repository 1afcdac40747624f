"""Least-squares support vector machines, plain and tuned by a genetic search."""

from functools import cache
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import get_lapack_funcs, solve
from scipy.spatial.distance import cdist
from sklearn.utils import check_scalar

from lineside.learn.estimator import Estimator
from lineside.learn.genetic import genetic_search
from lineside.learn.learnt import Machine, blocks, kernel_of
from lineside.learn.rbf import fit_sharpness
from lineside.recording import Array

# Genes are read to this many steps in a factor of ten, as a binary chromosome would hold them.
STEPS_PER_DECADE = 6
_MAX_SEARCH_SAMPLES = 1200


def solve_lssvm(kernel: Array, targets: Array, penalty: float) -> tuple[Array, Array, Array]:
    """Solve an LSSVM's linear system, in the precision of `kernel`.

    Parameters
    ----------
    kernel
        Between the training samples, shape ``(n, n)``.
    targets
        Shape ``(n, n_outputs)``.
    penalty
        The weight of the squared errors, often written gamma.

    Returns
    -------
    weights, bias, left_out
        The outputs are ``kernel @ weights + bias``. `left_out` holds each sample's outputs had it
        been left out of the fit, exactly.
    """
    n = len(kernel)
    # The weights sum to zero, so adding 1 changes nothing. It keeps the factors of a narrow kernel
    # clear of denormal numbers, which are slow.
    system = kernel + 1
    system.flat[:: n + 1] += 1 / penalty
    factor, invert = get_lapack_funcs(("potrf", "trtri"), (system,))
    root, failed = factor(system.T, overwrite_a=True)
    if failed:
        raise ValueError(f"the penalty {penalty:g} is too large for these samples")
    inverse_root, _ = invert(root, overwrite_c=True)
    sides = np.column_stack([np.ones(n), targets]).astype(kernel.dtype)
    solved = inverse_root @ (inverse_root.T @ sides)
    level, free = solved[:, 0], solved[:, 1:]
    bias = free.sum(axis=0) / level.sum()
    weights = free - np.outer(level, bias)
    diagonal = np.einsum("ij,ij->i", inverse_root, inverse_root) - level**2 / level.sum()
    return weights, bias, targets - weights / np.maximum(diagonal, 1e-12)[:, None]


class LSSVM(Estimator):
    """One least-squares support vector machine for each class against the rest.

    Parameters
    ----------
    variance
        Sigma squared in the kernel ``exp(-|x - x'|^2 / (2 sigma^2))``.
    penalty
        The weight of the squared errors, often written gamma.
    max_support
        Up to this many samples the solution is exact. With more, all are still fitted, but by the
        kernels of this many of them (Nystrom's method), so time grows in proportion to the samples.
    random_state
        The same value gives the same machine.

    Attributes
    ----------
    variance_, penalty_
        The values used.
    support_, weights_, bias_
        Shapes ``(n_support, n_features)``, ``(n_support, n_classes)`` and ``(n_classes,)``.
    sharpness_
        Probabilities are the softmax of the outputs times this, fitted leaving one sample out.
    """

    def __init__(
        self,
        variance: float = 1.0,
        penalty: float = 10.0,
        *,
        max_support: int = 3000,
        random_state: int | None = 0,
    ) -> None:
        self.variance = variance
        self.penalty = penalty
        self.max_support = max_support
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from `X`, shape ``(n_samples, n_features)``, and one label per sample."""
        samples, codes = self._begin_fit(X, y)
        check_scalar(self.max_support, "max_support", Integral, min_val=2)
        for name in ("variance", "penalty"):
            check_scalar(getattr(self, name), name, Real, min_val=0, include_boundaries="neither")
        seed = self._seed()
        order = _classes_in_turn(codes, np.random.default_rng(seed))
        samples, targets = samples[order], np.eye(len(self.classes_))[codes[order]]
        self.variance_, self.penalty_ = self._parameters(samples, targets, seed)
        self.support_, own = samples[: self.max_support], targets[: self.max_support]
        kernel = self._kernel(self.support_)
        self.weights_, self.bias_, left_out = solve_lssvm(kernel, own, self.penalty_)
        self.sharpness_ = fit_sharpness(left_out, own)
        if len(samples) > self.max_support:
            self.weights_, self.bias_ = self._fit_all(kernel, samples, targets)
        return self

    def predict_proba(self, X: ArrayLike) -> Array:
        """The probability of each of ``classes_``, shape ``(n_samples, n_classes)``."""
        samples = self._checked(X)
        return self.learnt().probabilities(samples)

    def learnt(self) -> Machine:
        """The fitted machine as plain arrays."""
        return Machine(*(getattr(self, f"{name}_") for name in Machine._fields))

    def _parameters(self, samples: Array, targets: Array, seed: int) -> tuple[float, float]:
        return self.variance, self.penalty

    def _kernel(self, samples: Array) -> Array:
        return kernel_of(samples, self.support_, self.variance_)

    def _fit_all(self, kernel: Array, samples: Array, targets: Array) -> tuple[Array, Array]:
        gram = np.pad(kernel + 1e-6 * np.eye(len(kernel)), (0, 1)) / self.penalty_
        moments = np.zeros((len(gram), targets.shape[1]))
        for part, wanted in zip(blocks(samples), blocks(targets), strict=True):
            design = np.column_stack([self._kernel(part), np.ones(len(part))])
            gram += design.T @ design
            moments += design.T @ wanted
        solution = solve(gram + 1e-12 * gram.max() * np.eye(len(gram)), moments, assume_a="pos")
        return solution[:-1], solution[-1]


class GeneticLSSVM(LSSVM):
    """An `LSSVM` whose kernel width and penalty come from a genetic search.

    An individual's fitness is its leave-one-out accuracy on at most 1200 training samples; the
    leave-one-out squared error decides between equals. Genes are logarithms.

    Parameters
    ----------
    variance, penalty
        The largest values tried. The least are a millionth and a hundredth of them.
    search
        Keyword arguments for `lineside.learn.genetic.genetic_search`.

    Attributes
    ----------
    history_
        The best fitness, 0 to 1, at the start and after each generation.
    """

    def __init__(
        self,
        variance: float = 0.6,
        penalty: float = 10.0,
        *,
        search: dict[str, Any] | None = None,
        max_support: int = 3000,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(variance, penalty, max_support=max_support, random_state=random_state)
        self.search = search

    def _parameters(self, samples: Array, targets: Array, seed: int) -> tuple[float, float]:
        samples, targets = samples[:_MAX_SEARCH_SAMPLES], targets[:_MAX_SEARCH_SAMPLES]
        n, truth = len(samples), targets.argmax(axis=1)
        exponents = (-0.5 * cdist(samples, samples, "sqeuclidean")).astype(np.float32)

        def decoded(genes: Array) -> tuple[float, float]:
            variance, penalty = 10 ** (np.round(genes) / STEPS_PER_DECADE)
            return float(self.variance * variance), float(self.penalty * penalty)

        @cache
        def cost(variance: float, penalty: float) -> float:
            kernel = np.exp(np.maximum(exponents / variance, -30))
            *_, left_out = solve_lssvm(kernel, targets, penalty)
            squared = np.mean((left_out - targets) ** 2)
            return np.sum(left_out.argmax(axis=1) != truth) + squared / (1 + squared)

        best = genetic_search(
            lambda individuals: [cost(*decoded(genes)) for genes in individuals],
            np.multiply([-6, -2], STEPS_PER_DECADE),
            0,
            seed=seed,
            **self.search or {},
        )
        self.history_ = 1 - np.floor(best.history) / n
        return decoded(best.genes)


def _classes_in_turn(codes: Array, rng: np.random.Generator) -> Array:
    """A random order of the samples in which any leading part holds the classes evenly."""
    turn = np.empty(len(codes))
    for code in range(codes.max() + 1):
        turn[codes == code] = rng.permutation(np.count_nonzero(codes == code))
    return np.argsort(turn, kind="stable")
