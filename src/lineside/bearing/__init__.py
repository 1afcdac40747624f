"""Wheelset bearings, by sound or vibration."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lineside.bearing.asset import ASSET
from lineside.bearing.geometry import Geometry
from lineside.workflow.verbs import Verbs

if TYPE_CHECKING:
    from lineside.finding import Finding
    from lineside.workflow.gather import Inputs
    from lineside.workflow.model import ModelOrPath

__all__ = ["Geometry", "diagnose", "evaluate", "reproduce", "simulate", "train"]

train = Verbs(ASSET).train
evaluate = Verbs(ASSET).evaluate
reproduce = Verbs(ASSET).reproduce


def diagnose(
    inputs: "Inputs",
    *,
    model: "ModelOrPath | None" = None,
    name_pattern: str | None = None,
    settings: str | PathLike[str] | None = None,
    jobs: int | None = None,
    **options: Any,
) -> "list[Finding]":
    """Say which bearings are faulty, in which part, and why.

    Parameters
    ----------
    inputs
        Files, folders, manifests or `Recording` objects; one or several.
    model
        A `Model` from `train`, or its file. Without one, the default method needs no training.
    name_pattern
        Values to read from file names, as in ``"{unit}_{time}"``.
    settings
        A TOML file of options, used where `options` gives none.
    jobs
        The most cores to use.
    **options
        The flags of ``lineside bearing diagnose``, with underscores, such as ``rpm=1797`` and
        ``geometry="9,7.94,39.04"``. An unknown one is an error.

    Returns
    -------
    list of Finding
        In input order. An input that cannot be used gets a ``cannot_assess`` finding.

    Raises
    ------
    UsageError
        If an option is unknown, impossible or missing.
    """
    from lineside.workflow.diagnose import diagnose
    from lineside.workflow.gather import gather

    gathered = gather(ASSET, inputs, options, settings=settings, name_pattern=name_pattern)
    return list(diagnose(ASSET, gathered, model=model, jobs=jobs))


def simulate(folder: str | PathLike[str], *, force: bool = False, **options: Any) -> Path:
    """Write labelled, simulated recordings into `folder`, and return their manifest's path.

    `options` are the flags of ``lineside bearing simulate``, with underscores. Nothing is written
    over without `force`.
    """
    from lineside.workflow.simulate import simulate

    return simulate(ASSET, Path(folder), options, force=force)
