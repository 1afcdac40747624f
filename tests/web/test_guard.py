import pytest

from lineside import UsageError
from lineside.web.guard import Guard

TOKEN = "a-long-enough-token"


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:8000", 200),
        ("[::1]:8000", 200),
        ("rebound.example", 400),
        ("127.0.0.1.rebound.example", 400),
        ("192.0.2.1", 400),
        ("[", 400),
    ],
)
def test_only_loopback_names_are_answered(client, host, status):
    assert client.get("/", headers={"Host": host}).status_code == status


@pytest.mark.parametrize("origin", ["http://other.example", "null", "http://127.0.0.1:1"])
def test_other_sites_pages_are_refused(client, origin):
    path = "/api/findings/1/review"
    assert client.post(path, json={}, headers={"Origin": origin}).status_code == 403
    own = str(client.base_url).rstrip("/")
    assert client.post(path, json={}, headers={"Origin": own}).status_code == 404


@pytest.mark.parametrize(
    "arguments", [("0.0.0.0",), ("",), ("::",), ("127.0.0.1", None, ["depot"]), ("::1", "short")]
)
def test_reach_beyond_this_machine_needs_a_good_token(arguments):
    with pytest.raises(UsageError, match="token"):
        Guard(*arguments)


def test_the_command_refuses_before_it_listens(command, tmp_path):
    ran = command("serve", "--history", tmp_path / "fleet.db", "--host", "0.0.0.0")
    assert (ran.status, list(tmp_path.iterdir())) == (2, [])
    assert "LINESIDE_TOKEN" in ran.err


def test_with_a_token_nothing_is_served_without_it(start):
    client = start(Guard("0.0.0.0", TOKEN, ["depot"]))  # it really listens on loopback alone
    for path in "/", "/api/worklist", "/openapi.json", "/api/export", "/sign-in/../api/worklist":
        assert client.get(path).status_code == 401
    assert client.get("/", headers={"Accept": "text/html"}).headers["location"] == "/sign-in"
    assert client.get("/", headers={"Authorization": "Bearer wrong"}).status_code == 401
    bearer = {"Authorization": f"Bearer {TOKEN}"}
    for host, status in ("depot:80", 200), ("192.0.2.1", 200), ("rebound.example", 400):
        assert client.get("/", headers=bearer | {"Host": host}).status_code == status

    assert client.post("/sign-in", data={"token": "错"}).status_code == 401
    cookie = client.post("/sign-in", data={"token": TOKEN}).headers["set-cookie"]
    assert TOKEN not in cookie
    assert "HttpOnly" in cookie
    assert client.get("/").status_code == 200
