"""The circuit model against ngspice, the adjustment tables and the paper's field voltages."""

import csv

import numpy as np
from harness import data_folder, print_table
from track_circuit_peer import PROBES, ngspice

from lineside.track_circuit.channels import SIX
from lineside.track_circuit.circuit import solve
from lineside.track_circuit.installed import Condition, Installed, random_section
from lineside.track_circuit.parts import nominal_parts
from lineside.track_circuit.section import LEVELS_V, NOMINAL_CARRIERS_HZ, Section
from lineside.track_circuit.states import STATES

TABLE_COLUMNS = {"M3": "tx_rail", "M4": "rx_rail", "M6": "rail_in"}
FIELD_V = {"M1": 104, "M2": 34.65, "M3": 3.12, "M4": 2.61, "M5": 20.51, "M6": 2.24}
DRY_OHM_KM = 1e4


def spice_errors(carrier_hz, labels=STATES):
    """The worst relative error over the probes, for each state on one section with real parts."""
    rng = np.random.default_rng(carrier_hz)
    installed = Installed.build(random_section(rng, carrier_hz), 0.02, rng)
    for label in labels:
        parts = installed.under(
            Condition(label, *(one[0] for one in installed.draw(label, 1, rng)[1:]))
        )
        ours, theirs = solve(parts), ngspice(parts)
        yield max(abs(ours[name] / theirs[name] - 1) for name in PROBES)


def table_errors(folder):
    """Model over table, less one: shape ``(102, 3, 2)`` for rows, M3, M4 and M6, least and most.

    The tables do not print their conditions. The least voltages are taken to be those of a band's
    longest section on its wettest ballast at the lowest output, and the most those of its shortest
    on dry ballast at the highest.
    """
    with (folder / "track/zpw-adjustment-tables/adjustment.csv").open(encoding="utf-8") as file:
        rows = [{key: float(cell) for key, cell in row.items()} for row in csv.DictReader(file)]
    errors = np.empty((len(rows), len(TABLE_COLUMNS), 2))
    for row, own in zip(rows, errors, strict=True):
        design = {key: row[key] for key in row.keys() & Section.model_fields.keys()}
        conditions = {
            "min": (row["length_max_m"], row["min_ballast_ohm_km"]),
            "max": (row["length_min_m"], DRY_OHM_KM),
        }
        for side, (end, (length, ballast)) in enumerate(conditions.items()):
            section = Section(**design, length_m=length, cable_total_km=10, cable_laid_km=5)
            source_v = LEVELS_V[section.transmit_level][side]
            volts = solve(nominal_parts(section, ballast) | {"source_v": source_v})
            own[:, side] = [
                volts[m] / row[f"{name}_{end}_v"] - 1 for m, name in TABLE_COLUMNS.items()
            ]
    return errors


def field_rows():
    """The paper gives no design, so these are a usual one and the nearest of standard parts."""
    usual = Section(
        carrier_hz=2000,
        length_m=800,
        capacitors=9,
        capacitor_uf=50,
        transmit_level=4,
        cable_total_km=10,
        cable_laid_km=4,
    )
    changes = {"length_m": 420, "capacitors": 7, "capacitor_uf": 25, "cable_total_km": 7.5}
    nearest = usual.model_copy(update=changes | {"cable_ohm_per_km": 43})
    yield ["The paper's field test", *FIELD_V.values()]
    designs = {
        "A usual section: 2000 Hz, 800 m, 10 km of cable, 5 Ω·km": (usual, 5),
        "The nearest found: 420 m, 7 of 25 µF, 7.5 km at 43 Ω/km, 100 Ω·km": (nearest, 100),
    }
    for name, (section, ballast) in designs.items():
        volts = solve(nominal_parts(section, ballast))
        volts = {key: volts[key] * FIELD_V["M1"] / volts["M1"] for key in FIELD_V}
        others = (f"{volts[key]:.3g} ({volts[key] / FIELD_V[key] - 1:+.0%})" for key in SIX[1:])
        yield [name, FIELD_V["M1"], *others]


def main():
    spice = np.array([error for hz in NOMINAL_CARRIERS_HZ for error in spice_errors(hz)])
    errors = np.abs(table_errors(data_folder()))
    groups = {
        "ngspice, each state's worst of nine voltages": spice,
        f"{len(errors)} rows of real adjustment tables": errors,
    } | {f"Their {name}": errors[:, i] for i, name in enumerate(TABLE_COLUMNS)}
    rows = [
        [name, *(f"{100 * error:.2g}%" for error in np.quantile(own, [0.5, 0.95, 1]))]
        for name, own in groups.items()
    ]
    print_table(["Against", "Median error", "95th percentile", "Worst"], rows, name="track-model")
    print_table(["Volts", *FIELD_V], list(field_rows()), name="track-field")


if __name__ == "__main__":
    main()
