"""The verbs that every asset has."""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import typer

from lineside.cli import flags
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
        jobs: flags.Jobs = None,
        **options: Any,
    ) -> None:
        """Give a verdict, its evidence and advice for each input."""
        from lineside.cli.show import show_findings
        from lineside.io.output import check_outputs

        check_outputs([csv, report], [model] if model else [])
        verbs = Verbs(asset, [csv, report], progress=True)
        findings = verbs.findings(inputs, options, model, name_pattern, settings, jobs)
        show_findings(findings, as_json=as_json, csv=csv, report=report)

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
