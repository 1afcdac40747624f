"""The tables of docs/speed.md, from whichever timings there are."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from harness import print_table

from timing.inputs import SIZES
from timing.limits import LIMITS, REFERENCE
from timing.runs import Cell
from timing.subjects import SUBJECTS, Subject

Results = dict[str, dict[str, Any]]


def key(subject: Subject, cell: Cell) -> str:
    return " / ".join(filter(None, (subject.name, *cell)))


def _get(results: Results, subject: Subject, *cell: str, what: str = "seconds") -> Any:
    return results.get(key(subject, Cell(*cell)), {}).get(what)


def _time(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return (
        f"{seconds:.{2 if seconds < 10 else 0}f} s" if seconds >= 0.1 else f"{seconds * 1e3:.0f} ms"
    )


def _ratio(over: float | None, under: float | None) -> str:
    return f"{over / under:.{2 if over < under / 2 else 1}f}x" if over and under else ""


def _megabytes(size: float | None) -> str:
    return f"{size:.0f} MB" if size else ""


def _diagnosis(subject: Subject, get: Any, results: Results) -> Iterator[list[object]]:
    for verb in {"diagnose", "features", "weibull"}.intersection(subject.verbs):
        for peer in subject.peers:
            ratios = [
                _ratio(get(verb, size, "api", peer), get(verb, size, "api")) for size in SIZES
            ]
            scored = "tenfold" if ratios[-1] else "usual"
            scores = (get(verb, scored, "api", side, what="score") for side in ("", peer))
            cases, seconds = get(verb, "usual", "api", what="cases"), get(verb, "usual", "api")
            whole = _ratio(get(verb, "usual", "cli", peer), get(verb, "usual", "cli"))
            yield [seconds and f"`{peer}`", cases, _time(seconds), *ratios, whole, *scores]


def _training(subject: Subject, get: Any, results: Results) -> Iterator[list[object]]:
    ours, peer = get("train", "usual", "api"), get("train", "usual", "api", subject.peers[0])
    settings = ", ".join(f"`{name}={value}`" for name, value in subject.settings.items())
    cases = get("train", "usual", "api", what="cases")
    yield [cases, ours and settings, _time(ours), _time(peer), _ratio(peer, ours)]


def _one_file(subject: Subject, get: Any, results: Results) -> Iterator[list[object]]:
    cold, reference = get("diagnose", "small", "cli"), results.get(REFERENCE, {}).get("seconds")
    peer, served = (
        get("diagnose", "small", "cli", subject.peers[0]),
        get("diagnose", "small", "http"),
    )
    yield [_time(cold), _ratio(cold, reference), _time(peer), _time(served)]


def _scaling(subject: Subject, get: Any, results: Results) -> Iterator[list[object]]:
    for verb in {"diagnose", "features"}.intersection(subject.verbs):
        tenfold = get(verb, "tenfold", "api")
        yield [
            _ratio(tenfold, get(verb, "usual", "api")),
            _ratio(tenfold, get(verb, "tenfold", "two cores")),
            *(_megabytes(get(verb, size, "cli", what="peak_mb")) for size in SIZES[1:]),
            _time(get("report", "usual", "api")),
            _megabytes(get("report", "usual", "api", what="page_mb")),
        ]


def _every_verb(subject: Subject, get: Any, results: Results) -> Iterator[list[object]]:
    for verb in subject.verbs:
        times = [[get(verb, size, way) for size in SIZES] for way in ("api", "cli", "http")]
        shown = [
            " / ".join(f"{s:.{2 if s >= 0.1 else 3}f}" if s else "–" for s in way) * any(way)
            for way in times
        ]
        peak = max(get(verb, size, "cli", what="peak_mb") or 0 for size in SIZES)
        if any(shown) and verb != "report":
            yield [f"`{verb}`", *shown, _megabytes(peak)]


TABLES = {
    "speed-diagnosis": (
        _diagnosis,
        "Peer, Cases, Time, Small, Usual, Tenfold, Command, Right, Peer right",
    ),
    "speed-training": (_training, "Cases, Shortened to, Training, Peer, Ratio"),
    "speed-one-file": (_one_file, f"Cold command, Against `{REFERENCE}`, Cold peer, Server"),
    "speed-scaling": (_scaling, "Tenfold takes, Two cores give, Memory, Tenfold, Report, Page"),
    "speed-every-verb": (_every_verb, "Verb, Python, Command line, HTTP, Peak memory"),
}


def print_all(results: Results) -> None:
    for table, (rows_of, header) in TABLES.items():
        rows = [
            [subject.name, *(cell or "" for cell in row)]
            for subject in SUBJECTS
            for row in rows_of(subject, partial(_get, results, subject), results)
            if any(row)
        ]
        print_table(["", *header.split(", ")], rows, name=table)
    done = ((name, results[name]) for name in LIMITS if name in results)
    rows = [[name, _time(one["seconds"]), _megabytes(one["peak_mb"])] for name, one in done]
    print_table(["From a cold start", "Time", "Peak memory"], rows, name="speed-extremes")
