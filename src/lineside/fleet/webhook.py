"""Telling another system when a unit's action rises."""

import json
import urllib.error
import urllib.request
from datetime import UTC, datetime
from http.client import HTTPException
from urllib.parse import urlsplit

import sqlalchemy as sa

from lineside.errors import LinesideError, UsageError
from lineside.fleet.database import Database
from lineside.fleet.queries import units_with
from lineside.fleet.ranking import level_at
from lineside.fleet.rules import LEVELS
from lineside.fleet.schema import units

_TIMEOUT_S = 10


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirected POST would arrive without its body, and still count as delivered."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


def check_webhook(url: str) -> None:
    """Refuse an address that nothing can be posted to."""
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or parts.username:
        raise UsageError("A webhook is an http:// or https:// address, without a user's name.")


def announce(database: Database, url: str) -> int:
    """Post the escalations that are due, most urgent first, and return how many.

    One is marked only after it was accepted, so a crash can repeat it but never lose it.
    """
    check_webhook(url)
    now = datetime.now(UTC)
    level = level_at(now)
    due = sa.select(units.c.id).where(~units.c.simulated, level > units.c.announced_level)
    with database.reading() as connection:
        ids = connection.scalars(due.order_by(level.desc(), units.c.score.desc(), units.c.id)).all()
    n_sent = 0
    for unit_id in ids:
        with database.reading() as connection:
            number = connection.scalar(
                due.with_only_columns(units.c.n_announced).filter_by(id=unit_id)
            )
            (unit,) = units_with(connection, [unit_id], now)
        if number is None:  # another process was quicker
            continue
        event = f"{unit.id}-{number + 1}-{unit.action}"
        _post(url, {"event": "escalation", "event_id": event} | unit.to_dict())
        told = sa.case((level < LEVELS[unit.action], level), else_=LEVELS[unit.action])
        with database.writing() as connection:
            mark = units.update().filter_by(id=unit_id)
            connection.execute(mark.values(announced_level=told, n_announced=number + 1))
        n_sent += 1
    return n_sent


def _post(url: str, event: dict[str, object]) -> None:
    headers = {"Content-Type": "application/json", "User-Agent": "lineside"}
    request = urllib.request.Request(url, json.dumps(event).encode(), headers)
    try:
        urllib.request.build_opener(_NoRedirects).open(request, timeout=_TIMEOUT_S).close()
    except (OSError, HTTPException, ValueError) as error:
        # The address is left out, for it often holds a secret.
        cause = error.reason if isinstance(error, urllib.error.URLError) else type(error).__name__
        if isinstance(error, urllib.error.HTTPError):
            cause = f"status {error.code}"
            error.close()
        raise LinesideError(
            f"The webhook did not accept an escalation ({cause}). It will be posted next time."
        ) from None
