import http.client
import io
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
import soundfile

import lineside
from lineside.registry import ASSETS, load_asset
from lineside.web.uploads import MAX_FILES, MAX_UPLOAD_BYTES

BENCH = {"rpm": "1800", "bearing": "6205"}
NASTY = "<script>alert(1)</script>'; DROP TABLE units; --{0}%"


def send(client, *files, asset="bearing", **fields):
    parts = [("files", f if isinstance(f, tuple) else (f.name, f.read_bytes())) for f in files]
    return client.post(f"/api/{asset}/diagnose", data=BENCH | fields, files=parts)


def test_an_upload_gets_the_finding_that_python_gives(client, recording):
    path = recording("same.wav", seed=1)
    (served,) = send(client, path, unit="same").json()
    (direct,) = lineside.bearing.diagnose(path, unit="same", **BENCH)
    assert direct.label == "outer"
    assert all(served[key] == value for key, value in direct.to_dict().items() if key != "time")
    assert client.get(f"/api/findings/{served['id']}").json() == served
    assert [again["id"] for again in send(client, path, unit="same").json()] == [served["id"]]


def test_evidence_is_served_as_plots_and_sound(client, recording):
    (found,) = send(client, recording("heard.wav", seed=2)).json()
    kinds = [item["kind"] for item in found["evidence"]]

    def get(place):
        return client.get(f"/api/findings/{found['id']}/evidence/{place}")

    assert get(kinds.index("curves")).text.startswith("<svg")
    assert soundfile.info(io.BytesIO(get(kinds.index("sound")).content)).duration > 1
    assert get(kinds.index("measurement")).status_code == get(len(kinds)).status_code == 404


def test_a_bad_file_stops_nothing(client, recording):
    found = send(client, ("a.wav", b"not sound"), recording("b.wav", seed=3), ("c.docx", b"PK"))
    verdicts = {one["source"]: one["verdict"] for one in found.json()}
    assert verdicts == {"a.wav": "cannot_assess", "b.wav": "fault", "c.docx": "cannot_assess"}


def test_review_export_and_replacement(client, recording, tmp_path):
    (found,) = send(client, recording("kept.wav", seed=4), unit="kept").json()
    reviewed = client.post(f"/api/findings/{found['id']}/review", json={"label": "inner"})
    assert reviewed.json()["review"]["label"] == "inner"

    zipfile.ZipFile(io.BytesIO(client.get("/api/export").content)).extractall(tmp_path)
    assert "inner" in (tmp_path / "bearing/manifest.csv").read_text("utf-8")
    again = lineside.bearing.diagnose(tmp_path / "bearing/manifest.csv")
    assert [(one.unit, one.label) for one in again] == [("kept", "outer")]

    unit = f"/api/units/{found['unit_id']}"
    assert client.get(unit).json()["action"] == "act"
    assert client.post(f"{unit}/replacements", json={"note": "new"}).json()["action"] == "none"
    assert [one["note"] for one in client.get(unit).json()["replacements"]] == ["new"]
    assert [p["finding"] for p in client.get(unit).json()["points"]] == [found["id"]]


def test_names_and_notes_stay_text(client, recording):
    (found,) = send(client, recording("named.wav", seed=5), unit=NASTY, site=NASTY).json()
    listed = client.get("/api/worklist", params={"name": NASTY, "site": NASTY}).json()
    assert [unit["unit"] for unit in listed["units"]] == [NASTY]
    for page in "/", "/findings", f"/findings/{found['id']}", f"/units/{found['unit_id']}":
        text = client.get(page).text
        assert "&lt;script&gt;alert(1)" in text
        assert "<script" not in text


@pytest.mark.parametrize("name", ["../../up.wav", "/tmp/up.wav", "C:\\data\\up.wav", "..\\up.wav"])
def test_an_uploads_name_chooses_no_place(client, recording, name):
    (found,) = send(client, (name, recording("up.wav", seed=6).read_bytes())).json()
    assert (found["source"], found["verdict"]) == ("up.wav", "fault")


def test_an_upload_cannot_read_the_servers_files(client, recording):
    secret = recording("secret.wav", seed=7)
    climbing = "../" * 12 + secret.relative_to(secret.anchor).as_posix()
    manifest = f"file\n{secret}\n{climbing}\n{secret.with_name('absent.wav')}\n"
    found = send(client, ("manifest.csv", manifest.encode())).json()
    assert {one["reason"] for one in found} == {"not_found"}

    layout = secret.with_name("layout.toml")
    layout.write_text("password = 'hunter2'")
    mine = recording("mine.wav", seed=8)
    for option in "layout", "wheels", "model", "settings":
        answer = send(client, mine, **{option: str(layout)})
        assert answer.status_code == 400 or answer.json()[0]["verdict"] == "cannot_assess"
        assert "password" not in answer.text


def test_wrong_calls_are_explained(client, recording):
    path = recording("wrong.wav")
    for answer, status, words in [
        (send(client, path, rpm="fast"), 400, "--rpm cannot be 'fast'"),
        (send(client, path, time="whenever"), 400, "whenever"),
        (send(client, path, path), 400, "Two files are called wrong.wav"),
        (send(client), 400, "Attach at least one file"),
        (client.get("/api/worklist?action=panic"), 400, "panic"),
        (client.get("/api/worklist?asset=bearings"), 400, "bearings"),
        (client.get("/api/worklist?name=%00"), 422, "name"),
        (client.get("/api/units/987654"), 404, "no such"),
        (client.get(f"/api/findings/{10**30}"), 422, "number"),
        (client.post("/api/findings/987654/review", json={}), 404, "no such"),
    ]:
        assert answer.status_code == status
        assert words in answer.json()["detail"]


def test_uploads_past_the_limits_are_refused(client):
    many = send(client, *((f"{n}.wav", b"x") for n in range(MAX_FILES + 1)))
    assert many.status_code == 400
    assert str(MAX_FILES) in many.text

    connection = http.client.HTTPConnection(client.base_url.host, client.base_url.port, timeout=30)
    headers = {
        "Content-Length": str(MAX_UPLOAD_BYTES + 1),
        "Content-Type": "multipart/form-data; boundary=b",
    }
    connection.request("POST", "/api/bearing/diagnose", headers=headers)
    assert connection.getresponse().status == 413
    connection.close()


def test_pages_answer_during_a_diagnosis(client, recording):
    sound = recording("long.wav", seconds=30).read_bytes()
    with ThreadPoolExecutor(1) as pool:
        upload = pool.submit(send, client, *((f"{n}.wav", sound + bytes(n)) for n in range(20)))
        seen = set()
        while not upload.done():
            assert client.get("/").status_code == 200
            listed = client.get("/api/findings", params={"limit": 1000}).json()
            seen.add(sum(one["source"][0].isdigit() for one in listed))
    assert len(upload.result().json()) == 20
    assert 0 in seen


@pytest.mark.parametrize("asset", ASSETS)
def test_every_option_is_in_the_form_and_the_schema(client, asset):
    page = client.get("/upload", params={"asset": asset}).text
    body = client.get("/openapi.json").json()["paths"][f"/api/{asset}/diagnose"]["post"]
    schema = body["requestBody"]["content"]["multipart/form-data"]["schema"]
    for name in load_asset(asset).options.model_fields:
        assert f'name="{name}"' in page
        assert schema["properties"][name]["description"]
