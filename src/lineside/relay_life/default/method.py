"""The default life method."""

from collections.abc import Iterable, Mapping, Sequence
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
from lineside.relay_life.history import History, Unit, parts_of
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
        histories = [unit.history for unit in units]
        self.channels = Channels.fit(self.standardised(histories).runs)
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
        ages, means = self._windows(histories, rows)
        table = Trends.of(ages, means @ self.channels.mixing)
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

    def route(self, history: History) -> str:
        whole = history.cycles[0] <= self.latest_start and "history" in self.blends
        return "history" if whole else "row"

    def predict(self, history: History, rows: Array) -> Array:
        return self.predict_many([Query(history, rows)])[0]

    def predict_many(self, queries: Sequence[Query]) -> list[Array]:
        found, counts = [], [len(query.rows) for query in queries]
        for _, batch in groupby(range(len(queries)), (np.cumsum(counts) // _BATCH_ROWS).item):
            histories, rows = zip(*(queries[index] for index in batch), strict=True)
            found += self._blended(histories, map(len, rows), *self._windows(histories, rows))
        return found

    def predict_as_new(
        self, histories: Sequence[History], features: Sequence[Array]
    ) -> list[Array]:
        """Means are linear, so a history's trends are taken once for all its `features`."""
        ages, means = self._windows(histories, np.array([[len(one) - 1] for one in histories]))
        counts = [1 + len(some) for some in features]
        ages, means = np.repeat(ages, counts), np.repeat(means, counts, axis=0)
        copies = np.delete(np.arange(len(ages)), np.cumsum(counts) - counts)
        swapped = np.concatenate(features)
        means[copies, :, swapped] = self.envelope.new[swapped, None]
        return self._blended(histories, counts, ages, means)

    def _windows(
        self, histories: Sequence[History], rows: Sequence[Array] | Array
    ) -> tuple[Array, Array]:
        stack = self.channels.clipped(self.standardised(histories))
        ages, means = windows(stack, list(rows), min(self.usual_life, 2 * self.cap))
        return ages / self.usual_life, means

    def _blended(
        self, histories: Sequence[History], counts: Iterable[int], ages: Array, means: Array
    ) -> list[Array]:
        """Predict from the `_windows` at so many rows of each history, each by its own blend."""
        counts, lives = list(counts), np.empty(len(ages))
        routes = np.repeat([self.route(history) for history in histories], counts)
        for route, blend in self.blends.items():
            if (own := routes == route).any():
                table = Trends.of(ages[own], means[own] @ self.channels.mixing)
                lives[own] = blend.predict(table, self.channels, self.cap / self.usual_life)
        return parts_of(self.usual_life * lives, counts)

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
