"""Time responses in dataset 58 of the Universal File Format, as text or binary."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyuff

from lineside.errors import InputError
from lineside.io.axes import spectrum
from lineside.io.contents import Channel, Contents, from_arrays
from lineside.io.files import MAX_TEXT_BYTES, check_channels, check_file, truncated
from lineside.io.timing import Timing, timing_of
from lineside.io.words import hertz_per, seconds_per, tidy
from lineside.message import Message
from lineside.recording import Array

# The format's codes for function types, and for what lies along the abscissa.
_GENERAL, _TIME_RESPONSE = 0, 1
_UNKNOWN, _TIME = 0, 17


def read(path: Path) -> Contents:
    """Load each time response as a channel."""
    check_file(path, max_bytes=MAX_TEXT_BYTES)
    with path.open("rb") as file:
        started = b"    -1" in file.read(4096)
        file.seek(max(path.stat().st_size - 4096, 0))
        if started and not file.read().rstrip(b" \r\n\0\x1a").endswith(b"    -1"):
            raise truncated()
    uff = pyuff.UFF(str(path))
    indices = [index for index, kind in enumerate(uff.get_set_types()) if kind == 58]
    check_channels(len(indices))
    if not indices:
        message = Message("The file holds no dataset 58. Export the time waveform as UFF 58.")
        raise InputError("not_a_time_signal", message)
    functions = [one for one in map(uff.read_sets, indices) if _is_in_time(one)]
    if not functions:
        raise spectrum()
    distinct = len({one["id1"] for one in functions}) == len(functions)
    return from_arrays("UFF 58", [_signal(one, distinct=distinct) for one in functions])


def _is_in_time(function: Mapping[str, Any]) -> bool:
    if function["data"].dtype.kind == "c" or hertz_per(function["abscissa_axis_units_lab"]):
        return False
    return function["func_type"] == _TIME_RESPONSE or (
        function["func_type"] == _GENERAL
        and function["abscissa_spec_data_type"] in (_UNKNOWN, _TIME)
    )


def _signal(function: Mapping[str, Any], *, distinct: bool) -> tuple[Channel, Array]:
    n_samples = function["num_pts"]
    if len(function["data"]) < n_samples:
        raise truncated()
    # The last line of a text dataset may be padded with zeros.
    values = function["data"][:n_samples]
    seconds = seconds_per(function["abscissa_axis_units_lab"]) or 1.0
    if function["abscissa_spacing"] == 0:
        timing = timing_of(function["x"][:n_samples], seconds)
    else:
        step = function["abscissa_inc"] * seconds
        timing = Timing(tidy(1 / step) if 1e-15 < step < 1e15 else None)
    name = function["id1"]
    if not distinct or not name:
        name = f"{name} node {function['rsp_node']} direction {function['rsp_dir']}".strip()
    unit = function["ordinate_axis_units_lab"].removeprefix("NONE")
    return Channel(name, len(values), timing, unit), values
