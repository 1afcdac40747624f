"""The web application: its parts put together, and what becomes of errors."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from lineside import __version__
from lineside.errors import LinesideError, UsageError
from lineside.fleet import History
from lineside.message import Language, speaking
from lineside.web import api, pages
from lineside.web.guard import Guard
from lineside.web.service import Service
from lineside.web.uploads import MAX_UPLOAD_BYTES, Uploads

_LANGUAGE_COOKIE = "lineside_language"
_YEAR_S = 365 * 86400


def create_app(
    url: str | Path,
    guard: Guard | None = None,
    *,
    models: Sequence[Path] = (),
    demo: bool = False,
    jobs: int | None = None,
) -> FastAPI:
    """The pages and the HTTP API on the history at `url`."""
    guard = guard or Guard()
    uploads = Uploads(url, models, jobs)
    service = Service(History(url), uploads, guard, demo)

    @asynccontextmanager
    async def running(_: FastAPI) -> AsyncIterator[None]:
        uploads.start()
        with service.history:
            yield
        uploads.stop()

    # FastAPI's own documentation pages would fetch their scripts from another site.
    app = FastAPI(
        title="lineside", version=__version__, docs_url=None, redoc_url=None, lifespan=running
    )
    app.state.service = service
    app.include_router(api.router)
    app.include_router(pages.router)
    for kind in LinesideError, OSError, HTTPException, RequestValidationError:
        app.add_exception_handler(kind, _explain)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_UPLOAD_BYTES)
    app.middleware("http")(_in_the_readers_language)
    app.middleware("http")(guard)
    return app


async def _in_the_readers_language(
    request: Request, answer: Callable[[Request], Awaitable[Response]]
) -> Response:
    chosen = request.query_params.get("lang")
    wanted = (
        chosen or request.cookies.get(_LANGUAGE_COOKIE) or request.headers.get("accept-language")
    )
    language: Language = "zh" if (wanted or "").lower().startswith("zh") else "en"
    with speaking(language):
        response = await answer(request)
    if chosen:
        response.set_cookie(_LANGUAGE_COOKIE, language, _YEAR_S)
    return response


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, why = error.status_code, error.detail
    elif isinstance(error, RequestValidationError):
        status, why = 422, " ".join(f"{e['loc'][-1]}: {e['msg']}." for e in error.errors())
    elif isinstance(error, OSError):
        status, why = 503, f"The server could not use its disk: {error.strerror}."
    else:
        status, why = 400 if isinstance(error, UsageError) else 503, str(error)
    if request.scope["path"].startswith("/api/"):
        return JSONResponse({"detail": why}, status)
    return pages.page(request, "error.html", status, why=why)
