"""The textbook envelope method, as a competent user would write it with SciPy."""

import numpy as np
from scipy import fft, ndimage, signal


def textbook(samples, rate: float, orders: dict[str, float], rpm: float, tolerance: float) -> str:
    """Cepstrum pre-whitening, the squared envelope spectrum, and three harmonics against noise."""
    spectrum = fft.rfft(samples - samples.mean())
    white = fft.irfft(spectrum / (np.abs(spectrum) + 1e-30), len(samples))
    envelope = np.abs(signal.hilbert(white)) ** 2
    step = rate / len(samples)
    shaft = rpm / 60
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
