"""Knocks on a few damped modes: a model of a click that owes nothing to the product's simulator."""

import numpy as np


def knocks(times, strengths=1.0, *, pitch=1.0, decay_s=0.012, rate=16000, noise=0.002, seed=0):
    """`strengths`, `pitch` and `decay_s` may each have a value for every knock."""
    rng = np.random.default_rng(seed)
    samples = rng.normal(0, noise, int((max(times) + 0.4) * rate))
    age = np.arange(int(0.3 * rate)) / rate
    for time, strength, scale, decay in np.broadcast(times, strengths, pitch, decay_s):
        modes = [np.cos(2 * np.pi * hz * scale * age) for hz in (900, 1700, 2300, 3100)]
        ring = np.average(modes, axis=0, weights=rng.uniform(0.8, 1.2, 4)) * np.exp(-age / decay)
        samples[round(time * rate) :][: len(age)] += strength * ring
    return samples.astype(np.float32)
