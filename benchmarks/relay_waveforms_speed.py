"""Operations measured a second on one core: 0.1 s each, four channels, 200 kHz."""

import tempfile
from pathlib import Path

import numpy as np
from harness import best_time, print_machine, print_table

from lineside import Recording, relay_life
from lineside.relay_life.waveforms.options import RelayLifeSimulateOptions
from lineside.relay_life.waveforms.simulator import record
from lineside.relay_life.waveforms.wear import live

OPERATIONS = 400


def main() -> None:
    print_machine()
    settings = {"scene": "waveforms", "units": 1, "every": 200, "operations": OPERATIONS}
    options = RelayLifeSimulateOptions(**settings)
    whole, _ = record(live(0, options), options)
    parts = [
        Recording(samples.copy(), whole.sample_rate, whole.channels)
        for samples in np.split(whole.samples, OPERATIONS, axis=1)
    ]
    with tempfile.TemporaryDirectory() as folder:
        manifest = relay_life.simulate(Path(folder), **settings)
        rows = []
        for title, inputs in {
            "one recording in memory": whole,
            "a recording for each operation, in memory": parts,
            "one TDMS file": manifest,
        }.items():
            assert len(relay_life.features(inputs, jobs=1)) == OPERATIONS
            seconds = best_time(lambda inputs=inputs: relay_life.features(inputs, jobs=1))
            rows.append([title, f"{OPERATIONS / seconds:,.0f}"])
    print_table(["`relay_life.features` of", "Operations a second"], rows, name="waveforms-speed")


if __name__ == "__main__":
    main()
