"""The default life method."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import groupby
from math import ceil
from typing import Any

import numpy as np

from lineside.evidence import Evidence
from lineside.learn.splits import group_folds
from lineside.message import Message
from lineside.recording import Array
from lineside.relay_life.default.blend import Blend, settled
from lineside.relay_life.default.members import Task
from lineside.relay_life.default.trends import RECENT, Channels, Trends, windows
from lineside.relay_life.history import History, Stack, Unit, parts_of
from lineside.relay_life.intervals import HeldOut
from lineside.relay_life.method import LifeMethod, Query
from lineside.workflow.table import Table, percent

_MOST_ROWS, _ROWS_A_UNIT, _BATCH_ROWS = 8000, 80, 500


class WearTrend(LifeMethod):
    """Blends small models of how features trend, each weighed by its errors on held-out units.

    There are two blends. The ``history`` one compares a unit with its own start. The ``row`` one
    needs the present readings alone, for a unit whose record starts late in its life, and for
    training tables whose rows are spaced by the very life that is to be predicted.
    """

    name = "wear-trend"
    version = 1
    saveable = True

    def learn_and_hold_out(
        self, units: Sequence[Unit], validation: Sequence[Unit] | None
    ) -> dict[str, list[HeldOut]]:
        standard = self.standardised([unit.history for unit in units])
        self.channels = Channels.fit(standard.runs)
        starts = [unit.history.cycles[0] for unit in units]
        self.latest_start = float(np.quantile(starts, 0.95)) + 0.05 * self.usual_life
        routes = ["history", "row"]
        if self._spacing_leaks(units):
            self.notes = (
                Message(
                    "Longer-lived units have their rows farther apart, which would give their "
                    "life away. So each row is judged alone, without the unit's trend."
                ),
            )
        if self.notes or np.median([len(unit.history) for unit in units]) < 3:
            routes.remove("history")

        counts = [len(unit.labelled()) for unit in units]
        stride = sum(counts) / min(_MOST_ROWS, max(_ROWS_A_UNIT * len(units), 1500))
        rows = [u.labelled(ceil(count / stride)) for u, count in zip(units, counts, strict=True)]
        ages, means = self._windows(standard, standard.rows(rows))
        table = Trends.of(ages, self.channels.mixing.T @ means)
        task = self._task(units, rows, table, routes[0])
        ends = np.cumsum([len(some) for some in rows])
        extra = self.usual_life * task.remaining[ends - 1]
        units = [
            unit.outliving(life - unit.remaining[some[-1]]) if unit.censored else unit
            for unit, some, life in zip(units, rows, extra, strict=True)
        ]
        self.blends, held_out = {}, {}
        for route in routes:
            self.blends[route], predicted = Blend.fit(route, table, self.channels, task)
            parts = np.split(self.usual_life * predicted, ends[:-1])
            held_out[route] = list(map(HeldOut, units, rows, parts)) if task.fold.any() else []
        return held_out

    def _spacing_leaks(self, units: Sequence[Unit]) -> bool:
        """Whether longer-lived units have their rows farther apart, as windows would notice."""
        ended = [unit for unit in units if not unit.censored and len(unit.history) > 1]
        if len(ended) < 3:
            return False
        lives = np.log([unit.life for unit in ended])
        spacing = np.log([np.ptp(u.history.cycles) / (len(u.history) - 1) for u in ended])
        coarse = np.median(spacing) > np.log(RECENT[0] * self.usual_life)
        follows = np.cov(lives, spacing)[0, 1] > 0.5 * lives.var(ddof=1) > 0
        return bool(coarse and follows and np.corrcoef(lives, spacing)[0, 1] > 0.7)

    def _task(
        self, units: Sequence[Unit], rows: Sequence[Array], table: Trends, route: str
    ) -> Task:
        """The truth at `rows`."""
        index = np.repeat(np.arange(len(units)), [len(some) for some in rows])
        censored, groups = np.array([unit.censored for unit in units]), [u.group for u in units]
        known, completed = (
            np.concatenate([unit.remaining[r] for unit, r in zip(some, rows, strict=True)])
            / self.usual_life
            for some in (units, self.completed(units))
        )
        task = Task(
            age=table.age,
            remaining=completed,
            cap=self.cap / self.usual_life,
            group=np.unique(groups, return_inverse=True)[1][index],
            unit=index,
            fold=group_folds(censored, groups, seed=self.seed)[index],
            n_failed=len({unit.group for unit in units if not unit.censored}),
            seed=self.seed,
        )
        return settled(route, table, self.channels, task, known, censored)

    def routes(self, starts: Array) -> Array:
        whole = (starts <= self.latest_start) & ("history" in self.blends)
        return np.where(whole, "history", "row")

    def predict(self, queries: Sequence[Query]) -> list[Array]:
        found, counts = [], [len(query.rows) for query in queries]
        for _, batch in groupby(range(len(queries)), (np.cumsum(counts) // _BATCH_ROWS).item):
            histories, rows = zip(*(queries[index] for index in batch), strict=True)
            standard, some = self.standardised(histories), list(map(len, rows))
            starts = np.repeat(standard.cycles[standard.edges[:-1]], some)
            lives = self._blended(starts, *self._windows(standard, standard.rows(rows)))
            found += parts_of(lives, some)
        return found

    def predict_as_new(
        self, histories: Sequence[History], standard: Stack, features: Array
    ) -> Array:
        """Means are linear, so a history's trends are taken once for all its `features`."""
        starts, swapped = standard.cycles[standard.edges[:-1]], features.T.ravel()
        once = starts, *self._windows(standard, standard.edges[1:] - 1)
        starts, ages, means = (np.concatenate([one] * features.shape[1], axis=-1) for one in once)
        copies = np.flatnonzero(swapped >= 0)
        means[:, swapped[copies], copies] = self.envelope.new[swapped[copies]]
        return self._blended(starts, ages, means).reshape(-1, len(features)).T

    def _windows(self, standard: Stack, rows: Array) -> tuple[Array, Array]:
        span = min(self.usual_life, 2 * self.cap)
        ages, means = windows(self.channels.clipped(standard), rows, span)
        return ages / self.usual_life, means

    def _blended(self, starts: Array, ages: Array, means: Array) -> Array:
        """Predict from the `_windows` of histories with these `starts`, each by its own blend."""
        routes, lives = self.routes(starts), np.empty(len(ages))
        for route, blend in self.blends.items():
            if (own := routes == route).any():
                some = means if own.all() else means.compress(own, axis=-1)
                table = Trends.of(ages[own], self.channels.mixing.T @ some)
                lives[own] = blend.predict(table, self.channels, self.cap / self.usual_life)
        return self.usual_life * lives

    def history(self) -> tuple[Evidence, ...]:
        rows = tuple(
            (route, name, percent(weight))
            for route, blend in self.blends.items()
            for name, weight in blend.weights.items()
        )
        columns = Message("blend"), Message("model"), Message("weight %")
        return (Table("weights", Message("The models that earned a weight"), columns, rows),)

    def learnt(self) -> dict[str, Any]:
        return {
            "channels": asdict(self.channels),
            "latest_start": self.latest_start,
            "blends": {route: blend.state() for route, blend in self.blends.items()},
        }

    def relearn(self, state: Mapping[str, Any]) -> None:
        self.channels, self.latest_start = Channels(**state["channels"]), state["latest_start"]
        self.blends = {route: Blend.restored(route, one) for route, one in state["blends"].items()}
