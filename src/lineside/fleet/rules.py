"""From a unit's latest findings to what should be done about it. No database is needed here."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import combinations, groupby, pairwise
from statistics import median
from typing import Annotated, NamedTuple, Self

from pydantic import Field, model_validator

from lineside.finding import SEVERITY_ACT, SEVERITY_INSPECT
from lineside.message import Message
from lineside.options import Options

ACTIONS = ("act", "inspect", "check", "watch", "none")
# The levels that are stored.
LEVELS = {"none": 0, "watch": 1, "check": 2, "inspect": 3, "act": 4}

_FEWEST_FOR_A_TREND = 4
# A steady rise: this share of all pairs of findings has the later one higher.
_STEADY = 0.85


class Rules(Options):
    """When a unit goes on the work list."""

    window: Annotated[
        int, Field(ge=2, le=200, description="How many of a unit's latest findings count.")
    ] = 8
    act_severity: Annotated[
        float, Field(gt=0, le=1, description="One fault of this severity means act.")
    ] = SEVERITY_ACT
    in_a_row: Annotated[int, Field(ge=1, description="Faults in a row that mean inspect.")] = 2
    repeats: Annotated[int, Field(ge=1, description="Faults in the window that mean inspect.")] = 3
    lasting_hours: Annotated[
        float, Field(gt=0, le=1e5, description="One episode of this length means inspect.")
    ] = 24.0
    rise: Annotated[
        float,
        Field(gt=0, description="A steady rise in severity over the window that means watch."),
    ] = 0.2
    doubts: Annotated[
        int, Field(ge=1, description="Findings without a verdict that mean check.")
    ] = 3
    silent_days: Annotated[
        float, Field(gt=0, le=1e4, description="The shortest silence that means check.")
    ] = 7.0
    silent_gaps: Annotated[
        float,
        Field(ge=0, le=100, description="Silence must also last this many of the unit's gaps."),
    ] = 3.0

    @model_validator(mode="after")
    def _fit_the_window(self) -> Self:
        if max(self.in_a_row, self.repeats, self.doubts) > self.window:
            raise ValueError("in_a_row, repeats and doubts cannot exceed window")
        return self


class Seen(NamedTuple):
    """What the rules need of a finding. A review has already overruled its `verdict`."""

    id: int
    time: datetime
    verdict: str
    severity: float | None
    until: datetime | None = None

    @property
    def weight(self) -> float:
        """The severity, on the side of the alarm that the verdict names."""
        severity = self.severity or 0.0
        if self.verdict == "fault":
            return max(severity, SEVERITY_INSPECT)
        return min(severity, SEVERITY_INSPECT)


class Standing(NamedTuple):
    """What to do about a unit and why. `score` orders the units that share an `action`."""

    action: str
    reason: str
    finding_id: int | None
    n_hits: int
    n_recent: int
    trend: float | None
    score: float


def judge(
    rules: Rules, latest: Sequence[Seen], assessed: Sequence[Seen], open_fault: Seen | None
) -> Standing:
    """Apply the rules to a unit's findings since it was last replaced.

    Parameters
    ----------
    latest, assessed
        Its last `window` findings, and its last `window` with the verdict ``fault`` or
        ``no_fault``, oldest first. So doubtful findings never push a fault out of sight.
    open_fault
        Its worst fault, of any age, that is severe or was confirmed.
    """
    faults = [seen for seen in assessed if seen.verdict == "fault"]
    doubts = [seen for seen in latest if seen.verdict in ("unknown", "cannot_assess")]
    unknown = [seen for seen in doubts if seen.verdict == "unknown"]
    weights = [seen.weight for seen in assessed]
    trend = _rise(weights)
    worst = open_fault or max(reversed(faults), key=lambda seen: seen.weight, default=None)

    def standing(action: str, reason: str, shown: Seen | None, in_doubt: bool = False) -> Standing:
        hits, among = (doubts, latest) if in_doubt else (faults, assessed)
        level = (worst or shown or latest[-1]).weight if latest else 0.0
        score = level + (len(hits) / rules.window + (trend or 0.0)) / 4
        return Standing(action, reason, shown and shown.id, len(hits), len(among), trend, score)

    if open_fault and open_fault.weight >= rules.act_severity:
        return standing("act", "severe", open_fault)
    if open_fault:
        return standing("inspect", "confirmed", open_fault)
    runs = [len(list(run)) for bad, run in groupby(s.verdict == "fault" for s in assessed) if bad]
    if len(faults) >= rules.repeats or max(runs, default=0) >= rules.in_a_row:
        return standing("inspect", "repeated", worst)
    for seen in faults:
        if seen.until and seen.until - seen.time >= timedelta(hours=rules.lasting_hours):
            return standing("inspect", "lasting", seen)
    # Doubts that have stopped are no reason to send anybody.
    if len(doubts) >= rules.doubts and doubts[-1] in latest[-rules.doubts :]:
        reason = "unknown" if 2 * len(unknown) >= len(doubts) else "cannot_assess"
        return standing("check", reason, doubts[-1], in_doubt=True)
    if faults:
        return standing("watch", "weak", worst)
    if trend and trend >= rules.rise and _is_steady(weights):
        return standing("watch", "rising", assessed[-1])
    if doubts and (latest[-1].verdict == "unknown" or not assessed):
        return standing("watch", "unclear", latest[-1], in_doubt=True)
    if not latest:
        return standing("none", "no_findings", None)
    return standing("none", "no_fault", latest[-1])


def patience(rules: Rules, latest: Sequence[Seen]) -> timedelta | None:
    """How long the unit may stay unheard. None if it has never been heard regularly."""
    times = sorted({time for seen in latest for time in (seen.time, seen.until) if time})
    if len(times) < 2:
        return None
    gaps = [later.time - (one.until or one.time) for one, later in pairwise(latest)]
    return max([timedelta(days=rules.silent_days), *(rules.silent_gaps * gap for gap in gaps)])


def explain(reason: str, n_hits: int, n_recent: int, last_time: datetime | None) -> Message:
    """A `Standing`'s reason, or ``silent``, in words."""
    counts = {"count": n_hits, "of": n_recent}
    match reason:
        case "severe":
            return Message("A severe fault was found, and has not been dealt with.")
        case "confirmed":
            return Message("A fault was confirmed, and has not been dealt with.")
        case "repeated":
            return Message("A fault in {count} of its last {of} findings.", **counts)
        case "lasting":
            return Message("A fault that lasts.")
        case "weak":
            return Message("A weak fault in {count} of its last {of} findings.", **counts)
        case "rising":
            return Message("Still below the alarm, but rising steadily.")
        case "unknown":
            return Message(
                "No verdict in {count} of its last {of} findings: it is unlike anything known.",
                **counts,
            )
        case "cannot_assess":
            return Message(
                "No verdict in {count} of its last {of} findings: check the sensor and the files.",
                **counts,
            )
        case "unclear":
            return Message("Its last finding gave no verdict.")
        case "silent" if last_time:
            day = last_time.astimezone().date().isoformat()
            return Message("Nothing has been heard of it since {day}.", day=day)
        case "no_fault":
            return Message("No fault in its latest findings.")
    return Message("No findings since it was replaced.")


def _rise(weights: Sequence[float]) -> float | None:
    """The rise from first to last along the median slope, which one outlier does not move."""
    if len(weights) < _FEWEST_FOR_A_TREND:
        return None
    slopes = [(b - a) / (j - i) for (i, a), (j, b) in combinations(enumerate(weights), 2)]
    return median(slopes) * (len(weights) - 1)


def _is_steady(weights: Sequence[float]) -> bool:
    higher = [later > earlier for earlier, later in combinations(weights, 2)]
    return sum(higher) >= _STEADY * len(higher)
