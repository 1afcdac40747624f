"""The default method: evidence at the fault frequencies, with no training."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from lineside.asset import Case, Example, Learner
from lineside.finding import Assessment

if TYPE_CHECKING:
    from lineside.bearing.trackside.alarm import Bar


class FaultLines(Learner):
    """Looks for impacts that repeat at the rates which the bearing's geometry predicts.

    A bench recording is prepared straight into its `Assessment`, and a passing bearing into a
    `Hearing`. `fit` calibrates a site on passes, and learns nothing from bench recordings.
    """

    name = "fault-lines"
    version = 1
    supervised = False
    saveable = True
    site: "Mapping[str, Bar]" = MappingProxyType({})

    def prepare(self, case: Case) -> Any:
        data: Any = case.data
        if case.options.is_pass:
            return data.passing.hear(data)
        from lineside.bearing.bench.assess import assess_signal

        return assess_signal(data, case.options)

    def assess(self, prepared: Sequence[Any]) -> list[Assessment]:
        hearings = [one for one in prepared if not isinstance(one, Assessment)]
        if not hearings:
            return list(prepared)
        from lineside.bearing.trackside.verdict import assess_pass

        axles = iter(assess_pass(hearings, self.site))
        return [one if isinstance(one, Assessment) else next(axles) for one in prepared]

    def without_bulk(self, prepared: Any) -> Any:
        return replace(prepared, evidence=())

    def fit(self, examples: Sequence[Example], healthy: str | None) -> None:
        from lineside.bearing.trackside.alarm import site_bars

        traffic = [
            one.prepared.readings for one in examples if not isinstance(one.prepared, Assessment)
        ]
        self.site = site_bars(traffic) if traffic else {}

    def state(self) -> dict[str, Any]:
        return {part: bar._asdict() for part, bar in self.site.items()}

    def restore(self, state: Mapping[str, Any]) -> None:
        if state:
            from lineside.bearing.trackside.alarm import Bar

            self.site = {
                part: Bar(float(bar["evidence"]), float(bar["level_db"]))
                for part, bar in state.items()
            }
