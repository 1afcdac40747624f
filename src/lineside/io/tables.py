"""Tables as people save them: manifests, readings and lists, in CSV or a workbook."""

import csv
import math
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from itertools import chain, islice, repeat
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np

from lineside.errors import InputError
from lineside.io import sheets
from lineside.io.files import check_channels, check_file, decode, empty, read_text, reading
from lineside.io.values import day_orders, decimal_marks, parse_time, readings
from lineside.message import Message
from lineside.recording import Array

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

_Lines: TypeAlias = Iterator[tuple[int, Sequence[str]]]


@dataclass(frozen=True)
class Row:
    """A row's line number, from 1, and its stripped text under each normalised column name.

    A row with an `error` does not fit the header, so its cells may be in the wrong columns.
    """

    line: int
    cells: Mapping[str, str]
    error: InputError | None = None


@dataclass(frozen=True)
class Table:
    """The rows below a header, without the empty ones.

    Attributes
    ----------
    source
        The file's name.
    columns
        Each normalised column name, with the spelling in the file.
    rows
        Each has a cell, which may be empty, for every column.
    separator
        What stands between cells; empty for a workbook.
    """

    source: str
    columns: Mapping[str, str]
    rows: Sequence[Row]
    separator: str
    _marks: dict[str, set[str]] = field(default_factory=dict, repr=False, compare=False)
    _orders: dict[str, set[bool]] = field(default_factory=dict, repr=False, compare=False)

    def texts(self, column: str) -> list[str]:
        """The cells of `column`."""
        if column not in self.columns:
            raise _missing([column], self.source)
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
        """One cell as a number, or None if it is empty.

        Whether ``1,234`` is about one or about a thousand is settled by the table's other numbers.
        """
        if not (text := row.cells[column]):
            return None
        found = readings(text)
        if not found or not all(map(math.isfinite, found.values())):
            raise self._bad_cell(
                row,
                column,
                Message("'{text}' is not a number. Write digits only, without a unit.", text=text),
            )
        if len(set(found.values())) == 1:
            return found.popitem()[1]
        if column not in self._marks:
            self._marks[column] = decimal_marks({other.cells[column] for other in self.rows})
        marks = self._marks[column] or self._table_marks
        if "." in text and ("," not in marks or (len(marks) == 2 and not self._marks[column])):
            if marks or self.separator != ";":
                return found["."]
        # A workbook's own numbers come with a point and no last zero, whatever its text cells use.
        elif len(marks) == 1 and (self.separator or "," in text or text.endswith("0")):
            return found[next(iter(marks))]
        low, high = sorted(found.values())
        problem = Message(
            "'{text}' could be {low:g} or {high:g}. Write it without a thousands separator, or "
            "with a fourth decimal.",
            text=text,
            low=low,
            high=high,
        )
        raise self._bad_cell(row, column, problem)

    def time(self, row: Row, column: str) -> datetime | None:
        """One cell as a time, or None if it is empty.

        Whether ``01/02/2027`` is in January is settled by the column's other dates.
        """
        if not (text := row.cells[column]):
            return None
        if re.fullmatch(r"[3-5]\d{4}(?:[.,]\d+)?", text):  # A spreadsheet's count of days.
            seconds = round(86_400 * float(text.replace(",", ".")))
            return datetime(1899, 12, 30) + timedelta(seconds=seconds)
        if column not in self._orders:
            self._orders[column] = day_orders(other.cells[column] for other in self.rows)
        orders = self._orders[column]
        try:
            return parse_time(text, day_first=next(iter(orders)) if len(orders) == 1 else None)
        except ValueError as error:
            raise self._bad_cell(row, column, str(error)) from error

    @cached_property
    def _table_marks(self) -> set[str]:
        return decimal_marks({text for row in self.rows for text in row.cells.values()})

    def _bad_cell(self, row: Row, column: str, problem: Message | str) -> InputError:
        message = Message(
            "Line {line}, column '{column}': {problem}",
            line=row.line,
            column=self.columns[column],
            problem=str(problem),
        )
        return InputError("bad_value", message, self.source)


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
        is_book = path.suffix.lower() in sheets.SUFFIXES
        layouts = _sheet_layouts(path, MAX_ROWS) if is_book else _text_layouts(read_text(path))
        return _find_table(path.name, layouts, expect)


def peek_table(path: Path, *, expect: Collection[str]) -> Table:
    """Read only the first rows, as `read_table` would, however large the file is."""
    with reading(path):
        check_file(path)
        if path.suffix.lower() in sheets.SUFFIXES:
            return _find_table(path.name, _sheet_layouts(path, _PEEK_ROWS), expect)
        with path.open("rb") as file:
            head = file.read(_PEEK_BYTES)
        if len(head) == _PEEK_BYTES and b"\0" not in head:  # End on a whole character.
            head = head[: max(head.rfind(b"\n"), head.rfind(b"\r")) + 1]
        return _find_table(path.name, _text_layouts(decode(head)), expect)


def _sheet_layouts(path: Path, n_rows: int) -> Iterator[tuple[str, _Lines]]:
    for sheet in sheets.read_sheets(path, n_rows):
        yield "", enumerate(sheet.fill_null("").iter_rows(), start=1)


def _text_layouts(text: str) -> Iterator[tuple[str, _Lines]]:
    """The rows under each separator that the text may have."""
    if not text.strip():
        raise empty()
    for separator in ",;\t|，；":
        if separator == "," or separator in text:
            yield separator, _numbered(text, separator)
    # Spaces also stand between the words of prose, so they count only in a full rectangle.
    widths = {len(line.split()) for line in text[:_PEEK_BYTES].split("\n")[:-1][:50]} - {0}
    if len(widths) == 1 and not re.search("[,;\t]", text.partition("\n")[0]):
        yield " ", _numbered(text, " ")


def _numbered(text: str, separator: str) -> _Lines:
    lines = (found[0] for found in re.finditer(r".*\n|.+", text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    for cells in reader:
        yield line, cells
        line = reader.line_num + 1


def _find_table(
    source: str, layouts: Iterator[tuple[str, _Lines]], expect: Collection[str]
) -> Table:
    wanted = {normalise(name) for name in expect}
    best, best_score = None, (0, 0)
    for separator, lines in layouts:
        try:
            top = list(islice(lines, _TITLE_ROWS))
        except csv.Error:  # Under the wrong separator, a quote may never close.
            continue
        for index, (_, cells) in enumerate(top):
            check_channels(len(cells))
            names = {normalise(cell) for cell in cells if re.search(r"[^\W\d]", cell)}
            # A title such as "File: March" has the name too, but fewer columns.
            score = (len(wanted & names), min(len(names), 3))
            if score[0] and score > best_score:
                best, best_score = (separator, top[index:], lines), score
        if best and not separator:
            break
    if best is None:
        raise _missing(sorted(wanted), source)
    separator, ((_, header), *top), rest = best
    names_in_order = [normalise(cell) for cell in header]
    columns = {n: cell.strip() for n, cell in zip(names_in_order, header, strict=True) if n}
    rows = list(islice(_rows(source, separator, names_in_order, chain(top, rest)), MAX_ROWS + 1))
    if len(rows) > MAX_ROWS:
        message = Message("The table has more than {limit} rows. Split it.", limit=MAX_ROWS)
        raise InputError("too_large", message)
    return Table(source, columns, rows, separator)


def _rows(source: str, separator: str, names: Sequence[str], lines: _Lines) -> Iterator[Row]:
    width = max(index for index, name in enumerate(names) if name) + 1
    for line, raw in lines:
        cells = [_text_of(cell) for cell in raw]
        is_remark = bool(cells) and cells[0].startswith("# ") and not any(cells[1:])
        is_units = all(re.fullmatch(r"[(\[].*[)\]]|", cell) for cell in cells)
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


def _missing(names: Sequence[str], source: str) -> InputError:
    message = Message(
        "The table has no column named {names}. Add a header row with that name.",
        names=" or ".join(f"'{name}'" for name in names),
    )
    return InputError("missing_column", message, source)
