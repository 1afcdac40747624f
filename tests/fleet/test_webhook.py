import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from lineside.errors import LinesideError


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.events.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(self.server.status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def hook(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.events, server.status = [], 204
        server.url = f"http://127.0.0.1:{server.server_port}/hush"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_each_escalation_is_announced_once(history, record, hook):
    for reading in 0.1, 0.6, 0.6, 0.6, 0.9, 0.9:
        (stored,) = record("u", reading)
        history.announce(hook.url)
    history.replace(stored.unit_id)
    record("u", 0.9)
    record("gone", 0.1, 0.1, days_ago=30)
    assert [history.announce(hook.url) for _ in range(2)] == [2, 0]
    assert [event["action"] for event in hook.events] == ["watch", "inspect", "act", "act", "check"]
    assert len({event["event_id"] for event in hook.events}) == 5


@pytest.mark.parametrize("status", [302, 500])
def test_what_is_not_accepted_is_posted_again(history, record, hook, status):
    record("u", 0.9)
    hook.status = status
    with pytest.raises(LinesideError, match=f"status {status}") as caught:
        history.announce(hook.url)
    assert "hush" not in str(caught.value)
    hook.status = 200
    assert history.announce(hook.url) == 1
    assert hook.events[0] == hook.events[1]


def test_simulated_units_are_never_announced(history, hook, tmp_path):
    (tmp_path / "a.gauge").write_text("0.9")
    (tmp_path / "list.csv").write_text("file,unit,simulated\na.gauge,u,1\n")
    history.diagnose("gauge", tmp_path / "list.csv")
    assert (history.announce(hook.url), hook.events) == (0, [])
