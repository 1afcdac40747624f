"""Digests by which an input is recognised again, whatever it is called."""

import hashlib
from pathlib import Path
from typing import Any

from lineside.recording import Recording


def content_digest(data: Path | Recording | tuple[Any, ...] | None) -> str:
    """The SHA-256 of a file, a recording's samples, or a tuple of these in which some are None."""
    if isinstance(data, Path):
        with data.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    if isinstance(data, Recording):
        return hashlib.sha256(data.samples.tobytes()).hexdigest()
    return hashlib.sha256(" ".join(map(content_digest, data or ())).encode()).hexdigest()


def short_hash(text: str) -> str:
    """Enough of a digest to recognise `text` again without holding it."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
