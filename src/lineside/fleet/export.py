"""Reviewed findings as training data: a manifest for each asset, beside the files that it names."""

from collections import defaultdict
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import sqlalchemy as sa

from lineside.fleet.blobs import has_blob, read_blob
from lineside.fleet.schema import Words, findings, inputs, key_of, reviews
from lineside.io.output import protect, write_sheet, writing
from lineside.message import Message
from lineside.workflow import codec

MANIFEST = "manifest.csv"
# A manifest labels whole files, so the labels of axles and rows stand in a sheet of their own.
PARTS = "parts.csv"


class Exported(NamedTuple):
    """The sheets written, how many findings they hold, and each finding left out with why."""

    manifests: list[Path]
    n_findings: int
    left_out: list[tuple[int, Message]]


def export(
    connection: sa.Connection, folder: Path, asset: str | None, simulated: bool, force: bool
) -> Exported:
    """Write the real, or the `simulated`, reviewed findings into a sub-folder for each asset."""
    query = (
        sa.select(*findings.c["id", "item", "side", "record"], *reviews.c["label", "note", "fault"])
        .add_columns(*inputs.c["asset", "checksum", "options", "files"])
        .join_from(reviews, findings)
        .join(inputs, inputs.c.id == reviews.c.input_id)
        .where(findings.c.current, findings.c.simulated == simulated)
    )
    if asset:
        query = query.where(inputs.c.asset == sa.literal(asset, Words))
    sheets: dict[Path, list[dict[str, Any]]] = defaultdict(list)
    copies: dict[Path, str] = {}
    left_out = []
    for row in connection.execute(query.order_by(reviews.c.finding_id)).all():
        files = row.files.values()
        if "file" not in row.files or not all(has_blob(connection, f["checksum"]) for f in files):
            why = Message("Its files were gone when it was reviewed. Diagnose and review it again.")
            left_out.append((row.id, why))
            continue
        names = {role: _name(row, role) for role in row.files}
        copies |= {folder / row.asset / names[r]: row.files[r]["checksum"] for r in names}
        names.pop("other_half", None)
        sheets[folder / row.asset / (MANIFEST if row.item is None else PARTS)].append(
            _line(row, names)
        )
    for path in sheets:
        protect(path, force)
    for path, checksum in copies.items():
        with writing(path) as draft, draft.open("wb") as file:
            file.writelines(read_blob(connection, checksum))
    for path, lines in sheets.items():
        write_sheet(path, lines)
    return Exported(list(sheets), sum(map(len, sheets.values())), left_out)


def _name(row: Any, role: str) -> str:
    """A file keeps its name, in a folder that the halves of one record share."""
    file = row.files[role]
    content = row.checksum if role in ("file", "other_half") else file["checksum"]
    return f"files/{key_of(content)[:16]}/{PureWindowsPath(file['path']).name}"


def _line(row: Any, names: dict[str, str]) -> dict[str, Any]:
    finding = codec.unpack(row.record)
    said = {
        "label": row.label,
        "unit": finding.unit,
        "site": finding.site,
        "time": finding.time and finding.time.isoformat(),
        "note": row.note,
    }
    line = {"file": names["file"]} | said | row.options | names
    if row.item is not None:
        verdict = "fault" if row.fault else "no_fault"
        line = {"source": line.pop("file"), "item": row.item, "side": row.side} | line
        line |= {"verdict": verdict}
    return line | ({"simulated": 1} if finding.simulated else {})
