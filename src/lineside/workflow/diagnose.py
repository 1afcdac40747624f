"""From inputs to findings. Every input gets at least one, whatever is wrong with it."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from lineside.asset import Asset, Case, Learner, Method
from lineside.errors import InputError, UsageError
from lineside.finding import Assessment, Finding
from lineside.message import Message
from lineside.nets.devices import limited_to
from lineside.workflow.batch import batch_map, tracked
from lineside.workflow.gather import Rejected, case_of

if TYPE_CHECKING:
    from lineside.workflow.model import Model, ModelOrPath

logger = logging.getLogger(__name__)


def diagnose(asset: Asset, gathered: Sequence[Case | Rejected], **how: Any) -> Iterator[Finding]:
    """Yield the findings of `diagnose_each`, one after another."""
    for findings in diagnose_each(asset, gathered, **how):
        yield from findings


def diagnose_each(
    asset: Asset,
    gathered: Sequence[Case | Rejected],
    *,
    model: "ModelOrPath | None" = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
    bulk: bool = True,
) -> Iterator[list[Finding]]:
    """Yield the findings of each input that `gather` found, in their order.

    Without `bulk`, their plots and sounds are dropped before they would cross processes.
    """
    if model is not None:
        from lineside.workflow.model import model_for

        model = model_for(asset, model)
    method = model.learner if model else asset.method("default")()
    items = require_options(gathered, method)
    cores_each = jobs if len(items) == 1 else jobs and 1
    work = partial(_findings if bulk else _light_findings, asset, method, model, cores_each)
    title = "Diagnosing" if progress else None
    if scheduler is None:
        return batch_map(work, items, jobs=jobs, progress=title)
    from lineside.workflow.cluster import cluster_map

    def lost(item: Case | Rejected) -> list[Finding]:
        message = Message("Each worker that took this input died. It may need more memory.")
        return work(Rejected(case_of(item), InputError("worker_died", message)))

    results = cluster_map(work, [_from_anywhere(item) for item in items], scheduler, lost)
    return tracked(results, len(items), title)


def require_options(gathered: Sequence[Case | Rejected], method: Learner) -> list[Case | Rejected]:
    """Reject the inputs that lack a needed option. If all do, the call itself is wrong."""
    lacking = [
        method.missing(item.options) if isinstance(item, Case) else None for item in gathered
    ]
    if any(lacking) and [] not in lacking:
        raise UsageError(" ".join(next(filter(None, lacking))))
    return [
        Rejected(item, InputError("missing_option", Message("{lack}", lack=" ".join(lack))))
        if lack and isinstance(item, Case)
        else item
        for item, lack in zip(gathered, lacking, strict=True)
    ]


def prepare(asset: Asset, method: Method, item: Case | Rejected) -> list[tuple[Case, Any]]:
    """The cases inside one input, each with what `method` made of it or its `InputError`.

    The cases come back without their data, so that they are cheap to keep and to send.
    """
    if isinstance(item, Rejected):
        return [(replace(item.case, data=None), item.error)]
    prepared: list[tuple[Case, Any]] = []
    try:
        for case in resolve_name(asset.cases)(item):
            try:
                outcome = method.prepare(case)
            except InputError as error:
                outcome = _detached(error)
            prepared.append((replace(case, data=None), outcome))
    except InputError as error:
        prepared.append((replace(item, data=None), _detached(error)))
    except UsageError:
        raise
    except Exception as error:
        prepared.append((replace(item, data=None), _our_fault(item, error)))
    return prepared


def assess_each(method: Method, outcomes: Sequence[Any]) -> list[Assessment]:
    """Judge together what `prepare` made of one input; an `InputError` becomes a refusal."""
    usable = [outcome for outcome in outcomes if not isinstance(outcome, InputError)]
    assessments = iter(method.assess(usable) if usable else ())
    return [
        _refusal(outcome) if isinstance(outcome, InputError) else next(assessments)
        for outcome in outcomes
    ]


def _findings(
    asset: Asset, method: Method, model: "Model | None", cores: int | None, item: Case | Rejected
) -> list[Finding]:
    with limited_to(cores):
        prepared = prepare(asset, method, item)
        try:
            assessments = assess_each(method, [outcome for _, outcome in prepared])
        except UsageError:
            raise
        except Exception as error:
            assessments = [_refusal(_our_fault(prepared[0][0], error))] * len(prepared)
    return [
        _finding(
            asset, method, case, model.qualify(found, simulated=case.simulated) if model else found
        )
        for (case, _), found in zip(prepared, assessments, strict=True)
    ]


def _light_findings(*arguments: Any) -> list[Finding]:
    return [finding.without_bulk() for finding in _findings(*arguments)]


def _from_anywhere(item: Case | Rejected) -> Case | Rejected:
    """The input with absolute paths, for a process that works in another folder."""
    if isinstance(item, Rejected):
        return item
    paths = {name: value.absolute() for name, value in item.options if isinstance(value, Path)}
    data = item.data.absolute() if isinstance(item.data, Path) else item.data
    return replace(item, data=data, options=item.options.model_copy(update=paths))


def _detached(error: InputError) -> InputError:
    """The error without its traceback, whose frames would keep the recording in memory."""
    return InputError(error.reason, error.message, error.source)


def _our_fault(case: Case, error: Exception) -> InputError:
    """A fault of ours must not cost the user the rest of the batch."""
    logger.error("lineside failed on %s", case.source, exc_info=error)
    message = Message(
        "lineside failed on this input ({kind}). Please report it, with the file.",
        kind=type(error).__name__,
    )
    return InputError("internal_error", message)


def _refusal(error: InputError) -> Assessment:
    advice = error.message
    if error.source:
        advice = Message("{source}: {cause}", source=error.source, cause=error.message)
    return Assessment(
        verdict="cannot_assess",
        reason=error.reason,
        summary=Message("Not assessed, so its condition is not known."),
        advice=advice,
    )


def _finding(asset: Asset, method: Method, case: Case, assessment: Assessment) -> Finding:
    said: dict[str, Any] = {**vars(assessment), "warnings": (*case.warnings, *assessment.warnings)}
    return Finding(
        **said,
        asset=asset.name,
        method=method.name,
        source=case.source,
        item=case.item,
        unit=case.unit,
        site=case.site,
        time=case.time,
        simulated=case.simulated,
        columns=case.columns,
    )
