"""What the coil's signals say about the armature."""

import numpy as np

from lineside.recording import Array
from lineside.relay_life.waveforms.corners import cusp
from lineside.relay_life.waveforms.edges import after_last, fast_noise, first, past

_BINS = 400
_RELEASE_WINDOW_S = 1e-4


def seating(current: Array) -> int | None:
    """Where the armature reaches the core, in the coil's current from when it is switched on.

    The armature's motion pulls the rising current down, and the pull ends in a cusp when it stops.
    """
    width = len(current) // _BINS + 1
    if len(current) < 32:
        return None
    sums = current[: len(current) // width * width].reshape(-1, width).dot(np.ones(width, "f"))
    rise = sums.item(-1) - sums.item(0)
    if rise <= 0:
        sums, rise = -sums, -rise
    noise = fast_noise(current) * width**0.5
    sag = np.maximum.accumulate(sums) - sums
    dip = int(sag.argmax())
    depth, lowest = sag.item(dip), sums.item(dip)
    if depth < max(8 * noise, 0.01 * rise) or sums.item(-1) < lowest + depth / 2:
        return None
    # A parabola is fitted to each side of the dip, short of the bend where it starts.
    start = max(min(after_last(past(sag, 0.3 * depth, -1), 1, dip), dip - 2) * width - 4, 0)
    stop = max(first(past(sag, 0.01 * depth, -1), 1, dip), dip + 3) * width + 4
    seated = start + cusp(current[start:stop])
    # A rounded dip has no cusp, and its lowest part stands for it.
    raised = past(sums, lowest + 4 * noise, 1)
    left, right = after_last(raised, 1, dip), first(raised, 1, dip)
    is_sharp = (left - 1) * width <= seated <= (right + 1) * width
    return seated if is_sharp else (left + right) * width // 2


def starts_from_rest(current: Array | None) -> bool:
    """Whether a recording that starts with the coil on does so as it is switched on."""
    return current is not None and bool(abs(current[:2].mean()) < 0.01 * np.abs(current).max())


def release_voltage(voltage: Array, off: int, released: int, sample_rate: float) -> float:
    """The coil's mean voltage over 0.2 ms about the sample `released`."""
    reach = min(int(_RELEASE_WINDOW_S * sample_rate), released - off)
    near = voltage[released - reach : released + reach + 1].tolist()
    return float(sum(near) / len(near))
