"""A 200-axle train against the time it takes to pass, and the array step against Acoular's."""

from pathlib import Path
from tempfile import TemporaryDirectory

import acoular
import numpy as np
from harness import best_time, print_machine, print_table
from trackside_passes import COMPACT, diagnose, simulate

from lineside.dsp.beamform import follow
from lineside.dsp.doppler import Trajectory, fly_past
from lineside.io.recordings import write_sound

RATE = 48_000


def whole_train():
    faults = {20: ("outer", -10), 77: ("inner", 0), 78: ("outer", -5), 150: ("wheel_flat", 5)}
    recording, pulses = simulate(COMPACT, 200, faults, 100, np.random.default_rng(0))
    passing_s = np.ptp(pulses[0])
    with TemporaryDirectory() as folder:
        path = Path(folder, "pass.wav")
        write_sound(path, recording)
        seconds = best_time(lambda: diagnose(COMPACT, path, pulses))
    row = [f"{passing_s:.1f} s", f"{seconds:.2f} s", f"{seconds / passing_s:.3f}"]
    header = ["200 axles pass in", "From file to findings", "Ratio (goal: 0.1)"]
    print_table(header, [row], name="trackside-train-speed")


def array_step(n_foci):
    """Both follow the same points for the same time. Acoular gains from taking many at once."""
    array, speed, n_samples = COMPACT.array(list(range(8))), 100 / 3.6, RATE // 2
    starts = -7 - 1.8 * np.arange(n_foci)
    time = np.arange(RATE) / RATE
    tone = np.sin(2 * np.pi * 2000 * time)
    source = Trajectory(0, starts[0], speed)
    signals = np.array(
        [fly_past(tone, RATE, source, distance_m=2, microphone_m=x) for x in array.positions_m]
    )

    def ours():
        return [
            follow(signals, RATE, array, Trajectory(0, x, speed), start_s=0, n_samples=n_samples)
            for x in starts
        ]

    def theirs():
        steer = acoular.SteeringVector(
            grid=acoular.ImportGrid(pos=np.array([starts, [2.0] * n_foci, [0.0] * n_foci])),
            mics=acoular.MicGeom(pos_total=np.array([array.positions_m, [0.0] * 8, [0.0] * 8])),
            env=acoular.Environment(c=array.sound_speed),
            ref=2.0,
        )
        beamformer = acoular.BeamformerTimeTraj(
            source=acoular.TimeSamples(data=signals.T.astype(float), sample_freq=RATE),
            steer=steer,
            trajectory=acoular.Trajectory(points={t: (speed * t, 0, 0) for t in range(4)}),
            precision=32,
        )
        blocks = beamformer.result(n_samples // 10)
        return np.concatenate([next(blocks)[:, 0].copy() for _ in range(10)])

    alike = np.corrcoef(ours()[0][1000:], theirs()[1000:])[0, 1]
    own, peer = best_time(ours), best_time(theirs, repeats=2)
    return [n_foci, f"{own * 1e3:.1f}", f"{peer * 1e3:.0f}", f"{peer / own:.0f}x", f"{alike:.3f}"]


if __name__ == "__main__":
    acoular.config.global_caching = "none"
    print_machine()
    whole_train()
    header = ["Axles followed", "lineside, ms", "Acoular, ms", "Ratio (goal: 2x)", "Correlation"]
    print_table(header, [array_step(n_foci) for n_foci in (1, 64)], name="trackside-array-speed")
