"""NumPy's .npy files, mapped rather than loaded."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from lineside.errors import InputError
from lineside.io.contents import Channel, Contents, spans
from lineside.io.files import check_channels, empty, truncated
from lineside.io.timing import Timing
from lineside.message import Message
from lineside.recording import Array


def read(path: Path) -> Contents:
    """Open a vector, or a matrix whose longer axis is time."""
    with path.open("rb") as file:
        if np.lib.format.read_magic(file) == (1, 0):
            shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        else:
            shape, _, dtype = np.lib.format.read_array_header_2_0(file)
        n_bytes = path.stat().st_size - file.tell()
    if dtype.kind not in "iuf" or not shape or sum(length > 1 for length in shape) > 2:
        message = Message(
            "The file holds {kind} values of shape {shape}. Save a vector or a matrix of real "
            "numbers.",
            kind=dtype.name,
            shape=str(shape),
        )
        raise InputError("not_a_time_signal", message)
    if 0 in shape:
        raise empty()
    if math.prod(shape) * dtype.itemsize > n_bytes:
        raise truncated()
    n_samples = max(shape)
    n_channels = math.prod(shape) // n_samples
    check_channels(n_channels)

    def chunks(indices: Sequence[int]) -> Iterator[Array]:
        for span in spans(n_samples, n_channels):
            # A fresh map for each chunk lets the system drop the pages that were read.
            matrix = np.atleast_2d(np.load(path, mmap_mode="r", allow_pickle=False).squeeze())
            matrix = matrix.T if len(matrix) == n_samples else matrix
            yield np.array(matrix[:, span][list(indices)])

    channels = [Channel(f"ch{i + 1}", n_samples, Timing()) for i in range(n_channels)]
    return Contents("NPY", channels, chunks)
