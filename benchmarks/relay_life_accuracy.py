"""How well the default predicts remaining life on unseen units, and whether its intervals hold."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from harness import data_folder, print_table
from peers import relay_life as peer

from lineside import relay_life
from lineside.relay_life.waveforms.options import FEATURES, RelayLifeSimulateOptions
from lineside.relay_life.waveforms.simulator import life_table

CAP = 125


def write_turbofans(folder):
    """C-MAPSS FD001 as two tables with a header and a `rul` column."""
    source = data_folder() / "life/cmapss_fd001"
    names = ["unit", "cycle", *(f"x{number}" for number in range(1, 25))]
    for part, left in ("train", np.zeros(100)), ("test", np.loadtxt(source / "RUL_FD001.txt")):
        table = pl.DataFrame(np.loadtxt(source / f"{part}_FD001.txt"), names)
        table = table.with_columns(pl.col("unit", "cycle").cast(int))
        rul = pl.col("cycle").max().over("unit") - pl.col("cycle") + left[table["unit"] - 1]
        table.with_columns(rul=rul).write_csv(folder / f"{part}.csv")
    return folder / "train.csv", folder / "test.csv"


def write_relays(path, *, switching=False, every=2000, **options):
    """Simulated relays. With `switching`, each row is measured in one of six test regimes."""
    table = life_table(RelayLifeSimulateOptions(every=every, **options)).drop("mode")
    if switching:
        regime = np.random.default_rng(options["seed"]).integers(6, size=len(table))
        gains = np.random.default_rng(0).uniform(0.6, 1.6, (len(FEATURES), 6))
        scaled = (pl.col(name) * gain[regime] for name, gain in zip(FEATURES, gains, strict=True))
        table = table.with_columns(*scaled, supply_v=20 + 4 * (regime % 3), heated=regime // 3)
    table.write_csv(path)
    return path


def row(title, evaluation, *, keep=slice(None), repeat=None):
    """The scores over the rows to `keep` of each unit, in one `repeat` or in all."""
    (result,) = evaluation.results
    arrays = "cycles", "truth", "remaining", "low", "high", "baseline"
    chosen = [
        replace(one, **{name: getattr(one, name)[keep] for name in arrays})
        for one in result.predictions
        if repeat in (None, one.repeat)
    ]
    s, halves = replace(result, predictions=chosen).scores, ("", "_early", "_late")
    digits = 2 if s["rmse"] < 10 else 1 if s["rmse"] < 1000 else 0
    return [
        title,
        *(f"{s[name]:,.{digits}f}" for name in ("rmse", "baseline_rmse")),
        " / ".join(f"{100 * s['interval_coverage' + half]:.0f}" for half in halves),
        " / ".join(f"{s['interval_width' + half]:,.0f}" for half in halves),
    ]


def with_models(folder):
    def scored(path, **options):
        return relay_life.evaluate(data_folder() / "life" / path, jobs=1, **options)

    batteries = scored("hust_battery/cycles.csv", repeats=3)
    cracks = scored("virkler_crack/paths.csv", cycle_column="kilocycles")
    relays = scored("soredd_relay_deciles/deciles.csv", cycle_column="approx_cycle", repeats=10)
    training, test = write_turbofans(folder)
    model = relay_life.train(training, max_remaining=CAP, jobs=1)
    turbofans = relay_life.evaluate(test, model=model)
    rows = [
        ["**Real**", "", "", "", ""],
        row("52 batteries (HUST), the default split", batteries, repeat=0),
        row("The same, 3 splits", batteries),
        row("68 cracks (Virkler)", cracks),
        row("13 relays (SOReDD), each row alone, 10 splits", relays),
        ["**Simulated**", "", "", "", ""],
        row("C-MAPSS FD001, cap 125, last rows of the test units", turbofans, keep=slice(-1, None)),
        row("The same, every row", turbofans),
    ]
    for title, n_units, options in (
        ("Relays: one fault mode, one load", 60, {"modes": 1, "loads": 1}),
        ("Four modes, three loads", 60, {}),
        ("The same, in six regimes that switch from row to row", 60, {"switching": True}),
        ("Four modes, three loads, 12 relays to learn from", 12, {}),
    ):
        training = write_relays(folder / "a.csv", units=n_units, seed=1, **options)
        test = write_relays(folder / "b.csv", units=100, seed=2, **options)
        rows.append(row(title, relay_life.evaluate(test, model=relay_life.train(training, jobs=1))))
    header = ["Data", "RMSE", "Baseline", "Coverage, %", "Mean width"]
    print_table(header, rows, name="life-accuracy")


def with_peer(folder, n_fleets=10):
    """Fleets like the speed page's, with each relay in service judged at its last row."""
    scores = []
    for seed in range(n_fleets):
        worn = write_relays(folder / "a.csv", every=1000, units=20, seed=100 + seed)
        used = write_relays(folder / "b.csv", every=1000, units=200, working_pct=100, seed=seed)
        truth = pl.read_csv(used).unique("unit", keep="last", maintain_order=True)["rul"].to_numpy()
        found = relay_life.diagnose(used, model=relay_life.train(worn, jobs=1))
        ours = np.array([[one.remaining, one.remaining_low, one.remaining_high] for one in found])
        theirs = peer.diagnose([{"file": used}], peer.train([{"file": worn}]))
        scores.append(
            [
                [np.sqrt(np.mean((left - truth) ** 2)), np.mean((low <= truth) & (truth <= high))]
                for left, low, high in (ours.T, theirs.T)
            ]
        )
    rmse, coverage = np.transpose(scores)
    rows = [
        [name, f"{own.mean():,.0f}", f"{np.sum(own == rmse.min(axis=0))} of {n_fleets}", f"{c:.0f}"]
        for name, own, c in zip(("`default`", "Peer"), rmse, 100 * coverage.mean(1), strict=True)
    ]
    print_table(["", "Mean RMSE", "The better in", "Coverage, %"], rows, name="life-peer")


def with_limits(folder):
    """Extrapolate from the first part of each path that reaches its limit."""
    rows = []
    for title, file, age, limit in (
        ("GaAs lasers", "gaas_laser/paths.csv", "hours", "current_increase_pct=10"),
        ("Cracks", "virkler_crack/paths.csv", "kilocycles", "crack_mm=25"),
        ("Batteries, with a knee", "hust_battery/cycles.csv", "cycle", "capacity=0.88"),
    ):
        table = pl.read_csv(data_folder() / "life" / file, infer_schema_length=None)
        for share in 0.5, 0.75, 0.9:
            early = table.filter(pl.col(age) <= share * (pl.col(age) + pl.col("rul")))
            early.write_csv(folder / "early.csv")
            left = {str(unit): rul for unit, rul in early.select("unit", "rul").iter_rows()}
            found = relay_life.diagnose(folder / "early.csv", cycle_column=age, limit=limit)
            ends = [[one.remaining_low, one.remaining, one.remaining_high] for one in found]
            ends = np.nan_to_num(np.array(ends, float), nan=np.inf)
            ratios = ends / [[left[one.unit]] for one in found]
            sooner, later = (ratios[:, 0] > 1).sum(), (ratios[:, 2] < 1).sum()
            medians = " / ".join(f"{ratio:.2f}" for ratio in np.median(ratios, axis=0))
            counts = len(found) - sooner - later, sooner, later
            rows.append([title if share == 0.5 else "", f"{share:.0%}", *counts, medians])
    header = ["Data", "Life seen", "Inside", "Sooner", "Later", "Low end / `remaining` / high end"]
    print_table(header, rows, name="life-limits")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        with_models(Path(scratch))
        with_peer(Path(scratch))
        with_limits(Path(scratch))
