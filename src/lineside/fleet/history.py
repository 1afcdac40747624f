"""The history of a fleet: findings go in, and a work list comes out."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import sqlalchemy as sa

from lineside.errors import UsageError
from lineside.fleet import queries, schema, store
from lineside.fleet.arrival import in_utc
from lineside.fleet.blobs import drop_evidence
from lineside.fleet.database import Database, update_rows
from lineside.fleet.export import Exported, export
from lineside.fleet.ranking import rank, rules_for, stored_rules
from lineside.fleet.rules import Rules
from lineside.fleet.schema import findings, inputs, replacements, reviews, units
from lineside.fleet.views import Point, Replacement, Stored, Unit, WorkList
from lineside.fleet.webhook import announce
from lineside.io.answers import means_healthy
from lineside.registry import load_asset

if TYPE_CHECKING:
    from lineside.workflow.gather import Inputs
    from lineside.workflow.model import ModelOrPath

MAX_NOTE_LENGTH = 10_000
_NEWEST = findings.c.time.desc(), findings.c.id.desc()
_PER_TURN = 500


class History:
    """Findings of every asset, kept by unit. Threads and processes may share one.

    Parameters
    ----------
    location
        The path of an SQLite file, or ``postgresql://user:password@host/database``.
    create
        Whether to start a history where there is none.

    Attributes
    ----------
    name
        What to call it in front of others: it holds no folder and no password.
    """

    def __init__(self, location: str | PathLike[str], create: bool = True) -> None:
        self.database = Database(location, create=create)
        self.name = self.database.name

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the database."""
        self.database.engine.dispose()

    def diagnose(
        self,
        asset: str,
        inputs: "Inputs",
        options: Mapping[str, Any] | None = None,
        *,
        model: "ModelOrPath | None" = None,
        name_pattern: str | None = None,
        settings: str | PathLike[str] | None = None,
        jobs: int | None = None,
        scheduler: str | None = None,
        keep_files: bool = False,
        time: datetime | None = None,
    ) -> list[Stored]:
        """Diagnose as the asset's ``diagnose`` does, and store the findings.

        Parameters
        ----------
        keep_files
            Whether to copy the inputs into the history too.
        time
            When the inputs that have no time of their own were recorded.

        Returns
        -------
        list of Stored
            In input order, without plots and sounds; `finding` has those.
        """
        from lineside.fleet.ingest import changed, ingest
        from lineside.workflow.gather import case_of, gather

        kind = load_asset(asset)
        gathered = gather(kind, inputs, options or {}, settings=settings, name_pattern=name_pattern)
        gathered = [changed(item, time=case_of(item).time or time) for item in gathered]
        how: dict[str, Any] = {"jobs": jobs, "scheduler": scheduler, "keep_files": keep_files}
        stored = ingest(self.database, kind, gathered, model=model, **how)
        found = [(number, finding.without_bulk()) for number, finding in stored]
        ids = [number for number, _ in found]
        with self.database.reading() as connection:
            return queries.stored_with(connection, ids, bulk=False, at_hand=dict(found))

    def worklist(
        self,
        *,
        simulated: bool = False,
        asset: str | None = None,
        site: str | None = None,
        action: str | None = None,
        name: str | None = None,
        offset: int = 0,
        limit: int | None = 50,
    ) -> WorkList:
        """The real units, or the `simulated` ones, most urgent first.

        `action` is one of `ACTIONS` or ``all``; by default, every one but ``none``. `name` is any
        part of a unit's name.
        """
        conditions = [units.c.simulated == simulated]
        conditions += [units.c.asset == sa.literal(asset, schema.Words)] if asset else []
        conditions += [units.c.site == site] if site else []
        conditions += [units.c.name.icontains(name, autoescape=True)] if name else []
        with self.database.reading() as connection:
            return queries.work_list(connection, conditions, action, offset, limit)

    def sites(self, simulated: bool = False) -> list[str]:
        """The sites that have units."""
        sites = sa.select(units.c.site).filter_by(simulated=simulated).distinct()
        return sorted(row.site for row in self._rows(sites) if row.site)

    def unit(self, unit_id: int) -> Unit | None:
        """The unit with this id, if there is one."""
        with self.database.reading() as connection:
            return next(iter(queries.units_with(connection, [unit_id], datetime.now(UTC))), None)

    def trend(self, unit_id: int, limit: int = 200) -> list[Point]:
        """A unit's latest findings, oldest first, from before its replacements too."""
        columns = [findings.c[name] for name in ("id", *Point._fields[1:])]
        query = sa.select(*columns).where(_is(findings.c.unit_id, unit_id), findings.c.current)
        rows = self._rows(queries.paged(query.order_by(*_NEWEST), 0, limit))
        return [Point(*row) for row in reversed(rows)]

    def replacements(self, unit_id: int) -> list[Replacement]:
        """A unit's replacements, newest first."""
        query = sa.select(*(replacements.c[name] for name in Replacement._fields))
        query = query.where(_is(replacements.c.unit_id, unit_id))
        query = query.order_by(replacements.c.time.desc(), replacements.c.id.desc())
        return [Replacement(*row) for row in self._rows(query)]

    def findings(
        self,
        *,
        unit_id: int | None = None,
        unassigned: bool = False,
        verdict: str | None = None,
        reviewed: bool = False,
        simulated: bool = False,
        offset: int = 0,
        limit: int | None = 50,
    ) -> list[Stored]:
        """Findings, newest first, without their plots and sounds.

        They are those of one unit, or else the real or the `simulated` ones. `unassigned` keeps
        those that have no unit, and `reviewed` those confirmed or corrected, by time of review.
        """
        query = sa.select(findings.c.id).where(findings.c.current).order_by(*_NEWEST)
        if unit_id is None:
            query = query.filter_by(simulated=simulated)
        else:
            query = query.where(_is(findings.c.unit_id, unit_id))
        if unassigned:
            query = query.filter_by(named=False)
        if verdict:
            query = query.where(findings.c.verdict == sa.literal(verdict, schema.Words))
        if reviewed:
            its_own = query.where(findings.c.id == reviews.c.finding_id).order_by(None).exists()
            query = sa.select(reviews.c.finding_id).where(its_own)
            query = query.order_by(reviews.c.time.desc(), reviews.c.finding_id.desc())
        with self.database.reading() as connection:
            ids = connection.scalars(queries.paged(query, offset, limit)).all()
            return queries.stored_with(connection, ids, bulk=False)

    def finding(self, finding_id: int) -> Stored | None:
        """The finding with this id, if there is one, with its plots and sounds."""
        with self.database.reading() as connection:
            return next(iter(queries.stored_with(connection, [finding_id], bulk=True)), None)

    def review(
        self,
        finding_id: int,
        label: str | None = None,
        note: str = "",
        *,
        fault: bool | None = None,
    ) -> Stored:
        """Confirm a finding, or correct it to `label`, and keep a copy of its files for `export`.

        `fault` says whether the label is a fault. By default it is, unless it is a usual word for
        healthy or the label of this model's ``no_fault`` findings. False with no label gives that.
        """
        _check_text(note, label or "")
        with self.database.writing() as connection:
            query = sa.select(findings, inputs.c.files, inputs.c.asset, inputs.c.model).join(inputs)
            row = connection.execute(query.where(_is(findings.c.id, finding_id))).first()
            if row is None:
                raise UsageError(f"There is no finding {finding_id}.")
            label, fault = _truth(connection, row, (label or "").strip(), fault)
            said = {"time": datetime.now(UTC), "fault": fault, "label": label, "note": note}
            connection.execute(reviews.delete().filter_by(finding_id=row.id))
            connection.execute(
                reviews.insert(), said | {"finding_id": row.id, "input_id": row.input_id}
            )
            store.keep_files(connection, row.files)
            rank(connection, [row.unit_id])
            return queries.stored_with(connection, [row.id], bulk=False)[0]

    def replace(
        self, unit_id: int, *, time: datetime | None = None, note: str = "", retired: bool = False
    ) -> Unit:
        """Record that a unit was replaced or repaired at `time`, by default now.

        Only what is recorded later counts from then on. A `retired` unit is not missed if silent.
        """
        _check_text(note)
        with self.database.writing() as connection:
            now = datetime.now(UTC)
            when = in_utc(time) if time else now
            # A day's grace, for a time that was read off a clock in another zone.
            if when is None or when > now + timedelta(days=1):
                raise UsageError("A replacement's time must be in the past. Record it once done.")
            if not queries.units_with(connection, [unit_id], now):
                raise UsageError(f"There is no unit {unit_id}.")
            done = {"unit_id": unit_id, "time": min(when, now), "retired": retired, "note": note}
            connection.execute(replacements.insert(), done)
            rank(connection, [unit_id])
            return queries.units_with(connection, [unit_id], now)[0]

    def export(
        self,
        folder: str | PathLike[str],
        *,
        asset: str | None = None,
        simulated: bool = False,
        force: bool = False,
    ) -> Exported:
        """Write the reviewed findings as training data, a sub-folder and a manifest an asset."""
        with self.database.reading() as connection:
            return export(connection, Path(folder), asset, simulated, force)

    def rules(self, asset: str | None = None) -> Rules:
        """The rules in force for `asset`, or for any that has none of its own."""
        with self.database.reading() as connection:
            return rules_for(connection, asset)

    def set_rules(self, settings: Mapping[str, Any], asset: str | None = None) -> Rules:
        """Change rules for one asset or for all, and rank the units afresh."""
        scope = {"asset": load_asset(asset).name if asset else ""}
        with self.database.writing() as connection:
            stored = stored_rules(connection)
            rules = Rules.resolve(rules_for(connection, asset).model_dump(), settings)
            own = stored.get(scope["asset"], {}) | rules.model_dump(include=set(settings))
            connection.execute(schema.rules.delete().filter_by(**scope))
            connection.execute(schema.rules.insert(), scope | {"settings": own})
            rank(connection, connection.scalars(sa.select(units.c.id)).all())
        return rules

    def announce(self, webhook: str) -> int:
        """Post each escalation of a real unit that has not been posted, and return how many."""
        return announce(self.database, webhook)

    def prune(self, before: datetime) -> int:
        """Drop the plots and sounds of unreviewed ``no_fault`` findings older than `before`.

        Returns how many findings lost theirs. Their measurements stay.
        """
        old = sa.select(findings.c.id, findings.c.evidence).outerjoin(reviews)
        old = old.where(findings.c.verdict == "no_fault", findings.c.time < before)
        old = old.where(findings.c.evidence.is_not(None), reviews.c.finding_id.is_(None))
        rows = self._rows(old)
        for start in range(0, len(rows), _PER_TURN):
            some = dict(rows[start : start + _PER_TURN])
            with self.database.writing() as connection:
                some = dict(connection.execute(old.where(findings.c.id.in_(some))).all())
                update_rows(connection, findings, {row: {"evidence": None} for row in some})
                drop_evidence(connection, some.values())
        return len(rows)

    def _rows(self, query: sa.Select[Any]) -> list[Any]:
        with self.database.reading() as connection:
            return list(connection.execute(query))


def _is(column: Any, wanted: int) -> Any:
    return column.in_(queries.possible([wanted]))


def _check_text(*texts: str) -> None:
    if any(len(text) > MAX_NOTE_LENGTH for text in texts):
        raise UsageError(f"A note or a label holds at most {MAX_NOTE_LENGTH} characters.")


def _truth(connection: sa.Connection, row: Any, label: str, fault: bool | None) -> tuple[str, bool]:
    """A review's label and whether that is a fault, from as much as the reviewer said."""
    found = {"fault": True, "no_fault": False}.get(row.verdict)
    if found is not None and fault in (None, found) and label in ("", row.label):
        return row.label or ("fault" if found else "healthy"), found
    if not label and fault is not False:
        raise UsageError("This finding names no fault to confirm. Give the true label.")
    if label and fault is not None:
        return label, fault
    usual = (
        sa.select(findings.c.label)
        .join(inputs)
        .where(findings.c.verdict == "no_fault", findings.c.simulated == row.simulated)
        .where(inputs.c.asset == row.asset, inputs.c.model == row.model)
        .order_by(*_NEWEST)
    )
    healthy = connection.scalar(usual.limit(1)) or "healthy"
    return label or healthy, not (label.lower() in ("", healthy.lower()) or means_healthy(label))
