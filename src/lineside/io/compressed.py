"""MP3, M4A, AMR and other sound that phones write, through PyAV."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
from av.container import InputContainer

from lineside.io.contents import CHUNK_VALUES, Channel, Contents
from lineside.io.files import empty, truncated, unreadable
from lineside.io.timing import Timing
from lineside.message import Message
from lineside.recording import Array

# Playlists and other formats that point at further files are no recordings.
_OPTIONS = {"format_whitelist": "mov,mp3,aac,amr,ogg,flac,wav,w64,aiff,caf,asf,matroska"}


def read(path: Path) -> Contents:
    """Open the first sound track."""
    with path.open("rb") as file:
        if _promised_bytes(file) > path.stat().st_size:
            raise truncated()
    with _open(path) as container:
        name = container.format.name.upper()
        # Only a decoded frame is sure of the rate: HE-AAC doubles the one in the header.
        if (first := next(_frames(container), None)) is None:
            raise empty()
    rate, n_channels = first.sample_rate, first.layout.nb_channels
    packed = "dbl" if first.format.name.startswith(("s32", "dbl")) else "flt"

    def chunks(indices: Sequence[int]) -> Iterator[Array]:
        converter = av.AudioResampler(format=packed)
        held: list[Array] = []
        n_held = 0
        with _open(path) as container:
            for frame in _frames(container):
                if (frame.sample_rate, frame.layout.nb_channels) != (rate, n_channels):
                    raise unreadable(Message("its rate or its channels change part-way"))
                held += [
                    part.to_ndarray().reshape(-1, n_channels) for part in converter.resample(frame)
                ]
                n_held += frame.samples * n_channels
                if n_held >= CHUNK_VALUES:
                    yield np.concatenate(held).T[list(indices)]
                    held, n_held = [], 0
        if held:
            yield np.concatenate(held).T[list(indices)]

    channels = [Channel(f"ch{i + 1}", None, Timing(float(rate))) for i in range(n_channels)]
    return Contents("M4A" if "M4A" in name else name, channels, chunks)


@contextmanager
def _open(path: Path) -> Iterator[InputContainer]:
    with path.open("rb") as file, av.open(file, "r", options=_OPTIONS) as container:
        if not container.streams.audio:
            raise unreadable(Message("it holds no sound"))
        yield container


def _frames(container: InputContainer) -> Iterator[av.AudioFrame]:
    """Decode every packet: leaving out a damaged one would shift all that follows."""
    started = failed = False
    for packet in container.demux(container.streams.audio[0]):
        try:
            frames = packet.decode()
        except av.InvalidDataError:
            failed = started
            continue
        if failed and packet.size:
            raise unreadable(Message("its sound is damaged part-way"))
        for frame in frames:
            assert isinstance(frame, av.AudioFrame)
            started = True
            yield frame
    # MP3 files often end in a tag or a picture, which is no frame.
    if failed and container.format.name != "mp3":
        raise truncated()


def _promised_bytes(file: BinaryIO) -> int:
    """The size that an MP4's boxes or an MP3's Xing header add up to; 0 if it has neither."""
    head = file.read(16)
    position = 0
    if head[4:8] == b"ftyp":
        names = set()
        while len(head) >= 8 and head[4:8].isalnum():
            names.add(head[4:8])
            length = int.from_bytes(head[:4])
            length = int.from_bytes(head[8:]) if length == 1 else length
            if not 8 <= length < 2**48:
                break
            position += length
            file.seek(position)
            head = file.read(16)
        if b"moov" not in names:
            raise truncated()
        return position
    if head.startswith(b"ID3"):
        position = 10 + sum(byte << 7 * i for i, byte in enumerate(reversed(head[6:10])))
    file.seek(position)
    # Its flags say whether a count of frames stands before the count of bytes.
    xing = rb"\xff.{12,37}(?:Xing|Info)\0\0\0(?:[\x03\x07\x0b\x0f]....|[\x02\x06\x0a\x0e])(....)"
    found = re.match(xing, file.read(64), re.DOTALL)
    return int.from_bytes(found[1]) if found else 0
