"""The default method: evidence at the fault frequencies, with no training."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from lineside.asset import Case, Learner
from lineside.bearing.bench.assess import assess_signal
from lineside.finding import Assessment


class FaultLines(Learner):
    """Looks for impacts that repeat at the rates which the bearing's geometry predicts."""

    name = "fault-lines"
    version = 1
    supervised = False

    def prepare(self, case: Case) -> Any:
        return assess_signal(case.data, case.options)

    def assess(self, prepared: Sequence[Any]) -> list[Assessment]:
        return list(prepared)

    def without_bulk(self, prepared: Any) -> Any:
        return replace(prepared, evidence=())
