"""From the files, folders and manifests that a user names to a flat list of recordings."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from lineside.errors import InputError
from lineside.io import tables
from lineside.io.files import not_found
from lineside.io.recordings import SUFFIXES


@dataclass(frozen=True)
class Entry:
    """One input."""

    path: Path
    source: str
    columns: Mapping[str, str] = field(default_factory=dict)
    manifest: Path | None = None
    folder_label: str | None = None
    error: InputError | None = None


def find_inputs(
    inputs: Iterable[str | PathLike[str]],
    *,
    suffixes: Collection[str] = SUFFIXES,
    numeric: Collection[str] = (),
) -> list[Entry]:
    """List what `inputs` stand for, in their order."""
    entries = []
    for path in map(Path, inputs):
        if path.is_dir():
            for file in sorted(path.rglob("*")):
                if file.suffix.lower() in suffixes:
                    parts = file.relative_to(path).parts
                    label = parts[0] if len(parts) > 1 else None
                    entries.append(Entry(file, "/".join(parts), folder_label=label))
        elif not path.exists():
            entries.append(Entry(path, path.name, error=not_found()))
        elif path.suffix.lower() in tables.SUFFIXES:
            for row in tables.read_table(path, expect=["file"]).rows:
                cells = {name: cell for name, cell in row.cells.items() if cell}
                entries.append(Entry(path.parent / cells["file"], cells["file"], cells, path))
        else:
            entries.append(Entry(path, path.name))
    return entries
