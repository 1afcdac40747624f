"""The commands on a fleet's history."""

import logging
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lineside.cli import flags
from lineside.errors import UsageError

if TYPE_CHECKING:
    from lineside import fleet

_HISTORY = typer.Option(
    "--history",
    metavar="URL",
    help="The fleet's history: a file's path, or postgresql://user@host/database.",
)
History = Annotated[str, _HISTORY]
OptionalHistory = Annotated[str | None, _HISTORY]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask cluster at this address.")
]
Asset = Annotated[str | None, typer.Option("--asset", metavar="ASSET", help="Only this asset.")]
Site = Annotated[str | None, typer.Option("--site", metavar="SITE", help="Only this site.")]
Simulated = Annotated[
    bool, typer.Option("--simulated", help="The simulated units, in place of the real ones.")
]


def add_fleet_commands(app: typer.Typer) -> None:
    """Add the daily commands, and under ``history`` the rarer ones."""
    for command in worklist, watch, replace:
        app.command()(command)
    upkeep = typer.Typer(
        help="Look into a history, and keep it.", no_args_is_help=True, rich_markup_mode=None
    )
    for rarer in findings, review, export, rules, prune:
        upkeep.command()(rarer)
    app.add_typer(upkeep, name="history")


def worklist(
    history: History,
    asset: Asset = None,
    site: Site = None,
    action: Annotated[
        str | None,
        typer.Option("--action", metavar="ACTION", help="act, inspect, check, watch, none or all."),
    ] = None,
    simulated: Simulated = False,
    webhook: Annotated[
        str | None, typer.Option(metavar="URL", help="Also post each new escalation there.")
    ] = None,
    as_json: flags.Json = False,
    csv: flags.Csv = None,
) -> None:
    """List the units that need attention, most urgent first."""
    from lineside.cli.show import print_json, print_table
    from lineside.io.output import check_outputs, write_sheet

    check_outputs([csv], [file_of(history)])
    with _opened(history, asset) as fleet:
        if site and site not in fleet.sites(simulated):
            raise UsageError(f"No unit stands at the site {site!r}. Check its spelling.")
        listed = fleet.worklist(
            simulated=simulated, asset=asset, site=site, action=action, limit=None
        )
        rows = [unit.to_dict() for unit in listed.units]
        if as_json:
            print_json(rows)
        else:
            if rows:
                header = ["action", "unit", "asset", "site", "label", "severity", "findings", "why"]
                print_table(header, map(_line, listed.units))
                print()
            counts = ", ".join(f"{count} {name}" for name, count in listed.counts.items())
            print(f"Simulated units: {counts}" if simulated else counts)
        if csv:
            write_sheet(csv, rows)
        if fleet.findings(unassigned=True, simulated=simulated, limit=1):
            _note("Some findings have no unit. See `lineside history findings --no-unit`.")
        if not simulated and fleet.findings(simulated=True, limit=1):
            _note("Simulated findings are left out. See them with --simulated.")
        if webhook:
            _note(f"Escalations posted: {fleet.announce(webhook)}")


def watch(
    config: Annotated[Path, typer.Argument(metavar="CONFIG", help="A TOML file of folders.")],
    history: OptionalHistory = None,
    once: Annotated[
        bool, typer.Option("--once", help="Stop when the files that are there are taken in.")
    ] = False,
    jobs: flags.Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Follow folders, and diagnose each new file into the history."""
    from lineside import fleet
    from lineside.fleet.config import read_config
    from lineside.fleet.watch import watch

    settings, folders = read_config(config)
    given = {"history": history, "jobs": jobs, "scheduler": scheduler}
    settings = settings.resolve(settings.model_dump(), given)
    if not settings.history:
        raise UsageError(f'Give --history, or begin {config.name} with history = "history.db".')
    for handler in logging.getLogger("lineside").handlers:
        handler.addFilter(_NoticesOnce())
    with fleet.History(settings.history) as opened:
        _note(f"Following {', '.join(folder.path.name for folder in folders)} into {opened.name}.")
        n_set_aside = watch(opened, folders, settings, once=once)
    raise typer.Exit(1 if n_set_aside else 0)


def replace(
    unit: Annotated[str, typer.Argument(metavar="UNIT", help="The unit's name.")],
    history: History,
    asset: Asset = None,
    site: Site = None,
    time: Annotated[
        str | None, typer.Option("--time", metavar="TIME", help="When; by default, now.")
    ] = None,
    note: Annotated[str, typer.Option(metavar="TEXT", help="What was done.")] = "",
    retire: Annotated[
        bool, typer.Option("--retire", help="It was taken out of service, with no successor.")
    ] = False,
    simulated: Simulated = False,
) -> None:
    """Record that a unit was replaced or repaired, so that its history starts afresh."""
    from lineside.io.values import parse_time

    try:
        when = parse_time(time) if time else None
    except ValueError as error:
        raise UsageError(f"--time: {error}") from None
    with _opened(history, asset) as fleet:
        where: dict[str, Any] = {"asset": asset, "site": site, "simulated": simulated}
        alike = fleet.worklist(action="all", name=unit, limit=None, **where).units
        found = [one for one in alike if one.name == unit]
        if site == "":
            found = [one for one in found if not one.site]
        if not found:
            raise UsageError(
                f"There is no unit {unit!r}. `lineside worklist --action all` has all."
            )
        if len(found) > 1:
            places = "; ".join(f"--asset {one.asset} --site {one.site or ''!r}" for one in found)
            raise UsageError(f"Several units are called {unit!r}. Add one of: {places}.")
        after = fleet.replace(found[0].id, time=when, note=note, retired=retire)
    print(f"Recorded. Its action was {found[0].action}, and is now {after.action}.")


def findings(
    history: History,
    verdict: Annotated[
        str | None,
        typer.Option(
            "--verdict", metavar="VERDICT", help="cannot_assess lists the files set aside."
        ),
    ] = None,
    no_unit: Annotated[bool, typer.Option("--no-unit", help="Only those without a unit.")] = False,
    simulated: Simulated = False,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="The most to list.")] = 1000,
    as_json: flags.Json = False,
) -> None:
    """List stored findings, newest first."""
    from lineside.cli.show import print_json, print_table

    with _opened(history) as fleet:
        found = fleet.findings(
            verdict=verdict, unassigned=no_unit, simulated=simulated, limit=limit
        )
    rows = [stored.to_dict() for stored in found]
    if as_json:
        print_json(rows)
    elif rows:
        header = ["id", "time", "source", "item", "unit", "verdict", "label", "advice"]
        print_table(header, [[row[name] for name in header] for row in rows])
    else:
        print("No findings.")


def review(
    finding: Annotated[int, typer.Argument(metavar="ID", help="The finding's number.")],
    history: History,
    label: Annotated[
        str | None,
        typer.Option("--label", metavar="LABEL", help="The true state; by default, the finding's."),
    ] = None,
    note: Annotated[str, typer.Option(metavar="TEXT", help="What was found.")] = "",
    fault: Annotated[
        bool | None,
        typer.Option(
            "--fault/--no-fault", help="Whether the label is a fault, if it does not say."
        ),
    ] = None,
) -> None:
    """Confirm or correct a finding."""
    with _opened(history) as fleet:
        said = fleet.review(finding, label, note, fault=fault).review
    assert said
    print(f"Recorded as {said.label!r}, which is {'a' if said.fault else 'no'} fault.")


def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write.")],
    history: History,
    asset: Asset = None,
    simulated: Simulated = False,
    force: flags.Force = False,
) -> None:
    """Write the confirmed and corrected findings as training data."""
    with _opened(history, asset) as fleet:
        done = fleet.export(folder, asset=asset, simulated=simulated, force=force)
    for finding_id, why in done.left_out:
        _note(f"Finding {finding_id} is left out. {why}")
    print(f"Findings written: {done.n_findings}", *done.manifests, sep="\n")
    raise typer.Exit(1 if done.left_out else 0)


def rules(
    history: History,
    asset: Asset = None,
    changes: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a rule.")
    ] = None,
    as_json: flags.Json = False,
) -> None:
    """Show or change the rules of the work list, for all who use this history."""
    from lineside.cli.show import print_json, print_table

    wanted = {k.replace("-", "_"): v for k, _, v in (c.partition("=") for c in changes or ())}
    with _opened(history, asset, create=bool(wanted)) as fleet:
        now = fleet.set_rules(wanted, asset) if wanted else fleet.rules(asset)
    if as_json:
        print_json(now.model_dump())
    else:
        meanings = {name: field.description for name, field in type(now).model_fields.items()}
        print_table(["rule", "value", "meaning"], [[k, f"{v:g}", meanings[k]] for k, v in now])


def prune(
    history: History,
    older_than_days: Annotated[
        int, typer.Option(min=0, max=10_000, metavar="N", help="Leave newer findings as they are.")
    ],
) -> None:
    """Drop the plots and sounds of old no_fault findings, to make room for new ones."""
    with _opened(history) as fleet:
        count = fleet.prune(datetime.now(UTC) - timedelta(days=older_than_days))
    print(f"Findings that lost their plots and sounds: {count}")


def file_of(history: str) -> Path:
    """The file that a history would be, so that no output is written over it."""
    return Path(history.removeprefix("sqlite:///")).expanduser()


class _NoticesOnce(logging.Filter):
    """Folders are listed again and again; say only once what was passed over in them."""

    def __init__(self) -> None:
        self.said: set[str] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        if record.name.startswith("lineside.fleet"):
            return True
        is_new = record.getMessage() not in self.said
        self.said.add(record.getMessage())
        return is_new


def _opened(history: str, asset: str | None = None, create: bool = False) -> "fleet.History":
    from lineside import fleet
    from lineside.registry import load_asset

    if asset:  # a misspelt one would look like a fleet with nothing wrong
        load_asset(asset)
    return fleet.History(history, create)


def _line(unit: "fleet.Unit") -> list[object]:
    name = unit.name or f"(no unit) {unit.source} {unit.item or ''}".rstrip()
    severity = None if unit.severity is None else f"{unit.severity:.2f}"
    return [
        unit.action,
        name,
        unit.asset,
        unit.site,
        unit.label,
        severity,
        unit.n_findings,
        unit.why,
    ]


def _note(text: str) -> None:
    print(text, file=sys.stderr)
