"""The verbs that every asset has."""

from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import typer

from lineside.cli import flags, fleet
from lineside.cli.learning import add_learning_verbs
from lineside.registry import load_asset
from lineside.workflow.verbs import Verbs


def add_verbs(app: typer.Typer, asset_name: str) -> None:
    """Add one asset's verbs to its group of commands.

    The module of this package that is named after the asset, if there is one, adds its own.
    """
    asset = load_asset(asset_name)

    @app.command()
    @flags.with_options(asset.options)
    def diagnose(
        inputs: flags.Inputs,
        model: flags.Model = None,
        name_pattern: flags.NamePattern = None,
        settings: flags.Settings = None,
        as_json: flags.Json = False,
        csv: flags.Csv = None,
        report: flags.Report = None,
        history: fleet.OptionalHistory = None,
        jobs: flags.Jobs = None,
        scheduler: fleet.Scheduler = None,
        **options: Any,
    ) -> None:
        """Give a verdict, its evidence and advice for each input."""
        from lineside.cli.show import show_findings
        from lineside.io.output import check_outputs
        from lineside.workflow.diagnose import diagnose

        outputs = [csv, report, fleet.file_of(history) if history else None]
        check_outputs(outputs, [model] if model else [])
        gathered = Verbs(asset, outputs).gather(inputs, options, name_pattern, settings)
        how: dict[str, Any] = {"model": model, "jobs": jobs, "scheduler": scheduler}
        show = partial(show_findings, as_json=as_json, csv=csv, report=report)
        if history is None:
            show(diagnose(asset, gathered, progress=True, bulk=bool(report), **how))
            return
        from lineside.fleet import History
        from lineside.fleet.ingest import ingest

        with History(history) as opened:
            stored = ingest(opened.database, asset, gathered, progress=True, **how)
            show(finding for _, finding in stored)

    @app.command()
    @flags.with_options(asset.simulate_options)
    def simulate(
        folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write.")],
        force: flags.Force = False,
        **options: Any,
    ) -> None:
        """Write labelled, simulated data that the other verbs read."""
        manifest = Verbs(asset).simulate(folder, force=force, **options)
        print(f"Wrote simulated data, listed in {manifest}")

    add_learning_verbs(app, asset)
    if find_spec(own := f"lineside.cli.{asset_name.replace('-', '_')}"):
        import_module(own).add_commands(app)
