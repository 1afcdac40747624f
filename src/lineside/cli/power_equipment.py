"""The commands that only power equipment has."""

from pathlib import Path
from typing import Annotated, Any

import typer

from lineside.cli import flags
from lineside.power_equipment.asset import ASSET
from lineside.workflow.options import RunOptions
from lineside.workflow.verbs import Verbs


def add_commands(app: typer.Typer) -> None:
    """Add `stream` and `update`."""

    @app.command()
    @flags.with_options(ASSET.options)
    def stream(
        inputs: flags.Inputs,
        model: Annotated[
            Path, typer.Option("--model", metavar="MODEL", help="Trained with --method paper.")
        ],
        name_pattern: flags.NamePattern = None,
        settings: flags.Settings = None,
        as_json: flags.Json = False,
        csv: flags.Csv = None,
        report: flags.Report = None,
        **options: Any,
    ) -> None:
        """Judge visits in time order, each with its unit's past, and warn of defects early."""
        from lineside.cli.show import show_findings
        from lineside.io.output import check_outputs
        from lineside.power_equipment.paper.stream import followed

        check_outputs([csv, report], [model])
        verbs = Verbs(ASSET, [csv, report], progress=True)
        findings = followed(verbs, inputs, options, model, name_pattern, settings)
        show_findings(findings, as_json=as_json, csv=csv, report=report)

    @app.command()
    @flags.with_options(ASSET.options)
    @flags.with_options(RunOptions)
    def update(
        data: Annotated[
            list[Path],
            typer.Argument(
                metavar="DATA",
                help="Confirmed findings: a manifest, a folder with a sub-folder a label, or a "
                "sheet from `diagnose --csv` with its labels put right.",
            ),
        ],
        model: Annotated[
            Path, typer.Option("--model", metavar="MODEL", help="The model to start from.")
        ],
        out: Annotated[Path, typer.Option(metavar="NEW", help="The model file to write.")],
        force: flags.Force = False,
        name_pattern: flags.NamePattern = None,
        settings: flags.Settings = None,
        as_json: flags.Json = False,
        csv: flags.Csv = None,
        report: flags.Report = None,
        jobs: flags.Jobs = None,
        **options: Any,
    ) -> None:
        """Teach a model confirmed or corrected findings. The old model is kept."""
        from lineside.cli import show
        from lineside.power_equipment import feedback

        verbs = Verbs(ASSET, [csv, report], progress=True)
        options |= {"name_pattern": name_pattern, "settings": settings}
        new = feedback.update(verbs, data, model, out, force, jobs, options)
        assert new.evaluation is not None
        record = new.training["updates"][-1]
        if as_json:
            show.print_json(new.evaluation.to_dict() | new.to_dict() | {"update": record})
        else:
            show.print_table(
                ["", "cases", "right before", "right now"],
                [
                    [title, record[f"n_{key}"]]
                    + [f"{record[f'{key}_accuracy_{when}']:.1%}" for when in ("before", "after")]
                    for key, title in [("confirmed", "Confirmed"), ("kept", "Old units")]
                ],
            )
            print("The new model has learnt both. To score it, use `evaluate` on other units.")
        show.print_written(out)
        show.write_results(new, [{"method": new.method, **record}], csv, report)
        show.finish(new.evaluation.warnings, new.evaluation.skipped, {})
