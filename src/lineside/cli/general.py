"""The commands that belong to no one asset."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from lineside.cli import flags


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write.")] = Path(
        "lineside-demo"
    ),
    as_json: flags.Json = False,
    jobs: flags.Jobs = None,
) -> None:
    """Diagnose simulated data for every asset, and write one report."""
    from lineside.cli.show import show_findings
    from lineside.workflow.demo import demo

    show_findings(demo(out, jobs=jobs), as_json=as_json, csv=None, report=out / "report.html")


def inspect(
    path: Annotated[Path, typer.Argument(metavar="INPUT", help="A file or a folder.")],
    channel: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Show only this signal.")
    ] = None,
    sample_rate: Annotated[
        float | None,
        typer.Option(metavar="NUMBER", help="Samples a second, for files that do not say."),
    ] = None,
    as_json: flags.Json = False,
    csv: Annotated[
        Path | None, typer.Option("--csv", metavar="FILE", help="Write a draft manifest.")
    ] = None,
    force: flags.Force = False,
    jobs: flags.Jobs = None,
) -> None:
    """Show what is read from a file, or draft a manifest for a folder."""
    from lineside.cli.show import print_json, print_table
    from lineside.io.output import check_outputs, protect, write_sheet
    from lineside.workflow.survey import draft_manifest, survey

    if csv:
        protect(csv, force)
    surveyed = survey(path, channel=channel, sample_rate=sample_rate, jobs=jobs)
    if csv:
        read = (one for entry, _ in surveyed for one in (entry.path, entry.manifest))
        check_outputs([csv], filter(None, read))
        write_sheet(csv, draft_manifest(surveyed, csv.parent))

    records = [record for _, record in surveyed]
    failed = [record for record in records if "error" in record]
    single = [entry.path for entry, _ in surveyed] == [path]
    if as_json:
        print_json(records[0] if single else records)
    elif single and not failed:
        print_table(["", ""], [row for row in _overview(records[0]).items() if row[1]])
        print()
        channels = zip(*(records[0][key] for key in ("channels", "units", "rms")), strict=True)
        print_table(
            ["number", "channel", "unit", "rms"],
            [
                (i, name, unit, rms and f"{rms:.6g}")
                for i, (name, unit, rms) in enumerate(channels, 1)
            ],
        )
    elif not single:
        rows = [_overview(record) for record in records if "error" not in record]
        print_table(list(rows[0]) if rows else [], [row.values() for row in rows])
    for record in records:
        for note in [*record.get("warnings", []), *filter(None, [record.get("error")])]:
            print(f"{record['source']}: {note}", file=sys.stderr)
    raise typer.Exit(1 if failed else 0)


def export(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model of a neural network.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.onnx", help="Where to write; by default beside it.")
    ] = None,
    quantise: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="DATA",
            help="Round the weights to 8 bits, if the findings on this validation data stay the "
            "same. Files, folders or manifests; the flag may be repeated.",
        ),
    ] = None,
    settings: Annotated[
        Path | None, typer.Option(metavar="FILE.toml", help="Options for reading that data.")
    ] = None,
    force: flags.Force = False,
) -> None:
    """Write a trained network as ONNX: a model that diagnoses without torch."""
    from lineside.io.output import check_outputs
    from lineside.workflow.model import load_model
    from lineside.workflow.quantisation import in_words

    trained = load_model(model)
    out = out or model.with_suffix(".onnx")
    check_outputs([out], [model])
    if check := trained.export(out, force=force, quantise=quantise or None, settings=settings):
        print(f"Quantised: {in_words(check)}.")
    print(f"Wrote {out}. Use it as: lineside {trained.asset} diagnose INPUT --model {out}")


def _overview(record: dict[str, Any]) -> dict[str, object]:
    rate, seconds = record["sample_rate"], record["seconds"]
    is_photo = "width" in record
    stated = f"{rate:.9g} Hz" if rate else "not stated: give --sample-rate"
    return {
        "file": record["source"],
        "format": record["format"],
        "sample rate": None if is_photo else stated,
        "samples": None if is_photo else record["n_samples"],
        "seconds": seconds and f"{seconds:.6g}",
        "channels": len(record["channels"]),
    }
