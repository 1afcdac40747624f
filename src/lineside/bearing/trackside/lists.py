"""The tables that go with a pass: its wheel pulses, and its consist."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from lineside.bearing.geometry import Geometry
from lineside.bearing.options import BearingOptions
from lineside.errors import InputError, UsageError
from lineside.io.tables import Row, Table, read_table
from lineside.message import Message
from lineside.recording import Array

_OPTIONS = ("unit", "wheel_diameter_m", "geometry", "bearing")


class Listed(NamedTuple):
    """What a consist says about one bearing; None where it is silent."""

    unit: str | None = None
    wheel_diameter_m: float | None = None
    geometry: Geometry | None = None
    label: str | None = None
    group: str | None = None


def read_pulses(path: Path, n_sensors: int) -> list[Array]:
    """The sorted times of each sensor's pulses, in s, from columns ``sensor`` and ``time_s``."""
    table = read_table(path, expect=("sensor", "time_s"))
    sensors, times = table.numbers("sensor"), table.numbers("time_s")
    wrong = ~np.isin(sensors, np.arange(n_sensors) + 1) | np.isnan(times)
    if wrong.any():
        cause = Message(
            "give a time_s, and a sensor from 1 to {count} as in the layout's wheel_sensors_m.",
            count=n_sensors,
        )
        raise _bad_row(table, table.rows[int(wrong.argmax())], cause)
    return [np.sort(times[sensors == number + 1]) for number in range(n_sensors)]


def read_consist(path: Path, sides: list[str]) -> dict[tuple[int, str], Listed]:
    """A consist's rows by axle number and side. A row without a side is for the whole axle.

    Without an ``axle`` column, the rows of each side are in order of passing.
    """
    table = read_table(path, expect=("axle", "label", *_OPTIONS))
    listed: dict[tuple[int, str], Listed] = {}
    counts = dict.fromkeys(["", *sides], 0)
    spelt = {side.casefold(): side for side in counts}
    for row in table.rows:
        side = spelt.get(row.cells.get("side", "").casefold() if any(sides) else "")
        if side is None:
            raise _bad_row(
                table, row, Message("the side must be {sides}.", sides=" or ".join(sides))
            )
        counts[side] += 1
        number = table.number(row, "axle") if "axle" in table.columns else counts[side]
        if number is None or number < 1 or number % 1 or (number, side) in listed:
            cause = Message("number the axles from 1 in order of passing, once for each side.")
            raise _bad_row(table, row, cause)
        values: dict[str, object] = {name: row.cells.get(name) or None for name in _OPTIONS}
        if values["wheel_diameter_m"]:
            values["wheel_diameter_m"] = table.number(row, "wheel_diameter_m")
        try:
            options = BearingOptions.resolve(values)
        except UsageError as error:
            cause = Message("{cause}", cause=str(error).removeprefix("--"))
            raise _bad_row(table, row, cause) from None
        listed[int(number), side] = Listed(
            options.unit,
            options.wheel_diameter_m,
            options.bearing_geometry,
            row.cells.get("label") or None,
            row.cells.get("group") or None,
        )
    return listed


def _bad_row(table: Table, row: Row, cause: Message) -> InputError:
    message = Message("Line {line}: {cause}", line=row.line, cause=cause)
    return InputError("bad_value", message, table.source)
