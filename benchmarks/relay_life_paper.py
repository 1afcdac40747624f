"""The accuracy tables of docs/relay-life-paper.md. All the relays are simulated."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import print_table

from lineside import relay_life
from lineside.relay_life.paper.figures import TABLE_4, TABLE_5
from lineside.relay_life.paper.reproduction import shuffled_accuracy
from lineside.relay_life.paper.settings import PaperSettings
from lineside.relay_life.waveforms.options import RelayLifeSimulateOptions
from lineside.relay_life.waveforms.simulator import life_table

PUBLISHED = 1 - TABLE_5["paper"].max_error_rate


def reproduced(folder: Path) -> None:
    """The paper's Tables 4 and 5, and the same networks on unseen relays."""
    exhibits = {e.number: e.evidence[0] for e in relay_life.reproduce(folder, jobs=1).exhibits}
    measures = (*exhibits["Table 4"].rows, *exhibits["Table 5"].rows)
    accuracy = {(name, whose): f"{share:.1f}" for name, whose, *_, share, _ in measures}
    rows = [
        [cell for m in pair for cell in (f"`{m}`", accuracy[m, "paper"], accuracy[m, "ours"])]
        for pair in zip(TABLE_5, TABLE_4, strict=True)
    ]
    print_table(2 * ["`--method`", "Paper", "Ours"], rows, name="life-paper-one-relay")

    table = exhibits["Beyond the paper, 2"]
    results = [dict(zip(map(str, table.columns), row, strict=True)) for row in table.rows]
    rows = [
        [
            f"`{one['method']}`",
            hundreds(one["RMSE"]),
            "-".join(map(hundreds, one["95% interval"].split("-"))),
            f"{one['coverage %']:.0f}",
        ]
        for one in results
    ]
    rows.insert(1, ["Mean life minus age", hundreds(results[0]["baseline RMSE"]), "", ""])
    header = ["`--method`", "RMSE", "Interval", "Coverage of the 90% interval, %"]
    print_table(header, rows, name="life-paper-unseen")


def hundreds(operations: float | str) -> str:
    return f"{round(float(operations), -2):,.0f}"


def one_at_a_time(folder: Path) -> None:
    """The CNN-BiLSTM on twelve relays, each on its own."""
    relays = life_table(RelayLifeSimulateOptions(units=12, loads=1, every=100)).drop("load_a")
    in_time, shuffled = [], []
    for table in relays.partition_by("unit"):
        table.drop("mode", "rul").write_csv(path := folder / "relay.csv")
        (result,) = relay_life.evaluate(path, method="paper", split="paper", jobs=1).results
        in_time.append(result.scores["effective_accuracy"])
        shuffled.append(shuffled_accuracy(table, PaperSettings(), seed=0))
    rows = [
        [
            title,
            *(f"{100 * share:.1f}" for share in np.quantile(scores, [0, 0.5, 1])),
            f"{sum(score >= PUBLISHED for score in scores)} of {len(scores)}",
        ]
        for title, scores in (("In time, as in the paper", in_time), ("At random", shuffled))
    ]
    header = ["Rows dealt 70/15/15", "Worst", "Median", "Best", "Reach 96.3%"]
    print_table(header, rows, name="life-paper-twelve-relays")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        reproduced(Path(scratch))
        one_at_a_time(Path(scratch))
