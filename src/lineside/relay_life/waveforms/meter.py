"""From one operation's signals to its status, instants and features."""

from dataclasses import dataclass

from lineside.relay_life.waveforms.coil import release_voltage, seating, starts_from_rest
from lineside.relay_life.waveforms.contact import Contact
from lineside.relay_life.waveforms.cutting import Window
from lineside.relay_life.waveforms.operation import FAILURES, Operation
from lineside.relay_life.waveforms.options import CURRENT, FEATURES, VOLTAGE, FeatureOptions
from lineside.relay_life.waveforms.states import Watcher

_LONGEST_SEATING_S = 0.02
# The stretches between instants on which each feature rests.
_STRETCHES = {
    "pickup_time_ms": [("coil_on", "coil_on"), ("touch", "touch")],
    "bounce_time_ms": [("touch", "bounce_end")],
    "overtravel_time_ms": [("touch", "seated")],
    "release_time_ms": [("coil_off", "coil_off"), ("arc_start", "arc_start")],
    "arc_energy_j": [("arc_start", "arc_end")],
    "arc_time_ms": [("arc_start", "arc_start"), ("arc_end", "arc_end")],
    "release_voltage_v": [("arc_start", "arc_start")],
}


@dataclass(slots=True)
class _Move:
    """The make or the break: where it is due, and when it came or else the reason why not."""

    span: slice
    was_closed: bool
    is_closed: bool | None
    at: int = 0
    problem: str | None = None


class Meter:
    """Measures the operations of one recording, in order.

    How long earlier operations took tells a stuck contact from a recording that ends too soon.
    """

    def __init__(self, options: FeatureOptions, *, in_amperes: bool = True) -> None:
        self._in_amperes = in_amperes
        self.watcher = Watcher({"low": False, "high": True}.get(options.closed))
        self._is_back_contact = False
        self._took: dict[bool, int] = {}

    def measure(self, window: Window) -> Operation:
        """Measure the next operation."""
        levels = self.watcher.levels(window)
        if (closed := self.watcher.states(window, levels)) is None:
            return Operation("cannot_assess", {}, dict.fromkeys(FEATURES, "unsteady"))
        before, energised, released = closed["before"], closed["energised"], closed.get("released")
        if before == released != energised:
            self._is_back_contact = before
        off = window.length if window.off is None else window.off
        pick_up = _Move(slice(window.on or 0, off), before, energised)
        drop = _Move(slice(off, window.length), energised, released)
        make, part = (drop, pick_up) if self._is_back_contact else (pick_up, drop)
        make.problem = self._obstacle(window, make, to_close=True)
        part.problem = self._obstacle(window, part, to_close=False)

        operation = Operation()
        voltage, current = map(window.signals.get, (VOLTAGE, CURRENT))
        contact = Contact(voltage, levels.get(VOLTAGE), current, levels.get(CURRENT), window.still)
        arc_level = 1.0 if part.problem else self._break(operation, window, contact, part)
        if not make.problem:
            self._make(operation, window, contact, make, arc_level)

        problems = [move.problem for move in (make, part) if move.problem]
        if failure := next((problem for problem in problems if problem in FAILURES), None):
            for move in make, part:
                move.problem = move.problem and failure
        operation.status = failure or ("incomplete" if problems else "ok")
        features = operation.features
        if make.problem:
            features["bounce_time_ms"] = make.problem
        if part.problem:
            features["arc_energy_j"] = features["arc_time_ms"] = part.problem
        if levels and make.is_closed:
            features["contact_resistance_ohm"] = _resistance(operation, contact, make.span)
        else:
            features["contact_resistance_ohm"] = failure or problems[0]
        if not self._in_amperes:
            _withdraw_amperes(operation, "no_factor")
        elif contact.current_is_clipped(make.span.stop, make.at):
            _withdraw_amperes(operation, "clipped_current")
        _time_from_coil(operation, window, pick_up, drop)
        if len(window.missing):
            _doubt_missing(operation, window)
        return operation

    def _obstacle(self, window: Window, move: _Move, *, to_close: bool) -> str | None:
        """Why there is nothing to measure of this move."""
        absent = "no_make" if to_close else "no_break"
        if move.is_closed is None:
            return absent
        if move.is_closed == to_close:
            return absent if move.was_closed == to_close else None
        patience = 1.5 * self._took[to_close] if to_close in self._took else window.still
        ends_there = window.is_last and move.span.stop == window.length
        if ends_there and move.span.stop - move.span.start < patience:
            return absent
        return "failed_to_make" if to_close else "failed_to_break"

    def _make(
        self, operation: Operation, window: Window, contact: Contact, move: _Move, arc_level: float
    ) -> None:
        if not (made := contact.make(move.span, arc_level)):
            move.problem = "no_make"
            return
        move.at, settled = made
        operation.instants["touch"] = move.at
        self._took[True] = (settled or move.at) - move.span.start
        if settled is None:
            operation.features["bounce_time_ms"] = VOLTAGE
        else:
            operation.instants["bounce_end"] = settled
            operation.features["bounce_time_ms"] = window.milliseconds(settled - move.at)

    def _break(self, operation: Operation, window: Window, contact: Contact, move: _Move) -> float:
        """Measure the break, and return the openness at which its arc starts."""
        openings, arc_level = contact.part(move.span)
        if not openings:
            move.problem = "no_break"
            return 1.0
        move.at = openings[0].start
        took, usual = move.at - move.span.start, self._took.get(False)
        # A weld that lets go only shortly before the next operation is a failure too.
        if window.by_coil and usual and took > max(3 * usual, move.span.stop - move.at):
            move.problem = "failed_to_break"
            return 1.0
        operation.instants["arc_start"] = move.at
        features = operation.features
        features["arc_time_ms"] = features["arc_energy_j"] = CURRENT
        if arcs := [arc for arc in map(contact.arc, openings) if arc]:
            operation.instants["arc_end"] = arcs[-1].end
            features["arc_time_ms"] = window.milliseconds(sum(arc.length for arc in arcs))
            if contact.amperes:
                energy = sum(arc.energy for arc in arcs) / window.sample_rate
                features["arc_energy_j"] = energy if contact.volts else VOLTAGE
                if any(arc.clipped for arc in arcs):
                    features["arc_energy_j"] = "clipped"
        self._took[False] = (arcs[-1].end if arcs else move.at) - move.span.start
        return arc_level


def _resistance(operation: Operation, contact: Contact, held: slice) -> float | str:
    """Over the last three quarters of the time from the last bounce until the coil is switched."""
    if not contact.is_across:
        return VOLTAGE
    if contact.amperes is None:
        return CURRENT
    settled = operation.instants.get("bounce_end", held.start)
    ohms = contact.resistance(slice(settled + (held.stop - settled) // 4, held.stop))
    return "too_small" if ohms is None else ohms


def _withdraw_amperes(operation: Operation, reason: str) -> None:
    """Withdraw the features that rest on the size of the contact's current."""
    for feature in "contact_resistance_ohm", "arc_energy_j":
        if not isinstance(operation.features.get(feature), str):
            operation.features[feature] = reason


def _time_from_coil(operation: Operation, window: Window, pick_up: _Move, drop: _Move) -> None:
    features, instants = operation.features, operation.instants
    if window.by_coil:
        switched = {"coil_on": window.on, "coil_off": window.off}
        if window.on is None and starts_from_rest(window.signals.get("coil_current")):
            switched["coil_on"] = 0
        instants |= {name: at for name, at in switched.items() if at is not None}
    on, off = pick_up.span.start, drop.span.start
    if problem := pick_up.problem if window.by_coil else "coil":
        features["pickup_time_ms"] = features["overtravel_time_ms"] = problem
    else:
        took = window.milliseconds(pick_up.at - on)
        features["pickup_time_ms"] = took if "coil_on" in instants else "no_start"
        features["overtravel_time_ms"] = "coil_current"
        if (current := window.signals.get("coil_current")) is not None:
            waited = max(2 * (pick_up.at - on), int(_LONGEST_SEATING_S * window.sample_rate))
            seated = seating(current[on : min(pick_up.at + waited, off)])
            features["overtravel_time_ms"] = "no_dip"
            if seated is not None and on + seated >= pick_up.at:
                instants["seated"] = on + seated
                features["overtravel_time_ms"] = window.milliseconds(on + seated - pick_up.at)
    if problem := drop.problem if window.by_coil else "coil":
        features["release_time_ms"] = features["release_voltage_v"] = problem
    else:
        features["release_time_ms"] = window.milliseconds(drop.at - off)
        features["release_voltage_v"] = "coil_voltage"
        if (voltage := window.signals.get("coil_voltage")) is not None:
            volts = release_voltage(voltage, off, drop.at, window.sample_rate)
            features["release_voltage_v"] = volts


def _doubt_missing(operation: Operation, window: Window) -> None:
    """Withdraw the features that rest on a stretch with missing samples."""
    at = operation.instants
    for feature, pairs in _STRETCHES.items():
        for start, end in ((at[a], at[b]) for a, b in pairs if a in at and b in at):
            if ((start - 2 <= window.missing) & (window.missing <= end + 2)).any():
                operation.features[feature] = "missing"
