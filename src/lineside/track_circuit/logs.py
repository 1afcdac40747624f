"""From a table of readings, in any of its layouts, to a log for each section."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from lineside.errors import InputError
from lineside.io import sheets
from lineside.io.answers import NO, YES
from lineside.io.columns import Columns, Times, read_columns
from lineside.io.files import check_file
from lineside.io.tables import SUFFIXES, peek_table
from lineside.io.words import squash
from lineside.message import Message
from lineside.recording import Array
from lineside.track_circuit.channels import INDEX, NAMES, ROLES, UNITS, Column
from lineside.track_circuit.description import Description

_HEAD_BYTES, _NEGATIVES = 2**16, 10
_NUMBERS = " ".join(ROLES[role] for role in ("value", "position_m", "current_a")).split()
_OCCUPIED = {
    **dict.fromkeys((*YES, "occupied", "占用"), 1.0),
    **dict.fromkeys((*NO, "clear", "空闲"), 0.0),
}


@dataclass(frozen=True)
class Log:
    """One section's readings.

    Attributes
    ----------
    values
        Volts or amperes, shape ``(n_readings, len(NAMES))``; NaN where nothing was measured.
    rows
        Each reading's row in the table, from 1.
    occupied
        1 or 0 where the export says whether a train was there, and otherwise NaN.
    texts
        For each other column, what reads its distinct texts and each table row's index into them.
    """

    unit: str | None
    values: Array
    rows: Array
    occupied: Array
    times: Times | None = None
    texts: Mapping[str, Callable[[], tuple[list[str], Array]]] = field(default_factory=dict)
    warnings: tuple[Message, ...] = ()

    def __getitem__(self, chosen: Array | slice) -> "Log":
        return replace(
            self,
            values=self.values[chosen],
            rows=self.rows[chosen],
            occupied=self.occupied[chosen],
            times=self.times and Times(self.times.clock[chosen], self.times.offset[chosen]),
        )

    @property
    def measured(self) -> Array:
        """Which readings have any value."""
        return np.asarray(np.isfinite(self.values).any(axis=1))

    def cells(self, readings: Array) -> dict[str, str]:
        """The other columns' filled cells that are commonest among some `readings`."""
        rows, found = self.rows[readings] - 1, {}
        for name, read in self.texts.items():
            texts, codes = read()
            found[name] = texts[np.bincount(codes[rows]).argmax()]
        return {name: text for name, text in found.items() if text}

    def each_cells(self) -> list[dict[str, str]]:
        """Each reading's filled cells in the other columns."""
        found: list[dict[str, str]] = [{} for _ in range(len(self.rows))]
        for name, read in self.texts.items():
            texts, codes = read()
            for cells, code in zip(found, codes[self.rows - 1].tolist(), strict=True):
                if texts[code]:
                    cells[name] = texts[code]
        return found


def holds_waveforms(path: Path, description: Description) -> bool:
    """Whether a file is a recording. A table is one if it swings about zero, as no RMS does."""
    if path.suffix.lower() not in SUFFIXES:
        return True
    naming = description.naming
    try:
        if path.suffix.lower() not in sheets.SUFFIXES and not _has_minus_signs(path):
            return False
        table = peek_table(path, expect=naming.header_names())
    except (InputError, OSError):
        return False
    if naming.role("channel", table.columns) or naming.role("position_m", table.columns):
        return False
    named = [name for name, header in table.columns.items() if naming.column(header, {})]
    for name in named or table.columns:
        cells = [row.cells[name] for row in table.rows]
        below = {cell for cell in cells if cell.startswith("-")}
        if len(below) > _NEGATIVES and sum(cell in below for cell in cells) > 0.3 * len(cells):
            return True
    return False


def _has_minus_signs(path: Path) -> bool:
    """Whether a text's start could hold negative numbers, which is quicker to see than to read."""
    check_file(path)
    with path.open("rb") as file:
        return len(re.findall(rb"-(?<!\w-)", file.read(_HEAD_BYTES))) > _NEGATIVES


def read_export(path: Path, description: Description) -> Columns:
    """Read a table whose header has the name of a channel, or of another known column."""
    first = next(iter(description.names.values()), None)

    def numeric(name: str) -> bool:
        return bool(description.column(name)) or name in _NUMBERS

    try:
        return read_columns(path, expect=description.naming.header_names(first), numeric=numeric)
    except InputError as error:
        raise _no_channels(path.name) if error.reason == "missing_column" else error from None


def logs_of(table: Columns, description: Description) -> Iterator[Log]:
    """The readings of each section in `table`, in the order in which it first appears."""
    layout = _Layout(table, description)
    if not len(table):
        message = Message("The table has no readings. Export it again.")
        raise InputError("empty", message, table.source)
    if layout.columns:
        yield from layout.by_column()
    elif layout.roles["channel"] and layout.roles["value"]:
        yield from layout.by_row()
    else:
        raise _no_channels(table.source)


class _Layout:
    """Which column of a table is which."""

    def __init__(self, table: Columns, description: Description) -> None:
        self.table, self.naming, self.known = table, description.naming, description.names
        self.column, self.categories = description.column, cache(table.categories)
        wanted = ("unit", "time", "date", "channel", "value", "value_unit", "occupied")
        self.roles = {role: self.naming.role(role, table.columns) for role in wanted}
        self.columns = {
            name: column
            for name, header in table.columns.items()
            if name not in self.roles.values() and (column := self.column(header))
        }
        # Beside a plain M1, a column such as `expected M1` is no other section's.
        if any(column.section is None for column in self.columns.values()):
            self.columns = {n: c for n, c in self.columns.items() if c.section is None}
        if "unit" in table.columns and set(map(str.lower, self._texts("unit"))) <= UNITS.keys():
            self.roles["value_unit"] = "unit"
            if self.roles["unit"] == "unit":
                self.roles["unit"] = None

    def by_column(self) -> Iterator[Log]:
        """A column for each channel, or for each channel of each section."""
        base = self._empty_log()
        sections: dict[str | None, dict[str, Column]] = {}
        for name, column in self.columns.items():
            sections.setdefault(column.section, {})[name] = column
        for section, columns in sections.items():
            values = np.full((len(self.table), len(NAMES)), np.nan)
            taken: dict[str, str] = {}
            for name, (channel, scale, _) in columns.items():
                if taken.setdefault(channel, name) != name:
                    raise self._twice(taken[channel], name, channel)
                values[:, INDEX[channel]] = scale * self.table.numbers(name)
            log = _cleaned(replace(base, values=values))
            for unit, rows in [(section, None)] if section else self._sections():
                yield replace(log if rows is None else log[rows], unit=unit)

    def by_row(self) -> Iterator[Log]:
        """A row for each value, with a column that names its channel."""
        base = self._empty_log()
        names, codes = self.categories(str(self.roles["channel"]))
        columns = [self.column(name) for name in names]
        if not any(columns):
            raise _no_channels(self.table.source)
        channel = np.array([INDEX[c.channel] if c else -1 for c in columns])[codes]
        scale = np.array([c.scale if c else 1.0 for c in columns])[codes]
        if self.roles["value_unit"]:
            units, codes = self.categories(self.roles["value_unit"])
            stated = np.array([UNITS.get(unit.lower(), np.nan) for unit in units])[codes]
            scale = np.where(np.isnan(stated), scale, stated)
        numbers = scale * self.table.numbers(str(self.roles["value"]), text_is_gap=True)
        for unit, rows in self._sections():
            rows = np.arange(len(channel)) if rows is None else rows
            rows = rows[channel[rows] >= 0]
            key = base.times.instants[rows] if base.times else _occurrence(channel[rows])
            _, first, reading = np.unique(key, return_index=True, return_inverse=True)
            values = np.full((len(first), len(NAMES)), np.nan)
            values[reading, channel[rows]] = numbers[rows]
            yield _cleaned(replace(base[rows[first]], unit=unit, values=values))

    def _texts(self, column: str) -> list[str]:
        return list(filter(None, self.categories(column)[0])) or [""]

    def _sections(self) -> list[tuple[str | None, Array | None]]:
        if not self.roles["unit"]:
            return [(None, None)]
        names, codes = self.categories(self.roles["unit"])
        spelt = dict(self.known)
        names = [spelt.setdefault(squash(name), name) for name in names]
        number = {name: index for index, name in enumerate(dict.fromkeys(names))}
        if len(number) == 1:
            return [(names[0] or None, None)]
        codes = np.array([number[name] for name in names])[codes]
        groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
        return [(name or None, rows) for name, rows in zip(number, groups, strict=True)]

    def _empty_log(self) -> Log:
        table, n = self.table, len(self.table)
        occupied = np.full(n, np.nan)
        if self.roles["occupied"]:
            texts, codes = self.categories(self.roles["occupied"])
            occupied = np.array([_OCCUPIED.get(text.lower(), np.nan) for text in texts])[codes]
        used = {*self.roles.values(), *self.columns}
        others = {
            name: partial(self.categories, name) for name in table.columns if name not in used
        }
        return Log(None, np.empty((n, 0)), np.arange(1, n + 1), occupied, self._times(), others)

    def _times(self) -> Times | None:
        date, time = self.roles["date"], self.roles["time"]
        if (
            date
            and time
            and all(len(text) < 13 or "1899" in text for text in self._texts(time)[:9])
        ):
            return self.table.times(date, clock_column=time)
        column = time or date
        if column and self.table.holds_numbers(column) and (counted := self._counted(column)):
            return counted
        return self.table.times(column) if column and self._texts(column) != [""] else None

    def _counted(self, column: str) -> Times | None:
        """Unix time, or seconds from a start that is taken to be 1970. Other numbers are dates."""
        numbers = self.table.numbers(column, text_is_gap=True)
        first = np.nanmin(numbers)
        unix = 1e9 < first < 4e9 or 1e12 < first < 4e12
        if not (unix or first < 30_000 or column.endswith("_s")):
            return None
        micros = np.round(numbers * (1e3 if first > 1e12 else 1e6))
        clock = np.where(np.abs(micros) < 1e16, micros, np.nan).astype("datetime64[us]")
        return Times(clock, np.full(len(clock), 0 if unix else "NaT", "timedelta64[us]"))

    def _twice(self, first: str, second: str, channel: str) -> InputError:
        message = Message(
            "The columns '{first}' and '{second}' both hold {channel}. Remove or rename one.",
            first=self.table.columns[first],
            second=self.table.columns[second],
            channel=channel,
        )
        return InputError("ambiguous", message, self.table.source)


def _occurrence(codes: Array) -> Array:
    """For each item, how many equal ones come before it."""
    order = np.argsort(codes, kind="stable")
    count = np.empty_like(order)
    count[order] = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
    return count


def _cleaned(log: Log) -> Log:
    """An RMS value can be a little below zero from a meter's offset, but no further."""
    bad = np.isinf(log.values) | (log.values < -0.1)
    if not bad.any():
        return replace(log, values=np.maximum(log.values, 0))
    warning = Message(
        "{count} values are negative or infinite, and count as not measured.", count=int(bad.sum())
    )
    values = np.where(bad, np.nan, np.maximum(log.values, 0))
    return replace(log, values=values, warnings=(warning,))


def _no_channels(source: str) -> InputError:
    message = Message(
        "The table has no column named after a channel: {names}. Rename its columns, or name them "
        "under [columns] in the section file. A shunt-current curve needs position_m and "
        "current_a.",
        names=", ".join(NAMES),
    )
    return InputError("missing_column", message, source)
