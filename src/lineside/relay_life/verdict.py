"""From a remaining life and its interval to a verdict, its evidence and advice."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from lineside.asset import Case
from lineside.errors import InputError
from lineside.evidence import Curves, Deferred, Evidence, Mark, Measurement, Series
from lineside.finding import SEVERITY_ACT, SEVERITY_INSPECT, Assessment
from lineside.message import Message
from lineside.recording import Array
from lineside.relay_life.cases import Log, log_of
from lineside.relay_life.history import History, spread

_MOST_DAYS, _MOST_ROWS_KEPT = 36_500, 1000
_AGE, _CYCLE = Message("Age"), Message("Cycle")
_COURSE = (
    Message("Remaining life as predicted at each age, and its 90% interval"),
    _CYCLE,
    Message("Remaining cycles"),
)
_ORDER = ("fault", "cannot_assess", "unknown", "no_fault")


class Outlook(NamedTuple):
    """What a model makes of one unit.

    Attributes
    ----------
    forecast
        The remaining life at its last row, and the interval's ends.
    course
        Works out, for a plot, some of its ages and the forecast at each, shape ``(3, n)``.
    horizon
        The model's default.
    drivers
        The cycles that each of a few features adds to the remaining life, the costliest first.
    older, worn, odd, unread
        As in `Departures`.
    """

    forecast: Sequence[float]
    course: Callable[[], tuple[Array, Array]]
    calibrated: bool
    cap: float
    horizon: float
    drivers: Mapping[str, float]
    older: bool
    worn: Sequence[str]
    odd: Sequence[str]
    unread: Sequence[str]


def amount(cycles: float) -> str:
    """A number of cycles as it is written in a sentence."""
    return f"{cycles:,.0f}" if abs(cycles) >= 10 else f"{cycles:.2g}"


def judge(
    case: Case,
    remaining: float,
    low: float,
    high: float,
    horizon: float,
    *exhibits: Evidence,
    **others: Any,
) -> Assessment:
    """``fault`` if the interval reaches into the horizon: the user's, or else the one given.

    `others` are further fields of the assessment.
    """
    log = log_of(case)
    horizon = horizon if case.options.horizon is None else case.options.horizon
    (stated, lasting), said = _horizon(horizon), amount(low)
    evidence = [Measurement("age", _AGE, log.history.cycles.item(-1), "cycles"), stated]
    due, date = low <= horizon, None
    if (per_day := log.per_day) and (days := low / per_day) < _MOST_DAYS:
        date = f"{(case.time or datetime.now()) + timedelta(days=days):%Y-%m-%d}"
        evidence.append(
            Measurement("replace_by", Message("Replace by {date}", date=date), days, "days")
        )
    if due:
        left = (low + min(remaining, horizon)) / (2 * horizon) if horizon else 0
        severity = 1 - (1 - SEVERITY_INSPECT) * left
        summary = Message(
            "It may fail in {low} cycles, within the horizon of {horizon}.",
            low=said,
            **lasting.params,
        )
        advice = Message("Replace it within {low} cycles.", low=said)
    else:
        severity = 0.999 * SEVERITY_INSPECT * horizon / low
        summary = lasting
        advice = Message("No action now. Plan its replacement within {low} cycles.", low=said)
    if not low:
        advice = Message("Replace it now.")
    elif math.isinf(low):
        advice = Message("No action now.")
    if date:
        advice = Message("{advice} Replace by {date}.", advice=advice, date=date)
    return Assessment(
        verdict="fault" if due else "no_fault",
        reason="within_horizon" if due else "beyond_horizon",
        summary=summary,
        advice=advice,
        severity=severity,
        evidence=(*evidence, *exhibits),
        remaining=remaining if math.isfinite(remaining) else None,
        remaining_low=low if math.isfinite(low) else None,
        remaining_high=high if math.isfinite(high) else None,
        **others,
    )


def from_model(case: Case, outlook: Outlook) -> Assessment:
    """The assessment of a unit at its last row."""
    remaining, low, high = outlook.forecast
    if math.isnan(low):  # It would compare as beyond any horizon.
        return Assessment(
            verdict="cannot_assess",
            reason="no_forecast",
            summary=Message("Not assessed, so its condition is not known."),
            advice=Message("The model gives no number for this unit. Train a new one."),
        )
    beyond = outlook.older or bool(outlook.worn)
    doubt = _doubt(case, outlook)
    found = judge(
        case,
        remaining,
        # No training unit shows how long one lasts from here, so it may be not at all.
        0 if beyond else low,
        high,
        outlook.horizon,
        *_exhibits(case, outlook),
        calibrated=outlook.calibrated and not beyond and not doubt,
        warnings=_cautions(case, outlook),
    )
    if beyond:
        reason, summary = "older_than_training", Message("It is older than any unit in training.")
        if outlook.worn:
            reason, summary = (
                "more_worn_than_training",
                Message(
                    "It is more worn than any unit in training, by {names}.",
                    names=_spelt(case, outlook.worn),
                ),
            )
        severity = max(found.severity or 0, SEVERITY_ACT)
        found = replace(found, reason=reason, summary=summary, severity=severity)
    if doubt and found.verdict == "fault":
        return replace(found, warnings=(*found.warnings, doubt[1]))
    if doubt:
        advice = Message(
            "Do not rely on the remaining life. Check the readings and their units, and inspect "
            "the unit; if it is of another type or duty, train on units like it."
        )
        return replace(found, verdict="unknown", reason=doubt[0], summary=doubt[1], advice=advice)
    return found


def worst(assessments: Sequence[Assessment]) -> Assessment:
    """Of several opinions of one unit, the one to act on, with the plots of all."""
    if len(assessments) == 1:
        return assessments[0]
    first, *others = sorted(
        assessments,
        key=lambda a: (
            _ORDER.index(a.verdict),
            math.inf if a.remaining_low is None else a.remaining_low,
        ),
    )
    plots = {
        item.name: item for other in others for item in other.evidence if item.kind == "curves"
    }
    for item in first.evidence:
        plots.pop(item.name, None)
    notes = [other.summary for other in others if other.verdict != "no_fault"]
    notes += [warning for other in others for warning in other.warnings]
    return replace(
        first, evidence=(*first.evidence, *plots.values()), warnings=(*first.warnings, *notes)
    )


def no_readings(case: Case, names: Sequence[str]) -> InputError:
    """The error for a unit whose cells are all empty or text."""
    message = Message(
        "The unit {unit} has no numbers under {names}. Write its readings as plain numbers.",
        unit=case.unit or case.source,
        names=_spelt(case, names),
    )
    return InputError("no_readings", message)


def trend(
    case: Case, feature: str, lines: Sequence[Series] = (), marks: Sequence[Mark] = ()
) -> Curves:
    """The plot of one feature over a unit's life."""
    log = log_of(case)
    series = _when_drawn(log, partial(_readings, log.history, feature, lines))
    return Curves(*_titles(feature, log.columns.get(feature, feature))[1], series, tuple(marks))


def _readings(history: History, feature: str, lines: Sequence[Series]) -> tuple[Series, ...]:
    values = history.select([feature]).values[:, 0]
    read = np.flatnonzero(~np.isnan(values))
    rows = read[spread(len(read), 500)]
    return Series(history.cycles[rows], values[rows], Message("readings"), points=True), *lines


def _course(outlook: Outlook) -> Iterator[Series]:
    cycles, forecast = outlook.course()
    labels = Message("remaining life"), Message("low end"), Message("high end")
    for values, label in zip(forecast, labels, strict=True):
        yield Series(cycles, values, label, points=len(values) == 1)


@lru_cache
def _titles(
    feature: str, name: str
) -> tuple[tuple[str, Message], tuple[str, Message, Message, Message]]:
    """Of the effect and of the plot of a feature that is spelt `name`. Units share them."""
    effect = Message("Effect of {name} on the remaining life", name=name)
    plot = Message("Trend of {name}", name=name), _CYCLE, Message("{name}", name=name)
    return (f"driver_{feature}", effect), (f"trend_{feature}", *plot)


@lru_cache
def _horizon(cycles: float) -> tuple[Measurement, Message]:
    """The horizon as evidence, and the summary of any unit that lasts beyond it."""
    said = Message("It should last beyond the horizon of {horizon} cycles.", horizon=amount(cycles))
    return Measurement("horizon", Message("Horizon"), cycles, "cycles"), said


def _when_drawn(log: Log, make: Callable[[], Iterable[Series]]) -> Sequence[Series]:
    """A plot that waits keeps the history in memory, so a long history's is made at once."""
    return Deferred(make) if len(log.history.cycles) <= _MOST_ROWS_KEPT else tuple(make())


def _spelt(case: Case, names: Sequence[str]) -> str:
    return ", ".join(log_of(case).columns.get(name, name) for name in names)


def _doubt(case: Case, outlook: Outlook) -> tuple[str, Message] | None:
    if outlook.odd:
        return "unlike_training", Message(
            "It is unlike the training units in {names}.", names=_spelt(case, outlook.odd)
        )
    if outlook.unread:
        return "missing_readings", Message(
            "It has no recent reading of {names}.", names=_spelt(case, outlook.unread)
        )
    return None


def _cautions(case: Case, outlook: Outlook) -> tuple[Message, ...]:
    cautions = []
    if not outlook.calibrated:
        cautions.append(
            Message("The interval is a wide guess: too few training units failed to calibrate it.")
        )
    if (case.options.horizon or 0) >= outlook.cap:
        cautions.append(
            Message(
                "The model predicts at most {cap} cycles, so every unit is within this horizon. "
                "Shorten --horizon, or train with a larger --max-remaining.",
                cap=amount(outlook.cap),
            )
        )
    return tuple(cautions)


def _exhibits(case: Case, outlook: Outlook) -> list[Evidence]:
    log = log_of(case)
    exhibits: list[Evidence] = [
        Measurement(*_titles(name, log.columns.get(name, name))[0], cycles, "cycles")
        for name, cycles in outlook.drivers.items()
    ]
    exhibits.append(Curves("remaining_life", *_COURSE, _when_drawn(log, partial(_course, outlook))))
    shown = dict.fromkeys([*outlook.worn[:1], *outlook.odd[:1], *outlook.drivers])
    return exhibits + [trend(case, name) for name in list(shown)[:2]]
