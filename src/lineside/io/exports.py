"""Waveforms that oscilloscopes, loggers and scripts export as text or as a sheet."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl

from lineside.errors import InputError
from lineside.io import sheets
from lineside.io.axes import Column, rises, signals_of
from lineside.io.contents import Contents, from_arrays, miscounted
from lineside.io.files import MAX_TEXT_BYTES, check_file, empty, read_text, truncated
from lineside.io.grid import CLOCK, NOT_FINITE, Grid, from_sheet, from_text, kind_of
from lineside.io.headers import Header
from lineside.io.values import decimal_marks
from lineside.io.words import agreed_rate, seconds_per, stated_rate
from lineside.message import Message
from lineside.recording import Array

_DAY = 86_400


def read(path: Path) -> Contents:
    """Load a text export, or the sheet of a workbook that has the most cells."""
    if path.suffix.lower() not in sheets.SUFFIXES:
        check_file(path, max_bytes=MAX_TEXT_BYTES)
        text = read_text(path)
        return from_grid("text", from_text(text), ends_cleanly=text.endswith("\n"))
    by_size = sorted(sheets.read_sheets(path), key=lambda sheet: -sheet.height * sheet.width)
    if not by_size or by_size[0].is_empty():
        raise empty()
    others = [sheet for sheet in by_size[1:] if sheet.height > by_size[0].height / 2]
    note = Message("The workbook has several long sheets, and only the largest is read.")
    return from_grid("workbook", from_sheet(by_size[0]), [note] if others else [])


def from_grid(
    format_name: str,
    grid: Grid,
    warnings: list[Message] | None = None,
    *,
    ends_cleanly: bool = True,
) -> Contents:
    """Turn the cells of an export into channels."""
    cells = grid.body.select(pl.all().str.strip_chars(" \t\"'").replace("", None))
    mark = _decimal_mark(cells)
    header = Header(grid, mark)
    stamps = [_holds_stamps(column) for column in cells]
    numbers = pl.DataFrame(
        _seconds(column) if is_stamp else _numbers(column, mark)
        for column, is_stamp in zip(cells, stamps, strict=True)
    )
    rows = _sample_rows(cells, numbers, grid.first_line)
    columns = [
        Column(_trimmed(values.gather(rows)), *(("time", "s") if is_stamp else label))
        for values, label, is_stamp in zip(numbers, header.labels(), stamps, strict=True)
    ]
    columns = _with_fractions([column for column in columns if len(column.values)], any(stamps))
    warnings = list(warnings or [])
    if len(rows) < (promised := header.length()) - 2:
        if not ends_cleanly:
            raise truncated()
        warnings.append(miscounted(promised, len(rows)))
    # A setting such as the rate may have a column to itself, filled once or in every row.
    rates = [_constant_rate(column) for column in columns]
    stated = header.rate() or agreed_rate(rates)
    columns = [
        column
        for column, rate in zip(columns, rates, strict=True)
        if not rate and len(column.values) >= min(2, len(rows))
    ]
    signals = [(channel, columns[i].values) for i, channel in signals_of(columns, stated)]
    return from_arrays(format_name, signals, warnings)


def _constant_rate(column: Column) -> float | None:
    rate = stated_rate(column.name, float(column.values[0]), column.unit)
    return rate if rate and (column.values == column.values[0]).all() else None


def _holds_stamps(column: pl.Series) -> bool:
    return any(kind_of(cell) == "s" for cell in column.head(3).drop_nulls())


def _decimal_mark(cells: pl.DataFrame) -> str:
    some = cells.gather_every(cells.height // max(2000 // cells.width, 8) + 1)
    texts = [cell for column in some for cell in column.drop_nulls()]
    marks = decimal_marks(texts)
    if len(marks) == 1:
        return marks.pop()
    # Instruments do not group thousands, so "1,250" is a little over one.
    return "," if sum("," in text for text in texts) > sum("." in text for text in texts) else "."


def _numbers(column: pl.Series, mark: str) -> pl.Series:
    """Null where a cell is empty or text."""
    plain = column.str.replace(",", ".", literal=True) if mark == "," else column
    values = plain.cast(pl.Float64, strict=False)
    if values.null_count() == column.null_count():
        return values
    odd = (values.is_null() & column.is_not_null()).arg_true()
    texts = column.gather(odd)
    group = r"\." if mark == "," else ","
    retried = (
        texts.str.normalize("NFKC")
        .str.replace(r"^\((.+)\)$|^(.+)-$", "-$1$2")
        .str.replace_all(rf"[{group}' ](\d\d\d)\b", "$1")
        .str.replace_many([",", "−", "∞"], ["." if mark == "," else ",", "-", "inf"])
        .cast(pl.Float64, strict=False)
    )
    not_finite = texts.str.contains(NOT_FINITE) & retried.is_null()
    return values.scatter(odd, retried.scatter(not_finite.arg_true(), np.nan))


def _seconds(column: pl.Series) -> pl.Series:
    """Clock stamps as seconds. The date matters only as the clock passing midnight."""
    parts = column.str.extract_groups(CLOCK).struct.unnest()
    first, second, third, digits = (pl.nth(i) for i in range(4))
    a, b, c = (part.cast(pl.Float64, strict=False) for part in (first, second, third))
    fraction = ("0." + digits).cast(pl.Float64, strict=False).fill_null(0)
    parts = parts.with_columns(
        twelve=column.str.contains("[AP]M|午"), late=column.str.contains("PM|下午")
    )
    hours = pl.when("twelve").then(a % 12 + 12 * pl.col("late")).otherwise(a)
    # Spreadsheets shorten stamps with fractions to minutes and seconds.
    short = third.is_null() & digits.is_not_null()
    period = 3600 if parts.select(short.any()).item() else _DAY
    clock = pl.when(short).then(60 * a + b).otherwise(3600 * hours + 60 * b + c.fill_null(0))
    laps = (clock.forward_fill().diff() < -period / 2).fill_null(False).cum_sum()
    start = clock.drop_nulls().first()
    return parts.select((clock - start + period * laps + fraction).alias(column.name)).to_series()


def _sample_rows(cells: pl.DataFrame, numbers: pl.DataFrame, first_line: int) -> Array:
    """The indices of the rows of samples: not blank lines, remarks or a footer."""
    filled = cells.select(pl.all().is_not_null()).to_numpy()
    parsed = numbers.select(pl.all().is_not_null()).to_numpy()
    # A time with no value beside it is padding, but the first column may be the longest signal.
    valued = parsed[:, min(1, cells.width - 1) :].any(axis=1)
    if not valued.all() and not rises(numbers.to_series().to_numpy()):
        valued = parsed.any(axis=1)
    whole = np.flatnonzero(valued & (filled == parsed).all(axis=1))
    if not len(whole):
        raise empty()
    labelled = filled[:, 0] & ~parsed[:, 0]
    remarks = cells.to_series().str.contains("^(#|%|//)").fill_null(False).to_numpy()
    inside = np.zeros(cells.height, dtype=bool)
    inside[valued.argmax() : whole[-1] + 1] = True
    if (bad := inside & labelled & ~remarks).any():
        index = int(bad.argmax())
        message = Message(
            "Line {line} holds '{text}' where a sample should be. Remove it, or split the file "
            "there if it holds several records.",
            line=first_line + index,
            text=cells.item(index, 0)[:60],
        )
        raise InputError("unreadable", message)
    return np.flatnonzero(inside & ~labelled & parsed.any(axis=1))


def _trimmed(values: pl.Series) -> Array:
    """Missing values become NaN, except after a channel's end."""
    if not values.null_count():
        return values.to_numpy()
    present = np.flatnonzero(values.is_not_null().to_numpy())
    return values.to_numpy()[: present[-1] + 1 if len(present) else 0]


def _with_fractions(columns: list[Column], has_stamps: bool) -> list[Column]:
    """Some loggers put the milliseconds of a clock stamp in the next column."""
    for index, (stamp, after) in enumerate(pairwise(columns)):
        unit = seconds_per(after.name)
        if has_stamps and stamp.name == "time" and unit and after.values.max() * unit < 1:
            joined = Column(stamp.values + unit * after.values, "time", "s")
            return [*columns[:index], joined, *columns[index + 2 :]]
    return columns
