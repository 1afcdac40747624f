"""What gets one finding in a track-circuit input: a row, an episode, a recording or a curve."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from itertools import count, repeat
from pathlib import Path
from typing import Any

import numpy as np

from lineside.asset import Case
from lineside.errors import InputError, naming
from lineside.io.answers import YES
from lineside.io.columns import Times
from lineside.io.words import squash
from lineside.message import Message
from lineside.recording import Array, Recording
from lineside.track_circuit.curves import read_curve
from lineside.track_circuit.description import describe
from lineside.track_circuit.episodes import episodes_of
from lineside.track_circuit.judge import limit_date
from lineside.track_circuit.logs import Log, holds_waveforms, logs_of, read_export
from lineside.track_circuit.options import TrackCircuitOptions
from lineside.track_circuit.reading import Reading, Reference, Rows
from lineside.track_circuit.reference import atlas_for, no_reference, vetted
from lineside.track_circuit.section import Section
from lineside.track_circuit.waveforms import read_waveforms

_OWN_COLUMNS = ("label", "group", "site")


def cases(case: Case) -> Iterator[Case]:
    """The cases in one input. Where only a row or a section is unusable, its data is the error."""
    return iter(_Input(case))


class _Input:
    """One input, with the files that its options name."""

    def __init__(self, case: Case) -> None:
        self.options: TrackCircuitOptions = case.options
        self.description = describe(self.options.section, self.options.sections)
        unit = case.unit or self.description.name
        self.case = replace(case, unit=unit, group=case.group or unit)

    def __iter__(self) -> Iterator[Case]:
        case, description = self.case, self.description
        if isinstance(case.data, Recording) or self._is_recording(case.data):
            yield self._recording()
            return
        table = read_export(case.data, description)
        if curve := read_curve(table, description.naming):
            yield replace(case, data=replace(curve, section=description.section(case.unit)))
            return
        logs = list(logs_of(table, description))
        found = [one for log in logs for one in self._section(log, alone=len(logs) == 1)]
        # Rows keep the table's order. Episodes are in order of time within each section.
        yield from found if logs[0].times else sorted(found, key=lambda one: one.item or 0)

    def _is_recording(self, path: Path) -> bool:
        named = bool(self.options.channels) and path is self.case.data
        return named or holds_waveforms(path, self.description)

    def _recording(self) -> Case:
        case, section = self.case, self.description.section(self.case.unit)
        reading, warnings = read_waveforms(
            case.data, self.options, self.description.naming, section
        )
        reference, more = self._reference(section, case.unit, None, alone=True)
        assert reading.waveform is not None
        return replace(
            case,
            data=replace(reading, reference=reference),
            simulated=case.simulated or reading.waveform.simulated,
            warnings=(*case.warnings, *warnings, *more),
        )

    def _section(self, log: Log, alone: bool) -> list[Case]:
        """The cases of one section's readings."""
        unit = self.case.unit if alone and self.case.options.unit else log.unit or self.case.unit
        group = unit if self.case.group == self.case.unit else self.case.group
        case = replace(self.case, unit=unit, group=group)
        try:
            section = self.description.section(unit)
            reference, warnings = self._reference(section, log.unit or unit, log, alone)
        except InputError as error:
            return [replace(case, data=error)]
        case = replace(case, warnings=(*case.warnings, *log.warnings, *warnings))
        if log.times and section:
            return self._episodes(case, log, section, reference)
        nothing = InputError("empty", Message("The row has no reading. Fill it in or remove it."))
        measured = log.measured
        rows, number = Rows(log.values[measured]), count()
        readings = (
            Reading(values, section, reference, rows=rows, index=next(number)) if has else nothing
            for values, has in zip(log.values, measured.tolist(), strict=True)
        )
        times = map(log.times.at, range(len(measured))) if log.times else repeat(case.time)
        each = zip(log.each_cells(), readings, log.rows.tolist(), times, strict=False)
        return [
            _described(case, cells, data=data, item=item, time=time)
            for cells, data, item, time in each
        ]

    def _episodes(
        self, case: Case, log: Log, section: Section, reference: Reference | None
    ) -> list[Case]:
        episodes, warnings = episodes_of(log, atlas_for(section, reference))
        case = replace(case, warnings=(*case.warnings, *warnings))
        if not episodes:
            message = Message("No row has both a time and a reading. Export it again.")
            return [replace(case, data=InputError("empty", message))]
        found = []
        for episode in episodes:
            dates = {"until": episode.until.isoformat(), "limit_date": limit_date(episode)}
            cells = log.cells(episode.readings) | {k: date for k, date in dates.items() if date}
            reading = Reading(episode.values, section, reference, episode=episode)
            item = int(log.rows[episode.readings[0]])
            found.append(_described(case, cells, data=reading, item=item, time=episode.start))
        return found

    def _reference(
        self, section: Section | None, unit: str | None, own: Log | None, alone: bool
    ) -> tuple[Reference | None, list[Message]]:
        """The healthy readings of one section: from their own file, or a period of `own`."""
        options = self.options
        period = options.reference_from, options.reference_until
        if section is None or not (options.reference or any(period)):
            return None, []
        with naming(options.reference.name if options.reference else self.case.source):
            log = self._listed(unit, alone) if options.reference else own
            if any(period):
                if log is None or log.times is None:
                    message = Message(
                        "A period was given for the reference, but its readings have no times. "
                        "Add a `time` column, or give a healthy file as --reference."
                    )
                    raise InputError("bad_reference", message)
                log = log[_during(log.times, *period)]
            assert log is not None
            return vetted(section, replace(log, unit=unit), options.accept_reference)

    def _listed(self, unit: str | None, alone: bool) -> Log:
        """What the reference file holds for `unit`."""
        logs = self._reference_logs
        if (name := squash(unit or "")) in logs:
            return logs[name]
        if alone and len(logs) == 1 and (not unit or "" in logs or self.options.unit):
            return next(iter(logs.values()))
        raise no_reference(unit)

    @cached_property
    def _reference_logs(self) -> dict[str, Log]:
        path, description = self.options.reference, self.description
        assert path is not None
        if not self._is_recording(path):
            logs = logs_of(read_export(path, description), description)
            return {squash(log.unit or ""): log for log in logs}
        section = description.section(self.case.unit)
        reading, _ = read_waveforms(path, self.options, description.naming, section)
        if reading.doubt:
            raise reading.doubt
        return {"": Log(None, reading.values[None], np.ones(1, int), np.full(1, np.nan))}


def _described(case: Case, cells: dict[str, str], **changes: Any) -> Case:
    """The case with what its row's other `cells` say about it. They are used up."""
    changes |= {name: cells.pop(name) for name in _OWN_COLUMNS if name in cells}
    changes["simulated"] = cells.pop("simulated", "").lower() in YES or case.simulated
    changes["columns"] = {**case.columns, **cells}
    return Case(**vars(case) | changes)


def _during(times: Times, start: datetime | None, end: datetime | None) -> Array:
    """Which readings lie in a period. A time without a zone is read on the export's own clock."""
    chosen = ~np.isnat(times.clock)
    for bound, holds in (start, np.greater_equal), (end, np.less_equal):
        if bound and bound.tzinfo:
            chosen &= holds(
                times.instants, np.datetime64(bound.astimezone(UTC).replace(tzinfo=None))
            )
        elif bound:
            chosen &= holds(times.clock, np.datetime64(bound))
    return chosen
