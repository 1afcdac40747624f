"""Run the steps that redo a paper, keeping each one's exhibits so that a run can resume."""

import logging
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from lineside import __version__
from lineside.errors import UsageError
from lineside.evidence import Curves, Image, Mark, Measurement, Part, Schematic, Series, Sound
from lineside.learn.model_file import read_model_file, write_model_file
from lineside.message import Message
from lineside.workflow.reproduction import Exhibit, Reproduced, Reproduction, Workshop
from lineside.workflow.table import Table
from lineside.workflow.verbs import Verbs

logger = logging.getLogger(__name__)

_STORED = {
    kind.__name__: kind
    for kind in (Curves, Exhibit, Image, Mark, Measurement, Part, Schematic, Series, Sound, Table)
}


def reproduce(verbs: Verbs, folder: Path, *, full: bool, seed: int, jobs: int | None) -> Reproduced:
    """Do the steps that `folder` does not yet hold for this size, seed and version."""
    asset = verbs.asset
    if asset.reproduction is None:
        raise UsageError(f"The {asset.name} asset has no paper to reproduce.")
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder.name} is a file. Name a folder to work in.")
    plan: Reproduction = resolve_name(asset.reproduction)(full)
    work = folder / f"{asset.name}-{__version__}-{'full' if full else 'reduced'}-seed{seed}"
    work.mkdir(parents=True, exist_ok=True)
    workshop = Workshop(verbs, work, seed, jobs)

    exhibits: list[Exhibit] = []
    resuming = True
    for number, step in enumerate(plan.steps, start=1):
        path = work / f"step{number}.safetensors"
        # A step may use what an earlier one left, so all that follow a redone step are redone.
        done = _recall(path, step.name) if resuming else None
        resuming = done is not None
        state = " (already done)" if resuming else ""
        logger.info("Step %d of %d: %s%s", number, len(plan.steps), step.name, state)
        if done is None:
            done = step.run(workshop)
            write_model_file(path, {"step": step.name, "exhibits": _pack(done)})
        exhibits += done
    return Reproduced(
        asset=asset.name,
        title=plan.title,
        size=plan.size,
        full=full,
        seed=seed,
        exhibits=tuple(exhibits),
    )


def _recall(path: Path, name: str) -> Sequence[Exhibit] | None:
    try:
        stored = read_model_file(path)
    except UsageError:
        return None
    return _unpack(stored["exhibits"]) if stored.get("step") == name else None


def _pack(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_pack(item) for item in value]
    if isinstance(value, Message):
        return {"text": str(value)}
    if isinstance(value, float):
        return {"number": repr(float(value))}  # JSON has no NaN
    if type(value) in _STORED.values():
        parts = {field.name: _pack(getattr(value, field.name)) for field in fields(value)}
        return {"type": type(value).__name__, "fields": parts}
    return value


def _unpack(value: Any) -> Any:
    match value:
        case list():
            return tuple(map(_unpack, value))
        case {"text": text}:
            return Message("{text}", text=text)
        case {"number": number}:
            return float(number)
        case {"type": name, "fields": parts}:
            return _STORED[name](**{key: _unpack(part) for key, part in parts.items()})
    return value
