"""A genetic search over real numbers within bounds."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lineside.errors import UsageError
from lineside.recording import Array

_TOURNAMENT = 3


class SearchResult(NamedTuple):
    """The best individual found.

    Attributes
    ----------
    genes, cost
        The individual, shape ``(n_genes,)``, and its cost.
    history
        The best cost in the first population and after each generation. It never rises.
    """

    genes: Array
    cost: float
    history: Array


def genetic_search(
    cost: Callable[[Array], ArrayLike],
    lower: ArrayLike,
    upper: ArrayLike,
    *,
    population: int = 60,
    generations: int = 16,
    crossover: float = 0.5,
    mutation: float = 0.04,
    step: ArrayLike = 0.1,
    initial: ArrayLike | None = None,
    seed: int | np.random.Generator | None = 0,
) -> SearchResult:
    """Minimise a cost by tournaments, two-point crossover and Gaussian mutation.

    The best individual always survives. Search a scale parameter by its logarithm.

    Parameters
    ----------
    cost
        Maps individuals, shape ``(n, n_genes)``, to their costs, shape ``(n,)``. It gets a whole
        generation at once, so it can share work, and never the same individual twice. NaN is the
        worst cost.
    lower, upper
        The bounds of each gene.
    population, generations
        The size of the search.
    crossover
        The probability that two parents swap a stretch of genes.
    mutation, step
        The probability that a gene mutates, and the standard deviation of its move as a share of
        its range.
    initial
        Individuals to start from, shape ``(n, n_genes)``. The rest are drawn within the bounds.
    seed
        The same seed gives the same search.

    Examples
    --------
    >>> best = genetic_search(lambda x: (x[:, 0] - 3) ** 2, [0], [10], mutation=0.5)
    >>> best.genes.round(1)
    array([3.])
    """
    low, high = np.broadcast_arrays(np.array(lower, float, ndmin=1), np.array(upper, float))
    if not np.all(np.isfinite(high - low) & (low <= high)):
        raise UsageError("Each gene needs finite bounds, the lower no greater than the upper.")
    if population < 2 or generations < 0 or not (0 <= crossover <= 1 and 0 <= mutation <= 1):
        raise UsageError(
            "A search needs a population of 2 or more, 0 or more generations, "
            "and probabilities from 0 to 1."
        )
    rng = np.random.default_rng(seed)
    known: dict[bytes, float] = {}

    def costs_of(individuals: Array) -> Array:
        keys = [genes.tobytes() for genes in individuals]
        new = {key: row for row, key in enumerate(keys) if key not in known}
        if new:
            values = np.asarray(cost(individuals[list(new.values())]), float)
            known.update(zip(new, np.where(np.isnan(values), np.inf, values), strict=True))
        return np.array([known[key] for key in keys])

    genes = rng.uniform(low, high, (population, len(low)))
    if initial is not None:
        given = np.array(initial, float, ndmin=2)[:population]
        genes[: len(given)] = given.clip(low, high)
    costs = costs_of(genes)
    history = [costs.min()]
    for _ in range(generations):
        rivals = rng.integers(population, size=(population, _TOURNAMENT))
        children = _cross(genes[rivals[range(population), costs[rivals].argmin(1)]], crossover, rng)
        moves = rng.normal(0, np.multiply(step, high - low), children.shape)
        children = (children + moves * (rng.random(children.shape) < mutation)).clip(low, high)
        children[0] = genes[costs.argmin()]
        genes, costs = children, costs_of(children)
        history.append(costs.min())
    return SearchResult(genes[costs.argmin()], float(costs.min()), np.array(history))


def _cross(parents: Array, probability: float, rng: np.random.Generator) -> Array:
    """Swap the genes between two cuts in some of the pairs of neighbouring rows, in place."""
    n_genes = parents.shape[1]
    for first in 2 * np.flatnonzero(rng.random(len(parents) // 2) < probability):
        stretch = slice(*np.sort(rng.choice(n_genes + 1, 2, replace=False)))
        parents[[first, first + 1], stretch] = parents[[first + 1, first], stretch]
    return parents
