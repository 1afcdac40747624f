"""The commands that train, evaluate and reproduce."""

from pathlib import Path
from typing import Annotated, Any

import typer

from lineside.asset import Asset
from lineside.cli import flags
from lineside.errors import UsageError
from lineside.workflow.verbs import Verbs

Data = Annotated[
    list[Path],
    typer.Argument(
        metavar="DATA", help="A manifest, a table, or a folder with a sub-folder a label."
    ),
]
Set = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a method's setting; may be repeated."),
]


def add_learning_verbs(app: typer.Typer, asset: Asset) -> None:
    """Add `train`, `evaluate` and `reproduce` to one asset's group of commands."""
    method_help = f"One of {', '.join(asset.methods)}; may be repeated, or be 'all'."

    @app.command()
    @flags.with_options(asset.options)
    @flags.with_options(Verbs(asset).train_options)
    def train(
        data: Data,
        out: Annotated[Path, typer.Option(metavar="MODEL", help="The model file to write.")],
        method: Annotated[str, typer.Option(metavar="NAME", help="What to train.")] = "default",
        changes: Set = None,
        force: flags.Force = False,
        name_pattern: flags.NamePattern = None,
        settings: flags.Settings = None,
        as_json: flags.Json = False,
        csv: flags.Csv = None,
        report: flags.Report = None,
        jobs: flags.Jobs = None,
        **options: Any,
    ) -> None:
        """Train a model, for `diagnose --model`."""
        from lineside.cli import show
        from lineside.io.output import protect

        for path in filter(None, (csv, report)):
            protect(path, force)
        model = Verbs(asset, [csv, report], progress=True).train(
            data,
            method=method,
            method_settings=_pairs(changes),
            out=out,
            force=force,
            name_pattern=name_pattern,
            settings=settings,
            jobs=jobs,
            **options,
        )
        evaluation = model.evaluation
        assert evaluation is not None
        if as_json:
            show.print_json(evaluation.to_dict() | model.to_dict())
        else:
            print(f"Trained {model.method} on {model.training['n_cases']} cases.")
            show.print_evaluation(evaluation)
        show.print_written(out)
        unscored = {"method": model.method, "simulated": evaluation.simulated}
        show.write_results(model, evaluation.to_rows() or [unscored], csv, report)
        show.finish(evaluation.warnings, evaluation.skipped, evaluation.failed)

    @app.command()
    @flags.with_options(asset.options)
    @flags.with_options(Verbs(asset).evaluate_options)
    def evaluate(
        data: Data,
        method: Annotated[list[str] | None, typer.Option(metavar="NAME", help=method_help)] = None,
        model: flags.Model = None,
        changes: Set = None,
        predictions: Annotated[
            Path | None, typer.Option(metavar="FILE", help="Also write every prediction as CSV.")
        ] = None,
        name_pattern: flags.NamePattern = None,
        settings: flags.Settings = None,
        as_json: flags.Json = False,
        csv: flags.Csv = None,
        report: flags.Report = None,
        jobs: flags.Jobs = None,
        **options: Any,
    ) -> None:
        """Score methods or a model on labelled data, holding out whole units."""
        from lineside.cli import show
        from lineside.io.output import check_outputs

        outputs = [csv, report, predictions]
        check_outputs(outputs, [model] if model else [])
        evaluation = Verbs(asset, outputs, progress=True).evaluate(
            data,
            method=method,
            method_settings=_pairs(changes),
            model=model,
            name_pattern=name_pattern,
            settings=settings,
            jobs=jobs,
            **options,
        )
        if as_json:
            show.print_json(evaluation.to_dict())
        else:
            show.print_evaluation(evaluation)
        if predictions:
            evaluation.save_predictions(predictions)
        show.write_results(evaluation, evaluation.to_rows(), csv, report)
        show.finish(evaluation.warnings, evaluation.skipped, evaluation.failed)

    folder = Verbs(asset).paper_folder

    @app.command()
    def reproduce(
        full: Annotated[bool, typer.Option("--full", help="Work at the paper's size.")] = False,
        out: Annotated[
            Path, typer.Option(metavar="DIR", help="Where to work, and to resume from.")
        ] = folder,
        seed: Annotated[int, typer.Option(metavar="N", help="Gives other simulated data.")] = 0,
        as_json: flags.Json = False,
        csv: flags.Csv = None,
        report: Annotated[
            Path | None,
            typer.Option(metavar="FILE.html", help="Write the page here, not to DIR/report.html."),
        ] = None,
        jobs: flags.Jobs = None,
    ) -> None:
        """Redo the paper's tables and figures on simulated data, its values beside ours."""
        from lineside.cli import show
        from lineside.io.output import check_outputs
        from lineside.workflow.table import Table

        report = report or out / "report.html"
        check_outputs([csv, report], [])
        reproduced = Verbs(asset, progress=True).reproduce(out, full=full, seed=seed, jobs=jobs)
        if as_json:
            show.print_json(reproduced.to_dict())
        else:
            print(f"{reproduced.title}\nSimulated data. {reproduced.size}")
            for exhibit in reproduced.exhibits:
                print(f"\n{exhibit.number}. {exhibit.title}")
                for table in (item for item in exhibit.evidence if isinstance(item, Table)):
                    show.print_titled(table)
                if exhibit.note:
                    print(exhibit.note)
        show.write_results(reproduced, reproduced.to_rows(), csv, report)


def _pairs(changes: list[str] | None) -> dict[str, str]:
    pairs = {}
    for change in changes or ():
        key, equals, value = change.partition("=")
        if not equals:
            raise UsageError(f"--set takes KEY=VALUE, not {change!r}.")
        pairs[key.strip()] = value.strip()
    return pairs
