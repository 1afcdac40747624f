"""The pages, rendered on the server, and the forms that they post."""

import heapq
from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Query, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response
from markupsafe import Markup

from lineside.errors import LinesideError, UsageError
from lineside.evidence import Sound
from lineside.message import Message
from lineside.registry import ASSETS, load_asset
from lineside.report.draw import Plot, draw
from lineside.report.page import render
from lineside.web.fields import fields_of
from lineside.web.guard import COOKIE, SIGN_IN
from lineside.web.service import (
    MAX_LABEL,
    MAX_NOTE,
    TEXT,
    Filter,
    Filters,
    Id,
    Offset,
    Served,
    Service,
    Simulated,
    found,
)
from lineside.web.uploads import MAX_FILES, MAX_UPLOAD_BYTES

router = APIRouter(include_in_schema=False)

PAGE_ROWS = 50
_MOST_RESULTS = 500
_MONTH_S = 30 * 86400
_PLAYER = Markup('<audio controls preload="none" src="/api/findings/{}/evidence/{}"></audio>')

Note = Annotated[str, Form(max_length=MAX_NOTE, pattern=TEXT)]


def page(request: Request, template: str, status: int = 200, **content: Any) -> HTMLResponse:
    """A page of this package's, under the common header."""
    shared = {"url": request.url, "assets": list(ASSETS), "page_rows": PAGE_ROWS}
    limits = {"max_label": MAX_LABEL, "max_note": MAX_NOTE}
    return HTMLResponse(render(template, __package__, **shared, **limits, **content), status)


@router.get("/")
def worklist(
    request: Request,
    service: Served,
    simulated: Simulated,
    filters: Filters,
    offset: Offset = 0,
) -> Response:
    listed = service.history.worklist(
        simulated=simulated, offset=offset, limit=PAGE_ROWS, **filters
    )
    sites = service.history.sites(simulated=simulated)
    content: dict[str, Any] = {
        "listed": listed,
        "sites": sites,
        "filters": filters,
        "offset": offset,
    }
    return page(request, "worklist.html", simulated=simulated, **content)


@router.get("/units/{number}")
def unit(request: Request, service: Served, number: Id, offset: Offset = 0) -> Response:
    history = service.history
    shown = found(history.unit(number))
    return page(
        request,
        "unit.html",
        unit=shown,
        trend=history.trend(number),
        replacements=history.replacements(number),
        rows=history.findings(
            unit_id=number, simulated=shown.simulated, offset=offset, limit=PAGE_ROWS + 1
        ),
        offset=offset,
    )


@router.post("/units/{number}/replacements")
def replace(
    service: Served,
    number: Id,
    time: Annotated[datetime | None, Form()] = None,
    note: Note = "",
    retired: Annotated[bool, Form()] = False,
) -> Response:
    found(service.history.unit(number))
    service.history.replace(number, time=time, note=note, retired=retired)
    return RedirectResponse(f"/units/{number}", 303)


@router.get("/findings")
def findings(
    request: Request,
    service: Served,
    simulated: Simulated,
    show: Literal["all", "unassigned", "set_aside", "reviewed"] = "all",
    offset: Offset = 0,
) -> Response:
    rows = service.history.findings(
        unassigned=show == "unassigned",
        verdict="cannot_assess" if show == "set_aside" else None,
        reviewed=show == "reviewed",
        simulated=simulated,
        offset=offset,
        limit=PAGE_ROWS + 1,
    )
    return page(request, "list.html", rows=rows, show=show, simulated=simulated, offset=offset)


@router.get("/findings/{number}")
def finding(request: Request, service: Served, number: Id) -> Response:
    stored = found(service.history.finding(number))
    media = [
        (item, _PLAYER.format(number, place) if isinstance(item, Sound) else draw(item))
        for place, item in enumerate(stored.finding.evidence)
        if isinstance(item, Plot | Sound)
    ]
    return page(request, "stored.html", stored=stored, media=media)


@router.post("/findings/{number}/review")
def review(
    service: Served,
    number: Id,
    outcome: Annotated[Literal["confirm", "fault", "no_fault"], Form()],
    label: Annotated[str, Form(max_length=MAX_LABEL, pattern=TEXT)] = "",
    note: Note = "",
) -> Response:
    found(service.history.finding(number))
    if outcome == "confirm":
        service.history.review(number, note=note)
    elif outcome == "no_fault":
        service.history.review(number, note=note, fault=False)
    elif label.strip():
        service.history.review(number, label, note, fault=True)
    else:
        raise UsageError(str(Message("Go back, and name the fault that was found.")))
    return RedirectResponse(f"/findings/{number}#review", 303)


@router.get("/upload")
def upload_form(request: Request, service: Served, asset: Filter = "") -> Response:
    return _upload_form(request, service, asset or next(iter(ASSETS)), {})


@router.post("/upload")
async def upload(request: Request, service: Served, asset: Annotated[str, Query()]) -> Response:
    async with request.form(max_files=MAX_FILES) as form:
        try:
            stored = await service.uploads.diagnose(load_asset(asset), form)
        except LinesideError as error:
            typed = {key: value for key, value in form.items() if isinstance(value, str)}
            return _upload_form(request, service, asset, typed, error)
    if len(stored) == 1:
        return RedirectResponse(f"/findings/{stored[0].id}", 303)
    rows = heapq.nsmallest(_MOST_RESULTS, stored, key=lambda one: one.finding.rank)
    return page(request, "results.html", rows=rows, total=len(stored))


@router.get(SIGN_IN)
def sign_in_form(request: Request) -> Response:
    return page(request, "sign_in.html", refused=False)


@router.post(SIGN_IN)
def sign_in(request: Request, service: Served, token: Annotated[str, Form()] = "") -> Response:
    if not service.guard.accepts(token):
        return page(request, "sign_in.html", 401, refused=True)
    response = RedirectResponse("/", 303)
    secure = request.url.scheme == "https"
    response.set_cookie(COOKIE, service.guard.key, _MONTH_S, httponly=True, secure=secure)
    return response


def _upload_form(
    request: Request,
    service: Service,
    asset: str,
    typed: dict[str, str],
    error: LinesideError | None = None,
) -> Response:
    return page(
        request,
        "upload.html",
        400 if error else 200,
        asset=asset,
        fields=fields_of(load_asset(asset)),
        models=list(service.uploads.models.get(asset, ())),
        typed=typed,
        error=error,
        most_files=MAX_FILES,
        most_mb=MAX_UPLOAD_BYTES >> 20,
    )
