"""Digests by which an input is recognised again, whatever it is called."""

import hashlib
from pathlib import Path

from lineside.asset import Case
from lineside.io.files import exists
from lineside.recording import Recording


def content_digest(data: Path | Recording) -> str:
    """The SHA-256 of a file, or of a recording's samples."""
    if isinstance(data, Recording):
        return hashlib.sha256(data.samples.tobytes()).hexdigest()
    with data.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def input_digest(case: Case) -> str:
    """The digest of an input's content, with that of each companion that can be found."""
    parts = [case.data, *filter(exists, case.options.companions())]
    return "+".join(map(content_digest, parts))


def short_hash(text: str) -> str:
    """Enough of a digest to recognise `text` again without holding it."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
