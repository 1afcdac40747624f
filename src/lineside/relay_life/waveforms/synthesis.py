"""The four signals of one simulated operation, and its true instants."""

from itertools import pairwise

import numpy as np

from lineside.recording import Array
from lineside.relay_life.waveforms import physics
from lineside.relay_life.waveforms.options import INSTANTS
from lineside.relay_life.waveforms.physics import Operations

SECONDS = 0.1
_ON, _OFF = 0.003, 0.055
_BACK_EMF = 0.3  # how far the moving armature pulls the coil's current down


def synthesise(
    one: Operations,
    sample_rate: float,
    noise: float,
    rng: np.random.Generator,
    status: str = "ok",
) -> tuple[Array, dict[str, float]]:
    """Record one operation for 0.1 s.

    Parameters
    ----------
    one
        A single operation.
    noise
        RMS, as a share of each signal's full level. Both currents get an offset of that size too.
    status
        ``ok``, ``failed_to_make`` or ``failed_to_break``.

    Returns
    -------
    samples : ndarray of shape (4, n_samples)
        Coil voltage and current, then contact voltage and current, in V and A.
    instants : dict
        Those that took place, in seconds.
    """
    time = np.arange(round(SECONDS * sample_rate)) / sample_rate
    on, off = rng.uniform(0, 1e-3, 2) + (_ON, _OFF)  # noqa: RUF005
    touch, part = on + one.touches[0], off + one.parts[0]
    moments = [on, touch, touch + one.bounces_for[0], on + one.seats[0], off, part]
    instants = dict(zip(INSTANTS, map(float, [*moments, part + one.burns_for[0]]), strict=True))
    if status != "ok":
        del instants["arc_start"], instants["arc_end"]
    if status == "failed_to_make":
        del instants["touch"], instants["bounce_end"]

    samples = np.stack([*_coil(one, time - on, off - on), *_contact(one, time, instants)])
    full = [physics.COIL_V, physics.COIL_V / physics.COIL_OHM, physics.LOAD_V, one.load_a[0]]
    errors = rng.standard_normal(samples.shape, np.float32)
    errors[1::2] += rng.standard_normal((2, 1), np.float32)
    return (samples + noise * np.c_[full] * errors).astype(np.float32), instants


def _coil(one: Operations, since_on: Array, on_for: float) -> tuple[Array, Array]:
    def closing(time: Array) -> Array:
        travel = np.clip((time - one.moves) / one.stroke_s, 0, 1) ** 3
        return -np.expm1(-time.clip(0) / one.coil_tau) * (1 - _BACK_EMF * travel) ** 2

    seated = 1 - (1 - closing(one.seats)) * np.exp((one.seats - since_on) / physics.SEATED_TAU)
    since_off = (since_on - on_for).clip(0)
    current = np.where(since_on < one.seats, closing(since_on), seated)
    current *= physics.falling_current(since_off) / physics.COIL_OHM
    voltage = (since_on >= 0) * np.exp(-since_off / physics.SUPPLY_TAU)
    return physics.COIL_V * voltage, physics.COIL_V * current


def _contact(one: Operations, time: Array, instants: dict[str, float]) -> tuple[Array, Array]:
    voltage, current = np.full(len(time), physics.LOAD_V), np.zeros(len(time))
    if "touch" not in instants:
        return voltage, current
    bounces = np.column_stack(one.flights).ravel()
    changes = instants["touch"] + np.sort(np.r_[0, bounces[np.isfinite(bounces)]])
    amperes = 0.0
    for index, (start, end) in enumerate(pairwise([*changes, instants.get("arc_start", SECONDS)])):
        span = slice(*np.searchsorted(time, [start, end]))
        # In a bounce the current goes on through a short arc.
        flying = index % 2
        steady = one.load_a[0] * (1 - flying * physics.ARC_V / physics.LOAD_V)
        left = np.exp((start - np.r_[time[span], end]) / physics.LOAD_TAU)
        flowing = steady + (amperes - steady) * left
        current[span], amperes = flowing[:-1], flowing[-1]
        voltage[span] = physics.ARC_V if flying else one.contact_ohm * current[span]
    if "arc_start" in instants:
        span = slice(*np.searchsorted(time, [instants["arc_start"], instants["arc_end"]]))
        voltage[span], current[span] = one.arc(time[span] - instants["arc_start"])
    return voltage, current
