"""From what a trained method computes to a verdict: by probabilities, or by a departure."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lineside.evidence import Measurement
from lineside.finding import SEVERITY_ACT, SEVERITY_INSPECT, Assessment, Candidate
from lineside.message import Message
from lineside.recording import Array

ABNORMAL = "abnormal"

# A missed fault costs more than a second look, so an all-clear needs more than even odds.
_SURE_OF_FAULT = 0.5
_SURE_OF_HEALTH = 0.7


class Doubt(NamedTuple):
    """Why a verdict is ``unknown``."""

    reason: str
    summary: Message
    advice: Message


_UNFAMILIAR = Doubt(
    "unfamiliar",
    Message("This is unlike anything that the model was trained on."),
    Message("Check that the right thing was recorded. If so, have it inspected."),
)


def withdrawn(found: Assessment, doubt: Doubt, **changes: Any) -> Assessment:
    """`found` as ``unknown``. Its candidates, evidence and severity stay, but for `changes`."""
    return replace(found, verdict="unknown", label=None, **doubt._asdict(), **changes)


def judge(
    classes: Sequence[str],
    probabilities: Array,
    *,
    healthy: str | None,
    novelty: float,
    calibrated: bool,
) -> Assessment:
    """The verdict for one probability a class. Above a `novelty` of 1 the case is unfamiliar."""
    order = np.argsort(-probabilities, kind="stable")
    candidates = tuple(Candidate(classes[i], float(probabilities[i])) for i in order)
    label, confidence = candidates[0]
    health = dict(candidates).get(healthy or "", 0.0)
    title = Message("Distance from the training data (unfamiliar above 1)")
    doubtful = Assessment(
        verdict="unknown",
        reason="uncertain",
        summary=Message(
            "The model cannot decide. Its likeliest state is {label}, at {confidence:.0%}.",
            label=label,
            confidence=confidence,
        ),
        advice=Message("Record it again, and have it inspected if the doubt remains."),
        candidates=candidates,
        calibrated=calibrated,
        severity=_severity(health),
        evidence=(Measurement("novelty", title, novelty),),
    )
    if novelty > 1:
        return unfamiliar(doubtful)
    if confidence < (_SURE_OF_HEALTH if label == healthy else _SURE_OF_FAULT):
        return doubtful
    summary = Message("It resembles the training examples of {label}.", label=label)
    named = replace(doubtful, reason="classified", label=label, summary=summary)
    if label == healthy:
        return replace(named, verdict="no_fault", advice=Message("No action is needed."))
    return replace(named, verdict="fault", advice=Message("Have it inspected."))


def judge_departure(
    departure: float, healthy: str | None, *, alike: Message, unlike: Message
) -> Assessment:
    """The verdict of a model that knows only `healthy` cases. From a `departure` of 1, a fault.

    `alike` and `unlike` are the summaries below that limit and above it.
    """
    odds = departure**4
    candidates = Candidate(healthy or "", 1 / (1 + odds)), Candidate(ABNORMAL, odds / (1 + odds))
    if departure < 1:
        return Assessment(
            verdict="no_fault",
            reason="like_healthy",
            summary=alike,
            advice=Message("No action is needed."),
            label=healthy,
            candidates=candidates,
            severity=departure / 2,
        )
    return Assessment(
        verdict="fault",
        reason="departure",
        summary=unlike,
        advice=Message("Check that it was recorded in the same way. If so, have it inspected."),
        label=ABNORMAL,
        candidates=candidates[::-1],
        severity=0.79 - 0.29 / departure,  # a departure alone is never urgent
    )


def unfamiliar(found: Assessment) -> Assessment:
    """Withdraw a verdict: so far from training, it says nothing of the condition, good or bad."""
    return withdrawn(found, _UNFAMILIAR, severity=SEVERITY_INSPECT)


def _severity(health: float) -> float:
    # A classifier knows how likely a fault is, not how large, so it never calls one urgent.
    return float(np.interp(1 - health, [0, 0.5, 1], [0, SEVERITY_INSPECT, SEVERITY_ACT - 0.01]))
