"""The command line: a thin front that loads only the asset it is asked about."""

import io
import logging
import sys
from collections.abc import Sequence

import typer

from lineside import __version__
from lineside.cli import flags, fleet, general, serve
from lineside.errors import LinesideError, UsageError
from lineside.registry import ASSETS
from lineside.workflow.memory import collect_seldom


def build_app(asset_name: str | None = None) -> typer.Typer:
    """The whole command tree, with the verbs of the asset called `asset_name` filled in."""
    app = typer.Typer(
        help="Railway condition monitoring: from recordings to a verdict, its evidence and what "
        "to do next. It advises; it is never a safety function.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )

    @app.callback()
    def options(
        version: bool = typer.Option(
            False, "--version", help="Show the version.", is_eager=True, callback=_show_version
        ),
    ) -> None:
        pass

    app.command()(flags.with_language(general.demo))
    app.command()(general.inspect)
    app.command()(general.export)
    for name, listing in ASSETS.items():
        verbs = typer.Typer(help=listing.summary, no_args_is_help=True, rich_markup_mode=None)
        if name == asset_name:
            from lineside.cli.verbs import add_verbs

            add_verbs(verbs, name)
        for verb in verbs.registered_commands:
            if verb.callback and "report" in verb.callback.__annotations__:
                verb.callback = flags.with_language(verb.callback)
        app.add_typer(verbs, name=name)
    fleet.add_fleet_commands(app)
    app.command()(serve.serve)
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit: 0 all assessed, 1 some could not be, 2 wrong call, 3 failed."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    collect_seldom()
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):  # a console's code page may lack a file's letters
            stream.reconfigure(errors="backslashreplace")
    logger = logging.getLogger("lineside")
    logger.handlers = [logging.StreamHandler()]
    logger.setLevel(logging.INFO)
    try:
        build_app(next(iter(arguments), None))(arguments, prog_name="lineside")
    except (LinesideError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 3)
    except Exception:
        logger.exception("Error: lineside failed. Please report it, with what follows.")
        sys.exit(3)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"lineside {__version__}")
        raise typer.Exit
