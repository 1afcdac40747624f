"""What all life methods share: censoring, the calibrated interval, and the way to a finding."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import numpy as np

from lineside.asset import Case, Learner
from lineside.errors import InputError, UsageError
from lineside.finding import Assessment
from lineside.message import Message
from lineside.recording import Array
from lineside.relay_life import limits, verdict
from lineside.relay_life.cases import log_of
from lineside.relay_life.conditions import Conditions
from lineside.relay_life.envelope import Departures, Envelope
from lineside.relay_life.history import History, Unit, spread
from lineside.relay_life.intervals import HeldOut, Interval, uncalibrated
from lineside.relay_life.options import RelayLifeOptions
from lineside.relay_life.weibull_fit import Weibull

_PLOTTED_ROWS, _CALIBRATION_ROWS, _MOST_DRIVERS = 20, 200, 6


class Query(NamedTuple):
    """A history, and the indices of the rows at which its remaining life is wanted."""

    history: History
    rows: Array


class LifeMethod(Learner):
    """A way to predict remaining life. Subclasses give `learn`, `predict`, `learnt` and `relearn`.

    Attributes
    ----------
    cap
        The most remaining life that is predicted, in cycles; infinite unless the user set it.
    names, fallback
        The features, and for each a value to stand in until a unit has a reading of it.
    usual_life, mean_life
        The median and the mean life of the training units, in cycles.
    notes
        What the user should know about how it was fitted.
    """

    healthy = None
    cap = math.inf
    fitted = False
    notes: tuple[Message, ...] = ()

    def configure(self, options: Any) -> None:
        super().configure(options)
        self.cap = options.max_remaining or math.inf

    def learn(self, units: Sequence[Unit], validation: Sequence[Unit]) -> None:
        """Fit to `units`, whose lives are all `completed`. `validation` may decide when to stop."""
        raise NotImplementedError

    def predict(self, history: History, rows: Array) -> Array:
        """The remaining cycles at each of `rows`, each from the rows up to it alone."""
        raise NotImplementedError

    def learnt(self) -> dict[str, Any]:
        """What `learn` found: numeric arrays and JSON values."""
        return {}

    def relearn(self, state: Mapping[str, Any]) -> None:
        """Take back what `learnt` returned."""

    def predict_many(self, queries: Sequence[Query]) -> list[Array]:
        """`predict` for each query."""
        return [self.predict(*query) for query in queries]

    def predict_as_new(
        self, histories: Sequence[History], features: Sequence[Array]
    ) -> list[Array]:
        """At each last row: the prediction, then that with each of its `features` as if unworn."""
        found = []
        for history, some in zip(histories, features, strict=True):
            new = self.conditions.restated(self.envelope.new, history.filled(self.fallback))
            masks = (np.arange(len(self.names)) == index for index in (-1, *some))
            copies = (replace(history, values=np.where(m, new, history.values)) for m in masks)
            last = np.array([len(history) - 1])
            found.append(np.concatenate(self.predict_many([Query(one, last) for one in copies])))
        return found

    def route(self, history: History) -> str:
        """Which of its ways the method takes with a history. Each has its own interval."""
        return "history"

    def learn_and_hold_out(
        self, units: Sequence[Unit], validation: Sequence[Unit] | None
    ) -> dict[str, list[HeldOut]]:
        """Learn, and return for each `route` predictions on units that were not fitted to."""
        if validation is None:
            groups = sorted({unit.group for unit in units})
            drawn = np.random.default_rng(self.seed).permutation(len(groups))
            aside = {groups[i] for i in drawn[: min(math.ceil(len(groups) / 5), len(groups) - 1)]}
            validation = [unit for unit in units if unit.group in aside]
            units = [unit for unit in units if unit.group not in aside]
        self.learn(self.completed(units), validation := self.completed(validation))
        queries = [Query(unit.history, unit.labelled(_CALIBRATION_ROWS)) for unit in validation]
        found = zip(validation, queries, self.predict_many(queries), strict=True)
        return {"history": [HeldOut(unit, query.rows, some) for unit, query, some in found]}

    def fit_units(self, units: Sequence[Unit], validation: Sequence[Unit] | None = None) -> None:
        """Learn from `units`, which all have the same features, and calibrate the interval."""
        units = [unit.dated_back() for unit in units]
        ages = np.array([max(unit.life, 1e-9) for unit in units])
        failed = np.array([not unit.censored for unit in units])
        if not failed.any():
            raise UsageError(
                "No training unit has failed, so there is no life to learn. Without failures, use "
                "`diagnose --limit FEATURE=VALUE` or `weibull`."
            )
        shape = float(np.clip(Weibull.fit(ages, failed).shape, 1, 2 + 2 * failed.sum()))
        self._fleet = Weibull.fit(ages, failed, shape)
        lives = [unit.life for unit in self.completed(units)]
        self.usual_life, self.mean_life = float(np.median(lives)) or 1.0, float(np.mean(lives))

        self.names = units[0].history.names
        self.fallback = _usual_start([unit.history for unit in units])
        self.conditions = Conditions.fit([unit.history for unit in units], self.fallback)
        self.envelope = Envelope.fit(units, [self.standardised(unit.history) for unit in units])
        self.held_out = self.learn_and_hold_out(units, validation)
        intervals = {route: Interval.fit(some, self.cap) for route, some in self.held_out.items()}
        self.intervals = {route: one for route, one in intervals.items() if one}
        self.fitted = True

    def standardised(self, history: History) -> Array:
        """A history's values without gaps, and with operating conditions taken out."""
        return self.conditions.standardise(history, self.fallback)

    def completed(self, units: Sequence[Unit]) -> list[Unit]:
        """The units, each censored one with the life that the fleet's units of its age go on to."""
        return [
            unit.outliving(self._fleet.expected_life(unit.life) - unit.life)
            if unit.censored
            else unit
            for unit in units
        ]

    def forecast(self, queries: Sequence[Query]) -> list[Array]:
        """For each query, the remaining life and its interval's ends, shape ``(3, n_rows)``."""
        queries = [Query(history.select(self.names), rows) for history, rows in queries]
        return [
            self.with_interval(self.route(history), history.cycles[rows], predicted)
            for (history, rows), predicted in zip(queries, self.predict_many(queries), strict=True)
        ]

    def with_interval(self, route: str, ages: Array, predicted: Array) -> Array:
        """Predictions made by `route` and their interval's ends, shape ``(3, n_rows)``."""
        predicted = np.clip(predicted, 0, self.cap)
        around = self.intervals[route].around if route in self.intervals else uncalibrated
        return np.clip([predicted, *around(ages, predicted)], 0, self.cap)

    def missing(self, options: Any) -> list[str]:
        if self.fitted or options.limit:
            return []
        return ["Give --model with a file from `train`, or --limit FEATURE=VALUE to do without."]

    def prepare(self, case: Case) -> Case:
        options: RelayLifeOptions = case.options
        limits.check(log_of(case), options.limits)
        if not self.fitted:
            return case
        needed = [name for name, x in zip(self.names, self.envelope.varied, strict=True) if x]
        if lacking := [name for name in needed if name not in log_of(case).columns]:
            message = Message(
                "The model needs columns that the table lacks: {names}. Add them, or train a "
                "model without them (--ignore).",
                names=", ".join(lacking),
            )
            raise InputError("missing_column", message)
        if needed and np.isnan(log_of(case).history.select(needed).values).all():
            raise verdict.no_readings(case, needed)
        return case

    def assess(self, prepared: Sequence[Case]) -> list[Assessment]:
        opinions = [self._assess_by_model(prepared)] if self.fitted else []
        opinions += [limits.assess(prepared, limit) for limit in prepared[0].options.limits]
        return [verdict.worst(some) for some in zip(*opinions, strict=True)]

    def _assess_by_model(self, cases: Sequence[Case]) -> list[Assessment]:
        histories = [log_of(case).history.select(self.names) for case in cases]
        departures = [self.envelope.compare(h, self.standardised(h)) for h in histories]
        # An odd feature is not believed: it neither condemns a unit nor clears it.
        trusted = [h.without(d.odd) for h, d in zip(histories, departures, strict=True)]
        queries = [Query(history, spread(len(history), _PLOTTED_ROWS)) for history in trusted]
        return [
            verdict.from_model(case, self._outlook(query, forecast, departure, drivers))
            for case, query, forecast, departure, drivers in zip(
                cases,
                queries,
                self.forecast(queries),
                departures,
                self._drivers(trusted),
                strict=True,
            )
        ]

    def _outlook(
        self, query: Query, forecast: Array, departures: Departures, drivers: dict[str, float]
    ) -> verdict.Outlook:
        return verdict.Outlook(
            cycles=query.history.cycles[query.rows],
            forecast=forecast,
            calibrated=self.route(query.history) in self.intervals,
            cap=self.cap,
            horizon=min(self.usual_life / 10, self.cap / 2),
            drivers=drivers,
            older=departures.older,
            worn=[self.names[index] for index in departures.worn],
            odd=[self.names[index] for index in departures.odd],
            unread=[self.names[index] for index in departures.unread],
        )

    def _drivers(self, histories: Sequence[History]) -> list[dict[str, float]]:
        """For each history, the cycles that each feature adds over reading as a usual new unit's.

        Only the features that are farthest from that are tried.
        """
        suspects = []
        for history in histories:
            distance = np.abs(self.standardised(history)[-5:].mean(axis=0) - self.envelope.new)
            distance *= np.where(self.envelope.wear, 1, 0.25)
            farthest = np.argsort(-distance)[:_MOST_DRIVERS]
            suspects.append(farthest[distance[farthest] > 1e-6])
        found = (np.clip(x, 0, self.cap) for x in self.predict_as_new(histories, suspects))
        return [
            {self.names[j]: float(actual - as_new) for j, as_new in zip(some, rest, strict=True)}
            for some, (actual, *rest) in zip(suspects, found, strict=True)
        ]

    def state(self) -> dict[str, Any]:
        return {
            "cap": self.cap if math.isfinite(self.cap) else None,
            "names": self.names,
            "fallback": self.fallback,
            "lives": [self.usual_life, self.mean_life],
            "conditions": asdict(self.conditions),
            "envelope": asdict(self.envelope),
            "intervals": {route: asdict(interval) for route, interval in self.intervals.items()},
            "learnt": self.learnt(),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self.cap, self.fitted = state["cap"] or math.inf, True
        self.names, self.fallback = tuple(state["names"]), state["fallback"]
        self.usual_life, self.mean_life = state["lives"]
        self.conditions = Conditions(**state["conditions"])
        self.envelope = Envelope(**state["envelope"])
        self.intervals = {route: Interval(**one) for route, one in state["intervals"].items()}
        self.relearn(state["learnt"])


def _usual_start(histories: Sequence[History]) -> Array:
    """The first readings of a usual unit, shape ``(n_features,)``; 0 for a feature never read."""
    firsts = np.array(
        [h.values[np.isnan(h.values).argmin(axis=0), np.arange(len(h.names))] for h in histories]
    )
    firsts[:, np.isnan(firsts).all(axis=0)] = 0
    return np.nanquantile(firsts, 0.5, axis=0, method="lower") if firsts.size else np.empty(0)
