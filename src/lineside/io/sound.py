"""WAV, FLAC, Ogg and AIFF through libsndfile."""

import io
import re
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO, Literal

import numpy as np
import soundfile

from lineside.errors import UsageError
from lineside.io.contents import CHUNK_VALUES, Channel, Contents
from lineside.io.files import truncated, unreadable
from lineside.io.timing import Timing
from lineside.message import Message
from lineside.recording import Array, Recording

_SIMULATED = "Simulated by lineside"
_CHUNKED = {b"RIFF": "<", b"RF64": "<", b"RIFX": ">", b"FORM": ">"}
_UNKNOWN_FRAMES = 2**62


def read(path: Path) -> Contents:
    """Open a sound file by what it holds, because phones and people misname them."""
    with path.open("rb") as file:
        magic = file.read(4)
        size = path.stat().st_size
        if magic == b"OggS":
            _check_ogg(file, size)
        suits = _has_length(file, magic, size) if magic in _CHUNKED else magic in (b"fLaC", b"OggS")
    try:
        info = soundfile.SoundFile(path) if suits else None
    except soundfile.LibsndfileError:  # A codec that libsndfile lacks.
        info = None
    if info is not None:
        with info:
            if info.frames < _UNKNOWN_FRAMES:
                return _contents(path, info)
    from lineside.io import compressed

    return compressed.read(path)


def _contents(path: Path, info: soundfile.SoundFile) -> Contents:
    n_samples, n_channels = info.frames, info.channels
    dtype: Literal["float32", "float64"]
    dtype = "float64" if info.subtype in ("PCM_32", "DOUBLE") else "float32"

    def chunks(indices: Sequence[int]) -> Iterator[Array]:
        n_read = 0
        with soundfile.SoundFile(path) as file:
            while n_read < n_samples:
                try:
                    chunk = file.read(CHUNK_VALUES // n_channels, dtype, always_2d=True).T
                except soundfile.LibsndfileError as error:
                    raise truncated() from error
                if not chunk.size:
                    raise truncated()
                n_read += chunk.shape[1]
                yield chunk if n_channels == len(indices) == 1 else chunk[list(indices)]

    timing = Timing(float(info.samplerate))
    channels = [Channel(f"ch{i + 1}", n_samples, timing) for i in range(n_channels)]
    name = "WAV" if info.format == "WAVEX" else info.format
    return Contents(name, channels, chunks, simulated=info.comment == _SIMULATED)


def _has_length(file: BinaryIO, magic: bytes, size: int) -> bool:
    """Check the promised length of a WAV or AIFF. False if its writer never filled it in."""
    position, long_length = 12, None
    for _ in range(1000):
        file.seek(position)
        header = file.read(24)
        if len(header) < 8:
            raise truncated()
        name, length = struct.unpack_from(_CHUNKED[magic] + "4sI", header)
        position += 8
        if name == b"ds64":
            long_length = int.from_bytes(header[16:], "little")
        if name in (b"data", b"SSND"):
            length = long_length or length
            if 0 < length <= size - position:
                _check_tail(file, position + length + length % 2)
                return True
            # Writers to a pipe leave zero, or a number just under 2 or 4 GiB.
            if length == 0 or any(0 <= limit - length <= 2**17 for limit in (2**31, 2**32)):
                return False
            raise truncated()
        position += length + length % 2
    raise unreadable(Message("its header leads to no samples"))


def _check_tail(file: BinaryIO, position: int) -> None:
    """A recorder that lost power leaves samples beyond the length that it last wrote down."""
    file.seek(position)
    tail = file.read(2**16)
    if len(tail) == 2**16 and any(tail) and not re.match(rb"\0?[\w ]{4}|ID3", tail):
        raise unreadable(Message("it holds more samples than its header says"))


def _check_ogg(file: BinaryIO, size: int) -> None:
    """An Ogg stream ends with a whole page that says that it is the last."""
    file.seek(max(size - 2**16, 0))
    tail = file.read()
    page = tail[tail.rfind(b"OggS\0") :]
    if len(page) < 27 or not page[5] & 4:
        raise truncated()
    if len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]]):
        raise truncated()


def encode(recording: Recording, suffix: str) -> bytes:
    """The bytes of a 32-bit float WAV or a 24-bit FLAC file."""
    rate = recording.sample_rate
    if rate is None or rate != round(rate):
        raise UsageError(f"A sound file needs a whole number of samples per second, not {rate}.")
    if suffix == ".wav":
        return _encode_wav(recording, round(rate))
    if suffix != ".flac":
        raise UsageError(f"Sound is written as .wav or .flac, not as {suffix!r}.")
    if len(recording.channels) > 8 or not (np.abs(recording.samples) <= 1).all():
        raise UsageError("FLAC holds at most 8 channels, with samples from -1 to 1. Write a .wav.")
    buffer = io.BytesIO()
    with soundfile.SoundFile(
        buffer, "w", round(rate), len(recording.channels), "PCM_24", format="FLAC"
    ) as file:
        if recording.simulated:
            file.comment = _SIMULATED
        file.write(recording.samples.T)
    return buffer.getvalue()


def _encode_wav(recording: Recording, rate: int) -> bytes:
    """libsndfile stamps float WAVs with the time of writing, so equal samples would differ."""

    def chunk(name: bytes, body: bytes) -> bytes:
        return name + struct.pack("<I", len(body)) + body

    if recording.samples.size >= 2**30 - 2**16:
        raise UsageError("A WAV file holds at most 4 GB. Write shorter recordings.")
    n_channels = len(recording.channels)
    frame = 4 * n_channels
    parts = [
        chunk(b"fmt ", struct.pack("<HHIIHHH", 3, n_channels, rate, rate * frame, frame, 32, 0)),
        chunk(b"fact", struct.pack("<I", recording.n_samples)),
    ]
    if recording.simulated:
        parts.append(chunk(b"LIST", b"INFO" + chunk(b"ICMT", _SIMULATED.encode() + b"\0")))
    parts.append(chunk(b"data", recording.samples.T.astype("<f4").tobytes()))
    return chunk(b"RIFF", b"".join([b"WAVE", *parts]))
