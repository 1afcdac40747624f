"""What to tell a maintainer about a bearing."""

from lineside.finding import SEVERITY_ACT
from lineside.message import Message

PART_NAMES = {
    "outer": Message("outer race"),
    "inner": Message("inner race"),
    "roller": Message("rollers"),
    "cage": Message("cage"),
    "combined": Message("races and rollers"),
}

NO_ACTION = Message("No action is needed. Record it again at the usual interval.")


def low_rate(sample_rate: float) -> Message:
    """The warning for a recording that is sampled too slowly to hold a resonance."""
    return Message("At {rate:g} Hz, the ringing of an early fault is lost.", rate=sample_rate)


def weak_lines(label: str, rate_hz: float) -> Message:
    """Why fault lines that a healthy bearing could show too are no alarm."""
    return Message(
        "Impacts at {rate:.1f} Hz fit the {part}, but are too weak to be sure of.",
        rate=rate_hz,
        part=PART_NAMES[label],
    )


def fault_advice(label: str, severity: float) -> Message:
    """What to do about a fault in the part called `label`."""
    part = PART_NAMES.get(label, label)
    if severity >= SEVERITY_ACT:
        return Message(
            "Take the bearing out of service as soon as your rules allow, and examine its {part}.",
            part=part,
        )
    return Message(
        "Plan an inspection of its {part}. Until then, record it often and watch the severity.",
        part=part,
    )
