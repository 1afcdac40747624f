"""A simulated fleet with half a year of history.

Each asset's demo is really diagnosed. Those findings, with their evidence, are then dealt out to
invented units along invented courses of severity.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from lineside.finding import SEVERITY_INSPECT, Finding
from lineside.fleet import store
from lineside.fleet.arrival import Arrival, checksum_of, describe, judge_of
from lineside.fleet.history import History
from lineside.message import Message
from lineside.registry import ASSETS, load_asset
from lineside.workflow.batch import batch_map
from lineside.workflow.demo import demo_model
from lineside.workflow.diagnose import diagnose_each
from lineside.workflow.gather import case_of, gather
from lineside.workflow.simulate import simulate

_VISITS = 36
_BETWEEN = timedelta(days=5)
_REPLACED_AFTER = 20
_SITES = ("North Junction", "River Yard", "Summit Loop")
_BORROWED = Message("This history is invented. The evidence is that of a similar simulated case.")

# A unit's severity at each visit, counted back from the last; None where it cannot be assessed.
_COURSES: dict[str, Callable[[int], float | None]] = {
    "severe": lambda back: 0.15 + 0.75 * 0.86**back,
    "repeated": lambda back: 0.15 + 0.55 * 0.9**back,
    "once": lambda back: 0.55 if back == 2 else 0.15,
    "rising": lambda back: max(0.1, 0.45 - 0.045 * back),
    "deaf": lambda back: None if back < 4 else 0.15,
    "silent": lambda back: 0.12,
    "replaced": lambda back: 0.1 + 0.8 * 0.8 ** ((back - _VISITS + _REPLACED_AFTER) % _VISITS),
    "healthy": lambda back: 0.14,
}
_OF_EVERY_ASSET = ("severe", "repeated", "replaced", "healthy", "healthy", "healthy")
_IN_TURN = (("once", "deaf"), ("rising", "silent"), ("once", "rising"))


class _Original(NamedTuple):
    arrival: Arrival
    finding: Finding
    draft: store.Draft


def build_demo(history: History, *, jobs: int | None = None) -> None:
    """Fill `history` with simulated units of every asset, unless it already has some."""
    if history.worklist(simulated=True, action="all", limit=0).total:
        return
    end = datetime.now(UTC).replace(minute=0, second=0, microsecond=0)
    rng = np.random.default_rng(0)
    with TemporaryDirectory() as scratch:
        work = partial(_originals, Path(scratch))
        by_asset = batch_map(work, list(ASSETS), jobs=jobs, processes=True)
        for number, originals in enumerate(by_asset):
            courses = [*_OF_EVERY_ASSET, *_IN_TURN[number % len(_IN_TURN)]]
            dealt: dict[int, tuple[Arrival, list[store.Draft]]] = {}
            for position, course in enumerate(courses):
                name = f"{originals[0].finding.asset}-{101 + position}"
                site = _SITES[(number + position) % len(_SITES)]
                for original, finding in _life(originals, course, end, rng):
                    finding = replace(finding, unit=name, site=site)
                    drafts = dealt.setdefault(id(original.arrival), (original.arrival, []))[1]
                    drafts.append(_draft(original, finding))
            with history.database.writing() as connection:
                for arrival, drafts in dealt.values():
                    store.store(connection, arrival, drafts, repeated=True)
                    store.keep_files(connection, arrival.files)
    suffix = f"-{101 + _OF_EVERY_ASSET.index('replaced')}"
    for unit in history.worklist(simulated=True, action="all", name=suffix).units:
        history.replace(unit.id, time=end - (_VISITS - _REPLACED_AFTER - 0.5) * _BETWEEN)


def _originals(scratch: Path, name: str) -> list[_Original]:
    """The assessed findings of the asset's first demo set."""
    asset = load_asset(name)
    scene, options = next(iter(asset.demo.items()))
    gathered = gather(asset, simulate(asset, scratch / name / scene, options), {})
    model = demo_model(asset, scene, scratch / name, jobs=1)
    judge, originals = judge_of(asset, model), []
    results = diagnose_each(asset, gathered, model=model, jobs=1)
    for item, found in zip(gathered, results, strict=True):
        arrival = describe(asset, case_of(item), judge, checksum_of)
        originals += [
            _Original(arrival, finding.without_bulk(), draft)
            for finding, draft in zip(found, store.drafts(arrival, found), strict=True)
            if finding.verdict in ("fault", "no_fault")
        ]
    return originals


def _life(
    originals: Sequence[_Original], course: str, end: datetime, rng: np.random.Generator
) -> Iterator[tuple[_Original, Finding]]:
    """One unit's findings, each with the original that is nearest to it."""
    faults = [one for one in originals if one.finding.verdict == "fault"]
    peak = max(_COURSES[course](back) or 0 for back in range(_VISITS))
    label = _nearest(faults, peak).finding.label
    faults = [one for one in faults if one.finding.label == label]
    healthy = [one for one in originals if one.finding.verdict == "no_fault"]
    for back in reversed(range(8 if course == "silent" else 0, _VISITS)):
        level = _COURSES[course](back)
        severity = (level or 0) + rng.uniform(-0.02, 0.02)
        pool = faults if severity >= SEVERITY_INSPECT else healthy
        original = _nearest(pool, severity)
        finding = original.finding
        finding = replace(
            finding,
            severity=severity,
            warnings=(*finding.warnings, _BORROWED),
            columns={name: cell for name, cell in finding.columns.items() if name != "until"},
        )
        if level is None:
            finding = _unreadable(finding)
        time = end - back * _BETWEEN - timedelta(minutes=int(rng.integers(600)))
        yield original, replace(finding, time=time.astimezone())


def _nearest(originals: Sequence[_Original], severity: float) -> _Original:
    return min(originals, key=lambda one: abs((one.finding.severity or 0) - severity))


def _unreadable(finding: Finding) -> Finding:
    return Finding(
        **{name: getattr(finding, name) for name in ("asset", "source", "method", "simulated")},
        verdict="cannot_assess",
        reason="empty",
        summary=Message("Not assessed, so its condition is not known."),
        advice=Message("The file holds no data. Record or export it again."),
    )


def _draft(original: _Original, finding: Finding) -> store.Draft:
    """The finding's row, sharing the original's plots and sounds."""
    (draft,) = store.drafts(original.arrival, [finding])
    if not finding.evidence:
        return draft
    row = draft.row | {"evidence": original.draft.row["evidence"]}
    return draft._replace(row=row, bulk=original.draft.bulk)
