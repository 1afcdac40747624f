"""An inspection car's shunt-current curve, and the capacitor that would explain its shape."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lineside.errors import InputError
from lineside.io.columns import Columns
from lineside.message import Message
from lineside.recording import Array
from lineside.track_circuit.calibration import N_PARTS, NUDGE, by_design
from lineside.track_circuit.channels import UNITS, Naming
from lineside.track_circuit.circuit import solve
from lineside.track_circuit.clipping import flat_topped
from lineside.track_circuit.parts import Parts
from lineside.track_circuit.section import STANDARD_SHUNT_OHM, Section
from lineside.track_circuit.states import CAPACITOR, HEALTHY, STATES, TRAIN, in_state

_MOST_POINTS = 400
_POINTS_A_CAPACITOR = 3
_COVERED = 0.8
_PILED_UP = 0.02
_LEAST_NOISE = 0.01
_FITTED = 6  # About as many of the unknowns as a curve can settle.
_LOSSES, _LOSS_ODDS = np.array([0.3, 0.5, 0.65, 0.8, 0.95]), np.array([0.05, 0.15, 0.3, 0.3, 0.2])
# Faults of the sending end also bend the curve, and must not be blamed on the last capacitor.
_OTHERS, _OTHER_SIZES = ("F8", "F9", "F10"), np.linspace(0, 1, 6)
# A sensor that saturates before noise is added leaves no flat top. These shares may be cut off.
_CLIPPED, _CLIPPED_SHARES = "clipped", np.linspace(0.1, 0.85, 6)
# A small capacitor at either end changes few points. Even odds flag about 1% of healthy curves.
_ODDS = {HEALTHY: 1.0, CAPACITOR: 1.0} | dict.fromkeys((*_OTHERS, _CLIPPED), 0.01)
# Beside the parts: the ballast's conductance, the shunt's logarithm, and the odometer's offset in
# metres and its stretch. Each has a usual value, a standard deviation and a step for its slope.
_MORE = np.array([[0.2, 0.25, 1e-4], [0, 0.4, 1e-4], [0, 5, 1], [0, 0.005, 1e-3]])
_ANY_GAIN = 10.0


@dataclass(frozen=True, eq=False)
class Curve:
    """The current through a moving shunt, in amperes, against the car's own position in metres."""

    position_m: Array
    current_a: Array
    section: Section | None = None


class CurveFit(NamedTuple):
    """A curve explained.

    Attributes
    ----------
    log_p, capacitors
        Each state's log probability up to a constant, and each capacitor's probability given F13.
    position_m, measured, fitted, healthy
        The points used, and their current: as measured, in the likeliest state, and if healthy.
    capacitors_m
        Where each capacitor is among the car's positions.
    misfit, noise
        The scatter about the fit and from point to point, as shares of the current.
    gain
        The measured current over the design's.
    """

    log_p: dict[str, float]
    capacitors: Array
    loss: float
    ballast: float
    position_m: Array
    measured: Array
    fitted: Array
    healthy: Array
    capacitors_m: Array
    misfit: float
    noise: float
    gain: float


def read_curve(table: Columns, naming: Naming) -> Curve | None:
    """The curve that `table` holds, if it holds one."""
    position, current = (naming.role(role, table.columns) for role in ("position_m", "current_a"))
    if not (position and current):
        return None
    metres = table.numbers(position) * (1000 if position.endswith("_km") else 1)
    return Curve(metres, table.numbers(current) * UNITS.get(current.split("_")[-1], 1))


def fit_curve(curve: Curve, section: Section) -> CurveFit:
    """Weigh the healthy section and each failed capacitor, from whichever end the car started.

    Raises
    ------
    InputError
        If the curve is too short, of another length than the section, or clipped.
    """
    position, logs, noise = _tidied(curve, section)
    spare = position[-1] - position[0] - section.main_m
    if -section.tuning_zone_m <= position[0] and position[-1] <= section.main_m + 5:
        origin, doubt = 0.0, 5.0
    else:  # A line's own kilometres, or a run that takes in the tuning zones.
        origin, doubt = position[0] + spare / 2, 5 + min(abs(spare), 60) / 2
    main = np.abs(position - origin - section.main_m / 2) <= section.main_m / 2 + 5
    position, logs = position[main], logs[main]
    fits = [_Fit(section, position, logs, noise, origin, doubt, way) for way in (1, -1)]
    scatter = noise
    for _ in range(4):
        evidence = [fit.improve(scatter) for fit in fits]
        # What the best fit leaves measures the noise better than neighbouring points do.
        left = min(fit.left[fit.best].std(ddof=_FITTED) for fit in fits)
        scatter = float(np.clip(left, max(0.75 * noise, _LEAST_NOISE), 1.4 * noise))
        fits = [fit for fit, own in zip(fits, evidence, strict=True) if own > max(evidence) - 40]
    best = max(fits, key=lambda fit: fit.log_p.max())
    found = best.result(np.logaddexp.reduce([fit.log_p for fit in fits]))
    if found.log_p.pop(_CLIPPED) > max(found.log_p.values()):
        raise _clipped()
    return found


def _clipped() -> InputError:
    message = Message(
        "The current is clipped, which hides the capacitors where it is highest. Measure it again "
        "on a wider range."
    )
    return InputError("clipped", message)


def _tidied(curve: Curve, section: Section) -> tuple[Array, Array, float]:
    """A bounded number of points in order, without dropouts: positions, logs, and their noise."""
    usable = np.isfinite(curve.position_m + curve.current_a) & (curve.current_a > 0)
    order = np.argsort(curve.position_m[usable], kind="stable")
    position, logs = curve.position_m[usable][order], np.log(curve.current_a[usable][order])
    needed = max(_POINTS_A_CAPACITOR * section.capacitors, 20)
    if len(np.unique(position)) < needed:
        message = Message(
            "The curve has a current at {count} positions. It needs at least {needed}.",
            count=len(np.unique(position)),
            needed=needed,
        )
        raise InputError("too_short", message)
    if not _COVERED * section.main_m <= (span := np.ptp(position)) <= section.length_m + 100:
        message = Message(
            "The curve covers {span:.4g} m, and the section is {length:g} m long. Give the "
            "positions in metres, for this section alone and from end to end.",
            span=span,
            length=section.length_m,
        )
        raise InputError("wrong_length", message)
    if flat_topped(logs, _PILED_UP):
        raise _clipped()
    nearby = np.lib.stride_tricks.sliding_window_view(np.pad(logs, 3, "reflect"), 7)
    keep = np.abs(logs - np.median(nearby, axis=1)) < 0.15 + 5 * _noise(logs)
    starts = np.arange(0, keep.sum(), -(-keep.sum() // _MOST_POINTS))
    counts = np.diff(starts, append=keep.sum())
    position, logs = (np.add.reduceat(one[keep], starts) / counts for one in (position, logs))
    return position, logs, max(_noise(logs), _LEAST_NOISE)


def _noise(logs: Array) -> float:
    return float(np.median(np.abs(np.diff(logs, 2)))) / (0.6745 * 6**0.5)


class _Fit:
    """One direction of travel. The unknowns are linear about their latest estimate."""

    def __init__(
        self,
        section: Section,
        position: Array,
        logs: Array,
        noise: float,
        origin: float,
        doubt: float,
        way: int,
    ) -> None:
        self.belief, self.position, self.logs, self.noise = (
            by_design(section),
            position,
            logs,
            noise,
        )
        self.centre, self.way = origin + section.main_m / 2, way
        self.offsets = np.zeros(N_PARTS + len(_MORE) + 1)
        parts = np.sqrt(np.diag(self.belief.covariance)[:N_PARTS])
        self.doubts = np.array([*parts, *_MORE[:, 1], _ANY_GAIN])
        self.doubts[N_PARTS + 2] = doubt
        places = np.array([section.capacitor_m(n + 1) for n in range(section.capacitors)]) / 1000
        self.places_km = places
        none = np.zeros(len(_OTHER_SIZES))
        self.states = {HEALTHY: (np.ones(1), np.zeros(1), np.ones(1))} | {
            label: (STATES[label].size(_OTHER_SIZES), none, none + 1 / len(none))
            for label in _OTHERS
        }
        self.states[_CLIPPED] = _CLIPPED_SHARES, none, none + 1 / len(none)
        if n := len(places):
            sizes, odds = np.tile(_LOSSES, n), np.tile(_LOSS_ODDS, n) / n
            self.states[CAPACITOR] = sizes, np.repeat(places, len(_LOSSES)), odds
        self.labels = [label for label, (sizes, *_) in self.states.items() for _ in sizes]
        self.sizes, self.at_km, odds = map(np.concatenate, zip(*self.states.values(), strict=True))
        self.log_odds = np.log(odds * [_ODDS[label] for label in self.labels])
        self.best = 0

    def improve(self, noise: float) -> float:
        """Weigh every state, and move the unknowns to suit the best. Returns its log evidence."""
        slopes = self._slopes() * self.doubts
        parts, more = self.belief.parts(), self.offsets[N_PARTS:-1] + _MORE[:, 0]
        self.curves = self.offsets[-1] + np.concatenate(
            [
                self._currents(parts, more, label, sizes[:, None], at_km[:, None])
                for label, (sizes, at_km, _) in self.states.items()
            ]
        )
        gaps = self.logs - self.curves + slopes @ (self.offsets / self.doubts)
        stiffness = slopes.T @ slopes + noise**2 * np.eye(len(self.doubts))
        moves = np.linalg.solve(stiffness, slopes.T @ gaps.T).T
        self.left = gaps - moves @ slopes.T
        cost = np.sum(self.left**2, axis=1) / noise**2 + np.sum(moves**2, axis=1)
        self.log_p = self.log_odds - (cost + np.linalg.slogdet(stiffness / noise**2)[1]) / 2
        self.best = int(self.log_p.argmax())
        self.offsets[:-1] = (np.clip(moves[self.best], -5, 5) * self.doubts)[:-1]
        self.offsets[-1] = moves[self.best, -1] * _ANY_GAIN
        self.belief.mean[:N_PARTS] = self.offsets[:N_PARTS]
        return float(self.log_p[self.best])

    def result(self, each: Array) -> CurveFit:
        """This fit, with `each` state's log probability over both directions of travel."""
        labels = np.array(self.labels)
        log_p = {one: float(np.logaddexp.reduce(each[labels == one])) for one in self.states}
        shares = np.exp(each[labels == CAPACITOR] - log_p.get(CAPACITOR, 0))
        shares = shares.reshape(-1, len(_LOSSES))
        leak, _, offset, stretch = self.offsets[N_PARTS:-1] + _MORE[:, 0]
        from_middle = 1000 * self.places_km - self.belief.section.main_m / 2 - offset
        fitted = self.logs - self.left[self.best]
        return CurveFit(
            log_p,
            shares.sum(axis=1),
            float(shares.sum(axis=0) @ _LOSSES),
            1 / max(leak, 0.01),
            self.position,
            np.exp(self.logs),
            np.exp(fitted),
            np.exp(fitted + self.curves[0] - self.curves[self.best]),
            self.centre + self.way * from_middle / (1 + stretch),
            float(self.left[self.best].std()),
            self.noise,
            float(np.exp(self.offsets[-1])),
        )

    def _currents(self, parts: Parts, more: Array, label: str, size: Array, at_km: Array) -> Array:
        """The logarithm of the current at each position, shape ``(n, n_positions)``."""
        leak, shunt, offset, stretch = more
        along = self.way * (self.position - self.centre) * (1 + stretch) + offset
        parts = parts | {"ballast": 1 / np.maximum(leak, 1e-3)}
        if label not in (HEALTHY, _CLIPPED):
            parts = in_state(parts, label, size, at_km)
        ohm, km = STANDARD_SHUNT_OHM * np.exp(shunt), parts["main_km"] / 2 + along / 1000
        logs = np.log(np.atleast_2d(solve(in_state(parts, TRAIN, ohm, km))["shunt_current"]))
        if label != _CLIPPED:
            return logs
        rank = np.atleast_2d((1 - size) * logs.shape[1]).astype(int)
        return np.minimum(logs, np.take_along_axis(np.sort(logs), rank, axis=1))

    def _slopes(self) -> Array:
        """How the best state's curve changes with each unknown, shape ``(n_positions, n)``."""
        state = self.labels[self.best], self.sizes[self.best], self.at_km[self.best]
        more = self.offsets[N_PARTS:-1] + _MORE[:, 0]
        by_part = self._currents(self.belief.nudged(1), more, *state)
        nudged = (more[:, None] + np.diag(_MORE[:, 2]))[..., None]
        by_more = self._currents(self.belief.parts(), nudged, *state) - by_part[0]
        rows = [(by_part[1:] - by_part[0]) / NUDGE, by_more / _MORE[:, 2:], np.ones(len(self.logs))]
        return np.vstack(rows).T
