"""Speed and memory of bench diagnosis, and the command line's start-up, on simulated signals."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
from bench_peer import textbook
from harness import best_time, print_machine, print_table

import lineside
from lineside.bearing.catalogue import look_up
from lineside.bearing.simulator import LABELS, SimulatedBearing

RATE, RPM, SECONDS = 48_000, 1500, 10
GEOMETRY = look_up("6205")
FLAGS = ["--rpm", str(RPM), "--bearing", "6205"]
PEAK_MEMORY = """
import atexit, re, sys
from lineside.cli import main
status = lambda: open("/proc/self/status").read()
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", status())[1], file=sys.stderr))
main()
"""


def python(*arguments: object) -> str:
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stderr


def signals(whine: bool) -> list[np.ndarray]:
    """One recording for each label. An inverter's whine makes the method take a second look."""
    rng = np.random.default_rng(5)
    time = np.arange(SECONDS * RATE) / RATE
    tones = whine * sum(np.sin(2 * np.pi * (8000 + 100 * k) * time + k * k) for k in range(12))
    return [
        SimulatedBearing.draw(label, GEOMETRY, RATE, -3, rng).record(RPM, SECONDS, RATE, rng)
        + 0.005 * tones
        for label in LABELS
    ]


def throughput(folder: Path, whine: bool) -> list[object]:
    paths = [folder / f"{label}.wav" for label in LABELS]
    for path, samples in zip(paths, signals(whine), strict=True):
        soundfile.write(path, samples, RATE)
    ours = best_time(lambda: lineside.bearing.diagnose(paths, rpm=RPM, geometry=GEOMETRY, jobs=1))
    peer = best_time(
        lambda: [textbook(*soundfile.read(path), GEOMETRY.orders, RPM, 0.05) for path in paths]
    )
    total = SECONDS * len(paths)
    name = "with an inverter's whine" if whine else "plain"
    return [name, f"{total / ours:.0f}", f"{total / peer:.0f}", f"{peer / ours:.1f}x"]


def main() -> None:
    print_machine()
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        rows = [throughput(folder, whine) for whine in (True, False)]
        print_table(["48 kHz files, one core", "seconds a second", "textbook", "ratio"], rows)

        scipy = best_time(lambda: python("-c", "import scipy.signal"), 5)
        rows = [["import scipy.signal", f"{scipy:.2f}", "1.00"]]
        diagnose = ["bearing", "diagnose", folder / "outer.wav", *FLAGS]
        for name, arguments in ("lineside --help", ["--help"]), ("one file's verdict", diagnose):
            took = best_time(lambda arguments=arguments: python("-m", "lineside", *arguments), 5)
            rows.append([name, f"{took:.2f}", f"{took / scipy:.2f}"])
        print_table(["From a cold start", "seconds", "ratio"], rows)

        if sys.platform == "linux":
            piece = signals(whine=False)[1]
            with soundfile.SoundFile(folder / "hour.wav", "w", RATE, 1) as hour:
                for _ in range(3600 // SECONDS):
                    hour.write(piece)
            peak = python("-c", PEAK_MEMORY, "bearing", "diagnose", folder / "hour.wav", *FLAGS)
            print(f"One hour at 48 kHz: {int(peak.split()[-1]) / 1024:.0f} MB at the peak.")


if __name__ == "__main__":
    main()
