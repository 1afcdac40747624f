"""A small file of each kind of table and settings, with the public verb that reads it."""

import csv
import json
import re
import tomllib
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path, PurePosixPath
from unittest.mock import patch

import soundfile
import typer
from life_tables import fleet, until
from spellings import TABLE_AXES, TOML_AXES, Word, save_table, ways

from lineside import LinesideError, bearing, power_equipment, relay_life, track_circuit
from lineside.cli.fleet import watch
from lineside.fleet import History

START = datetime(2027, 1, 13, 15, 4, 5)
GEOMETRY = "21,23,180.5,9"
SOUND = PurePosixPath("new/tests/轴1.wav")  # With backslashes, it holds \n and \t.
SIX = [f"M{number}" for number in range(1, 7)]
KINDS = {}


def kind(name, axes=TABLE_AXES):
    """Register a function of a folder that gives a file's rows, and the verb to run on the file."""

    def register(function):
        KINDS[name] = axes, function
        return function

    return register


def table_in(path):
    def value(text):
        return json.loads(text) if re.fullmatch(r"-?\d+(\.\d+)?(e-?\d+)?", text) else text

    with path.open(encoding="utf-8-sig", newline="") as file:
        return [list(map(value, row)) for row in csv.reader(file)]


def toml_in(path):
    return [list(pair) for pair in tomllib.loads(path.read_text("utf-8")).items()]


def records(findings):
    refused = [(f.reason, str(f.advice)) for f in findings if f.verdict == "cannot_assess"]
    if refused:
        raise LinesideError(refused)
    return [f.to_dict() | {"source": Path(f.source).stem.lower()} for f in findings]


def bench(folder):
    manifest = bearing.simulate(
        folder, units=1, recordings=1, seconds=2, sample_rate=8000, snr_db=9
    )
    (folder / SOUND).parent.mkdir(parents=True)
    (folder / table_in(manifest)[1][0]).rename(folder / SOUND)


def train(folder):
    bearing.simulate(folder, scene="train", units=1, recordings=1, axles=2, sample_rate=8000)
    files = {"layout": folder / "layout.toml", "wheels": folder / "train1_1_wheels.csv"}
    return files, lambda **own: records(bearing.diagnose(folder / "train1_1.flac", **files | own))


def track(folder, **options):
    """The rows of one section's readings, and its section file."""
    manifest = track_circuit.simulate(folder, sections=1, **options)
    return table_in(folder / table_in(manifest)[1][0]), folder / "sim0-1.toml"


def timed_readings(folder):
    (_, *rows), section = track(folder, readings=3, states="F1,F3")
    return [[START + timedelta(minutes=i), "甲1G", *row[:6]] for i, row in enumerate(rows)], section


@kind("Manifest")
def manifest(folder):
    bench(folder)
    rows = [["file", "unit", "time", "speed_kmh", "wheel_diameter_m", "geometry"]]
    rows += [[SOUND, "轴 1", START, 99.5, 0.86, GEOMETRY]]
    rows += [[SOUND, "007", datetime(2027, 2, 1, 9), 100, 0.865, GEOMETRY]]
    return rows, lambda path: records(bearing.diagnose(path, jobs=1))


@kind("Track readings, a column a channel")
def wide(folder):
    rows, section = timed_readings(folder)
    header = ["time", "section", *SIX]
    return [header, *rows], lambda path: records(track_circuit.diagnose(path, section=section))


@kind("Track readings, a row a value")
def long(folder):
    readings, section = timed_readings(folder)
    rows = [["time", "section", "channel", "value", "value_unit"]]
    for time, name, *values in readings:
        pairs = zip(SIX, values, strict=True)
        rows += [[time, name, Word(m.lower()), round(1000.0 * v, 2), Word("mV")] for m, v in pairs]
    return rows, lambda path: records(track_circuit.diagnose(path, section=section))


@kind("Section sheet")
def sections(folder):
    _, section = track(folder, readings=1, states="F1,F3")
    names, values = zip(*toml_in(section), strict=True)
    rows = [["section", *names], ["甲1G", *values[:1], 700.5, *values[2:]], ["sim0-1", *values]]
    return rows, lambda path: records(track_circuit.diagnose(folder / "sim0-1.csv", sections=path))


@kind("Shunt-current curve")
def curve(folder):
    (header, *rows), section = track(folder, scene="curves", states="F13")
    rows = [row[:2] for row in (header, *rows[::3])]
    return rows, lambda path: records(track_circuit.diagnose(path, section=section))


@kind("Life table")
def life(folder):
    fleet(4)[::5].write_csv(folder / "training.csv")
    model = relay_life.train(folder / "training.csv", jobs=1)
    table = until(fleet(2, seed=1, name="继电器"), 0.8)[::8].drop("rul")
    rows = [[*table.columns, "date"]]
    for unit, cycle, *values in table.iter_rows():
        rows.append([unit, cycle, *(round(v, 3) for v in values), START + timedelta(days=cycle)])
    # Findings quote a column's name as it is spelt.
    return rows, lambda path: str(records(relay_life.diagnose(path, model=model))).lower()


@kind("List of lives")
def lives(folder):
    rows = [["unit", "life_cycles", "failed"]]
    rows += [[f"继电器{i}", 900.5 + 70 * i, Word("no" if i == 2 else "yes")] for i in range(5)]
    return rows, lambda path: relay_life.weibull(path, shape=3).to_dict()


@kind("Wheel list")
def wheels(folder):
    files, diagnose = train(folder)
    return table_in(files["wheels"]), lambda path: diagnose(wheels=path)


@kind("Consist")
def consist(folder):
    _, diagnose = train(folder)
    rows = [["axle", "unit", "wheel_diameter_m"], [2, "轴 2", 0.855], [1, "W1", 0.86]]
    return rows, lambda path: diagnose(consist=path)


@kind("Confirmed findings")
def confirmed(folder):
    small = {"units": 2, "recordings": 1, "inputs": "sound", "seconds": 0.5, "sample_rate": 16_000}
    header, *listed = table_in(power_equipment.simulate(folder / "old", **small))
    listed = [[f"old/{sound}", *rest] for sound, *rest in listed]
    with (folder / "old.csv").open("w", newline="") as file:
        csv.writer(file).writerows([header, *listed[:4]])
    model = power_equipment.train(folder / "old.csv", jobs=1)
    (folder / "visit" / SOUND).parent.mkdir(parents=True)
    soundfile.write(folder / "visit" / SOUND, *soundfile.read(folder / listed[3][0]))
    rows = [["source", "unit", "time", "verdict", "label", "severity"]]
    rows += [[SOUND, "变压器 1", START, "unknown", Word(listed[3][1]), 0.25]]
    rows += [[PurePosixPath("unseen.wav"), "T2", START, "no_fault", "", 0.1]]

    def update(path):
        sheet = path.replace(folder / "visit" / path.name)
        # What is read matters here, not the slow fit that follows.
        quick = {"revised": lambda old, *_: old, "augment": lambda _, case, seen: seen}
        with patch.multiple(type(model.learner), **quick):
            new = power_equipment.update(sheet, model=model, jobs=1)
        return new.training["labels"], new.training["updates"], sorted(new.seen)

    return rows, update


@kind("Settings", TOML_AXES)
def settings(folder):
    track(folder / "new", readings=1, states="F1")
    readings, _ = timed_readings(folder / "timed")
    plain = ways(TABLE_AXES, [], 0)[0]
    export = save_table(folder / "export", [["time", "section", *SIX], *readings], plain)
    (folder / "new/sim0-1.toml").rename(folder / "new/track.toml")
    rows = [["site", "北京 南"], ["section", PurePosixPath("new/track.toml")], ["sample_rate", 0.5]]
    rows += [["reference_until", START + timedelta(minutes=2)]]
    return rows, lambda path: records(track_circuit.diagnose(export, settings=path))


@kind("Section file", TOML_AXES)
def section_file(folder):
    (header, *rows), section = track(folder, readings=1, states="F1,F3")
    rows = [[*header[:5], "接收端"], *([*row[:5], 1000 * row[5]] for row in rows)]
    export = save_table(folder / "export", rows, ways(TABLE_AXES, [], 0)[0])
    rows = [["name", "甲1G"], *toml_in(section)]
    rows += [["[columns]"], ["M6", Word("接收端")], ["[units]"], ["M6", Word("mV")]]
    return rows, lambda path: records(track_circuit.diagnose(export, section=path))


@kind("Layout", TOML_AXES)
def layout(folder):
    files, diagnose = train(folder)
    return toml_in(files["layout"]), lambda path: diagnose(layout=path)


@kind("Folders to watch", TOML_AXES)
def watched(folder):
    bench(folder)
    rows = [["history", PurePosixPath("new/history.db")], ["settle_s", 0.0], ["poll_s", 0.01]]
    rows += [["[[folder]]"], ["path", SOUND.parent], ["asset", Word("bearing")], ["site", "北京"]]
    rows += [["rpm", 612.5], ["geometry", GEOMETRY]]

    def follow(path):
        database = folder / "new/history.db"
        database.write_bytes(empty)
        with suppress(typer.Exit):
            watch(path, once=True, jobs=1)
        with History(database) as history:
            found = [stored.finding for stored in history.findings(simulated=True)]
        return [record | {"time": None} for record in records(found)]

    History(folder / "empty.db").close()
    empty = (folder / "empty.db").read_bytes()
    return rows, follow
