"""The Morlet scalogram against fCWT, and its error against the whole transform in 64 bits."""

import fcwt
import numpy as np
from harness import best_time, print_machine, print_table
from scipy import fft

from lineside.dsp.cwt import scalogram
from lineside.relay_sound.mechanism import Relay

RATE, SIDE, OMEGA = 32_000, 224, 6.0


def sound(length: int) -> np.ndarray:
    """Relay clicks in noise."""
    rng = np.random.default_rng(0)
    clicks = Relay.draw("JWXC-1700", rng).clicks([True, False], RATE, rng).ravel()
    return (np.resize(clicks / clicks.std(), length) + rng.normal(0, 0.3, length)).astype("f4")


def pooled(transform: np.ndarray) -> np.ndarray:
    parts = transform.view(transform.real.dtype).reshape(len(transform), SIDE, -1)
    return np.sqrt(np.einsum("ijk,ijk->ij", parts, parts) / (parts.shape[2] / 2))


def exact(signal: np.ndarray, hz: np.ndarray) -> np.ndarray:
    size = fft.next_fast_len(len(signal) + RATE)
    spectrum, bins = fft.fft(signal.astype(float), size), fft.fftfreq(size, 1 / RATE)
    rows = (fft.ifft(spectrum * 2 * np.exp(-0.5 * (OMEGA * (bins / f - 1)) ** 2)) for f in hz)
    return np.vstack([pooled(row[None, : len(signal)]) for row in rows])


def compare(seconds: float) -> list[object]:
    signal = sound(round(seconds * RATE / SIDE) * SIDE)
    wavelet = fcwt.Morlet(OMEGA / (2 * np.pi))
    scales = fcwt.Scales(wavelet, fcwt.FCWT_LOGSCALES, RATE, 10, RATE / 2, SIDE)
    peer = fcwt.FCWT(wavelet, 1, False, True)
    hz, transform = np.zeros(SIDE, "f4"), np.zeros((SIDE, len(signal)), "c8")
    scales.getFrequencies(hz)
    hz = np.minimum(hz, RATE / 2)
    repeats = 2 if seconds > 1 else 10
    alone = best_time(lambda: peer.cwt(signal, scales, transform), repeats)
    theirs = alone + best_time(lambda: pooled(transform), repeats)
    ours = best_time(lambda: scalogram(signal, RATE, hz, SIDE, omega=OMEGA), repeats)
    truth = exact(signal, hz)
    error = np.linalg.norm(scalogram(signal, RATE, hz, SIDE, omega=OMEGA) - truth)
    times = (f"{1000 * time:.1f} ms" for time in (ours, theirs))
    return [
        f"{seconds:g} s",
        *times,
        f"{theirs / ours:.1f}x",
        f"{error / np.linalg.norm(truth):.2%}",
    ]


if __name__ == "__main__":
    print_machine()
    print(f"{SIDE} x {SIDE} pixels, from 10 Hz to {RATE // 2} Hz in equal ratios, one core\n")
    header = ["Sound", "lineside", "fCWT, pooled into the image", "Ratio", "Error"]
    print_table(header, [compare(seconds) for seconds in (0.1, 0.5, 10)], name="scalogram-speed")
