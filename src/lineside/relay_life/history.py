"""What is known of one unit: what was measured, and apart from it how its life ended."""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import NamedTuple, Self

import numpy as np

from lineside.recording import Array


@dataclass(frozen=True, eq=False)
class History:
    """One unit's rows in order of age. It holds nothing that gives the unit's life away.

    Attributes
    ----------
    cycles
        The age at each row, strictly rising, shape ``(n_rows,)``.
    values
        The features, shape ``(n_rows, n_features)``; NaN in gaps, and never infinite.
    names
        The name of each feature.
    """

    cycles: Array
    values: Array
    names: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.cycles)

    def head(self, n_rows: int) -> Self:
        """The history as it was after its first `n_rows`."""
        return replace(self, cycles=self.cycles[:n_rows], values=self.values[:n_rows])

    def select(self, names: Sequence[str]) -> Self:
        """The history with just these features; one that it lacks is all gaps."""
        if tuple(names) == self.names:
            return self
        values = np.full((len(self), len(names)), np.nan)
        for index, name in enumerate(names):
            if name in self.names:
                values[:, index] = self.values[:, self.names.index(name)]
        return replace(self, values=values, names=tuple(names))

    def has_read(self, name: str) -> bool:
        """Whether it has a reading of this feature."""
        if name not in self.names:
            return False
        values = self.values[:, self.names.index(name)]
        return not (math.isnan(values[-1]) and np.isnan(values).all())

    def without(self, names: Collection[str]) -> Self:
        """The history with these features turned into gaps."""
        unwanted = [name in names for name in self.names]
        return replace(self, values=np.where(unwanted, np.nan, self.values)) if names else self

    def filled(self, fallback: Array) -> Array:
        """The values, each gap holding the reading before it or else `fallback` (n_features,)."""
        if not np.isnan(self.values).any():
            return self.values
        values = held(self.values)
        return np.where(np.isnan(values), fallback, values)


class Stack(NamedTuple):
    """The rows of several histories, one after another, so that all are worked on at once.

    The rows of history ``i`` are ``edges[i]:edges[i + 1]``.
    """

    cycles: Array
    values: Array
    edges: Array

    @classmethod
    def of(cls, histories: Sequence[History]) -> Self:
        """Copy histories that have the same features."""
        cycles = [history.cycles for history in histories]
        edges = np.fromiter(accumulate(map(len, cycles), initial=0), np.intp)
        # NumPy is slow along a short axis, so each feature's readings lie together.
        values = np.empty((edges[-1], len(histories[0].names)), order="F")
        np.concatenate([history.values for history in histories], out=values)
        return cls(np.concatenate(cycles), values, edges)

    @property
    def runs(self) -> list[Array]:
        """A view of each history's values."""
        return parts_of(self.values, np.diff(self.edges).tolist())

    def rows(self, each: Sequence[Array]) -> Array:
        """Where some rows of each history lie in the stack."""
        return np.repeat(self.edges[:-1], list(map(len, each))) + np.concatenate(each)

    def latest(self, n_rows: int) -> Array:
        """Each history's last rows, shape ``(n_histories, n_rows, n_features)``; NaN before it."""
        rows = self.edges[1:, None] + np.arange(-n_rows, 0)
        latest = self.values.T.take(rows, axis=1, mode="clip").transpose(1, 2, 0)
        latest[rows < self.edges[:-1, None]] = np.nan
        return latest


@dataclass(frozen=True, eq=False)
class Unit:
    """A history to learn from or to score on.

    Attributes
    ----------
    group
        What a split holds out together.
    remaining
        The remaining life at each row, in cycles and not capped; NaN where it is not known.
    censored
        The unit was still working at its last row, so `remaining` is only a lower bound.
    guessed
        The cycles by which a censored unit's `remaining` has been raised to its expected value.
    """

    name: str
    group: str
    history: History
    remaining: Array
    censored: bool = False
    guessed: float = 0.0

    @property
    def life(self) -> float:
        """The age at which it failed or, if it is censored, was last seen working."""
        last = self.labelled()[-1] if math.isnan(self.remaining[-1]) else -1
        return float(self.history.cycles[last] + self.remaining[last])

    def labelled(self, most: int | None = None) -> Array:
        """The indices of the rows whose `remaining` is known: all, or `most` spread evenly."""
        rows = np.flatnonzero(~np.isnan(self.remaining))
        return rows if most is None else rows[spread(len(rows), most)]

    def scorable(self, rows: Array, cap: float) -> Array:
        """Which of `rows` have a known truth: a censored unit's only beyond the `cap`."""
        return self.remaining[rows] - self.guessed >= (cap if self.censored else 0)

    def dated_back(self) -> Self:
        """The unit with its remaining life worked out for the rows where the table left it out."""
        implied = self.life - self.history.cycles
        unknown = np.isnan(self.remaining) & (implied >= 0)
        return replace(self, remaining=np.where(unknown, implied, self.remaining))

    def outliving(self, cycles: float) -> Self:
        """The unit as if it failed so many `cycles` after it was last seen working."""
        return replace(self, remaining=self.remaining + cycles, guessed=cycles)

    def part(self, start: int, stop: int) -> Self:
        """The unit cut off at row `stop`, and with no truth before row `start`."""
        remaining = np.where(np.arange(stop) < start, np.nan, self.remaining[:stop])
        return replace(self, history=self.history.head(stop), remaining=remaining)


def held(values: Array) -> Array:
    """`values` with each gap holding the reading above it, if there is one."""
    read = np.where(np.isnan(values), 0, np.arange(len(values))[:, None])
    return np.take_along_axis(values, np.maximum.accumulate(read, axis=0), axis=0)


def parts_of(rows: Array, counts: Iterable[int]) -> list[Array]:
    """Views of consecutive stretches of `rows`, of these lengths."""
    return [rows[start:stop] for start, stop in pairwise(accumulate(counts, initial=0))]


def spread(n_rows: int, most: int) -> Array:
    """At most `most` indices spread evenly over `n_rows`, the last row among them."""
    return np.linspace(n_rows - 1, 0, min(n_rows, most)).round().astype(np.intp)[::-1]
