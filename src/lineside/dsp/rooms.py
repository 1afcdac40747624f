"""What a room and a microphone do to a sound."""

from collections.abc import Sequence

import numpy as np

from lineside.dsp import fft
from lineside.dsp.noise import seeded_by
from lineside.recording import Array

ECHO_S = 0.25


def in_room(
    clips: Array,
    sample_rate: float,
    rng: np.random.Generator,
    *,
    reverberation_s: float,
    echo_db: float,
    colour_db: Sequence[float],
) -> Array:
    """`clips`, shape ``(..., n_samples)``, heard from one random place. They grow by `ECHO_S`.

    Parameters
    ----------
    reverberation_s, echo_db
        The time in which echoes fall by 60 dB, and their energy against the direct sound's.
    colour_db
        The microphone's response, at even steps of pitch from 100 Hz to 16 kHz.
    """
    age = np.arange(round(ECHO_S * sample_rate)) / sample_rate
    echoes = rng.standard_normal(len(age)) * 10 ** (-3 * age / reverberation_s)
    echoes[age < 0.003] = 0
    echoes *= 10 ** (echo_db / 20) / np.linalg.norm(echoes)
    echoes[0] = 1
    length = clips.shape[-1] + len(echoes)
    size = fft.next_fast_len(length, real=True)
    corners = np.geomspace(100, 16_000, len(colour_db))
    colour = 10 ** (np.interp(fft.rfftfreq(size, 1 / sample_rate), corners, colour_db) / 20)
    response = (fft.rfft(echoes, size) * colour).astype(np.complex64)
    return fft.irfft(fft.rfft(clips, size) * response, size)[..., :length]


def retaken(clips: Array, sample_rate: float) -> Array:
    """Each clip as if recorded twice more in other places, shape ``(n_clips, 2, n_samples)``."""
    rng = seeded_by(clips)

    def again(clip: Array) -> Array:
        return in_room(
            clip,
            sample_rate,
            rng,
            reverberation_s=rng.uniform(0.1, 0.6),
            echo_db=rng.uniform(-24, -8),
            colour_db=rng.normal(0, 2, 8).tolist(),
        )[: len(clip)]

    return np.array([[again(clip), again(clip)] for clip in clips])
