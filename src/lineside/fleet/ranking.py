"""Keeping each unit's standing in step with its findings, reviews and replacements."""

from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any

import sqlalchemy as sa

from lineside.fleet import schema
from lineside.fleet.database import update_rows, where_in
from lineside.fleet.rules import LEVELS, Rules, Seen, judge, patience
from lineside.fleet.schema import findings, replacements, reviews, units

_NEVER = datetime.min.replace(tzinfo=UTC)

_VERDICT = sa.case(
    (reviews.c.fault.is_(None), findings.c.verdict), (reviews.c.fault, "fault"), else_="no_fault"
)
_OF_UNIT = findings.c.unit_id == sa.bindparam("unit"), findings.c.current
# Nothing is recorded after it is stored, so a clock that runs ahead cannot outlive a replacement.
# An episode that goes on after one does: the repair has not helped.
_SINCE = (
    sa.func.coalesce(findings.c.until, findings.c.time)
    > sa.bindparam("since", type_=schema.Moment),
    findings.c.stored > sa.bindparam("since", type_=schema.Moment),
)
_SEEN = (
    sa.select(
        findings.c.id,
        findings.c.time,
        _VERDICT,
        # What was found healthy says nothing about a trend.
        sa.case((~reviews.c.fault, None), else_=findings.c.severity),
        findings.c.until,
    )
    .outerjoin(reviews)
    .where(*_OF_UNIT)
)
_OF_ANY_LIFE = _SEEN.order_by(findings.c.time.desc(), findings.c.id.desc()).limit(
    sa.bindparam("window")
)
_LATEST = _OF_ANY_LIFE.where(*_SINCE)
_ASSESSED = _LATEST.where(_VERDICT.in_(["fault", "no_fault"]))
_OPEN_FAULT = (
    _SEEN.where(*_SINCE, _VERDICT == "fault")
    .where(reviews.c.fault | (findings.c.severity >= sa.bindparam("severe")))
    .order_by(findings.c.severity.desc().nulls_last(), findings.c.time.desc(), findings.c.id.desc())
    .limit(1)
)
_COUNT = sa.select(sa.func.count(), sa.func.max(findings.c.stored)).where(*_OF_UNIT, *_SINCE)


def level_at(now: datetime) -> sa.ColumnElement[int]:
    """A unit's level, raised if it has fallen silent since it was last ranked."""
    silent = (units.c.level < LEVELS["check"]) & (units.c.silent_from < now)
    return sa.case((silent, sa.literal_column(str(LEVELS["check"]))), else_=units.c.level)


def stored_rules(connection: sa.Connection) -> dict[str | None, dict[str, Any]]:
    """The rules that were changed, by asset."""
    return {row.asset: row.settings for row in connection.execute(sa.select(schema.rules))}


def rules_for(connection: sa.Connection, asset: str | None) -> Rules:
    """The rules in force for `asset`, or for any that has none of its own."""
    stored = stored_rules(connection)
    return Rules.resolve(stored.get("", {}), stored.get(asset, {}))


def rank(connection: sa.Connection, unit_ids: Collection[int | None]) -> None:
    """Apply the rules afresh to these units."""
    ids = sorted({unit_id for unit_id in unit_ids if unit_id is not None})
    in_order = sa.select(replacements).order_by(replacements.c.time, replacements.c.id)
    replaced = {r.unit_id: r for r in where_in(connection, in_order, replacements.c.unit_id, ids)}
    rules = cache(lambda asset: rules_for(connection, asset))
    standings = {
        unit.id: _standing(connection, rules(unit.asset), unit, replaced.get(unit.id))
        for unit in where_in(connection, sa.select(units), units.c.id, ids)
    }
    update_rows(connection, units, standings)


def _standing(connection: sa.Connection, rules: Rules, unit: Any, replaced: Any) -> dict[str, Any]:
    given = {
        "unit": unit.id,
        "since": replaced.time if replaced else _NEVER,
        "window": rules.window,
        "severe": rules.act_severity,
    }

    def seen(query: sa.Select[Any]) -> list[Seen]:
        return [Seen(*row) for row in reversed(connection.execute(query, given).all())]

    latest = seen(_LATEST)
    all_assessed = all(one.verdict in ("fault", "no_fault") for one in latest)
    open_fault = next(iter(seen(_OPEN_FAULT)), None)
    standing = judge(rules, latest, latest if all_assessed else seen(_ASSESSED), open_fault)

    last_time = max((one.until or one.time for one in latest), default=replaced and replaced.time)
    wait = patience(rules, seen(_OF_ANY_LIFE) if replaced else latest)
    expected = unit.name is not None and not (replaced and replaced.retired and not latest)
    silent_from = _later(last_time, wait) if wait and expected else None
    n_findings, last_stored = connection.execute(_COUNT, given).one()
    if silent_from and standing.action == "watch":  # an old fault is news when it first comes in
        silent_from = max(silent_from, last_stored + timedelta(days=rules.silent_days))
    level = LEVELS[standing.action]
    silent = silent_from is not None and silent_from < datetime.now(UTC)
    return {name: value for name, value in standing._asdict().items() if name != "action"} | {
        "level": level,
        "announced_level": min(unit.announced_level, max(level, silent * LEVELS["check"])),
        "n_findings": n_findings,
        "last_time": last_time,
        "silent_from": silent_from,
    }


def _later(time: datetime, wait: timedelta) -> datetime | None:
    try:
        return time + wait
    except OverflowError:
        return None
