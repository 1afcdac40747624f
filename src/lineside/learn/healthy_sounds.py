"""Learn from healthy sounds alone: how far another departs from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from lineside.dsp.sound_features import blocks_of, reach_of, top_of
from lineside.learn.experts import take_turns, whitening
from lineside.learn.novelty import squared_distances
from lineside.learn.sounds import DecoyGuard
from lineside.learn.splits import group_folds
from lineside.recording import Array

_MOST_CLIPS = 300
_SHRINKAGE = 2.0
# Resembling an altered copy counts for less than resembling a sound that was really heard.
_COPY_PENALTY = 1.4
_TELLING_BLOCKS = 3
_ONE_UNIT = 0.6
_MARGIN, _LEAST_LIMIT = 1.15, 1.8


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Healthy rows of one block, scaled so that 1 is the usual distance of a new one from them."""

    centre: Array
    axes: Array
    rows: Array
    penalties: Array

    @classmethod
    def fit(cls, X: Array) -> Self:
        """From ``(n_clips, n_versions, n_features)``; version 0 is unaltered. Not yet scaled."""
        n_clips, n_versions, n_features = X.shape
        flat = X.reshape(-1, n_features)
        centre, spread = flat.mean(axis=0), flat.std(axis=0)
        spread += 0.1 * spread.mean() + 1e-3
        axes = whitening((flat - centre) / spread, _SHRINKAGE) / spread[:, None]
        penalties = np.tile([1, *[_COPY_PENALTY] * (n_versions - 1)], n_clips).astype(np.float32)
        return cls(centre, axes, (flat - centre) @ axes, penalties)

    @classmethod
    def calibrated(cls, X: Array, folds: Array, n_retaken: int) -> tuple[Self, Array]:
        """Fit and scale. Also returns each clip's distance by a fit without its fold."""
        whole, apart = cls.fit(X), np.ones(len(X))
        for fold in np.unique(folds) if len(X) > 3 else ():
            apart[folds == fold] = cls.fit(X[folds != fold])(X[folds == fold, 0])
        # However alike the recordings are, the next is made with the microphone a little moved.
        versions = whole.rows.reshape(X.shape)
        moved = np.median(np.sum((versions[:, -n_retaken:] - versions[:, :1]) ** 2, axis=2))
        usual = max(np.median(apart), moved, 1e-9)
        unit = np.float32(np.sqrt(usual))
        return replace(whole, axes=whole.axes / unit, rows=whole.rows / unit), apart / usual

    def __call__(self, X: Array) -> Array:
        """Each row's squared distance from the nearest healthy one."""
        distances = squared_distances((X - self.centre) @ self.axes, self.rows, self._squares)
        return (distances * self.penalties).min(axis=1)

    def state(self) -> dict[str, Array]:
        """Its fields, for a model file."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def _squares(self) -> Array:
        return np.vecdot(self.rows, self.rows)


@dataclass(frozen=True, eq=False)
class HealthySounds:
    """A sound departs if, in a few blocks of features, it lies far from every healthy one.

    The `limit` is set by how far the healthy units lie from each other.
    """

    blocks: dict[str, Neighbours]
    limit: float
    guard: DecoyGuard

    @classmethod
    def fit(
        cls,
        rows: Array,
        copies: Array,
        groups: Array,
        *,
        decoys: Array,
        n_retaken: int = 1,
    ) -> Self:
        """Learn from healthy clips, given as for `SoundClassifier.fit`.

        The last `n_retaken` copies differ from their clip as a second recording of it would.
        """
        kept = spread_over(groups, _MOST_CLIPS)
        versions = np.column_stack([rows[kept], copies[kept]])
        units = np.unique(groups[kept], return_inverse=True)[1]
        # Of one unit alone, the clips are held out instead.
        folds = group_folds(np.zeros(len(kept)), units if units.max() else np.arange(len(kept)))
        fits = {
            name: Neighbours.calibrated(versions[name], folds, n_retaken)
            for name in blocks_of(rows)
        }
        held_out = _joined(np.array([apart for _, apart in fits.values()]))
        middle, upper, highest = np.quantile(held_out, [0.5, 0.75, 0.95])
        # A few odd clips among the healthy ones must not make the model deaf.
        usual = float(min(highest, middle * (upper / middle) ** 2.5))
        return cls(
            {name: block for name, (block, _) in fits.items()},
            max(_MARGIN * usual, _LEAST_LIMIT),
            DecoyGuard.fit(versions, folds, decoys),
        )

    def departure(self, rows: Array) -> Array:
        """For each row of `sound_features`, a number that is above 1 if it is not healthy."""
        reach = reach_of(rows)
        distances = [
            np.where(reach >= top_of(name), block(rows[name]), 0)
            for name, block in self.blocks.items()
        ]
        return _joined(np.array(distances)) / self.limit

    def state(self) -> dict[str, Any]:
        """Arrays and JSON values, for a model file."""
        blocks = {name: block.state() for name, block in self.blocks.items()}
        return {"blocks": blocks, "limit": self.limit, "guard": self.guard.state()}

    @classmethod
    def restore(cls, state: Mapping[str, Any]) -> Self:
        """Take back what `state` returned."""
        blocks = {name: Neighbours(**block) for name, block in state["blocks"].items()}
        return cls(blocks, state["limit"], DecoyGuard.restore(state["guard"]))


def likely_units(recordings: Sequence[Array]) -> Array:
    """A number for each recording's rows of `sound_features`, the same for those of one unit.

    Two recordings of one unit differ by much less than the clips within either.
    """
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import pdist

    distances = []
    for name in blocks_of(recordings[0]):
        within = np.mean([rows[name].var(axis=0) for rows in recordings], axis=0)
        within += 0.1 * within.mean() + 1e-6
        means = np.array([rows[name].mean(axis=0) for rows in recordings])
        distances.append(pdist(means / np.sqrt(within * len(within))))
    return fcluster(linkage(np.median(distances, axis=0), "complete"), _ONE_UNIT, "distance")


def spread_over(groups: Array, count: int) -> Array:
    """The positions of at most `count` rows, to which the groups contribute in turn."""
    return take_turns(groups, count, np.random.default_rng(0))


def _joined(distances: Array) -> Array:
    """A fault may show in only a few blocks, and one alone may be chance."""
    return np.sort(distances, axis=0)[-_TELLING_BLOCKS:].mean(axis=0)
