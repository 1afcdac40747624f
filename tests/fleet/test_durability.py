"""Kills, a full disk, and several writers."""

import random
import time

import follower
import pytest
import sqlalchemy as sa

from lineside.errors import LinesideError
from lineside.fleet import History, schema


def add_files(folder, numbers):
    folder.mkdir(exist_ok=True)
    for number in numbers:
        (folder / f"u{number % 5}_{number}.gauge").write_text(f"{number % 7 / 10} {number}")


def assert_holds_exactly(history, n_files):
    found = history.findings(limit=None)
    expected = [f"u{number % 5}_{number}.gauge" for number in range(n_files)]
    assert sorted(stored.finding.source for stored in found) == sorted(expected)
    assert sum(unit.n_findings for unit in history.worklist(action="all").units) == n_files
    with history.database.reading() as connection:
        shown = set(connection.scalars(sa.select(schema.findings.c.evidence)))
        assert shown == set(connection.scalars(sa.select(schema.blobs.c.checksum)))
        if history.database.is_sqlite:
            assert connection.scalar(sa.text("PRAGMA integrity_check")) == "ok"


def test_fifty_kills_lose_nothing_and_double_nothing(url, tmp_path):
    rng, n_files, n_kills = random.Random(0), 0, 0
    while n_kills < 55:
        add_files(tmp_path / "in", range(n_files, n_files := n_files + 3))
        process, news = follower.start(url, tmp_path / "in")
        # Five kills fall while the tables are made, and fifty after an input's commit has begun.
        for _ in range(1 if n_kills < 5 else 2):
            news.recv_bytes()
        time.sleep(rng.uniform(0, 0.1 if n_kills < 5 else 0.01))
        process.kill()
        process.join()
        news.close()
        n_kills += process.exitcode != 0
    process, news = follower.start(url, tmp_path / "in")
    process.join()
    news.close()
    assert process.exitcode == 0
    with History(url) as history:
        assert_holds_exactly(history, n_files)


def test_two_writers_and_a_reader_work_at_once_from_the_start(url, tmp_path):
    add_files(tmp_path / "a", range(30))
    add_files(tmp_path / "b", range(10, 40))
    writers = [follower.start(url, tmp_path / name) for name in "ab"]
    with History(url) as history:
        while any(process.is_alive() for process, _ in writers):
            listed = history.worklist(action="all")
            assert len(listed.units) == listed.total
            time.sleep(0.02)
        assert [process.exitcode for process, _ in writers] == [0, 0]
        assert_holds_exactly(history, 40)
    for _, news in writers:
        news.close()


def test_a_full_disk_gives_a_clear_error_and_an_intact_history(url, tmp_path):
    add_files(tmp_path / "in", range(4))
    with History(url) as history:
        history.diagnose("gauge", tmp_path / "in", name_pattern="{unit}_{}", jobs=1)
        with history.database.writing() as connection:
            if history.database.is_sqlite:
                connection.exec_driver_sql("PRAGMA max_page_count = 1")  # no more than it has
            else:  # the server's own error, after the finding's row is written
                connection.exec_driver_sql(
                    "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql "
                    "AS 'BEGIN RAISE disk_full; END'; "
                    "CREATE TRIGGER no_room AFTER UPDATE ON units EXECUTE FUNCTION no_room()"
                )
        add_files(tmp_path / "in", range(8))
        with pytest.raises(LinesideError, match=r"disk is full.*free some space"):
            history.diagnose("gauge", tmp_path / "in", name_pattern="{unit}_{}", jobs=1)
    with History(url) as history:
        if not history.database.is_sqlite:
            with history.database.writing() as connection:
                connection.exec_driver_sql("DROP FUNCTION no_room CASCADE")
        assert_holds_exactly(history, 4)
        history.diagnose("gauge", tmp_path / "in", name_pattern="{unit}_{}", jobs=1)
        assert_holds_exactly(history, 8)
