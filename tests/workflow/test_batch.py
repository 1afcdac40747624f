import os
import time
from pathlib import Path

import loky
import pytest

from lineside.workflow import batch, workers


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(loky, "cpu_count", lambda: 2)


@pytest.fixture
def eager(monkeypatch):
    monkeypatch.setattr(batch, "_worth_s", lambda waiting: 0)
    monkeypatch.setattr(batch, "_BUSY", float("inf"))


def slow_until(flag):
    """A task that is slow until another process has run it."""
    main = os.getpid()

    def task(item):
        if os.getpid() != main:
            flag.touch()
        time.sleep(0.001 if flag.exists() else 0.1)
        return item, os.getpid()

    return task


def test_a_long_batch_is_shared_with_a_process_and_keeps_its_order(eager, tmp_path):
    results = batch.batch_map(slow_until(tmp_path / "flag"), range(600))
    items, places = zip(*results, strict=True)
    assert items == tuple(range(600))
    joined = next(index for index, place in enumerate(places) if place != os.getpid())
    assert len(set(places[joined:])) == 2
    assert os.getpid() in places[joined:]


def test_processes_count_as_waiting_only_after_a_batch_that_ended():
    assert list(batch.batch_map(abs, [-1, -2], processes=True)) == [1, 2]
    assert (workers.are_waiting(2), workers.are_waiting(1)) == (True, False)
    results = batch.batch_map(time.sleep, [0, 3600, 3600], processes=True)
    next(results)
    results.close()
    assert not workers.are_waiting(2)


@pytest.mark.parametrize("processes", [False, True])
def test_a_failure_reaches_the_caller_and_the_next_batch_runs(eager, processes):
    with pytest.raises(ZeroDivisionError):
        list(batch.batch_map(lambda item: 1 / (item - 30), range(60), processes=processes))
    assert list(batch.batch_map(abs, range(-9, 0), processes=processes)) == list(range(9, 0, -1))


def test_an_abandoned_batch_does_not_wait_for_its_processes():
    results = batch.batch_map(time.sleep, [0, 3600, 3600], processes=True)
    assert next(results) is None
    results.close()
    assert os.getpid() not in batch.batch_map(lambda _: os.getpid(), range(2), processes=True)


def test_results_do_not_pile_up_ahead_of_their_reader(monkeypatch):
    monkeypatch.setattr(batch, "_worth_s", lambda waiting: float("inf"))
    begun = []
    ahead = [len(begun) - read for read, _ in enumerate(batch.batch_map(begun.append, range(2000)))]
    assert len(ahead) == 2000
    assert max(ahead) <= 128


def test_processes_that_stay_follow_a_change_of_folder(tmp_path, monkeypatch):
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / name / "file").write_text(name)
        monkeypatch.chdir(tmp_path / name)
        assert (
            list(batch.batch_map(Path.read_text, [Path("file")] * 2, processes=True)) == [name] * 2
        )
