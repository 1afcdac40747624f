"""The channels that a section can be measured at, and what exports call them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lineside.io.tables import normalise
from lineside.io.words import squash
from lineside.message import Message
from lineside.recording import Array
from lineside.track_circuit.circuit import solve
from lineside.track_circuit.parts import Parts
from lineside.track_circuit.section import ATTENUATOR_TURNS


class Channel(NamedTuple):
    """A channel in words, its unit, and its other column names."""

    title: Message
    unit: str
    spellings: str


CHANNELS = {
    "M1": Channel(Message("transmitter voltage"), "V", "tx_out tx_voltage 功出电压 发送功出电压"),
    "M2": Channel(Message("outdoor end of the sending cable"), "V", "送端电缆输出电压"),
    "M3": Channel(Message("rails at the sending end"), "V", "tx_rail 送端轨面电压"),
    "M4": Channel(Message("rails at the receiving end"), "V", "rx_rail 受端轨面电压"),
    "M5": Channel(Message("outdoor end of the receiving cable"), "V", "受端电缆输入电压"),
    "M6": Channel(
        Message("receiver input"),
        "V",
        "rail_in 轨入电压 主轨入电压 主轨道输入电压 接收入口主轨电压",
    ),
    "tx_current": Channel(Message("transmitter current"), "A", "功出电流 发送功出电流"),
    "tx_cable": Channel(
        Message("indoor end of the sending cable"), "V", "tx_cable_voltage 送端电缆侧电压"
    ),
    "tx_cable_current": Channel(Message("current into the sending cable"), "A", "送端电缆侧电流"),
    "rx_cable": Channel(
        Message("indoor end of the receiving cable"),
        "V",
        "rx_cable_voltage 受端电缆侧电压 受端电缆侧主轨电压",
    ),
    "small_track": Channel(
        Message("small track"), "V", "small_track_in 小轨入电压 小轨电压 小轨道输入电压"
    ),
    "receiver": Channel(
        Message("main track after the attenuator"), "V", "rail_out 轨出1电压 主轨出电压 轨出电压"
    ),
    "small_track_out": Channel(
        Message("small track after the attenuator"), "V", "轨出2电压 小轨出电压"
    ),
}
_SPELLINGS = {
    normalise(spelling): name
    for name, channel in CHANNELS.items()
    for spelling in (name, *channel.spellings.split())
}
NAMES = tuple(CHANNELS)
INDEX = {name: index for index, name in enumerate(NAMES)}
SIX = NAMES[:6]
MONITORED = ("M1", "tx_current", "tx_cable", "tx_cable_current", "rx_cable", "M6", "small_track")
# Those that hear the far end of the main track, nearest to the receiver first.
RECEIVING = ("receiver", "M6", "rx_cable", "M5", "M4")
FAR_END = [INDEX[name] for name in RECEIVING]

UNITS = {
    "v": 1.0,
    "mv": 1e-3,
    "a": 1.0,
    "ma": 1e-3,
    "伏": 1.0,
    "毫伏": 1e-3,
    "安": 1.0,
    "毫安": 1e-3,
}

# The other columns of a table of readings.
ROLES = {
    "unit": "section section_name section_id track_section 区段 区段名称 区段名 轨道区段 unit",
    "time": "time time_s timestamp datetime date_time 时间 采集时间 记录时间 日期时间",
    "date": "date 日期",
    "channel": "channel measurement quantity parameter variable 测点 通道 参数 模拟量",
    "value": "value reading 数值 值 测量值",
    "value_unit": "value_unit units 单位",
    "occupied": "occupied 占用",
    "position_m": "position_m position_km position distance_m 位置_m 位置",
    "current_a": "current_a current_ma current shunt_current_a 电流_a 分路电流 分路电流_a",
}


def measure(parts: Parts, receive_level: int) -> Array:
    """Every channel of `parts`, in the order of `NAMES` on the last axis."""
    values = solve(parts)
    values["receiver"] = values["M6"] * (receive_level / ATTENUATOR_TURNS)
    values["small_track_out"] = values["small_track"]
    # In memory each channel stays together, which makes the arithmetic on many readings quicker.
    return np.moveaxis(np.array([values[name] for name in NAMES]), 0, -1)


class Column(NamedTuple):
    """What a column holds: a channel, the factor to volts or amperes, and maybe whose it is."""

    channel: str
    scale: float
    section: str | None = None


@dataclass(frozen=True)
class Naming:
    """What an export calls its columns.

    Attributes
    ----------
    columns
        The export's own name for a channel or a role, beside the usual ones.
    units
        The unit of each channel that is not in volts or amperes, unless its header gives one.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)

    def role(self, role: str, names: Mapping[str, str]) -> str | None:
        """Which of a table's normalised column `names` plays `role`."""
        own = [normalise(self.columns[role])] if role in self.columns else []
        return next((name for name in (*own, *ROLES[role].split()) if name in names), None)

    def header_names(self, section: str | None = None) -> list[str]:
        """Names by which to know the header row, with those of one `section` in a wide table."""
        channels = [f"{name}_{unit}" for name in self._spellings for unit in ("", *UNITS)]
        wide = [f"{section}{gap}{name}" for name in channels for gap in ("_", "") if section]
        roles = [name for names in ROLES.values() for name in names.split()]
        return [*self.columns.values(), *channels, *wide, *roles]

    def column(self, header: str, sections: Mapping[str, str]) -> Column | None:
        """Read a header such as ``M6``, ``轨入电压(mV)`` or ``1234G_M6``.

        `sections` holds each known section's name under its `squash`. Without any, whatever stands
        apart before a channel's name is taken for a section's.
        """
        name = normalise(header)
        stem, _, last = name.rpartition("_")
        for text, unit in [(stem, last), (name, None)] if last in UNITS else [(name, None)]:
            squashed = squash(text)
            for spelling, (bare, channel) in self._spellings.items():
                if not (same := squashed == bare) and spelling not in text:
                    continue
                scale = UNITS[unit or self._unit(channel, spelling)]
                if same:
                    return Column(channel, scale)
                before, _, after = text.partition(spelling)
                if not (before and after):
                    if whose := sections.get(squash(before + after)):
                        return Column(channel, scale, whose)
                    if before.endswith("_") or (before and not spelling.isascii()):
                        return Column(channel, scale, _as_written(header, before))
        return None

    def _unit(self, channel: str, spelling: str) -> str:
        """Where the export has its own name for a channel, its unit goes with that name alone."""
        own = normalise(self.columns.get(channel, spelling)).startswith(spelling)
        return self.units.get(channel, "v").lower() if own else "v"

    @cached_property
    def _spellings(self) -> dict[str, tuple[str, str]]:
        """Each spelling's `squash` and channel: longest first, since one may end another."""
        found = dict(_SPELLINGS)
        for name in self.columns.keys() & CHANNELS.keys():
            stem, _, last = (own := normalise(self.columns[name])).rpartition("_")
            found[stem if stem and last in UNITS else own] = name
        return {one: (squash(one), found[one]) for one in sorted(found, key=len, reverse=True)}


def _as_written(header: str, start: str) -> str:
    """The start of `header` that is normalised to `start`."""
    ends = (end for end in range(len(header) + 1) if squash(header[:end]) == squash(start))
    return header[: next(ends, len(header))].strip()
