"""Levels, switchings and corners of switched signals. Places are indices of samples."""

from typing import NamedTuple

import numpy as np

from lineside.dsp.compiled import compiled
from lineside.recording import Array

_IQR_PER_SIGMA = 1.349
# The least gap between two levels, in spreads of that nearer to zero and of the other. Inductance
# rounds the currents, and the coil's signals die away slowly.
_STEADINESS = {
    "coil_voltage": (0, 6),
    "coil_current": (0, 3),
    "contact_voltage": (3, 8),
    "contact_current": (8, 3),
}


class Level(NamedTuple):
    """The median of some samples, and their robust standard deviation."""

    value: float
    noise: float


def level(samples: Array) -> Level:
    """The level of a stretch that is mostly steady, from a few hundred of its samples."""
    some = samples[:: len(samples) // 256 + 1].copy()
    some.sort()
    return _level_of_sorted(some) if len(some) else Level(0.0, 0.0)


def _level_of_sorted(ordered: Array) -> Level:
    n = len(ordered)
    spread = ordered.item(3 * n // 4) - ordered.item(n // 4)
    return Level(ordered.item(n // 2), spread / _IQR_PER_SIGMA)


def fast_noise(samples: Array) -> float:
    """The noise from one sample to the next, which switching and drift hardly touch."""
    step = len(samples) // 256 + 1
    return level(samples[1::step] - samples[:-1:step]).noise / 2**0.5


def survey(samples: Array, sample_rate: float) -> Array:
    """Samples at most a millisecond apart, in rising order."""
    return np.sort(samples[:: max(int(min(len(samples) / 500, sample_rate / 1000)), 1)])


def plateaus(samples: Array, sample_rate: float, role: str) -> tuple[Level, Level] | None:
    """The levels between which a signal switches, if it does: that nearer to zero first.

    Spikes do not count as a level. Noise, hum and drift have none.
    """
    ordered, noise = survey(samples, sample_rate), fast_noise(samples)
    for share in (0.2, 0.05, 0.005, 0):
        skip = int(share * len(ordered))
        split = int(ordered.searchsorted((ordered[skip] + ordered[-1 - skip]) / 2, "right"))
        if not 2 <= split <= len(ordered) - 2:
            continue
        low, high = _level_of_sorted(ordered[:split]), _level_of_sorted(ordered[split:])
        near, far = (low, high) if high.value > -low.value else (high, low)
        of_near, of_far = _STEADINESS[role]
        least = max(8 * noise, of_near * near.noise, of_far * far.noise, 0.2 * abs(far.value))
        if high.value - low.value > least:
            return near, far
    return None


@compiled(nogil=True)
def switchings(samples: Array, low: float, high: float, is_high: bool) -> Array:
    """Where a Schmitt trigger that starts in the state `is_high` changes it."""
    found = []
    for index in range(len(samples)):
        if (samples[index] < low) if is_high else (samples[index] > high):
            is_high = not is_high
            found.append(index)
    return np.array(found, np.int64)


def bursts(places: Array, still: float) -> list[list[int]]:
    """Group `places` that follow each other by less than `still` samples."""
    groups: list[list[int]] = []
    for place in places.tolist():
        if groups and place - groups[-1][-1] < still:
            groups[-1].append(place)
        else:
            groups.append([place])
    return groups


def first(mask: Array) -> int:
    """The index of the first true value, or the length if there is none."""
    return mask.tobytes().find(1) % (len(mask) + 1)


def after_last(mask: Array) -> int:
    """The index after the last true value, or 0 if there is none."""
    return mask.tobytes().rfind(1) + 1


def onset(rising: Array, rest: float, swing: float) -> int:
    """The first sample that has left `rest`, in a stretch that ends well on its way up by `swing`.

    A threshold would be late on a slow rise, so a line is fitted to the foot of the rise.
    """
    risen = after_last(rising < rest + 0.1 * swing)
    pace = first(rising[risen:] > rest + 0.3 * swing)
    start = max(risen - 3 * pace - 16, 0)
    if risen - start < 8:
        return risen
    foot = rising[start : risen + pace + 1]
    quiet = level(foot[: max((risen - start) // 3, 8)])
    clear = after_last(foot < quiet.value + max(16 * quiet.noise, 0.02 * swing))
    return start + departure(foot[: clear + 1], quiet.noise)


def departure(samples: Array, noise: float) -> int:
    """The first sample off a line, after a bend or, where that fits clearly better, a step."""
    bend, bend_gain, step, step_gain = corner(samples.astype(np.float64), 0)
    return step if step_gain - bend_gain > 12 * noise**2 + 1e-4 * bend_gain else bend + 1


@compiled(nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
def corner(samples: Array, power: int) -> tuple[int, float, int, float]:
    """Where a line (`power` 0) or a parabola (1) changes course, by least squares, in linear time.

    Returns
    -------
    bend, bend_gain
        The best place ``k`` to add a term ``t - k``, and the fall in the squared error.
    both, both_gain
        The same for adding two terms, ``t - k`` to `power` and to one more.
    """
    n = len(samples)
    # Rows 0 to 2 are orthonormal polynomials; row 3 is what they leave of the samples.
    rows = np.zeros((4, n))
    for t in range(n):
        centred = t - (n - 1) / 2
        rows[0, t], rows[1, t], rows[3, t] = 1, centred, samples[t]
        rows[2, t] = centred**2 - (n * n - 1) / 12
    for row in range(power + 2):
        norm = along = 0.0
        for t in range(n):
            norm += rows[row, t] ** 2
            along += rows[row, t] * rows[3, t]
        scale = 1 / np.sqrt(norm)
        for t in range(n):
            rows[3, t] -= along / norm * rows[row, t]
            rows[row, t] *= scale

    sums = np.zeros((4, 3))  # of each row times (t - k) ** p, over t >= k
    moments = np.zeros(5)
    bend, bend_gain, both, both_gain = max(n - 2, 0), 0.0, n - 1, 0.0
    for k in range(n - 1, power + 1, -1):
        for row in range(4):
            sums[row, 2] += 2 * sums[row, 1] + sums[row, 0]
            sums[row, 1] += sums[row, 0]
            sums[row, 0] += rows[row, k]
        term = 1.0
        for p in range(5):
            moments[p] += term
            term *= n - 1 - k
        aa, ab, bb = moments[2 * power], moments[2 * power + 1], moments[2 * power + 2]
        for row in range(power + 2):
            aa -= sums[row, power] ** 2
            ab -= sums[row, power] * sums[row, power + 1]
            bb -= sums[row, power + 1] ** 2
        a, b = sums[3, power], sums[3, power + 1]
        gain = a * a / aa if power else b * b / bb
        if k < n - 1 and gain > bend_gain:
            bend, bend_gain = k, gain
        gain = (a * a * bb - 2 * a * b * ab + b * b * aa) / (aa * bb - ab * ab)
        if k < n - 1 - power and gain > both_gain:
            both, both_gain = k, gain
    return bend, bend_gain, both, both_gain
