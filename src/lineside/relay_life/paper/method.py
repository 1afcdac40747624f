"""The paper's method: a CNN-BiLSTM on windows of the selected features."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from lineside.errors import UsageError
from lineside.evidence import Evidence
from lineside.nets import Network, Placed, Schedule
from lineside.nets.devices import require_torch
from lineside.recording import Array
from lineside.relay_life.history import History, Stack, Unit, parts_of, spread
from lineside.relay_life.method import LifeMethod, Query
from lineside.relay_life.paper.selection import select
from lineside.relay_life.paper.settings import PaperSettings

_MOST_FOREST_ROWS, _UNITS_AT_ONCE = 1000, 16
# A reading far outside training's range would only saturate the cells, or overflow.
_FARTHEST = 100.0


def windows(values: Array, rows: Array, length: int, first: Array | int = 0) -> Array:
    """The `length` rows up to each of `rows`, shape ``(n, length, n_features)``.

    Before a unit has that many, its `first` row stands for the earlier ones.
    """
    return values[np.maximum(rows[:, None] + np.arange(1 - length, 1), first)]


class Paper(Placed, LifeMethod):
    """Selection, scaling to the range of the training rows, and the CNN-BiLSTM."""

    name = "paper"
    version = 1
    Settings = PaperSettings
    saveable = True

    selects: ClassVar[bool] = True
    convolves: ClassVar[bool] = True
    both_ways: ClassVar[bool] = True
    cell: ClassVar[str] = "lstm"
    _evidence: tuple[Evidence, ...] = ()

    def configure(self, options: Any) -> None:
        require_torch()  # before the features are selected
        super().configure(options)

    def learn(self, units: Sequence[Unit], validation: Sequence[Unit]) -> None:
        settings: PaperSettings = self.settings
        if not self.names:
            raise UsageError("The networks need a feature beside the cycle. Use --method default.")
        values = np.vstack([u.history.filled(self.fallback)[u.labelled()] for u in units])
        remaining = np.concatenate([u.remaining[u.labelled()] for u in units]).clip(max=self.cap)
        self.kept, self._evidence = np.arange(len(self.names)), ()
        if self.selects:
            some = spread(len(values), _MOST_FOREST_ROWS)
            selection = select(
                values[some],
                remaining[some],
                least_correlation=settings.least_correlation,
                importance_share=settings.importance_share,
                trees=settings.trees,
                seed=self.seed,
            )
            self.kept, self._evidence = selection.kept, (selection.table(self.names),)
        # The last column is the target's.
        scaled = np.column_stack([values[:, self.kept], remaining])
        self.lowest, ranges = scaled.min(axis=0), np.ptp(scaled, axis=0)
        self.ranges = np.where(ranges > 0, ranges, 1)

        self.network = Network(self._build, seed=self.seed, device=self.device)
        schedule = Schedule(
            epochs=settings.epochs,
            batch_size=settings.batch_size,
            learning_rate=settings.learning_rate,
            cpu_bfloat16=self.both_ways,
        )
        checks = self._examples(validation, settings.most_windows // 4) if validation else None
        examples = self._examples(units, settings.most_windows)
        trained = self.network.fit(*examples, schedule, validation=checks, title=self.name)
        self._evidence += trained.curves()

    def predict(self, queries: Sequence[Query]) -> list[Array]:
        found = []
        for start in range(0, len(queries), _UNITS_AT_ONCE):
            each = [self._windows(*query) for query in queries[start : start + _UNITS_AT_ONCE]]
            found += parts_of(self._remaining(np.concatenate(each)), map(len, each))
        return found

    def predict_as_new(
        self, histories: Sequence[History], standard: Stack, features: Array
    ) -> Array:
        """Only each last window is changed, and a feature that was not kept changes nothing."""
        _, values, edges = Stack.of(histories)
        if np.isnan(values).any():
            values = np.concatenate([history.filled(self.fallback) for history in histories])
        last = windows(values, edges[1:] - 1, self.settings.window, edges[:-1, None])
        new = self._scaled(self.conditions.restated(self.envelope.new, last))
        last = self._scaled(last)
        units, places, swapped = np.nonzero(features[..., None] == self.kept)
        tried = last[units]
        tried[np.arange(len(units)), :, swapped] = np.broadcast_to(new, last.shape)[
            units, :, swapped
        ]
        predicted = self._remaining(np.concatenate([last, tried]))
        found = np.repeat(predicted[: len(last), None], features.shape[1], axis=1)
        found[units, places] = predicted[len(last) :]
        return found

    def history(self) -> tuple[Evidence, ...]:
        return self._evidence

    def learnt(self) -> dict[str, Any]:
        arrays = {"kept": self.kept, "lowest": self.lowest, "ranges": self.ranges}
        return {**arrays, "network": self.network.state()}

    def relearn(self, state: Mapping[str, Any]) -> None:
        self.kept, self.lowest, self.ranges = state["kept"], state["lowest"], state["ranges"]
        self.network = Network.restore(state["network"], self._build, self.device)

    def _build(self) -> Any:
        from lineside.relay_life.paper.networks import Recurrent, SideBySide

        settings: PaperSettings = self.settings
        return (SideBySide if self.both_ways else Recurrent)(
            len(self.kept),
            cell=self.cell,
            both_ways=self.both_ways,
            cells=(settings.first_cells, settings.second_cells),
            kernels=settings.kernels * self.convolves,
            kernel_size=settings.kernel_size,
            pool=settings.pool,
        )

    def _scaled(self, values: Array) -> Array:
        scaled = (values[..., self.kept] - self.lowest[:-1]) / self.ranges[:-1]
        return scaled.clip(-_FARTHEST, _FARTHEST).astype(np.float32)

    def _windows(self, history: History, rows: Array) -> Array:
        scaled = self._scaled(history.filled(self.fallback))
        return windows(scaled, rows, self.settings.window)

    def _remaining(self, scaled: Array) -> Array:
        return self.lowest[-1] + self.ranges[-1] * self.network.predict(scaled).astype(float)

    def _examples(self, units: Sequence[Unit], most: int) -> tuple[Array, Array]:
        """Windows and scaled targets: all of them, or about `most` spread over every unit."""
        share = most / sum(len(unit.labelled()) for unit in units)
        chosen = [(unit, unit.labelled(int(share * len(unit.labelled())) + 1)) for unit in units]
        inputs = np.concatenate([self._windows(unit.history, rows) for unit, rows in chosen])
        targets = np.concatenate([unit.remaining[rows] for unit, rows in chosen]).clip(max=self.cap)
        return inputs, (targets - self.lowest[-1]) / self.ranges[-1]
