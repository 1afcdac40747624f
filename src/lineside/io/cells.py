"""What a table's cell means, where its neighbours have to settle it."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from lineside.errors import InputError
from lineside.io.values import day_orders, decimal_marks, parse_time, readings
from lineside.message import Message

# A spreadsheet's count of days.
DAY_COUNT, DAY_ZERO = r"[3-5]\d{4}(?:[.,]\d+)?", datetime(1899, 12, 30)


@dataclass(frozen=True)
class Cells:
    """What a table read by rows and one read by columns share.

    Attributes
    ----------
    source
        The file's name.
    columns
        Each normalised column name, with the spelling in the file.
    separator
        What stands between cells; empty for a workbook.
    """

    source: str
    columns: Mapping[str, str]
    separator: str
    _marks: dict[str, set[str]] = field(default_factory=dict, init=False, repr=False, compare=False)
    _orders: dict[str, set[bool]] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    def require(self, *columns: str) -> None:
        """Refuse a table that lacks any of `columns`."""
        for column in columns:
            if column not in self.columns:
                raise missing([column], self.source)

    def bad_cell(self, line: int, column: str, problem: Message) -> InputError:
        """The error for one cell."""
        message = Message(
            "Line {line}, column '{column}': {problem}",
            line=int(line),
            column=self.columns[column],
            problem=problem,
        )
        return InputError("bad_value", message, self.source)

    def _number_spellings(self, column: str) -> Iterable[str]:
        """Enough cells of `column` to show every decimal mark in it."""
        raise NotImplementedError

    def _time_spellings(self, column: str) -> Iterable[str]:
        """Enough cells of `column` to show every date in it."""
        raise NotImplementedError

    def _marks_of(self, column: str) -> set[str]:
        if column not in self._marks:
            self._marks[column] = decimal_marks(self._number_spellings(column))
        return self._marks[column]

    def _number(self, text: str, line: int, column: str) -> float:
        """Whether ``1,234`` is about one or about a thousand is settled by the other numbers."""
        found = readings(text)
        if not found or not all(map(math.isfinite, found.values())):
            problem = Message(
                "'{text}' is not a number. Write digits only, without a unit.", text=text
            )
            raise self.bad_cell(line, column, problem)
        if len(set(found.values())) == 1:
            return found.popitem()[1]
        own = self._marks_of(column)
        marks = own or set().union(*map(self._marks_of, self.columns))
        if "." in text and ("," not in marks or (len(marks) == 2 and not own)):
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
        raise self.bad_cell(line, column, problem)

    def _time(self, text: str, line: int, column: str) -> datetime:
        """Whether ``01/02/2027`` is in January is settled by the column's other dates."""
        if re.fullmatch(DAY_COUNT, text):
            return DAY_ZERO + timedelta(seconds=round(86_400 * float(text.replace(",", "."))))
        if column not in self._orders:
            self._orders[column] = day_orders(self._time_spellings(column))
        orders = self._orders[column]
        try:
            return parse_time(text, day_first=next(iter(orders)) if len(orders) == 1 else None)
        except ValueError as error:
            raise self.bad_cell(line, column, error.args[0]) from error


def missing(names: Sequence[str], source: str | None = None) -> InputError:
    """The error for a table that has none of `names`."""
    message = Message(
        "The table has no column named {names}. Add a header row with that name.",
        names=" or ".join(f"'{name}'" for name in names),
    )
    return InputError("missing_column", message, source)
