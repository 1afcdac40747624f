"""Transformers, switchgear and lines, by a photo, a sound or both."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from lineside.power_equipment.asset import ASSET
from lineside.workflow.verbs import File, Verbs

if TYPE_CHECKING:
    from lineside.finding import Finding
    from lineside.workflow.gather import Inputs
    from lineside.workflow.model import Model, ModelOrPath

__all__ = ["diagnose", "evaluate", "reproduce", "simulate", "stream", "train", "update"]

_verbs = Verbs(ASSET)
diagnose = _verbs.diagnose
simulate = _verbs.simulate
train = _verbs.train
evaluate = _verbs.evaluate
reproduce = _verbs.reproduce


def stream(
    inputs: "Inputs",
    *,
    model: "ModelOrPath",
    name_pattern: str | None = None,
    settings: File | None = None,
    **options: Any,
) -> "list[Finding]":
    """Judge visits in time order by a ``paper`` model, each with what came before it.

    The arguments are those of `diagnose`. Every input needs a unit and a time. Its label, if it has
    one, counts as confirmed once it has been judged. `model` itself is left as it was.

    Returns
    -------
    list of Finding
        In time order. An early warning has the reason ``early_warning``.
    """
    from lineside.power_equipment.paper.stream import followed

    return list(followed(_verbs, inputs, options, model, name_pattern, settings))


def update(
    data: "Inputs",
    *,
    model: "ModelOrPath",
    out: File | None = None,
    force: bool = False,
    jobs: int | None = None,
    **options: Any,
) -> "Model":
    """Teach a model confirmed or corrected findings. `model` itself is left as it was.

    Parameters
    ----------
    data
        Labelled inputs as for `train`, or a sheet of findings with its labels put right.
    out, force, jobs, **options
        As for `train`.

    Returns
    -------
    Model
        The new model. ``training["updates"]`` has the figures of each update's check.

    Raises
    ------
    LinesideError
        If the update loses over 2 points of accuracy on the old units kept in the model, or
        if the new labels look swapped or cannot be learnt from each other.
    """
    from lineside.power_equipment import feedback

    target = None if out is None else Path(out)
    return feedback.update(_verbs, data, model, target, force, jobs, options)
