"""Diagnosing inputs into a history, each in a transaction of its own."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from lineside.asset import Asset, Case
from lineside.finding import Finding
from lineside.fleet import store
from lineside.fleet.arrival import checksum_of, describe, judge_of
from lineside.fleet.database import Database
from lineside.workflow.diagnose import diagnose_each
from lineside.workflow.gather import Rejected, case_of

if TYPE_CHECKING:
    from lineside.workflow.model import ModelOrPath


def ingest(
    database: Database,
    asset: Asset,
    gathered: Sequence[Case | Rejected],
    *,
    model: "ModelOrPath | None" = None,
    keep_files: bool = False,
    along: Callable[[sa.Connection, int], None] | None = None,
    **running: Any,
) -> Iterator[tuple[int, Finding]]:
    """Yield each finding with its id, once it is safely stored.

    Parameters
    ----------
    along
        Called with each input's transaction and position, to write more in the same step.
    **running
        ``jobs``, ``scheduler`` and ``progress``, as for `diagnose_each`.
    """
    if model is not None:
        from lineside.workflow.model import model_for

        model = model_for(asset, model)
    results = diagnose_each(asset, gathered, model=model, **running)
    judge, shared = judge_of(asset, model), lru_cache(64)(checksum_of)
    arrivals = [describe(asset, case_of(item), judge, shared) for item in gathered]
    copies = Counter((arrival.checksum, arrival.name_key) for arrival in arrivals)
    for position, (arrival, found) in enumerate(zip(arrivals, results, strict=True)):
        drafts = store.drafts(arrival, found)
        repeated = copies[arrival.checksum, arrival.name_key] > 1
        with database.writing() as connection:
            ids = store.store(connection, arrival, drafts, repeated=repeated)
            if keep_files:
                store.keep_files(connection, arrival.files)
            if along:
                along(connection, position)
        yield from zip(ids, found, strict=True)


def changed(item: Case | Rejected, **changes: Any) -> Case | Rejected:
    """The input with `changes` to its case."""
    case = replace(case_of(item), **changes)
    return item._replace(case=case) if isinstance(item, Rejected) else case
