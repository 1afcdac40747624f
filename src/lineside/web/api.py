"""The HTTP API: all that the pages do, as JSON."""

from collections.abc import Awaitable, Callable
from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from fastapi.responses import FileResponse, Response
from pydantic import BaseModel, ConfigDict, Field
from starlette.concurrency import run_in_threadpool

from lineside.asset import Asset
from lineside.evidence import Sound, json_number
from lineside.registry import ASSETS, load_asset
from lineside.report.draw import Plot, as_mp3, draw
from lineside.web.fields import request_body
from lineside.web.service import (
    MAX_LABEL,
    MAX_NOTE,
    TEXT,
    Filter,
    Filters,
    Id,
    Offset,
    Served,
    Simulated,
    found,
)
from lineside.web.uploads import MAX_FILES

router = APIRouter(prefix="/api")

Limit = Annotated[int, Query(ge=1, le=1000)]
Note = Annotated[str, Field(max_length=MAX_NOTE, pattern=TEXT)]


class Review(BaseModel):
    """What an inspection found. With no label, the finding's own is confirmed."""

    model_config = ConfigDict(extra="forbid")
    label: Annotated[str | None, Field(max_length=MAX_LABEL, pattern=TEXT)] = None
    fault: Annotated[bool | None, Field(description="By default, as the label says.")] = None
    note: Note = ""


class Replacement(BaseModel):
    """A unit was replaced at `time` (by default now), or `retired` with none in its place."""

    model_config = ConfigDict(extra="forbid")
    time: datetime | None = None
    retired: bool = False
    note: Note = ""


@router.get("/worklist")
def worklist(
    service: Served,
    simulated: Simulated,
    filters: Filters,
    offset: Offset = 0,
    limit: Limit = 100,
) -> dict[str, Any]:
    """The units that need something, most urgent first. `action=all` lists every unit."""
    page = service.history.worklist(simulated=simulated, offset=offset, limit=limit, **filters)
    return page.to_dict()


@router.get("/units/{number}")
def unit(service: Served, number: Id) -> dict[str, Any]:
    """A unit with its trend and its replacements."""
    history = service.history
    return found(history.unit(number)).to_dict() | {
        "points": [
            {
                "finding": point.finding_id,
                "time": point.time,
                "verdict": point.verdict,
                "severity": json_number(point.severity),
                "remaining": json_number(point.remaining),
            }
            for point in history.trend(number)
        ],
        "replacements": [
            {"time": one.time, "note": one.note, "retired": one.retired}
            for one in history.replacements(number)
        ],
    }


@router.post("/units/{number}/replacements")
def replace(service: Served, number: Id, replacement: Replacement) -> dict[str, Any]:
    """Record a replacement, which starts the unit's history afresh."""
    found(service.history.unit(number))
    return service.history.replace(number, **replacement.model_dump()).to_dict()


@router.get("/findings")
def findings(
    service: Served,
    simulated: Simulated,
    unit: Annotated[int | None, Query(ge=0, lt=2**63)] = None,
    verdict: Filter = "",
    offset: Offset = 0,
    limit: Limit = 100,
) -> list[dict[str, Any]]:
    """Findings, newest first."""
    if unit is not None:
        simulated = found(service.history.unit(unit)).simulated
    page = service.history.findings(
        unit_id=unit, verdict=verdict or None, simulated=simulated, offset=offset, limit=limit
    )
    return [stored.to_dict() for stored in page]


@router.get("/findings/{number}")
def finding(service: Served, number: Id) -> dict[str, Any]:
    """One finding, with its review."""
    return found(service.history.finding(number)).to_dict()


@router.get("/findings/{number}/evidence/{place}")
def evidence(service: Served, number: Id, place: Id) -> Response:
    """The item at `place`, from 0, in a finding's evidence: a plot as SVG, or a sound as MP3."""
    items = found(service.history.finding(number)).finding.evidence
    item = items[place] if place < len(items) else None
    if isinstance(item, Sound):
        return Response(as_mp3(item), media_type="audio/mpeg")
    plot = found(item if isinstance(item, Plot) else None)
    return Response(draw(plot), media_type="image/svg+xml")


@router.post("/findings/{number}/review")
def review(service: Served, number: Id, review: Review) -> dict[str, Any]:
    """Confirm or correct a finding."""
    found(service.history.finding(number))
    return service.history.review(number, review.label, review.note, fault=review.fault).to_dict()


@router.get("/export")
def export(service: Served, simulated: Simulated, asset: Filter = "") -> FileResponse:
    """The confirmed findings as a zip file: for each asset, a training manifest and its files."""
    return service.export(asset or None, simulated)


def _diagnose_for(asset: Asset) -> Callable[[Served, Request], Awaitable[list[dict[str, Any]]]]:
    async def diagnose(service: Served, request: Request) -> list[dict[str, Any]]:
        """Diagnose the files, store the findings, and return them in input order."""
        async with request.form(max_files=MAX_FILES) as form:
            stored = await service.uploads.diagnose(asset, form)
        return await run_in_threadpool(lambda: [one.to_dict() for one in stored])

    return diagnose


for _asset in map(load_asset, ASSETS):
    router.add_api_route(
        f"/{_asset.name}/diagnose",
        _diagnose_for(_asset),
        methods=["POST"],
        openapi_extra={"requestBody": request_body(_asset)},
    )
