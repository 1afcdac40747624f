"""The 20 states, a train's shunt and two dangers: what each changes in the circuit."""

from typing import Any, Literal, NamedTuple

import numpy as np

from lineside.recording import Array
from lineside.track_circuit.parts import Parts

HEALTHY = "F1"
CAPACITOR = "F13"
TRAIN, POOR_SHUNT, BROKEN_RAIL = "shunt", "poor_shunt", "broken_rail"
# What weather does to healthy ballast, in ohm kilometres.
WEATHER = (2.0, 20.0)


class State(NamedTuple):
    """One way in which a section can be.

    Attributes
    ----------
    part
        The value in `Parts` that it changes.
    measure
        What its size is: a ``factor`` on that value, its own value in ``ohm`` or ``ohm_km``, or
        the ``loss`` of one capacitor as a share of its value.
    usual
        The sizes that the simulator draws from, and that the diagnosis expects most.
    possible
        The sizes that the diagnosis considers.
    """

    part: str
    measure: Literal["factor", "ohm", "ohm_km", "loss"]
    usual: tuple[float, float]
    possible: tuple[float, float]

    @property
    def absent(self) -> float:
        """The size at which a fault of a part, or an event, changes nothing."""
        return np.inf if self.part == "shunt_ohm" else float(self.measure == "factor")

    def size(self, place: Any) -> Any:
        """The size at `place`, which runs from 0 to 1 over the usual ones."""
        low, high = self.usual
        return low + place * (high - low) if self.measure == "loss" else low * (high / low) ** place

    def place(self, size: Any) -> Any:
        """The inverse of `size`."""
        low, high = self.usual
        if self.measure == "loss":
            return (size - low) / (high - low)
        return np.log(size / low) / np.log(high / low)


def _network(part: str) -> State:
    return State(part, "factor", (0.3, 0.8), (0.02, 0.8))


def _cable(side: str) -> State:
    return State(f"{side}_cable_fault", "ohm", (50, 500), (20, 2e5))


def _matching(side: str) -> State:
    return State(f"{side}_matching_fault", "ohm", (0.3, 3), (0.1, 2e3))


def _zone(part: str) -> State:
    return State(f"{part}_fault", "ohm", (0.1, 10), (0.02, 1e3))


STATES = {
    "F1": State("ballast", "ohm_km", WEATHER, (1.2, 28)),
    "F2": State("source_v", "factor", (1.1, 1.3), (1.06, 2)),
    "F3": State("source_v", "factor", (0.5, 0.9), (0.002, 0.94)),
    "F4": _network("tx_network_c"),
    "F5": _network("tx_network_l"),
    "F6": _cable("tx"),
    "F7": _matching("tx"),
    "F8": _zone("tx_tu1"),
    "F9": _zone("tx_sva"),
    "F10": _zone("tx_tu2"),
    "F11": State("ballast", "ohm_km", (40, 200), (28, 1e3)),
    "F12": State("ballast", "ohm_km", (0.3, 1), (0.04, 1.2)),
    "F13": State("capacitor_each", "loss", (0.5, 1), (0.2, 1)),
    "F14": _zone("rx_tu1"),
    "F15": _zone("rx_sva"),
    "F16": _zone("rx_tu2"),
    "F17": _matching("rx"),
    "F18": _cable("rx"),
    "F19": _network("rx_network_c"),
    "F20": _network("rx_network_l"),
    TRAIN: State("shunt_ohm", "ohm", (0.02, 0.15), (0.002, 0.15)),
    POOR_SHUNT: State("shunt_ohm", "ohm", (0.3, 2), (0.15, 5)),
    BROKEN_RAIL: State("break_ohm", "ohm", (10, 1e3), (2, 1e4)),
}
LABELS = tuple(label for label in STATES if label.startswith("F"))
PLACED = (CAPACITOR, TRAIN, POOR_SHUNT, BROKEN_RAIL)


def in_state(parts: Parts, label: str, size: Any, at_km: Any = 0.0) -> Parts:
    """`parts` in the state `label`.

    Parameters
    ----------
    size
        How bad it is, in the state's own measure.
    at_km
        For the states in `PLACED`, the distance from the receiving end. A capacitor's fault is
        given to the nearest capacitor.
    """
    state = STATES[label]
    if label == CAPACITOR:
        each = parts[state.part]
        n = each.shape[-1]
        nearest = np.minimum(np.asarray(at_km / parts["main_km"] * n).astype(int), n - 1)
        lost = (np.arange(n) == nearest[..., None]) * np.asarray(size)[..., None]
        return parts | {state.part: each * (1 - lost)}
    changed = {state.part: parts[state.part] * size if state.measure == "factor" else size}
    return parts | changed | ({"event_km": at_km} if label in PLACED else {})


def weather(place: Array | float) -> Any:
    """Healthy ballast in ohm kilometres, from the wettest at 0 to the driest at 1."""
    return STATES[HEALTHY].size(place)
