"""Tables that list recordings, and the paths in their cells."""

import re
import unicodedata
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import Literal

from lineside.errors import InputError
from lineside.io import tables
from lineside.io.files import exists
from lineside.io.values import SHEET_ERROR
from lineside.message import Message

_OTHER_NAMES_FOR_FILE = ("filename", "file_name", "path", "file_path", "文件", "文件名")
FILE_COLUMNS = ("file", "photo", "sound", *_OTHER_NAMES_FOR_FILE)


def role_of(path: Path) -> Literal["manifest", "results", "other"]:
    """Whether a file lists recordings, is a sheet of lineside's findings, or neither."""
    if path.suffix.lower() not in tables.SUFFIXES:
        return "other"
    try:
        table = tables.peek_table(path, expect=[*FILE_COLUMNS, "verdict"])
    except InputError:
        return "other"
    if "source" in table.columns and "verdict" in table.columns:
        return "results"
    columns = [name for name in FILE_COLUMNS if name in table.columns]
    cells = [row.cells[name] for row in table.rows for name in columns if row.cells[name]]
    # A logger may call a channel "sound", or open its header with "File"; it lists numbers.
    n_numbers = sum(bool(re.fullmatch(r"[\d\s.,;:/+eETZ-]+", cell)) for cell in cells)
    return "manifest" if columns and n_numbers <= len(cells) / 2 else "other"


def columns_of(table: tables.Table, row: tables.Row, numeric: Collection[str]) -> dict[str, str]:
    """A row's filled cells, with numbers and the time in their standard spelling."""
    if row.error:
        raise row.error
    cells = {name: cell for name, cell in row.cells.items() if cell}
    if not any(name in cells for name in FILE_COLUMNS):
        message = Message("Line {line} names no file. Fill it in or remove the row.", line=row.line)
        raise InputError("bad_row", message, table.source)
    check_identity(table, row)
    for name in cells:
        if name in numeric:
            cells[name] = repr(table.number(row, name)).removesuffix(".0")
        elif name == "time" and (time := table.time(row, name)):
            cells[name] = time.isoformat()
    return cells


def check_identity(table: tables.Table, row: tables.Row) -> None:
    """Refuse a failed formula where it would pass for the name of a label or a unit."""
    for name in ("label", "unit", "group", "site"):
        if re.fullmatch(SHEET_ERROR, text := row.cells.get(name, "")):
            problem = Message("'{text}' is a formula's error. Correct or clear it.", text=text)
            raise table.bad_cell(row.line, name, problem)


def main_file(row: tables.Row, folder: Path, suffixes: Collection[str]) -> str:
    """The cell that names a row's input: of a photo and a sound, the first that can be read."""
    cells = [cell.partition("\n")[0] for cell in filter(None, map(row.cells.get, FILE_COLUMNS))]
    usable = (c for c in cells if Path(c).suffix.lower() in suffixes and exists(locate(folder, c)))
    return next(usable, cells[0]) if len(cells) > 1 else "".join(cells)


def shown(cell: str) -> str:
    """A cell's path with forward slashes, or only the file's name if the path is absolute."""
    path = PureWindowsPath(cell)
    return path.name if path.anchor else path.as_posix()


def locate(folder: Path, cell: str) -> Path:
    """The file that a cell names, relative to `folder`, even with backslashes or in other case.

    The path is returned whether or not anything is there.
    """
    path = folder / cell.replace("\\", "/")
    if exists(path):
        return path
    found = folder
    for part in Path(cell.replace("\\", "/")).parts:
        if exists(found / part):
            found /= part
            continue
        try:
            spellings = _spellings(found, found.stat().st_mtime_ns).get(_folded(part), [])
        except (OSError, ValueError):
            return path
        if len(spellings) != 1:
            return path
        found /= spellings[0]
    return found


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


@lru_cache(maxsize=64)
def _spellings(folder: Path, changed_ns: int) -> dict[str, list[str]]:
    """The names in a folder, listed once for all the rows that need them until it changes."""
    names: dict[str, list[str]] = {}
    for path in folder.iterdir():
        names.setdefault(_folded(path.name), []).append(path.name)
    return names
