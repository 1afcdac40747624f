"""Finding the block of samples in an instrument's text export or sheet."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby, islice
from typing import TypeAlias

import polars as pl

from lineside.errors import InputError
from lineside.io.files import check_cells, check_channels, empty, truncated, unreadable
from lineside.io.values import SHEET_ERROR, readings
from lineside.message import Message

Rows: TypeAlias = Sequence[Sequence[str]]

NOT_FINITE = (
    rf"(?i)^(?:[+-]?(?:nan|inf|infinity|∞|1[.,]#[a-z]+0*)|#?n/?a|null|none|-+|{SHEET_ERROR})$"
)
CLOCK = r"(\d{1,2}):(\d\d)(?::(\d\d))?(?:[.,: ](\d+))?"

_STAMP = re.compile(
    rf"'?(?:\d[\w./年月日-]{{5,11}}[ T_]*)?(?:[上下]午 ?)?{CLOCK}\s?(?:[AP]M|Z|UTC|[+-]\d\d:?\d\d)?"
)
_DATE = re.compile(r"\d{1,4}([./-])\d\d?\1\d{1,4}")
_WORD = re.compile(r'"[^"]*"|[^\s"]+(?: [(\[][^()\[\]]*[)\]])?')
_HEAD_LINES, _HEAD_CELLS = 1200, 200_000
_SPACES = " "


@dataclass(frozen=True)
class Grid:
    """The cells of an export.

    Attributes
    ----------
    header
        The rows above the samples.
    beside
        Text to the left of the first samples, where some oscilloscopes put their settings.
    body
        As text: the columns that hold numbers or clock times, from the first sample to the end.
    positions
        Where each column of `body` stands in a row.
    first_line
        The line of the first sample, from 1.
    separator
        What stands between cells; empty for a sheet.
    """

    header: Rows
    beside: Rows
    body: pl.DataFrame
    positions: Sequence[int]
    first_line: int
    separator: str


@lru_cache(maxsize=4096)
def kind_of(cell: str) -> str:
    """``n`` for a number, ``s`` a clock stamp, ``d`` a date, ``t`` other text, ``_`` nothing."""
    if not cell:
        return "_"
    if (" " not in cell and readings(cell)) or re.match(NOT_FINITE, cell):
        return "n" if cell.strip("-") else "_"
    return "s" if _STAMP.fullmatch(cell) else "d" if _DATE.fullmatch(cell) else "t"


def split(line: str, separator: str) -> list[str]:
    """The stripped cells of one line."""
    if separator == _SPACES:
        return [word.strip('"') for word in _WORD.findall(line)]
    if '"' not in line or len(line) > csv.field_size_limit():
        return [cell.strip(' \t"') for cell in line.split(separator)]
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def from_text(text: str) -> Grid:
    """Find the separator and the samples in a text export."""
    if not text or text.isspace():
        raise empty()
    text = text.replace("，", ",")
    lines = [found[0].rstrip("\n") for found in islice(re.finditer(r".*\n|.+", text), _HEAD_LINES)]
    separator = _separator(lines)
    width = len(split(max(lines, key=len), separator))
    if len(lines) < _HEAD_LINES and width > max(len(lines), 256):
        return _from_rows([split(line, separator) for line in lines], separator)
    check_channels(width)
    rows = [split(line, separator) for line in lines[: _HEAD_CELLS // max(width, 1)]]
    start, positions = _block(rows)
    if separator == "," and _has_decimal_commas(rows[:start], rows[start:]):
        separator = ";"
        rows = [split(line, separator) for line in lines]
        start, positions = _block(rows)
    _check_last_line(text, separator, positions)
    offset = sum(map(len, lines[:start])) + start
    body = _parse(text[offset:], separator, positions)
    return _grid(rows, start, positions, body, separator)


def from_sheet(sheet: pl.DataFrame) -> Grid:
    """Find the samples in a sheet whose cells are text."""
    check_channels(sheet.width)
    head = sheet.head(min(_HEAD_LINES, _HEAD_CELLS // max(sheet.width, 1))).fill_null("")
    rows = [[cell.strip() for cell in row] for row in head.iter_rows()]
    start, positions = _block(rows)
    return _grid(rows, start, positions, sheet.slice(start).select(pl.nth(positions)), "")


def _grid(rows: Rows, start: int, positions: list[int], body: pl.DataFrame, separator: str) -> Grid:
    beside = [row[: positions[0]] for row in rows[start : start + 50]]
    header = [row for row in rows[:start] if any(row)]
    return Grid(header, beside, body, positions, start + 1, separator)


def _separator(lines: Sequence[str]) -> str:
    """The one that leaves the least text in the rows that hold numbers."""
    filled = [line[:500] for line in lines if line.strip()]
    sample = filled[len(filled) // 2 :]
    sample = sample[:: len(sample) // 30 + 1]

    def merit(separator: str) -> float:
        rows = ["".join(map(kind_of, split(line, separator))) for line in sample]
        fewest = 1 if separator == "," else 2
        return sum(1 / (1 + row.count("t")) for row in rows if "n" in row and len(row) >= fewest)

    return max(["\t", ";", "|", ",", _SPACES], key=merit)


def _block(rows: Rows) -> tuple[int, list[int]]:
    """The index of the first row of samples, and the columns that they fill."""
    kinds = {i: "".join(map(kind_of, row)) for i, row in enumerate(rows) if any(row)}
    weights: Counter[str] = Counter()
    for row in kinds.values():
        # Settings are numbers too, but they have a label before them.
        weights[row.rstrip("_")] += row.count("n") * (1 if row.lstrip("_")[:1] == "t" else 8)
    if not +weights:
        raise _no_samples()
    usual = weights.most_common(1)[0][0]
    positions = [i for i, kind in enumerate(usual) if kind in "ns"]

    def fits(index: int) -> bool:
        row = kinds[index].ljust(positions[-1] + 1, "t")
        if usual.startswith("_n") and row[0] == "t":  # a setting for each channel, with its label
            return False
        return all(row[i] in (usual[i], "_") for i in positions) and row[positions[0]] != "_"

    runs = [list(run) for fit, run in groupby(kinds, fits) if fit]
    enough = min(3, max(map(len, runs)))
    run = next(run for run in runs if len(run) >= enough)
    # Channels that end sooner than the others are in the first rows only.
    widest = len(kinds[run[0]])
    first = [kinds[index].ljust(widest, "_") for index in run[:3]]
    positions += [
        i
        for i in range(len(usual), widest)
        if first[0][i] == "n" and all(row[i] in "n_" for row in first)
    ]
    if len(run) > 1 and run[0] == 0 and _numbers_columns(rows[0], rows[run[1]]):
        return run[1], positions
    # A stray cell among the first samples does not make a header of them.
    start = run[0]
    while (
        start > 1
        and len(above := kinds.get(start - 1, "")) == widest > 1
        and above[0] == usual[0] == "n"
    ):
        start -= 1
    return start, positions


def _numbers_columns(row: Sequence[str], below: Sequence[str]) -> bool:
    """Whether `row` is the ``0,1,2`` that a data frame without names writes as its header."""
    counting = list(row) == [str(i) for i in range(len(row))]
    return counting and len(row) > 1 and not all(cell.lstrip("-").isdigit() for cell in below[1:])


def _has_decimal_commas(header: Rows, rows: Rows) -> bool:
    """Whether lines such as ``-0,125`` are one number each, not two."""
    pairs = [row for row in rows if len(row) > 1 and kind_of(row[0]) == "n"]
    pattern = re.compile(r"[+-]?\d+,\d+(?:[eE][+-]?\d+)?")
    if not pairs or not all(pattern.fullmatch(",".join(row)) for row in pairs):
        return False
    if any(row[0] == "-0" or re.match(r"0\d", row[1]) for row in pairs):
        return True
    if header:
        return len(header[-1]) == 1
    # Among so many different decimals, some would have started with a zero.
    if len({row[0] for row in pairs}) == len(pairs) or len({row[1] for row in pairs}) > 64:
        return False
    message = Message(
        "'{text}' could be one number with a decimal comma, or two. Add a header row that names "
        "each column.",
        text=",".join(pairs[0]),
    )
    raise InputError("ambiguous", message)


def _check_last_line(text: str, separator: str, positions: Sequence[int]) -> None:
    """A file that was cut ends in part of a row, with no line break."""
    *_, before, last = ["", *(split(line, separator) for line in text[-200_000:].split("\n")[-2:])]
    started = len(last) > positions[0] and re.match(r"[+-]?\d|[+-]$", last[positions[0]])
    if started and len(last) <= positions[-1] < len(before):
        raise truncated()


def _parse(text: str, separator: str, positions: Sequence[int]) -> pl.DataFrame:
    check_cells(text.count("\n"), len(positions))
    names = [f"c{i}" for i in range(positions[-1] + 1)]
    if separator == _SPACES:
        words = pl.Series([text]).str.split("\n").explode().str.extract_all(r'"[^"]*"|[^\s"]+')
        return pl.DataFrame({names[i]: words.list.get(i, null_on_oob=True) for i in positions})
    first = text[: text.find("\n")]
    quoted = '"' in first and first.count(separator) >= len(split(first, separator))
    # The row of names keeps polars from taking the width of the first line for all.
    try:
        return pl.read_csv(
            (separator.join(names) + "\n" + text).encode(),
            separator=separator,
            quote_char='"' if quoted or re.search(r'"[+-]?\d+(,\d+)?"', first) else None,
            columns=list(positions),
            infer_schema=False,
            truncate_ragged_lines=True,
        )
    except pl.exceptions.ComputeError as error:
        raise unreadable(Message("a quote among its samples is not closed")) from error


def _from_rows(rows: Rows, separator: str) -> Grid:
    """Turn a file with one long line for each channel."""
    long = [row for row in rows if len(row) > 256]
    names = [row[0] if kind_of(row[0]) == "t" else "" for row in long]
    series = [row[1:] if name else row for name, row in zip(names, long, strict=True)]
    length = max(map(len, series))
    check_cells(len(series), length)
    body = pl.DataFrame(
        {f"c{i}": [*row, *[""] * (length - len(row))] for i, row in enumerate(series)}
    )
    header = [row for row in [*(row for row in rows if len(row) <= 256), names] if any(row)]
    return Grid(header, [], body, range(len(series)), 1, separator)


def _no_samples() -> InputError:
    message = Message("The file holds no column of numbers. Export the waveform's samples.")
    return InputError("not_a_time_signal", message)
