"""How well the default predicts remaining life on unseen units, and whether its intervals hold."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from harness import data_folder, print_table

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


def write_relays(path, *, switching=False, **options):
    """Simulated relays. With `switching`, each row is measured in one of six test regimes."""
    table = life_table(RelayLifeSimulateOptions(every=2000, **options)).drop("mode")
    if switching:
        regime = np.random.default_rng(options["seed"]).integers(6, size=len(table))
        gains = np.random.default_rng(0).uniform(0.6, 1.6, (len(FEATURES), 6))
        scaled = (pl.col(name) * gain[regime] for name, gain in zip(FEATURES, gains, strict=True))
        table = table.with_columns(*scaled, supply_v=20 + 4 * (regime % 3), heated=regime // 3)
    table.write_csv(path)
    return path


def row(title, evaluation):
    s = evaluation.results[0].scores
    halves = ("", "_early", "_late")
    return [
        title,
        *(f"{s[name]:,.{1 if s['rmse'] < 1000 else 0}f}" for name in ("rmse", "baseline_rmse")),
        " / ".join(f"{100 * s['interval_coverage' + half]:.0f}" for half in halves),
        " / ".join(f"{s['interval_width' + half]:,.0f}" for half in halves),
    ]


def with_models(folder):
    life, (training, test) = data_folder() / "life", write_turbofans(folder)
    model = relay_life.train(training, max_remaining=CAP, jobs=1)
    turbofans = relay_life.evaluate(test, model=model)
    print(
        f"FD001, last rows of the test units: RMSE {turbofans.results[0].scores['rmse_last']:.2f}"
    )
    rows = [row("C-MAPSS FD001, every row of the test units", turbofans)]
    for title, path, options in (
        ("52 batteries", "hust_battery/cycles.csv", {"repeats": 3}),
        ("68 cracks", "virkler_crack/paths.csv", {"cycle_column": "kilocycles"}),
        (
            "13 relays",
            "soredd_relay_deciles/deciles.csv",
            {"cycle_column": "approx_cycle", "repeats": 10},
        ),
    ):
        evaluation = relay_life.evaluate(life / path, jobs=1, **options)
        rows.append(row(title, evaluation))
        first = [one for one in evaluation.results[0].predictions if not one.repeat]
        errors = np.concatenate([one.remaining - one.truth for one in first])
        print(f"{title}, first split alone: RMSE {np.sqrt(np.mean(errors**2)):,.1f}")
    for title, n_units, options in (
        ("one fault mode, one load", 60, {"modes": 1, "loads": 1}),
        ("four modes, three loads", 60, {}),
        ("the same, in six regimes that switch from row to row", 60, {"switching": True}),
        ("four modes, three loads, 12 relays to learn from", 12, {}),
    ):
        training = write_relays(folder / "a.csv", units=n_units, seed=1, **options)
        test = write_relays(folder / "b.csv", units=100, seed=2, **options)
        rows.append(row(title, relay_life.evaluate(test, model=relay_life.train(training, jobs=1))))
    print()
    print_table(["Data", "RMSE", "Baseline", "Coverage %, all / early / late", "Mean width"], rows)


def with_limits(folder):
    """Extrapolate from the first half of each path that reaches its limit."""
    rows = []
    for name, file, age, limit in (
        ("gaas_laser", "paths.csv", "hours", "current_increase_pct=10"),
        ("virkler_crack", "paths.csv", "kilocycles", "crack_mm=25"),
        ("hust_battery", "cycles.csv", "cycle", "capacity=0.88"),
    ):
        table = pl.read_csv(data_folder() / "life" / name / file, infer_schema_length=None)
        early = table.filter(pl.col(age) <= pl.col(age).max().over("unit") / 2).drop_nulls("rul")
        early.write_csv(folder / "half.csv")
        truth = {str(unit): rul for unit, rul in early.select("unit", "rul").iter_rows()}
        found = relay_life.diagnose(folder / "half.csv", cycle_column=age, limit=limit)
        sooner = sum(truth[one.unit] < one.remaining_low for one in found)
        later = sum(truth[one.unit] > (one.remaining_high or np.inf) for one in found)
        widths = [((one.remaining_high or np.inf) - one.remaining_low) for one in found]
        rows.append([name, len(found) - sooner - later, sooner, later, f"{np.median(widths):,.0f}"])
    print_table(["Data", "Inside", "Sooner", "Later", "Median width"], rows)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        with_models(Path(scratch))
        with_limits(Path(scratch))
