"""Which member sees which view of the trends, and how their predictions are weighed."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from lineside.recording import Array
from lineside.relay_life.default.bagged import Perceptrons, Trees
from lineside.relay_life.default.kernels import ByAge, ByWear, Kernel
from lineside.relay_life.default.members import Member, Pace, Prior, Survival, Task
from lineside.relay_life.default.trends import Channels, Trends

View: TypeAlias = Callable[[Trends, Channels], Array]

_FEW, _MANY, _PLENTY = 3, 20, 30
_CENSORING_ROUNDS = 6
# The other members come in kinds that err alike, and would outvote these two.
_FAVOUR = {"trees": 4, "all_by_age": 3}


def _flat(parts: Iterable[Array], channels: slice = slice(None)) -> Array:
    return np.concatenate([p[..., channels, :].reshape(-1, p.shape[-1]) for p in parts]).T


def _indices(channels: Channels, most: int) -> slice:
    return slice(min(most, channels.n_indices) or most)


def _changes(trends: Trends) -> list[Array]:
    """The level, how each window differs from the next longer one, and the start."""
    recent, first = trends.recent, trends.first
    return [recent[1], recent[:-1] - recent[1:], recent[1] - first[0], first]


def _stages(trends: Trends) -> list[Array]:
    """The level at the start and now, and the changes over shares of the unit's own history."""
    shares = trends.shares
    return [shares[[0, -1]], shares[[-2, -1, -1]] - shares[[-4, -3, 0]]]


def _departures(trends: Trends, channels: Channels) -> Array:
    level, steps, _, first = _changes(trends)
    since = trends.recent[:4] - first[1]
    return _flat([level, steps, since, first], _indices(channels, 4))


def _everything(trends: Trends, channels: Channels) -> Array:
    """The course of each feature in broad strokes, and that of the main indices in detail."""
    start, middle, late = (trends.share(*ends) for ends in ((0, 3), (2, 4), (4, 8)))
    broad = _flat([start, late, late - middle], _own(channels))
    return np.hstack([broad, _flat([late - start]), _flat(_changes(trends), _indices(channels, 4))])


def _features(trends: Trends, channels: Channels) -> Array:
    levels, late = _stages(trends)
    return _flat([levels, late[::2]], _own(channels))


def _own(channels: Channels) -> slice:
    return slice(channels.n_indices, None)


def _since_start(trends: Trends, channels: Channels) -> Array:
    return _flat([trends.share(5, 8) - trends.share(0, 3)], _own(channels))


def _present(trends: Trends, channels: Channels) -> Array:
    return trends.now


# Each member's kind and view, and the fewest units with which it is tried.
_Recipe: TypeAlias = Mapping[str, tuple[type[Member], View, int]]
_SIMPLEST: _Recipe = {"survival": (Survival, lambda t, c: t.now[:, :0], 1)}
RECIPES: Mapping[str, _Recipe] = {
    "history": {
        **_SIMPLEST,
        "pace_of_change": (Pace, _since_start, _FEW),
        "pace_of_level": (Pace, lambda t, c: _flat([t.share(0, 2), t.share(6, 8)], _own(c)), _FEW),
        "features_by_wear": (ByWear, _features, _MANY),
        "all_by_wear": (ByWear, _everything, _MANY),
        "all_by_age": (ByAge, _everything, _MANY),
        "kernel": (Kernel, _departures, _MANY),
        "perceptrons": (Perceptrons, _departures, _PLENTY),
        "trees": (Trees, lambda t, c: _flat(_stages(t)), _MANY),
    },
    "row": {
        **_SIMPLEST,
        "row_pace": (Pace, _present, _FEW),
        "row_by_wear": (ByWear, _present, _MANY),
        "row_kernel": (Kernel, _present, _MANY),
    },
}


@dataclass(frozen=True, eq=False)
class Blend:
    """The members of one recipe that earned a weight."""

    recipe: str
    prior: Member
    members: Mapping[str, Member]
    weights: Mapping[str, float]

    @classmethod
    def fit(
        cls, recipe: str, rows: Trends, channels: Channels, task: Task, *, simple: bool = False
    ) -> tuple["Blend", Array]:
        """Fit and weigh the members, and return the blend with its held-out predictions.

        A `simple` blend has only the members for few units.
        """
        n_units = min(task.n_failed, _FEW if simple else task.n_failed) if rows.now.size else 1
        prior, members, held_out = Prior(), {}, []
        expected = prior.fit(rows.now[:, channels.steady], task)
        for name, (kind, view, fewest) in RECIPES[recipe].items():
            if n_units >= fewest:
                members[name] = kind()
                held_out.append(
                    members[name].fit(_inputs(kind, view(rows, channels), expected), task)
                )
        predictions = np.clip(np.column_stack(held_out), 0, task.cap)
        weights = _weigh(predictions, task, np.array([_FAVOUR.get(name, 1) for name in members]))
        kept = {name: float(w) for name, w in zip(members, weights, strict=True) if w}
        return cls(
            recipe, prior, {name: members[name] for name in kept}, kept
        ), predictions @ weights

    def predict(self, rows: Trends, channels: Channels, cap: float) -> Array:
        """The remaining life at each row, in usual lives."""
        total = np.zeros(len(rows.age))
        expected = self.prior.predict(rows.now[:, channels.steady], rows.age)
        for name, member in self.members.items():
            kind, view, _ = RECIPES[self.recipe][name]
            inputs = _inputs(kind, view(rows, channels), expected)
            total += self.weights[name] * member.predict(inputs, rows.age).clip(0, cap)
        return total

    def state(self) -> dict[str, Any]:
        """What was learnt."""
        members = {name: member.learnt for name, member in self.members.items()}
        return {"prior": self.prior.learnt, "members": members, "weights": dict(self.weights)}

    @classmethod
    def restored(cls, recipe: str, state: Mapping[str, Any]) -> "Blend":
        """The blend whose `state` this is."""
        members = {name: RECIPES[recipe][name][0](one) for name, one in state["members"].items()}
        return cls(recipe, Prior(state["prior"]), members, state["weights"])


def settled(
    recipe: str, rows: Trends, channels: Channels, task: Task, seen: Array, censored: Array
) -> Task:
    """The task with the lives of censored units settled, in rounds, by models of the others.

    `seen` is each row's remaining life as far as it was seen, and `censored` marks units. Only
    the simple members are asked: the others would hand back the lives that they were given.
    """
    last = np.flatnonzero(np.diff(task.unit, append=-1))
    for _ in range(_CENSORING_ROUNDS if censored.any() and task.n_failed >= _FEW else 0):
        _, predicted = Blend.fit(recipe, rows, channels, task._replace(cap=np.inf), simple=True)
        beyond = np.where(censored, np.maximum(predicted[last] - seen[last], 0), 0)
        task = task._replace(remaining=seen + beyond[task.unit])
    return task


def _inputs(kind: type[Member], seen: Array, prior: Array) -> Array:
    return np.column_stack([prior, seen]) if kind in (Survival, Pace) else seen


def _weigh(predictions: Array, task: Task, favour: Array) -> Array:
    """Weights that sum to 1, drawn towards shares by `favour` among the good members.

    The first and simplest member stands alone unless the blend beats it by a standard error.
    """
    from scipy.optimize import nnls

    simplest = np.eye(predictions.shape[1])[0]
    if len(simplest) == 1:
        return simplest
    errors, n_units = predictions - task.target[:, None], task.group.max() + 1
    products = errors.T @ errors + 1e-12 * np.eye(len(simplest))
    products /= products.diagonal().min()
    products += 10 / np.sqrt(n_units) * np.diag(products.diagonal() ** 3 / favour)
    system = np.vstack([np.linalg.cholesky(products).T, np.ones(len(simplest))])
    weights, _ = nnls(system, np.eye(len(system))[-1])
    weights[weights < 0.04 * weights.sum()] = 0
    weights /= weights.sum()
    gains = np.bincount(task.group, errors[:, 0] ** 2 - (errors @ weights) ** 2)
    return weights if gains.mean() > gains.std(ddof=1) / np.sqrt(n_units) else simplest
