"""LabVIEW measurement files: a text export with a fixed header, written in segments."""

import re
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from lineside.io.axes import spectrum
from lineside.io.contents import Contents
from lineside.io.exports import from_grid
from lineside.io.files import MAX_TEXT_BYTES, check_file, empty, read_text, truncated, unreadable
from lineside.io.grid import from_text
from lineside.io.timing import Timing
from lineside.io.words import tidy
from lineside.message import Message

_SEGMENT = re.compile(r"(?ms)^Channels[\t,].*?^X_Value[^\n]*\n")
# LabVIEW prints Delta_X with six decimals, so 51.2 kHz reads back as 50 kHz.
_COARSE_ABOVE_HZ = 2000


def read(path: Path) -> Contents:
    """Load the file, with its segments end to end."""
    check_file(path, max_bytes=MAX_TEXT_BYTES)
    text = read_text(path)
    if "X_Value" not in text or not (segments := list(_SEGMENT.finditer(text))):
        if text.startswith("LabVIEW"):
            raise truncated()
        # Without headers, the file is bare columns.
        return from_grid("LVM", from_text(text))
    headers = [_settings(segment[0]) for segment in segments]
    ends = [*(segment.start() for segment in segments[1:]), len(text)]
    bodies = [text[segment.end() : end] for segment, end in zip(segments, ends, strict=True)]
    first = headers[0]
    if any(header["X_Value"] != first["X_Value"] for header in headers):
        raise unreadable(Message("its segments hold different channels"))
    if "Frequency" in first.get("X_Dimension", []):
        raise spectrum()
    if not any(map(str.strip, bodies)):
        raise empty()
    grid = from_text("".join(bodies))
    names = ["X_Value", *first["X_Value"]]
    units = first.get("Y_Unit_Label", [])
    units = [
        "s" if name == "X_Value" else unit
        for name, unit in zip(names, ["", *units, *[""] * len(names)], strict=False)
    ]
    contents = from_grid(
        "LVM",
        replace(
            grid, header=[[f"{n} [{u}]" if u else n for n, u in zip(names, units, strict=True)]]
        ),
    )
    if (contents.channels[0].n_samples or 0) < sum(_number(one, "Samples") for one in headers):
        raise truncated()
    if 0 in grid.positions and contents.channels[0].timing != Timing():
        return contents
    timing = _timing(headers)
    return replace(contents, channels=[replace(one, timing=timing) for one in contents.channels])


def _settings(header: str) -> dict[str, list[str]]:
    rows = (line.split(header[len("Channels")]) for line in header.splitlines())
    return {row[0]: row[1:] for row in rows}


def _number(settings: dict[str, list[str]], key: str) -> float:
    """The first channel's value, with a time of day in seconds; 0 if there is none."""
    parts = (settings.get(key) or [""])[0].replace(",", ".").split(":")
    return sum(float(part or 0) * 60**power for power, part in enumerate(reversed(parts)))


def _timing(headers: list[dict[str, list[str]]]) -> Timing:
    """The timing of a file without a time column."""
    step = _number(headers[0], "Delta_X")
    if not 1e-15 < step < 1e15 or step == 1:
        return Timing()
    n_samples = 0
    for before, after in pairwise(headers):
        length = _number(before, "Samples")
        n_samples += int(length)
        elapsed = (_number(after, key) - _number(before, key) for key in ("X0", "Time"))
        if not any(abs(seconds - length * step) <= step + 1e-6 * length for seconds in elapsed):
            return Timing.broken_at(n_samples)
    doubt = Message(
        "The file gives the time between samples only to the microsecond, so the rate may be off "
        "by {percent:.1f}%. Give the exact one with --sample-rate.",
        percent=100 * 0.5e-6 / step,
    )
    coarse = 1 / step > _COARSE_ABOVE_HZ and step == round(step, 6)
    return Timing(tidy(1 / step), doubt if coarse else None)
