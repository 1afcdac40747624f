"""Run the steps that redo a paper, keeping each one's exhibits so that a run can resume."""

import logging
import zlib
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name

from lineside import __version__
from lineside.errors import UsageError
from lineside.io.output import writing
from lineside.workflow import codec
from lineside.workflow.reproduction import Exhibit, Reproduced, Reproduction, Workshop
from lineside.workflow.verbs import Verbs

logger = logging.getLogger(__name__)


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
        path = work / f"step{number}.exhibits"
        # A step may use what an earlier one left, so all that follow a redone step are redone.
        done = _recall(path, step.name) if resuming else None
        resuming = done is not None
        state = " (already done)" if resuming else ""
        logger.info("Step %d of %d: %s%s", number, len(plan.steps), step.name, state)
        if done is None:
            done = step.run(workshop)
            _keep(path, step.name, done)
        exhibits += done
    return Reproduced(
        asset=asset.name,
        title=plan.title,
        size=plan.size,
        full=full,
        seed=seed,
        exhibits=tuple(exhibits),
    )


def _keep(path: Path, name: str, exhibits: Sequence[Exhibit]) -> None:
    with writing(path) as draft:
        draft.write_bytes(codec.pack([name, [vars(exhibit) for exhibit in exhibits]]))


def _recall(path: Path, name: str) -> Sequence[Exhibit] | None:
    try:
        kept_for, exhibits = codec.unpack(path.read_bytes())
    except (OSError, zlib.error):
        return None
    return [Exhibit(**exhibit) for exhibit in exhibits] if kept_for == name else None
