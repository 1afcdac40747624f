"""What the coil's signals say about the armature."""

import numpy as np

from lineside.recording import Array
from lineside.relay_life.waveforms.edges import after_last, corner, fast_noise, first

_BINS = 400
_RELEASE_WINDOW_S = 1e-4


def seating(current: Array) -> int | None:
    """Where the armature reaches the core, in the coil's current from when it is switched on.

    The armature's motion pulls the rising current down, and the pull ends in a cusp when it stops.
    """
    width = len(current) // _BINS + 1
    if len(current) < 32:
        return None
    means = current[: len(current) // width * width].reshape(-1, width) @ np.full(
        width, 1 / width, np.float32
    )
    sign = 1 if means[-1] > means[0] else -1
    means *= sign
    noise = fast_noise(current) / width**0.5
    sag = np.maximum.accumulate(means) - means
    dip = int(sag.argmax())
    if (
        sag[dip] < max(8 * noise, 0.01 * (means[-1] - means[0]))
        or means[-1] < means[dip] + sag[dip] / 2
    ):
        return None
    # A parabola is fitted to each side of the dip, short of the bend where it starts.
    start = max(min(after_last(sag[:dip] < 0.4 * sag[dip]), dip - 2) * width - 4, 0)
    stop = (dip + max(first(sag[dip:] < 0.05 * sag[dip]), 3)) * width + 4
    cusp = start + corner(current[start:stop].astype(np.float64), 1)[2] + 1
    # A rounded dip has no cusp, and its lowest part stands for it.
    raised = means > means[dip] + 4 * noise
    left, right = after_last(raised[:dip]), dip + first(raised[dip:])
    return (
        cusp if (left - 1) * width <= cusp <= (right + 1) * width else (left + right) * width // 2
    )


def starts_from_rest(current: Array | None) -> bool:
    """Whether a recording that starts with the coil on does so as it is switched on."""
    return current is not None and bool(abs(current[:2].mean()) < 0.01 * np.abs(current).max())


def release_voltage(voltage: Array, off: int, released: int, sample_rate: float) -> float:
    """The coil's mean voltage over 0.2 ms about the sample `released`."""
    reach = min(int(_RELEASE_WINDOW_S * sample_rate), released - off)
    near = voltage[released - reach : released + reach + 1]
    return float(near.sum()) / len(near)
