"""Remaining life without a model: the cycles until a feature reaches the user's limit."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lineside.asset import Case
from lineside.errors import InputError
from lineside.evidence import Curves, Mark, Series
from lineside.finding import Assessment
from lineside.io.tables import normalise
from lineside.message import Message
from lineside.recording import Array
from lineside.relay_life import verdict
from lineside.relay_life.cases import Log, log_of
from lineside.relay_life.extrapolation import FEWEST_READINGS, Crossing, crossing
from lineside.relay_life.options import Limit

# Features that only ever fail by rising, or by falling, wherever they start.
_RISING = re.compile("(?<!insulation_)resistance|bounce|arc_|接触电阻")
_FALLING = re.compile("insulation_resistance|overtravel|capacity|绝缘电阻|超程")


def check(log: Log, limits: Sequence[Limit]) -> None:
    """Refuse a limit on something that is not one of the table's features."""
    for limit in limits:
        if normalise(limit.feature) not in log.history.names:
            message = Message(
                "--limit names '{name}', which is not a feature with numbers in this table. "
                "Its features are: {names}.",
                name=limit.feature,
                names=", ".join(log.history.names),
            )
            raise InputError("missing_column", message)


def assess(cases: Sequence[Case], limit: Limit) -> list[Assessment]:
    """Judge the units of one table against `limit`.

    Unless the user says which, the worn side is the one on which the units do not start.
    """
    feature, readings = normalise(limit.feature), []
    for case in cases:
        values = log_of(case).history.select([feature]).values[:, 0]
        readings.append((log_of(case).history.cycles[~np.isnan(values)], values[~np.isnan(values)]))
    starts = [values[0] for _, values in readings if len(values)] or [limit.value]
    upper = limit.upper
    if upper is None and _FALLING.search(feature):
        upper = False
    elif upper is None:
        upper = bool(_RISING.search(feature) or np.median(starts) <= limit.value)
    return [_assess(case, *own, limit, upper) for case, own in zip(cases, readings, strict=True)]


def _assess(case: Case, cycles: Array, values: Array, limit: Limit, upper: bool) -> Assessment:
    sign, age = 1 if upper else -1, float(log_of(case).history.cycles[-1])
    said = {"name": limit.feature, "limit": limit.value}
    if len(values) and sign * values[-1] >= sign * limit.value:
        return replace(
            verdict.judge(case, 0, 0, 0, age / 10, _plot(case, limit, None, sign)),
            reason="limit_reached",
            summary=Message("{name} has reached its limit of {limit:g}.", **said),
        )
    if len(values) < FEWEST_READINGS:
        return Assessment(
            verdict="cannot_assess",
            reason="too_short",
            summary=Message("There are too few readings of {name} to show a trend.", **said),
            advice=Message(
                "The unit {unit} needs at least {count} readings of {name}.",
                unit=case.unit or case.source,
                count=FEWEST_READINGS,
                name=limit.feature,
            ),
        )
    future = crossing(cycles, sign * values, sign * limit.value)
    remaining, low, high = np.maximum(future.remaining - (age - cycles[-1]), 0).tolist()
    found = verdict.judge(case, remaining, low, high, age / 10, _plot(case, limit, future, sign))
    if age / 10 < low < remaining / 4 and remaining > (case.options.horizon or 0):
        found = _as_far_as_known(found, low)
    course = (
        Message("{name} is watched for a rise to {limit:g}.", **said)
        if upper
        else Message("{name} is watched for a fall to {limit:g}.", **said)
    )
    summary = Message("{course} {outcome}", course=course, outcome=found.summary)
    found = replace(found, summary=summary)
    if found.verdict == "fault" or not future.receding or limit.upper is not None:
        return found
    return replace(
        found,
        verdict="unknown",
        reason="moving_from_limit",
        summary=Message("{name} moves away from {limit:g}, and may already be past it.", **said),
        advice=Message(
            "Say which side is worn out: --limit '{name}>{limit:g}' or '{name}<{limit:g}'.", **said
        ),
    )


def _as_far_as_known(found: Assessment, low: float) -> Assessment:
    """A low end far short of the trend is where the history stops telling, not a sign of wear."""
    said = {"low": verdict.amount(low)}
    found = replace(
        found,
        advice=Message("Read it again within {low} cycles: its wear may speed up.", **said),
        evidence=tuple(item for item in found.evidence if item.name != "replace_by"),
    )
    if found.verdict == "no_fault":
        return found
    summary = Message("Its history tells of the next {low} cycles, not of the horizon.", **said)
    return replace(
        found, verdict="unknown", reason="beyond_history", summary=summary, severity=None
    )


def _plot(case: Case, limit: Limit, future: Crossing | None, sign: int) -> Curves:
    ages, lines, marks = log_of(case).history.cycles[[0, -1]], [], []
    if future:
        ages[1] = max(ages[1], future.cycles[-1])
        labels = Message("expected"), Message("slow end"), Message("fast end")
        lines = [
            Series(future.cycles, sign * values, label)
            for values, label in zip(future.band, labels, strict=True)
        ]
        low, high = np.minimum(future.cycles[0] + future.remaining[1:], ages[1])
        if low < high:
            marks = [Mark(Message("90% interval of the crossing"), (low, high), "doubt", span=True)]
    lines.append(Series(ages, np.full(2, limit.value), Message("limit")))
    return verdict.trend(case, normalise(limit.feature), lines, marks)
