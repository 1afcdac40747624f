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
