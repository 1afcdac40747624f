"""Time every verb of every asset through every interface, beside the scripts in `peers`.

Finished timings are kept in build/speed, so a run goes on from where the last one ended.
"""

import argparse
import json
import logging
import os
import shutil
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

# Both sides get one core. The libraries read these as they load.
for library in "OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "POLARS_MAX":
    os.environ[f"{library}_THREADS"] = "1"

from harness import print_machine  # noqa: E402
from timing import limits, tables  # noqa: E402
from timing.inputs import SIZES  # noqa: E402
from timing.runs import Bench, Cell  # noqa: E402
from timing.subjects import SUBJECTS, Subject  # noqa: E402

WAYS = "api", "cli", "http", "two cores"


def cells(subject: Subject) -> Iterator[tuple[Cell, bool]]:
    """Each timing, and whether it is quick enough for the usual run."""
    default = subject.method == "default"
    for verb in subject.verbs:
        if verb in ("report", "reproduce"):
            yield Cell(verb, "usual", "api" if verb == "report" else "cli"), verb == "report"
            continue
        learning = verb in ("train", "evaluate", "update")
        if verb == "train" and not subject.training:
            continue
        for size in SIZES:
            usual, tenfold = size == "usual", size == "tenfold"
            quick = usual or not (learning or verb == "simulate")
            yield Cell(verb, size, "api"), quick
            yield Cell(verb, size, "cli"), quick and not learning and (default or not tenfold)
            if verb == "diagnose":
                yield Cell(verb, size, "http"), default or not tenfold
            if verb in ("diagnose", "features") and tenfold:
                yield Cell(verb, size, "two cores"), default
            if verb in ("diagnose", "train", "features", "weibull") and (default or not tenfold):
                for peer in subject.peers:
                    yield Cell(verb, size, "api", peer), usual or (default and not learning)
                    if not learning and not tenfold:
                        yield Cell(verb, size, "cli", peer), True


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, choices in {
        "asset": {subject.asset for subject in SUBJECTS},
        "method": {subject.method for subject in SUBJECTS},
        "verb": {verb for subject in SUBJECTS for verb in subject.verbs} | {"limits"},
        "size": SIZES,
        "way": WAYS,
    }.items():
        parser.add_argument(f"--{name}", nargs="+", choices=sorted(choices), default=choices)
    parser.add_argument("--full", action="store_true", help="add the slow timings")
    parser.add_argument("--again", action="store_true", help="do not keep finished timings")
    parser.add_argument("--folder", type=Path, default=Path(__file__).parents[1] / "build/speed")
    return parser.parse_args()


def main() -> None:
    wanted = arguments()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    wanted.folder.mkdir(parents=True, exist_ok=True)
    kept = wanted.folder / "timings.json"
    results = json.loads(kept.read_text()) if kept.exists() else {}

    def record(key: str, measure) -> None:
        if wanted.again or key not in results:
            results[key] = measure()
            kept.write_text(json.dumps(results, indent=1))
            print(key, results[key], file=sys.stderr)

    # The defaults come first, so that those without torch are timed before it is loaded.
    for subject in sorted(SUBJECTS, key=lambda subject: subject.method):
        if subject.asset not in wanted.asset or subject.method not in wanted.method:
            continue
        folder = wanted.folder.absolute() / subject.name.replace(",", "").replace(" ", "-")
        if wanted.again and "train" in wanted.verb:
            shutil.rmtree(folder, ignore_errors=True)
        with Bench(subject, folder) as bench:
            for cell, quick in cells(subject):
                chosen = cell.verb in wanted.verb and cell.size in wanted.size
                if chosen and cell.way in wanted.way and (quick or wanted.full):
                    record(tables.key(subject, cell), lambda b=bench, c=cell: b.measure(c))
    if "limits" in wanted.verb and "bearing" in wanted.asset:
        for name, measure in limits.LIMITS.items():
            record(name, measure)
    print_machine()
    tables.print_all(results)


if __name__ == "__main__":
    main()
