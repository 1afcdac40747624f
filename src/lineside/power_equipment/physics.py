"""A cautious verdict on a sound, with no model."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lineside.asset import Case, Learner
from lineside.errors import InputError
from lineside.evidence import Sound
from lineside.finding import SEVERITY_ACT, SEVERITY_INSPECT, Assessment, Candidate
from lineside.message import Message
from lineside.power_equipment.advice import advice_for
from lineside.power_equipment.cases import Pair, pair_of
from lineside.power_equipment.indicators import Indicators
from lineside.recording import Array
from lineside.workflow.verdicts import Doubt, withdrawn

# Where each indicator starts to raise a doubt.
_ODD_TO_EVEN = 0.03
_HIGH_SHARE = 0.1
_KNOCKING = 0.25
# The windings hum at twice the line frequency alone, and the core in its harmonics too.
_SECOND_TO_REST = 10.0
_RINGING_DB = 0.95
# Below this rate, too little is left of the band in which discharge hisses.
_RATE_TO_CLEAR_HZ = 8000
# Discharge must fill this share of the seconds, or this many of a long sound's.
_PERSISTENT = 0.4
_MANY_SECONDS = 5
_EXCERPT_S = 3

BURSTS = ("discharge_bursts", "ringing_bursts", "brief_bursts")
"""The reasons of a sound that may hold discharge."""

TOO_LOW = Doubt(
    "sample_rate_too_low",
    Message("No fault was heard, but the sample rate is too low to rule one out."),
    Message("Record it again at 16 kHz or more."),
)
NOT_EXAMINED = Doubt(
    "photo_not_examined",
    Message("The sound shows no fault, but the photo was not examined."),
    Message("Look at the photo yourself, or use a model that has learnt photos."),
)

SIGNS = (
    Doubt(
        "odd_harmonics",
        Message(
            "The hum has strong odd harmonics. That suggests DC bias, but a cable that picks up "
            "the mains gives them too."
        ),
        advice_for("dc_bias"),
    ),
    Doubt(
        "high_harmonics",
        Message(
            "The hum has strong high harmonics. That suggests a loose core or fitting, but some "
            "units always sound so."
        ),
        advice_for("loose_core"),
    ),
    Doubt(
        "knocking",
        Message("Something knocks, more slowly than the mains. That suggests a fan or a pump."),
        advice_for("mechanical"),
    ),
    Doubt(
        "winding_hum",
        Message(
            "The hum is nearly a pure tone, as when the windings drown the core. That suggests "
            "overload, but a reactor or a quiet core sounds so at any load."
        ),
        advice_for("overload"),
    ),
)
"""The doubt that each of `signs_of` raises."""

_SUGGESTED = ("dc_bias", "loose_core", "mechanical", "overload")
_BLIND = Message(
    "A sound alone cannot rule out overload without a reference from the same unit, nor silent "
    "defects such as a damaged line or a nest."
)
_NO_HUM = Doubt(
    "no_hum",
    Message("There is neither a steady hum of the mains nor the sound of discharge."),
    Message(
        "Check that the unit is live. Record it again in quiet, or from as close as the "
        "safety distance allows."
    ),
)
_BRIEF = Doubt(
    "brief_bursts",
    Message("Bursts like discharge were heard, but only for a moment."),
    Message("Record it again for longer, and have it inspected if they return."),
)


class Physics(Learner):
    """Judges a sound by its physical indicators. A photo needs a model, and is left aside."""

    name = "physics"
    version = 1
    supervised = False

    def prepare(self, case: Case) -> Assessment:
        return by_physics(pair_of(case))

    def assess(self, prepared: Sequence[Assessment]) -> list[Assessment]:
        return list(prepared)

    def without_bulk(self, prepared: Assessment) -> Assessment:
        return replace(prepared, evidence=())


def by_physics(pair: Pair, indicators: Indicators | None = None) -> Assessment:
    """The verdict on a case with no model, and its evidence."""
    if pair.sound is None or pair.sample_rate is None:
        message = Message(
            "A photo needs a model that has learnt photos. Give --model, from `train` on your own "
            "photos; healthy ones alone will do."
        )
        raise InputError("needs_model", message)
    indicators = indicators or Indicators.of(pair.sound, pair.sample_rate)
    evidence = (*indicators.evidence(), excerpt(pair.sound, pair.sample_rate))
    found = replace(judge(indicators), evidence=evidence)
    if pair.sample_rate < _RATE_TO_CLEAR_HZ:
        found = withheld(found, TOO_LOW)
    if pair.photo is None:
        return found
    if found.verdict != "no_fault":
        return replace(found, warnings=(Message("The photo was not examined: give --model."),))
    return withheld(found, NOT_EXAMINED)


def withheld(found: Assessment, doubt: Doubt) -> Assessment:
    """If `found` is an all-clear, make it ``unknown``, with the reason and words of `doubt`."""
    if found.verdict != "no_fault":
        return found
    severity = SEVERITY_INSPECT if doubt.reason in BURSTS else found.severity
    return withdrawn(found, doubt, severity=severity)


def excerpt(samples: Array, sample_rate: float) -> Sound:
    """The start of a sound, to listen to."""
    start = samples[: round(_EXCERPT_S * sample_rate)]
    return Sound("sound", Message("The sound"), start, sample_rate)


def signs_of(indicators: Indicators) -> list[float]:
    """The indicators of a steady hum, each against its limit, in the order of `SIGNS`."""
    second = indicators.second_share
    signs = (
        indicators.odd_to_even / _ODD_TO_EVEN,
        indicators.high_share / _HIGH_SHARE,
        indicators.knocking / _KNOCKING,
        second / (1.0001 - second) / _SECOND_TO_REST,
    )
    return [sign * indicators.hums_steadily for sign in signs]


def judge(indicators: Indicators) -> Assessment:
    """Only discharge is called a fault. The other signs have innocent causes, and raise a doubt."""
    seconds, signs = sorted(indicators.discharge, reverse=True), signs_of(indicators)
    discharge = seconds[min(math.ceil(_PERSISTENT * len(seconds)), _MANY_SECONDS) - 1]
    # A sign counts as much as health when it reaches its threshold. Discharge outranks the rest.
    weights = {name: min(sign, 2) ** 2 + 0.01 for name, sign in zip(_SUGGESTED, signs, strict=True)}
    weights |= {"healthy": 1.02, "discharge": discharge**2 * (5 if discharge >= 1 else 1) + 0.01}
    # A part that rattles with the mains makes such bursts too, and is likelier the more they ring.
    ringing = (indicators.ringing_db or 0) / _RINGING_DB
    weights["loose_core"] += weights["discharge"] * min(max(ringing, 0.6), 1.2) ** 3
    ranked = sorted(weights, key=lambda name: -weights[name])
    worst = max(seconds[0], *signs)
    found = Assessment(
        verdict="no_fault",
        reason="even_hum",
        label="healthy",
        summary=Message(
            "It hums evenly, with no sign of discharge, DC bias, looseness or a heavy load."
        ),
        advice=_BLIND,
        candidates=tuple(Candidate(name, weights[name] / sum(weights.values())) for name in ranked),
        severity=SEVERITY_INSPECT * worst / (worst + 0.5),
    )
    if discharge >= 1:
        # How loud discharge is says little of how near a breakdown is: never urgent.
        severity = float(np.interp(discharge, [1, 4], [SEVERITY_INSPECT, SEVERITY_ACT - 0.01]))
        hz, advice = indicators.plainest.line_hz, advice_for("discharge")
        if ringing >= 1:
            summary = Message(
                "Bursts of noise keep step with the {hz:.0f} Hz mains, and they ring. It may be "
                "a part that rattles, or discharge.",
                hz=hz,
            )
            return withdrawn(found, Doubt("ringing_bursts", summary, advice), severity=severity)
        return replace(
            found,
            verdict="fault",
            reason="discharge_bursts",
            label="discharge",
            summary=Message(
                "Bursts of noise keep step with the {hz:.0f} Hz mains, as discharge does. "
                "A part that rattles can sound the same.",
                hz=hz,
            ),
            advice=advice,
            severity=severity,
        )
    if seconds[0] >= 1:
        return withdrawn(found, _BRIEF)
    if not indicators.hums_steadily:
        return withdrawn(found, _NO_HUM)
    return withdrawn(found, SIGNS[signs.index(worst)]) if worst >= 1 else found
