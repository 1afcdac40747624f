"""One way to read a recording, whatever its format."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from lineside.errors import InputError, UsageError, naming
from lineside.io.channels import Choice, choose, listing
from lineside.io.contents import Channel, Contents, from_arrays
from lineside.io.files import (
    check_channels,
    check_file,
    check_size,
    configuration_of,
    empty,
    reading,
)
from lineside.io.output import writing
from lineside.io.timing import Timing
from lineside.message import Message
from lineside.recording import Array, Recording

Data: TypeAlias = str | PathLike[str] | Recording

_MODULES = {
    suffix: f"lineside.io.{module}"
    for module, suffixes in {
        "sound": ".wav .wave .bwf .rf64 .flac .ogg .oga .opus .aif .aiff .mp3 .m4a .aac .amr .3gp",
        "mat": ".mat",
        "npy": ".npy",
        "tdms": ".tdms",
        "comtrade": ".cfg .cff",
        "uff": ".uff .unv .uff58",
        "lvm": ".lvm",
        "exports": ".csv .tsv .txt .dat .asc .xlsx .xlsm .xls .ods",
    }.items()
    for suffix in suffixes.split()
}
SUFFIXES = frozenset(_MODULES)
"""The suffixes of recordings, in lower case."""


def read_recording(
    data: Data, *, channel: Choice = None, sample_rate: float | None = None
) -> Recording:
    """Read a whole recording, without resampling, mixing or rescaling it.

    Parameters
    ----------
    data
        A file with one of the `SUFFIXES`, or a recording to choose channels from.
    channel
        One or several of: a name in any letter case, a number from 1, a wildcard
        (``*_DE_time``), or a part of just one name (``DE``). All channels by default.
    sample_rate
        In Hz, for a file that states none. A rate that the file states comes first.

    Returns
    -------
    Recording
        Its rate is None when neither the file nor `sample_rate` gives one.

    Raises
    ------
    InputError
        If the file cannot be read, or the channels differ in length or rate.
    """
    opened = _open(data, channel, sample_rate)
    if len(opened.groups()) > 1:
        message = Message(
            "The channels differ in length or rate. Choose with --channel: {choices}.",
            choices=opened.choices(),
        )
        raise InputError("several_signals", message, opened.source)
    chunks, n_bytes = [], 0
    with naming(opened.source):
        if opened.path:
            check_size(4 * len(opened.indices) * (opened.channels[0].n_samples or 0))
        for chunk in opened.chunks(opened.indices):
            chunks.append(chunk)
            check_size(n_bytes := n_bytes + (4 * chunk.size if opened.path else 0))
    return opened.recording(_joined(chunks))


def read_signal(
    data: Data, *, channel: Choice = None, sample_rate: float | None = None, block_s: float
) -> Iterator[Recording]:
    """Read one channel with a known rate, a block at a time.

    Parameters
    ----------
    data, channel, sample_rate
        As for `read_recording`.
    block_s
        The length of each block in seconds, rounded to whole samples. The last may be shorter.

    Returns
    -------
    Iterator of Recording
        Consecutive blocks of shape ``(1, n_samples)``. Damage late in a file raises only when its
        block is reached, so use no block's result until the iterator ends.

    Raises
    ------
    InputError
        If the file cannot be read, has no rate, or leaves a choice of channels.
    """
    if not block_s > 0:
        raise UsageError(f"block_s must be a positive number of seconds, not {block_s}.")
    opened = _open(data, channel, sample_rate)
    with naming(opened.source):
        rate = _only_rate(opened)
    length = max(round(min(block_s * rate, 2**62)), 1)
    return map(opened.recording, _blocks(opened.chunks(opened.indices), length))


def read_blocks(
    data: Data,
    pick: Callable[[Sequence[str], Sequence[str]], Sequence[int]],
    *,
    sample_rate: float | None = None,
    length: int,
) -> Iterator[Recording]:
    """Read several channels with a known rate, `length` samples at a time, as `read_signal` does.

    `pick` is given the names and units of all the channels, and returns the indices to read.
    """
    if isinstance(data, Recording) and data.sample_rate and data.n_samples and not sample_rate:
        return _slices(data, pick(data.channels, data.units), length)
    whole = _open(data, None, sample_rate)
    with naming(whole.source):
        indices = pick([one.name for one in whole.channels], [one.unit for one in whole.channels])
        opened = replace(whole, indices=indices, channels=[whole.channels[i] for i in indices])
        if len(opened.groups()) > 1:
            message = Message(
                "These channels differ in length or rate: {choices}. Export them alike.",
                choices=opened.choices(),
            )
            raise InputError("several_signals", message)
        _rate(opened.channels[0].timing)
    return map(opened.recording, _blocks(opened.chunks(indices), length))


def describe(
    path: str | PathLike[str], *, channel: Choice = None, sample_rate: float | None = None
) -> dict[str, Any]:
    """Say what a file holds, as plain data for JSON.

    Parameters
    ----------
    path, channel, sample_rate
        As for `read_recording`.

    Returns
    -------
    dict
        ``format``, ``simulated`` and ``warnings``; one item per channel in ``channels``,
        ``units``, ``rms``, ``lengths`` and ``sample_rates``; and the first channel's
        ``sample_rate`` in Hz, ``n_samples`` and ``seconds``. The RMS is that of the finite
        samples. What is not known is None.
    """
    opened = _open(path, channel, sample_rate)
    levels: dict[int, _Level] = {}
    for indices in opened.groups():
        levels |= {index: _Level() for index in indices}
        for chunk in opened.chunks(indices):
            for index, samples in zip(indices, chunk, strict=True):
                levels[index].add(samples)
    ordered = [levels[index] for index in opened.indices]
    rates = [one.timing.rate for one in opened.channels]
    warnings = list(opened.warnings())
    if n_bad := sum(level.n_samples - level.n_finite for level in ordered):
        warnings.append(Message("{count} samples are missing or not finite.", count=n_bad))
    return {
        "format": opened.contents.format,
        "channels": [one.name for one in opened.channels],
        "units": [one.unit for one in opened.channels],
        "sample_rate": rates[0],
        "n_samples": ordered[0].n_samples,
        "seconds": ordered[0].n_samples / rates[0] if rates[0] else None,
        "rms": [level.rms() for level in ordered],
        "lengths": [level.n_samples for level in ordered],
        "sample_rates": rates,
        "simulated": opened.contents.simulated,
        "warnings": [str(warning) for warning in warnings],
    }


def write_sound(path: str | PathLike[str], recording: Recording) -> None:
    """Write a 32-bit float WAV or a 24-bit FLAC, as the suffix says.

    The same samples give the same bytes. A simulated recording is tagged inside the file, and
    reads back as simulated. FLAC takes only samples from -1 to 1, and at most 8 channels.
    """
    from lineside.io.sound import encode

    path = Path(path)
    encoded = encode(recording, path.suffix.lower())
    with writing(path) as draft:
        draft.write_bytes(encoded)


@dataclass(frozen=True)
class _Opened:
    """A file's chosen channels, with their rates settled."""

    source: str
    path: Path | None
    contents: Contents
    indices: Sequence[int]
    channels: Sequence[Channel]

    def choices(self) -> str:
        return listing([one.name for one in self.contents.channels], self.indices)

    def groups(self) -> list[list[int]]:
        """The indices of the channels that share a length and a rate."""
        groups: dict[object, list[int]] = {}
        for index, one in zip(self.indices, self.channels, strict=True):
            groups.setdefault((one.n_samples, one.timing.rate), []).append(index)
        return list(groups.values())

    def chunks(self, indices: Sequence[int]) -> Iterator[Array]:
        chunks, n_samples = self.contents.chunks(indices), 0
        while True:
            # Entered for each chunk, so that the caller's own errors and warnings stay theirs.
            with reading(self.path or Path(self.source)):
                chunk = next(chunks, None)
                if chunk is None and not n_samples:
                    raise empty()
            if chunk is None:
                return
            n_samples += chunk.shape[1]
            yield chunk

    def warnings(self) -> list[Message]:
        doubts = {str(one.timing.doubt): one.timing.doubt for one in self.channels}
        return [*self.contents.warnings, *filter(None, doubts.values())]

    def recording(self, samples: Array) -> Recording:
        return Recording(
            samples,
            self.channels[0].timing.rate,
            [one.name for one in self.channels],
            [one.unit for one in self.channels],
            self.source,
            self.contents.simulated,
            self.warnings(),
        )


def _open(data: Data, channel: Choice, sample_rate: float | None) -> _Opened:
    if sample_rate is not None and not 0 < sample_rate < math.inf:
        raise UsageError(f"The sample rate must be a positive number of Hz, not {sample_rate}.")
    if isinstance(data, Recording):
        source, path, contents = data.source, None, _in_memory(data)
    else:
        path = Path(data)
        source, contents = path.name, _dispatch(path)
    with naming(source):
        if not contents.channels:
            raise empty()
        indices = choose([one.name for one in contents.channels], channel)
    chosen = [contents.channels[index] for index in indices]
    settled = [replace(one, timing=one.timing.given(sample_rate)) for one in chosen]
    return _Opened(source, path, contents, indices, settled)


def _in_memory(recording: Recording) -> Contents:
    timing = Timing(recording.sample_rate)
    signals = [
        (Channel(name, recording.n_samples, timing, unit), samples)
        for name, unit, samples in zip(
            recording.channels, recording.units, recording.samples, strict=True
        )
    ]
    contents = from_arrays("array", signals, recording.warnings)
    return replace(contents, simulated=recording.simulated)


def _dispatch(path: Path) -> Contents:
    with reading(path):
        check_file(path)
        if path.suffix.lower() not in _MODULES:
            message = Message(
                "Files of type '{suffix}' are not recordings. Export it as one of: {known}.",
                suffix=path.suffix,
                known=" ".join(sorted(SUFFIXES)),
            )
            raise InputError("unsupported_format", message)
        path = configuration_of(path) or path
        contents: Contents = import_module(_MODULES[path.suffix.lower()]).read(path)
        check_channels(len(contents.channels))
        return contents


def _only_rate(opened: _Opened) -> float:
    """The rate of the only channel, or an error that asks for all that is missing at once."""
    if len(opened.channels) > 1:
        if any(one.timing.rate for one in opened.channels):
            message = Message(
                "The file holds several signals. Choose one with --channel: {choices}.",
                choices=opened.choices(),
            )
        else:
            message = Message(
                "The file holds several signals and no usable sample rate. Give the rate in Hz "
                "with --sample-rate, and choose a signal with --channel: {choices}.",
                choices=opened.choices(),
            )
        raise InputError("several_signals", message)
    return _rate(opened.channels[0].timing)


def _rate(timing: Timing) -> float:
    if timing.rate is None:
        message = Message(
            "{cause} Give the rate in Hz with --sample-rate, or as sample_rate in a manifest.",
            cause=str(timing.doubt or Message("The file does not state its sample rate.")),
        )
        raise InputError("no_sample_rate", message)
    return timing.rate


def _slices(whole: Recording, indices: Sequence[int], length: int) -> Iterator[Recording]:
    """Blocks of a recording in memory, which are not copied if they have all its channels."""
    names, units = ([given[index] for index in indices] for given in (whole.channels, whole.units))
    rows = slice(None) if list(indices) == list(range(len(whole.channels))) else list(indices)
    for start in range(0, whole.n_samples, length):
        samples = whole.samples[rows, start : start + length]
        yield Recording(
            samples, whole.sample_rate, names, units, whole.source, whole.simulated, whole.warnings
        )


def _blocks(chunks: Iterable[Array], length: int) -> Iterator[Array]:
    """Cut chunks of any lengths into blocks of `length` samples."""
    held: list[Array] = []
    n_held = 0
    for chunk in chunks:
        while n_held + chunk.shape[1] >= length:
            yield _joined([*held, chunk[:, : length - n_held]])
            chunk, held, n_held = chunk[:, length - n_held :], [], 0
        held += [chunk] if chunk.size else []
        n_held += chunk.shape[1]
    if n_held:
        yield _joined(held)


def _joined(chunks: Sequence[Array]) -> Array:
    return np.ascontiguousarray(chunks[0]) if len(chunks) == 1 else np.concatenate(chunks, axis=1)


@dataclass
class _Level:
    """A running RMS that huge values do not overflow."""

    n_samples: int = 0
    n_finite: int = 0
    peak: float = 0.0
    power: float = 0.0

    def add(self, samples: Array) -> None:
        finite = samples[np.isfinite(samples)].astype(np.float64)
        self.n_samples += len(samples)
        self.n_finite += len(finite)
        if peak := float(np.abs(finite).max(initial=self.peak)):
            self.power = self.power * (self.peak / peak) ** 2 + float(np.sum((finite / peak) ** 2))
            self.peak = peak

    def rms(self) -> float | None:
        return self.peak * math.sqrt(self.power / self.n_finite) if self.n_finite else None
