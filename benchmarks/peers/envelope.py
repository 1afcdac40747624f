"""Bench bearings by the textbook envelope method, in SciPy."""

import numpy as np
import soundfile
from scipy import fft, ndimage, signal


def textbook(samples, rate: float, orders: dict[str, float], rpm: float, tolerance: float) -> str:
    """Cepstrum pre-whitening, and then the whole band's envelope."""
    spectrum = fft.rfft(samples - samples.mean())
    white = fft.irfft(spectrum / (np.abs(spectrum) + 1e-30), len(samples))
    envelope = np.abs(signal.hilbert(white)) ** 2
    return strongest_part(envelope, len(samples) / rate, orders, rpm, tolerance)


def strongest_part(envelope, seconds: float, orders, rpm: float, tolerance: float) -> str:
    """Three harmonics of each part against the noise, in the squared envelope's spectrum."""
    step, shaft = 1 / seconds, rpm / 60
    power = np.abs(fft.rfft(envelope - envelope.mean())) ** 2
    power = power[: int(4 * orders["inner"] * shaft / step)]
    ratio = power / ndimage.median_filter(power, max(int(2 * shaft / step), 51)) * np.log(2)
    ratio = ndimage.maximum_filter1d(ratio, 3)
    speeds = shaft * (1 + np.linspace(-tolerance, tolerance, 401))
    scores = {
        part: max(
            ratio[np.round(np.outer([1, 2, 3], speeds) * orders[part] / step).astype(int)].sum(0)
        )
        for part in ("outer", "inner", "roller")
    }
    best = max(scores, key=scores.get)
    # Noise alone passes this in about 1% of recordings.
    return best if scores[best] > 20 else "healthy"


def orders_of(geometry: str) -> dict[str, float]:
    rollers, roller, pitch, angle = map(float, geometry.split(","))
    ratio = roller / pitch * np.cos(np.radians(angle))
    return {
        "outer": rollers / 2 * (1 - ratio),
        "inner": rollers / 2 * (1 + ratio),
        "roller": pitch / roller * (1 - ratio**2),
    }


def diagnose(rows, learnt, method=textbook):
    return [
        method(
            *soundfile.read(row["file"], dtype="float32"),
            orders_of(row["geometry"]),
            float(row["rpm"]),
            float(row["speed_tolerance_pct"]) / 100,
        )
        for row in rows
    ]
