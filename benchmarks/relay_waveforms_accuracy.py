"""How closely `relay-life features` measures simulated relays, and counts real key presses."""

import logging

import numpy as np
import polars as pl
from harness import data_folder, print_table

from lineside import Recording
from lineside.relay_life import features
from lineside.relay_life.waveforms.options import FEATURES, RelayLifeSimulateOptions
from lineside.relay_life.waveforms.simulator import record
from lineside.relay_life.waveforms.wear import live

NOISES_PCT = (0, 0.2, 0.5, 1, 2)


def percent(right: np.ndarray) -> str:
    return f"{100 * right.mean():.1f}".removesuffix(".0")


def within(noise_pct: float) -> tuple[list[str], list[str]]:
    """For each feature, the share of operations within its tolerance, and the largest error."""
    options = RelayLifeSimulateOptions(
        units=20, operations=25, noise_pct=noise_pct, seed=7, loads=4
    )
    measured, truths = [], []
    for number in range(options.units):
        recording, truth = record(live(number, options), options)
        measured.append(features(recording))
        truths += truth
    ours, true = pl.concat(measured), pl.DataFrame(truths)
    shares = [percent((ours["status"] == true["status"]).to_numpy())]
    worst = [""]
    ours, true = (table.filter(true["status"] == "ok") for table in (ours, true))
    for name in FEATURES:
        error = np.abs((ours[name] - true[name]).to_numpy())
        size = true[name].to_numpy()
        if name.endswith("_ms"):
            samples = error * options.sample_rate / 1000
            shares.append(percent((samples <= 2) | (error <= 0.01 * size)))
            worst.append(f"{np.nanmax(samples):.1f} samples")
        else:
            shares.append(percent(error <= 0.03 * size))
            worst.append(f"{np.nanmax(error / size):.1%}")
    return shares, worst


def simulated() -> None:
    results = {noise: within(noise) for noise in NOISES_PCT}
    columns = [*(shares for shares, _ in results.values()), results[0.2][1]]
    header = ["Noise", *(f"{noise:g}%" for noise in NOISES_PCT), "Largest error at 0.2%"]
    rows = [
        list(row) for row in zip((f"`{n}`" for n in ("status", *FEATURES)), *columns, strict=True)
    ]
    print_table(header, rows, name="waveforms-accuracy")


def key_presses() -> None:
    folder = data_folder() / "life" / "keyswitch_bounce"
    captures, edges = (pl.read_csv(folder / name) for name in ("captures.csv", "edges.csv"))
    rows = []
    for title, closed_v, open_v in ("0 V when closed", 0, 5), ("5 V when closed", 5, 0):
        counts = []
        for capture in captures.iter_rows(named=True):
            own = edges.filter(capture=capture["capture"])
            closed = np.repeat(own["closed"], np.diff(own["sample"], append=capture["samples"]))
            volts = np.where(closed, closed_v, open_v)
            table = features(Recording(volts, capture["sample_rate_hz"]))
            counts.append((table["status"] != "cannot_assess").sum())
        exact = f"{(captures['presses'] == pl.Series(counts)).sum()} of {len(captures)}"
        totals = captures["presses"].sum(), captures["raw_closures"].sum()
        rows.append([title, *totals, sum(counts), exact])
    header = ["Signal", "Presses", "Closures", "Operations counted", "Captures counted rightly"]
    print_table(header, rows, name="waveforms-key-presses")


if __name__ == "__main__":
    logging.disable(logging.WARNING)  # each capture's polarity is announced
    simulated()
    key_presses()
