"""Every asset through the server, and the server beside other writers."""

import subprocess
import sys

import pytest

from lineside.registry import ASSETS, load_asset
from lineside.workflow.demo import demo_model
from lineside.workflow.verbs import Verbs


@pytest.mark.parametrize("name", ASSETS)
def test_an_uploaded_folder_gets_the_findings_that_python_gives(client, name, tmp_path):
    asset = load_asset(name)
    demo, options = next(iter(asset.demo.items()))
    folder = Verbs(asset).simulate(tmp_path / "data", **options).parent
    paths = [path for path in folder.rglob("*") if path.is_file()]
    parts = [("files", (p.relative_to(folder).as_posix(), p.read_bytes())) for p in paths]
    if model := demo_model(asset, demo, tmp_path, jobs=1):
        model.save(tmp_path / "m")
        parts.append(("model", ("m", (tmp_path / "m").read_bytes())))

    served = client.post(f"/api/{name}/diagnose", files=parts).json()
    direct = Verbs(asset).diagnose(folder, model=model, jobs=1)
    assert [(f["source"], f["verdict"], f["summary"]) for f in served] == [
        (f.source, f.verdict, str(f.summary)) for f in direct
    ]
    worst = max(served, key=lambda finding: finding["severity"])
    page = client.get(f"/findings/{worst['id']}", params={"lang": "zh"}).text
    client.cookies.clear()
    assert "<svg" in page
    assert worst["advice"] not in page
    assert client.get("/api/worklist", params={"asset": name}).json()["total"] == 0


def test_two_writers_and_the_server_work_at_once(start, recording, tmp_path):
    client, bench = start(), {"rpm": "1800", "bearing": "6205"}
    files = [recording(f"w{seed}.wav", seed=seed, seconds=1) for seed in range(24)]
    command = [sys.executable, "-m", "lineside", "bearing", "diagnose", "--jobs", "1"]
    command += ["--history", tmp_path / "fleet.db", "--rpm", "1800", "--bearing", "6205"]
    writers = [
        subprocess.Popen([*command, "--unit", unit, *own], stdout=subprocess.DEVNULL)
        for unit, own in (("a", files[:12]), ("b", files[12:]))
    ]
    uploads = 0
    while any(writer.poll() is None for writer in writers):
        uploads += 1
        sent = {"files": ("w.wav", recording("w.wav", seed=100 + uploads, seconds=1).read_bytes())}
        fields = bench | {"unit": "c"}
        client.post("/api/bearing/diagnose", data=fields, files=sent).raise_for_status()
        client.get("/").raise_for_status()
    assert [writer.returncode for writer in writers] == [0, 0]
    units = client.get("/api/worklist").json()["units"]
    assert {unit["unit"]: unit["n_findings"] for unit in units} == {"a": 12, "b": 12, "c": uploads}


def test_a_photo_uploaded_with_its_sound_is_judged_once(client, tmp_path):
    Verbs(load_asset("power-equipment")).simulate(tmp_path / "data", units=1, recordings=1)
    parts = [("files", (p.name, p.read_bytes())) for p in (tmp_path / "data/discharge").iterdir()]
    assert len(parts) == 2
    assert len(client.post("/api/power-equipment/diagnose", files=parts).json()) == 1
