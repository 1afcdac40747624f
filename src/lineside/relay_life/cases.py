"""From a table with a row for each unit and cycle, to one case for each unit."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import compress, pairwise, starmap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from lineside.asset import Case
from lineside.errors import InputError
from lineside.io.answers import NO, YES
from lineside.io.cells import missing
from lineside.io.tables import SUFFIXES, normalise
from lineside.message import Message
from lineside.recording import Array
from lineside.relay_life.history import History
from lineside.relay_life.options import RelayLifeOptions, TableOptions

if TYPE_CHECKING:
    from lineside.io.columns import Columns, Times

_USUAL = {
    "unit": ("unit", "unit_id", "unit_number", "relay", "relay_id", "继电器", "编号"),
    "cycle": ("cycle", "cycles", "operation", "operations", "动作次数"),
    "failed": ("failed", "失效"),
    "rul": ("rul", "剩余寿命"),
}
_DESCRIBING = ("time", "date", "site", "group", "split", "simulated", "operations_per_day", "label")
_FLAGS = {
    **dict.fromkeys((*YES, "failed"), 1.0),
    **dict.fromkeys((*NO, "working", "censored"), 0.0),
    **dict.fromkeys(("", "nan", "na", "n/a"), np.nan),
}


@dataclass(frozen=True)
class Log:
    """A unit's rows in one table.

    Attributes
    ----------
    columns
        All the table's columns, those with no numbers too.
    per_day
        Operations a day, where that is known.
    rul, failed
        The table's `rul` at each row, and whether the unit failed; None where it does not say.
    """

    history: History
    columns: Mapping[str, str]
    per_day: float | None
    rul: Array | None = None
    failed: bool | None = None


def log_of(case: Case) -> Log:
    """The data of a case that `cases` made."""
    assert isinstance(case.data, Log)
    return case.data


def open_table(case: Case, *others: str) -> tuple["Columns", dict[str, str]]:
    """Read a case's file, and find which column is its `unit`, `cycle`, `failed` and `rul`.

    The header may also be known by `others`.
    """
    from lineside.io.columns import read_columns

    if not isinstance(case.data, Path) or case.data.suffix.lower() not in SUFFIXES:
        message = Message(
            "This is not a table. Make one from waveforms with `lineside relay-life features`."
        )
        raise InputError("not_a_table", message)
    options: TableOptions = case.options
    named = {role: getattr(options, f"{role}_column") for role in _USUAL}
    wanted = {role: [normalise(name)] if name else _USUAL[role] for role, name in named.items()}
    expect = [*wanted["unit"], *wanted["cycle"], *others]
    texts = {*wanted["unit"], *wanted["failed"], *_DESCRIBING} - {"operations_per_day"}
    try:
        table = read_columns(case.data, expect=expect, numeric=lambda name: name not in texts)
    except InputError as error:
        raise (
            no_cycles(wanted["cycle"][0]) if error.reason == "missing_column" else error
        ) from None
    roles = {
        role: found
        for role, names in wanted.items()
        if (found := next((name for name in names if name in table.columns), None))
    }
    if named["unit"] and "unit" not in roles:
        raise missing(wanted["unit"])
    if "cycle" not in roles and (named["cycle"] or not table.columns.keys() & others):
        raise no_cycles(wanted["cycle"][0])
    if not len(table):
        raise InputError("empty", Message("The table has a header and no rows. Export it again."))
    return table, roles


def flags(table: "Columns", column: str) -> Array:
    """A column of yes and no as 1 and 0, with NaN where it is empty."""
    texts, codes = table.categories(column)
    for code, text in enumerate(texts):
        if text.casefold() not in _FLAGS:
            problem = Message("'{text}' is neither 1 nor 0.", text=text)
            raise table.bad_cell(table.lines[np.argmax(codes == code)], column, problem)
    return np.array([_FLAGS[text.casefold()] for text in texts])[codes]


def cases(case: Case) -> Iterator[Case]:
    """One case for each unit of a table, whose data is a `Log` and whose item is its last cycle."""
    return cases_in(case, *open_table(case), with_truth=False)


def cases_in(
    case: Case, table: "Columns", roles: Mapping[str, str], *, with_truth: bool
) -> Iterator[Case]:
    """The `cases` of an open table. How each life ended is read only `with_truth`."""
    options: RelayLifeOptions = case.options
    names, columns = _feature_names(table, roles, options), table.columns
    cycles = table.numbers(roles["cycle"])
    units, order, edges, notes = _rows_by_unit(table, roles, cycles)
    # The histories are views of one array, in which each feature's readings lie together.
    values = np.empty((len(order), len(names)), order="F")
    for index, name in enumerate(names):
        values[:, index] = table.numbers(name)[order]
    values[~(np.abs(values) < 1e30)] = np.nan  # Instruments write 9.9e37 for "out of range".
    ages, lasts = cycles[order], order[edges[1:] - 1]
    repeated = np.append(False, ages[1:] == ages[:-1])
    repeated[edges[:-1]] = False
    repeating = np.logical_or.reduceat(repeated, edges[:-1]).tolist()
    rul, failed = _truth(table, roles, options, order, edges) if with_truth else (None, None)
    simulated = (flags(table, "simulated")[lasts] == 1).tolist() if "simulated" in columns else None
    per_day = table.numbers(name) if (name := "operations_per_day") in columns else None
    texts = {n: table.categories(n) for n in ("site", "group", "split") if n in columns}
    times, warnings = _times(table, roles)
    shared: dict[str, Any] = {**vars(case), "warnings": (*case.warnings, *warnings, *notes)}
    shared["group"] = case.group if case.group != case.unit else None

    for index, rows in enumerate(starmap(slice, pairwise(edges.tolist()))):
        history, left = History(ages[rows], values[rows], names), None if rul is None else rul[rows]
        own, age = shared.copy(), history.cycles.item(-1)
        if repeating[index]:
            starts = np.flatnonzero(~repeated[rows])
            own["warnings"] += _check_repeats(history.values, starts, named="unit" in roles)
            history = History(history.cycles[starts], _averaged(history.values, starts), names)
            left = None if left is None else _averaged(left, starts)
        for name, (spelt, codes) in texts.items():
            if (said := spelt[codes[lasts[index]]]) and name == "split":
                own["columns"] = {**case.columns, name: said}
            elif said:
                own[name] = said
        rate = options.operations_per_day or _rate(order[rows], cycles, per_day, times)
        own.update(
            data=Log(history, columns, rate, left, failed[index] if failed else None),
            item=int(age) if age.is_integer() else repr(age),
            unit=units[index] or case.unit,
            time=(times.at(lasts[index]) if times else None) or case.time,
            simulated=case.simulated or bool(simulated and simulated[index]),
        )
        yield Case(**own)


def no_cycles(name: str) -> InputError:
    """The error for a table without the column of ages."""
    message = Message(
        "The table has no column named '{name}'. Give it a header row, and name the column that "
        "holds each row's age with --cycle-column.",
        name=name,
    )
    return InputError("missing_column", message)


def _feature_names(
    table: "Columns", roles: Mapping[str, str], options: RelayLifeOptions
) -> tuple[str, ...]:
    only, ignored = (
        [normalise(name) for name in some] for some in (options.features, options.ignore)
    )
    table.require(*only)
    taken = {*roles.values(), *ignored, "unit", "failed", "rul"}
    if only:
        return tuple(sorted(set(only) - taken))
    return tuple(sorted(filter(table.holds_numbers, table.columns.keys() - {*taken, *_DESCRIBING})))


def _truth(
    table: "Columns",
    roles: Mapping[str, str],
    options: RelayLifeOptions,
    order: Array,
    edges: Array,
) -> tuple[Array | None, list[bool | None] | None]:
    """The `rul` of the rows in `order`, and whether any row of each unit says that it failed."""
    table.require(
        *(normalise(name) for name in (options.rul_column, options.failed_column) if name)
    )
    rul = table.numbers(roles["rul"])[order] if "rul" in roles else None
    if rul is not None:
        rul[~np.isfinite(rul) | (rul < 0)] = np.nan
    if "failed" not in roles:
        return rul, None
    marks = np.fmax.reduceat(flags(table, roles["failed"])[order], edges[:-1])
    return rul, [None if math.isnan(mark) else mark == 1 for mark in marks.tolist()]


def _times(table: "Columns", roles: Mapping[str, str]) -> tuple["Times | None", list[Message]]:
    """Times only date the finding, so a column that cannot be read costs no more than that."""
    present = [name for name in ("date", "time") if name in table.columns.keys() - roles.values()]
    if not present:
        return None, []
    try:
        return table.times(present[0], clock_column="time" if len(present) > 1 else None), []
    except InputError as error:
        return None, [Message("The times are not used. {cause}", cause=error.message)]


def _rows_by_unit(
    table: "Columns", roles: Mapping[str, str], cycles: Array
) -> tuple[list[str], Array, Array, list[Message]]:
    """The units, their rows in order of age, the `edges` between them, and what was left out."""
    names, codes = [""], np.zeros(len(table), np.intp)
    usable = np.isfinite(cycles)
    if "unit" in roles:
        names, codes = table.categories(roles["unit"])
        if "" in names and len(names) > 1:
            usable &= codes != names.index("")
    if (cycles[usable] < 0).any():
        line = table.lines[np.argmax(usable & (cycles < 0))]
        raise table.bad_cell(line, roles["cycle"], Message("an age cannot be negative."))
    notes = []
    if not usable.all():
        left_out = Message(
            "{count} rows have no unit or no cycle, and are left out. The first is line {line}.",
            count=int((~usable).sum()),
            line=int(table.lines[np.argmin(usable)]),
        )
        if usable.mean() <= 0.5:
            raise InputError("bad_row", Message("{cause} Fill them in.", cause=left_out))
        notes.append(left_out)
    order, codes, ages = np.flatnonzero(usable), codes[usable], cycles[usable]
    if (np.where(codes[1:] == codes[:-1], np.diff(ages), np.diff(codes)) < 0).any():
        order = order[np.lexsort((ages, codes))]
    counts = np.bincount(codes, minlength=len(names))
    edges = np.append(0, counts[counts > 0].cumsum())
    return list(compress(names, counts.tolist())), order, edges, notes


def _averaged(values: Array, starts: Array) -> Array:
    """One row for each run of rows that begins at `starts`."""
    with np.errstate(invalid="ignore"):
        totals = np.add.reduceat(np.nan_to_num(values), starts)
        return totals / np.add.reduceat(~np.isnan(values), starts, dtype=np.intp)


def _check_repeats(values: Array, starts: Array, *, named: bool) -> tuple[Message, ...]:
    """Rows that share a cycle and differ are a few repeated tests, or else different units."""
    expected = np.repeat(_averaged(values, starts), np.diff(starts, append=len(values)), axis=0)
    differs = (np.abs(values - expected) > 1e-9 * np.abs(expected)).any(axis=1)
    count = int(np.logical_or.reduceat(differs, starts).sum())
    if not named and count > len(starts) / 4:
        message = Message(
            "Many cycles occur more than once, so the table seems to hold several units. Name the "
            "column that tells them apart with --unit-column."
        )
        raise InputError("missing_column", message)
    note = Message(
        "{count} cycles of a unit have rows that differ, which are averaged. If a unit was "
        "replaced, give the new one its own name.",
        count=count,
    )
    return (note,) if count else ()


def _rate(rows: Array, cycles: Array, stated: Array | None, times: "Times | None") -> float | None:
    """Operations a day: the last that is stated, or else over the later half of the dated rows."""
    if stated is not None and len(known := rows[np.isfinite(stated[rows]) & (stated[rows] > 0)]):
        return float(stated[known[-1]])
    if times is None or len(dated := rows[~np.isnat(times.clock[rows])]) < 2:
        return None
    first, last = dated[(len(dated) - 1) // 2], dated[-1]
    days = (times.clock[last] - times.clock[first]) / np.timedelta64(1, "D")
    return float((cycles[last] - cycles[first]) / days) or None if days > 0 else None
