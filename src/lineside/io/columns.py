"""Large tables, read a column at a time. They mean what `read_table` would make of them."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from datetime import datetime, timezone
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np
import polars as pl

from lineside.errors import InputError
from lineside.io.cells import DAY_COUNT, DAY_ZERO, Cells
from lineside.io.files import check_cells, reading
from lineside.io.frames import LINE, are_decimals, as_text, with_decimals
from lineside.io.grid import NOT_FINITE
from lineside.io.tables import Header, find_header, layouts_of
from lineside.io.values import readings
from lineside.message import Message
from lineside.recording import Array

_FIRST_CELLS = 8
_EITHER_MARK = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
# All before the minutes, the minutes, the seconds, and all after them.
_CLOCK = (
    r"^(\d{4}[_.-]?\d\d[_.-]?\d\d[ _T-]?\d\d[_h.-]?|[^:时]*\d[:时])([0-5]\d)"
    r"(?:[:分m_.-]?([0-5]\d(?:[.,]\d+)?)[s秒]?)?((?:[^\d:].*)?)$"
)


@dataclass(frozen=True)
class Times:
    """A column of times.

    Attributes
    ----------
    clock
        As written, ``datetime64[us]`` of shape ``(n_rows,)``; NaT where a cell is empty.
    offset
        How far each is ahead of UTC, ``timedelta64[us]``; NaT where no zone is written.
    """

    clock: Array
    offset: Array

    @property
    def instants(self) -> Array:
        """The times to sort and subtract: in UTC where a zone is written."""
        return np.where(np.isnat(self.offset), self.clock, self.clock - self.offset)

    def at(self, index: int) -> datetime | None:
        """One row's time, with its zone if it has one."""
        time, offset = self.clock[index].item(), self.offset[index].item()
        return time if offset is None else time.replace(tzinfo=timezone(offset))


@dataclass(frozen=True)
class Columns(Cells):
    """The columns below a header, without the empty rows. Each has shape ``(n_rows,)``."""

    _frame: pl.DataFrame
    _header: Header = field(repr=False)

    def __len__(self) -> int:
        return self._frame.height

    @property
    def lines(self) -> Array:
        """Each row's line number, from 1."""
        return self._frame[LINE].to_numpy()

    def categories(self, column: str) -> tuple[list[str], Array]:
        """The distinct texts of `column` in order of appearance, and each row's index into them."""
        cells = self._cells(column)
        cells = cells.fill_null("") if cells.has_nulls() else cells
        distinct = cells.unique(maintain_order=True)
        if len(distinct) in (1, len(cells)):
            return distinct.to_list(), np.arange(len(cells)) * (len(distinct) > 1)
        codes = cells.cast(pl.Enum(distinct)).to_physical()
        return distinct.to_list(), codes.to_numpy().astype(np.intp)

    def holds_numbers(self, column: str) -> bool:
        """Whether most of the filled cells of `column` are numbers."""
        if self._is_read(column):
            return True
        cells = self._cells(column).drop_nulls()
        some = cells.gather_every(len(cells) // 100 + 1)
        some = some.filter(~some.str.contains(NOT_FINITE))
        if some.cast(pl.Float64, strict=False).count() > len(some) / 2:
            return True
        return sum(bool(readings(text)) for text in some) > len(some) / 2

    def numbers(self, column: str, *, text_is_gap: bool = False) -> Array:
        """The cells of `column` as numbers: NaN where one is empty or ``N/A``, and ``inf`` as such.

        Other text is an `InputError` that names the line, or with `text_is_gap` is NaN too.
        """
        if self._is_read(column):
            return self._frame[column].to_numpy(writable=True)
        cells = self._cells(column)
        parsed = cells.cast(pl.Float64, strict=False)
        if parsed.null_count() > cells.null_count():
            parsed = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        elif (
            are_decimals(cells.head(_FIRST_CELLS))
            or cells.cast(pl.Int64, strict=False).count() == parsed.count()
        ):
            return parsed.to_numpy(writable=True)
        values = parsed.to_numpy(writable=True)
        if (doubtful := cells.str.contains(_EITHER_MARK)).any():
            self._scale_thousands(column, values, doubtful.arg_true().to_numpy())
        if parsed.null_count() == cells.null_count():
            return values
        odd = (parsed.is_null() & cells.is_not_null()).arg_true()
        odd = odd.filter(~cells.gather(odd).str.contains(NOT_FINITE))
        for row, line, text in zip(odd, self._frame[LINE].gather(odd), cells[odd], strict=True):
            if not text_is_gap or readings(text):
                values[row] = self._number(text, line, column)
        return values

    def times(self, column: str, *, clock_column: str | None = None) -> Times:
        """The cells of `column` as times, whose time of day may stand in `clock_column`."""
        cells = self._cells(column)
        if clock_column:
            # A workbook gives a date a midnight, and a time of day a date.
            clock = self._cells(clock_column).str.replace(r"^1899-\S+ ", "")
            cells = cells.str.replace(r" 00:00:00$", "") + " " + clock
        hours, seconds = _split_clock(cells)
        first = hours.is_first_distinct() & hours.is_not_null()
        times = []
        for row, hour in zip(first.arg_true(), hours.filter(first), strict=True):
            line = self._frame.item(row, LINE)
            try:
                times.append(self._time(hour, line, column))
            except InputError:  # Quote the cell as it is written.
                self._time(cells[row], line, column)
                raise
            if (times[-1].tzinfo is None) != (times[0].tzinfo is None):
                problem = Message("some times have a zone and some have none. Write all alike.")
                raise self.bad_cell(line, column, problem)
        codes = hours.cast(pl.Enum(hours.filter(first))).to_physical().cast(pl.Int64).fill_null(-1)
        starts = np.array([*(time.replace(tzinfo=None) for time in times), None], "datetime64[us]")
        offsets = np.array([*(time.utcoffset() for time in times), None], "timedelta64[us]")
        extra = np.round(1e6 * seconds.to_numpy()).astype("timedelta64[us]")
        return Times(starts[codes.to_numpy()] + extra, offsets[codes.to_numpy()])

    def _scale_thousands(self, column: str, values: Array, doubtful: Array) -> None:
        """Correct `values` in the `doubtful` rows, where the mark of ``1.234`` parts thousands."""
        cells = self._cells(column)
        either = cells.gather(doubtful)
        # Cells that are spelt alike are read alike, so one of each kind decides for the rest.
        kinds = 2 * either.str.contains(",").to_numpy() + either.str.ends_with("0").to_numpy()
        for kind in np.unique(kinds):
            rows = doubtful[kinds == kind]
            first = int(rows[0])
            if self._number(cells[first], self.lines[first], column) != values[first]:
                values[rows] = np.round(1000 * values[rows])

    def _cells(self, column: str) -> pl.Series:
        return (self._texts if self._is_read(column) else self._frame)[column]

    def _is_read(self, column: str) -> bool:
        """Whether `column` was read as numbers at once."""
        self.require(column)
        return self._frame[column].dtype == pl.Float64

    @cached_property
    def _texts(self) -> pl.DataFrame:
        return as_text(self.source, self._header)

    def _marks_of(self, column: str) -> set[str]:
        return {"."} if self._is_read(column) else super()._marks_of(column)

    def _number_spellings(self, column: str) -> list[str]:
        cells = self._cells(column)
        sure = cells.filter(~cells.str.contains(_EITHER_MARK))
        marked = (sure.filter(sure.str.contains(rf"^[^:]*[{mark}]\d")) for mark in ".,")
        return [text for some in marked for text in some.head(100)]

    def _time_spellings(self, column: str) -> Iterable[str]:
        return self._cells(column).str.replace(r"\d\d?:.*", "").drop_nulls().unique()


def _split_clock(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Each time cut to its hour, which many rows share, and the seconds that were cut off."""
    parts = cells.str.extract_groups(_CLOCK).struct.rename_fields(["hour", "m", "s", "rest"])
    cell = pl.col("cell")
    days, seconds = (
        text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        for text in (pl.when(cell.str.contains(f"^{DAY_COUNT}$")).then(cell), pl.col("s"))
    )
    frame = (
        parts.struct.unnest()
        .with_columns(cell=cells)
        .select(
            hours=pl.when(days.is_not_null())
            .then(pl.lit(DAY_ZERO.isoformat()))
            .otherwise(pl.coalesce(pl.col("hour") + "00" + pl.col("rest"), cell)),
            seconds=pl.coalesce(
                (86_400 * days).round(), 60 * pl.col("m").cast(pl.Float64) + seconds.fill_null(0), 0
            ),
        )
    )
    return frame["hours"], frame["seconds"]


def read_columns(
    path: str | PathLike[str], *, expect: Collection[str], numeric: Callable[[str], bool] = bool
) -> Columns:
    """Read a table of up to 512 MB. `path` and `expect` are as for `read_table`.

    `numeric` says of a normalised name whether its column may be wanted as numbers. It only saves
    time: those of them that hold decimals are slow to get as text, and the others as numbers.

    Raises
    ------
    InputError
        If no row has any of the expected names, or a row does not fit the header.
    """
    path = Path(path)
    with reading(path):
        header = find_header(layouts_of(path), expect)
        if isinstance(header.whole, str):
            check_cells(header.whole.count("\n"), len(header.names) + 2)
        frame = with_decimals(header, numeric)
        frame = as_text(path.name, header) if frame is None else frame
        return Columns(path.name, header.columns, header.separator, frame, header)
