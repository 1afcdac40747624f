from types import SimpleNamespace

import gauge
import pytest

from lineside.fleet import History, watch
from lineside.fleet.config import Folder, WatchSettings


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in").mkdir()
    return tmp_path / "in"


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, strftime=watch.time.strftime)
    clock.monotonic = lambda: clock.now
    monkeypatch.setattr(watch, "time", clock)
    return clock


@pytest.fixture
def follow(history, folder, clock):
    """Start a follower, and give a function that lets time pass and returns what was taken in."""

    def start(**options):
        followed = Folder(folder, gauge.ASSET, {"unit": "u"} | options)
        follower = watch.Follower(history, followed, WatchSettings(jobs=1))

        def after(*pauses_s):
            taken = 0
            for pause_s in pauses_s:
                clock.now += pause_s
                taken += follower.step()
            return taken

        return after

    return start


def severities(history):
    return sorted(stored.finding.severity for stored in history.findings())


def test_a_file_is_read_once_it_has_stopped_changing_and_then_never_again(history, folder, follow):
    after = follow()
    assert after(0, 9) == 0
    for text in "0", "0.", "0.6":
        (folder / "a.gauge").write_text(text)
        assert after(0, 4) == 0
    assert (after(2, 9), severities(history)) == (1, [0.6])
    assert follow()(0, 9) == 0
    assert (follow(gain=0.5)(0, 9), severities(history)) == (1, [0.3])


def test_a_writer_that_pauses_leaves_one_finding(history, folder, follow):
    after = follow()
    for text in "", "0.", "0.6":
        (folder / "a.gauge").write_text(text)
        assert after(0, 9) == 1
    assert severities(history) == [0.6]


def test_an_export_that_never_rests_is_read_to_its_last_whole_line(history, folder, follow):
    after, text = follow(), "reading\n0.1\n0."
    for more in "2\n0.", "3\n0.":
        (folder / "rows.csv").write_text(text := text + more)
        after(400)
    assert severities(history) == [0.1, 0.2, 0.3]
    (folder / "rows.csv").write_text(text + "4\n")
    after(0, 9)
    assert severities(history) == [0.1, 0.2, 0.3, 0.4]


def test_a_manifest_may_come_after_its_file(history, folder, follow):
    after = follow()
    (folder / "a.gauge").write_text("0.6")
    after(0, 9)
    (folder / "list.csv").write_text("file,unit\na.gauge,v\nlater.gauge,w\n")
    assert after(0, 9) == 1
    assert [stored.finding.unit for stored in history.findings()] == ["v"]


def test_bad_files_are_set_aside_and_stop_no_other(history, folder, follow):
    for name, text in zip("abcd", ["0.1", "bad", "usage", "0.2"], strict=True):
        (folder / f"{name}.gauge").write_text(text)
    assert follow()(0, 9, 9, 9) == 4
    aside = {s.finding.source: s.finding.reason for s in history.findings(verdict="cannot_assess")}
    assert aside == {"b.gauge": "unreadable", "c.gauge": "bad_option"}
    assert (len(history.findings()), len(list(folder.iterdir()))) == (4, 4)
    assert follow()(0, 9, 9, 9) == 1  # a restart may have brought what c lacked
    assert len(history.findings()) == 4


def test_a_folder_that_goes_away_is_tried_again(tmp_path, folder, clock, caplog):
    def sleep(seconds):
        clock.now += 20
        if clock.now == 40:
            folder.mkdir()
            (folder / "a.gauge").write_text("0.6")
        if clock.now > 80:
            raise KeyboardInterrupt

    clock.sleep = sleep
    folder.rmdir()
    with History(tmp_path / "h.db") as history:
        with pytest.raises(KeyboardInterrupt):
            watch.watch(history, [Folder(folder, gauge.ASSET, {})], WatchSettings())
        assert severities(history) == [0.6]
    assert caplog.text.count("cannot be reached") == 1


def test_the_command_reads_paths_relative_to_its_settings(command, tmp_path, folder):
    (folder / "u7_20200131.gauge").write_text("0.45")
    (tmp_path / "watch.toml").write_text(
        'history = "h.db"\nsettle_s = 0\n'
        '[[folder]]\npath = "in"\nasset = "gauge"\nname-pattern = "{unit}_{time}"\ngain = 2\n'
    )
    assert command("watch", tmp_path / "watch.toml", "--once").status == 0
    (unit,) = command("worklist", "--history", tmp_path / "h.db", "--json").json
    assert (unit["unit"], unit["action"], unit["last_time"][:7]) == ("u7", "act", "2020-01")


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("", "Add a [[folder]]"),
        ("[[folder", "watch.toml"),
        ('[[folder]]\npath = "in"', "needs a path and an asset"),
        ('[[folder]]\npath = "out"\nasset = "gauge"', "no folder out"),
        ('[[folder]]\npath = "in"\nasset = "gauge"\ngian = 2', "no option 'gian'"),
        ('[[folder]]\npath = "in"\nasset = "gauge"', "Give --history"),
        ('webhook = "hook"\n[[folder]]\npath = "in"\nasset = "gauge"', "http://"),
    ],
)
def test_wrong_settings_are_refused_at_the_start(command, tmp_path, folder, text, says):
    (tmp_path / "watch.toml").write_text(text)
    ran = command("watch", tmp_path / "watch.toml", "--once")
    assert (ran.status, says in ran.err) == (2, True)
