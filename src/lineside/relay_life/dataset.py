"""The units that some tables hold, with how their lives ended."""

import time
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lineside.asset import Asset, Case
from lineside.errors import InputError, LinesideError, UsageError
from lineside.message import Message
from lineside.relay_life.cases import cases_in, log_of, open_table
from lineside.relay_life.history import History, Unit
from lineside.workflow.batch import batch_map
from lineside.workflow.dataset import Skipped
from lineside.workflow.digest import short_hash
from lineside.workflow.gather import Rejected
from lineside.workflow.selection import is_test, some

UNSAID = (
    "The table does not say which units failed. Add a 'failed' column (0 for a unit that was "
    "still working) or a 'rul' column, or give --all-failed if each unit failed at its last row."
)


class Entry(NamedTuple):
    """A unit, the case that it came from, and whether a `split` column keeps it for testing."""

    unit: Unit
    case: Case
    is_test: bool

    @property
    def mark(self) -> str:
        """A digest by which a model knows the unit again. Tables may number units alike."""
        start = self.unit.history.head(3)
        return short_hash(f"{self.case.unit} {start.cycles.tolist()} {start.values.tolist()}")


@dataclass
class Fleet:
    """Units that all have the same features, and what the user should know about them."""

    entries: list[Entry]
    warnings: list[Message]
    skipped: list[Skipped] = field(default_factory=list)

    def screened(self, training: Sequence[Entry]) -> "Fleet":
        """The fleet without the features that give away the life of the `training` units."""
        units, names = [entry.unit for entry in training], self.entries[0].unit.history.names
        leaks = [name for index, name in enumerate(names) if _gives_life_away(units, index)]
        if not leaks:
            return self
        note = Message(
            "Not used as features, because they only count rows or restate the life: {names}.",
            names=some(leaks),
        )
        kept = [name for name in names if name not in leaks]
        return replace(self, entries=_selected(self.entries, kept), warnings=[*self.warnings, note])

    def capped_at(self, cap: float) -> float:
        """`cap`, or else the value at which the `rul` column itself has been capped."""
        most = max(float(np.nanmax(entry.unit.remaining)) for entry in self.entries)
        flat = [np.count_nonzero(entry.unit.remaining == most) > 2 for entry in self.entries]
        if cap <= most or not any(flat) or not most:
            return cap
        note = Message("The rul column never exceeds {cap:g}, which is taken as the cap.", cap=most)
        self.warnings.append(note)
        return most


class LifeData:
    """The tables of `train` or `evaluate`, each read once."""

    def __init__(
        self,
        asset: Asset,
        gathered: Sequence[Case | Rejected],
        *,
        jobs: int | None = None,
        progress: bool = False,
    ) -> None:
        self.asset, self.jobs, self.progress = asset, jobs, progress
        self.cases: list[Case] = []
        self.unreadable: list[Skipped] = []
        start = time.perf_counter()
        for found in batch_map(
            _read, gathered, jobs=jobs, progress="Reading" if progress else None
        ):
            if isinstance(found, Skipped):
                self.unreadable.append(found)
            else:
                self.cases += found
        self.seconds = time.perf_counter() - start
        require_usable(self.cases, self.unreadable)


def fleet_of(
    found: Sequence[Case], skipped: Sequence[Skipped], *, all_failed: bool, by_file: bool = False
) -> Fleet:
    """Join each unit's parts, and work out its remaining life at each row."""
    names = tuple(sorted(set().union(*{log_of(case).history.names for case in found})))
    warnings = list({str(w): w for case in found for w in case.warnings}.values())
    parts = defaultdict(list)
    for case in found:
        if (log := log_of(case)).history.names != names:
            case = replace(case, data=replace(log, history=log.history.select(names)))
        parts[case.unit or case.source, is_test(case)].append(case)
    joined = [one for same in parts.values() for one in _joined(same)]
    make = partial(_unit, all_failed=all_failed, by_file=by_file)
    every = [Entry(make(case), case, is_test(case)) for case in joined]
    ends = [(one.unit.life, one.unit.history.values[-1].tobytes()) for one in every]
    counts = Counter(ends)
    entries: dict[Hashable, Entry] = {}
    for entry, end in zip(every, ends, strict=True):
        entries.setdefault((end, counts[end] > 1 and _content(entry.unit)), entry)
    if repeated := len(joined) - len(entries):
        warnings.append(Message("{n} units occur twice, and are used once.", n=repeated))
    ordered = sorted(entries.values(), key=lambda entry: entry.unit.name)
    return Fleet(ordered, warnings, list(skipped))


def require_usable(found: Sequence[object], skipped: Sequence[Skipped]) -> None:
    """Stop with the causes if no input gave anything."""
    if not found:
        causes = [f"{one.source}: {one.message}" for one in skipped[:5]]
        wrong_call = all(one.reason == "missing_column" for one in skipped)
        raise (UsageError if wrong_call else LinesideError)(
            "\n".join(["None of the inputs can be used.", *causes])
        )


def _read(item: Case | Rejected) -> list[Case] | Skipped:
    if isinstance(item, Rejected):
        return Skipped.because(*item)
    try:
        return list(cases_in(item, *open_table(item), with_truth=True))
    except InputError as error:
        return Skipped.because(item, error)


def _content(unit: Unit) -> Hashable:
    """What copies share. Units with no features, or of one row, may be alike without being any."""
    history = unit.history
    values = np.where(np.isnan(history.values), 0, history.values)
    telling = len(values) > 4 and (values != values[0]).any()
    return hash((history.cycles.tobytes(), history.values.tobytes())), telling or unit.name


def _joined(parts: list[Case]) -> list[Case]:
    """Parts that follow one another are one history. Parts that overlap are namesakes."""
    if len(parts) == 1:
        return parts
    parts = sorted(parts, key=lambda case: log_of(case).history.cycles[0])
    logs = [log_of(case) for case in parts]
    if any(a.history.cycles[-1] >= b.history.cycles[0] for a, b in pairwise(logs)):
        return parts
    history = History(
        np.concatenate([log.history.cycles for log in logs]),
        np.concatenate([log.history.values for log in logs]),
        logs[0].history.names,
    )
    rul = [np.full(len(log.history), np.nan) if log.rul is None else log.rul for log in logs]
    known = any(log.rul is not None for log in logs)
    whole = replace(logs[-1], history=history, rul=np.concatenate(rul) if known else None)
    return [replace(parts[-1], data=whole)]


def _unit(case: Case, *, all_failed: bool, by_file: bool) -> Unit:
    log = log_of(case)
    name = case.unit or case.source
    make = partial(Unit, name, case.source if by_file else case.group or name, log.history)
    if log.rul is not None and not np.isnan(log.rul).all():
        # A unit that works on with no life left has had its `rul` counted to the end of the test.
        return make(log.rul, log.failed is False and bool(np.nanmin(log.rul) == 0))
    if log.failed is None and log.rul is None and not all_failed:
        raise UsageError(f"{case.source}, unit {name}: {UNSAID}")
    failed = all_failed and log.rul is None if log.failed is None else log.failed
    return make(log.history.cycles[-1] - log.history.cycles, not failed)


def _selected(entries: Sequence[Entry], names: Sequence[str]) -> list[Entry]:
    return [
        entry._replace(unit=replace(entry.unit, history=entry.unit.history.select(names)))
        for entry in entries
    ]


def _gives_life_away(units: Sequence[Unit], index: int) -> bool:
    """Whether a feature is the row's number, or the life, the remaining life or the share used."""
    steps = np.concatenate([np.diff(unit.history.values[:, index]) for unit in units])
    if len(steps) > 2 and (steps == 1).all():
        return True
    ended = [(unit, unit.labelled(50)) for unit in units if not unit.censored]
    if len(ended) < 4:
        return False
    values, ages, remaining = np.hstack(
        [[u.history.values[r, index], u.history.cycles[r], u.remaining[r]] for u, r in ended]
    )
    read, lives = ~np.isnan(values), ages + remaining
    if read.sum() < 4 or not np.ptp(values[read]):
        return False
    same = partial(np.allclose, values[read], rtol=1e-4, atol=1e-4)
    return any(same(truth[read]) for truth in (remaining, lives, ages / np.maximum(lives, 1e-9)))
