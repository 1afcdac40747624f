import os

import joblib
import pytest

from lineside.workflow import batch


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 2)


def test_a_long_batch_moves_from_threads_to_processes(monkeypatch):
    monkeypatch.setattr(batch, "_SECONDS_WORTH_PROCESSES", 0)
    monkeypatch.setattr(batch, "_BUSY", float("inf"))
    items, places = zip(*batch.batch_map(lambda item: (item, os.getpid()), range(40)), strict=True)
    assert items == tuple(range(40))
    assert places[0] == os.getpid() != places[-1]


def test_results_do_not_pile_up_ahead_of_their_reader(monkeypatch):
    monkeypatch.setattr(batch, "_SECONDS_WORTH_PROCESSES", float("inf"))
    begun = []
    ahead = [len(begun) - read for read, _ in enumerate(batch.batch_map(begun.append, range(2000)))]
    assert len(ahead) == 2000
    assert max(ahead) <= 256
