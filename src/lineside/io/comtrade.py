"""COMTRADE records (IEEE C37.111): a .cfg with its .dat, or one .cff."""

import math
import re
from pathlib import Path

import comtrade
import numpy as np

from lineside.errors import InputError
from lineside.io.contents import Channel, Contents, from_arrays, miscounted
from lineside.io.files import (
    MAX_TEXT_BYTES,
    check_channels,
    check_file,
    check_size,
    companion,
    decode,
    empty,
    truncated,
    unreadable,
)
from lineside.io.timing import Timing, timing_of
from lineside.message import Message

_SECTION = re.compile(rb"(?im)^(?:\xef\xbb\xbf)?--- *file type: *([a-z]+)[^\n]*\n")
_SAMPLE_BYTES = {"BINARY": 2, "BINARY32": 4, "FLOAT32": 4}


def read(path: Path) -> Contents:
    """Load the analogue channels, scaled by ``a * x + b`` and left primary or secondary."""
    check_file(path, max_bytes=MAX_TEXT_BYTES)
    raw_settings, raw = _cff_parts(path) if path.suffix.lower() == ".cff" else _pair(path)
    settings = _clean_settings(decode(raw_settings))
    options = {"ignore_warnings": True, "use_numpy_arrays": True, "use_double_precision": True}
    cfg = comtrade.Cfg(**options)
    cfg.read(settings)
    n_samples = cfg.sample_rates[-1][1]
    if n_samples <= 0:
        raise empty()
    # The library fills samples that the data file lacks with zeros.
    body: str | bytes = raw
    is_1991 = cfg.rev_year == "1991"
    if cfg.ft.upper() in _SAMPLE_BYTES:
        row = 8 + cfg.analog_count * _SAMPLE_BYTES[cfg.ft.upper()]
        n_held = len(raw) // (row + 2 * math.ceil(cfg.status_count / 16))
        if n_held < n_samples:
            raise truncated()
    else:
        rows = raw.replace(b" ", b"").replace(b"\x1a", b"").split()
        n_held, rows = len(rows), rows[:n_samples]
        if n_held < n_samples or rows[-1].count(b",") <= cfg.analog_count + cfg.status_count:
            raise truncated()
        # Of the marks for a missing value, the library knows only 99999, or a blank in 1991.
        missing = rb"(?m),(?:999999)?(?=,|$)" if is_1991 else rb"(?m),(?=,|$)"
        body = re.sub(missing, b",nan", b"\n".join(rows)).decode("latin-1")
    check_size(n_samples * (8 * cfg.analog_count + 4 * cfg.status_count))
    record = comtrade.Comtrade(**options)
    record.read(settings, body)
    timing = timing_of(record.time) if cfg.timestamp_critical else _declared(cfg.sample_rates)
    steps = np.diff(record.time)
    if timing.rate and not cfg.timestamp_critical and (steps > 1.5 / timing.rate).any():
        timing = Timing.broken_at(int(steps.argmax()) + 1)  # The samples' numbers skip.
    if is_1991 and cfg.ft.upper() == "BINARY":
        # It takes FFFF for missing, but that is also the -1 of any signal that crosses zero.
        for channel, values in zip(cfg.analog_channels, record.analog, strict=True):
            values[np.isnan(values)] = channel.b - channel.a
    signals = [
        (Channel(channel.name or f"ch{channel.n}", n_samples, timing, channel.uu), values)
        for channel, values in zip(cfg.analog_channels, record.analog, strict=True)
    ]
    # Some recorders fill the data file up to a whole block.
    more = [miscounted(n_samples, n_held)] if n_held > 1.1 * n_samples + 16 else []
    return from_arrays("COMTRADE", signals, more)


def _pair(path: Path) -> tuple[bytes, bytes]:
    if (samples := companion(path, ".dat")) is None:
        message = Message(
            "A COMTRADE record keeps its samples in {name}, which is missing. Put it beside this "
            "file.",
            name=path.with_suffix(".dat").name,
        )
        raise InputError("not_found", message)
    check_file(samples, max_bytes=MAX_TEXT_BYTES)
    return path.read_bytes(), samples.read_bytes()


def _cff_parts(path: Path) -> tuple[bytes, bytes]:
    raw = path.read_bytes()
    settings = None
    previous = None
    for section in _SECTION.finditer(raw):
        if previous and previous[1].upper() == b"CFG":
            settings = raw[previous.end() : section.start()]
        if settings and section[1].upper() == b"DAT":
            return settings, raw[section.end() :]
        previous = section
    raise truncated() if previous else unreadable(Message("it has no COMTRADE sections"))


def _clean_settings(text: str) -> str:
    """Drop blank lines between rows, and check the counts before the library allocates for them."""
    lines = text.strip().split("\n")
    if len(lines) > 1 and not any(map(str.strip, lines[1::2])):
        lines = lines[::2]
    counts = re.match(r"\s*\d+\s*,\s*(\d+)\s*A\s*,\s*(\d+)\s*D", "".join(lines[1:2]), re.IGNORECASE)
    if not counts:
        raise unreadable(Message("its second line does not count COMTRADE channels"))
    check_channels(max(int(counts[1]), int(counts[2])))
    if len(lines) < int(counts[1]) + int(counts[2]) + 8:
        raise truncated()
    return "\n".join(lines)


def _declared(segments: list[tuple[float, int]]) -> Timing:
    """One rate, though recorders that follow the mains frequency declare many close ones."""
    rate = segments[0][0]
    if not 0 < rate < math.inf:
        return Timing()
    start = 0
    for other, end in segments:
        if not math.isclose(other, rate, rel_tol=0.005):
            return Timing.broken_at(start)
        start = end
    return Timing(rate)
