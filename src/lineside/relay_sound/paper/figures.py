"""The paper's Tables 3 to 6, with its values beside ours."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from lineside.message import Message
from lineside.workflow.evaluation import Evaluation, Result
from lineside.workflow.table import Cell, Table, percent

# Accuracy, recall and F1 in per cent.
COMPARISON = {
    "paper": (96.3, 95.4, 95.7),
    "res-fd-cnn": (92.3, 92.3, 90.1),
    "gru": (82.7, 82.7, 82.5),
    "mobilenet": (92.1, 92.1, 91.8),
    "vit": (97.2, 97.2, 96.9),
    "ast": (96.9, 96.9, 96.9),
}
ABLATION = {
    "swin-mfcc": (91.5, 91.1, 90.8),
    "swin-cwt": (91.4, 90.5, 90.7),
    "swin": (93.9, 93.7, 93.5),
    "i-swin-mfcc": (94.9, 94.9, 94.5),
    "i-swin-cwt": (87.5, 86.6, 86.8),
    "paper": COMPARISON["paper"],
}
# Millions of parameters, GFLOPs, seconds an epoch and milliseconds an image, on an NVIDIA L20.
_COSTS = {
    "paper": (37.4, 4.9, 14.0, 1.25),
    "swin": (28.0, 4.7, 10.0, 1.02),
    "vit": (86.0, 17.5, 34.0, 2.88),
    "ast": (86.0, 17.5, 37.0, 2.94),
    "res-fd-cnn": (21.8, None, None, None),
    "gru": (1.2, None, None, None),
    "mobilenet": (3.5, None, None, None),
}
_STABILITY = (96.18, 95.38, 95.55), (0.14, 0.11, 0.19)


def score_table(evaluation: Evaluation, published: Mapping[str, Sequence[float | None]]) -> Table:
    """Table 3 or Table 6, for the methods in `published`."""
    rows = [_beside(name, theirs, _scores(evaluation[name])) for name, theirs in published.items()]
    return Table("scores", evaluation.protocol, _score_columns(Message("method")), tuple(rows))


def cost_table(evaluation: Evaluation) -> Table:
    """Table 4, with the parameter counts of Table 3."""
    columns = (
        Message("method"),
        Message("paper's parameters M"),
        Message("parameters M"),
        Message("paper's GFLOPs"),
        Message("GFLOPs"),
        Message("paper's epoch s"),
        Message("epoch s"),
        Message("paper's ms a click"),
        Message("ms a click"),
    )
    rows = []
    for name, theirs in _COSTS.items():
        result = evaluation[name]
        ours = [*result.costs.values(), 1000 * result.test_s / result.n_scored]
        rows.append(_beside(name, theirs, ours))
    return Table("costs", Message("Size and time"), columns, tuple(rows))


def stability_table(evaluation: Evaluation) -> Table:
    """Table 5: each repeat of ``paper``, then their mean and standard deviation."""
    result = evaluation["paper"]
    runs = [
        _scores(replace(result, predictions=[p for p in result.predictions if p.repeat == repeat]))
        for repeat in range(evaluation.repeats)
    ]
    rows = [_beside(str(number), [None] * 3, run) for number, run in enumerate(runs, 1)]
    spread = np.array(runs, float)
    rows.append(_beside("mean", _STABILITY[0], spread.mean(axis=0).tolist()))
    rows.append(_beside("sd", _STABILITY[1], spread.std(axis=0, ddof=1).tolist()))
    return Table("stability", evaluation.protocol, _score_columns(Message("run")), tuple(rows))


def _scores(result: Result) -> list[float | None]:
    macro = result.macro_scores
    return [percent(x) for x in (result.accuracy, macro["macro_recall"], macro["macro_f1"])]


def _beside(name: str, theirs: Sequence[Cell], ours: Sequence[Cell]) -> tuple[Cell, ...]:
    return name, *(cell for pair in zip(theirs, ours, strict=True) for cell in pair)


def _score_columns(first: Message) -> tuple[Message, ...]:
    return (
        first,
        Message("paper's accuracy %"),
        Message("accuracy %"),
        Message("paper's recall %"),
        Message("recall %"),
        Message("paper's F1 %"),
        Message("F1 %"),
    )
