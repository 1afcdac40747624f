"""Section 2: a clip's MFCC image, its CWT image, and their fusion.

Images have shape ``(n_clips, side, side)``, time to the right and the first coefficient or the
lowest frequency at the bottom. Their grey levels are bytes, on a scale that is the same for all.
"""

import numpy as np

from lineside.dsp.cwt import scalogram
from lineside.dsp.mel import mel_edges
from lineside.dsp.mfcc import mfcc
from lineside.dsp.pyramid import fuse
from lineside.recording import Array

LOWEST_HZ = 10.0
OMEGA = 24.0
N_MELS, N_MFCC = 64, 40
FRAME_S = 0.016
RANGE_DB = 60.0

# Most coefficients are within this many decibels of zero; the first few are ten times as large.
_USUAL_COEFFICIENT = 10.0
_LARGEST_COEFFICIENT = 200.0


def mfcc_images(clips: Array, rate_hz: float, side: int) -> Array:
    """Eqs. 1 to 11, for `clips` of shape ``(n_clips, n_samples)`` with a peak of 1."""
    hop = max(clips.shape[1] // side, 1)
    n_fft = 2 ** round(np.log2(max(FRAME_S * rate_hz, hop)))
    cepstra = mfcc(clips, rate_hz, n_mfcc=N_MFCC, n_mels=N_MELS, n_fft=n_fft, hop=hop)
    limit = np.arcsinh(_LARGEST_COEFFICIENT / _USUAL_COEFFICIENT)
    grey = _bytes(0.5 + np.arcsinh(cepstra / _USUAL_COEFFICIENT) / (2 * limit))
    rows, columns = (((np.arange(side) + 0.5) * n / side).astype(int) for n in grey.shape[1:])
    return grey[:, rows[::-1, None], columns]


def cwt_frequencies(rate_hz: float, side: int) -> Array:
    """The frequency of each row in Hz, top first: from 10 Hz to half the rate, on the mel scale."""
    return mel_edges(side - 2, LOWEST_HZ, rate_hz / 2)[::-1]


def cwt_images(clips: Array, rate_hz: float, side: int) -> Array:
    """Eqs. 12 and 13, in decibels below each image's brightest point."""
    hz = cwt_frequencies(rate_hz, side)
    magnitude = scalogram(clips, rate_hz, hz, side, omega=OMEGA) / np.sqrt(hz, dtype="f4")[:, None]
    decibels = 20 * np.log10(magnitude + np.float32(1e-20))
    return _bytes(1 + (decibels - decibels.max(axis=(1, 2), keepdims=True)) / RANGE_DB)


def fused_images(clips: Array, rate_hz: float, side: int) -> Array:
    """Eqs. 14 to 25: the two images above, through a pyramid of four levels."""
    both = mfcc_images(clips, rate_hz, side), cwt_images(clips, rate_hz, side)
    pairs = zip(*(images / np.float32(255) for images in both), strict=True)
    return np.array([_bytes(fuse(*pair)) for pair in pairs])


def _bytes(grey: Array) -> Array:
    return np.rint(255 * np.clip(grey, 0, 1)).astype(np.uint8)


IMAGES = {"mfcc": mfcc_images, "cwt": cwt_images, "fusion": fused_images}
