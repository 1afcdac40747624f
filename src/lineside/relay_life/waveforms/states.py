"""Whether the contact is open or closed before, during and after the coil's pulse."""

from typing import TypeAlias

from lineside.relay_life.waveforms.contact import Levels
from lineside.relay_life.waveforms.cutting import Window
from lineside.relay_life.waveforms.edges import Level, fast_noise, level, plateaus, survey
from lineside.relay_life.waveforms.options import CURRENT, VOLTAGE

# By ``before``, ``energised`` and, if it was recorded, ``released``.
States: TypeAlias = dict[str, bool]

_GLANCE_S = 1e-3
# With no switching to go by, a contact counts as closed below these.
_CLOSED_OHM, _CLOSED_V = 30.0, 0.9


class Watcher:
    """Follows one recording's contact. Earlier operations show which way a stuck one is stuck.

    Parameters
    ----------
    closes_high
        Whether the contact voltage is high while closed; None to find out.

    Attributes
    ----------
    presumes_high
        Whether it was taken to be so with no current to prove it.
    """

    def __init__(self, closes_high: bool | None) -> None:
        self._closes_high = closes_high
        self._known: dict[str, Levels] = {}
        self.presumes_high = False

    def levels(self, window: Window) -> dict[str, Levels]:
        """The levels of each contact signal that switches in this operation."""
        found: dict[str, Levels] = {}
        for role in (role for role in (CURRENT, VOLTAGE) if role in window.signals):
            if not (two := plateaus(window.signals[role], window.sample_rate, role)):
                continue
            near, far = two
            known = self._known.get(role)
            if known and abs(far.value - near.value) < 0.05 * abs(known.swing):
                continue
            if role == VOLTAGE and self._closes_high is None:
                self._closes_high = _closes_high(window, Levels(near, far), CURRENT in found)
                self.presumes_high = bool(self._closes_high) and CURRENT not in found
            closes_far = role == CURRENT or self._closes_high
            found[role] = Levels(far, near) if closes_far else Levels(near, far)
        self._known |= found
        return found

    def states(self, window: Window, levels: dict[str, Levels]) -> States | None:
        """Whether the contact conducts at each glance; None if that cannot be told."""
        if not levels:
            roles = [role for role in (VOLTAGE, CURRENT) if role in window.signals]
            if not any(_is_steady(window, role) for role in roles):
                return None
            if not self._known:
                glances = {role: _glances(window, role) for role in roles}
                closed = self._seems_closed({r: seen["energised"] for r, seen in glances.items()})
                return dict.fromkeys(glances[roles[0]], closed)
        known = levels or self._known
        role = CURRENT if CURRENT in known else VOLTAGE
        its = known[role]
        # An arc that does not go out conducts too.
        limit = 1 - its.clear_of(its.open, 0.1) if role == CURRENT else 0.3
        states = {
            when: its.openness(seen.value) < limit for when, seen in _glances(window, role).items()
        }
        return states if levels or len(set(states.values())) == 1 else None

    def _seems_closed(self, seen: dict[str, Level]) -> bool:
        if CURRENT not in seen:
            is_low = abs(seen[VOLTAGE].value) < max(_CLOSED_V, 8 * seen[VOLTAGE].noise)
            return is_low != bool(self._closes_high)
        amperes = abs(seen[CURRENT].value)
        if VOLTAGE in seen and not self._closes_high:
            volts = seen[VOLTAGE]
            if abs(volts.value) > max(_CLOSED_OHM * amperes, 8 * volts.noise):
                return False
        return amperes > 8 * seen[CURRENT].noise


def _glances(window: Window, role: str) -> dict[str, Level]:
    """A signal before the contact can have moved, and at the end of each phase."""
    samples = window.signals[role]
    width = max(int(_GLANCE_S * window.sample_rate), 3)
    ends = {"before": window.on or 0, "energised": len(samples)}
    if window.off is not None:
        ends["energised"], ends["released"] = window.off, len(samples)
    return {when: level(samples[max(end - width, 0) : max(end, 3)]) for when, end in ends.items()}


def _closes_high(window: Window, if_low: Levels, has_current: bool) -> bool | None:
    """Whether the voltage is high while current flows, or else while the coil is energised."""
    is_high = {
        when: if_low.openness(seen.value) > 0.5 for when, seen in _glances(window, VOLTAGE).items()
    }
    if len(set(is_high.values())) == 1:
        return None
    if not has_current:
        return is_high["energised"]
    amperes = _glances(window, CURRENT)
    return is_high[max(amperes, key=lambda when: abs(amperes[when].value))]


def _is_steady(window: Window, role: str) -> bool:
    ordered = survey(window.signals[role], window.sample_rate)
    spread = ordered[-1 - len(ordered) // 20] - ordered[len(ordered) // 20]
    return spread <= max(abs(ordered[len(ordered) // 2]) / 2, 5 * fast_noise(window.signals[role]))
