"""What lets an interrupted training go on: files in the user's cache, named by what they train.

A checkpoint is a model file, so it is data and never pickle. ``LINESIDE_CACHE`` moves the folder.
"""

import logging
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from lineside.errors import LinesideError, UsageError
from lineside.learn.model_file import read_model_file, write_model_file

logger = logging.getLogger(__name__)

_KEPT_FOR_S = 14 * 86400


def recall(key: str) -> dict[str, Any] | None:
    """What was last kept under `key`; None if nothing was, or if it is damaged."""
    for finished in (True, False):
        try:
            return read_model_file(_path(key, finished))
        except UsageError:
            continue
    return None


def keep(key: str, state: Mapping[str, Any], *, finished: bool) -> None:
    """Store `state`. A finished training is kept too, as the next fold may be interrupted."""
    try:
        write_model_file(_path(key, finished), state)
    except LinesideError as error:
        logger.warning("Training goes on, but cannot be resumed. Set LINESIDE_CACHE. %s", error)
        return
    if finished:
        _path(key, False).unlink(missing_ok=True)


def discard_finished() -> None:
    """Once a verb is through, remove the finished trainings, and those abandoned long ago."""
    for path in _folder().glob("*.safetensors"):
        with suppress(OSError):  # another run may be replacing or reading it
            if path.stem.endswith("finished") or path.stat().st_mtime < time.time() - _KEPT_FOR_S:
                path.unlink()


def _folder() -> Path:
    return Path(os.environ.get("LINESIDE_CACHE") or user_cache_path("lineside")) / "checkpoints"


def _path(key: str, finished: bool) -> Path:
    return _folder() / f"{key}-{'finished' if finished else 'running'}.safetensors"
