import subprocess
import sys

import soundfile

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
    assert "scipy.fft" in modules
    assert not modules & {"av", "matplotlib", "numba", "polars", "scipy.signal", "sklearn", "torch"}
