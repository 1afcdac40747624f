import os
import secrets
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa

from lineside.fleet import History
from lineside.registry import ASSETS, Listing


@pytest.fixture(autouse=True)
def gauge_asset(monkeypatch):
    monkeypatch.setitem(ASSETS, "gauge", Listing("gauge:ASSET", "Toy gauges."))


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    """Where a test may start a history."""
    if request.param == "sqlite":
        yield str(tmp_path / "db" / "history.db")
        return
    if not os.environ.get("LINESIDE_POSTGRES"):
        pytest.skip("LINESIDE_POSTGRES does not name a PostgreSQL server")
    server = sa.make_url(os.environ["LINESIDE_POSTGRES"]).set(drivername="postgresql+psycopg")
    schema = f"lineside_{secrets.token_hex(6)}"
    engine = sa.create_engine(server, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE SCHEMA {schema}")
        own = server.update_query_dict({"options": f"-csearch_path={schema}"})
        yield own.set(drivername="postgresql").render_as_string(hide_password=False)
        connection.exec_driver_sql(f"DROP SCHEMA {schema} CASCADE")


@pytest.fixture
def history(url):
    with History(url) as opened:
        yield opened


@pytest.fixture
def record(history, tmp_path):
    """Store a unit's readings, one a day up to `days_ago`, each from a file of its own."""

    def store(unit, *readings, days_ago=0, **options):
        stored = []
        for back, reading in zip(reversed(range(len(readings))), readings, strict=True):
            path = tmp_path / f"{secrets.token_hex(4)}.gauge"
            path.write_text(f"{reading} {path.stem}")
            time = datetime.now(UTC) - timedelta(days=days_ago + back)
            stored += history.diagnose("gauge", path, {"unit": unit, **options}, time=time)
        return stored

    return store
