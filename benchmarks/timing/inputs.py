"""Simulated inputs of each size, and how right the answers about them are."""

import zlib
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from peers import read_rows

from lineside.io.output import write_sheet
from lineside.relay_life.waveforms.options import FEATURES
from timing.subjects import Subject

SIZES = "small", "usual", "tenfold"


def verbs_of(subject: Subject) -> Any:
    return import_module(f"lineside.{subject.asset.replace('-', '_')}")


def simulator_options(subject: Subject, size: str, *, training: bool = False) -> dict[str, Any]:
    options = dict(subject.training if training and subject.training else subject.usual)
    name, usual = next(iter(options.items()))
    small = -(-usual // 3) if training else 1
    return options | {name: {"small": small, "usual": usual, "tenfold": 10 * usual}[size]}


def simulated(
    subject: Subject, folder: Path, size: str, *, training: bool = False, take: int = 0
) -> Path:
    """A manifest. Each has a seed of its own, so that no cache has met its data.

    A small input to diagnose is one file. No paper is given a reference, which it would not use.
    """
    place = folder / f"{size}-{'training' if training else take}"
    manifest = place / "manifest.csv"
    if not (place / "done").exists():
        seed = zlib.crc32(place.name.encode()) % 10**6
        options = simulator_options(subject, size, training=training)
        verbs_of(subject).simulate(place, seed=seed, force=True, **options)
        rows = pl.read_csv(manifest, infer_schema=False)
        if subject.labels:
            rows = rows.filter(pl.col("label").is_in(subject.labels))
        if subject.method == "paper":
            rows = rows.drop("reference", strict=False)
        (rows.tail(1) if size == "small" and not training else rows).write_csv(manifest)
        (place / "done").touch()
    return manifest


def joined(path: Path, **splits: list[dict[str, str]]) -> Path:
    """One manifest, whose `split` column has the names of `splits`."""
    write_sheet(path, [row | {"split": name} for name, rows in splits.items() for row in rows])
    return path


def truth(manifest: Path) -> list[Any]:
    """Each case's label or remaining life, or each operation's features."""
    rows = read_rows(manifest)
    if "label" in rows[0]:
        return [row["label"] for row in rows]
    if "truth" in rows[0]:
        return pl.read_csv(manifest.with_name("truth.csv"))[list(FEATURES)].to_numpy().tolist()
    table = pl.concat(pl.read_csv(row.get("consist", row["file"])) for row in rows)
    if "label" in table:
        return table["label"].to_list()
    last = table.unique("unit", keep="last", maintain_order=True)
    return last["rul" if "rul" in table else "cycle"].to_list()


def answers(findings: list[Any]) -> list[Any]:
    """Findings in the form that a peer gives. As in the papers, the choice is forced."""
    if findings[0].asset == "relay-life":
        return [[one.remaining] for one in findings]
    return [one.label or next((label for label, _ in one.candidates), None) for one in findings]


def score(said: Any, manifest: Path) -> str:
    """The share of labels that are right, the RMS error of lives, or the mean error of features."""
    true = truth(manifest)
    if isinstance(true[0], list):
        return f"{np.nanmean(np.abs(np.array(said, float) / true - 1)):.1%} off"
    if isinstance(true[0], str):
        return f"{np.mean(np.array(said) == np.array(true)):.0%}"
    return f"RMSE {np.sqrt(np.mean((np.array(said, float)[:, 0] - true) ** 2)):,.0f}"
