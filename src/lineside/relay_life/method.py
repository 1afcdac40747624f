"""What all life methods share: censoring, the calibrated interval, and the way to a finding."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cache, partial
from itertools import compress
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
from lineside.relay_life.envelope import Envelope
from lineside.relay_life.history import History, Stack, Unit, parts_of, spread
from lineside.relay_life.intervals import HeldOut, Interval, uncalibrated
from lineside.relay_life.options import RelayLifeOptions
from lineside.relay_life.weibull_fit import Weibull

_PLOTTED_ROWS, _CALIBRATION_ROWS, _MOST_DRIVERS = 20, 200, 6
_SHOWN_DRIVERS, _UNITS_AT_ONCE = 3, 128


class Query(NamedTuple):
    """A history, and the indices of the rows at which its remaining life is wanted."""

    history: History
    rows: Array


class LifeMethod(Learner):
    """A way to predict remaining life. Subclasses learn, predict, and say what they learnt.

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

    def predict(self, queries: Sequence[Query]) -> list[Array]:
        """The remaining cycles at each query's rows, each from the rows up to it alone."""
        raise NotImplementedError

    def predict_as_new(
        self, histories: Sequence[History], standard: Stack, features: Array
    ) -> Array:
        """The prediction at each history's last row, had one of its features never worn.

        `standard` holds the `standardised` histories. The result has the shape of `features`,
        ``(n_histories, n)``, in which -1 leaves the history as it is.
        """
        raise NotImplementedError

    def learnt(self) -> dict[str, Any]:
        """What `learn` found: numeric arrays and JSON values."""
        return {}

    def relearn(self, state: Mapping[str, Any]) -> None:
        """Take back what `learnt` returned."""

    def routes(self, starts: Array) -> Array:
        """The ways taken with histories that begin at these ages. Each has its own interval."""
        return np.full(len(starts), "history")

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
        found = zip(validation, queries, self.predict(queries), strict=True)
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
        self.envelope = Envelope.fit(units, self.standardised([u.history for u in units]).runs)
        self.held_out = self.learn_and_hold_out(units, validation)
        intervals = {route: Interval.fit(some, self.cap) for route, some in self.held_out.items()}
        self.intervals = {route: one for route, one in intervals.items() if one}
        self._become_fitted()

    def standardised(self, histories: Sequence[History]) -> Stack:
        """The histories without gaps, and with operating conditions taken out."""
        return self.conditions.standardise(histories, self.fallback)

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
        counts = [len(rows) for _, rows in queries]
        found = self._with_intervals(
            np.repeat(self.routes(np.array([history.cycles[0] for history, _ in queries])), counts),
            np.concatenate([history.cycles[rows] for history, rows in queries]),
            np.concatenate(self.predict(queries)),
        )
        return [part.T for part in parts_of(found.T, counts)]

    def _with_intervals(self, routes: Array, ages: Array, predicted: Array) -> Array:
        found = np.empty((3, len(ages)))
        for route in set(routes.tolist()):
            own = routes == route
            found[:, own] = self.with_interval(route, ages[own], predicted[own])
        return found

    def with_interval(self, route: str, ages: Array, predicted: Array) -> Array:
        """Predictions made by `route` and their interval's ends, shape ``(3, n_rows)``."""
        predicted = np.clip(predicted, 0, self.cap)
        around = self.intervals[route].around if route in self.intervals else uncalibrated
        return np.clip([predicted, *around(ages, predicted)], 0, self.cap)

    def _become_fitted(self) -> None:
        self.fitted, self._needed = True, dict.fromkeys(compress(self.names, self.envelope.varied))

    def missing(self, options: Any) -> list[str]:
        if self.fitted or options.limit:
            return []
        return ["Give --model with a file from `train`, or --limit FEATURE=VALUE to do without."]

    def prepare(self, case: Case) -> Case:
        options: RelayLifeOptions = case.options
        if options.limit:
            limits.check(log_of(case), options.limits)
        if not self.fitted:
            return case
        log, needed = log_of(case), self._needed
        if not needed.keys() <= log.columns.keys():
            message = Message(
                "The model needs columns that the table lacks: {names}. Add them, or train a "
                "model without them (--ignore).",
                names=", ".join(name for name in needed if name not in log.columns),
            )
            raise InputError("missing_column", message)
        if needed and not any(map(log.history.has_read, needed)):
            raise verdict.no_readings(case, list(needed))
        return case

    def assess(self, prepared: Sequence[Case]) -> list[Assessment]:
        batches = (
            prepared[i : i + _UNITS_AT_ONCE] for i in range(0, len(prepared), _UNITS_AT_ONCE)
        )
        opinions = [[a for b in batches for a in self._assess_by_model(b)]] if self.fitted else []
        opinions += [limits.assess(prepared, limit) for limit in prepared[0].options.limits]
        return [verdict.worst(some) for some in zip(*opinions, strict=True)]

    def _assess_by_model(self, cases: Sequence[Case]) -> list[Assessment]:
        histories = [log_of(case).history.select(self.names) for case in cases]
        standard = self.standardised(histories)
        departures = self.envelope.compare(histories, standard)
        if any(one.odd for one in departures):
            # An odd feature is not believed: it neither condemns a unit nor clears it.
            histories = [h.without(d.odd) for h, d in zip(histories, departures, strict=True)]
            standard = self.standardised(histories)
        suspects = self.envelope.suspects(standard, _MOST_DRIVERS)
        asked = np.column_stack([np.full(len(cases), -1), suspects])
        predicted = np.clip(self.predict_as_new(histories, standard, asked), 0, self.cap)
        effects = np.where(suspects < 0, np.inf, predicted[:, :1] - predicted[:, 1:])
        worst = np.arange(len(cases))[:, None], effects.argsort(kind="stable")[:, :_SHOWN_DRIVERS]
        drivers = [
            {self.names[j]: effect for j, effect in zip(*pair, strict=True) if j >= 0}
            for pair in zip(suspects[worst].tolist(), effects[worst].tolist(), strict=True)
        ]
        routes = self.routes(standard.cycles[standard.edges[:-1]])
        ages = standard.cycles[standard.edges[1:] - 1]
        forecasts = self._with_intervals(routes, ages, predicted[:, 0]).T.tolist()
        courses = cache(partial(self._courses, histories))
        horizon = min(self.usual_life / 10, self.cap / 2)
        outlooks = (
            verdict.Outlook(
                forecasts[index],
                partial(lambda index: courses()[index], index),
                route in self.intervals,
                self.cap,
                horizon,
                drivers[index],
                *departures[index],
            )
            for index, route in enumerate(routes.tolist())
        )
        return list(map(verdict.from_model, cases, outlooks))

    def _courses(self, histories: Sequence[History]) -> list[tuple[Array, Array]]:
        """Some of each history's ages, and the forecast at each."""
        queries = [Query(history, spread(len(history), _PLOTTED_ROWS)) for history in histories]
        ages = (history.cycles[rows] for history, rows in queries)
        return list(zip(ages, self.forecast(queries), strict=True))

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
        self.cap = state["cap"] or math.inf
        self.names, self.fallback = tuple(state["names"]), state["fallback"]
        self.usual_life, self.mean_life = state["lives"]
        self.conditions = Conditions(**state["conditions"])
        self.envelope = Envelope(**state["envelope"])
        self.intervals = {route: Interval(**one) for route, one in state["intervals"].items()}
        self.relearn(state["learnt"])
        self._become_fitted()


def _usual_start(histories: Sequence[History]) -> Array:
    """The first readings of a usual unit, shape ``(n_features,)``; 0 for a feature never read."""
    firsts = np.array(
        [h.values[np.isnan(h.values).argmin(axis=0), np.arange(len(h.names))] for h in histories]
    )
    firsts[:, np.isnan(firsts).all(axis=0)] = 0
    return np.nanquantile(firsts, 0.5, axis=0, method="lower") if firsts.size else np.empty(0)
