"""A check of a version 5 to 7 MAT file's structure: a damaged tag would crash SciPy's reader."""

import io
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from lineside.io.files import MAX_DEPTH, check_size, too_deep, truncated, unreadable
from lineside.message import Message

_MATRIX, _COMPRESSED = 14, 15
_VALUES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
# For text, sparse and numeric arrays: their flags, shape and name, then their parts.
_N_PARTS = {4: 4, 5: 6} | dict.fromkeys(range(6, 16), 4)
_COMPLEX = 0x800


def check_tags(path: Path) -> None:
    """Refuse a file that is cut short, damaged or too large once unpacked."""
    with path.open("rb") as file:
        head = file.read(128)
        if len(head) < 128 or 0 in head[:4] or head[125 if head[126] == ord("I") else 124] != 1:
            return  # another version
        order, n_unpacked = "<" if head.endswith(b"IM") else ">", 0
        for kind, end in _elements(file, order, path.stat().st_size):
            if kind == _COMPRESSED:
                stream = zlib.decompressobj()
                tag = stream.decompress(file.read(end - file.tell()), 8)
                _, length = struct.unpack(order + "II", tag)
                check_size(n_unpacked := n_unpacked + length)
                matrix = stream.decompress(stream.unconsumed_tail, length + 1)
                _check_matrix(io.BytesIO(matrix), order, len(matrix), 0)
            elif kind == _MATRIX:
                _check_matrix(file, order, end, 0)


def _elements(file: BinaryIO, order: str, stop: int) -> Iterator[tuple[int, int]]:
    """Each element's type and end, with `file` at its data."""
    while file.tell() + 8 <= stop:
        kind, length = struct.unpack(order + "II", file.read(8))
        if kind >> 16:  # Up to four bytes of data stand in the tag itself.
            kind, length = kind & 0xFFFF, 0
        if (end := file.tell() + length) > stop:
            raise truncated()
        yield kind, end
        file.seek(end if kind == _COMPRESSED else end + -length % 8)


def _check_matrix(file: BinaryIO, order: str, stop: int, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise too_deep()
    kinds: list[int] = []
    flags = 0
    for kind, end in _elements(file, order, stop):
        if not kinds:
            (flags,) = struct.unpack(order + "I", file.read(4))
        if kind == _MATRIX:
            _check_matrix(file, order, end, depth + 1)
        kinds.append(kind)
    n_parts = _N_PARTS.get(flags & 0xFF)
    if set(kinds) - _VALUES - (set() if n_parts else {_MATRIX}) or (
        n_parts and len(kinds) < n_parts + bool(flags & _COMPLEX)
    ):
        raise unreadable(Message("its structure is damaged"))
