"""Bulk data in the database, kept once under its checksum."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from typing import BinaryIO

import sqlalchemy as sa

from lineside.fleet.database import insert_rows, where_in
from lineside.fleet.schema import blobs, findings

_PIECE_BYTES = 2**22
_PIECE = sa.select(blobs.c.data).where(
    blobs.c.checksum == sa.bindparam("checksum"), blobs.c.piece == sa.bindparam("piece")
)
_FIRST = sa.select(blobs.c.piece).where(blobs.c.checksum == sa.bindparam("checksum")).limit(1)


def has_blob(connection: sa.Connection, checksum: str) -> bool:
    """Whether that content is kept."""
    return connection.scalar(_FIRST, {"checksum": checksum}) is not None


def pieces(file: BinaryIO, size: int) -> Iterator[bytes]:
    """The next `size` bytes of `file`."""
    while piece := file.read(min(size, _PIECE_BYTES)):
        size -= len(piece)
        yield piece


def put_blob(connection: sa.Connection, checksum: str, content: Iterable[bytes]) -> None:
    """Keep `content`, unless it no longer has that checksum."""
    if has_blob(connection, checksum):
        return
    seen = hashlib.sha256()
    for piece, data in enumerate(content):
        seen.update(data)
        connection.execute(blobs.insert(), {"checksum": checksum, "piece": piece, "data": data})
    if seen.hexdigest() != checksum:
        connection.execute(blobs.delete().where(blobs.c.checksum == checksum))


def put_evidence(connection: sa.Connection, by_checksum: Mapping[str, bytes]) -> None:
    """Keep those of these plots and sounds that are not kept yet."""
    kept = where_in(connection, sa.select(blobs.c.checksum), blobs.c.checksum, list(by_checksum))
    new = by_checksum.keys() - {row.checksum for row in kept}
    insert_rows(
        connection, blobs, [{"checksum": c, "piece": 0, "data": by_checksum[c]} for c in new]
    )


def read_blob(connection: sa.Connection, checksum: str | None) -> Iterator[bytes]:
    """The pieces of that content; none if it is not kept."""
    piece = 0
    while data := connection.scalar(_PIECE, {"checksum": checksum, "piece": piece}):
        yield data
        piece += 1


def drop_evidence(connection: sa.Connection, checksums: Iterable[str | None]) -> None:
    """Delete those of these plots and sounds that no finding shows any longer."""
    if wanted := [{"gone": checksum} for checksum in set(checksums) if checksum]:
        shown = sa.exists().where(findings.c.evidence == sa.bindparam("gone"))
        connection.execute(
            blobs.delete().where(blobs.c.checksum == sa.bindparam("gone"), ~shown), wanted
        )
