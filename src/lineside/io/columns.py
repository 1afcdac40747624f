"""Large tables, read a column at a time. They mean what `read_table` would make of them."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from datetime import datetime, timezone
from functools import cached_property
from itertools import islice
from os import PathLike
from pathlib import Path

import numpy as np
import polars as pl

from lineside.errors import InputError
from lineside.io.cells import DAY_COUNT, DAY_ZERO, Cells
from lineside.io.files import check_cells, reading
from lineside.io.grid import NOT_FINITE
from lineside.io.tables import Header, find_header, layouts_of, rows_of
from lineside.io.values import decimal_marks, readings
from lineside.message import Message
from lineside.recording import Array

_LINE = "#"  # No normalised name looks like this.
_FIRST_CELLS = 8
# What only the reader of rows takes out of a cell.
_MARKED = "^(?:=\"|'[=+@-])|[\n\u200b\ufeff]"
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
        return self._frame[_LINE].to_numpy()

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
            _are_decimals(cells.head(_FIRST_CELLS))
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
        for row, line, text in zip(odd, self._frame[_LINE].gather(odd), cells[odd], strict=True):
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
            line = self._frame.item(row, _LINE)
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
        return _as_text(self.source, self._header)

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
        frame = _plain(header, numeric)
        frame = _as_text(path.name, header) if frame is None else frame
        return Columns(path.name, header.columns, header.separator, frame, header)


def _plain(header: Header, numeric: Callable[[str], bool]) -> pl.DataFrame | None:
    """The table with its decimals read as numbers, unless anything in it needs tidying."""
    text = header.whole
    names = [name or f"{_LINE}{index}" for index, name in enumerate(header.names)]
    if not isinstance(text, str):
        return None
    check_cells(text.count("\n"), len(names) + 2)
    if not _splits_simply(header) or len(set(names)) < len(names):
        return None
    top = zip(*(cells for _, cells in header.top if len(cells) == len(names)), strict=True)
    decimal = [
        name
        for name, cells in zip(names, top, strict=False)
        if numeric(name) and _are_decimals(cells)
    ]
    try:
        frame = pl.read_csv(
            text.encode(),
            has_header=False,
            skip_lines=header.line,
            separator=header.separator,
            quote_char=None,
            schema={name: pl.Float64 if name in decimal else pl.String for name in names},
        )
    except pl.exceptions.PolarsError:
        return None
    # A row with a number in it is not empty, nor a remark, units or the header again.
    if all(frame[name].has_nulls() for name in decimal):
        return None
    if not text.isascii() or any(sign in text for sign in " \t\v\f'" if sign != header.separator):
        texts = (frame[name] for name in names if name not in decimal)
        if any(cells.str.contains(rf"^\s|\s$|{_MARKED}").any() for cells in texts):
            return None
    return frame.with_row_index(_LINE, offset=header.line + 1)


def _are_decimals(cells: Iterable[str | None]) -> bool:
    """One sure decimal point settles a column. ``1.234`` is none: it may be over a thousand."""
    return any("." in cell and decimal_marks([cell]) == {"."} for cell in filter(None, cells))


def _splits_simply(header: Header) -> bool:
    """Whether each separator below the header of a text ends a cell."""
    text = str(header.whole)
    quoted = text.count("\n", 0, max(text.rfind('"'), 0)) >= header.line
    return header.separator in ",;\t|" and not quoted


def _as_text(source: str, header: Header) -> pl.DataFrame:
    if isinstance(header.whole, str):
        return _tidy(source, header, _from_text(header.whole, header))
    return _tidy(source, header, header.whole.with_row_index(_LINE, offset=1).slice(header.line))


def _from_text(text: str, header: Header) -> pl.DataFrame:
    """The line numbers, then the cells under the header, then those that stand beyond it."""
    separator, width = header.separator, len(header.names)
    names = [f"c{index}" for index in range(width + 2)]
    if _splits_simply(header):
        body = "".join(text.split("\n", header.line)[header.line :])
        frame = pl.read_csv(
            (separator.join(names) + "\n" + body).encode(),
            separator=separator,
            quote_char=None,
            infer_schema=False,
            truncate_ragged_lines=True,
        )
        return frame.with_row_index(_LINE, offset=header.line + 1)
    schema = {_LINE: pl.UInt32} | dict.fromkeys(names, pl.String)
    blocks, padding = [pl.DataFrame(schema=schema)], [""] * len(names)
    below = header.below
    while block := list(islice(below, 20_000)):
        rows = ((line, *cells, *padding)[: len(schema)] for line, cells in block)
        blocks.append(pl.DataFrame(list(zip(*rows, strict=True)), schema, orient="col"))
    return pl.concat(blocks, rechunk=True)


def _tidy(source: str, header: Header, body: pl.DataFrame) -> pl.DataFrame:
    """Name the columns. The few rows that are not plain go through the reader of rows."""
    names, cells = header.names, pl.exclude(_LINE)
    stripped = cells.str.strip_chars()
    body = body.with_columns(pl.when(stripped != "").then(stripped))
    body = body.filter(pl.any_horizontal(cells.is_not_null()))
    places = {name: [pl.nth(i + 1) for i, n in enumerate(names) if n == name] for name in names}
    places.pop("", None)
    lead, (first, *_) = next(iter(places.items()))
    signs = [
        pl.any_horizontal(cells.str.contains(_MARKED)),
        pl.coalesce(cells).str.contains(r"^(?:[(\[]|# )"),
        first.str.to_lowercase().is_in([lead, header.columns[lead].lower()]),
        *(pl.coalesce(same) != other for same in places.values() for other in same[1:]),
    ]
    if header.separator:
        signs += [pl.nth(index).is_not_null() for index in range(len(names) + 1, body.width)]
    odd = body.select(pl.any_horizontal(signs).fill_null(False)).to_series()
    frame = body.select(_LINE, *(pl.coalesce(same).alias(name) for name, same in places.items()))
    if not odd.any():
        return frame
    lines = ((line, rest) for line, *rest in body.filter(odd).fill_null("").iter_rows())
    kept = []
    for row in rows_of(source, header, lines):
        if row.error:
            raise row.error
        kept.append((row.line, *(row.cells[name] or None for name in places)))
    mended = pl.DataFrame(kept, frame.schema, orient="row")
    return pl.concat([frame.filter(~odd), mended]).sort(_LINE)
