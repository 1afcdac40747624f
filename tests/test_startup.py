import subprocess
import sys
from pathlib import Path

import pytest
import soundfile
from stored.make import load

import lineside

SLOW_TO_LOAD = {"matplotlib", "numba", "scipy", "sklearn", "torch", "xgboost"}
LIST_MODULES = """
import atexit, sys
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
from lineside.cli import main
main()
"""


def imported_by(*arguments):
    command = [sys.executable, "-c", LIST_MODULES, *map(str, arguments)]
    return set(subprocess.run(command, check=True, capture_output=True, text=True).stderr.split())


def test_help_imports_no_asset():
    modules = imported_by("--help")
    assert "typer" in modules
    assert not modules & {"lineside.bearing", "numpy", "pydantic"}


def test_an_assets_help_imports_nothing_heavy():
    assert not imported_by("bearing", "diagnose", "--help") & {"numpy", "scipy"}


def test_a_diagnosis_imports_only_what_it_runs(tmp_path, impacts):
    soundfile.write(tmp_path / "a.wav", impacts(107.5), 24000)
    modules = imported_by("bearing", "diagnose", tmp_path, "--rpm", 1800, "--bearing", 6205)
    assert "numpy.fft" in modules
    assert not modules & {"av", "polars", *SLOW_TO_LOAD}


@pytest.mark.parametrize(
    "name", ["relay-sound-default-3", "relay-life-default-1", "power-equipment-default-3"]
)
def test_a_trained_default_needs_no_slow_library(tmp_path, name):
    folder = Path(__file__).parent / "stored" / name
    model = load(folder, tmp_path)
    model.save(path := tmp_path / "saved.safetensors")
    modules = imported_by(model.asset, "diagnose", folder / "manifest.csv", "--model", path)
    assert not modules & SLOW_TO_LOAD


@pytest.mark.parametrize(
    ("asset", "verb", "options"),
    [
        ("bearing", "diagnose", {"scene": "train", "axles": 4, "units": 1, "recordings": 1}),
        ("track-circuit", "diagnose", {"sections": 1, "readings": 1}),
        ("relay-life", "features", {"scene": "waveforms", "units": 1, "operations": 2}),
        ("relay-life", "weibull", {"units": 5}),
    ],
)
def test_nor_does_one_without_a_model(tmp_path, asset, verb, options):
    manifest = getattr(lineside, asset.replace("-", "_")).simulate(tmp_path, **options)
    assert not imported_by(asset, verb, manifest) & SLOW_TO_LOAD
