"""The pages of exhibits: an evaluation, a training, a reproduction, a fleet's life, waveforms."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from markupsafe import Markup

from lineside.errors import UsageError
from lineside.evidence import Evidence, Sound
from lineside.message import Message
from lineside.report.draw import Plot, draw, player
from lineside.report.page import write_page
from lineside.workflow.evaluation import Evaluation
from lineside.workflow.model import Model
from lineside.workflow.reproduction import Exhibit, Reproduced

_MOST_SKIPPED = 200


def write_evaluation(subject: Evaluation | Model | Reproduced, path: str | PathLike[str]) -> None:
    """Write what `evaluate`, `train` or `reproduce` returned to one self-contained HTML page."""
    if isinstance(subject, Reproduced):
        exhibits = [(exhibit, _drawn(exhibit.evidence)) for exhibit in subject.exhibits]
        write_page("reproduction.html", Path(path), reproduced=subject, exhibits=exhibits)
        return
    model, evaluation = (
        (subject, subject.evaluation) if isinstance(subject, Model) else (None, subject)
    )
    if evaluation is None:
        raise UsageError("A loaded model has no results to report. Evaluate it, and report that.")
    sections = [(result, _drawn(result.exhibits())) for result in evaluation.results]
    for result, items in sections:
        items += _drawn(() if model else result.history)
    write_page(
        "evaluation.html",
        Path(path),
        evaluation=evaluation,
        model=model,
        sections=sections,
        history=_drawn(model.learner.history() if model else ()),
        most_skipped=_MOST_SKIPPED,
    )


def write_lives(
    evidence: Iterable[Evidence], warnings: Iterable[Message], path: Path, *, simulated: bool
) -> None:
    """Write the page of a fleet's life."""
    write_page("lives.html", path, items=_drawn(evidence), warnings=warnings, simulated=simulated)


def write_features(exhibits: Iterable[Exhibit], path: Path, *, simulated: bool) -> None:
    """Write the page of measured waveforms."""
    sections = [(exhibit, _drawn(exhibit.evidence)) for exhibit in exhibits]
    write_page("features.html", path, sections=sections, simulated=simulated)


def _drawn(evidence: Iterable[Evidence | None]) -> list[tuple[Evidence, Markup | None]]:
    """Each item with its picture or player; the template sets tables and measurements itself."""
    return [(item, _media(item)) for item in evidence if item is not None]


def _media(item: Evidence) -> Markup | None:
    if isinstance(item, Sound):
        return player(item)
    return draw(item) if isinstance(item, Plot) else None
