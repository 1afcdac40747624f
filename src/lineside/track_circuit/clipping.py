"""Whether a sensor or a recorder ran out of range."""

import numpy as np

from lineside.recording import Array
from lineside.track_circuit.fsk import Signal, separated

_LEAST_COUNT = 4
# Rounding also repeats values. On a sine's crest the top step holds up to 2.4 times the next.
_PILED_UP = 3
_OF_A_WAVE = 0.015
_CREST = 0.97  # Samples above this share of the carrier's amplitude are on its crests.
_FLATTENED = 0.04
_CLEAR = 5  # Standard errors


def flat_topped(values: Array, share: float) -> bool:
    """Whether over `share` of `values` are piled up at their greatest."""
    top = values >= values.max() - 1e-4 * np.ptp(values)
    if not max(share * len(values), _LEAST_COUNT) <= top.sum() < len(values):
        return False
    return bool(top.sum() > _PILED_UP * np.sum(values == values[~top].max()))


def is_clipped(samples: Array, sample_rate: float, signal: Signal) -> bool:
    """Whether about a second of one channel, which carries `signal`, is clipped on either side.

    A sensor that saturates before noise is added leaves no flat top. Its crests fall short of those
    of the carrier's own band instead.
    """
    if not signal.carrier_hz:
        return False
    if flat_topped(samples, _OF_A_WAVE) or flat_topped(-samples, _OF_A_WAVE):
        return True
    amplitude = np.sqrt(2) * signal.rms
    carrier, rest = separated(samples, sample_rate, signal.carrier_hz)
    for side in 1, -1:
        short = -side * rest[side * carrier > _CREST * amplitude]
        if len(short) > _LEAST_COUNT and short.mean() > max(
            _FLATTENED * amplitude, _CLEAR * short.std() / np.sqrt(len(short))
        ):
            return True
    # At some rates the harmonics of clipping are aliased into the carrier's band.
    return bool(np.ptp(samples) / 2 < (1 - _FLATTENED) * amplitude)
