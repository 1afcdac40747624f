"""Opening a history's database, and transactions whose failures users can act on."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa

from lineside.errors import LinesideError, UsageError
from lineside.fleet.schema import REVISION, VERSION_TABLE

Value = TypeVar("Value")

_PATIENCE_S = 300
_WRITERS_LOCK = int.from_bytes(b"lineside")
_MOST_PARAMETERS = 900
# Alembic keeps its context in a module's variables.
_ONE_MIGRATION = threading.Lock()


class Database:
    """SQLite or PostgreSQL, with today's tables. Writers take turns; readers never wait."""

    def __init__(self, location: str | os.PathLike[str], *, create: bool) -> None:
        url = _url(os.fspath(location))
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.name = Path(url.database or "PostgreSQL").name
        if self.is_sqlite:
            path = Path(url.database or "")
            if path.is_dir():
                raise UsageError(f"{self.name} is a folder. Name a file, such as history.db.")
            if not create and not path.exists():
                raise self._absent()
            path.parent.mkdir(parents=True, exist_ok=True)
            self.engine = sa.create_engine(url, connect_args={"timeout": _PATIENCE_S})
            sa.event.listen(self.engine, "connect", _prepare_sqlite)
        else:
            waits = {"connect_timeout": url.query.get("connect_timeout", 10)}
            self.engine = sa.create_engine(url, pool_pre_ping=True, connect_args=waits)
        # Writers queue here, so that those who wait hold none of the readers' connections.
        self._turn = threading.Lock()
        try:
            self._migrate(create)
        except BaseException:
            self.engine.dispose()
            raise

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """A connection that sees one state of the history throughout."""
        with self._explained(), self.engine.connect() as connection:
            snapshot = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
            connection.exec_driver_sql("BEGIN" if self.is_sqlite else snapshot)
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """A transaction that is kept whole or not at all, while no other writer works."""
        with self._turn, self._explained(), self.engine.begin() as connection:
            lock = f"SELECT pg_advisory_xact_lock({_WRITERS_LOCK})"
            connection.exec_driver_sql("BEGIN IMMEDIATE" if self.is_sqlite else lock)
            yield connection

    def _migrate(self, create: bool) -> None:
        with self.reading() as connection:
            tables = sa.inspect(connection).get_table_names()
            ask = sa.text(f"SELECT version_num FROM {VERSION_TABLE}")
            revision = connection.scalar(ask) if VERSION_TABLE in tables else None
        if revision == REVISION:
            return
        if revision is None and tables and self.is_sqlite:
            raise UsageError(f"{self.name} is another program's database. Name a new file.")
        if revision is None and not create:
            raise self._absent()
        from lineside.fleet import migrations

        if revision and revision not in migrations.revisions():
            raise UsageError(f"{self.name} was written by a newer lineside. Upgrade lineside.")
        if self.is_sqlite:
            with self._explained(), self.engine.connect() as connection:
                _use_log(connection)
        with _ONE_MIGRATION, self.writing() as connection:
            migrations.upgrade(connection)

    def _absent(self) -> UsageError:
        return UsageError(
            f"There is no history in {self.name}. Check the name, or start one with "
            "`lineside ASSET diagnose INPUT --history URL`."
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sa.exc.DBAPIError as error:
            code = getattr(error.orig, "sqlite_errorname", getattr(error.orig, "sqlstate", ""))
            cause = str(error.orig).partition("\n")[0].rstrip(".")
            if code == "SQLITE_NOTADB":
                raise UsageError(f"{self.name} is not a history. Name another file.") from None
            if code in ("SQLITE_FULL", "53100") or str(code).startswith("SQLITE_IOERR"):
                remedy = "Its disk is full or failing: free some space, then run this again."
            elif code == "SQLITE_BUSY":
                remedy = "Another program holds it: close that, then run this again."
            else:
                remedy = "Check that it is there, and that you may read and write it."
            raise LinesideError(
                f"The history {self.name} could not be used ({cause}). {remedy} "
                "What was stored before is kept."
            ) from None


def where_in(
    connection: sa.Connection, query: sa.Select[Any], column: Any, values: Sequence[Value]
) -> Iterator[Any]:
    """The rows of `query` whose `column` is among any number of `values`."""
    for start in range(0, len(values), _MOST_PARAMETERS):
        some = values[start : start + _MOST_PARAMETERS]
        yield from connection.execute(query.where(column.in_(some))).all()


def insert_rows(connection: sa.Connection, table: sa.Table, rows: Sequence[dict[str, Any]]) -> None:
    """Insert any number of rows, none included."""
    if rows:
        connection.execute(table.insert(), rows)


def update_rows(
    connection: sa.Connection, table: sa.Table, rows: dict[int, dict[str, Any]]
) -> None:
    """Set the same columns in each of the rows with these ids."""
    if rows:
        change = table.update().where(table.c.id == sa.bindparam("row"))
        connection.execute(change, [{"row": row, **values} for row, values in rows.items()])


def _url(location: str) -> sa.URL:
    wrong = UsageError(
        "--history must be a file's path, or postgresql://user:password@host/database."
    )
    try:
        url = (
            sa.make_url(location)
            if "://" in location
            else sa.URL.create("sqlite", database=location)
        )
    except (sa.exc.ArgumentError, ValueError):
        raise wrong from None
    if url.get_backend_name() in ("postgres", "postgresql") and "@" not in (url.host or ""):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise wrong
    return sa.URL.create("sqlite", database=str(Path(url.database or "").expanduser().absolute()))


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # transactions are begun here, not by the driver
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA foreign_keys = ON")
    # SQLite's own knows only A to Z, so a search for "ü" would miss an "Ü" that PostgreSQL finds.
    connection.create_function("lower", 1, lambda text: text and text.lower(), deterministic=True)


def _use_log(connection: sa.Connection) -> None:
    """Turn on write-ahead logging, the one step at which SQLite does not wait for others."""
    deadline = time.monotonic() + _PATIENCE_S
    while True:
        try:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL").all()
            return
        except sa.exc.OperationalError as error:
            busy = getattr(error.orig, "sqlite_errorname", "") == "SQLITE_BUSY"
            if not busy or time.monotonic() > deadline:
                raise
            time.sleep(0.05)
