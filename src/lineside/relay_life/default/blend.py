"""Which member sees which view of the trends, and how their predictions are weighed."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from lineside.recording import Array
from lineside.relay_life.default.members import (
    ByAge,
    ByWear,
    Kernel,
    Member,
    Perceptrons,
    Survival,
    Task,
    Trees,
)
from lineside.relay_life.default.trends import Channels, Trends

View: TypeAlias = Callable[[Trends, Channels], Array]

_RESAMPLES = 50


def _flat(parts: Iterable[Array], channels: slice = slice(None)) -> Array:
    return np.hstack([part[..., channels].reshape(len(part), -1) for part in parts])


def _indices(channels: Channels, most: int) -> slice:
    return slice(min(most, channels.n_indices) or most)


def _changes(trends: Trends) -> list[Array]:
    """The level, how each window differs from the next longer one, and the start."""
    recent, first = trends.recent, trends.first
    return [recent[:, 1], -np.diff(recent, axis=1), recent[:, 1] - first[:, 0], first]


def _stages(trends: Trends) -> list[Array]:
    """The level at the start and now, and the changes over shares of the unit's own history."""
    shares = trends.shares
    late = shares[:, [-2, -1, -1]] - shares[:, [-4, -3, 0]]
    return [shares[:, [0, -1]], late, np.diff(shares[:, :5], axis=1)]


def _rates(trends: Trends, channels: Channels) -> Array:
    levels, late, _ = _stages(trends)
    return _flat([levels, late / (trends.age[:, None, None] + 0.02)])


def _departures(trends: Trends, channels: Channels) -> Array:
    level, steps, _, first = _changes(trends)
    since = trends.recent[:, :4] - first[:, 1:]
    return _flat([level, steps, since, first], _indices(channels, 4))


def _features(trends: Trends, channels: Channels) -> Array:
    levels, late, _ = _stages(trends)
    return _flat([levels, late[:, ::2]], slice(channels.n_indices, None))


def _present(trends: Trends, channels: Channels) -> Array:
    return trends.now


# Each member's kind and view, and the fewest units with which it is tried.
_Recipe: TypeAlias = Mapping[str, tuple[type[Member], View, int]]
_SIMPLEST: _Recipe = {"survival": (Survival, lambda t, c: t.now[:, c.steady], 1)}
RECIPES: Mapping[str, _Recipe] = {
    "history": {
        **_SIMPLEST,
        "main_index_by_wear": (ByWear, lambda t, c: _flat(_stages(t)[:2], slice(1)), 3),
        "features_by_wear": (ByWear, _features, 3),
        "few_changes_by_age": (ByAge, lambda t, c: _flat(_changes(t), _indices(c, 4)), 8),
        "changes_by_age": (ByAge, lambda t, c: _flat(_changes(t), _indices(c, 8)), 8),
        "stages_by_age": (ByAge, lambda t, c: _flat(_stages(t), _indices(c, 6)), 8),
        "kernel": (Kernel, _departures, 3),
        "perceptrons": (Perceptrons, _departures, 16),
        "trees": (Trees, _rates, 16),
    },
    "row": {
        **_SIMPLEST,
        "row_by_wear": (ByWear, _present, 3),
        "row_kernel": (Kernel, _present, 3),
    },
}


@dataclass(frozen=True, eq=False)
class Blend:
    """The members of one recipe that earned a weight."""

    recipe: str
    members: Mapping[str, Member]
    weights: Mapping[str, float]

    @classmethod
    def fit(
        cls, recipe: str, rows: Trends, channels: Channels, task: Task, *, quick: bool = False
    ) -> tuple["Blend", Array]:
        """Fit and weigh the members, and return the blend with its held-out predictions.

        A `quick` blend has only the members that need the fewest units.
        """
        n_units = min(task.n_failed, 3 if quick else task.n_failed) if rows.now.size else 1
        members, held_out = {}, []
        for name, (kind, view, fewest) in RECIPES[recipe].items():
            if n_units >= fewest:
                members[name] = kind()
                held_out.append(members[name].fit(view(rows, channels), task))
        predictions = np.clip(np.column_stack(held_out), 0, task.cap)
        weights = _weigh(predictions, task)
        kept = {name: float(w) for name, w in zip(members, weights, strict=True) if w}
        return cls(recipe, {name: members[name] for name in kept}, kept), predictions @ weights

    def predict(self, rows: Trends, channels: Channels, cap: float) -> Array:
        """The remaining life at each row, in usual lives."""
        total = np.zeros(len(rows.age))
        for name, member in self.members.items():
            inputs = RECIPES[self.recipe][name][1](rows, channels)
            total += self.weights[name] * np.clip(member.predict(inputs, rows.age), 0, cap)
        return total

    def state(self) -> dict[str, Any]:
        """What was learnt."""
        return {name: [self.weights[name], one.learnt] for name, one in self.members.items()}

    @classmethod
    def restored(cls, recipe: str, state: Mapping[str, Any]) -> "Blend":
        """The blend whose `state` this is."""
        members = {name: RECIPES[recipe][name][0](learnt) for name, (_, learnt) in state.items()}
        return cls(recipe, members, {name: weight for name, (weight, _) in state.items()})


def _weigh(predictions: Array, task: Task) -> Array:
    """Weights that sum to 1, averaged over resamples of the units so that none is a fluke.

    The first and simplest member stands alone unless the blend beats it by a standard error.
    """
    from scipy.optimize import nnls

    simplest = np.eye(predictions.shape[1])[0]
    if len(simplest) == 1:
        return simplest
    errors, n_units = predictions - task.target[:, None], task.group.max() + 1
    random, weights = np.random.default_rng(task.seed), np.zeros(len(simplest))
    for _ in range(_RESAMPLES):
        drawn = np.sqrt(random.exponential(size=n_units))[task.group, None] * errors
        triangle = np.linalg.qr(drawn / (np.linalg.norm(drawn[:, 0]) + 1e-12), mode="r")
        system = np.vstack([triangle, np.ones(len(simplest))])
        some, _ = nnls(system, np.eye(len(system))[-1])
        weights += some / some.sum()
    weights[weights < 0.03 * _RESAMPLES] = 0
    weights /= weights.sum()
    gains = np.bincount(task.group, errors[:, 0] ** 2 - (errors @ weights) ** 2)
    return weights if gains.mean() > gains.std(ddof=1) / np.sqrt(n_units) else simplest
