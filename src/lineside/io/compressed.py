"""MP3, M4A, AMR and other sound that phones write, through PyAV."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import InputContainer

from lineside.io.contents import Channel, Contents
from lineside.io.files import unreadable
from lineside.io.timing import Timing
from lineside.message import Message
from lineside.recording import Array

# Playlists and other formats that point at further files are no recordings.
_OPTIONS = {"format_whitelist": "mov,mp3,aac,amr,ogg,flac,wav,w64,aiff,caf,asf,matroska"}


@contextmanager
def _open(path: Path) -> Iterator[InputContainer]:
    with (
        path.open("rb") as file,
        av.open(file, "r", options=_OPTIONS) as container,
    ):
        if not container.streams.audio:
            raise unreadable(Message("it holds no sound"))
        yield container


def read(path: Path) -> Contents:
    """Open the first sound track."""
    with _open(path) as container:
        stream = container.streams.audio[0]
        rate, n_channels, codec = stream.rate, stream.channels, stream.codec_context.name

    def chunks(indices: Sequence[int]) -> Iterator[Array]:
        with _open(path) as container:
            resampler = av.AudioResampler(format="fltp")
            for frame in container.decode(audio=0):
                for planar in resampler.resample(frame):
                    yield planar.to_ndarray()[list(indices)]

    channels = [Channel(f"ch{i + 1}", None, Timing(float(rate))) for i in range(n_channels)]
    return Contents(codec.upper(), channels, chunks)
