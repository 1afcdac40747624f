"""What is known of one unit: what was measured, and apart from it how its life ended."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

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

    def without(self, features: Array) -> Self:
        """The history with the features at these indices turned into gaps."""
        unwanted = np.isin(np.arange(len(self.names)), features)
        return replace(self, values=np.where(unwanted, np.nan, self.values))

    def filled(self, fallback: Array) -> Array:
        """The values, each gap holding the reading before it or else `fallback` (n_features,)."""
        gaps = np.isnan(self.values)
        if not gaps.any():
            return self.values
        latest = np.maximum.accumulate(np.where(gaps, 0, np.arange(len(self))[:, None]), axis=0)
        held = np.take_along_axis(self.values, latest, axis=0)
        return np.where(np.isnan(held), fallback, held)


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
        last = np.flatnonzero(~np.isnan(self.remaining))[-1]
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


def spread(n_rows: int, most: int) -> Array:
    """At most `most` indices spread evenly over `n_rows`, the last row among them."""
    return np.linspace(n_rows - 1, 0, min(n_rows, most)).round().astype(np.intp)[::-1]
