"""Which of a file's channels are the coil's and the contact's voltage and current."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from lineside.errors import InputError
from lineside.io.channels import choose, listing
from lineside.message import Message
from lineside.options import flag
from lineside.relay_life.waveforms.options import ROLES, FeatureOptions

_PARTS = {
    "coil": "coil|drive|solenoid|excitation|spulen?|线圈",
    "contact": "contacts?|cont(?!r)|kontakt|switch|closed|触点|触头|接点",
    "load": "load|负载",
}
_QUANTITIES = {
    "voltage": "voltage|volts?|spannung|电压|[uv]",
    "current": "current|curr?|amps?|strom|电流|i",
}
# The part and quantity in a name, best first. The load carries the contact's current, and its
# voltage shows when the contact is closed.
_NAMINGS = {
    "coil_voltage": [("coil", "voltage"), ("coil", "")],
    "coil_current": [("coil", "current")],
    "contact_voltage": [
        ("contact", "voltage"),
        ("contact", ""),
        ("load", "voltage"),
        ("", "voltage"),
    ],
    "contact_current": [("contact", "current"), ("load", "current"), ("", "current")],
}
_UNIT = re.compile(r"([kmuμ]?)(v|a)|(volt|amp)(?:ere)?s?")
_PREFIXES = {"k": 1e3, "m": 1e-3, "u": 1e-6, "μ": 1e-6}


class Signal(NamedTuple):
    """A role, the index of its channel, and the volts or amperes in one unit of that."""

    role: str
    channel: int
    scale: float


@lru_cache(maxsize=64)
def find_signals(
    names: tuple[str, ...], units: tuple[str, ...], options: FeatureOptions
) -> tuple[Signal, ...]:
    """The channel for each role that has one: as `options` say, or else by its name and unit.

    A file's only channel is the contact's, unless it is named as the coil's.
    """
    given = {role: wanted for role in ROLES if (wanted := getattr(options, role)) is not None}
    found = {
        role: _named(names, role, wanted)
        for role, wanted in given.items()
        if wanted.casefold() != "none"
    }
    if len(set(found.values())) < len(found):
        raise _unclear(Message("Two options name the same channel."), names)
    read = [_read(name, unit) for name, unit in zip(names, units, strict=True)]
    for role in ROLES:
        for naming in () if role in given else _NAMINGS[role]:
            fitting = [i for i, one in enumerate(read) if one[:2] == naming]
            fitting = [index for index in fitting if index not in found.values()]
            if len(fitting) > 1 and naming[0]:
                raise _unclear(Message("Several channels could be {flag}.", flag=flag(role)), names)
            if len(fitting) == 1:
                found[role] = fitting[0]
                break
    if len(names) == 1 and not found and "contact_voltage" not in given:
        found["contact_voltage"] = 0
    if not found.keys() & ROLES[2:]:
        raise _unclear(Message("No channel is named as the contact's voltage or current."), names)
    sensors = options.coil_v_per_unit, 1, options.contact_v_per_unit, options.contact_a_per_unit
    return tuple(
        Signal(role, found[role], sensor * read[found[role]][2])
        for role, sensor in zip(ROLES, sensors, strict=True)
        if role in found
    )


def _named(names: Sequence[str], role: str, wanted: str) -> int:
    try:
        (index,) = choose(names, wanted)
    except (InputError, ValueError):
        problem = Message("{flag} '{name}' is not one channel.", flag=flag(role), name=wanted)
        raise _unclear(problem, names) from None
    return index


def _read(name: str, unit: str) -> tuple[str, str, float]:
    """The part and the quantity that a channel's name and unit state, and the unit's size."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    group, slash, own = spaced.casefold().rpartition("/")
    # A slash stands after a TDMS group, or before a unit.
    text = f"{group} {own}" if slash and _UNIT.fullmatch(own.strip()) else own
    part = next((part for part, word in _PARTS.items() if re.search(word, text)), "")
    words = re.findall(r"[a-zμ]+|电.", re.sub(_PARTS[part], " ", text) if part else text)
    stated = _UNIT.fullmatch(unicodedata.normalize("NFKC", unit).casefold().strip())
    stated = stated or (_UNIT.fullmatch(words[-1]) if words and (part or words[1:]) else None)
    named = [q for word in words for q, its in _QUANTITIES.items() if re.fullmatch(its, word)]
    # An oscilloscope reads everything in volts, so the unit alone makes no contact voltage.
    if stated and (part or "a" in stated[0]):
        named.append("current" if "a" in stated[0] else "voltage")
    if not part and slash:
        part = next((part for part, word in _PARTS.items() if re.fullmatch(word, group)), "")
    return part, named[0] if named else "", _PREFIXES.get(stated[1], 1.0) if stated else 1.0


def _unclear(problem: Message, names: Sequence[str]) -> InputError:
    message = Message(
        "{problem} Choose with --coil-voltage, --coil-current, --contact-voltage and "
        "--contact-current from: {choices}.",
        problem=problem,
        choices=listing(names, range(len(names))),
    )
    return InputError("no_such_channel", message)
