"""Results on the terminal, and into the files that the user asked for."""

import heapq
import json
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import TYPE_CHECKING, Any

import typer

from lineside.finding import Finding
from lineside.io.output import write_sheet
from lineside.message import Message
from lineside.report import MOST_WITH_SOUND
from lineside.report.sheet import life_in_words, sheet_row

if TYPE_CHECKING:
    from lineside.workflow.dataset import Skipped
    from lineside.workflow.evaluation import Evaluation
    from lineside.workflow.model import Model
    from lineside.workflow.reproduction import Reproduced
    from lineside.workflow.table import Table

_MOST_REPEATS = 3
_COLOURS = {"fault": "red", "unknown": "yellow", "cannot_assess": "magenta"}


def print_json(value: object) -> None:
    """Print strict JSON in ASCII, which every console and pipe carries unchanged."""
    print(json.dumps(value, indent=2, allow_nan=False))


def print_table(header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Print aligned columns, leaving out the empty ones. Cells are never cut, or read as markup."""
    from rich.cells import cell_len

    body = [["" if cell is None else _printable(str(cell)) for cell in row] for row in rows]
    used = [i for i in range(len(header)) if any(row[i] for row in body)]
    lines = [list(header), *body] if any(header) else body
    widths = {i: max(cell_len(line[i]) for line in lines) for i in used}
    for line in lines:
        cells = [_styled(line[i]) + " " * (widths[i] - cell_len(line[i])) for i in used]
        typer.echo("  ".join(cells).rstrip())


def show_findings(
    stream: Iterable[Finding], *, as_json: bool, csv: Path | None, report: Path | None
) -> None:
    """Print findings, write their files, and exit with 1 if some input was not assessed."""
    stream = _printed_as_json(stream) if as_json else stream
    if report or csv:
        findings = _collect(stream, keep_bulk=MOST_WITH_SOUND if report else 0)
    else:
        findings = [replace(finding, evidence=()) for finding in stream]
    if not as_json:
        _print_findings(findings)
    notes = list(_warnings(findings))
    unjudged = (f for f in findings if f.verdict == "cannot_assess" or f.reason == "no_model")
    notes += [(f.source, str(f.advice)) for f in unjudged]
    for source, note in dict.fromkeys(notes):
        named = note if note.startswith(f"{source.rpartition('/')[2]}:") else f"{source}: {note}"
        print(_printable(named), file=sys.stderr)
    if csv:
        write_sheet(csv, [sheet_row(finding) for finding in findings])
    if report:
        from lineside.report.findings import write_report

        write_report(findings, report)
        print_written(report)
    raise typer.Exit(1 if any(f.verdict == "cannot_assess" for f in findings) else 0)


def print_titled(table: "Table") -> None:
    """Print a table under its title."""
    print(table.title)
    print_table([str(column) for column in table.columns], table.text_rows())


def print_evaluation(evaluation: "Evaluation") -> None:
    """Print the methods' scores, and the detail of a lone one."""
    if evaluation.results:
        print_titled(evaluation.table())
    if len(evaluation.results) == 1:
        print()
        print_titled(evaluation.results[0].detail())
    if evaluation.simulated:
        print("Simulated data: this is not accuracy in the field.")


def write_results(
    subject: "Evaluation | Model | Reproduced",
    rows: list[dict[str, Any]],
    csv: Path | None,
    report: Path | None,
) -> None:
    """Write the sheet and the page, where they were asked for."""
    if csv:
        write_sheet(csv, rows)
    if report:
        from lineside.report.evaluation import write_evaluation

        write_evaluation(subject, report)
        print_written(report)


def finish(
    warnings: Sequence[Message], skipped: "Sequence[Skipped]", failed: Mapping[str, str]
) -> None:
    """Print what the user should know, and exit with 1 if an input or a method was left out."""
    notes = [f"Warning: {warning}" for warning in warnings]
    notes += [f"{s.source} was left out: {s.message}" for s in skipped]
    notes += [f"{method} could not run: {why}" for method, why in failed.items()]
    for note in dict.fromkeys(notes):
        print(note, file=sys.stderr)
    raise typer.Exit(1 if skipped or failed else 0)


def print_written(*paths: Path | None) -> None:
    """Name the files that were written, apart from what a pipe would carry."""
    for path in filter(None, paths):
        print(f"Wrote {path}", file=sys.stderr)


def _printed_as_json(stream: Iterable[Finding]) -> Iterator[Finding]:
    """Pass findings on, and print them all after the last, so that a failed run prints none.

    Unless a person reads it, each takes a line.
    """
    encode = json.JSONEncoder(indent=2 if sys.stdout.isatty() else None, allow_nan=False).encode
    with SpooledTemporaryFile(2**20, "w+") as items:
        for index, finding in enumerate(stream):
            print("," if index else "", encode(finding.to_dict()), sep="\n", end="", file=items)
            yield finding
        items.seek(0)
        sys.stdout.writelines(chain("[", items, "\n]\n"))


def _collect(stream: Iterable[Finding], keep_bulk: int) -> list[Finding]:
    """List the findings; only the worst keep their arrays, so that memory stays bounded."""
    findings: list[Finding] = []
    mildest: list[tuple[int, float, int]] = []
    for index, finding in enumerate(stream):
        findings.append(finding)
        urgency, severity = finding.rank
        heapq.heappush(mildest, (-urgency, -severity, -index))
        if len(mildest) > keep_bulk:
            dropped = -heapq.heappop(mildest)[2]
            findings[dropped] = findings[dropped].without_bulk()
    return findings


def _warnings(findings: list[Finding]) -> Iterator[tuple[str, str]]:
    """Each warning with its source. One that all of an asset's many inputs have is given once."""
    for asset in dict.fromkeys(finding.asset for finding in findings):
        own = [finding for finding in findings if finding.asset == asset]
        n_sources = len({finding.source for finding in own})
        notes = dict.fromkeys((f.source, str(warning)) for f in own for warning in f.warnings)
        counts = Counter(note for _, note in notes)
        for source, note in notes:
            shared = counts[note] == n_sources > _MOST_REPEATS
            yield f"All {n_sources} {asset} inputs" if shared else source, note


def _print_findings(findings: list[Finding]) -> None:
    print_table(
        ["source", "item", "unit", "verdict", "label", "severity", "remaining", "why"],
        [
            [
                f.source,
                f.item,
                f.unit,
                f.verdict,
                f.label,
                None if f.severity is None else f"{f.severity:.2f}",
                life_in_words(f),
                {"cannot_assess": f.reason, "no_fault": None}.get(f.verdict, f.summary),
            ]
            for f in sorted(findings, key=lambda finding: finding.rank)
        ],
    )
    counts = Counter(finding.verdict for finding in findings)
    print("\n" + ", ".join(f"{count} {verdict}" for verdict, count in sorted(counts.items())))
    if simulated := sum(finding.simulated for finding in findings):
        print(f"Simulated data: {simulated} of {len(findings)} findings.")


def _styled(cell: str) -> str:
    return typer.style(cell, fg=_COLOURS[cell], bold=True) if cell in _COLOURS else cell


def _printable(text: str) -> str:
    return "".join(char if char.isprintable() else " " for char in text)
