"""The command that serves the fleet's history to browsers and programs."""

import socket
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from lineside.cli import flags
from lineside.cli.fleet import OptionalHistory
from lineside.errors import UsageError
from lineside.extras import require_extra

_SERVER_MODULES = "fastapi", "pathvalidate", "python_multipart", "sqlalchemy", "uvicorn"


def serve(
    history: OptionalHistory = None,
    demo: Annotated[
        bool, typer.Option("--demo", help="Open on a simulated fleet with months of history.")
    ] = False,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where to listen. Beyond loopback needs a token.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="The port.")] = 8000,
    token: Annotated[
        str | None,
        typer.Option(metavar="SECRET", envvar="LINESIDE_TOKEN", help="What users must give."),
    ] = None,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Another name of this server; may be repeated."),
    ] = None,
    model: Annotated[
        list[Path] | None,
        typer.Option("--model", metavar="MODEL", help="A model for uploads; may be repeated."),
    ] = None,
    jobs: flags.Jobs = None,
) -> None:
    """Serve the work list, the evidence and uploads, as web pages and an HTTP API."""
    if not history and not demo:
        raise UsageError("Give --history URL, or --demo for a simulated fleet.")
    require_extra("server", "The server", *_SERVER_MODULES)
    import uvicorn

    from lineside.web.app import create_app
    from lineside.web.guard import Guard

    guard = Guard(host, token, allow_host or ())
    with ExitStack() as stack:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            listener = stack.enter_context(socket.create_server((host, port), family=family))
        except OSError as error:
            raise UsageError(f"{error.strerror}. Choose another --port or --host.") from None
        # Connections inherit this. Without it each answer waits 40 ms between its head and body.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        url = history or Path(stack.enter_context(TemporaryDirectory())) / "demo.db"
        if demo:
            _fill(url, jobs)
        app = create_app(url, guard, models=model or (), demo=demo, jobs=jobs)
        shown = f"[{host}]" if ":" in host else host
        print(f"Open http://{shown}:{listener.getsockname()[1]}/", file=sys.stderr, flush=True)
        config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=5)
        uvicorn.Server(config).run([listener])


def _fill(url: str | Path, jobs: int | None) -> None:
    from lineside.fleet import History
    from lineside.fleet.demo import build_demo

    with History(url) as history:
        if not history.worklist(simulated=True, action="all", limit=1).total:
            print("Simulating a fleet...", file=sys.stderr)
            build_demo(history, jobs=jobs)
