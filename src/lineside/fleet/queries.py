"""Reading units and findings."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from lineside.errors import UsageError
from lineside.finding import Finding
from lineside.fleet.blobs import read_blob
from lineside.fleet.database import where_in
from lineside.fleet.ranking import level_at
from lineside.fleet.rules import ACTIONS, LEVELS, explain
from lineside.fleet.schema import findings, inputs, reviews, units
from lineside.fleet.views import Review, Stored, Unit, WorkList
from lineside.workflow import codec

_ACTION_AT = {level: action for action, level in LEVELS.items()}
_REVIEW = [reviews.c[name].label(f"review_{name}") for name in Review._fields]
_STORED = (
    sa.select(findings, inputs.c.checksum, inputs.c.model, *_REVIEW)
    .join_from(findings, inputs)
    .outerjoin(reviews, reviews.c.finding_id == findings.c.id)
)


def work_list(
    connection: sa.Connection,
    conditions: Sequence[Any],
    action: str | None,
    offset: int,
    limit: int | None,
) -> WorkList:
    """A page of the units that meet `conditions`."""
    if action not in (None, "all", *ACTIONS):
        raise UsageError(f"--action must be all or one of {', '.join(ACTIONS)}, not {action!r}.")
    now = datetime.now(UTC)
    level = level_at(now)
    # A lone fault that has been dealt with is no unit.
    conditions = [*conditions, units.c.name.is_not(None) | (units.c.level > 0)]
    tally = sa.select(level.label("now"), sa.func.count()).where(*conditions).group_by("now")
    at_level = dict(connection.execute(tally).all())
    counts = {name: at_level.get(LEVELS[name], 0) for name in ACTIONS}
    wanted = {None: ACTIONS[:-1], "all": ACTIONS}.get(action, (action or "",))
    page = (
        sa.select(units.c.id)
        .where(*conditions, level.in_([LEVELS[name] for name in wanted]))
        .order_by(level.desc(), units.c.score.desc(), units.c.id)
    )
    ids = connection.scalars(paged(page, offset, limit)).all()
    return WorkList(units_with(connection, ids, now), sum(counts[name] for name in wanted), counts)


def units_with(connection: sa.Connection, ids: Sequence[int], now: datetime) -> list[Unit]:
    """Those of the units with these ids that exist, in that order."""
    label = sa.func.coalesce(reviews.c.label, findings.c.label).label("label")
    shown = findings.c.source, findings.c.item, findings.c.severity, label
    query = (
        sa.select(units, *shown, level_at(now).label("level_now"))
        .outerjoin_from(units, findings, findings.c.id == units.c.finding_id)
        .outerjoin(reviews, reviews.c.finding_id == findings.c.id)
    )
    rows = {row.id: row for row in where_in(connection, query, units.c.id, possible(ids))}
    return [_unit(rows[unit_id]) for unit_id in ids if unit_id in rows]


def stored_with(
    connection: sa.Connection,
    ids: Sequence[int],
    *,
    bulk: bool,
    at_hand: Mapping[int, Finding] | None = None,
) -> list[Stored]:
    """Those of the findings with these ids that exist, in that order.

    Those `at_hand` need not be unpacked.
    """
    found = {}
    for row in where_in(connection, _STORED, findings.c.id, possible(ids)):
        if bulk:
            finding = codec.joined(row.record, b"".join(read_blob(connection, row.evidence)))
        else:
            finding = (at_hand or {}).get(row.id) or codec.unpack(row.record)
        review = Review(*(getattr(row, column.name) for column in _REVIEW))
        plain = Stored.__dataclass_fields__.keys() - {"finding", "review"}
        found[row.id] = Stored(
            **{name: getattr(row, name) for name in plain},
            finding=replace(finding, source=row.source),
            review=review if review.time else None,
        )
    return [found[finding_id] for finding_id in ids if finding_id in found]


def paged(query: sa.Select[Any], offset: int, limit: int | None) -> sa.Select[Any]:
    """`query`, from row `offset` on."""
    if not all(0 <= number < 2**31 for number in (offset, limit or 0)):
        raise UsageError("An offset or a limit must be from 0 to two thousand million.")
    return query.offset(offset).limit(limit)


def possible(ids: Sequence[int]) -> list[int]:
    """The ids that a database can be asked about."""
    return [one for one in ids if 0 < one < 2**63]


def _unit(row: Any) -> Unit:
    reason = "silent" if row.level_now != row.level else row.reason
    plain = Unit.__dataclass_fields__.keys() - {"action", "reason", "why"}
    return Unit(
        **{name: getattr(row, name) for name in plain},
        action=_ACTION_AT[row.level_now],
        reason=reason,
        why=explain(reason, row.n_hits, row.n_recent, row.last_time),
    )
