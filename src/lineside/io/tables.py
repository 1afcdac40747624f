"""Tables as people save them: manifests, readings and lists, in CSV or a workbook."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np

from lineside.errors import InputError
from lineside.io import sheets
from lineside.io.files import MAX_TEXT_BYTES, check_file, empty, read_text, reading
from lineside.io.values import day_orders, decimal_marks, parse_time, readings
from lineside.message import Message
from lineside.recording import Array

__all__ = ["SUFFIXES", "Row", "Table", "normalise", "parse_time", "read_table", "read_text"]

SUFFIXES = frozenset({".csv", ".tsv", ".txt"}) | sheets.SUFFIXES
MAX_ROWS = 2_000_000
_TITLE_ROWS = 100

_Lines: TypeAlias = Iterator[tuple[int, Sequence[str]]]


@dataclass(frozen=True)
class Row:
    """A row's line number, from 1, and its stripped text under each normalised column name."""

    line: int
    cells: Mapping[str, str]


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
            self._marks[column] = decimal_marks(set(self.texts(column))) or self._table_marks
        if len(marks := self._marks[column]) == 1:
            return found[next(iter(marks))]
        if "." in text and self.separator != ";" and not marks:
            return found["."]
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
        if column not in self._orders:
            self._orders[column] = day_orders(self.texts(column))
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
    wanted = {normalise(name) for name in expect}
    with reading(path):
        check_file(path, max_bytes=MAX_TEXT_BYTES)
        best, best_score = None, (0, 0)
        for separator, lines in _layouts(path):
            top = list(islice(lines, _TITLE_ROWS))
            for index, (_, cells) in enumerate(top):
                score = (len(wanted.intersection(map(normalise, cells))), len(cells) > 1)
                if score[0] and score > best_score:
                    best, best_score = (separator, top[index:], lines), score
            if best and not separator:
                break
        if best is None:
            raise _missing(sorted(wanted), path.name)
        separator, top, rest = best
        return _table(path.name, separator, top[0][1], [*top[1:], *islice(rest, MAX_ROWS)])


def _layouts(path: Path) -> Iterator[tuple[str, _Lines]]:
    """The file's rows under each separator, or sheet by sheet."""
    if path.suffix.lower() in sheets.SUFFIXES:
        for sheet in sheets.read_sheets(path):
            yield "", enumerate(sheet.fill_null("").iter_rows(), start=1)
        return
    if not (text := read_text(path)).strip():
        raise empty()
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        yield separator, _numbered(reader)


def _numbered(reader: "csv.Reader") -> _Lines:
    line = 1
    for cells in reader:
        yield line, cells
        line = reader.line_num + 1


def _table(
    source: str, separator: str, header: Sequence[str], lines: list[tuple[int, Sequence[str]]]
) -> Table:
    names = [normalise(cell) for cell in header]
    rows = []
    for line, cells in lines:
        stripped = [cell.strip() for cell in cells] + [""] * (len(names) - len(cells))
        if any(stripped):
            rows.append(Row(line, {n: cell for n, cell in zip(names, stripped, strict=False) if n}))
    return Table(
        source,
        {n: cell.strip() for n, cell in zip(names, header, strict=True) if n},
        rows,
        separator,
    )


def _missing(names: Sequence[str], source: str) -> InputError:
    message = Message(
        "The table has no column named {names}. Add a header row with that name.",
        names=" or ".join(f"'{name}'" for name in names),
    )
    return InputError("missing_column", message, source)
