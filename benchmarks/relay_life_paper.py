"""The CNN-BiLSTM under the paper's split, on twelve simulated relays taken one at a time."""

import tempfile
from pathlib import Path

import numpy as np
from harness import print_table

from lineside import relay_life
from lineside.relay_life.paper.reproduction import shuffled_accuracy
from lineside.relay_life.paper.settings import PaperSettings
from lineside.relay_life.waveforms.options import RelayLifeSimulateOptions
from lineside.relay_life.waveforms.simulator import life_table

PUBLISHED = 0.963


def main() -> None:
    relays = life_table(RelayLifeSimulateOptions(units=12, loads=1, every=100)).drop("load_a")
    in_time, shuffled = [], []
    with tempfile.TemporaryDirectory() as folder:
        for table in relays.partition_by("unit"):
            table.drop("mode", "rul").write_csv(path := Path(folder) / "relay.csv")
            (result,) = relay_life.evaluate(path, method="paper", split="paper", jobs=1).results
            in_time.append(result.scores["effective_accuracy"])
            shuffled.append(shuffled_accuracy(table, PaperSettings(), seed=0))
    rows = [
        [
            title,
            *(f"{share:.1%}" for share in np.quantile(scores, [0, 0.5, 1])),
            f"{sum(score >= PUBLISHED for score in scores)} of {len(scores)}",
        ]
        for title, scores in (("in time, as in the paper", in_time), ("at random", shuffled))
    ]
    print_table(["Rows dealt 70/15/15", "worst", "median", "best", "reach 96.3%"], rows)


if __name__ == "__main__":
    main()
