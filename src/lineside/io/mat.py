"""MATLAB files of versions 4 to 7.3: every real vector, however deep, is a channel."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from pymatreader import read_mat

from lineside.io.contents import Channel, Contents, from_arrays
from lineside.io.files import check_channels, check_size
from lineside.io.timing import Timing, stated_rate
from lineside.recording import Array


@dataclass
class _Variables:
    vectors: dict[str, Array] = field(default_factory=dict)
    rates: dict[str, float] = field(default_factory=dict)


def read(path: Path) -> Contents:
    """Load the file."""
    check_size(path.stat().st_size)
    found = _Variables()
    for name, value in _walk("", read_mat(str(path))):
        if value.size == 1:
            if rate := stated_rate(name.rsplit(".")[-1], float(value.item())):
                found.rates[name] = rate
        elif value.ndim == 1:
            found.vectors[name] = value
        elif value.ndim == 2:
            check_channels(min(value.shape))
            tall = value.shape[0] >= value.shape[1]
            for i, row in enumerate(value.T if tall else value):
                found.vectors[f"{name}[:,{i}]" if tall else f"{name}[{i},:]"] = row
    timing = Timing(next(iter(found.rates.values()), None))
    return from_arrays(
        "MAT", [(Channel(name, len(v), timing), v) for name, v in found.vectors.items()]
    )


def _walk(name: str, value: object) -> Iterator[tuple[str, Array]]:
    if isinstance(value, dict):
        for key, item in value.items():
            if not key.startswith(("__", "#")):
                yield from _walk(f"{name}.{key}".lstrip("."), item)
    elif isinstance(value, list):
        for i, item in enumerate(value):
            yield from _walk(f"{name}[{i}]", item)
    elif (array := np.asarray(value)).dtype.kind in "iuf" and array.size:
        yield name, array.squeeze()
