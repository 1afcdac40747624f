"""One life method's predictions, and the scores and plots that follow from them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from lineside.evidence import Curves, Evidence, Series, json_number
from lineside.io.output import write_sheet
from lineside.message import Message
from lineside.recording import Array
from lineside.relay_life.history import Unit, spread
from lineside.workflow.evaluation import Evaluation
from lineside.workflow.table import Table, percent

_PLOTTED_UNITS = 3


@dataclass(frozen=True, eq=False)
class Forecast:
    """One unit's scored rows. The arrays have shape ``(n_rows,)`` and are in cycles.

    `truth` is capped, and `baseline` is the training units' mean life minus the age.
    """

    unit: str
    group: str
    life: float
    cycles: Array
    truth: Array
    remaining: Array
    low: Array
    high: Array
    baseline: Array
    repeat: int = 0
    fold: int = 0

    @classmethod
    def of(
        cls, unit: Unit, rows: Array, forecast: Array, cap: float, mean_life: float, **where: int
    ) -> "Forecast":
        """From what was forecast at `rows`, shape ``(3, n_rows)``, those whose truth is known."""
        known = unit.scorable(rows, cap)
        ages, truth = unit.history.cycles[rows][known], unit.remaining[rows][known]
        remaining, low, high = np.minimum(forecast[:, known], cap)
        baseline, truth = np.clip(mean_life - ages, 0, cap), np.minimum(truth, cap)
        return cls(
            unit.name, unit.group, unit.life, ages, truth, remaining, low, high, baseline, **where
        )

    def to_rows(self) -> Iterator[dict[str, Any]]:
        """A row of a sheet for each row scored."""
        where = {"repeat": self.repeat + 1, "fold": self.fold + 1, "unit": self.unit}
        names = "cycle", "rul", "remaining", "remaining_low", "remaining_high"
        for row in np.transpose([self.cycles, self.truth, self.remaining, self.low, self.high]):
            yield where | {name: f"{value:.10g}" for name, value in zip(names, row, strict=True)}


@dataclass(frozen=True, eq=False, kw_only=True)
class LifeResult:
    """How one life method did. The other attributes are those of a `Result`.

    Attributes
    ----------
    cap
        The most remaining life that was predicted and scored; infinite if there is no cap.
    calibrated
        Whether every interval was calibrated on held-out units.
    """

    method: str
    concrete_method: str
    settings: Mapping[str, Any]
    trained: bool
    prepare_s: float
    train_s: float
    test_s: float
    cap: float
    calibrated: bool
    predictions: Sequence[Forecast] = field(repr=False)
    history: tuple[Evidence, ...] = field(default=(), repr=False)

    def _joined(self, name: str) -> Array:
        """An attribute of the forecasts, for every row."""
        return np.concatenate(
            [np.broadcast_to(getattr(one, name), len(one.cycles)) for one in self.predictions]
        )

    @property
    def rmse(self) -> float:
        """The root mean square error over all rows, in cycles."""
        return _rms(self._joined("remaining") - self._joined("truth"))

    @property
    def interval_coverage(self) -> float:
        """The share of rows whose truth lies in the 90% interval."""
        return float(self._inside().mean())

    def _inside(self) -> Array:
        truth = self._joined("truth")
        return (self._joined("low") <= truth) & (truth <= self._joined("high"))

    @cached_property
    def scores(self) -> dict[str, float]:
        """Every score by name; NaN where one does not apply.

        ``early`` and ``late`` are the halves of each unit's life, ``last`` its last row scored.
        An error rate is an error over the unit's whole life.
        """
        truth, lives = self._joined("truth"), np.maximum(self._joined("life"), 1e-300)
        errors, inside = self._joined("remaining") - truth, self._inside()
        widths = self._joined("high") - self._joined("low")
        late, worst = self._joined("cycles") > lives / 2, float(np.max(np.abs(errors) / lives))
        last = np.cumsum([len(one.cycles) for one in self.predictions]) - 1
        low, high = _rms_interval(errors, self._joined("group"))
        repeat = self._joined("repeat")
        repeats = [_rms(errors[repeat == number]) for number in np.unique(repeat)]
        scores = {
            "rmse": self.rmse,
            "rmse_low": low,
            "rmse_high": high,
            "rmse_std": float(np.std(repeats, ddof=1)) if len(repeats) > 1 else np.nan,
            "rmse_last": _rms(errors[last]),
            "baseline_rmse": _rms(self._joined("baseline") - truth),
            "mae": _mean(np.abs(errors)),
            "r2": 1 - self.rmse**2 / truth.var() if truth.var() else np.nan,
            "max_error_rate": worst,
            "effective_accuracy": 1 - worst,
            "interval_coverage": self.interval_coverage,
            "interval_width": _mean(widths),
        }
        for half, rows in ("early", ~late), ("late", late):
            scores |= {
                f"rmse_{half}": _rms(errors[rows]),
                f"interval_coverage_{half}": _mean(inside[rows]),
                f"interval_width_{half}": _mean(widths[rows]),
            }
        return scores

    def summary(self) -> dict[str, Any]:
        """The scores as plain JSON values, which do not change from one run to the next."""
        first = [one for one in self.predictions if not one.repeat]
        return {
            "method": self.method,
            "concrete_method": self.concrete_method,
            **{name: json_number(score) for name, score in self.scores.items()},
            "max_remaining": json_number(self.cap),
            "calibrated": self.calibrated,
            "n_scored": sum(len(one.cycles) for one in first),
            "n_units": len({one.group for one in first}),
            "trained": self.trained,
        }

    def to_row(self) -> dict[str, Any]:
        """The scores and times as one row of a sheet."""
        times = "prepare_s", "train_s", "test_s"
        return self.summary() | {name: json_number(getattr(self, name)) for name in times}

    def to_dict(self) -> dict[str, Any]:
        """The result as JSON values, without its predictions."""
        return self.to_row() | {"settings": dict(self.settings)}

    def detail(self) -> Table:
        """The scores in each half of life."""
        return Table(
            "stages",
            Message("{method} in each half of life", method=self.method),
            (Message("half"), Message("RMSE"), Message("coverage %"), Message("mean width")),
            tuple(
                (
                    half,
                    json_number(self.scores[f"rmse_{half}"]),
                    percent(json_number(self.scores[f"interval_coverage_{half}"])),
                    json_number(self.scores[f"interval_width_{half}"]),
                )
                for half in ("early", "late")
            ),
        )

    def exhibits(self) -> list[Evidence]:
        """The scores by half of life, all predictions, and the best, middle and worst unit."""
        truth, predicted = self._joined("truth"), self._joined("remaining")
        ends = np.array([0, truth.max()])
        scatter = Curves(
            "predicted_against_true",
            Message("Predicted against true remaining life"),
            Message("True remaining cycles"),
            Message("Predicted"),
            (
                Series(truth, predicted, Message("rows"), points=True),
                Series(ends, ends, Message("no error")),
            ),
        )
        ranked = sorted(self.predictions, key=lambda one: _rms(one.remaining - one.truth))
        return [
            self.detail(),
            scatter,
            *(_course(ranked[i]) for i in spread(len(ranked), _PLOTTED_UNITS)),
        ]


@dataclass(frozen=True, eq=False, kw_only=True)
class LifeEvaluation(Evaluation):
    """An `Evaluation` whose results are `LifeResult` objects."""

    results: tuple[LifeResult, ...]  # type: ignore[assignment]

    @property
    def protocol(self) -> Message:
        if self.split == "paper":
            return Message(
                "The paper's protocol: the first 70% of each unit's rows train, the next 15% "
                "validate and the last 15% are scored. No unit is held out."
            )
        return super().protocol

    @property
    def legend(self) -> Message:
        return Message(
            "Errors and widths are in cycles, over all rows whose remaining life is known. The "
            "RMSE's interval is counted in units. The baseline is the mean life minus the age. "
            "Coverage is that of the 90% interval. Effective accuracy is 100% less the largest "
            "error as a share of its unit's life. Training and testing are timed for one fold."
        )

    def table(self) -> Table:
        columns = (
            Message("method"),
            Message("RMSE"),
            Message("95% interval"),
            Message("baseline RMSE"),
            Message("RMSE at last rows"),
            Message("MAE"),
            Message("R²"),
            Message("effective accuracy %"),
            Message("coverage %"),
            Message("mean width"),
            Message("units"),
            Message("train s"),
            Message("test s"),
        )
        rows = tuple(
            (
                s["method"],
                s["rmse"],
                s["rmse_low"] and f"{s['rmse_low']:.6g}-{s['rmse_high']:.6g}",
                *(s[name] for name in ("baseline_rmse", "rmse_last", "mae", "r2")),
                percent(s["effective_accuracy"]),
                percent(s["interval_coverage"]),
                s["interval_width"],
                s["n_units"],
                s["train_s"] if s["trained"] else None,
                s["test_s"],
            )
            for s in (result.to_row() for result in self.results)
        )
        return Table("results", self.protocol, columns, rows)

    def save_predictions(self, path: str | PathLike[str]) -> None:
        """Write a CSV sheet with a row for each method, repeat and row scored."""
        rows = [
            {"method": result.method, **row, "simulated": self.simulated}
            for result in self.results
            for forecast in result.predictions
            for row in forecast.to_rows()
        ]
        write_sheet(Path(path), rows)


def _mean(values: Array) -> float:
    return float(values.mean()) if len(values) else np.nan


def _rms(errors: Array) -> float:
    return _mean(errors**2) ** 0.5


def _rms_interval(errors: Array, groups: Array) -> Sequence[float]:
    """The 95% bootstrap interval, over units and to three digits."""
    names, group = np.unique(groups, return_inverse=True)
    if len(names) < 3:
        return np.nan, np.nan
    drawn = np.random.default_rng(0).integers(len(names), size=(500, len(names)))
    squares, counts = (np.bincount(group, x)[drawn].sum(axis=1) for x in (errors**2, None))
    return [float(f"{end:.3g}") for end in np.quantile(np.sqrt(squares / counts), [0.025, 0.975])]


def _course(one: Forecast) -> Curves:
    lines = (
        (one.truth, Message("true")),
        (one.remaining, Message("remaining life")),
        (one.low, Message("low end")),
        (one.high, Message("high end")),
    )
    return Curves(
        "course",
        Message("Unit {unit}", unit=one.unit),
        Message("Cycle"),
        Message("Remaining cycles"),
        tuple(Series(one.cycles, y, label, points=len(y) == 1) for y, label in lines),
    )
