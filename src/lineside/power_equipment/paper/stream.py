"""The ``stream`` verb: visits in time order, each judged with what came before it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from lineside.asset import Case, Learner
from lineside.errors import InputError, UsageError
from lineside.finding import Assessment, Finding
from lineside.message import Message
from lineside.options import CaseOptions
from lineside.power_equipment.paper.base import day_of
from lineside.power_equipment.paper.inputs import Visit
from lineside.power_equipment.paper.loop import Loop
from lineside.power_equipment.paper.method import Paper
from lineside.workflow.diagnose import diagnose
from lineside.workflow.gather import Inputs, Rejected, case_of
from lineside.workflow.model import model_for
from lineside.workflow.verbs import File, Verbs

if TYPE_CHECKING:
    from lineside.workflow.model import ModelOrPath

_UNPLACED = Message(
    "A stream needs the unit and the time of each input. Give them in a manifest's `unit` and "
    "`time` columns, or with --name-pattern."
)


class _Follower(Learner):
    """Judges as `method` does, with a loop of its own that takes in each visit."""

    name, version = Paper.name, Paper.version

    def __init__(self, method: Paper) -> None:
        super().__init__(method.settings)
        self.method, self.healthy = method, method.healthy
        self.loop = Loop.restore(method.settings, method.loop.state())

    def missing(self, options: CaseOptions) -> list[str]:
        return []

    def prepare(self, case: Case) -> tuple[Visit, str | None]:
        return self.method.prepare(case), case.label

    def assess(self, prepared: Sequence[tuple[Visit, str | None]]) -> list[Assessment]:
        return [self.method.follow(visit, label, self.loop) for visit, label in prepared]


def followed(
    verbs: Verbs,
    inputs: Inputs,
    options: Mapping[str, Any],
    model: "ModelOrPath",
    name_pattern: str | None = None,
    settings: File | None = None,
) -> Iterator[Finding]:
    """The findings of `lineside.power_equipment.stream`, one at a time."""
    model = model_for(verbs.asset, model)
    if not isinstance(model.learner, Paper):
        raise UsageError("stream needs a model that was trained with --method paper.")
    gathered = verbs.gather(inputs, options, name_pattern, settings)
    placed = [
        Rejected(case_of(item), InputError("missing_option", _UNPLACED))
        if _unplaced(item)
        else item
        for item in gathered
    ]
    if all(map(_unplaced, gathered)):
        raise UsageError(str(_UNPLACED))
    placed.sort(key=lambda item: (day_of(case := case_of(item)) or 0, case.unit or ""))
    following = replace(model, learner=_Follower(model.learner))
    return diagnose(verbs.asset, placed, model=following, jobs=1, progress=verbs.progress)


def _unplaced(item: Case | Rejected) -> bool:
    return isinstance(item, Case) and not (item.unit and item.time)
