"""The accuracy tables of docs/power-equipment-paper.md. All the data is simulated.

Name a folder to keep the work in, and an interrupted run goes on from where it was.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from harness import print_table

from lineside import power_equipment, write_evaluation
from lineside.workflow.table import Table

CONFIRMED = 50


def show(heading: str, table: Table) -> None:
    print(f"{heading}: {table.title}\n")
    print_table(list(map(str, table.columns)), table.text_rows())


def accuracy(data: Path, model: object) -> str:
    return f"{100 * power_equipment.evaluate(data, model=model, jobs=1).results[0].accuracy:.1f}"


def site_change(work: Path, seed: int) -> list[object]:
    """Confirm one visit each to some units of a new site, and test on its other units."""
    site = work / f"site{seed}"
    manifest = power_equipment.simulate(
        site, units=32, recordings=1, sites=1, seed=seed, force=True
    )
    rows = pl.read_csv(manifest).sample(fraction=1, shuffle=True, seed=seed)
    rows[:CONFIRMED].write_csv(site / "confirmed.csv")
    rows[CONFIRMED:].write_csv(site / "test.csv")
    old = work / "paper.model"
    new = power_equipment.update(site / "confirmed.csv", model=old, jobs=1)
    tested = accuracy(site / "test.csv", old), accuracy(site / "test.csv", new)
    return [seed, *tested, accuracy(work / "survey" / "new.csv", new)]


def main(folder: Path) -> None:
    reproduced = power_equipment.reproduce(folder, jobs=1)
    write_evaluation(reproduced, folder / "report.html")
    for exhibit in reproduced.exhibits:
        if isinstance(table := exhibit.evidence[0], Table):
            show(exhibit.number, table)
    (work,) = folder.glob("power-equipment-*")
    rows = [site_change(work, seed) for seed in (1, 2, 3)]
    print_table(["New site's seed", "Before, %", "After, %", "Old sites after, %"], rows)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch))
