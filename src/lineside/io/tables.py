"""Tables as people save them: manifests, readings and lists, in CSV or a workbook."""

import csv
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from itertools import chain, islice, repeat
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from lineside.errors import InputError
from lineside.io import sheets
from lineside.io.cells import Cells, missing
from lineside.io.files import (
    check_cells,
    check_channels,
    check_file,
    decode,
    empty,
    read_text,
    reading,
)
from lineside.io.values import parse_time
from lineside.message import Message
from lineside.recording import Array

if TYPE_CHECKING:
    import polars as pl

__all__ = [
    "SUFFIXES",
    "Row",
    "Table",
    "normalise",
    "parse_time",
    "peek_table",
    "read_table",
    "read_text",
]

SUFFIXES = frozenset({".csv", ".tsv", ".txt"}) | sheets.SUFFIXES
MAX_ROWS = 2**20
MAX_TABLE_BYTES = 2**27
_PEEK_ROWS, _PEEK_BYTES = 1000, 2**16
_TITLE_ROWS = 100
_LETTER = re.compile(r"[^\W\d]")
_UNIT = re.compile(r"[(\[].*[)\]]|")

Lines: TypeAlias = Iterator[tuple[int, Sequence[str]]]
# A separator, the rows that it gives, and the text or sheet that they are from.
Layout: TypeAlias = tuple[str, Lines, "str | pl.DataFrame"]


@dataclass(frozen=True)
class Row:
    """A row's line number, from 1, and its stripped text under each normalised column name.

    A row with an `error` does not fit the header, so its cells may be in the wrong columns.
    """

    line: int
    cells: Mapping[str, str]
    error: InputError | None = None


@dataclass(frozen=True)
class Table(Cells):
    """The rows below a header, without the empty ones.

    Each of `rows` has a cell, which may be empty, for every column.
    """

    rows: Sequence[Row]

    def texts(self, column: str) -> list[str]:
        """The cells of `column`."""
        self.require(column)
        if error := next((row.error for row in self.rows if row.error), None):
            raise error
        return [row.cells[column] for row in self.rows]

    def numbers(self, column: str) -> Array:
        """The cells of `column` as numbers, shape ``(n_rows,)``; NaN where a cell is empty."""
        self.texts(column)
        return np.array([self.number(row, column) for row in self.rows], dtype=np.float64)

    def times(self, column: str) -> list[datetime | None]:
        """The cells of `column` as times; None where a cell is empty."""
        self.texts(column)
        return [self.time(row, column) for row in self.rows]

    def number(self, row: Row, column: str) -> float | None:
        """One cell as a number, or None if it is empty."""
        text = row.cells[column]
        return self._number(text, row.line, column) if text else None

    def time(self, row: Row, column: str) -> datetime | None:
        """One cell as a time, or None if it is empty."""
        text = row.cells[column]
        return self._time(text, row.line, column) if text else None

    def _number_spellings(self, column: str) -> set[str]:
        return {row.cells[column] for row in self.rows}

    _time_spellings = _number_spellings


class Header(NamedTuple):
    """A header's separator (empty in a workbook), line number and cells.

    `top` holds the first rows under it, and `rest` gives the others once. `whole` is the text or
    sheet that it stands in.
    """

    separator: str
    line: int
    cells: Sequence[str]
    top: Sequence[tuple[int, Sequence[str]]]
    rest: Lines
    whole: "str | pl.DataFrame"

    @property
    def below(self) -> Lines:
        """The rows under it."""
        return chain(self.top, self.rest)

    @property
    def names(self) -> list[str]:
        """The normalised name of each cell, up to the last that has one."""
        names = [normalise(cell) for cell in self.cells]
        return names[: max(index for index, name in enumerate(names) if name) + 1]

    @property
    def columns(self) -> dict[str, str]:
        """Each normalised name, with the spelling in the file."""
        return {n: cell.strip() for n, cell in zip(self.names, self.cells, strict=False) if n}


@lru_cache(maxsize=4096)
def normalise(name: str) -> str:
    """Spell a column name in lower case with underscores: ``Speed (km/h)`` is ``speed_kmh``."""
    plain = unicodedata.normalize("NFKC", name).casefold().replace("/", "")
    return re.sub(r"[\W_]+", "_", plain).strip("_")


def read_table(path: str | PathLike[str], *, expect: Collection[str]) -> Table:
    """Read a CSV, TSV, text or workbook table.

    Parameters
    ----------
    path
        Any common encoding and separator will do, and a title may stand above the header.
    expect
        Column names by which to know the header: it is the row with the most of them, in the first
        sheet that has any. They need not all be there.

    Raises
    ------
    InputError
        With the reason ``missing_column`` if no row has any of the names.
    """
    path = Path(path)
    with reading(path):
        check_file(path, max_bytes=MAX_TABLE_BYTES)
        return _find_table(path.name, layouts_of(path), expect)


def peek_table(path: Path, *, expect: Collection[str]) -> Table:
    """Read only the first rows, as `read_table` would, however large the file is."""
    with reading(path):
        check_file(path)
        if path.suffix.lower() in sheets.SUFFIXES:
            return _find_table(path.name, layouts_of(path, _PEEK_ROWS), expect)
        with path.open("rb") as file:
            head = file.read(_PEEK_BYTES)
        if len(head) == _PEEK_BYTES and b"\0" not in head:  # End on a whole character.
            head = head[: max(head.rfind(b"\n"), head.rfind(b"\r")) + 1]
        return _find_table(path.name, _text_layouts(decode(head)), expect)


def layouts_of(path: Path, n_sheet_rows: int | None = None) -> Iterator[Layout]:
    """Each way to see a file as rows: under each of a text's separators, or each of its sheets."""
    if path.suffix.lower() not in sheets.SUFFIXES:
        yield from _text_layouts(read_text(path))
        return
    for sheet in sheets.read_sheets(path, n_sheet_rows):
        yield "", enumerate(sheet.fill_null("").iter_rows(), start=1), sheet


def _text_layouts(text: str) -> Iterator[Layout]:
    if not text or text.isspace():
        raise empty()
    for separator in ",;\t|，；":
        if separator == "," or separator in text:
            yield separator, _numbered(text, separator), text
    # Spaces also stand between the words of prose, so they count only in a full rectangle.
    widths = {len(line.split()) for line in text[:_PEEK_BYTES].split("\n", 50)[:-1]} - {0}
    if len(widths) == 1 and not re.search("[,;\t]", text.partition("\n")[0]):
        yield " ", _numbered(text, " "), text


def _numbered(text: str, separator: str) -> Lines:
    def lines() -> Iterator[str]:
        for found in re.finditer(r".*\n|.+", text):
            if len(found[0]) > _PEEK_BYTES:  # Refuse before its cells fill the memory.
                check_channels(found[0].count(separator))
            yield found[0]

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True)
    line = 1
    for cells in reader:
        yield line, cells
        line = reader.line_num + 1


def find_header(layouts: Iterable[Layout], expect: Collection[str]) -> Header:
    """The row with the most of the expected names, under any separator or in the first sheet."""
    wanted = {normalise(name) for name in expect}
    best, best_score = None, (0, 0)
    for separator, lines, whole in layouts:
        try:
            top = list(islice(lines, _TITLE_ROWS))
        except csv.Error:  # Under the wrong separator, a quote may never close.
            continue
        check_channels(max((len(cells) for _, cells in top), default=0))
        words = filter(_LETTER.search, {cell for _, cells in top for cell in cells})
        known = {word for word in words if normalise(word) in wanted}
        for index, (_, cells) in enumerate(top):
            if known.isdisjoint(cells):
                continue
            names = set(map(normalise, filter(_LETTER.search, cells)))
            # A title such as "File: March" has the name too, but fewer columns.
            score = (len(wanted & names), min(len(names), 3))
            if score > best_score:
                best, best_score = (separator, top[index:], lines, whole), score
        if best and not separator:
            break
    if best is None:
        raise missing(sorted(wanted))
    separator, ((line, cells), *top), rest, whole = best
    return Header(separator, line, cells, top, rest, whole)


def _find_table(source: str, layouts: Iterable[Layout], expect: Collection[str]) -> Table:
    header = find_header(layouts, expect)
    n_rows = header.whole.count("\n") if isinstance(header.whole, str) else len(header.whole)
    if n_rows - header.line > MAX_ROWS:
        message = Message("The table has more than {limit} rows. Split it.", limit=MAX_ROWS)
        raise InputError("too_large", message)
    check_cells(n_rows, len(header.names), sheets.MAX_SHEET_CELLS)
    rows = list(rows_of(source, header, header.below))
    return Table(source, header.columns, header.separator, rows)


def rows_of(source: str, header: Header, lines: Lines) -> Iterator[Row]:
    """The rows among `lines`, without remarks, units and repeats of the header."""
    separator, names = header.separator, header.names
    width = len(names)
    for line, raw in lines:
        cells = [_text_of(cell) for cell in raw]
        is_remark = bool(cells) and cells[0].startswith("# ") and not any(cells[1:])
        is_units = all(map(_UNIT.fullmatch, cells))
        if is_units or is_remark or _repeats_header(cells, names):
            continue
        problem = None
        if separator and any(cells[width:]):
            problem = Message(
                "Line {line} has more cells than the header has names. Name every column, and put "
                "quotes around a value that holds '{separator}'.",
                line=line,
                separator=separator,
            )
        if separator and any(_swallows_rows(cell, separator, width) for cell in cells):
            problem = Message(
                "Line {line} opens a quote that runs over the rows below. Close or remove it.",
                line=line,
            )
        named: dict[str, str] = {}
        for name, cell in zip(names, chain(cells, repeat("")), strict=False):
            if name and cell and named.get(name, "") not in ("", cell):
                problem = Message(
                    "Line {line} has two values for '{column}', which heads two columns. Rename or "
                    "remove one.",
                    line=line,
                    column=name,
                )
            if name:
                named[name] = named.get(name) or cell
        yield Row(line, named, InputError("bad_row", problem, source) if problem else None)


def _text_of(cell: str) -> str:
    """Strip a cell of spaces, and of what keeps a spreadsheet from reading it as a formula."""
    text = cell.strip().strip("\u200b\ufeff")
    if text.startswith('="') and text.endswith('"'):
        return text[2:-1]
    return text[1:] if text.startswith(("'=", "'+", "'-", "'@")) else text


def _repeats_header(cells: Sequence[str], names: Sequence[str]) -> bool:
    return all(normalise(cell) == name for cell, name in zip(cells, names, strict=False)) and len(
        cells
    ) >= len(names)


def _swallows_rows(cell: str, separator: str, width: int) -> bool:
    return "\n" in cell and cell.rpartition("\n")[2].count(separator) >= width - 1
