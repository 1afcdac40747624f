"""How fast the web pages of a history of a million findings on 50,000 units answer.

It uses a temporary SQLite file of about 1.5 GB, or the empty database whose URL it is given.
"""

import sys
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import sqlalchemy as sa
from harness import best_time, print_machine, print_table, serving

from lineside import bearing
from lineside.fleet import History, store
from lineside.fleet.arrival import checksum_of, describe, judge_of
from lineside.fleet.schema import findings, units
from lineside.registry import load_asset
from lineside.workflow.gather import gather

ORIGINAL_UNITS, COPIES, FINDINGS_A_UNIT = 100, 500, 20


def fill(history: History, folder: Path):
    """Store 100 units as usual, and copy them in SQL. Returns a function that adds a finding."""
    asset, rng = load_asset("bearing"), np.random.default_rng(0)
    case = gather(asset, bearing.simulate(folder / "data", units=1, recordings=1), {})[-1]
    (real,) = bearing.diagnose(case.data, **{k: str(v) for k, v in case.options if v})
    arrival = describe(asset, case, judge_of(asset, None), checksum_of)

    def add(unit: int, days_ago: list[float], usual: float = 0.2, bulk: bool = False) -> None:
        found = [
            replace(
                real if bulk else real.without_bulk(),
                unit=f"W{unit:03}",
                site=f"site {unit % 20}",
                simulated=False,
                time=datetime.now(UTC) - timedelta(days=days),
                severity=(severity := float(np.clip(rng.normal(usual, 0.1), 0, 1))),
                verdict="fault" if severity >= 0.5 else "no_fault",
            )
            for days in days_ago
        ]
        own = replace(arrival, checksum=str(rng.random()))
        drafts = store.drafts(own, found)
        with history.database.writing() as connection:
            store.store(connection, own, drafts)

    for unit in range(ORIGINAL_UNITS):
        usual, silence = (0.6 if unit % 10 == 0 else 0.2), 30 * (unit % 25 == 1)
        add(unit, [silence + day for day in range(FINDINGS_A_UNIT)], usual)
    numbers = sa.select(sa.literal(1).label("n")).cte(recursive=True)
    copy = numbers.union_all(sa.select(numbers.c.n + 1).where(numbers.c.n < COPIES - 1))
    n, text = copy.c.n, sa.cast(copy.c.n, sa.Text)
    n_findings = ORIGINAL_UNITS * FINDINGS_A_UNIT
    with history.database.writing() as connection:
        if history.database.is_sqlite:
            connection.exec_driver_sql("PRAGMA cache_size = -600000")
        for table, changes, order in (
            (units, {"name": units.c.name + "-" + text}, (n, units.c.id)),
            # In order of time, so that a unit's rows lie far apart, as they would.
            (findings, {"unit_id": findings.c.unit_id + n * ORIGINAL_UNITS}, (findings.c.time,)),
        ):
            changes["key"] = sa.func.substr(table.c.key, 1, 24, type_=sa.Text) + "-" + text
            if table is units:
                changes["id"] = units.c.id + n * ORIGINAL_UNITS
            names = [c.name for c in table.c if c.name != "id" or table is units]
            columns = [changes.get(name, table.c[name]) for name in names]
            rows = sa.select(*columns).join_from(table, copy, sa.true()).order_by(*order)
            connection.execute(table.insert().from_select(names, rows))
        assert connection.scalar(sa.select(sa.func.count(findings.c.id))) == n_findings * COPIES
        if not history.database.is_sqlite:  # the server would soon do it by itself
            connection.exec_driver_sql("ANALYZE")
    history.close()
    return add


def main() -> None:
    print_machine()
    with ExitStack() as stack:
        scratch = stack.enter_context(TemporaryDirectory())
        url = sys.argv[1] if sys.argv[1:] else Path(scratch) / "history.db"
        history = stack.enter_context(History(url))
        if history.findings(limit=1):
            sys.exit("That database holds a history. Give an empty one.")
        add, ids = fill(history, Path(scratch)), count(7, 4999)

        client = stack.enter_context(serving("--history", url))

        def page(path: str):
            return lambda: client.get(path.format(next(ids) % 50_000)).raise_for_status()

        questions = {
            "Work list": page("/"),
            "Last page of all units": page("/?action=all&offset=49950"),
            "Search by name": page("/?action=all&name=042-4"),
            "A unit, its trend and its findings": page("/units/{}"),
            "Newest findings": page("/findings"),
            "Files set aside": page("/findings?show=set_aside"),
            "Storing one more, with plots and sound": lambda: add(3, [0], bulk=True),
        }
        rows = [[name, f"{1000 * best_time(ask, 5):.0f}"] for name, ask in questions.items()]
        print_table([history.database.engine.name, "ms"], rows)


if __name__ == "__main__":
    main()
