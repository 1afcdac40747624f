"""From one operation's signals to its status, instants and features."""

from lineside.relay_life.waveforms.coil import release_voltage, seating
from lineside.relay_life.waveforms.contact import Contact, Levels
from lineside.relay_life.waveforms.cutting import STEADINESS, Window
from lineside.relay_life.waveforms.edges import Level, fast_noise, level, plateaus, survey
from lineside.relay_life.waveforms.operation import Operation
from lineside.relay_life.waveforms.options import FEATURES, FeatureOptions

VOLTAGE, CURRENT = "contact_voltage", "contact_current"
_GLANCE_S = 1e-3
# With no switching to go by, a contact counts as closed below these.
_CLOSED_OHM, _CLOSED_V = 30.0, 0.9
_LONGEST_SEATING_S = 0.02


class Meter:
    """Measures the operations of one recording, in order.

    What earlier operations showed tells a stuck contact from a recording that ends too soon, and
    which way it is stuck.
    """

    def __init__(self, options: FeatureOptions) -> None:
        self._closes_high = {"low": False, "high": True}.get(options.closed)
        self._levels: dict[str, Levels] = {}
        self._is_back_contact = False
        self._took: dict[bool, int] = {}

    def measure(self, window: Window) -> Operation:
        """Measure the next operation."""
        signals = {
            role: window.signals[role] for role in (VOLTAGE, CURRENT) if role in window.signals
        }
        n_samples = len(next(iter(signals.values())))
        on, off = window.on, window.off
        energised = slice(on or 0, n_samples if off is None else off)
        released = slice(energised.stop, n_samples)
        # The contact is glanced at before it can have moved, and at the end of each phase.
        width = max(int(_GLANCE_S * window.sample_rate), 3)
        ends = {
            "before": on,
            "energised": energised.stop,
            "released": off is not None and n_samples,
        }
        glances = {
            role: {
                when: level(samples[max(end - width, 0) : max(end, 1)])
                for when, end in ends.items()
                if end is not None and end is not False
            }
            for role, samples in signals.items()
        }
        levels = self._find_levels(window, glances)
        closed = self._states(window, glances, levels)
        if closed is None:
            return Operation("cannot_assess", {}, dict.fromkeys(FEATURES, "unsteady"))

        operation = Operation()
        if window.by_coil:
            switched = {"coil_on": on, "coil_off": off}
            operation.instants = {name: at for name, at in switched.items() if at is not None}
        contact = Contact(
            signals.get(VOLTAGE),
            levels.get(VOLTAGE),
            signals.get(CURRENT),
            levels.get(CURRENT),
            window.still,
        )
        if (
            levels
            and len(closed) == 3
            and closed["before"] == closed["released"] != closed["energised"]
        ):
            self._is_back_contact = closed["before"]
        phases = [
            (energised, closed.get("before"), closed["energised"]),
            (released, closed["energised"], closed.get("released")),
        ]
        making, breaking = phases[::-1] if self._is_back_contact else phases
        no_break = self._obstacle(window, *breaking, to_close=False)
        no_make = self._obstacle(window, *making, to_close=True)
        arc_level = 1.0
        if not no_break:
            arc_level, no_break = _break(operation, contact, breaking[0], window.sample_rate)
        if not no_make:
            no_make = _make(operation, contact, making[0], arc_level, window.sample_rate)
        if no_make == "failed_to_make":
            no_break = no_make if no_break == "no_break" else no_break
        elif no_break == "failed_to_break":
            no_make = no_make and no_break
        problems = [problem for problem in (no_make, no_break) if problem]
        failures = [problem for problem in problems if problem.startswith("failed")]
        operation.status = failures[0] if failures else "incomplete" if problems else "ok"

        features = operation.features
        if no_make:
            features["bounce_time_ms"] = no_make
        if no_break:
            features["arc_energy_j"] = features["arc_time_ms"] = no_break
        held = making[0] if making[2] else slice(0, 0)
        features["contact_resistance_ohm"] = (
            _resistance(operation, contact, held)
            if levels and making[2]
            else (failures or problems)[0]
        )
        moves = [("touch", no_make), ("arc_start", no_break)]
        _coil_features(operation, window, *(moves[::-1] if self._is_back_contact else moves))
        for to_close, span, name in (
            (True, making[0], "bounce_end"),
            (False, breaking[0], "arc_end"),
        ):
            if name in operation.instants:
                self._took[to_close] = operation.instants[name] - span.start
        if len(window.missing):
            _doubt_missing(operation, window)
        return operation

    def _find_levels(
        self, window: Window, glances: dict[str, dict[str, Level]]
    ) -> dict[str, Levels]:
        """The levels of each contact signal that switches in this operation."""
        found: dict[str, Levels] = {}
        for role in (role for role in (CURRENT, VOLTAGE) if role in glances):
            two = plateaus(window.signals[role], window.sample_rate, STEADINESS[role])
            known = self._levels.get(role)
            if not two or (known and two[1].value - two[0].value < 0.05 * abs(known.swing)):
                continue
            near, far = sorted(two, key=lambda one: abs(one.value))
            if role == VOLTAGE and self._closes_high is None:
                self._closes_high = _closes_high(Levels(near, far), glances, found.get(CURRENT))
            closes_far = role == CURRENT or self._closes_high
            found[role] = Levels(far, near) if closes_far else Levels(near, far)
        self._levels |= found
        return found

    def _states(
        self, window: Window, glances: dict[str, dict[str, Level]], levels: dict[str, Levels]
    ) -> dict[str, bool] | None:
        """Whether the contact conducts at each glance; None if that cannot be told."""
        if known := levels or self._levels:
            role = CURRENT if CURRENT in known else VOLTAGE
            # An arc that does not go out conducts too.
            limit = 1 - known[role].clear_of(known[role].open, 0.1) if role == CURRENT else 0.3
            return {
                when: bool(known[role].openness(seen.value) < limit)
                for when, seen in glances[role].items()
            }
        if not any(_is_steady(window, role) for role in glances):
            return None
        volts, amperes = (
            glances[r]["energised"] if r in glances else None for r in (VOLTAGE, CURRENT)
        )
        if amperes:
            closed = abs(amperes.value) > 8 * amperes.noise
            if volts and not self._closes_high:
                closed &= abs(volts.value) <= max(_CLOSED_OHM * abs(amperes.value), 8 * volts.noise)
        else:
            assert volts is not None
            closed = (abs(volts.value) < max(_CLOSED_V, 8 * volts.noise)) != bool(self._closes_high)
        return dict.fromkeys(next(iter(glances.values())), closed)

    def _obstacle(
        self, window: Window, span: slice, was: bool | None, is_now: bool | None, *, to_close: bool
    ) -> str | None:
        """Why there is no make, or no break, to measure in `span`."""
        absent, failed = (
            ("no_make", "failed_to_make") if to_close else ("no_break", "failed_to_break")
        )
        if is_now is None or was is None:
            return absent
        if is_now == to_close:
            return absent if was == to_close else None
        patience = 1.5 * self._took[to_close] if to_close in self._took else window.still
        ends_there = window.is_last and span.stop == len(next(iter(window.signals.values())))
        return absent if ends_there and span.stop - span.start < patience else failed


def _closes_high(
    if_low: Levels, glances: dict[str, dict[str, Level]], amperes: Levels | None
) -> bool | None:
    """Whether the voltage is high while current flows, or else while the coil is energised."""
    high = {when: if_low.openness(seen.value) > 0.5 for when, seen in glances[VOLTAGE].items()}
    if len(set(high.values())) == 1:
        return None
    if amperes is None:
        return bool(high["energised"])
    return bool(high[max(high, key=lambda when: abs(glances[CURRENT][when].value))])


def _is_steady(window: Window, role: str) -> bool:
    ordered = survey(window.signals[role], window.sample_rate)
    spread = ordered[-1 - len(ordered) // 20] - ordered[len(ordered) // 20]
    return spread <= max(abs(ordered[len(ordered) // 2]) / 2, 5 * fast_noise(window.signals[role]))


def _make(
    operation: Operation, contact: Contact, span: slice, arc_level: float, rate: float
) -> str | None:
    """Measure the make, or say why not."""
    if not (made := contact.make(span, arc_level)):
        return "no_make"
    touch, settled = made
    operation.instants["touch"] = touch
    if settled is None:
        operation.features["bounce_time_ms"] = VOLTAGE
    else:
        operation.instants["bounce_end"] = settled
        operation.features["bounce_time_ms"] = 1000 * (settled - touch) / rate
    return None


def _break(
    operation: Operation, contact: Contact, span: slice, rate: float
) -> tuple[float, str | None]:
    """Measure the break. Returns the openness at which the arc starts, and why not, if not."""
    openings, arc_level = contact.part(span)
    if not openings:
        return 1.0, "no_break"
    operation.instants["arc_start"] = openings[0].start
    features = operation.features
    features["arc_time_ms"] = features["arc_energy_j"] = CURRENT
    if arcs := [arc for arc in map(contact.arc, openings) if arc]:
        operation.instants["arc_end"] = arcs[-1].end
        features["arc_time_ms"] = 1000 * sum(arc.length for arc in arcs) / rate
        if contact.amperes:
            energy = sum(arc.energy or 0 for arc in arcs) / rate
            features["arc_energy_j"] = energy if contact.volts else VOLTAGE
    return arc_level, None


def _resistance(operation: Operation, contact: Contact, held: slice) -> float | str:
    """Over the later three quarters of the time from the last bounce until the coil is switched."""
    if not contact.is_across:
        return VOLTAGE
    if contact.amperes is None:
        return CURRENT
    settled = operation.instants.get("bounce_end", held.start)
    ohms = contact.resistance(slice(settled + (held.stop - settled) // 4, held.stop))
    return "too_small" if ohms is None else ohms


def _coil_features(
    operation: Operation,
    window: Window,
    picks_up: tuple[str, str | None],
    drops: tuple[str, str | None],
) -> None:
    """Time the contact's two moves, each an instant's name and why it is absent, from the coil."""
    features, instants = operation.features, operation.instants
    per_sample = 1000 / window.sample_rate
    if problem := picks_up[1] if window.by_coil else "coil":
        features["pickup_time_ms"] = features["overtravel_time_ms"] = problem
    else:
        on, moved = instants["coil_on"], instants[picks_up[0]]
        features["pickup_time_ms"] = (moved - on) * per_sample
        features["overtravel_time_ms"] = "coil_current"
        if "coil_current" in window.signals:
            latest = moved + max(2 * (moved - on), int(_LONGEST_SEATING_S * window.sample_rate))
            seated = seating(window.signals["coil_current"][: window.off][on:latest])
            features["overtravel_time_ms"] = "no_dip"
            if seated is not None and on + seated >= moved:
                instants["seated"] = on + seated
                features["overtravel_time_ms"] = (on + seated - moved) * per_sample
    if problem := drops[1] if window.by_coil else "coil":
        features["release_time_ms"] = features["release_voltage_v"] = problem
    else:
        off, moved = instants["coil_off"], instants[drops[0]]
        features["release_time_ms"] = (moved - off) * per_sample
        features["release_voltage_v"] = "coil_voltage"
        if (voltage := window.signals.get("coil_voltage")) is not None:
            features["release_voltage_v"] = release_voltage(voltage, off, moved, window.sample_rate)


def _doubt_missing(operation: Operation, window: Window) -> None:
    """Withdraw the features that rest on a stretch with missing samples."""
    stretches = {
        "pickup_time_ms": [("coil_on", "coil_on"), ("touch", "touch")],
        "bounce_time_ms": [("touch", "bounce_end")],
        "overtravel_time_ms": [("touch", "seated")],
        "release_time_ms": [("coil_off", "coil_off"), ("arc_start", "arc_start")],
        "arc_energy_j": [("arc_start", "arc_end")],
        "arc_time_ms": [("arc_start", "arc_start"), ("arc_end", "arc_end")],
        "release_voltage_v": [("arc_start", "arc_start")],
    }
    at = operation.instants
    for feature, pairs in stretches.items():
        for start, end in ((at[a], at[b]) for a, b in pairs if a in at and b in at):
            if ((start - 2 <= window.missing) & (window.missing <= end + 2)).any():
                operation.features[feature] = "missing"
