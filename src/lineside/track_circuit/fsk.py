"""The ZPW-2000A signal: a carrier keyed 11 Hz up and down at one of 18 low frequencies."""

from collections.abc import Sequence
from functools import lru_cache
from statistics import mode
from typing import NamedTuple

import numpy as np

from lineside.recording import Array
from lineside.track_circuit.section import NOMINAL_CARRIERS_HZ, nominal_carrier

SHIFT_HZ = 11.0
CARRIERS_HZ = tuple(round(hz + step, 1) for hz in NOMINAL_CARRIERS_HZ for step in (1.4, -1.3))
# Two of the low frequencies are no cab signal. The names are the usual ones, which a line may vary.
_CODE_NAMES = "L3 L L2 LU U2 LU2 U UU UUS U2S L5 U3 L4 HB - HU - H"
CODES = {round(10.3 + 1.1 * k, 1): name.strip("-") for k, name in enumerate(_CODE_NAMES.split())}

_BAND_HZ = 250  # Around a carrier, enough for every line that has any power.
_KEYINGS = 48
_DETUNINGS_HZ = (-0.3, 0.0, 0.3)
_CHUNK_S, _TAPER_S = 0.1, 0.02
_MOST_OF_IT = 0.45
# Among the 144 signals, noise alone scores below 16.
_HEARD = 22.0
_SKIRT = 1e-4  # The share of a carrier's power that can spill into another's band.


class Signal(NamedTuple):
    """What a channel carries. `low_hz` is None if it is not keyed, and `carrier_hz` if unheard."""

    rms: float
    carrier_hz: float | None = None
    low_hz: float | None = None


def keying_phase(time_s: Array, low_hz: Array | float, start: Array | float = 0.0) -> Array:
    """The phase, in radians, that the keying adds to the carrier. `start` is in periods."""
    triangle = 0.25 - np.abs((time_s * low_hz + start) % 1 - 0.5)
    return 2 * np.pi * SHIFT_HZ / low_hz * triangle


def modulate(
    carrier_hz: float,
    low_hz: float,
    n_samples: int,
    sample_rate: float,
    start: float = 0.0,
    phase: Array | float = 0.0,
) -> Array:
    """A signal with an RMS of 1, shape ``(..., n_samples)`` for a `phase` of ``(..., 1)``."""
    time = np.arange(n_samples) / sample_rate
    angle = 2 * np.pi * carrier_hz * time + keying_phase(time, low_hz, start)
    return np.sqrt(2) * np.cos(angle + phase)


def decode(samples: Array, sample_rate: float, expected_hz: float | None = None) -> Signal:
    """Find the carrier, the code and the signal's own RMS in about a second of one channel.

    Each of the 144 signals is matched at every phase of its keying, which is the likeliest choice
    in white noise. Noise, hum and other carriers do not count towards the RMS.

    Parameters
    ----------
    samples
        Shape ``(n_samples,)``.
    expected_hz
        The section's carrier. If it is heard, a stronger one from a neighbour is passed over.
    """
    seconds = len(samples) / sample_rate
    spectrum = np.fft.rfft(samples * _taper(len(samples), seconds)) / len(samples)
    bands = {
        nominal: band
        for nominal in NOMINAL_CARRIERS_HZ
        if len(band := _band(spectrum, nominal, seconds)) == round(_BAND_HZ * seconds)
    }
    powers = {nominal: float(np.sum(np.abs(band) ** 2)) for nominal, band in bands.items()}
    own = expected_hz and nominal_carrier(expected_hz)
    found = []
    for nominal in sorted(bands, key=lambda hz: (hz != own, -powers[hz])):
        signal, clarity = _match(bands[nominal], nominal, seconds)
        if clarity > _HEARD and signal.rms**2 > _SKIRT * max(powers.values()):
            return signal
        found.append(signal)
    return Signal(found[0].rms)


def separated(samples: Array, sample_rate: float, carrier_hz: float) -> tuple[Array, Array]:
    """What lies in a carrier's band of one channel, and the rest without its offset. Ends fade."""
    seconds, nominal = len(samples) / sample_rate, nominal_carrier(carrier_hz)
    samples = (samples - samples.mean()) * _taper(len(samples), seconds)
    kept = np.zeros_like(spectrum := np.fft.rfft(samples))
    _band(kept, nominal, seconds)[:] = _band(spectrum, nominal, seconds)
    carrier = np.fft.irfft(kept, len(samples))
    return carrier, samples - carrier


def agreed(signals: Sequence[Signal]) -> tuple[float | None, float | None]:
    """The carrier and the low frequency that most of `signals` carry."""
    heard = [(signal.carrier_hz, signal.low_hz) for signal in signals if signal.carrier_hz]
    return mode(heard) if heard else (None, None)


def lowest_rate(carrier_hz: float) -> float:
    """The sample rate in Hz that a carrier's whole band needs."""
    return 2 * nominal_carrier(carrier_hz) + _BAND_HZ + 20


def _taper(n: int, seconds: float) -> Array:
    """Soft ends, which keep a signal within its band."""
    time = np.arange(n) * seconds / n
    return np.sin(np.pi / 2 * np.minimum(np.minimum(time, seconds - time) / _TAPER_S, 1)) ** 2


def _band(spectrum: Array, nominal: int, seconds: float) -> Array:
    n = round(_BAND_HZ * seconds)
    first = round(nominal * seconds) - n // 2
    return spectrum[first : first + n]


def _match(band: Array, nominal: int, seconds: float) -> tuple[Signal, float]:
    """The signal that fits one carrier's band best, and its power over that of noise.

    That is zero where the band mostly holds something else.
    """
    n = len(band)
    time = np.arange(n) * seconds / n
    slow = np.fft.ifft(np.fft.ifftshift(band)) * n * np.sqrt(2)
    carriers = np.array([hz for hz in CARRIERS_HZ if nominal_carrier(hz) == nominal])
    offsets = (carriers[:, None] + _DETUNINGS_HZ).ravel() - round(nominal * seconds) / seconds
    tuned = slow[:, None] * np.exp(-2j * np.pi * time[:, None] * offsets)
    scores = np.abs(_keyings(n, seconds) @ tuned.astype(np.complex64))
    keying, tuning = np.unravel_index(scores.argmax(), scores.shape)

    # In short chunks the level does not depend on the exact frequencies.
    steady = tuned[:, tuning] * _keyings(n, seconds)[keying]
    chunks = np.array_split(steady, max(round(seconds / _CHUNK_S), 1))
    rms = float(sum(abs(chunk.sum()) for chunk in chunks) / _taper(n, seconds).sum())
    noise = np.median(np.abs(np.fft.fft(steady)) ** 2) / np.log(2)
    carrier = float(carriers[tuning // len(_DETUNINGS_HZ)])
    signal = Signal(rms, carrier, [*CODES, None][keying // _KEYINGS])
    power, above_noise = float(scores.max()) ** 2, n * (np.sum(np.abs(slow) ** 2) - noise)
    return signal, power / (noise + 1e-30) if power > _MOST_OF_IT * above_noise else 0.0


@lru_cache(maxsize=4)
def _keyings(n: int, seconds: float) -> Array:
    """What undoes each code at each phase, and last no keying: shape ``(18 * _KEYINGS + 1, n)``."""
    low, start = np.array(list(CODES))[:, None, None], np.arange(_KEYINGS)[:, None] / _KEYINGS
    phase = keying_phase(np.arange(n) * seconds / n, low, start).reshape(-1, n)
    return np.exp(-1j * np.vstack([phase, np.zeros(n)]).astype(np.float32))
