"""Channel names, units and settings in the rows above an export's samples."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from lineside.io.grid import Grid, kind_of, split
from lineside.io.values import readings
from lineside.io.words import agreed_rate, hertz_per, seconds_per, split_unit, squash, stated_rate

_UNIT = re.compile(
    r"[(\[].*[)\]]|[kmuμµn]?(?:v|a|pa|n|m|g|w)|volts?|amp(?:ere)?s?|db.?|rpm|%|°c?|degc?|sequence"
    r"|[cmuμµ]?m/s(?:\^?2|²|/s)?|counts?|-",
    re.IGNORECASE,
)
_UNITS_ROW = re.compile(r"(vertical|[vy]|eng(ineering)?)?units?(label)?|einheit|单位")
_NAMES_ROW = re.compile(r"(channel|signal|trace)(name|data|title)?s?|names?|source|通道(名|名称)?")
_X_UNIT = re.compile(r"(horizontal|[xh]|time)units?|xdimension")
_LENGTH = re.compile(r"recordlength|numberof(data)?points")
_SETTING = re.compile(r"([^\d\t:=：,;]+)[\s:=：]*(\d[\d.,]*(?:[eE][+-]?\d+)?)(?=\s*([^\s\d,;:=]*))")


class Header:
    """What the text around the samples says about them."""

    def __init__(self, grid: Grid, decimal_mark: str) -> None:
        self._grid = grid
        self._mark = decimal_mark
        self._rows = [_uncommented(row, grid.separator) for row in grid.header]

    def labels(self) -> list[tuple[str, str]]:
        """The name and unit of each column of samples, empty where none is given."""
        names, units = self._headings()
        # Rows that start with their own label fill in what is missing or says nothing.
        first = 1 if self._grid.positions[0] == 0 else 0
        vague = not _differ(names)
        for row in self._rows:
            cells = self._aligned(row)[first:]
            if vague and _NAMES_ROW.fullmatch(squash(row[0])) and all(cells):
                names[first:] = cells
            if _UNITS_ROW.fullmatch(squash(row[0])):
                units[first:] = [a or b for a, b in zip(units[first:], cells, strict=True)]
        if len(names) > 1:
            units[0] = units[0] or self._text(_X_UNIT)
        if len(names) == 2:
            names[1] = names[1] or self._text(_NAMES_ROW)
            units[1] = units[1] or self._text(_UNITS_ROW)
        return list(zip(names, units, strict=True))

    def rate(self) -> float | None:
        """The sample rate in Hz that the settings state."""
        return agreed_rate(
            stated_rate(name, value, unit)
            for label, value, unit in self._numbers()
            for name in _endings(label)
        )

    def length(self) -> float:
        """The number of samples that the settings promise, or 0."""
        lengths = (value for label, value, _ in self._numbers() if _LENGTH.fullmatch(squash(label)))
        return min(lengths, default=0)

    def _headings(self) -> tuple[list[str], list[str]]:
        """The names and units in the rows just above the samples."""
        names = units = [""] * len(self._grid.positions)
        for row in reversed(self._rows[-3:]):
            cells = self._aligned(row)
            if self._is_setting(row, cells):
                continue
            is_top = row is self._rows[0]
            if not any(units) and _are_units(cells) and not (is_top and _are_letters(cells)):
                units = [cell.strip("()[]") for cell in cells]
            elif _are_names(cells) and (not any(names) or _differ(cells)):
                bare, own = zip(*map(split_unit, cells), strict=True)
                # Brackets that tell channels apart, as in V(in) and V(out), hold no unit.
                if _differ(cells) and not _differ(bare):
                    return cells, units
                names, units = list(bare), [a or b for a, b in zip(units, own, strict=True)]
                if _differ(names):
                    break
        return list(names), list(units)

    def _is_setting(self, row: Sequence[str], cells: Sequence[str]) -> bool:
        if len(cells) == 1 and (":" in cells[0] or any(row[self._grid.positions[0] + 1 :])):
            return True
        if len(cells) > 1 and any(p.fullmatch(squash(row[0])) for p in (_X_UNIT, _UNITS_ROW)):
            return True
        if any(re.search(r"[:=：]\s*[+-]?\d", cell) for cell in cells):
            return True
        return any(stated_rate(*one) for cell in cells for one in self._settings_in(cell))

    def _aligned(self, row: Sequence[str]) -> list[str]:
        positions = self._grid.positions
        if len(row) == 1 and len(positions) > 1:  # The header has a separator of its own.
            others = (split(row[0], separator) for separator in "\t;, ")
            row = next((cells for cells in others if len(cells) == positions[-1] + 1), row)
        if self._grid.separator == " " and len(row) != positions[-1] + 1:
            row = [*[""] * positions[0], *row] if len(row) == len(positions) else []
        return [row[i] if i < len(row) else "" for i in positions]

    def _text(self, label: re.Pattern[str]) -> str:
        for row in [*self._rows, *self._grid.beside]:
            cells = [cell for cell in row if cell]
            if len(cells) > 1 and label.fullmatch(squash(cells[0])):
                return cells[1]
        return ""

    def _numbers(self) -> Iterator[tuple[str, float, str]]:
        """Each number among the settings, with the label before or above it, and its unit."""
        for row in [*self._rows, *self._grid.beside]:
            line = (" " if self._grid.separator == " " else "\t").join(filter(None, row))
            if self._grid.separator == ",":  # Mend "Rate: 25,600 Hz", which the commas split.
                line = re.sub(r"([:=： ]\d{1,3})\t(\d{3})(?![\d.])", r"\1\2", line)
            yield from self._settings_in(line)
        for above, below in pairwise(self._rows):
            for label, cell in zip(above, below, strict=False):
                if kind_of(label) == "t" and cell[:1].isdigit():
                    yield from self._settings_in(f"{label}\t{cell}")

    def _settings_in(self, line: str) -> Iterator[tuple[str, float, str]]:
        for label, number, unit in _SETTING.findall(line[:1000]):
            if found := readings(number.rstrip(".,")):
                known = unit if seconds_per(unit) or hertz_per(unit) else ""
                yield label, found.get(self._mark, max(found.values())), known


def _uncommented(row: Sequence[str], separator: str) -> Sequence[str]:
    if separator == " " and len(row) > 1 and row[0] in ("#", "%", "//"):
        return row[1:]
    first = re.sub(r"^(?:#|%|//)+\s*(?=.)", "", row[0])
    return [first, *row[1:]]


def _are_names(cells: Sequence[str]) -> bool:
    """Text, or channel numbers, but not the ``0,1,2`` of a data frame that has no names."""
    if not all(cells[1:]) or not any(cells) or list(cells) == [str(i) for i in range(len(cells))]:
        return False
    numbers = [cell for cell in cells if cell and kind_of(cell) != "t"]
    return _differ(numbers) and all(re.fullmatch("[0-9]{1,2}", cell) for cell in numbers)


def _differ(cells: Sequence[str]) -> bool:
    return len(set(cells)) == len(cells)


def _are_letters(cells: Sequence[str]) -> bool:
    """Whether a lone header row such as ``t,a,v`` is better read as names than as units."""
    return _differ(cells) and not seconds_per(cells[0])


def _are_units(cells: Sequence[str]) -> bool:
    texts = [cell for cell in cells if cell]
    n_units = sum(bool(_UNIT.fullmatch(t) or seconds_per(t) or hertz_per(t)) for t in texts)
    return bool(texts) and n_units > len(texts) / 2


def _endings(label: str) -> list[str]:
    """A label, and its last words in case a sentence leads up to it."""
    words = label.split()
    endings = (" ".join(words[start:]) for start in range(max(len(words) - 3, 1), len(words)))
    vague = ("interval", "increment", "delta")
    return [label, *(end for end in endings if squash(split_unit(end)[0]) not in vague)]
