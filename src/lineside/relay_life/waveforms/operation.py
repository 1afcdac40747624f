"""What is measured of one operation, and why a feature may be missing."""

from dataclasses import dataclass, field
from functools import cache

from lineside.message import Message
from lineside.relay_life.waveforms.options import FEATURES

FAILURES = ("failed_to_make", "failed_to_break")

REASONS = {
    "failed_to_make": Message("the contact did not close"),
    "failed_to_break": Message("the contact did not open"),
    "no_make": Message("the make is not in the recording"),
    "no_start": Message("the coil was switched on before the recording starts"),
    "no_break": Message("the break is not in the recording"),
    "unsteady": Message("the contact's signals have no steady levels, as with AC or strong noise"),
    "missing": Message("samples are missing there"),
    "coil": Message("needs a coil signal that switches"),
    "coil_voltage": Message("needs the coil's voltage"),
    "coil_current": Message("needs the coil's current"),
    "contact_voltage": Message("needs the voltage across the contact"),
    "contact_current": Message("needs the contact's current"),
    "no_dip": Message("the coil's current has no dip after the contact moves"),
    "clipped": Message("the arc's voltage is beyond the recorder's range"),
    "clipped_current": Message("the contact's current is beyond the recorder's range"),
    "no_factor": Message("the current is recorded in volts, so give --contact-a-per-unit"),
    "too_small": Message("the closed contact's voltage is lost in noise or offset"),
}


@dataclass(slots=True)
class Operation:
    """One make and break.

    Attributes
    ----------
    status
        ``ok``, one of `FAILURES`, ``incomplete`` or ``cannot_assess``.
    instants
        Those that were found, as places in the window.
    features
        Each feature's value, or the key in `REASONS` for its absence.
    """

    status: str = "ok"
    instants: dict[str, int] = field(default_factory=dict)
    features: dict[str, float | str] = field(default_factory=dict)

    def notes(self) -> str:
        """Why the missing features are missing."""
        if str not in map(type, self.features.values()):
            return ""
        reasons = map(self.features.get, FEATURES)
        return _notes(tuple(reason if isinstance(reason, str) else "" for reason in reasons))


@cache
def _notes(reasons: tuple[str, ...]) -> str:
    lacking: dict[str, list[str]] = {}
    for feature, reason in zip(FEATURES, reasons, strict=True):
        if reason:
            lacking.setdefault(reason, []).append(feature)
    if len(lacking) == 1 and all(reasons):
        return f"all features: {REASONS[reasons[0]]}"
    return "; ".join(f"{', '.join(names)}: {REASONS[reason]}" for reason, names in lacking.items())
