"""One method's predictions, and the scores, tables and plots that follow from them."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean, stdev
from typing import Any, NamedTuple

import numpy as np

from lineside.asset import Case
from lineside.evidence import Curves, Evidence, Measurement, Series, json_number
from lineside.finding import Assessment
from lineside.learn.metrics import ClassScore, average_precision, class_scores, share, unit_interval
from lineside.message import Message
from lineside.recording import Array
from lineside.workflow.table import Cell, Table, percent


class Cost(Measurement):
    """An item of a method's history, such as its size, that gets a column in the results."""


class Prediction(NamedTuple):
    """A case or segment, the `unit` that it counts towards, and the label `chosen` when forced."""

    case: Case
    segment: int | None
    unit: str
    repeat: int
    fold: int
    assessment: Assessment
    chosen: str | None

    @property
    def right(self) -> bool:
        """Whether the forced choice is the true label."""
        return self.chosen == self.case.label

    def to_row(self) -> dict[str, Any]:
        """The prediction as one row of a sheet."""
        return {
            "repeat": self.repeat + 1,
            "fold": self.fold + 1,
            "source": self.case.source,
            "item": self.case.item,
            "segment": self.segment,
            "unit": self.case.unit,
            "group": self.case.group,
            "simulated": self.case.simulated,
            "label": self.case.label,
            "predicted": self.chosen,
            "verdict": self.assessment.verdict,
            "reason": self.assessment.reason,
            "severity": json_number(self.assessment.severity),
        } | {f"p_{label}": json_number(p) for label, p in sorted(self.assessment.candidates)}


@dataclass(frozen=True, eq=False, kw_only=True)
class Result:
    """How one method did. Rates are shares from 0 to 1; counts are summed over the repeats.

    Attributes
    ----------
    method, concrete_method
        The name that was asked for, and the method's own: ``default`` is only an alias.
    trained
        Whether the method was fitted in this run.
    prepare_s
        Seconds to read and prepare all the data once. Several methods may have shared them.
    train_s, test_s
        Mean seconds for one fold, after that.
    history
        How the first fold's training went, such as the curve of a search.
    """

    method: str
    concrete_method: str
    settings: Mapping[str, Any]
    trained: bool
    prepare_s: float
    train_s: float
    test_s: float
    healthy: str | None
    predictions: Sequence[Prediction] = field(repr=False)
    history: tuple[Evidence, ...] = field(default=(), repr=False)
    points: Mapping[str, Array] = field(default_factory=dict, repr=False)

    @property
    def costs(self) -> dict[str, float | None]:
        """The value of each `Cost` in `history`."""
        return {item.name: item.value for item in self.history if isinstance(item, Cost)}

    @property
    def errors(self) -> int:
        """The number of wrong forced choices."""
        return sum(not prediction.right for prediction in self.predictions)

    @property
    def accuracy(self) -> float:
        """The share of forced choices that are right, whatever the verdict."""
        return fmean(prediction.right for prediction in self.predictions)

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval of `accuracy`, counted in units."""
        return unit_interval(self.accuracy, (p.unit for p in self.predictions))

    @property
    def accuracies(self) -> list[float]:
        """The accuracy of each repeat."""
        repeats = defaultdict(list)
        for prediction in self.predictions:
            repeats[prediction.repeat].append(prediction.right)
        return [fmean(flags) for flags in repeats.values()]

    @property
    def accuracy_std(self) -> float | None:
        """The standard deviation of `accuracies`, if there are several."""
        return stdev(each) if len(each := self.accuracies) > 1 else None

    @property
    def baseline(self) -> float:
        """The accuracy of always naming the commonest label."""
        return max(Counter(p.case.label for p in self.predictions).values()) / len(self.predictions)

    @property
    def abstention_rate(self) -> float | None:
        """The share of verdicts that are ``unknown`` or ``cannot_assess``."""
        return share(p.assessment.verdict in ("unknown", "cannot_assess") for p in self.predictions)

    @property
    def missed_fault_rate(self) -> float | None:
        """The share of faulty cases called ``no_fault``."""
        faulty = (p for p in self.predictions if p.case.label != self.healthy)
        return share(p.assessment.verdict == "no_fault" for p in faulty) if self.healthy else None

    @property
    def false_alarm_rate(self) -> float | None:
        """The share of healthy cases called ``fault``."""
        healthy = (p for p in self.predictions if p.case.label == self.healthy)
        return share(p.assessment.verdict == "fault" for p in healthy)

    @property
    def scored(self) -> str:
        """What was scored: ``cases`` or ``segments``."""
        return "segments" if any(p.segment for p in self.predictions) else "cases"

    @property
    def n_scored(self) -> int:
        """The cases or segments scored in one repeat."""
        return sum(prediction.repeat == 0 for prediction in self.predictions)

    @cached_property
    def classes(self) -> list[ClassScore]:
        """Precision, recall and F1 of each label."""
        return class_scores(
            [str(p.case.label) for p in self.predictions],
            [p.chosen for p in self.predictions],
            [p.unit for p in self.predictions],
        )

    @cached_property
    def average_precisions(self) -> list[float]:
        """For each of `classes`, the area under its precision-recall curve."""
        given = [dict(p.assessment.candidates) for p in self.predictions]
        return [
            average_precision(
                [p.case.label == score.label for p in self.predictions],
                [one.get(score.label, 0.0) for one in given],
            )
            for score in self.classes
        ]

    @property
    def macro_scores(self) -> dict[str, float]:
        """Precision, recall, F1 and average precision, each as its mean over the labels."""
        return {
            "macro_precision": fmean(score.precision or 0 for score in self.classes),
            "macro_recall": fmean(score.recall or 0 for score in self.classes),
            "macro_f1": fmean(score.f1 or 0 for score in self.classes),
            "mean_average_precision": fmean(self.average_precisions),
        }

    @cached_property
    def confusion(self) -> tuple[list[str], list[list[int]]]:
        """The labels, and the count of each true one (row) given as each (column)."""
        counts = Counter((p.case.label, p.chosen) for p in self.predictions)
        labels = [score.label for score in self.classes]
        labels += sorted({chosen for _, chosen in counts if chosen} - set(labels))
        return labels, [[counts[truth, chosen] for chosen in labels] for truth in labels]

    def confusion_table(self) -> Table:
        """The confusion matrix, with a last column for cases that got no label at all."""
        labels, counts = self.confusion
        columns = [Message("true \\ predicted"), *(Message("{label}", label=x) for x in labels)]
        rows: list[tuple[Cell, ...]] = [
            (score.label, *row, score.n_samples - sum(row))
            for score, row in zip(self.classes, counts, strict=False)
        ]
        if any(row[-1] for row in rows):
            columns.append(Message("not assessed"))
        title = Message("Confusion matrix of {method}", method=self.method)
        cells = tuple(row[: len(columns)] for row in rows)
        return Table("confusion", title, tuple(columns), cells, shaded=True)

    def class_table(self) -> Table:
        """The figures of each label."""
        columns = (
            Message("label"),
            Message("units"),
            Message("scored"),
            Message("precision %"),
            Message("recall %"),
            Message("F1 %"),
            Message("average precision %"),
        )
        rows = tuple(
            (s.label, s.n_units, s.n_samples, *map(percent, (s.precision, s.recall, s.f1, area)))
            for s, area in zip(self.classes, self.average_precisions, strict=True)
        )
        rows += (("mean", None, None, *map(percent, self.macro_scores.values())),)
        return Table(
            "classes", Message("Each label by {method}", method=self.method), columns, rows
        )

    @cached_property
    def embedding(self) -> Curves | None:
        """The method's features of training and test data alike, in two dimensions."""
        if not self.points:
            return None
        flat, projected = _flattened(np.concatenate(list(self.points.values())))
        ends = np.cumsum([len(points) for points in self.points.values()])
        series = tuple(
            Series(own[:, 0], own[:, 1], Message("{label}", label=label), points=True)
            for label, own in zip(self.points, np.split(flat, ends[:-1]), strict=True)
        )
        title = Message("Features of {method}, training and test data alike", method=self.method)
        x, y = (
            Message("t-SNE {n}", n=n) if projected else Message("Feature {n}", n=n) for n in (1, 2)
        )
        return Curves("embedding", title, x, y, series)

    def detail(self) -> Table:
        """The table to show when this is the only result."""
        return self.confusion_table()

    def exhibits(self) -> list[Evidence]:
        """The tables and plots of a report."""
        plots = [self.embedding] if self.embedding else []
        return [self.confusion_table(), self.class_table(), *plots]

    def summary(self) -> dict[str, Any]:
        """The scores as plain JSON values, which do not change from one run to the next."""
        low, high = self.interval
        rates = {
            "accuracy": self.accuracy,
            "accuracy_low": low,
            "accuracy_high": high,
            "accuracy_std": self.accuracy_std,
            "baseline": self.baseline,
            "abstention_rate": self.abstention_rate,
            "missed_fault_rate": self.missed_fault_rate,
            "false_alarm_rate": self.false_alarm_rate,
            **self.macro_scores,
        }
        return {
            "method": self.method,
            "concrete_method": self.concrete_method,
            **{name: json_number(rate) for name, rate in rates.items()},
            "scored": self.scored,
            "n_scored": self.n_scored,
            "n_units": len({prediction.unit for prediction in self.predictions}),
            "trained": self.trained,
        }

    def to_row(self) -> dict[str, Any]:
        """The scores and times as one row of a sheet."""
        times = {"prepare_s": self.prepare_s, "train_s": self.train_s, "test_s": self.test_s}
        return self.summary() | {name: json_number(x) for name, x in (times | self.costs).items()}

    def to_dict(self) -> dict[str, Any]:
        """The result as JSON values, without its predictions."""
        labels, counts = self.confusion
        return self.to_row() | {
            "accuracies": [json_number(accuracy) for accuracy in self.accuracies],
            "classes": [score._asdict() for score in self.classes],
            "confusion": {"labels": labels, "counts": counts},
            "settings": dict(self.settings),
        }


def _flattened(points: Array) -> tuple[Array, bool]:
    """Points in two dimensions, and whether t-SNE was needed to get them there."""
    varying = points[:, np.ptp(points, axis=0) > 0]
    if varying.shape[1] <= 2 or len(points) < 5:
        return np.pad(varying, ((0, 0), (0, 2)))[:, :2], False
    from sklearn.manifold import TSNE

    scaled = (varying - varying.mean(axis=0)) / varying.std(axis=0)
    search = TSNE(perplexity=min(30, (len(points) - 1) / 3), max_iter=500, random_state=0)
    return search.fit_transform(scaled), True
