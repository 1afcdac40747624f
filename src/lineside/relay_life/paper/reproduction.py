"""The steps of ``lineside relay-life reproduce``, on simulated relays."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import polars as pl

from lineside.asset import Case
from lineside.message import Message
from lineside.nets.devices import require_torch
from lineside.relay_life.history import History, Unit
from lineside.relay_life.method import Query
from lineside.relay_life.paper import figures
from lineside.relay_life.paper.method import Paper
from lineside.relay_life.paper.settings import PaperSettings
from lineside.relay_life.result import LifeEvaluation
from lineside.relay_life.waveforms.exhibits import marked, trends
from lineside.relay_life.waveforms.options import FEATURES, FeatureOptions, RelayLifeSimulateOptions
from lineside.relay_life.waveforms.simulator import life_table, record
from lineside.relay_life.waveforms.source import Measured, operations
from lineside.relay_life.waveforms.wear import live
from lineside.workflow.options import Split
from lineside.workflow.reproduction import Exhibit, Reproduction, Workshop, steps_at

_TITLE = (
    "Prediction of Residual Electrical Life in Railway Relays Based on Convolutional Neural "
    "Network Bidirectional Long Short-Term Memory"
)


@dataclass(frozen=True)
class Size:
    """How much is simulated.

    Attributes
    ----------
    every
        Operations between the rows of the paper's one relay.
    trained, tested, fleet_every
        For the test on unseen relays: their numbers, and the operations between their rows.
    settings
        Of the networks.
    """

    every: int
    trained: int
    tested: int
    fleet_every: int
    settings: Mapping[str, Any] = field(default_factory=dict)


FULL = Size(every=10, trained=80, tested=40, fleet_every=1000)
REDUCED = Size(every=100, trained=24, tested=20, fleet_every=1000)


def reproduction(full: bool) -> Reproduction:
    """The plan. The paper does not say how many rows its relay gave."""
    require_torch()
    size = FULL if full else REDUCED
    stated = Message(
        "One relay, recorded once in {every} operations; then {trained} relays to train on and "
        "{tested} others to test on.",
        every=size.every,
        trained=size.trained,
        tested=size.tested,
    )
    steps = {
        "one relay's waveforms and features": _signals,
        "the networks without selection": _without_selection,
        "the networks with selection": _with_selection,
        "unseen relays": _unseen,
    }
    return Reproduction(_TITLE, stated, steps_at(size, steps))


def _relay(size: Size, workshop: Workshop) -> RelayLifeSimulateOptions:
    """The paper's relay wears by erosion, at 10 A."""
    return RelayLifeSimulateOptions(units=1, loads=1, every=size.every, seed=2 * workshop.seed)


def _evaluate(
    size: Size, workshop: Workshop, table: pl.DataFrame, methods: list[str], split: Split
) -> LifeEvaluation:
    path: Path = workshop.folder / f"{split}.csv"
    table.drop("mode", "rul").with_columns(simulated=1).write_csv(path)
    evaluation = workshop.evaluate(path, methods=methods, split=split, settings=size.settings)
    return cast(LifeEvaluation, evaluation)


def _signals(size: Size, workshop: Workshop) -> list[Exhibit]:
    options = _relay(size, workshop)
    recording, _ = record(live(0, options), options)
    case = Case(source=recording.source, data=recording, options=FeatureOptions())
    plots = marked(*next(operations(case, Measured())))
    features = trends(life_table(options).iter_rows(named=True))
    return [
        figures.conditions(options),
        Exhibit("Figure 5", Message("The signals of a make"), (plots["whole"], plots["make"])),
        Exhibit("Figure 6", Message("The signals of a break"), (plots["break"],)),
        Exhibit("Figure 7", Message("The eight features over the relay's life"), features),
    ]


def _without_selection(size: Size, workshop: Workshop) -> list[Exhibit]:
    table = life_table(_relay(size, workshop)).drop("load_a")
    return figures.without_selection(
        _evaluate(size, workshop, table, list(figures.TABLE_4), "paper")
    )


def _with_selection(size: Size, workshop: Workshop) -> list[Exhibit]:
    table = life_table(_relay(size, workshop)).drop("load_a")
    evaluation = _evaluate(size, workshop, table, list(figures.TABLE_5), "paper")
    shuffled = shuffled_accuracy(table, PaperSettings.resolve(size.settings), workshop.seed)
    return [*figures.with_selection(evaluation), figures.protocols(evaluation, shuffled)]


def shuffled_accuracy(table: pl.DataFrame, settings: PaperSettings, seed: int) -> float:
    """The CNN-BiLSTM's effective accuracy on one relay whose rows are dealt 70/15/15 at random."""
    cycles, remaining = (table[name].cast(float).to_numpy() for name in ("cycle", "rul"))
    history = History(cycles, table.select(FEATURES).to_numpy(), FEATURES)
    whole = Unit("relay", "relay", history, remaining)
    draws = np.random.default_rng(seed).permutation(len(table)) / len(table)
    training, validation, test = (
        replace(whole, remaining=np.where((low <= draws) & (draws < high), remaining, np.nan))
        for low, high in ((0, 0.7), (0.7, 0.85), (0.85, 1))
    )
    method = Paper(settings, seed)
    method.fit_units([training], [validation])
    ((predicted, _, _),) = method.forecast([Query(history, test.labelled())])
    return float(1 - np.abs(predicted - remaining[test.labelled()]).max() / whole.life)


def fleet(size: Size, seed: int) -> pl.DataFrame:
    """Relays with four fault modes and three loads, with a ``split`` column."""
    units = size.trained + size.tested
    table = life_table(RelayLifeSimulateOptions(units=units, every=size.fleet_every, seed=seed))
    tested = table["unit"].unique(maintain_order=True)[size.trained :].to_list()
    side = pl.when(pl.col("unit").is_in(tested)).then(pl.lit("test")).otherwise(pl.lit("train"))
    return table.with_columns(split=side)


def _unseen(size: Size, workshop: Workshop) -> list[Exhibit]:
    methods = ["default", *figures.TABLE_5, *figures.TABLE_4]
    table = fleet(size, 2 * workshop.seed + 1)
    title = Message("All methods on relays that training never saw")
    note = Message("The relays have four fault modes and three loads.")
    scores = _evaluate(size, workshop, table, methods, "manifest").table()
    return [Exhibit("Beyond the paper, 2", title, (scores,), note)]
