"""The default life method beside a polars and XGBoost script, from files to findings."""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import relay_life_peer as peer
from harness import best_time, print_machine, print_table
from relay_life_accuracy import CAP, write_turbofans

from lineside import relay_life


def timed(work):
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def cold(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return best_time(lambda: subprocess.run(command, capture_output=True, check=True), repeats=2)


def main(folder):
    training, test = write_turbofans(folder)
    model, ours_s = timed(
        lambda: relay_life.train(training, max_remaining=CAP, out=folder / "m", jobs=1)
    )
    boosters, theirs_s = timed(lambda: peer.train(peer.read(training), CAP))
    truth = np.minimum(
        peer.read(test).unique("unit", keep="last", maintain_order=True)["rul"].to_numpy(), CAP
    )
    rows = []
    for name, seconds, diagnose in (
        (
            "lineside",
            ours_s,
            lambda: [
                (one.remaining, one.remaining_low, one.remaining_high)
                for one in relay_life.diagnose(test, model=model, jobs=1)
            ],
        ),
        ("polars and XGBoost", theirs_s, lambda: peer.predict(boosters, peer.read(test))),
    ):
        remaining, low, high = np.transpose(diagnose())
        rmse = np.sqrt(np.mean((np.minimum(remaining, CAP) - truth) ** 2))
        inside = np.mean((low <= truth) & (truth <= high))
        rows.append(
            [name, f"{seconds:.1f}", f"{best_time(diagnose):.3f}", f"{rmse:.2f}", f"{inside:.0%}"]
        )
    print_table(["FD001", "Train s", "Diagnose 100 units s", "RMSE", "Coverage"], rows)
    ours = cold("-m", "lineside", "relay-life", "diagnose", test, "--model", folder / "m", "--json")
    reference = cold("-c", "import scipy.signal")
    print(f"Cold command: {ours:.2f} s; importing scipy.signal: {reference:.2f} s")


if __name__ == "__main__":
    print_machine()
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
