"""The commands that only ``lineside relay-life`` has."""

from pathlib import Path
from typing import Annotated, Any

import typer

from lineside.cli import flags
from lineside.cli.relay_features import add_features
from lineside.relay_life.options import TableOptions, WeibullOptions


def add_commands(app: typer.Typer) -> None:
    """Add `features` and `weibull`."""
    add_features(app)

    @app.command()
    @flags.with_options(TableOptions)
    @flags.with_options(WeibullOptions)
    def weibull(
        tables: Annotated[
            list[Path],
            typer.Argument(metavar="TABLE", help="Histories, or a 'life' for each unit."),
        ],
        as_json: flags.Json = False,
        csv: flags.Csv = None,
        report: flags.Report = None,
        **options: Any,
    ) -> None:
        """Give the fleet's Weibull life and B10, counting the units that still work."""
        from lineside.cli import show
        from lineside.io.output import write_sheet
        from lineside.relay_life.lives import fleet_life

        life = fleet_life(tables, options, [csv, report])
        if as_json:
            show.print_json(life.to_dict())
        else:
            show.print_titled(life.table())
            if life.simulated:
                print("Simulated data.")
        if csv:
            write_sheet(csv, [life.to_row()])
        if report:
            from lineside.report.evaluation import write_lives

            write_lives(life.exhibits(), life.warnings, report, simulated=life.simulated)
            show.print_written(report)
        show.finish(life.warnings, life.skipped, {})
