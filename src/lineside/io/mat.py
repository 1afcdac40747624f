"""MATLAB files of versions 4 to 7.3: every real vector, however deep, is a channel."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import TypeVar

import numpy as np
from pymatreader import read_mat, whosmat

from lineside.errors import InputError
from lineside.io.axes import Column, is_frequency, is_time, rises, signals_of, spectrum, time_timing
from lineside.io.contents import Channel, Contents, from_arrays
from lineside.io.files import MAX_DEPTH, check_channels, check_size, too_deep, truncated
from lineside.io.mat_tags import check_tags
from lineside.io.timing import Timing
from lineside.io.words import (
    agreed_rate,
    is_time_name,
    natural_order,
    split_unit,
    squash,
    stated_rate,
)
from lineside.message import Message
from lineside.recording import Array

_T = TypeVar("_T")

_OBJECT_HANDLE = 0xDD000000
_X_UNIT = re.compile(r"(horizontal|x|time)units?")
_Y_UNIT = re.compile(r"(vertical|y)?units?")


def read(path: Path) -> Contents:
    """Load the file, and give each signal the time axis or rate that stands nearest to it."""
    variables = dict(_walk("", _load(path), 0))
    texts = {name: value for name, value in variables.items() if isinstance(value, str)}
    arrays = {name: value for name, value in variables.items() if not isinstance(value, str)}
    stated = {name: _rate_in(name, value) for name, value in variables.items()}
    longest = max((max(array.shape, default=1) for array in arrays.values()), default=0)
    # A handful of numbers beside a long signal is a setting, such as a geometry.
    shortest = 32 if longest >= 1000 else 2
    arrays = {
        name: array
        for name, array in arrays.items()
        if array.ndim in (1, 2) and max(array.shape) >= shortest and not stated[name]
    }
    check_channels(sum(array.size // max(array.shape) for array in arrays.values()))
    vectors = {name: _column(name, v, texts) for name, v in arrays.items() if v.ndim == 1}
    times = {name: column for name, column in vectors.items() if is_time(column)}
    spectra = {len(column.values) for column in vectors.values() if is_frequency(column)}
    spectra -= {len(column.values) for column in times.values()}
    holders = {_parent(name) for name in arrays}
    rates = {name: rate for name, rate in stated.items() if rate}

    signals = []
    for name, array in arrays.items():
        if name in times or max(array.shape) in spectra:
            continue
        # Another struct's rate counts only if that struct has no signal of its own.
        usable = {
            other: rate
            for other, rate in rates.items()
            if name.startswith(_parent(other)) or _parent(other) not in holders
        }
        rate = agreed_rate(_nearest(name, usable))
        fitting = {other: axis for other, axis in times.items() if len(axis.values) in array.shape}
        timings = [time_timing(axis, rate) for axis in _nearest(name, fitting)]
        timing = timings[0] if len({one.rate for one in timings}) == 1 else Timing(rate)
        signals += _channels(name, array, timing, _text_beside(name, _Y_UNIT, texts))
    if not signals:
        message = Message(
            "The file holds no vector or matrix of real samples. Save the signal as a plain array, "
            "not as a table or another object."
        )
        raise spectrum() if spectra else InputError("not_a_time_signal", message)
    return from_arrays("MAT", signals)


def _load(path: Path) -> dict[str, object]:
    check_size(path.stat().st_size)
    check_tags(path)
    try:
        shapes = [shape for _, shape, kind in whosmat(path) if kind != "sparse"]
    except (TypeError, ValueError):  # It stumbles on objects, which the loader passes over.
        shapes = []
    except OSError as error:
        raise truncated() from error
    check_size(4 * sum(map(math.prod, shapes)))
    try:
        return read_mat(path)
    except OSError as error:
        raise truncated() from error


def _walk(name: str, value: object, depth: int) -> Iterator[tuple[str, Array | str]]:
    """Every text and real array under `value`, named as in ``run.signals[0].values``."""
    if depth > MAX_DEPTH:
        raise too_deep()
    if isinstance(value, dict):
        # Version 7.3 keeps no order, and channel numbers must not depend on the version.
        for key in sorted(value, key=natural_order):
            if not key.startswith(("_", "#")):
                yield from _walk(f"{name}.{key}".lstrip("."), value[key], depth + 1)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _walk(f"{name}[{index}]", item, depth + 1)
    elif isinstance(value, str):
        yield name, value
    elif (array := np.asarray(value)).dtype.kind in "iuf" and array.size:
        is_handle = array.dtype == np.uint32 and array.flat[0] == _OBJECT_HANDLE
        if not is_handle:
            yield name, array.squeeze()


def _fields(name: str) -> list[str]:
    return re.sub(r"\[\d+\]", "", name).split(".")


def _parent(name: str) -> str:
    return name[: name.rfind(".") + 1]


def _rate_in(name: str, value: Array | str) -> float | None:
    """The rate that a variable states: a number, the same number per channel, or ``'25.6 kHz'``."""
    label = _fields(name)[-1]
    if isinstance(value, str):
        found = re.fullmatch(r"\s*(\d+(?:\.\d+)?(?:[eE][+-]?\d+)?)\s*(\S*)\s*", value)
        return stated_rate(label, float(found[1]), found[2]) if found else None
    rate = stated_rate(label, float(value.flat[0]))
    return rate if rate and (value == value.flat[0]).all() else None


def _nearest(name: str, others: Mapping[str, _T]) -> list[_T]:
    """Those of `others` that share the most of their struct, and then their index, with `name`."""

    def closeness(other: str) -> tuple[int, bool, int]:
        pairs = zip(_fields(name)[:-1], _fields(other)[:-1], strict=False)
        shared = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
        same_index = re.findall(r"\d+", name) == re.findall(r"\d+", other)
        return shared, same_index, -len(_fields(other))

    best = max(map(closeness, others), default=None)
    return [value for other, value in others.items() if closeness(other) == best]


def _text_beside(name: str, pattern: re.Pattern[str], texts: Mapping[str, str]) -> str:
    fitting = {
        other: text
        for other, text in texts.items()
        if name.startswith(_parent(other)) and pattern.fullmatch(squash(_fields(other)[-1]))
    }
    found = set(_nearest(name, fitting))
    return found.pop() if len(found) == 1 else ""


def _column(name: str, values: Array, texts: Mapping[str, str]) -> Column:
    """A vector under the name by which to judge whether it is an axis."""
    label, unit = split_unit(_fields(name)[-1])
    words = re.split(r"[\W_\d]+", name)
    # Signals are also called `DE_time` or `time_series`, so here the values must agree.
    if any(map(is_time_name, words)) and rises(values):
        return Column(values, "time", unit or _text_beside(name, _X_UNIT, texts))
    return Column(values, "" if is_time_name(label) else label)


def _channels(name: str, array: Array, timing: Timing, unit: str) -> list[tuple[Channel, Array]]:
    if array.ndim == 1:
        return [(Channel(name, len(array), timing, unit), array)]
    tall = array.shape[0] >= array.shape[1]
    rows = array.T if tall else array
    return [
        (
            replace(
                channel,
                name=f"{name}[:,{index}]" if tall else f"{name}[{index},:]",
                timing=timing if channel.timing == Timing(timing.rate) else channel.timing,
                unit=unit,
            ),
            rows[index],
        )
        for index, channel in signals_of([Column(row) for row in rows], timing.rate)
    ]
