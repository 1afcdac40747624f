"""National Instruments' TDMS files, scaled as they say and read a stretch at a time."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from nptdms import TdmsChannel, TdmsFile, TdmsGroup
from nptdms.log import log_manager

from lineside.io.axes import Column, is_time, spectrum, time_timing
from lineside.io.contents import Channel, Contents, spans
from lineside.io.files import check_size, truncated, unreadable
from lineside.io.timing import Timing
from lineside.io.words import (
    agreed_rate,
    hertz_per,
    is_frequency_name,
    is_time_name,
    seconds_per,
    split_unit,
    stated_rate,
    tidy,
)
from lineside.message import Message
from lineside.recording import Array

# Its console handler would print what is reported here as an error.
log_manager.set_level(logging.ERROR)

_LEAD_IN = 28
_BLOCK_VALUES = 2**21
_KNOWN_SCALES = re.compile(
    "Linear|Polynomial|Table|RTD|Strain|Thermistor|Thermocouple|Add|Subtract|AdvancedAPI"
)


def read(path: Path) -> Contents:
    """Open every numeric channel, named ``group/channel``."""
    _check_segments(path)
    # Given a name, npTDMS would trust a .tdms_index beside it, which may be stale.
    file = _Reopenable(path)
    with file.opened():
        tdms = TdmsFile.open(file)
        found = [pair for group in tdms.groups() for pair in _signals(group, tdms.properties)]
    if not found and any(_is_spectrum(one) for g in tdms.groups() for one in g.channels()):
        raise spectrum()

    def chunks(indices: Sequence[int]) -> Iterator[Array]:
        chosen = [found[index][0] for index in indices]
        for one in chosen:
            _check_scales(one.properties, tdms[one.group_name].properties, tdms.properties)
        with file.opened():
            yield from _gathered(_stretches(tdms, chosen), len(chosen[0]))

    simulated = bool(tdms.properties.get("simulated") == 1)
    return Contents("TDMS", [channel for _, channel in found], chunks, simulated=simulated)


class _Reopenable:
    """A file that is closed between uses, while npTDMS keeps the metadata that it has parsed."""

    def __init__(self, path: Path) -> None:
        self._path = path

    @contextmanager
    def opened(self) -> Iterator[None]:
        with self._path.open("rb") as file:
            self.read, self.readinto = file.read, file.readinto
            self.seek, self.tell = file.seek, file.tell
            yield


def _stretches(tdms: TdmsFile, chosen: Sequence[TdmsChannel]) -> Iterator[list[Array]]:
    """The samples of each chosen channel, a stretch of equal length at a time."""
    done = 0
    # Channels that make up most of the file are read in one pass, while they keep in step.
    if 2 * len(chosen) > sum(map(len, tdms.groups())):
        names = [(one.group_name, one.name) for one in chosen]
        for chunk in tdms.data_chunks():
            rows = [chunk[group][name][:] for group, name in names]
            if len(set(map(len, rows))) > 1:
                break
            if len(rows[0]):
                done += len(rows[0])
                yield rows
    if left := len(chosen[0]) - done:
        # npTDMS reads whole chunks, so a span shorter than those would read them many times.
        stored = len(next(chosen[0].data_chunks()))
        for span in spans(left, len(chosen), least=stored):
            yield [one[done + span.start : done + span.stop] for one in chosen]


def _gathered(stretches: Iterator[list[Array]], n_samples: int) -> Iterator[Array]:
    """Copy stretches of any lengths into large blocks, each while it is still in the cache."""
    rows, used = next(stretches), 0
    for span in spans(n_samples, len(rows), least=_BLOCK_VALUES // len(rows)):
        block, filled = np.empty((len(rows), span.stop - span.start), np.result_type(*rows)), 0
        while filled < block.shape[1]:
            if used == len(rows[0]):
                rows, used = next(stretches), 0
            n = min(len(rows[0]) - used, block.shape[1] - filled)
            for index, row in enumerate(rows):
                block[index, filled : filled + n] = row[used : used + n]
            filled, used = filled + n, used + n
        yield block


def _check_segments(path: Path) -> None:
    """npTDMS reads what there is of a last segment whose lead-in promises more."""
    size, position = path.stat().st_size, 0
    with path.open("rb") as file:
        while position < size:
            file.seek(position)
            lead_in = file.read(_LEAD_IN)
            if not b"TDSm".startswith(lead_in[:4]):
                return
            big_endian = int.from_bytes(lead_in[4:8], "little") & 64
            length = int.from_bytes(lead_in[12:20], "big" if big_endian else "little")
            position += _LEAD_IN + length
    if position > size:
        raise truncated()


def _check_scales(*scopes: Mapping[str, object]) -> None:
    """npTDMS gives raw counts for a channel with a kind of scale that it does not know."""
    for scope in scopes:
        kinds = [str(value) for key, value in scope.items() if key.endswith("]_Scale_Type")]
        for kind in kinds:
            if not _KNOWN_SCALES.fullmatch(kind) and scope.get("NI_Scaling_Status") != "scaled":
                raise unreadable(Message("it needs a scale of the kind '{kind}'", kind=kind))
        if kinds:
            return


def _signals(
    group: TdmsGroup, file_properties: Mapping[str, object]
) -> Iterator[tuple[TdmsChannel, Channel]]:
    channels = [one for one in group.channels() if len(one) and one.dtype.kind in "iufM"]
    axes = {one.name: axis for one in channels if (axis := _time_axis(one))}
    for one in channels:
        if one.name in axes or _is_spectrum(one):
            continue
        stated = _waveform_rate(one) or _stated(one.properties, group.properties, file_properties)
        axis = next((axis for axis in axes.values() if len(axis.values) == len(one)), None)
        timing = time_timing(axis, stated) if axis else Timing(stated)
        unit = str(one.properties.get("unit_string", ""))
        yield one, Channel(f"{group.name}/{one.name}", len(one), timing, unit)


def _time_axis(channel: TdmsChannel) -> Column | None:
    name, unit = split_unit(channel.name)
    unit = str(channel.properties.get("unit_string", "")) or unit
    if (
        channel.dtype.kind != "M"
        and not (is_time_name(name) and len(name) > 1)
        and not seconds_per(unit)
    ):
        return None
    check_size(8 * len(channel))
    values = channel[:]
    if channel.dtype.kind == "M":
        return Column((values - values[0]) / np.timedelta64(1, "s"), "time", "s")
    return column if is_time(column := Column(values, name, unit)) else None


def _is_spectrum(channel: TdmsChannel) -> bool:
    name, unit = (str(channel.properties.get(key, "")) for key in ("wf_xname", "wf_xunit_string"))
    return bool(hertz_per(unit)) or is_frequency_name(name)


def _waveform_rate(channel: TdmsChannel) -> float | None:
    step = channel.properties.get("wf_increment")
    unit = str(channel.properties.get("wf_xunit_string", ""))
    seconds = seconds_per(unit or "s")
    # LabVIEW writes an increment of 1 for values that have no time base.
    if not isinstance(step, int | float) or not 1e-15 < step < 1e15 or (step == 1 and not unit):
        return None
    return tidy(1 / step / seconds) if seconds else None


def _stated(*scopes: Mapping[str, object]) -> float | None:
    """The rate among the properties of the first scope that has one."""
    for scope in scopes:
        numbers = {key: value for key, value in scope.items() if isinstance(value, int | float)}
        if rate := agreed_rate(stated_rate(key, value) for key, value in numbers.items()):
            return rate
    return None
