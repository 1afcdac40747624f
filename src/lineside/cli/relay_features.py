"""``lineside relay-life features``."""

import sys
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lineside.cli import flags
from lineside.relay_life.waveforms.options import FEATURES, FeatureOptions

if TYPE_CHECKING:
    from lineside.relay_life.waveforms.life_test import LifeTest

_MOST_PRINTED = 20
_HEADINGS = "R ohm,pick-up ms,bounce ms,overtravel ms,release ms,arc J,arc ms,release V"


def add_features(app: typer.Typer) -> None:
    """Add the command that measures waveforms."""

    @app.command()
    @flags.with_options(FeatureOptions)
    def features(
        inputs: flags.Inputs,
        csv: flags.Csv = None,
        instants: Annotated[
            bool, typer.Option("--instants", help="Add the seven instants to the sheet.")
        ] = False,
        name_pattern: flags.NamePattern = None,
        settings: flags.Settings = None,
        as_json: flags.Json = False,
        report: flags.Report = None,
        jobs: flags.Jobs = None,
        **options: Any,
    ) -> None:
        """Measure eight features of each make and break, as a table for train and diagnose."""
        from lineside.cli import show
        from lineside.relay_life.waveforms.life_test import measure_all

        test = measure_all(
            inputs,
            options,
            csv=csv,
            report=report,
            instants=instants,
            name_pattern=name_pattern,
            settings=settings,
            jobs=jobs,
            progress="Measuring",
        )
        if as_json:
            rows = replace(test, instants=True)
            show.print_json([row | {"simulated": bool(row["simulated"])} for row in rows])
        else:
            _print_operations(test)
        _print_notes(test)
        if report:
            from lineside.relay_life.waveforms.exhibits import exhibits
            from lineside.report.evaluation import write_features

            simulated = any(measured.simulated for _, measured in test.inputs)
            write_features(exhibits(test), report, simulated=simulated)
        show.print_written(csv, report)
        raise typer.Exit(1 if test.counts()["cannot_assess"] else 0)


def _print_operations(test: "LifeTest") -> None:
    """The first operations, and the first of the later ones that are not in order."""
    from lineside.cli import show

    counts, rows = test.counts(), iter(test)
    shown = list(islice(rows, _MOST_PRINTED))
    n_unusual = counts.total() - counts["ok"] - sum(row["status"] != "ok" for row in shown)
    shown += islice((row for row in rows if row["status"] != "ok"), min(n_unusual, _MOST_PRINTED))
    named = ("source", "unit", "cycle", "status")
    show.print_table(
        [*named, *_HEADINGS.split(",")],
        [
            [*map(row.get, named), *(None if row[f] is None else f"{row[f]:.4g}" for f in FEATURES)]
            for row in shown
        ],
    )
    more = f" ({len(shown)} are shown)" if len(shown) < counts.total() else ""
    print("\n" + ", ".join(f"{count} {status}" for status, count in sorted(counts.items())) + more)
    if any(measured.simulated for _, measured in test.inputs):
        print("Simulated data.")


def _print_notes(test: "LifeTest") -> None:
    """Each input that could not be read, and every other note once, under its first input."""
    notes: dict[object, str] = {}
    for case, measured in test.inputs:
        for status, note in [*measured.kinds, *(("", warning) for warning in measured.warnings)]:
            if note:
                key = (case.source, note) if status == "cannot_assess" else note
                notes.setdefault(key, f"{case.source}: {note}")
    for note in notes.values():
        print(note, file=sys.stderr)
