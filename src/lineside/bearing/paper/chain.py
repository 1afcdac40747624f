"""The paper's signal processing, from segments to the part that holds the impacts."""

from typing import NamedTuple

import numpy as np

from lineside.bearing.paper.settings import ChainSettings
from lineside.dsp.resonance import decompose_resonance, search_q
from lineside.dsp.sparse_denoise import sparse_denoise
from lineside.dsp.statistics import kurtosis
from lineside.dsp.vmd import vmd
from lineside.recording import Array

# The search decomposes 20 or 68 times, so it takes an excerpt and stops sooner.
_SEARCH_SAMPLES = 4800
_SEARCH_ITERATIONS = 25


class Stages(NamedTuple):
    """Segments after denoising and after separation, and the Q factors if RSSD was used."""

    denoised: Array
    impacts: Array
    q: tuple[float, float] | None = None


def run_chain(segments: Array, settings: ChainSettings) -> Stages:
    """Denoise and separate the segments of one recording, shape ``(n_segments, n_samples)``."""
    denoised = segments
    if settings.denoise:
        denoised = sparse_denoise(segments, threshold=settings.threshold, omp=settings.omp)
    denoised = denoised.astype(np.float32)
    if settings.separation == "none":
        return Stages(denoised, denoised)
    if settings.separation == "vmd":
        modes = (vmd(segment).signals for segment in denoised)
        return Stages(denoised, np.array([each[kurtosis(each).argmax()] for each in modes]))
    q_high, q_low = settings.q_high, settings.q_low
    if settings.q_search != "none":
        middle = denoised[len(denoised) // 2]
        q_high, q_low = search_q(
            middle[max(len(middle) - _SEARCH_SAMPLES, 0) // 2 :][:_SEARCH_SAMPLES],
            redundancy=settings.redundancy,
            iterations=_SEARCH_ITERATIONS,
            exhaustive=settings.q_search == "exhaustive",
        )
    parts = decompose_resonance(
        denoised,
        q_high=q_high,
        q_low=q_low,
        redundancy=settings.redundancy,
        iterations=settings.iterations,
    )
    return Stages(denoised, parts.low, (q_high, q_low))
