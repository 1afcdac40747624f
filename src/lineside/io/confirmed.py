"""A sheet of findings, whose labels a user has confirmed or corrected, as a manifest's rows."""

from pathlib import Path

from lineside.errors import UsageError
from lineside.io import photos, recordings
from lineside.io.files import exists
from lineside.io.inputs import find_inputs
from lineside.io.manifests import check_identity, locate
from lineside.io.tables import read_table

_COPIED = ("label", "unit", "site", "simulated")


def confirmed_rows(sheet: Path) -> list[dict[str, object]]:
    """A row for each finding that has a label, with its files found from the sheet's folder."""
    suffixes = recordings.SUFFIXES | photos.SUFFIXES
    beside = {
        entry.path.resolve(): entry for entry in find_inputs([sheet.parent], suffixes=suffixes)
    }
    rows: list[dict[str, object]] = []
    table = read_table(sheet, expect=["source", "verdict"])
    for row, source in zip(table.rows, table.texts("source"), strict=True):
        if not row.cells.get("label"):
            continue
        check_identity(table, row)
        path = locate(sheet.parent, source)
        path = path.resolve() if exists(path) else path
        if path not in beside:
            raise UsageError(
                f"{sheet.name} names {source}, which is not in its folder. "
                "Save the sheet in the folder that was diagnosed."
            )
        entry = beside[path]
        described: dict[str, object] = {"sound": entry.sound and entry.sound.resolve()}
        for name, cell in entry.columns.items():
            is_file = name in ("photo", "sound")
            folder = (entry.manifest or sheet).parent
            described[name] = locate(folder, cell).resolve() if is_file else cell
        cells = {name: row.cells[name] for name in _COPIED if row.cells.get(name)}
        rows.append(described | cells | {"file": path})
    if not rows:
        raise UsageError(
            f"No finding in {sheet.name} has a label. Fill in those that are confirmed."
        )
    return rows
