"""Tell kinds of sound apart, on units never heard and in noise, and know a strange sound."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import compress
from typing import Any, Self

import numpy as np

from lineside.dsp.noise import decoys, noisy_copies
from lineside.dsp.sound_features import (
    TOPS_HZ,
    blocks_of,
    needed_for,
    reach_of,
    sound_features,
    top_of,
)
from lineside.dsp.strokes import CONTRAST
from lineside.learn.calibration import softmax
from lineside.learn.experts import Expert, Panel, choose_landmarks, weigh_experts
from lineside.learn.splits import group_folds
from lineside.recording import Array

_DECOY_BLOCKS = ("texture", "modulation", "levels")
# The limit of the familiar, against the distance that few training units exceed, and its least.
_MARGIN, _LEAST_LIMIT = 1.3, 0.5
# An expert with less weight changes no verdict, and is not worth the time that its block takes.
_LEAST_WEIGHT = 0.1


def noisy_features(
    clips: Array, sample_rate: float, noises: Sequence[Array], blocks: Collection[str]
) -> Array:
    """The `sound_features` of each clip's `noisy_copies`, shape ``(n_clips, n_copies)``."""
    rows = []
    for start in range(0, len(clips), 16):
        copies = noisy_copies(clips[start : start + 16], sample_rate, noises)
        flat = sound_features(copies.reshape(-1, clips.shape[1]), sample_rate, blocks)
        rows.append(flat.reshape(len(copies), -1))
    return np.concatenate(rows)


@lru_cache(maxsize=2)
def plain_decoys(length: int, sample_rate: float) -> Array:
    """The `decoys` of `length` samples, in the blocks of `sound_features` that give them away."""
    return sound_features(decoys(length, sample_rate), sample_rate, _DECOY_BLOCKS)


@dataclass(frozen=True, eq=False)
class DecoyGuard:
    """Knows plain noise and tones from the training sounds, even where those are noise-like."""

    panel: Panel
    limit: float

    @classmethod
    def fit(cls, versions: Array, folds: Array, decoys: Array) -> Self:
        """From rows ``(n_clips, n_versions)`` and their folds, by each block of the `decoys`."""
        rng = np.random.default_rng(0)
        kept = rng.permutation(len(versions))[:200]
        real = versions[kept].ravel()
        y = np.repeat([0, 1], [len(real), len(decoys)])
        folds = np.r_[folds[kept].repeat(versions.shape[1]), np.arange(len(decoys)) % 5]
        chosen = choose_landmarks(y, rng)[: 2 * len(decoys)]
        fits = {
            name: Expert.train(np.vstack([real[name], decoys[name]])[:, None], y, folds, chosen)
            for name in blocks_of(decoys)
        }
        held_out = np.mean([scores[:, 1] for _, scores, _ in fits.values()], axis=0) + 0.5
        limit = np.clip(np.quantile(held_out[y == 0], 0.98), 0.5, 0.6)
        return cls(Panel({name: fit[0] for name, fit in fits.items()}), float(limit))

    def __call__(self, rows: Array) -> Array:
        """For each row, a number that is above 1 if it is plain noise or a tone."""
        scores = self.panel.scores(self.panel.distances(rows))
        return (scores[..., 1].sum(axis=0) / len(scores) + 0.5) / self.limit

    def state(self) -> dict[str, Any]:
        """Arrays and JSON values, for a model file."""
        return {"experts": self.panel.state(), "limit": self.limit}

    @classmethod
    def restore(cls, state: Mapping[str, Any]) -> Self:
        """Take back what `state` returned."""
        return cls(Panel.restore(state["experts"]), state["limit"])


@dataclass(frozen=True, eq=False)
class SoundClassifier:
    """An `Expert` for each block of `sound_features`, weighed by how it does on held-out groups.

    A recording that lacks the higher frequencies is judged by the experts that do without them.
    Experts that earn next to no weight are dismissed, unless the guard needs their block anyway.

    Attributes
    ----------
    weights
        For each of `TOPS_HZ`, the weight of each expert in the order of their names.
    landmark_y
        The class of each of the experts' landmarks.
    limit
        How far a sound may lie from the nearest landmark of its class, and be familiar.
    held_out
        Straight after `fit`: each training clip's probabilities by experts that had not seen it.
    """

    panel: Panel
    weights: Array
    landmark_y: Array
    limit: float
    guard: DecoyGuard
    held_out: Array | None = None

    @classmethod
    def fit(
        cls,
        rows: Array,
        copies: Array,
        y: Array,
        groups: Array,
        *,
        decoys: Array,
        seed: int = 0,
    ) -> Self:
        """Learn from clips.

        Parameters
        ----------
        rows, copies
            Their `sound_features` and their `noisy_features`. Any further field is a block too.
        y, groups
            Each clip's class, numbered from 0 without gaps, and the unit that it came from.
        decoys
            Rows of noises and tones for the guard, such as `plain_decoys`.
        """
        versions = np.column_stack([rows, copies])
        units = _units(y, groups)
        folds = group_folds(y, units, seed=seed)
        guard = DecoyGuard.fit(versions, folds, decoys)
        y, units, folds = (one.repeat(versions.shape[1]) for one in (y, units, folds))
        chosen = choose_landmarks(y, np.random.default_rng(seed))
        names = [name for name in blocks_of(rows) if np.mean(_measured(rows, name)) > 0.5]
        experts, scores, apart = {}, [], np.zeros((len(y), len(chosen)), np.float32)
        for name in names:
            experts[name], held_out, distances = Expert.train(versions[name], y, folds, chosen)
            scores.append(held_out * _measured(versions.ravel(), name))
            if _tells_novelty(name):
                apart += distances

        # A class that lies in one fold alone was not learnt when that fold was held out.
        fair = np.bincount(np.unique(np.column_stack([y, folds]), axis=0)[:, 0])[y] > 1
        n_units = len(np.unique(np.column_stack([y, units]), axis=0))
        held_out = np.stack(scores, axis=-1)
        tops, telling = (np.array(list(map(ask, names))) for ask in (top_of, _tells_novelty))

        @cache
        def weighed(*among: bool) -> Array:
            weights = np.zeros(len(names))
            weights[[*among]] = weigh_experts(held_out[fair][..., [*among]], y[fair], n_units)
            return weights

        most = np.max([weighed(*tops <= top) for top in TOPS_HZ], axis=0)
        kept = (most >= min(_LEAST_WEIGHT, most[telling].max())) | np.isin(names, blocks_of(decoys))
        weights = np.array([weighed(*kept & (tops <= top)) for top in TOPS_HZ])
        for name in compress(names, telling & ~kept):
            apart -= Panel({name: experts[name]}).distances(versions.ravel())[0]

        peers = (y[:, None] == y[chosen]) & (units[:, None] != units[chosen])
        nearest = apart.min(axis=1, where=peers, initial=np.inf)[peers.any(axis=1)]
        usual = np.quantile(nearest, 0.95) / np.sum(telling & kept) if len(nearest) else 0.0
        limit = max(_MARGIN * float(usual), _LEAST_LIMIT)
        unaltered = softmax(held_out[:: versions.shape[1]] @ weights[-1])
        panel = Panel(dict(compress(experts.items(), kept)))
        return cls(panel, weights[:, kept], y[chosen], limit, guard, unaltered)

    @cached_property
    def blocks(self) -> frozenset[str]:
        """The fields that `predict` reads."""
        return needed_for([*self.panel.experts, *self.guard.panel.experts])

    def predict(self, rows: Array, guarded: Array | None = None) -> tuple[Array, Array]:
        """Each row's probabilities, ``(n_rows, n_classes)``, and novelty: unfamiliar above 1.

        Give `guarded`, what the `guard` makes of them, if it is already known.
        """
        distances = self.panel.distances(rows)
        scores = self.panel.scores(distances)
        if CONTRAST in self.panel.experts:
            scores[list(self.panel.experts).index(CONTRAST)] *= _measured(rows, CONTRAST)
        weights = self.weights[np.searchsorted(TOPS_HZ, reach_of(rows))]
        probabilities = softmax((weights.T[..., None] * scores).sum(axis=0))
        apart = (self._shares @ distances.reshape(len(distances), -1)).reshape(len(rows), -1)
        peers = probabilities.argmax(axis=1)[:, None] == self.landmark_y
        nearest = np.where(peers, apart, np.inf).min(axis=1) / self.limit
        return probabilities, np.maximum(nearest, self.guard(rows) if guarded is None else guarded)

    def state(self) -> dict[str, Any]:
        """Arrays and JSON values, for a model file."""
        plain = {name: getattr(self, name) for name in ("weights", "landmark_y", "limit")}
        return plain | {"experts": self.panel.state(), "guard": self.guard.state()}

    @classmethod
    def restore(cls, state: Mapping[str, Any]) -> Self:
        """Take back what `state` returned."""
        panel, guard = Panel.restore(state["experts"]), DecoyGuard.restore(state["guard"])
        return cls(panel, state["weights"], state["landmark_y"], state["limit"], guard)

    @cached_property
    def _shares(self) -> Array:
        """Each expert's part in the novelty."""
        telling = np.array(list(map(_tells_novelty, self.panel.experts)), np.float32)
        return telling / telling.sum()


def _measured(rows: Array, block: str) -> Array | bool:
    """Whether each row has a say in `block`, as a column. Some sounds have no contrast."""
    return block != CONTRAST or np.any(rows[block], axis=1)[:, None]


def _tells_novelty(block: str) -> bool:
    """Not if some recordings lack it, nor the stroke, which jumps when an echo outdoes a blow."""
    return top_of(block) == TOPS_HZ[0] and block not in ("stroke", CONTRAST)


def _units(y: Array, groups: Array) -> Array:
    """Number the groups. If no class has two, clips stand in for them."""
    units = np.unique(groups, return_inverse=True)[1]
    pairs = np.unique(np.column_stack([y, units]), axis=0)
    return units if len(pairs) > y.max() + 1 else np.arange(len(y))
