"""Rules that every way of judging a relay shares."""

from typing import Any

from lineside.finding import SEVERITY_INSPECT
from lineside.message import Message
from lineside.recording import Array

NO_CLICK: dict[str, Any] = {
    "verdict": "unknown",
    "reason": "no_click",
    "label": None,
    "severity": SEVERITY_INSPECT,
    "summary": Message("No click was heard."),
    "advice": Message("Record it again from closer by. If the relay is silent, have it inspected."),
}


def too_many(suspect: Array) -> bool:
    """Whether the suspect clips are more than a stray knock or two would explain.

    One is forgiven among eight or more, and one in fifty among many.
    """
    return bool(suspect.sum() > (max(1, len(suspect) // 50) if len(suspect) >= 8 else 0))
