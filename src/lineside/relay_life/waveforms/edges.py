"""Levels, switchings and onsets of switched signals. Places are indices of samples."""

from bisect import bisect
from dataclasses import dataclass

from lineside.recording import Array
from lineside.relay_life.waveforms.corners import departure

_IQR_PER_SIGMA = 1.349
# The least gap between two levels, in spreads of that nearer to zero and of the other. Inductance
# rounds the currents, and the coil's signals die away slowly.
_STEADINESS = {
    "coil_voltage": (0, 6),
    "coil_current": (0, 3),
    "contact_voltage": (3, 8),
    "contact_current": (8, 3),
}


@dataclass(slots=True)
class Level:
    """The median of some samples, and their robust standard deviation."""

    value: float
    noise: float


def _ranked(samples: Array, step: int) -> Array:
    """Every `step`-th sample, in rising order."""
    some = samples[::step].copy()
    some.sort()
    return some


def level(samples: Array) -> Level:
    """The level of a stretch that is mostly steady, from a few hundred of its samples."""
    some = _ranked(samples, len(samples) // 256 + 1)
    return _level_between(some, 0, len(some))


def _level_between(ordered: Array, start: int, stop: int) -> Level:
    if not (n := stop - start):
        return Level(0.0, 0.0)
    spread = ordered.item(start + 3 * n // 4) - ordered.item(start + n // 4)
    return Level(ordered.item(start + n // 2), spread / _IQR_PER_SIGMA)


def fast_noise(samples: Array) -> float:
    """The noise from one sample to the next, which switching and drift hardly touch."""
    step = len(samples) // 256 + 1
    steps = samples[1::step] - samples[:-1:step]
    steps.sort()
    return _level_between(steps, 0, len(steps)).noise / 2**0.5


def survey(samples: Array, sample_rate: float) -> Array:
    """Samples at most a millisecond apart, in rising order."""
    return _ranked(samples, int(min(len(samples) / 500, sample_rate / 1000)) or 1)


def plateaus(samples: Array, sample_rate: float, role: str) -> tuple[Level, Level] | None:
    """The levels between which a signal switches, if it does: that nearer to zero first.

    Spikes do not count as a level. Noise, hum and drift have none.
    """
    ordered, noise = survey(samples, sample_rate), fast_noise(samples)
    n = len(ordered)
    of_near, of_far = _STEADINESS[role]
    for share in (0.2, 0.05, 0.005, 0):
        skip = int(share * n)
        split = bisect(ordered.data, (ordered.item(skip) + ordered.item(-1 - skip)) / 2)
        if not 2 <= split <= n - 2:
            continue
        low, high = _level_between(ordered, 0, split), _level_between(ordered, split, n)
        near, far = (low, high) if high.value > -low.value else (high, low)
        least = max(8 * noise, of_near * near.noise, of_far * far.noise, 0.2 * abs(far.value))
        if high.value - low.value > least:
            return near, far
    return None


def past(samples: Array, threshold: float, direction: float) -> bytes:
    """A 1 for each sample beyond `threshold` in a `direction`. Bytes are quick to search."""
    return (samples > threshold if direction > 0 else samples < threshold).tobytes()


def first(marks: bytes, mark: int = 1, start: int = 0) -> int:
    """The place of the first `mark` from `start` on, or the length if there is none."""
    return marks.find(mark, start) % (len(marks) + 1)


def after_last(marks: bytes, mark: int = 1, stop: int | None = None) -> int:
    """The place after the last `mark` before `stop`, or 0 if there is none."""
    return marks.rfind(mark, 0, stop) + 1


def switchings(setting: bytes, resetting: bytes) -> list[int]:
    """Where a latch changes its state. It starts reset."""
    places = []
    place = setting.find(1)
    while place >= 0:
        places.append(place)
        setting, resetting = resetting, setting
        place = setting.find(1, place + 1)
    return places


def bursts(places: list[int], still: float) -> list[list[int]]:
    """Group `places` that follow each other by less than `still` samples."""
    groups: list[list[int]] = []
    for place in places:
        if groups and place - groups[-1][-1] < still:
            groups[-1].append(place)
        else:
            groups.append([place])
    return groups


def onset(moving: Array, rest: float, swing: float) -> int:
    """The first sample that has left `rest`, in a stretch that ends well on its way by `swing`.

    A threshold would be late on a slow edge, so a line is fitted to the foot of the edge.
    """
    left = after_last(past(moving, rest + 0.1 * swing, swing), 0)
    pace = first(past(moving[left:], rest + 0.3 * swing, swing))
    start = max(left - 3 * pace - 16, 0)
    if left - start < 8:
        return left
    foot = moving[start : left + pace + 1]
    quiet = level(foot[: max((left - start) // 3, 8)])
    share = max(16 * quiet.noise / abs(swing), 0.02)
    stop = after_last(past(foot, quiet.value + share * swing, swing), 0) + 1
    # The foot has taken about 5 * share * pace samples, and more rest than this adds nothing.
    skip = max(stop - int(40 * share * pace) - 20, 0)
    return start + skip + departure(foot[skip:stop], quiet.noise)
