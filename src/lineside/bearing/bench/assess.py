"""One assessment for a whole recording, however long, from those of its stretches."""

from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from lineside.bearing.advice import low_rate
from lineside.bearing.bench.explain import explain
from lineside.bearing.bench.judge import judge
from lineside.bearing.options import BearingOptions
from lineside.bearing.screening import screen
from lineside.errors import InputError
from lineside.evidence import Curves, Evidence, Measurement, Series
from lineside.finding import SEVERITY_ACT, SEVERITY_INSPECT, Assessment
from lineside.message import Message

if TYPE_CHECKING:
    from lineside.bearing.cases import Signal

# Among this many stretches, one may stray over the alarm by chance.
_MANY_STRETCHES = 6
# A recording is clean only if all but this share of it is.
_MOST_DISTURBED = 0.1
# Blows ring at a few kHz, so a recording at a lower rate can show a fault but not rule one out.
_LOWEST_USUAL_RATE = 6000


def assess_signal(signal: "Signal", options: BearingOptions) -> Assessment:
    """Judge each stretch, keeping only the worst of each kind, and report the one that counts."""
    geometry, rpm, rate = options.bearing_geometry, options.shaft_rpm, signal.sample_rate
    assert geometry is not None
    assert rpm is not None
    worst: dict[str, Assessment] = {}
    refusals: list[InputError] = []
    reasons: Counter[str] = Counter()
    trend: list[tuple[float, float]] = []
    elapsed_s = 0.0
    for samples in signal.stretches:
        start_s, elapsed_s = elapsed_s, elapsed_s + len(samples) / rate
        try:
            warnings = screen(samples)
            judgement = judge(samples, rate, geometry, rpm, options.speed_tolerance_pct / 100)
        except InputError as error:
            if error.reason not in ("silent", "clipped"):
                raise
            refusals.append(error.with_traceback(None))
            continue
        reasons[judgement.reason] += 1
        trend.append((start_s, judgement.severity))
        if judgement.reason not in worst or judgement.severity > _severity(worst[judgement.reason]):
            explained = explain(judgement, samples, rate)
            start = Measurement("start_s", Message("Shown from"), start_s or None, "s")
            worst[judgement.reason] = replace(
                explained, warnings=warnings, evidence=(*explained.evidence, start)
            )

    chosen = _choose(worst, reasons, refusals)
    total = reasons.total() + len(refusals)
    notes: list[Message] = []
    evidence: list[Evidence] = [Measurement("seconds", Message("Length"), elapsed_s, "s")]
    if 0 < reasons[chosen.reason] < total:
        notes.append(
            Message(
                "This holds for {count} of its {total} stretches; {unfit} were silent or clipped.",
                count=reasons[chosen.reason],
                total=total,
                unfit=len(refusals),
            )
        )
    if rate < _LOWEST_USUAL_RATE:
        if chosen.verdict == "no_fault":
            raise InputError(
                "sample_rate_too_low",
                Message(
                    "No fault shows, but at {rate:g} Hz the ringing of one would be lost. Record "
                    "at 10000 Hz or more.",
                    rate=rate,
                ),
            )
        notes.append(low_rate(rate))
    if len(trend) > 2:
        evidence.append(
            Curves(
                "severity_trend",
                Message("Severity through the recording"),
                x_label=Message("Time (s)"),
                y_label=Message("Severity"),
                series=(Series(*np.transpose(trend)),),
            )
        )
    return replace(
        chosen, warnings=(*chosen.warnings, *notes), evidence=(*chosen.evidence, *evidence)
    )


def _choose(
    worst: dict[str, Assessment], reasons: Counter[str], refusals: list[InputError]
) -> Assessment:
    total = reasons.total() + len(refusals)
    if fault := worst.get("fault_lines"):
        if (
            total < _MANY_STRETCHES
            or reasons["fault_lines"] > 1
            or _severity(fault) >= SEVERITY_ACT
        ):
            return fault
        advice = Message("They were heard only briefly. Record again to confirm them.")
        return replace(
            fault, verdict="unknown", reason="brief_fault_lines", label=None, advice=advice
        )
    doubts = sorted((a for a in worst.values() if a.verdict == "unknown"), key=_severity)
    if doubts and doubts[-1].reason != "unsteady" and _severity(doubts[-1]) >= SEVERITY_INSPECT:
        return doubts[-1]
    if reasons["no_fault_lines"] >= (1 - _MOST_DISTURBED) * total:
        return worst["no_fault_lines"]
    if len(refusals) >= reasons.total() - reasons["no_fault_lines"]:
        raise refusals[0]
    return max(doubts, key=lambda doubt: reasons[doubt.reason])


def _severity(assessment: Assessment) -> float:
    return assessment.severity or 0.0
