"""The paper's synthetic signal (Eq. 18 and Table 1)."""

from typing import NamedTuple

import numpy as np

from lineside.recording import Array

SAMPLE_RATE = 45_600.0
SECONDS = 0.5
FAULT_HZ = 85.0
_KNOCKS = 10


class SyntheticParts(NamedTuple):
    """The three terms of Eq. 18, each of shape ``(22800,)``."""

    harmonics: Array
    impacts: Array
    knocks: Array


def synthetic_parts(seed: int = 0) -> SyntheticParts:
    """Two shaft harmonics, a fault that rings 4250 Hz 85 times a second, and ten stray knocks."""
    rng = np.random.default_rng(seed)
    time = np.arange(round(SECONDS * SAMPLE_RATE)) / SAMPLE_RATE

    def rings(
        starts: Array, sizes: Array, hz: Array | float, damping: float, phase: float
    ) -> Array:
        age = 2 * np.pi * hz * (time[:, None] - starts)
        wave = np.exp(-damping * np.abs(age)) * np.sin(np.sqrt(1 - damping**2) * age + phase)
        return (wave * (age >= 0)) @ sizes

    turns = 2 * np.pi * 50 * time
    blows = np.arange(0, SECONDS, 1 / FAULT_HZ)
    blows += rng.normal(0, 0.01 / FAULT_HZ, len(blows))
    when, size, hz = (rng.uniform(*span, _KNOCKS) for span in [(0, SECONDS), (-2, 2), (2e3, 6e3)])
    return SyntheticParts(
        10 * np.cos(turns + np.pi / 2) + 5 * np.cos(2 * turns + np.pi),
        rings(blows, rng.random(len(blows)), 4250, 0.03, 1.5 * np.pi),
        rings(when, size, hz, 0.025, 0),
    )
