"""The paper's tables and figures, with its values beside ours."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import takewhile
from statistics import fmean

import numpy as np
import polars as pl
from sklearn.decomposition import PCA

from lineside.evidence import Curves, Series
from lineside.finding import Finding
from lineside.message import Message
from lineside.workflow.evaluation import Evaluation, Result
from lineside.workflow.reproduction import Exhibit
from lineside.workflow.table import Table, percent

COMPARED = ("paper", "lstm", "cnn")
# Table 1: accuracy, precision, recall, F1 and mAP, in %.
_DISTORTED = {
    "paper": (87.1, 83.3, 90.1, 89.7, 91.6),
    "lstm": (73.3, 78.1, 69.3, 69.9, 76.3),
    "cnn": (49.3, 47.7, 51.0, 49.1, 44.2),
}


def scores(evaluation: Evaluation) -> Table:
    """The paper's five measures (Eqs. 30 to 33) for each method."""
    columns = (
        Message("method"),
        Message("accuracy %"),
        Message("precision %"),
        Message("recall %"),
        Message("F1 %"),
        Message("mAP %"),
        Message("train s"),
    )
    rows = tuple(
        (r.method, *map(percent, (r.accuracy, *r.macro_scores.values())), round(r.train_s, 1))
        for r in evaluation.results
    )
    return Table("scores", evaluation.protocol, columns, rows)


def comparison(evaluation: Evaluation) -> list[Exhibit]:
    """Figures 4 to 7, from the methods in `COMPARED`."""
    paper = evaluation["paper"]
    return [
        Exhibit(
            "Figure 4",
            Message("The confusion matrix"),
            (paper.confusion_table(), paper.class_table()),
            Message("In the paper, over 97% of defects are named rightly."),
        ),
        Exhibit(
            "Figure 5",
            Message("The method against the LSTM and CNN baselines"),
            (scores(evaluation),),
            Message(
                "In the paper, accuracy is 12.1% and 33.7% above the baselines', and mAP is 93.1% "
                "against the CNN's 61.1%. The same units are in training and test, so no figure "
                "here says anything about a new one."
            ),
        ),
        Exhibit(
            "Figure 6",
            Message("Convergence"),
            tuple(_together(evaluation, index) for index in range(len(paper.history))),
            Message(
                "The paper plots mAP, which nears its last value in 30 of 200 iterations. These "
                "curves are of training batches, some of which have an input left out."
            ),
        ),
        Exhibit("Figure 7", Message("The features of each state"), (_components(paper),)),
    ]


def distortion(evaluation: Evaluation, level: float) -> Exhibit:
    """Table 1."""
    ours = scores(evaluation)
    rows = tuple((name, *values) for name, values in _DISTORTED.items())
    theirs = Table("published", Message("In the paper"), ours.columns[:-1], rows)
    note = Message(
        "Training and test data are spoilt at level {level:g}; the paper gives none. Its first F1 "
        "does not follow from its precision and recall.",
        level=level,
    )
    return Exhibit("Table 1", Message("Under distortion"), (ours, theirs), note)


def early_warning(
    manifest: pl.DataFrame, alone: Iterable[Finding], in_order: Iterable[Finding]
) -> Exhibit:
    """How much notice a stream gives, against the same model judging each visit on its own."""
    labels = {(unit, time): label for unit, time, label in manifest["unit", "time", "label"].rows()}
    ways = {"each visit alone": _by_unit(alone), "stream": _by_unit(in_order)}
    rows = []
    for name, units in ways.items():
        notice, healthy = [], []
        for unit, findings in units.items():
            early = [f for f in findings if labels[unit, f.to_dict()["time"]] == "healthy"]
            if len(early) < len(findings):
                notice.append(len(list(takewhile(_flagged, reversed(early)))))
            else:
                healthy += findings
        rows.append(
            (
                name,
                sum(f.reason == "early_warning" for own in units.values() for f in own),
                fmean(notice),
                percent(fmean(f.reason == "early_warning" for f in healthy)),
                percent(fmean(f.verdict == "fault" for f in healthy)),
            )
        )
    columns = (
        Message("judged as"),
        Message("early warnings"),
        Message("weeks of notice"),
        Message("healthy units' visits warned of %"),
        Message("healthy units' visits called faults %"),
    )
    title = Message("Early warning, as defects grow from week to week")
    note = Message(
        "Notice is the mean unbroken run of warnings and faults before a defect is large enough "
        "to be confirmed. The plot shows the unit with the most warnings."
    )
    stream = ways["stream"]
    unit = max(stream, key=lambda one: sum(f.reason == "early_warning" for f in stream[one]))
    weeks = np.arange(1, len(stream[unit]) + 1)
    series = tuple(
        Series(weeks, np.array([f.severity for f in units[unit]]), Message("{name}", name=name))
        for name, units in ways.items()
    )
    axes = Message("Week"), Message("Severity")
    plot = Curves("stream", Message("{unit}", unit=unit), *axes, series)
    return Exhibit(
        "Eqs. 26 to 28", title, (Table("warning", title, columns, tuple(rows)), plot), note
    )


def _flagged(finding: Finding) -> bool:
    return finding.verdict == "fault" or finding.reason == "early_warning"


def _by_unit(findings: Iterable[Finding]) -> dict[str | None, list[Finding]]:
    units = defaultdict(list)
    for finding in findings:
        units[finding.unit].append(finding.without_bulk())
    return units


def _together(evaluation: Evaluation, index: int) -> Curves:
    """One of the training curves, of every method."""
    each = {r.method: c for r in evaluation.results if isinstance(c := r.history[index], Curves)}
    series = (replace(c.series[0], label=Message("{name}", name=name)) for name, c in each.items())
    return replace(each["paper"], series=tuple(series))


def _components(result: Result) -> Curves:
    """The first principal component of the photos' features, against that of the sounds'."""
    photos, sounds = np.split(np.concatenate(list(result.points.values())), 2, axis=1)
    x, y = (PCA(1).fit_transform(part)[:, 0] for part in (photos, sounds))
    labels = np.repeat(list(result.points), [len(own) for own in result.points.values()])
    series = tuple(
        Series(x[labels == label], y[labels == label], Message("{label}", label=label), points=True)
        for label in result.points
    )
    axes = Message("Principal component of the photo"), Message("Principal component of the sound")
    return Curves("components", Message("The first stage's features"), *axes, series)
