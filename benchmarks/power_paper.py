"""The accuracy tables of docs/power-equipment-paper.md. All the data is simulated."""

from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from harness import print_table

from lineside import power_equipment

CONFIRMED = 50
MEASURES = ["Accuracy", "Precision", "Recall", "F1", "mAP"]
WHAT = {
    "lstm": "Baseline 1: the encoders, not coupled",
    "cnn": "Baseline 2: a plain CNN",
    "paper-photo": "The photo alone",
    "paper-sound": "The sound alone",
}


def figures(values) -> list[str]:
    return [f"{value:.1f}" for value in values]


def scored(data: Path, **how: object) -> float:
    return 100 * power_equipment.evaluate(data, jobs=1, **how).results[0].accuracy


def site_change(work: Path, seed: int) -> list[object]:
    """Confirm one visit each to some units of a new site, and test on its other units."""
    site = work / f"site{seed}"
    manifest = power_equipment.simulate(site, units=32, recordings=1, sites=1, seed=seed)
    rows = pl.read_csv(manifest).sample(fraction=1, shuffle=True, seed=seed)
    rows[:CONFIRMED].write_csv(site / "confirmed.csv")
    rows[CONFIRMED:].write_csv(site / "test.csv")
    old = work / "paper.model"
    new = power_equipment.update(site / "confirmed.csv", model=old, jobs=1)
    before, after = (
        power_equipment.diagnose(site / "test.csv", model=model, jobs=1) for model in (old, new)
    )
    truth = rows[CONFIRMED:]["label"]
    shares = [
        *(
            (truth == pl.Series(f.candidates[0].label for f in one)).mean()
            for one in (before, after)
        ),
        *(pl.Series(f.verdict == "unknown" for f in one).mean() for one in (before, after)),
    ]
    old_sites = scored(work / "survey" / "new.csv", model=new)
    return [seed, *figures([*(100 * share for share in shares), old_sites])]


def main(folder: Path) -> None:
    exhibits = {e.number: e.evidence for e in power_equipment.reproduce(folder, jobs=1).exhibits}
    (work,) = folder.glob("power-equipment-*")

    compared = [*exhibits["Figure 5"][0].rows, *exhibits["Beyond the paper, 1"][0].rows]
    rows = [["", "The paper reports", "over 97", "", "", "", 93.1]]
    rows += [[f"`{name}`", WHAT.get(name, ""), *figures(own)] for name, *own, _ in compared]
    print_table(["`--method`", "Is", *MEASURES], rows, name="power-paper-methods")

    ours, published = (table.rows for table in exhibits["Table 1"])
    rows = [
        [f"`{name}`", theirs[1], *figures(own)]
        for (name, *own, _), theirs in zip(ours, published, strict=True)
    ]
    header = ["`--method`", "The paper's accuracy", *MEASURES]
    print_table(header, rows, name="power-paper-distorted")

    rows = [
        [verb, count, *figures(own)]
        for verb, (_, count, *own) in zip(
            ("`diagnose`", "`stream`"), exhibits["Eqs. 26 to 28"][0].rows, strict=True
        )
    ]
    header = ["Judged by", "Early warnings", "Mean notice, weeks"]
    header += ["Healthy units' visits warned of, %", "Called faults, %"]
    print_table(header, rows, name="power-paper-stream")

    small = scored(
        power_equipment.simulate(work / "small"), method="paper", split="paper", repeats=3
    )
    unseen = exhibits["Beyond the paper, 2"][0].rows[0][1]
    rows = [
        ["The 800 pairs", "480 pairs of 48 other units at the same sites", f"{unseen:.1f}"],
        [
            "What `simulate` writes by default: 144 pairs",
            "`--split paper`, three seeds",
            f"{small:.1f}",
        ],
    ]
    print_table(["Data", "Tested on", "Accuracy of `paper`"], rows, name="power-paper-sets")

    header = ["New site", "Right before", "Right after", "`unknown` before", "`unknown` after"]
    rows = [site_change(work, seed) for seed in (1, 2, 3)]
    print_table([*header, "Old sites right after"], rows, name="power-paper-sites")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
