"""Write the stored data that `test_stored.py` opens: `python tests/stored/make.py [NAME...]`.

A folder that exists is never written again, since it stands for what users already have. For a new
format or a new version of a method, add a recipe under a new name.
"""

import json
import lzma
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import lineside
from lineside.learn.model_file import read_model_file, write_model_file

HERE = Path(__file__).parent

BEARINGS = {"units": 2, "recordings": 1, "seconds": 1, "sample_rate": 16000}
RELAYS = {"units": 2, "recordings": 1, "operations": 2, "sample_rate": 16000}
LIVES = {"units": 20, "every": 10_000}
SECTIONS = {"sections": 1, "readings": 4, "states": "F1,F3,F8,F12"}
HUMS = {"units": 2, "recordings": 1, "inputs": "sound", "seconds": 1, "sample_rate": 8000}
PHOTOS, SEEN = HUMS | {"inputs": "both", "seconds": 0.5}, {"healthy", "discharge"}
SMALL_NETWORK = {"method": "paper", "method_settings": {"epochs": 30, "width": 8}}
SEARCH = {"population": 4, "generations": 1}

# The package, the simulator's options, the labels to train on, and the options of `train`.
MODELS = {
    "bearing-paper-1": (
        "bearing",
        BEARINGS,
        None,
        {"method": "paper", "method_settings": SEARCH | {"centres": 8}},
    ),
    "relay-sound-default-1": ("relay_sound", RELAYS, {"normal", "stuck_armature"}, {}),
    "relay-sound-healthy-1": ("relay_sound", RELAYS, {"normal"}, {}),
    "relay-sound-default-2": ("relay_sound", RELAYS, {"normal", "stuck_armature"}, {}),
    "relay-sound-healthy-2": ("relay_sound", RELAYS, {"normal"}, {}),
    "relay-sound-default-3": ("relay_sound", RELAYS, {"normal", "high_resistance"}, {}),
    "relay-life-default-1": ("relay_life", LIVES, None, {}),
    "relay-life-paper-1": (
        "relay_life",
        LIVES | {"units": 4},
        None,
        {"method": "paper", "method_settings": {"epochs": 2, "window": 6, "trees": 10}},
    ),
    "track-circuit-paper-1": (
        "track_circuit",
        SECTIONS,
        None,
        {"method": "paper", "method_settings": SEARCH | {"epochs": 20}},
    ),
    "power-equipment-default-1": ("power_equipment", HUMS, {"healthy", "discharge"}, {}),
    "power-equipment-default-2": ("power_equipment", HUMS, {"healthy", "discharge"}, {}),
    "power-equipment-default-3": ("power_equipment", HUMS, {"healthy", "discharge"}, {}),
    "power-equipment-healthy-1": ("power_equipment", HUMS | {"units": 4}, {"healthy"}, {}),
    "power-equipment-healthy-2": ("power_equipment", HUMS | {"units": 4}, {"healthy"}, {}),
    "power-equipment-healthy-3": ("power_equipment", HUMS | {"units": 4}, {"healthy"}, {}),
    "power-equipment-paper-1": (
        "power_equipment",
        HUMS,
        {"healthy", "discharge"},
        {"method": "paper", "method_settings": {"epochs": 2, "width": 8}},
    ),
    "power-equipment-paper-1-photos": ("power_equipment", PHOTOS, SEEN, SMALL_NETWORK),
    "power-equipment-paper-2": ("power_equipment", PHOTOS, SEEN, SMALL_NETWORK),
}


def keep_rows(manifest, wanted):
    """Cut a simulator's manifest down to the rows whose cells `wanted` accepts."""
    header, *rows = manifest.read_text("utf-8-sig").splitlines()
    rows = [row for number, row in enumerate(rows) if wanted(number, row.split(","))]
    manifest.write_text("\n".join([header, *rows, ""]), "utf-8")
    return {cell for row in rows for cell in row.split(",")}


def coarse(value):
    """The large matrices cut to two bits of mantissa, so that a model shrinks to a fifth."""
    if isinstance(value, dict):
        return {key: coarse(item) for key, item in value.items()}
    if isinstance(value, np.ndarray) and value.dtype == "f4" and value.size > 10_000:
        return ((value.view("u4") + 0x0010_0000) & 0xFFE0_0000).view("f4")
    return value


def load(folder, scratch):
    (scratch / "model").write_bytes(lzma.decompress((folder / "model.xz").read_bytes()))
    return lineside.load_model(scratch / "model")


def write_model(folder, scratch, package, simulated, labels, training):
    asset = getattr(lineside, package)
    data = asset.simulate(scratch / "training", **simulated)
    keep_rows(data, lambda _, cells: not labels or labels.intersection(cells))
    model = scratch / "model"
    asset.train(data, out=model, jobs=1, **training)
    write_model_file(model, coarse(read_model_file(model)))
    (folder / "model.xz").write_bytes(lzma.compress(model.read_bytes()))

    fewer = {"units": 2, "working_pct": 100} if package == "relay_life" else {}
    new = asset.simulate(scratch / "new", **simulated | fewer | {"seed": 1})
    for name in [*keep_rows(new, lambda number, _: number in (0, 2)), new.name]:
        if (new.parent / name).is_file():
            shutil.copy(new.parent / name, folder / Path(name).name)
    text = (folder / new.name).read_text("utf-8")
    rows = [[Path(c).name for c in row.split(",")] for row in text.splitlines()]
    (folder / new.name).write_text("".join(",".join(row) + "\n" for row in rows), "utf-8")
    findings = asset.diagnose(folder / new.name, model=model, jobs=1)
    return {"package": package, "findings": [finding.to_dict() for finding in findings]}


def write_history(folder, scratch):
    shutil.copytree(HERE, scratch / "stored", ignore=shutil.ignore_patterns("history-*"))
    with lineside.History(folder / "history.db") as history:
        for name in "relay-sound", "relay-life", "power-equipment":
            place = scratch / "stored" / f"{name}-default-1"
            history.diagnose(name, place / "manifest.csv", model=load(place, scratch), jobs=1)
        history.diagnose("bearing", scratch / "stored/bearing-paper-1/manifest.csv", jobs=1)
        readings = SECTIONS | {"readings": 1, "states": "F1,F8"}
        history.diagnose(
            "track-circuit", lineside.track_circuit.simulate(scratch / "t", **readings)
        )
        history.diagnose("bearing", scratch / "lost.wav", {"rpm": 600, "bearing": "6205"})
        first = history.finding(1)
        history.review(first.id, "触点", "Seen.", fault=True)
        history.replace(first.unit_id, note="New.")
        history.set_rules({"in_a_row": 3}, "bearing")
        held = contents(history)
    with closing(sqlite3.connect(folder / "history.db", isolation_level=None)) as database:
        database.execute("UPDATE inputs SET files = replace(files, ?, '')", [str(scratch)])
        database.execute("VACUUM")
    return held


def contents(history):
    """All that a history holds and that does not change with the date."""
    listed = [one for side in (True, False) for one in history.findings(simulated=side, limit=None)]
    units = sorted({one.unit_id for one in listed if one.unit_id})
    return {
        "findings": [history.finding(one.id).to_dict() for one in listed],
        "units": [[u.name, u.action == "act", u.n_findings] for u in map(history.unit, units)],
        "replacements": [one.note for unit in units for one in history.replacements(unit)],
        "in_a_row": history.rules("bearing").in_a_row,
    }


def main(names):
    for name in names or [*MODELS, "history-0001"]:
        if (HERE / name).exists():
            continue
        with TemporaryDirectory() as temporary:
            folder, scratch = Path(temporary) / name, Path(temporary) / "scratch"
            folder.mkdir()
            write = write_model if name in MODELS else write_history
            expected = write(folder, scratch, *MODELS.get(name, ()))
            (folder / "expected.json").write_text(json.dumps(expected) + "\n", "utf-8")
            shutil.copytree(folder, HERE / name)


if __name__ == "__main__":
    main(sys.argv[1:])
