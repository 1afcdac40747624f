"""Cold commands at the extremes: nothing to do, a thousand files, and an hour in one file."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import soundfile
from peers import read_rows

from lineside import bearing
from lineside.io.output import write_sheet
from timing.runs import MANY, cold

REFERENCE = "import scipy.signal"


def median_of_five(*arguments: str) -> dict[str, Any]:
    return sorted((cold(*arguments) for _ in range(5)), key=lambda one: one["seconds"])[2]


def many_files(count: int, jobs: int, *, report: bool = False) -> dict[str, Any]:
    with TemporaryDirectory() as scratch:
        manifest = bearing.simulate(Path(scratch, "data"), seed=9, units=5, recordings=1)
        rows = read_rows(manifest)
        write_sheet(manifest, [rows[index % len(rows)] for index in range(count)])
        flags = ["--jobs", jobs, *["--report", Path(scratch, "page.html")] * report]
        return cold("-m", "lineside", "bearing", "diagnose", manifest, *flags)


def one_hour() -> dict[str, Any]:
    with TemporaryDirectory() as scratch:
        row = read_rows(bearing.simulate(scratch, seed=9, units=1, recordings=1, seconds=10))[1]
        piece, rate = soundfile.read(row["file"])
        with soundfile.SoundFile(row["file"], "w", rate, 1) as hour:
            for _ in range(360):
                hour.write(piece)
        flags = "--rpm", row["rpm"], "--geometry", row["geometry"]
        return cold("-m", "lineside", "bearing", "diagnose", row["file"], *flags)


def demo() -> dict[str, Any]:
    with TemporaryDirectory() as scratch:
        return cold("-m", "lineside", "demo", "--out", scratch, "--jobs", 1)


LIMITS = {
    REFERENCE: partial(median_of_five, "-c", REFERENCE),
    "lineside --help": partial(median_of_five, "-m", "lineside", "--help"),
    "100 bearing files of 4 s, one core": partial(many_files, 100, 1),
    "1,000 such files, one core": partial(many_files, MANY, 1),
    "1,000 such files, two cores": partial(many_files, MANY, 2),
    "1,000 such files with `--report`, two cores": partial(many_files, MANY, 2, report=True),
    "One bearing file of an hour": one_hour,
    "lineside demo, one core": demo,
}
