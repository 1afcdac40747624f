"""What the pages and the HTTP API share."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp
from typing import Annotated, TypeVar
from zipfile import ZipFile

from fastapi import Depends, HTTPException, Query, Request
from fastapi import Path as InPath
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from lineside.errors import UsageError
from lineside.fleet import History
from lineside.message import Message
from lineside.registry import load_asset
from lineside.web.guard import Guard
from lineside.web.uploads import Uploads

Found = TypeVar("Found")

MAX_LABEL = 100
MAX_NOTE = 2000

Id = Annotated[int, InPath(ge=0, lt=2**63)]
Offset = Annotated[int, Query(ge=0, lt=2**31)]
# No database stores the character NUL.
TEXT = r"^[^\x00]*$"
Filter = Annotated[str, Query(max_length=200, pattern=TEXT)]


@dataclass(frozen=True)
class Service:
    """One running server. With `demo`, lists show the simulated fleet unless told otherwise."""

    history: History
    uploads: Uploads
    guard: Guard
    demo: bool

    def export(self, asset: str | None, simulated: bool) -> FileResponse:
        """The confirmed findings as a zip file: for each asset, a manifest and its files."""
        scratch = Path(mkdtemp(prefix="lineside-"))
        folder, archive = scratch / "confirmed", scratch / "confirmed.zip"
        try:
            exported = self.history.export(folder, asset=asset, simulated=simulated)
            if not exported.n_findings and not exported.left_out:
                raise UsageError(str(Message("No finding has been confirmed or corrected yet.")))
            with ZipFile(archive, "w", strict_timestamps=False) as zipped:
                for path in sorted(folder.rglob("*")):
                    zipped.write(path, path.relative_to(folder))
                if exported.left_out:
                    lines = (f"{number}: {why}\n" for number, why in exported.left_out)
                    zipped.writestr("left-out.txt", "".join(lines))
        except BaseException:
            shutil.rmtree(scratch)
            raise
        clean_up = BackgroundTask(shutil.rmtree, scratch)
        return FileResponse(archive, filename=archive.name, background=clean_up)


def found(value: Found | None) -> Found:
    """`value`, or the answer that there is no such thing."""
    if value is None:
        raise HTTPException(404, str(Message("There is no such page.")))
    return value


async def _service(request: Request) -> Service:
    return request.app.state.service


Served = Annotated[Service, Depends(_service)]


async def _simulated(
    service: Served,
    simulated: Annotated[bool | None, Query(description="The simulated fleet or the real.")] = None,
) -> bool:
    return service.demo if simulated is None else simulated


Simulated = Annotated[bool, Depends(_simulated)]


async def _filters(
    asset: Filter = "", site: Filter = "", action: Filter = "", name: Filter = ""
) -> dict[str, str | None]:
    if asset:  # a misspelt one would look like a fleet with nothing wrong
        load_asset(asset)
    given = {"asset": asset, "site": site, "action": action, "name": name}
    return {key: value or None for key, value in given.items()}


Filters = Annotated[dict[str, str | None], Depends(_filters)]
