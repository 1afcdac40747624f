"""Many files of waveforms, measured on all cores into the rows of one table."""

import logging
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from lineside.asset import Case
from lineside.io.output import check_outputs, write_sheet
from lineside.io.recordings import SUFFIXES
from lineside.relay_life.asset import ASSET
from lineside.relay_life.waveforms.journal import Journal
from lineside.relay_life.waveforms.options import FEATURES, FeatureOptions
from lineside.relay_life.waveforms.source import NUMBERS, Measured, measure
from lineside.workflow.batch import batch_map
from lineside.workflow.gather import Inputs, Rejected, case_of, files_of, gather

logger = logging.getLogger(__name__)

_WAVEFORMS = replace(ASSET, options=FeatureOptions, suffixes=SUFFIXES)


@dataclass(frozen=True)
class LifeTest:
    """Each input with what was measured of it. Going through it gives the table's rows.

    The instants are left out unless asked for, since `train` would take them for features.
    """

    inputs: Sequence[tuple[Case, Measured]]
    instants: bool = False

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (row for _, _, row in self.located())

    def located(self) -> Iterator[tuple[Case, int, dict[str, Any]]]:
        """Each row, after its input and its place in that."""
        names = NUMBERS if self.instants else FEATURES
        given = {n for n in ("unit", "site", "time") if any(getattr(c, n) for c, _ in self.inputs)}
        cycles: dict[str | None, int] = {}
        stated: dict[str | None, int | None] = {}
        for case, measured in self.inputs:
            options: FeatureOptions = case.options
            # A cycle that several files share, as a flag's is, belongs to the first of them.
            if case.unit not in stated or options.cycle not in (None, stated[case.unit]):
                cycles[case.unit] = 1 if options.cycle is None else options.cycle
                stated[case.unit] = options.cycle
            about = {
                "unit": case.unit,
                "site": case.site,
                "time": case.time and case.time.isoformat(),
            }
            before: dict[str, Any] = {"source": case.source} | {
                n: v for n, v in about.items() if n in given
            }
            blank = before | dict.fromkeys(("cycle", "status", *names, "notes"))
            blank["simulated"] = int(measured.simulated)
            blank |= {name: value for name, value in case.columns.items() if name not in blank}
            for index, outcome in enumerate(measured.outcomes):
                row = blank.copy()
                row["cycle"] = cycles[case.unit]
                row["status"], row["notes"] = measured.kinds[outcome]
                start = index * len(NUMBERS)
                for name, number in zip(
                    names, measured.numbers[start : start + len(names)], strict=True
                ):
                    if math.isfinite(number):
                        row[name] = float(f"{number:.6g}") if name in FEATURES else round(number, 9)
                yield case, index, row
                cycles[case.unit] += options.cycle_step

    def counts(self) -> Counter[str]:
        """How many operations have each status."""
        return Counter(one.kinds[kind][0] for _, one in self.inputs for kind in one.outcomes)


def measure_all(
    inputs: Inputs,
    options: Mapping[str, Any],
    *,
    csv: Path | None,
    report: Path | None = None,
    instants: bool,
    name_pattern: str | None,
    settings: str | PathLike[str] | None,
    jobs: int | None,
    progress: str | None = None,
) -> LifeTest:
    """Measure `inputs` and write `csv`, going on from where a run for that table was stopped."""
    gathered = gather(_WAVEFORMS, inputs, options, settings=settings, name_pattern=name_pattern)
    if csv and _is_our_table(csv):  # from an earlier run on the same folder
        others = [item for item in gathered if not _is_file(item, csv)]
        gathered = others or gathered
    check_outputs([csv, report], files_of(gathered))
    cases = [case_of(item) for item in gathered]
    journal = Journal(csv) if csv else None
    done = [
        journal.recall(item) if journal and isinstance(item, Case) else None for item in gathered
    ]
    pending = [item for item, measured in zip(gathered, done, strict=True) if measured is None]
    if len(pending) < len(done):
        logger.info("Resuming: %d of %d files are done.", len(done) - len(pending), len(done))

    results = batch_map(_measure, pending, jobs=jobs, progress=progress)
    finished = []
    for case, measured in zip(cases, done, strict=True):
        if measured is None:
            measured = next(results)
            if journal:
                journal.keep(case, measured)
        finished.append((case, measured))
    next(results, None)  # lets the workers go
    test = LifeTest(finished, instants)
    if csv and journal:
        write_sheet(csv, test)
        journal.path.unlink(missing_ok=True)
    return test


def _measure(item: Case | Rejected) -> Measured:
    return measure(*item) if isinstance(item, Rejected) else measure(item)


def _is_our_table(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return ",".join(FEATURES).encode() in file.readline(4096)


def _is_file(item: Case | Rejected, path: Path) -> bool:
    data = case_of(item).data
    return isinstance(data, Path) and data.name == path.name and data.resolve() == path.resolve()
