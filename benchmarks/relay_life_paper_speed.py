"""The default life method against the CNN-BiLSTM: training time, and error on unseen relays."""

import tempfile
from pathlib import Path

from harness import print_machine, print_table
from threadpoolctl import threadpool_limits

from lineside import relay_life
from lineside.relay_life.paper.reproduction import REDUCED, fleet


def main() -> None:
    print_machine()
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        path = Path(folder) / "relays.csv"
        fleet(REDUCED, seed=1).drop("mode", "rul").write_csv(path)
        # Once briefly, so that neither is charged for importing its libraries.
        both = {"method": ["default", "paper"], "jobs": 1}
        relay_life.evaluate(path, method_settings={"epochs": 1}, **both)
        results = relay_life.evaluate(path, **both).results
    print(f"Simulated: {REDUCED.trained} relays to train on, {REDUCED.tested} others to test on.\n")
    rows = [
        [
            f"`{one.method}`",
            f"{one.train_s:.2f}",
            f"{results[1].train_s / one.train_s:.1f}x",
            f"{one.rmse:,.0f}",
        ]
        for one in results
    ]
    header = ["`--method`", "Training, s", "Faster than `paper`", "RMSE, operations"]
    print_table(header, rows, name="life-paper-speed")


if __name__ == "__main__":
    main()
