"""The paper's tables and figures, from our evaluations, with its values beside ours."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from lineside.evidence import Curves, Series
from lineside.message import Message
from lineside.relay_life.result import LifeEvaluation
from lineside.relay_life.waveforms import physics
from lineside.relay_life.waveforms.options import RelayLifeSimulateOptions
from lineside.relay_life.waveforms.wear import LOADS_A
from lineside.workflow.reproduction import Exhibit
from lineside.workflow.table import Table


class Published(NamedTuple):
    """A column of the paper's Table 4 or 5. Effective accuracy is 1 less the error rate."""

    rmse: float
    mae: float
    r2: float
    max_error_rate: float
    train_s: float


TABLE_4 = {
    "rnn-all": Published(20966.12, 2698.24, 0.833, 0.199, 225.7),
    "lstm-all": Published(20296.63, 1795.82, 0.887, 0.118, 212.8),
    "bilstm-all": Published(19874.25, 1045.73, 0.932, 0.075, 240.5),
    "cnn-bilstm-all": Published(18831.17, 711.71, 0.991, 0.051, 154.6),
}
TABLE_5 = {
    "rnn": Published(20395.95, 1820.79, 0.92, 0.145, 72.4),
    "lstm": Published(19248.89, 1129.14, 0.963, 0.088, 62.7),
    "bilstm": Published(19068.53, 817.34, 0.979, 0.067, 70.6),
    "paper": Published(18807.37, 657.28, 0.994, 0.037, 42.8),
}


def conditions(options: RelayLifeSimulateOptions) -> Exhibit:
    """Table 3."""
    rows = (
        ("coil voltage (V DC)", 110, round(physics.COIL_V)),
        ("load voltage (V DC)", 24, round(physics.LOAD_V)),
        ("load current (A)", 10, round(LOADS_A[0])),
        ("time to 95% of the current (ms)", 1, round(3000 * physics.LOAD_TAU)),
        ("sample rate (Hz)", 200_000, options.sample_rate),
    )
    title = Message("The conditions")
    columns = (Message("item"), Message("paper"), Message("ours"))
    return Exhibit("Table 3", title, (Table("conditions", title, columns, rows),))


def without_selection(evaluation: LifeEvaluation) -> list[Exhibit]:
    """Figure 11 and Table 4."""
    title = Message("The networks without selection")
    return [
        Exhibit("Figure 11", title, (_predictions(evaluation),)),
        Exhibit("Table 4", title, (_measures(evaluation, TABLE_4),)),
    ]


def with_selection(evaluation: LifeEvaluation) -> list[Exhibit]:
    """Figures 9, 10, 12 and 13, and Table 5."""
    title, of_errors = Message("The networks with selection"), Message("The error rates")
    forecasts = {result.method: result.predictions[0] for result in evaluation.results}
    rates = tuple(
        Series(one.cycles, (one.remaining - one.truth) / one.life, Message("{name}", name=name))
        for name, one in forecasts.items()
    )
    errors = Curves("error_rates", of_errors, Message("cycle"), Message("error / life"), rates)
    kept = Message(
        "The paper screens out bounce, arc and overtravel time, and keeps release voltage, contact "
        "resistance and pick-up time, whose importances add up to 0.824."
    )
    selection = evaluation["paper"].history[:1]
    return [
        Exhibit("Figures 9 and 10", Message("Correlation and importance"), selection, kept),
        Exhibit("Figure 12", title, (_predictions(evaluation),)),
        Exhibit("Table 5", title, (_measures(evaluation, TABLE_5),)),
        Exhibit("Figure 13", of_errors, (errors,)),
    ]


def protocols(evaluation: LifeEvaluation, shuffled: float) -> Exhibit:
    """What the paper's measure gives under its split, beside answers that need no network."""
    result = next(result for result in evaluation.results if result.method == "paper")
    one = result.predictions[0]

    def always(share_of_life: float) -> float:
        return float(1 - np.abs(share_of_life - one.truth / one.life).max())

    accuracies = {
        "the paper's figure": 1 - TABLE_5["paper"].max_error_rate,
        "CNN-BiLSTM, the paper's split": result.scores["effective_accuracy"],
        "always the lowest training label, 30% of life": always(0.3),
        "always 7.5% of life": always(0.075),
        "CNN-BiLSTM, rows dealt at random": shuffled,
    }
    title = Message("What the paper's split can show")
    columns = (Message("prediction"), Message("effective accuracy %"))
    rows = tuple((name, 100 * share) for name, share in accuracies.items())
    note = Message(
        "Training sees labels from 100% to 30% of life, and the test asks for 15% to 0%. The score "
        "shows how a network happens to extrapolate to wear that it never saw. And the labels give "
        "the life away: the first label less the cycles since then is never wrong."
    )
    return Exhibit("Beyond the paper, 1", title, (Table("protocols", title, columns, rows),), note)


def _predictions(evaluation: LifeEvaluation) -> Curves:
    first = evaluation.results[0].predictions[0]
    series = [Series(first.cycles, first.truth, Message("true"))]
    series += [
        Series(first.cycles, result.predictions[0].remaining, Message("{name}", name=result.method))
        for result in evaluation.results
    ]
    title = Message("Predictions over the last 15% of life")
    return Curves(
        "predictions", title, Message("cycle"), Message("remaining cycles"), tuple(series)
    )


def _measures(evaluation: LifeEvaluation, published: Mapping[str, Published]) -> Table:
    columns = (
        Message("method"),
        Message("from"),
        Message("RMSE"),
        Message("MAE"),
        Message("R²"),
        Message("largest error rate"),
        Message("effective accuracy %"),
        Message("train s"),
    )
    rows = []
    for result in evaluation.results:
        scores = {name: result.scores[name] for name in Published._fields[:-1]}
        ours = Published(**scores, train_s=result.train_s)
        for origin, row in ("ours", ours), ("paper", published[result.method]):
            accuracy = 100 * (1 - row.max_error_rate)
            rows.append((result.method, origin, *row[:-1], accuracy, row.train_s))
    return Table("measures", evaluation.protocol, columns, tuple(rows))
