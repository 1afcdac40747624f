"""Telling time axes and sample counters from the signals that stand beside them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lineside.errors import InputError
from lineside.io.contents import Channel
from lineside.io.timing import Timing, timing_of
from lineside.io.words import hertz_per, is_frequency_name, is_time_name, seconds_per, squash
from lineside.message import Message
from lineside.recording import Array

_COUNTER = re.compile(
    r"(sample|scan|point|record|row)?(s|index|idx|no|nr|num|number|count|counter|id)?|[nik]"
    r"|seq(uence)?|unnamed0|序号|编号|索引|点号|点数|采样点"
)
_TOO_FEW_TO_TELL = 8


@dataclass(frozen=True)
class Column:
    """Values of shape ``(n_samples,)``, under the name and unit that the file gives, if any."""

    values: Array
    name: str = ""
    unit: str = ""


def spectrum() -> InputError:
    """The error for values along frequency."""
    message = Message(
        "The file holds a spectrum, not a signal in time. Export the time waveform instead."
    )
    return InputError("not_a_time_signal", message)


def rises(values: Array) -> bool:
    """Whether `values` climbs as an axis does, allowing for repeats and a rare restart."""
    steps = np.diff(values[np.isfinite(values)].astype(np.float64))
    return bool((steps > 0).any() and (steps < 0).sum() <= 0.02 * (steps > 0).sum())


def is_time(column: Column) -> bool:
    """Whether its name or unit, and its values, make `column` a time axis."""
    # X may be a direction and T a temperature, but a column called time is nothing else.
    if is_time_name(column.name) and len(squash(column.name)) > 2:
        return True
    words = [word for word in re.split(r"[\W_]+", column.name) if len(word) > 2]
    named = not column.unit and any(map(is_time_name, [column.name, *words]))
    return bool(named or seconds_per(column.unit or column.name)) and rises(column.values)


def is_frequency(column: Column) -> bool:
    """Whether `column` is the axis of a spectrum."""
    named = hertz_per(column.unit) or is_frequency_name(column.name)
    return bool(named) and len(column.values) > 2 and bool((np.diff(column.values) > 0).all())


def time_timing(column: Column, stated: float | None) -> Timing:
    """The timing that the time axis `column` gives."""
    return timing_of(column.values, seconds_per(column.unit or column.name), stated)


def signals_of(columns: Sequence[Column], stated: float | None) -> list[tuple[int, Channel]]:
    """Find the signals among columns that stand side by side, and the timing of each.

    Parameters
    ----------
    columns
        In the file's order. A signal takes its timing from the nearest time axis to its left.
    stated
        The rate in Hz that the file states elsewhere.

    Returns
    -------
    list of (int, Channel)
        Each signal's index in `columns`, and its description.
    """
    timings = {i: time_timing(one, stated) for i, one in enumerate(columns) if is_time(one)}
    counters = {}
    if len(columns) > 1 and not timings and is_frequency(columns[0]):
        raise spectrum()
    for index, column in enumerate(columns[: min(2, len(columns) - 1)]):
        if index in timings:
            continue
        if not _climbs_steadily(column) or (0 in timings and not _is_called_counter(column)):
            break
        if _is_counter(column):
            counters[index] = Timing(stated) if _is_whole(column.values) else _gaps(column)
        elif not column.name and not timings:
            timings[index] = time_timing(column, stated)
        elif not timings and not column.unit and timing_of(column.values).rate:
            counters[index] = Timing(stated)  # An even ramp is no signal, whatever it measures.
    # Some instruments repeat the axis, unnamed, before each channel.
    for found in filter(None, (timings, counters)):
        first = min(found)
        for index in range(first + 2, len(columns) - 1):
            if np.array_equal(columns[index].values, columns[first].values):
                found[index] = found[first]
    # Clock stamps beside elapsed time: the better of two adjacent axes serves for both.
    for index in sorted(timings):
        if index - 1 in timings:
            pair = timings[index], timings[index - 1]
            timings[index] = min(pair, key=lambda one: (one.rate is None, one.doubt is not None))
    axes = timings or counters
    timing = next(iter(axes.values()), Timing(stated))
    signals: list[tuple[int, Channel]] = []
    for index, column in enumerate(columns):
        timing = axes.get(index, timing)
        if index not in timings and index not in counters:
            name = column.name or f"ch{len(signals) + 1}"
            signals.append((index, Channel(name, len(column.values), timing, column.unit)))
    return signals


def _climbs_steadily(column: Column) -> bool:
    fewest = 2 if _is_called_counter(column) else _TOO_FEW_TO_TELL
    return rises(column.values) and len(np.unique(column.values[:100_000])) >= fewest


def _is_whole(counter: Array) -> bool:
    return bool((np.diff(counter) == 1).all())


def _is_called_counter(column: Column) -> bool:
    return any(word and _COUNTER.fullmatch(squash(word)) for word in (column.name, column.unit))


def _is_counter(column: Column) -> bool:
    if _is_called_counter(column):
        return bool(np.median(np.diff(column.values)) == 1)
    return _is_whole(column.values) and not column.unit


def _gaps(counter: Column) -> Timing:
    return Timing.broken_at(int((np.diff(counter.values) != 1).argmax()) + 1)
