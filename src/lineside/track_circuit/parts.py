"""The values of a section's parts, in ohms, henries, farads, volts and kilometres.

Any value may be an array, and they broadcast: one set of parts can hold many operating points.
The names of the sending end's parts start with ``tx_``, and the receiving end's with ``rx_``.
"""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from lineside.track_circuit.section import LEVELS_V, NOMINAL_CARRIERS_HZ, Section, nominal_carrier

Parts: TypeAlias = dict[str, Any]

ENDS = ("tx", "rx")

# Each tuple is for 1700, 2000, 2300 and 2600 Hz.
_RAIL_OHM = (1.177, 1.306, 1.435, 1.558)
_RAIL_MH = (1.314, 1.304, 1.297, 1.291)
_SOURCE_OHM = {
    1: (22.3 + 29j, 23.3 + 32.2j, 23.9 + 36.8j, 24.7 + 41.6j),
    2: (18.6 + 21.5j, 18.8 + 25j, 19.5 + 29.6j, 19.8 + 31.9j),
    3: (15 + 16.3j, 15.2 + 18.5j, 15.5 + 20.7j, 15.9 + 23.9j),
    4: (10.3 + 9.4j, 11 + 11j, 10.4 + 12.5j, 11 + 14j),
    5: (6.4 + 4.5j, 6.4 + 5.16j, 6.4 + 5.85j, 6.4 + 6.52j),
}
# A tuning unit is L and C in series, with C3 across both on the two higher carriers.
_UNIT = {
    "l": (35.39e-6, 42.01e-6, 82.51e-6, 92.53e-6),
    "c": (127.19e-6, 83.71e-6, 102.18e-6, 66.21e-6),
    "c3": (0.0, 0.0, 276.2e-6, 216.59e-6),
}
_END = {
    "tu1_r": (7.0e-3, 8.6e-3, 39.5e-3, 48.8e-3),
    "tu2_r": (23.5e-3, 25.7e-3, 11.6e-3, 13.7e-3),
    "lead": (6.5e-3 + 31e-3j, 7.1e-3 + 36e-3j, 7.7e-3 + 40.8e-3j, 8.3e-3 + 45.7e-3j),
    "sva_r": (15e-3, 17e-3, 20e-3, 22e-3),
    "sva_l": (33.0e-6, 32.9e-6, 32.8e-6, 32.7e-6),
    "matching_ratio": (8.92, 8.89, 8.85, 8.87),
    "matching_series_r": (3.91, 3.97, 3.86, 3.79),
    "matching_series_l": (0.581e-3, 0.685e-3, 0.769e-3, 0.959e-3),
    "matching_shunt_r": (3045.0, 3116.0, 3178.0, 3259.0),
    "matching_shunt_l": (0.551, 0.581, 0.605, 0.635),
    "lightning_ratio": (0.9645, 0.9695, 0.9627, 0.9668),
    "lightning_series_r": (5.41, 5.51, 5.35, 5.43),
    "lightning_series_l": (0.610e-3, 0.733e-3, 0.834e-3, 0.949e-3),
    "lightning_shunt_r": (12.8e3, 13.5e3, 12.8e3, 14.8e3),
    "lightning_shunt_l": (2.31, 2.84, 2.60, 4.12),
}
_SHARED = ("hz", "source", "main", "zone", "rail", "ballast", "capacitor", "receiver")
# These are not manufactured values, so they have no tolerance.
_EXACT = ("hz", "ballast", "_km", "_fault", "capacitor_each")


def nominal_parts(section: Section, ballast_ohm_km: Any = 5.0) -> Parts:
    """The parts of a healthy `section` as designed.

    ``capacitor_each`` is each compensation capacitor's share of its rated value, with the
    capacitors on the last axis, starting at the receiving end.
    """
    own = NOMINAL_CARRIERS_HZ.index(nominal_carrier(section.carrier_hz))
    neighbour = (own + 2) % 4
    end: Parts = {name: values[own] for name, values in _END.items()}
    for name, values in _UNIT.items():
        end |= {f"tu1_{name}": values[own], f"tu2_{name}": values[neighbour]}
    for line in "cable", "network":
        end[f"{line}_r"] = section.cable_ohm_per_km
        end[f"{line}_l"] = section.cable_mh_per_km * 1e-3
        end[f"{line}_c"] = section.cable_nf_per_km * 1e-9
    end |= {
        "matching_ratio": section.matching_ratio or end["matching_ratio"],
        "inductor_l": section.matching_inductor_mh * 1e-3,
        "inductor_r": 0.25,
        "matching_c": 4700e-6,
        "cable_fault": 0.0,
        "matching_fault": 0.0,
        "tu1_fault": 0.0,
        "sva_fault": 0.0,
        "tu2_fault": 0.0,
    }
    parts: Parts = {f"{side}_{name}": value for side in ENDS for name, value in end.items()}
    rx_laid = section.rx_cable_laid_km
    for side, laid in ("tx", None), ("rx", rx_laid):
        parts[f"{side}_cable_km"] = section.cable_laid_km if laid is None else laid
        parts[f"{side}_network_km"] = section.cable_total_km - parts[f"{side}_cable_km"]
    return parts | {
        "hz": section.carrier_hz,
        "source_v": section.source_v or sum(LEVELS_V[section.transmit_level]) / 2,
        "source_z": _SOURCE_OHM[section.transmit_level][own],
        "main_km": section.main_m / 1000,
        "zone_km": section.tuning_zone_m / 1000,
        "rail_r": section.rail_ohm_per_km or _RAIL_OHM[own],
        "rail_l": (section.rail_mh_per_km or _RAIL_MH[own]) * 1e-3,
        "ballast": ballast_ohm_km,
        "capacitor_c": section.capacitor_uf * 1e-6,
        "capacitor_r": 10e-3,
        "capacitor_each": np.ones(section.capacitors),
        "receiver_r": 23e3,
        "receiver_l": section.receiver_mh * 1e-3,
    }


def scaled(parts: Parts, factors: Mapping[str, Any]) -> Parts:
    """`parts` with some multiplied. A name without its ``tx_`` or ``rx_`` means both ends."""
    changed = dict(parts)
    for name, factor in factors.items():
        for key in keys_of(name):
            changed[key] = changed[key] * factor
    return changed


def keys_of(name: str) -> list[str]:
    """The parts that a name stands for: itself, or one at each end."""
    whole = name.startswith((*ENDS, *_SHARED))
    return [name] if whole else [f"{side}_{name}" for side in ENDS]


def within_tolerance(
    parts: Parts, tolerance: float, rng: "np.random.Generator", shape: tuple[int, ...] = ()
) -> Parts:
    """`parts` as they might be built: each off by up to `tolerance`, in `shape` different ways."""

    def factor(*more: int) -> Any:
        return 1 + rng.uniform(-tolerance, tolerance, (*shape, *more))

    names = [name for name in parts if not name.endswith(_EXACT) and name != "capacitor_c"]
    factors = {name: factor() for name in names}
    return scaled(parts, factors | {"capacitor_each": factor(parts["capacitor_each"].shape[-1])})
