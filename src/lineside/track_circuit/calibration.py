"""What is known of one section's real parts: from its design, and from its healthy readings.

The unknowns are the logarithms of factors on the parts, and of a gain on each channel. They are
Gaussian before the reference is seen, and are taken to be so after it.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from lineside.dsp.statistics import median, quantile
from lineside.recording import Array
from lineside.track_circuit.channels import FAR_END, INDEX, NAMES, measure
from lineside.track_circuit.circuit import receive_level
from lineside.track_circuit.parts import ENDS, Parts, keys_of, nominal_parts
from lineside.track_circuit.section import Section

NOISE = 0.01

_EACH_END = (
    "cable_r network_r cable_c network_c inductor_l matching_ratio lightning_ratio "
    "tu1_l tu1_c tu1_c3 tu2_l tu2_c sva_l"
)
# The parts that each unknown multiplies, and its standard deviation.
_DOUBTS = {
    "source_v": 0.03,
    "cable_r": 0.03,
    "cable_r network_r": 0.06,
    "cable_l network_l": 0.06,
    "cable_c network_c": 0.03,
    "inductor_l": 0.15,
    "rail_r": 0.08,
    "rail_l": 0.04,
    "capacitor_c": 0.02,
    "receiver_l": 0.03,
    "lead": 0.1,
    "tu1_r tu2_r sva_r": 0.1,
    **{f"{side}_{name}": 0.012 for side in ENDS for name in _EACH_END.split()},
}
N_PARTS = len(_DOUBTS)
_MOVED = [{key for name in names.split() for key in keys_of(name)} for names in _DOUBTS]
_KEYS = sorted(set().union(*_MOVED))
_MOVES = np.array([[key in keys for keys in _MOVED] for key in _KEYS], float)
_GAINS = dict.fromkeys(NAMES, 0.02) | {"small_track": 0.3, "small_track_out": 1.0}

# Ways in which a healthy section wanders: its source, the temperature of its outdoor cable or of
# the whole, every part, and every meter. Each row marks the unknowns that move.
_ALONE = np.eye(N_PARTS + len(NAMES))
_WAYS = np.array([*_ALONE[:3], _ALONE[3:N_PARTS].sum(0), _ALONE[N_PARTS:].sum(0)])
_ALWAYS = np.array([0.002, 0.004, 0.003, 0.0005, 0.001])
_SEASONS = np.array([0.025, 0.04, 0.03, 0.004, 0.006])
_MOST = np.array([0.03, 0.08, 0.08, 0.015])
_MOST_NOISE = 0.03
_BEYOND_DOUBT = 9  # Twice the log likelihood that a new kind of scatter must gain.
_SETTLED = 0.003
_ALL = slice(None)
NUDGE = 1e-4
_NUDGES = np.exp(NUDGE * _MOVES @ np.eye(N_PARTS, N_PARTS + 1, 1))


class Departure(NamedTuple):
    """How the mean logs of a reference's `channels` differ from the design's, on its `ballast`.

    `precision` is the inverse of the covariance that tolerances and weather give to that `gap`.
    """

    channels: Array
    gap: Array
    precision: Array
    ballast: float

    @property
    def surprise(self) -> float:
        """The squared distance from the design, in standard deviations."""
        return float(self.gap @ self.precision @ self.gap)


@dataclass(frozen=True, eq=False)
class Calibration:
    """A belief about one section.

    Attributes
    ----------
    level, design, typical
        The attenuator's setting, and the parts and each channel's healthy value by design.
    mean, covariance
        Of the unknowns: the parts', then the channels'.
    noise
        Each channel's standard deviation from one reading to the next.
    wander
        The standard deviation of each way in which the healthy section wanders.
    departure
        That of the reference, if one has been seen.
    """

    section: Section
    level: int
    design: Parts
    typical: Array
    mean: Array
    covariance: Array
    noise: Array
    wander: Array
    departure: Departure | None = None

    def logs(self, values: Array) -> Array:
        """The scale on which readings are compared: logarithmic down to 1% of the healthy value."""
        return _softly_logged(values / self.typical)

    def values(self, logs: Array) -> Array:
        """The inverse of `logs`."""
        return self.typical * np.sqrt(np.maximum(np.exp(2 * logs) - 1e-4, 0))

    def receiver_v(self, values: Array) -> Array:
        """The voltage after the attenuator, from the nearest channel measured; else NaN."""
        volts = values[..., FAR_END] * (self.typical[INDEX["receiver"]] / self.typical[FAR_END])
        return np.take_along_axis(volts, np.isfinite(volts).argmax(-1)[..., None], -1)[..., 0]

    def parts(self) -> Parts:
        """The likeliest parts."""
        return self._scaled(self._factors.tolist())

    def nudged(self, n_axes: int, spare: int = 0) -> Parts:
        """The `parts`, the same with each unknown nudged in turn, and `spare` more as they are.

        They lie along a first axis, which is followed by `n_axes` more.
        """
        nudges = np.hstack([_NUDGES, np.ones((len(_KEYS), spare))])
        return self._scaled((self._factors[:, None] * nudges)[..., *[None] * n_axes])

    @property
    def _factors(self) -> Array:
        return np.exp(_MOVES @ self.mean[:N_PARTS])

    def _scaled(self, factors: Iterable[Any]) -> Parts:
        each = zip(_KEYS, factors, strict=True)
        return self.design | {key: self.design[key] * factor for key, factor in each}

    def shown(self, values: Array, channels: Array | slice = _ALL) -> Array:
        """Turn the circuit's `values` of some `channels` into the meters' `logs`, in place."""
        values *= (np.exp(self.mean[N_PARTS:]) / self.typical)[channels].astype(values.dtype)
        return _softly_logged(values)

    def lasting_doubts(self) -> Array:
        """The unknowns' covariance on most days, and on the few when the season has moved them."""
        usual = self.covariance + np.diag(self.wander**2 @ _WAYS)
        return np.array([usual, usual + 2 * self.covariance + np.diag(_SEASONS**2 @ _WAYS)])


def slopes_of(logs: Array, channels: Array) -> Array:
    """How `logs` of the nudged parts change with each unknown, on a new last axis for the first."""
    slopes = np.zeros((*logs.shape[1:], N_PARTS + len(NAMES)))
    slopes[..., :N_PARTS] = np.moveaxis(logs[1:] - logs[0], 0, -1) * (1 / NUDGE)
    slopes[..., np.arange(len(channels)), N_PARTS + channels] = 1
    return slopes


def _softly_logged(shares: Array) -> Array:
    """See `Calibration.logs`. `shares` is overwritten."""
    shares *= shares
    shares += 1e-4
    return np.multiply(np.log(shares, out=shares), 0.5, out=shares)


def by_design(section: Section, gain: float = 0.0) -> Calibration:
    """The belief before any reading, with each channel in doubt by at least `gain`."""
    gains = _GAINS if section.receive_level else _GAINS | {"receiver": 0.5}
    doubts = np.array([*_DOUBTS.values(), *(max(doubt, gain) for doubt in gains.values())])
    noise = np.full(len(NAMES), NOISE)
    level, parts = receive_level(section), nominal_parts(section)
    unknowns = np.zeros(len(doubts)), np.diag(doubts**2)
    return Calibration(section, level, parts, measure(parts, level), *unknowns, noise, _ALWAYS)


def calibrate(prior: Calibration, reference: Array) -> Calibration:
    """The belief after healthy readings in unknown weather, shape ``(n, n_channels)``.

    Gauss-Newton steps fit the readings' mean. The few readings that lie far from the others, as
    under a train, are passed over.
    """
    logs, channels = _usable(prior, reference)
    belief, leak = prior, np.full(len(logs), 0.15)
    for step in range(5):
        here, rain, slopes = _linearised(belief, leak, channels)
        left = logs - here
        centre = median(left.T) if step < 2 else left.mean(axis=0)
        change = np.vecdot(left - centre, rain) / (np.vecdot(rain, rain) + 0.05**2)
        left, leak = left - change[:, None] * rain, (leak + change).clip(-0.2, 3)
        if step == 1:
            distance = np.abs(left - median(left.T)).max(axis=1)
            keep = distance <= max(0.05, 4 * median(distance))
            logs, leak, left, rain = logs[keep], leak[keep], left[keep], rain[keep]
        if step == 2 and not _in_two_groups(left):
            belief = _with_scatter(belief, left, rain.mean(axis=0), slopes, channels)
        before = belief.mean
        belief, shift = _updated(prior, belief, left, rain.mean(axis=0), slopes, channels, leak)
        leak = leak + shift
        if step >= 2 and np.abs(belief.mean - before).max() < _SETTLED:
            break
    return belief


def _linearised(belief: Calibration, leak: Array, channels: Array) -> tuple[Array, Array, Array]:
    """The logs on each ballast, their slopes by it, and those by the unknowns on the mean one.

    Ballast is followed as its conductance, `leak`, in which the logs are nearly linear.
    """
    leaks = np.concatenate([np.full(1 + N_PARTS, leak.mean()), leak, leak + NUDGE])
    parts = belief.nudged(0, spare=2 * len(leak)) | {"ballast": 1 / leaks}
    logs = belief.shown(measure(parts, belief.level)[:, channels], channels)
    here, wetter = logs[1 + N_PARTS :].reshape(2, len(leak), -1)
    return here, (wetter - here) / NUDGE, slopes_of(logs[: 1 + N_PARTS], channels)


def _usable(prior: Calibration, reference: Array) -> tuple[Array, Array]:
    """The logs of the whole readings on a clear track, and their channels."""
    known = np.isfinite(reference)
    counts, whole, kept = known.sum(axis=0), np.ones(len(known), bool), []
    most = counts.max()
    for channel in np.argsort(-counts, kind="stable"):
        if counts[channel] > most / 2 and np.count_nonzero(whole & known[:, channel]) > most / 10:
            whole &= known[:, channel]
            kept.append(channel)
    logs = prior.logs(reference[whole])[:, (channels := np.sort(kept))]
    below = (quantile(logs.T, 0.75) - logs).max(axis=1)
    return logs[below <= max(0.8, below.min())], channels


def _dry_end(leak: Array) -> tuple[float, float]:
    """How far the readings' conductances seem to be from their true ones, and how surely.

    Readings in many unrelated weathers must reach the dry end of healthy ballast. Readings from
    one spell may lie anywhere.
    """
    dry, wet = quantile(leak, 0.1), quantile(leak, 0.9)
    spaced = leak[:: len(leak) // 60 + 1] - leak.mean()
    alike = spaced[1:] @ spaced[:-1] / (spaced @ spaced + 1e-12)
    unrelated = min(max((0.85 - alike) / 0.4, 0), 1)
    cover = min((wet - dry) / 0.25, 1) * unrelated * min(len(leak) / 20, 1)
    return float(0.066 + 0.09 * (1 - cover) - dry), float(0.012 + 0.12 * (1 - cover))


def _updated(
    prior: Calibration,
    belief: Calibration,
    left: Array,
    rain: Array,
    slopes: Array,
    channels: Array,
    leak: Array,
) -> tuple[Calibration, float]:
    """One step: the new belief, and what to add to every reading's conductance."""
    shift, doubt = _dry_end(leak)
    wander = (slopes * (belief.wander**2 @ _WAYS)) @ slopes.T
    scatter = (np.diag(belief.noise[channels] ** 2) + wander) / len(left)
    toward = prior.covariance @ slopes.T
    total = slopes @ toward + scatter + doubt**2 * np.outer(rain, rain)
    gap = left.mean(axis=0) + slopes @ belief.mean - shift * rain
    precision = np.linalg.inv(total)
    pull, covariance = precision @ gap, prior.covariance - toward @ precision @ toward.T
    # A reference that is far from the design must not carry the parts to absurd values.
    mean = toward @ pull
    mean[:N_PARTS] = np.clip(mean[:N_PARTS], -1, 1)
    departure = Departure(channels, gap, precision, 1 / max(leak.mean() + shift, 0.01))
    after = replace(belief, mean=mean, covariance=covariance, departure=departure)
    return after, float(np.clip(shift + doubt**2 * rain @ pull, -0.1 - leak.min(), 1))


def _in_two_groups(left: Array) -> bool:
    """Whether the readings fall into two distinct groups, which is a change and no scatter."""
    centred = left - left.mean(axis=0)
    along = np.sort(centred @ np.linalg.svd(centred, full_matrices=False)[2][0])
    below = np.arange(1, n := len(along))
    between = np.cumsum(along)[:-1] ** 2 * n / (below * (n - below))
    return n >= 10 and bool(between.max() > 0.92 * along @ along)


def _with_scatter(
    belief: Calibration, left: Array, rain: Array, slopes: Array, channels: Array
) -> Calibration:
    """Add each kind of noise or wander that the readings show beyond doubt, the clearest first."""
    n, d = left.shape
    centred = left - left.mean(axis=0)
    seen = centred.T @ centred
    base = NOISE**2 * np.eye(d) + np.outer(rain, rain)
    # Mostly not even the best of all wider covariances would gain enough.
    excess = np.maximum(np.linalg.eigvals(np.linalg.solve(base, seen)).real / max(n - 1, 1), 1)
    if (n - 1) * np.sum(excess - 1 - np.log(excess)) < _BEYOND_DOUBT:
        return belief
    kinds = np.array(
        [
            *((slopes * way) @ slopes.T for way in _WAYS[: len(_MOST)]),
            np.eye(d),
            *(np.diag(one) for one in np.eye(d)),
        ]
    )
    most = np.concatenate([_MOST, np.full(d + 1, _MOST_NOISE)])
    choices = (most[:, None] * np.linspace(0, 1, 16)) ** 2
    variances = np.zeros(len(kinds))
    for _ in range(8):
        steps = (choices - variances[:, None])[..., None, None] * kinds[:, None]
        tried = base + np.tensordot(variances, kinds, 1) + steps
        cost = (n - 1) * np.linalg.slogdet(tried)[1] + np.sum(np.linalg.inv(tried) * seen, (2, 3))
        cost += _BEYOND_DOUBT * ((choices > 0) * 1.0 - (variances > 0)[:, None])
        kind, choice = np.unravel_index(cost.argmin(), cost.shape)
        if variances[kind] == choices[kind, choice]:
            break
        variances[kind] = choices[kind, choice]
    wander, common, own = np.split(variances, [len(_MOST), len(_MOST) + 1])
    noise = np.full(len(NAMES), NOISE**2 + common[0])
    noise[channels] += own
    return replace(belief, noise=np.sqrt(noise), wander=np.sqrt(_ALWAYS**2 + np.append(wander, 0)))
