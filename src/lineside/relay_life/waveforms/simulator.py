"""Simulated life tests, as a table of features or as waveforms with their true instants."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from lineside.errors import UsageError
from lineside.io.output import write_sheet
from lineside.recording import Recording
from lineside.relay_life.waveforms.options import ROLES, RelayLifeSimulateOptions
from lineside.relay_life.waveforms.synthesis import SECONDS, synthesise
from lineside.relay_life.waveforms.wear import Life, live

TABLE = "life.csv"
TRUTH = "truth.csv"
_MOST_UNITS_PER_SPACING = 5  # about a million rows
_MOST_SAMPLES = 2**29
_ENDINGS = {
    "erosion": "failed_to_make",
    "film": "failed_to_make",
    "welding": "failed_to_break",
    "spring": "failed_to_break",
}


def simulate(folder: Path, options: RelayLifeSimulateOptions) -> list[dict[str, object]]:
    """Write the scene's files, and return the manifest's rows."""
    if options.scene == "waveforms":
        return _write_waveforms(folder, options)
    table = life_table(options).drop("mode", *(() if options.rul else ("rul",)))
    table.with_columns(pl.col(pl.Float64).round_sig_figs(5), simulated=1).write_csv(folder / TABLE)
    return [{"file": TABLE}]


def life_table(options: RelayLifeSimulateOptions) -> pl.DataFrame:
    """A row for each recorded operation of each relay.

    The columns are ``unit``, ``cycle``, ``load_a``, the eight features and ``failed``, and the
    truth that no rig knows: ``rul`` and ``mode``.
    """
    if options.units > _MOST_UNITS_PER_SPACING * options.every:
        raise UsageError("That is over a million rows. Give fewer --units, or a larger --every.")
    return pl.concat(
        pl.DataFrame(
            {"unit": life.unit, "cycle": life.cycles, "load_a": life.operations.load_a}
            | life.operations.features()
            | {"failed": int(life.failed), "rul": life.last_cycle - life.cycles, "mode": life.mode}
        )
        for life in _lives(options)
    )


def record(
    life: Life, options: RelayLifeSimulateOptions
) -> tuple[Recording, list[dict[str, object]]]:
    """Evenly spaced operations up to the end of a record, end to end, and the truth of each.

    The last operation of a relay that failed does not make, or does not break.
    """
    n_rows = len(life.cycles)
    step = max(n_rows // options.operations, 1)
    rows = np.arange(n_rows - 1, -1, -step)[: options.operations][::-1]
    rng = np.random.default_rng([options.seed, *life.unit.encode()])
    parts, truth = [], []
    for index, row in enumerate(rows):
        one = life.operations.take(slice(row, row + 1))
        status = _ENDINGS[life.mode] if life.cycles[row] == life.last_cycle else "ok"
        samples, instants = synthesise(
            one, options.sample_rate, options.noise_pct / 100, rng, status
        )
        start = index * samples.shape[1] / options.sample_rate
        features = one.features() if status == "ok" else {}
        parts.append(samples)
        truth.append(
            {"unit": life.unit, "cycle": int(life.cycles[row]), "status": status}
            | {f"{name}_s": start + seconds for name, seconds in instants.items()}
            | {name: float(values[0]) for name, values in features.items()}
        )
    recording = Recording(
        np.hstack(parts), options.sample_rate, ROLES, "VAVA", life.unit, simulated=True
    )
    return recording, truth


def _lives(options: RelayLifeSimulateOptions) -> Iterator[Life]:
    return (live(number, options) for number in range(options.units))


def _write_waveforms(folder: Path, options: RelayLifeSimulateOptions) -> list[dict[str, object]]:
    from nptdms import ChannelObject, RootObject, TdmsWriter

    if options.units * options.operations * SECONDS * options.sample_rate > _MOST_SAMPLES:
        raise UsageError("That is over 8 GB of waveforms. Give fewer --units or --operations.")
    manifest: list[dict[str, object]] = []
    truths: list[dict[str, object]] = []
    for life in _lives(options):
        recording, truth = record(life, options)
        timing = {"wf_increment": 1 / options.sample_rate, "wf_xunit_string": "s"}
        with TdmsWriter(folder / f"{life.unit}.tdms") as writer:
            writer.write_segment([RootObject({"simulated": True})])
            for operation in np.split(recording.samples, len(truth), axis=1):
                signals = zip(ROLES, recording.units, operation, strict=True)
                writer.write_segment(
                    [
                        ChannelObject("relay", role, samples, timing | {"unit_string": unit})
                        for role, unit, samples in signals
                    ]
                )
        truths += truth
        manifest.append(
            {
                "file": f"{life.unit}.tdms",
                "unit": life.unit,
                "cycle": truth[0]["cycle"],
                "cycle_step": max(len(life.cycles) // options.operations, 1) * options.every,
                "load_a": life.operations.load_a[0],
                "failed": int(life.failed),
                "truth": TRUTH,
            }
        )
    write_sheet(folder / TRUTH, [row | {"simulated": 1} for row in truths])
    return manifest
