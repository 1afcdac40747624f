"""No verb writes over its input, or leaves half a file when it is stopped."""

import errno
import os
import shlex
from pathlib import Path

import pytest
from formats import WRITERS
from kinds import GEOMETRY
from life_tables import fleet
from numpy import zeros

from lineside import power_equipment, relay_life, track_circuit
from lineside.fleet import History

FILES = {
    "a.wav": "",
    "a.jpg": "",
    "a.model": "",
    "wheels.csv": "sensor,time_s",
    "settings.toml": "site = 'A'",
    "list.csv": "file,wheels,rpm\na.wav,wheels.csv,0\n",
    "found.csv": "source,verdict,label\na.jpg,fault,rust\n",
}
# The input that each would write over is marked with @.
OVERWRITES = [
    "inspect list.csv --force --csv @list.csv",
    "inspect . --force --csv @list.csv",
    "inspect . --force --csv @a.wav",
    "bearing diagnose a.wav --csv @a.wav",
    "bearing diagnose . --report @list.csv",
    "bearing diagnose list.csv --csv @wheels.csv",
    "bearing diagnose binary.cfg --csv @binary.dat",
    "bearing diagnose binary.dat --csv @binary.cfg",
    "bearing diagnose a.wav --settings settings.toml --csv @settings.toml",
    "bearing diagnose a.wav --model a.model --report @a.model",
    "bearing diagnose a.wav --history @a.wav",
    "bearing diagnose a.wav --history sqlite:///~/h.db --csv @h.db",
    "bearing train list.csv --force --out @a.wav",
    "bearing train list.csv --force --out new --report @list.csv",
    "bearing evaluate list.csv --predictions @list.csv",
    "relay-sound train . --force --method paper --set weights=a.model --out @a.model",
    "relay-life features a.wav --csv @a.wav",
    "relay-life features list.csv --report @list.csv",
    "relay-life weibull life.csv --csv @life.csv",
    "track-circuit diagnose life.csv --reference wheels.csv --csv @wheels.csv",
    "track-circuit simulate . --force --sections 1 --readings 1 --section @sim0-1.toml",
    "power-equipment diagnose . --csv @a.wav",
    "power-equipment stream . --model a.model --csv @a.model",
    "power-equipment update . --model a.model --force --out @a.model",
    "power-equipment update found.csv --model power.model --out new --csv @found.csv",
    "power-equipment update found.csv --model power.model --force --out @a.jpg",
    "export life.model --force --out @life.model",
    "worklist --history h.db --csv @h.db",
    "worklist --history ~/h.db --csv @h.db",
]
WRITES = [
    "inspect binary.cfg --force --csv old",
    f"bearing diagnose binary.cfg --rpm 600 --geometry {GEOMETRY} --csv old",
    f"bearing diagnose binary.cfg --rpm 600 --geometry {GEOMETRY} --report old",
    "track-circuit simulate . --force --seed 1 --sections 1 --readings 1",
    "relay-life train life.csv --force --out old --jobs 1",
    "relay-life evaluate life.csv --predictions old --jobs 1",
    "relay-life features binary.cfg --csv old",
    "relay-life weibull life.csv --shape 2 --csv old",
    "worklist --history h.db --csv old",
]


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outputs")
    for name, text in (FILES | {"old": "an earlier result"}).items():
        (folder / name).write_text(text)
    WRITERS["binary.cfg"](folder / "binary.cfg", zeros((2, 99)))
    fleet(4)[::9].write_csv(folder / "life.csv")
    relay_life.train(folder / "life.csv", out=folder / "life.model", jobs=1)
    track_circuit.simulate(folder, sections=1, readings=1, states="F1")
    small = {"units": 1, "recordings": 1, "inputs": "sound", "seconds": 0.5}
    sounds = power_equipment.simulate(tmp_path_factory.mktemp("sounds"), **small)
    power_equipment.train(sounds, out=folder / "power.model", jobs=1)
    History(folder / "h.db").close()
    return folder


@pytest.fixture
def run(prepared, command, monkeypatch):
    """Run a command line, which must leave the folder as it was."""

    def contents():
        return {path.name: path.is_dir() or path.read_bytes() for path in Path().iterdir()}

    def run(line):
        for name in ("HOME", "USERPROFILE") if "~" in line else ():
            monkeypatch.setenv(name, str(prepared))
        before = contents()
        ran = command(*shlex.split(line))
        assert contents() == before
        return ran

    monkeypatch.chdir(prepared)
    return run


@pytest.mark.parametrize("line", OVERWRITES)
def test_no_output_overwrites_an_input(run, line):
    ran = run(line.replace("@", ""))
    assert ran.status == 2
    assert f"{line.partition('@')[2]} is one of the inputs" in ran.err or "same name" in ran.err


@pytest.mark.parametrize("line", WRITES)
@pytest.mark.parametrize(
    ("stop", "status"), [(KeyboardInterrupt(), 130), (OSError(errno.ENOSPC, "No space"), 3)]
)
def test_ctrl_c_or_a_full_disk_leaves_the_old_output(run, monkeypatch, line, stop, status):
    def fail(_):
        raise stop

    monkeypatch.setattr(os, "fsync", fail)
    ran = run(line)
    assert ran.status == status
    assert status == 130 or "could not be written: No space" in ran.err
