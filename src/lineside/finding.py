"""The answer for one case: a verdict, the evidence for it and what to do next."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal, NamedTuple, Self, TypeAlias

from lineside.evidence import Evidence, json_number
from lineside.message import Message

Verdict: TypeAlias = Literal["no_fault", "fault", "unknown", "cannot_assess"]

# Severity means the same for every asset: a fault starts at the first, and is urgent at the second.
SEVERITY_INSPECT = 0.5
SEVERITY_ACT = 0.8

_URGENCY: dict[Verdict, int] = {"fault": 0, "unknown": 1, "cannot_assess": 2, "no_fault": 3}


class Candidate(NamedTuple):
    """A label that the case may have, and its probability."""

    label: str
    probability: float


@dataclass(frozen=True, kw_only=True)
class Assessment:
    """What a method concludes about a case.

    Attributes
    ----------
    verdict
        ``unknown`` means unlike anything known; ``cannot_assess`` that the input is unfit.
    reason
        A stable code for why.
    summary, advice
        Why we think so, and what to do next.
    label
        The state found; None when the verdict names none.
    candidates
        Likeliest first, also when the verdict is ``unknown``.
    calibrated
        Whether the probabilities were calibrated on held-out units.
    severity
        0 to 1. It ranks cases below the alarm too.
    remaining, remaining_low, remaining_high
        Remaining life and its interval, for assets that predict it.
    """

    verdict: Verdict
    reason: str
    summary: Message
    advice: Message
    label: str | None = None
    candidates: tuple[Candidate, ...] = ()
    calibrated: bool = False
    severity: float | None = None
    warnings: tuple[Message, ...] = ()
    evidence: tuple[Evidence, ...] = field(default=(), repr=False)
    remaining: float | None = None
    remaining_low: float | None = None
    remaining_high: float | None = None

    @property
    def confidence(self) -> float | None:
        """The probability of `label`."""
        return None if self.label is None else dict(self.candidates).get(self.label)


@dataclass(frozen=True, kw_only=True)
class Finding(Assessment):
    """An `Assessment`, with what it is about.

    Attributes
    ----------
    source, item
        The input, named without any absolute path, and the axle or row within it.
    unit, site, time
        The physical item, where it was and when it was recorded, as far as the user said.
    method
        The concrete method, never ``default``.
    columns
        The manifest's other columns, as text.
    """

    asset: str
    source: str
    method: str
    item: int | str | None = None
    unit: str | None = None
    site: str | None = None
    time: datetime | None = None
    simulated: bool = False
    columns: Mapping[str, str] = field(default_factory=dict)

    @property
    def rank(self) -> tuple[int, float]:
        """A sort key that puts the worst finding first."""
        return _URGENCY[self.verdict], -(self.severity or 0.0)

    def without_bulk(self) -> Self:
        """The finding without its plots' and sounds' arrays; `to_dict` is unchanged."""
        return replace(self, evidence=tuple(item.without_bulk() for item in self.evidence))

    def to_dict(self) -> dict[str, Any]:
        """The finding as JSON values: never NaN, and no bulk arrays."""
        return {
            "asset": self.asset,
            "source": self.source,
            "item": self.item,
            "unit": self.unit,
            "site": self.site,
            "time": self.time and self.time.isoformat(),
            "method": self.method,
            "simulated": self.simulated,
            "verdict": self.verdict,
            "reason": self.reason,
            "summary": str(self.summary),
            "warnings": [str(warning) for warning in self.warnings],
            "advice": str(self.advice),
            "label": self.label,
            "confidence": json_number(self.confidence),
            "calibrated": self.calibrated,
            "candidates": [
                {"label": label, "probability": json_number(probability)}
                for label, probability in self.candidates
            ],
            "severity": json_number(self.severity),
            "evidence": [item.to_dict() for item in self.evidence],
            "remaining": json_number(self.remaining),
            "remaining_low": json_number(self.remaining_low),
            "remaining_high": json_number(self.remaining_high),
            "columns": dict(self.columns),
        }
