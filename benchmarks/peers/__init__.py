"""The scripts that a competent user would write in place of lineside, from the best libraries.

Each module has `diagnose(rows, learnt)`, which gives one answer for each case, and `train(rows)`
if it learns. They keep no evidence and check no input.
"""

import csv
from pathlib import Path

FILE_COLUMNS = "file", "photo", "sound", "section", "reference", "layout", "wheels", "consist"


def read_rows(sheet: Path | str) -> list[dict[str, str]]:
    """A manifest's rows, with paths that hold anywhere."""
    folder = Path(sheet).absolute().parent
    with Path(sheet).open(encoding="utf-8-sig") as file:
        return [
            row | {name: str(folder / row[name]) for name in FILE_COLUMNS if name in row}
            for row in csv.DictReader(file)
        ]


def majority(labels) -> str:
    labels = list(labels)
    return max(sorted(set(labels)), key=labels.count)
