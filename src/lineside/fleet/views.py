"""What a history gives back."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from lineside.evidence import json_number
from lineside.finding import Finding
from lineside.message import Message


@dataclass(frozen=True, kw_only=True)
class Unit:
    """A line of the work list. Times are in UTC.

    Attributes
    ----------
    name
        None for a fault that has no unit, and stands alone under its `source` and `item`.
    action
        ``act``, ``inspect``, ``check`` (the monitoring), ``watch`` or ``none``.
    reason, why
        A stable code, and the same in words.
    n_findings
        Since it was last replaced.
    finding_id, source, item, label, severity
        The finding to look at first.
    trend
        The rise in severity over its latest findings.
    """

    id: int
    asset: str
    site: str | None
    name: str | None
    simulated: bool
    action: str
    reason: str
    why: Message
    n_findings: int
    finding_id: int | None
    source: str | None
    item: str | None
    label: str | None
    severity: float | None
    trend: float | None
    last_time: datetime | None

    def to_dict(self) -> dict[str, Any]:
        """The unit as JSON values, with its name under ``unit``."""
        first = {"action": self.action, "unit": self.name}
        return (first | {name: value for name, value in vars(self).items() if name != "name"}) | {
            "why": str(self.why),
            "trend": json_number(self.trend),
            "last_time": self.last_time and self.last_time.isoformat(),
        }


@dataclass(frozen=True)
class WorkList:
    """A page of `units`, most urgent first, out of `total`, and the `counts` for each action."""

    units: list[Unit]
    total: int
    counts: Mapping[str, int]

    def to_dict(self) -> dict[str, Any]:
        """The page as JSON values."""
        units = [unit.to_dict() for unit in self.units]
        return {"units": units, "total": self.total, "counts": dict(self.counts)}


class Point(NamedTuple):
    """A finding in a unit's trend."""

    finding_id: int
    time: datetime
    verdict: str
    severity: float | None
    remaining: float | None


class Replacement(NamedTuple):
    """When a unit was replaced or repaired, or with `retired` taken out of service."""

    time: datetime
    note: str
    retired: bool


class Review(NamedTuple):
    """What a person found."""

    label: str
    note: str
    time: datetime
    fault: bool


@dataclass(frozen=True, kw_only=True)
class Stored:
    """A finding in a history.

    Attributes
    ----------
    time
        When it was recorded or, if that is not known, first stored; in UTC.
    checksum, model
        The SHA-256 of its input, and of what its model had learnt.
    current
        Whether it counts. It does not once a later run on its input has left it out.
    """

    id: int
    unit_id: int | None
    time: datetime
    finding: Finding
    checksum: str
    model: str | None
    current: bool
    review: Review | None

    def to_dict(self) -> dict[str, Any]:
        """The finding's JSON values, and what the history adds."""
        review = self.review and self.review._asdict() | {"time": self.review.time.isoformat()}
        added = {name: getattr(self, name) for name in ("unit_id", "checksum", "model", "current")}
        return {"id": self.id} | self.finding.to_dict() | added | {"review": review}
