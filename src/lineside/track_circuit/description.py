"""Section files, and sheets that describe many sections."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from lineside.errors import InputError, naming
from lineside.io.settings import read_toml, typed
from lineside.io.tables import SUFFIXES, normalise, read_table
from lineside.io.words import squash
from lineside.message import Message
from lineside.track_circuit.channels import CHANNELS, ROLES, UNITS, Column, Naming
from lineside.track_circuit.section import Section

_SHEET_NAMES = {
    "载频": "carrier_hz",
    "长度": "length_m",
    "区段长度": "length_m",
    "电容个数": "capacitors",
    "电容数量": "capacitors",
    "电容容量": "capacitor_uf",
    "发送电平": "transmit_level",
    "接收电平": "receive_level",
    "电缆总长": "cable_total_km",
    "实际电缆": "cable_laid_km",
    "capacitor_μf": "capacitor_uf",
}


@dataclass(frozen=True)
class Description:
    """What the user says about the sections in an export.

    Attributes
    ----------
    values, name, source
        A section file's values, the section's name if it gives one, and the file's name.
    rows
        A sheet's values for each section, which win over `values`, or what is wrong with its row.
    """

    values: Mapping[str, Any] = field(default_factory=dict)
    name: str | None = None
    naming: Naming = field(default_factory=Naming)
    rows: Mapping[str, Mapping[str, Any] | InputError] = field(default_factory=dict)
    source: str | None = None

    @property
    def names(self) -> dict[str, str]:
        """The names of the sections described, each under its `squash`."""
        return {squash(name): name for name in [*self.rows, *filter(None, [self.name])]}

    @cached_property
    def column(self) -> Callable[[str], Column | None]:
        """What a header names, as by `Naming.column`. A table and its reference share most."""
        return cache(partial(self.naming.column, sections=self.names))

    def section(self, unit: str | None) -> Section | None:
        """The section called `unit`; None if nothing at all was described."""
        if self.source is None:
            return None
        with naming(self.source):
            if not self.rows:
                return _validated(self.values)
            only = next(iter(self.rows)) if len(self.rows) == 1 and not unit else ""
            row = self.rows.get(self.names.get(squash(unit or only), ""))
            if row is None:
                raise InputError("unknown_section", _not_listed(unit))
            if isinstance(row, InputError):
                raise row
            return _validated({**self.values, **row})


def describe(*paths: Path | None) -> Description:
    """Read a section file, a sheet of sections, or one of each."""
    found: dict[str, Any] = {}
    for path in filter(None, paths):
        with naming(path.name):
            found |= _sheet(path) if path.suffix.lower() in SUFFIXES else _section_file(path)
        found["source"] = path.name
    return Description(**found)


def write_section(path: Path, section: Section) -> None:
    """Write a section file with the values that are not defaults."""
    values = section.model_dump(exclude_defaults=True)
    path.write_text("".join(f"{key} = {value:g}\n" for key, value in values.items()), "utf-8")


def _section_file(path: Path) -> dict[str, Any]:
    values = read_toml(path, "bad_section")
    if isinstance(values.get("section"), dict):
        values |= values.pop("section")
    columns = _table(values.pop("columns", {}), "columns", [*CHANNELS, *ROLES])
    units = _table(values.pop("units", {}), "units", list(CHANNELS))
    for channel, unit in units.items():
        if unit.lower() not in UNITS:
            message = Message(
                "The unit of {channel} cannot be '{unit}'. Write V, mV, A or mA.",
                channel=channel,
                unit=unit,
            )
            raise InputError("bad_section", message)
    name, values = values.pop("name", None), typed(values, Section, path.parent)
    return {"values": values, "name": name and str(name), "naming": Naming(columns, units)}


def _table(given: Any, title: str, keys: list[str]) -> dict[str, str]:
    known = {normalise(key): key for key in keys} | {"section": "unit"}
    if not isinstance(given, dict) or not all(
        known.get(normalise(key)) in keys and isinstance(text, str) and normalise(text)
        for key, text in given.items()
    ):
        message = Message(
            'Each line under [{title}] must read like M6 = "text", starting with one of {keys}.',
            title=title,
            keys=", ".join(keys),
        )
        raise InputError("bad_section", message)
    return {known[normalise(key)]: text for key, text in given.items()}


def _sheet(path: Path) -> dict[str, Any]:
    spellings = {key: key for key in Section.model_fields} | _SHEET_NAMES
    spellings |= {f"{name}_{key.rpartition('_')[2]}": key for name, key in _SHEET_NAMES.items()}
    table = read_table(path, expect=spellings)
    key = Naming().role("unit", table.columns) or "name"
    rows: dict[str, Any] = {}
    for row, name in zip(table.rows, table.texts(key), strict=True):
        try:
            values = {
                spellings[column]: cell if "-" in cell[1:] else table.number(row, column)
                for column, cell in row.cells.items()
                if cell and column in spellings
            }
            if rows.setdefault(name, values) != values:
                message = Message("The section {name} has two rows. Remove one.", name=name)
                raise InputError("bad_section", message)
        except InputError as error:
            rows[name] = error
    if not rows:
        raise InputError("empty", Message("The sheet lists no section. Add a row for each."))
    return {"rows": rows}


def _validated(values: Mapping[str, Any]) -> Section:
    try:
        return Section.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
    key, given = "".join(map(str, problem["loc"][:1])), str(problem["input"])
    if extra := [name for name in values if name not in Section.model_fields]:
        message = Message(
            "A section has no value called '{key}'. Its values are {keys}.",
            key=extra[0],
            keys=", ".join(Section.model_fields),
        )
    elif problem["type"] == "missing":
        message = Message("The section lacks {key}. Add it.", key=key)
    elif key == "carrier_hz":
        message = Message(
            "carrier_hz cannot be {value}. Give 1700, 2000, 2300 or 2600.", value=given
        )
    elif key:
        low, high = Section.model_fields[key].metadata
        message = Message(
            "{key} cannot be {value}. Give a number from {low:g} to {high:g}, and a whole one for "
            "a count or a level.",
            key=key,
            value=given,
            low=low.ge,
            high=high.le,
        )
    else:
        message = Message("cable_laid_km cannot be more than cable_total_km.")
    raise InputError("bad_section", message)


def _not_listed(unit: str | None) -> Message:
    if unit:
        return Message("The sheet has no row for the section {unit}. Add one.", unit=unit)
    return Message(
        "The readings do not say which section they are from. Add a `section` column, or give "
        "--unit."
    )
