"""Putting one input's findings into the history, so that nothing is lost or counted twice."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa

from lineside.evidence import json_number
from lineside.finding import SEVERITY_ACT, Finding
from lineside.fleet.arrival import Arrival, in_utc, spelt
from lineside.fleet.blobs import drop_evidence, pieces, put_blob, put_evidence
from lineside.fleet.database import insert_rows, update_rows, where_in
from lineside.fleet.ranking import rank
from lineside.fleet.schema import findings, inputs, key_of, reviews, superseded, units
from lineside.workflow import codec

_MOST_EARLIER_VERSIONS = 20
_OLD = (
    sa.select(
        *(column for column in findings.c if column.name != "record"),
        inputs.c.recipe_key,
        units.c.key.label("unit_key"),
    )
    .join(inputs)
    .outerjoin(units)
)


class Draft(NamedTuple):
    """A finding made ready for its row, which is slow enough to do before a writer's turn."""

    row: dict[str, Any]
    unit: dict[str, Any] | None
    bulk: bytes | None


class Earlier(NamedTuple):
    """The stored inputs that a new one says again (`same`), or has grown out of (`shorter`)."""

    same: set[int]
    shorter: set[int]


def drafts(arrival: Arrival, found: Sequence[Finding]) -> list[Draft]:
    """The rows for an input's findings."""
    made: list[Draft] = []
    alike: Counter[str] = Counter()
    for finding in found:
        identity = _identity(arrival, finding)
        alike[identity] += 1
        made.append(_draft(finding, key_of(identity, alike[identity])))
    return made


def store(
    connection: sa.Connection, arrival: Arrival, new: Sequence[Draft], *, repeated: bool = False
) -> list[int]:
    """Add what is new, supersede what has changed, and return each finding's id.

    With `repeated`, the caller has this file under several descriptions, and means them all.
    """
    now = datetime.now(UTC)
    refused = all(d.row["verdict"] == "cannot_assess" and d.row["item"] is None for d in new)
    earlier = _earlier(connection, arrival, refused, repeated)
    input_id = _input_id(connection, arrival, refused, now)
    before = list(
        where_in(connection, _OLD, findings.c.input_id, [*earlier.same, *earlier.shorter])
    )
    current = True
    if refused:  # a wrong option or a file that has moved does not undo a verdict
        assessed = [old for old in before if old.verdict != "cannot_assess"]
        current = not any(old.current and old.input_id in earlier.same for old in assessed)
        before = [old for old in before if old.verdict == "cannot_assess"]
    matches = _matches(connection, new, before, earlier)
    unit_ids = _unit_ids(connection, [draft.unit for draft in new if draft.unit and current])
    matched = {old.id for old in matches if old}
    # A longer export redraws its episodes, but leaves the forecasts that were made on the way.
    withdrawn = [
        old
        for old in before
        if old.current
        and old.id not in matched
        and (old.input_id in earlier.same or old.item is None or old.until)
    ]
    update_rows(connection, findings, {old.id: {"current": False} for old in withdrawn})
    placed = []
    for draft in new:
        unit_id = unit_ids.get(draft.unit["key"]) if draft.unit else None
        row = draft.row | {"input_id": input_id, "unit_id": unit_id, "current": current}
        placed.append(draft._replace(row=row))
    touched = _write(connection, list(zip(placed, matches, strict=True)), arrival.recipe_key, now)
    rank(connection, [*touched, *(old.unit_id for old in withdrawn)])

    keys = [draft.row["key"] for draft in new]
    ids = dict(where_in(connection, sa.select(findings.c.key, findings.c.id), findings.c.key, keys))
    return [ids[key] for key in keys]


def keep_files(connection: sa.Connection, files: Mapping[str, Mapping[str, Any]]) -> None:
    """Keep a copy of each of an input's files that is still there, unchanged or only longer."""
    for file in files.values():
        with suppress(OSError), Path(file["path"]).open("rb") as content:
            put_blob(connection, file["checksum"], pieces(content, file["size"]))


def _identity(arrival: Arrival, finding: Finding) -> str:
    """What was observed, whichever file tells of it."""
    what = finding.asset, finding.simulated, finding.site, finding.unit, arrival.about_key
    where = finding.item, finding.columns.get("side")
    if finding.time and finding.time != arrival.case.time:  # a row that has its own time
        return key_of(what[:4], finding.unit or arrival.name_key, where[1], spelt(finding.time))
    measured = [json_number(getattr(item, "value", None)) for item in finding.evidence]
    if finding.item is not None and any(measured):  # a row is known by its values
        return key_of(what, where, measured, json_number(finding.remaining))
    # Every dead microphone writes the same silence, so only the name tells such files apart.
    name = finding.source if finding.verdict == "cannot_assess" and finding.item is None else None
    return key_of(what, where, arrival.checksum, name)


def _draft(finding: Finding, key: str) -> Draft:
    record, bulk = codec.split(replace(finding, source=""))  # so that a renamed file is no change
    unit: dict[str, Any] | None = None
    if finding.unit or finding.verdict == "fault":
        unit = {"asset": finding.asset, "site": finding.site or None, "name": finding.unit or None}
        unit |= {"simulated": finding.simulated}
        unit |= {"key": key_of(unit, None if finding.unit else key)}
    time, until = in_utc(finding.time), None
    with suppress(ValueError):
        until = time and in_utc(datetime.fromisoformat(finding.columns.get("until", "")))
    row = {
        "key": key,
        "simulated": finding.simulated,
        "named": bool(finding.unit),
        "time": time,
        "until": until,
        "verdict": finding.verdict,
        "label": finding.label,
        "severity": json_number(finding.severity),
        "remaining": json_number(finding.remaining),
        "source": finding.source,
        "item": None if finding.item is None else str(finding.item),
        "side": finding.columns.get("side"),
        "record_key": key_of(record.hex()),
        "evidence": bulk and hashlib.sha256(bulk).hexdigest(),
        "record": record,
    }
    return Draft(row, unit, bulk)


def _earlier(connection: sa.Connection, arrival: Arrival, refused: bool, repeated: bool) -> Earlier:
    named, about = inputs.c.name_key == arrival.name_key, inputs.c.about_key == arrival.about_key
    newest = sa.select(inputs.c.id, inputs.c.checksum, inputs.c.size).order_by(inputs.c.id.desc())
    versions = connection.execute(newest.where(named, about).limit(_MOST_EARLIER_VERSIONS)).all()
    if not arrival.checksum:  # it has moved or gone
        return Earlier({row.id for row in versions if row.checksum}, set())

    # The same content is the same recording if it has the same name or the same description.
    tied: Any = about if repeated else named | about
    if refused:  # dead sensors all write the same content
        tied = sa.false() if repeated else named & about
    same = set(connection.scalars(newest.where(inputs.c.checksum == arrival.checksum, tied)))
    others = [row for row in versions if row.checksum != arrival.checksum]
    beginnings = arrival.beginnings({row.size for row in others if row.size <= arrival.size})
    return Earlier(same, {row.id for row in others if row.checksum in ("", *beginnings)})


def _matches(
    connection: sa.Connection, new: Sequence[Draft], before: Sequence[Any], earlier: Earlier
) -> list[Any]:
    """For each new finding, the stored one whose place it takes, or None."""
    keys = [draft.row["key"] for draft in new]
    by_key = {old.key: old for old in where_in(connection, _OLD, findings.c.key, keys)}
    matches = [by_key.get(key) for key in keys]
    free = {old.id: old for old in before if old.current and old.key not in by_key}
    # First the same row of the same unit; then, as its unit may have been corrected, the same row.
    for by_unit in (True, False):
        places = {
            (old.item, old.side, by_unit and old.named and old.unit_key): old
            for old in free.values()
            if by_unit or old.input_id in earlier.same
        }
        for index, (row, unit, _) in enumerate(new):
            place = row["item"], row["side"], by_unit and row["named"] and unit and unit["key"]
            if matches[index] is None and place in places:
                matches[index] = free.pop(places.pop(place).id)
    return matches


def _write(
    connection: sa.Connection, pairs: Sequence[tuple[Draft, Any]], recipe_key: str, now: datetime
) -> set[int | None]:
    """Write each finding, over its stored match if it has one. Returns the units that changed."""
    added, rewritten, relinked, log, stale, units_touched = [], {}, {}, [], [], set()
    shown: dict[str, bytes] = {}
    for (row, _, bulk), old in pairs:
        said = {name: getattr(old, name, None) for name in ("verdict", "label", "severity")}
        if old and (old.recipe_key != recipe_key or said.items() - row.items()):
            log.append(said | {"finding_id": old.id, "input_id": old.input_id, "time": now})
        if old and all(
            getattr(old, name) == row[name] for name in ("key", "record_key", "current")
        ):
            if old.input_id != row["input_id"]:
                relinked[old.id] = {"input_id": row["input_id"]}
            continue
        if bulk:
            shown[row["evidence"]] = bulk
        units_touched |= {row["unit_id"], old and old.unit_id}
        if old is None:
            added.append(row | {"time": row["time"] or now, "stored": now})
            continue
        goes_on = old.until and row["until"] and row["until"] > old.until
        times = {"time": row["time"] or old.time, "stored": now if goes_on else old.stored}
        rewritten[old.id] = row | times
        stale.append(old.evidence)
        is_severe = (row["severity"] or 0) >= SEVERITY_ACT > (old.severity or 0)
        if goes_on and (is_severe or row["label"] != old.label):  # no all-clear was given for this
            connection.execute(reviews.delete().filter_by(finding_id=old.id, fault=False))
    put_evidence(connection, shown)
    update_rows(connection, findings, relinked)
    update_rows(connection, findings, rewritten)
    insert_rows(connection, findings, added)
    insert_rows(connection, superseded, log)
    drop_evidence(connection, stale)
    return units_touched


def _input_id(connection: sa.Connection, arrival: Arrival, refused: bool, now: datetime) -> int:
    source = arrival.case.source if refused else None
    key = key_of(arrival.checksum, arrival.about_key, arrival.recipe_key, source)
    known = connection.execute(sa.select(inputs.c.id, inputs.c.files).filter_by(key=key)).first()
    if known:
        if known.files != arrival.files:
            update_rows(connection, inputs, {known.id: {"files": arrival.files}})
        return known.id
    names = ("asset", "checksum", "size", "name_key", "about_key", "recipe_key", "options", "files")
    row = {name: getattr(arrival, name) for name in names} | arrival.judge._asdict()
    added = connection.execute(
        inputs.insert().returning(inputs.c.id), row | {"key": key, "stored": now}
    )
    return added.scalar_one()


def _unit_ids(connection: sa.Connection, wanted: Sequence[dict[str, Any]]) -> dict[str, int]:
    by_key, ask = {unit["key"]: unit for unit in wanted}, sa.select(units.c.key, units.c.id)
    ids = dict(where_in(connection, ask, units.c.key, list(by_key)))
    absent = [key for key in by_key if key not in ids]
    insert_rows(connection, units, [by_key[key] for key in absent])
    return ids | dict(where_in(connection, ask, units.c.key, absent))
