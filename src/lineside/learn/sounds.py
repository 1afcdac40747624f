"""Tell kinds of sound apart, on units never heard and in noise, and know a strange sound."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np

from lineside.dsp.noise import decoys, noisy_copies
from lineside.dsp.sound_features import TOPS_HZ, blocks_of, reach_of, sound_features, top_of
from lineside.learn.calibration import softmax
from lineside.learn.experts import Expert, choose_landmarks, weigh_experts
from lineside.learn.splits import group_folds
from lineside.recording import Array

_DECOY_BLOCKS = ("texture", "modulation", "levels")
# The limit of the familiar, against the distance that few training units exceed, and its least.
_MARGIN, _LEAST_LIMIT = 1.3, 0.5


def noisy_features(
    clips: Array, sample_rate: float, noises: Sequence[Array] = (), *, clicks: bool = False
) -> Array:
    """The `sound_features` of each clip's `noisy_copies`, shape ``(n_clips, n_copies)``."""
    rows = []
    for start in range(0, len(clips), 16):
        copies = noisy_copies(clips[start : start + 16], sample_rate, noises)
        flat = sound_features(copies.reshape(-1, clips.shape[1]), sample_rate, clicks=clicks)
        rows.append(flat.reshape(len(copies), -1))
    return np.concatenate(rows)


@dataclass(frozen=True, eq=False)
class DecoyGuard:
    """Knows plain noise and tones from the training sounds, even where those are noise-like."""

    experts: dict[str, Expert]
    limit: float

    @classmethod
    def fit(cls, versions: Array, folds: Array, length: int, sample_rate: float) -> Self:
        """From rows ``(n_clips, n_versions)`` of clips of `length` samples, and their folds."""
        rng = np.random.default_rng(0)
        kept = rng.permutation(len(versions))[:200]
        false = _decoy_features(length, sample_rate)
        real = versions[kept].ravel()
        y = np.repeat([0, 1], [len(real), len(false)])
        folds = np.r_[folds[kept].repeat(versions.shape[1]), np.arange(len(false)) % 5]
        chosen = choose_landmarks(y, rng)[: 2 * len(false)]
        fits = {
            name: Expert.train(np.concatenate([real[name], false[name]])[:, None], y, folds, chosen)
            for name in _DECOY_BLOCKS
        }
        held_out = np.mean([scores[:, 1] for _, scores, _ in fits.values()], axis=0) + 0.5
        limit = np.clip(np.quantile(held_out[y == 0], 0.98), 0.5, 0.6)
        return cls({name: fit[0] for name, fit in fits.items()}, float(limit))

    def __call__(self, rows: Array) -> Array:
        """For each row, a number that is above 1 if it is plain noise or a tone."""
        scores = [one.scores(one.distances(rows[name])) for name, one in self.experts.items()]
        return (np.mean(scores, axis=0)[:, 1] + 0.5) / self.limit

    def state(self) -> dict[str, Any]:
        """Arrays and JSON values, for a model file."""
        return {"experts": {n: e.state() for n, e in self.experts.items()}, "limit": self.limit}

    @classmethod
    def restore(cls, state: Mapping[str, Any]) -> Self:
        """Take back what `state` returned."""
        return cls({name: Expert(**e) for name, e in state["experts"].items()}, state["limit"])


@lru_cache(maxsize=2)
def _decoy_features(length: int, sample_rate: float) -> Array:
    return sound_features(decoys(length, sample_rate), sample_rate)


@dataclass(frozen=True, eq=False)
class SoundClassifier:
    """An `Expert` for each block of `sound_features`, weighed by how it does on held-out groups.

    A recording that lacks the higher frequencies is judged by the experts that do without them.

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

    experts: dict[str, Expert]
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
        length: int,
        sample_rate: float,
        seed: int = 0,
    ) -> Self:
        """Learn from clips of `length` samples at `sample_rate` Hz.

        Parameters
        ----------
        rows, copies
            Their `sound_features` and their `noisy_features`. Any further field is a block too.
        y, groups
            Each clip's class, numbered from 0 without gaps, and the unit that it came from.
        """
        versions = np.column_stack([rows, copies])
        units = _units(y, groups)
        folds = group_folds(y, units, seed=seed)
        guard = DecoyGuard.fit(versions, folds, length, sample_rate)
        y, units, folds = (one.repeat(versions.shape[1]) for one in (y, units, folds))
        chosen = choose_landmarks(y, np.random.default_rng(seed))
        names = blocks_of(rows)
        tops = np.array([top_of(name) for name in names])
        experts, scores, apart = {}, [], np.zeros((len(y), len(chosen)), np.float32)
        for name in names:
            experts[name], held_out, distances = Expert.train(versions[name], y, folds, chosen)
            scores.append(held_out)
            if _tells_novelty(name):
                apart += distances
        apart /= sum(map(_tells_novelty, names))

        # A class that lies in one fold alone was not learnt when that fold was held out.
        fair = np.bincount(np.unique(np.column_stack([y, folds]), axis=0)[:, 0])[y] > 1
        n_units = len(np.unique(np.column_stack([y, units]), axis=0))
        held_out, weights = np.stack(scores, axis=-1), np.zeros((len(TOPS_HZ), len(names)))
        for own, top in zip(weights, TOPS_HZ, strict=True):
            own[tops <= top] = weigh_experts(held_out[fair][..., tops <= top], y[fair], n_units)
        peers = (y[:, None] == y[chosen]) & (units[:, None] != units[chosen])
        nearest = apart.min(axis=1, where=peers, initial=np.inf)[peers.any(axis=1)]
        usual = float(np.quantile(nearest, 0.95)) if len(nearest) else 0.0
        limit = max(_MARGIN * usual, _LEAST_LIMIT)
        unaltered = softmax(held_out[:: versions.shape[1]] @ weights[-1])
        return cls(experts, weights, y[chosen], limit, guard, unaltered)

    def predict(self, rows: Array) -> tuple[Array, Array]:
        """Each row's probabilities, ``(n_rows, n_classes)``, and novelty: unfamiliar above 1."""
        weights = self.weights[np.searchsorted(TOPS_HZ, reach_of(rows))]
        odds, apart = [], []
        for name, weight in zip(sorted(self.experts), weights.T, strict=True):
            distances = self.experts[name].distances(rows[name])
            odds.append(weight[:, None] * self.experts[name].scores(distances))
            if _tells_novelty(name):
                apart.append(distances)
        probabilities = softmax(np.sum(odds, axis=0))
        peers = probabilities.argmax(axis=1)[:, None] == self.landmark_y
        nearest = np.where(peers, np.mean(apart, axis=0), np.inf).min(axis=1)
        return probabilities, np.maximum(nearest / self.limit, self.guard(rows))

    def state(self) -> dict[str, Any]:
        """Arrays and JSON values, for a model file."""
        experts = {name: expert.state() for name, expert in self.experts.items()}
        return vars(self) | {"experts": experts, "guard": self.guard.state(), "held_out": None}

    @classmethod
    def restore(cls, state: Mapping[str, Any]) -> Self:
        """Take back what `state` returned."""
        experts = {name: Expert(**expert) for name, expert in state["experts"].items()}
        return cls(**{**state, "experts": experts, "guard": DecoyGuard.restore(state["guard"])})


def _tells_novelty(block: str) -> bool:
    """Not if some recordings lack it, nor the stroke, which jumps when an echo outdoes a blow."""
    return top_of(block) == TOPS_HZ[0] and block != "stroke"


def _units(y: Array, groups: Array) -> Array:
    """Number the groups. If no class has two, clips stand in for them."""
    units = np.unique(groups, return_inverse=True)[1]
    pairs = np.unique(np.column_stack([y, units]), axis=0)
    return units if len(pairs) > y.max() + 1 else np.arange(len(y))
