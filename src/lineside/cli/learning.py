"""The commands that train, evaluate and reproduce."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lineside.asset import Asset
from lineside.cli import flags
from lineside.errors import UsageError
from lineside.workflow.verbs import Verbs

if TYPE_CHECKING:
    from lineside.message import Message
    from lineside.workflow.dataset import Skipped
    from lineside.workflow.evaluation import Evaluation
    from lineside.workflow.model import Model
    from lineside.workflow.reproduction import Reproduced
    from lineside.workflow.table import Table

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
        from lineside.cli.show import print_json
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
            print_json(evaluation.to_dict() | model.to_dict())
        else:
            print(f"Trained {model.method} on {model.training['n_cases']} cases.")
            _print_evaluation(evaluation)
        print(f"Wrote {out}", file=sys.stderr)
        unscored = {"method": model.method, "simulated": evaluation.simulated}
        write_results(model, evaluation.to_rows() or [unscored], csv, report)
        finish(evaluation.warnings, evaluation.skipped, evaluation.failed)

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
        from lineside.cli.show import print_json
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
            print_json(evaluation.to_dict())
        else:
            _print_evaluation(evaluation)
        if predictions:
            evaluation.save_predictions(predictions)
        write_results(evaluation, evaluation.to_rows(), csv, report)
        finish(evaluation.warnings, evaluation.skipped, evaluation.failed)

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
        from lineside.cli.show import print_json
        from lineside.io.output import check_outputs
        from lineside.workflow.table import Table

        report = report or out / "report.html"
        check_outputs([csv, report], [])
        reproduced = Verbs(asset, progress=True).reproduce(out, full=full, seed=seed, jobs=jobs)
        if as_json:
            print_json(reproduced.to_dict())
        else:
            print(f"{reproduced.title}\nSimulated data. {reproduced.size}")
            for exhibit in reproduced.exhibits:
                print(f"\n{exhibit.number}. {exhibit.title}")
                for table in (item for item in exhibit.evidence if isinstance(item, Table)):
                    print_titled(table)
                if exhibit.note:
                    print(exhibit.note)
        write_results(reproduced, reproduced.to_rows(), csv, report)


def _pairs(changes: list[str] | None) -> dict[str, str]:
    pairs = {}
    for change in changes or ():
        key, equals, value = change.partition("=")
        if not equals:
            raise UsageError(f"--set takes KEY=VALUE, not {change!r}.")
        pairs[key.strip()] = value.strip()
    return pairs


def print_titled(table: "Table") -> None:
    """Print a table under its title."""
    from lineside.cli.show import print_table

    print(table.title)
    print_table([str(column) for column in table.columns], table.text_rows())


def _print_evaluation(evaluation: "Evaluation") -> None:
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
        from lineside.io.output import write_sheet

        write_sheet(csv, rows)
    if report:
        from lineside.report.evaluation import write_evaluation

        write_evaluation(subject, report)
        print(f"Wrote {report}", file=sys.stderr)


def finish(
    warnings: "Sequence[Message]", skipped: "Sequence[Skipped]", failed: Mapping[str, str]
) -> None:
    """Print what the user should know, and exit with 1 if an input or a method was left out."""
    notes = [f"Warning: {warning}" for warning in warnings]
    notes += [f"{s.source} was left out: {s.message}" for s in skipped]
    notes += [f"{method} could not run: {why}" for method, why in failed.items()]
    for note in dict.fromkeys(notes):
        print(note, file=sys.stderr)
    raise typer.Exit(1 if skipped or failed else 0)
