"""Which microphones work, and whether they heard anything pass."""

from collections.abc import Sequence

import numpy as np

from lineside.bearing.screening import screen
from lineside.dsp.statistics import median
from lineside.errors import InputError
from lineside.message import Message
from lineside.recording import Array

_DEAD_DB = -15.0
_LEAST_SWELL_DB = 1.0
_FAULTS = {
    "silent": Message("is dead"),
    "clipped": Message("is clipped"),
    "non_finite": Message("has samples that are NaN or infinite"),
}


def treble(signals: Array, sample_rate: float) -> Array:
    """The signals without wind and hum: the change over an eighth of a millisecond."""
    lag = max(round(sample_rate / 8000), 1)
    changes = np.zeros_like(signals)
    np.subtract(signals[..., lag:], signals[..., :-lag], out=changes[..., lag:])
    return changes


def block_power(signals: Array, size: int) -> Array:
    """The mean square of each whole block of `size` samples."""
    blocks = signals[..., : signals.shape[-1] // size * size].reshape(*signals.shape[:-1], -1, size)
    return np.einsum("...i,...i", blocks, blocks) / size


def swells_again(signal: Array, sample_rate: float, at_s: float, reach_s: float) -> bool:
    """Whether the sound is about as loud far from `at_s` as within `reach_s` of it."""
    size = min(round(reach_s * sample_rate), len(signal))
    changes = np.abs(treble(signal, sample_rate)) ** 0.5  # a knock then counts for little
    levels = block_power(changes, size)
    far = np.abs((np.arange(len(levels)) + 0.5) * size / sample_rate - at_s) > 2.5 * reach_s
    swell = levels - levels.min()
    return bool(swell[far].max(initial=0) > 0.7 * swell[~far].max(initial=0))


def working_microphones(
    samples: Array, sample_rate: float, indices: Sequence[int], during: slice
) -> tuple[list[int], Array, list[Message]]:
    """Leave out the microphones that are dead, clipped or corrupt `during` the pass.

    Returns
    -------
    working
        Those of `indices` that remain.
    signals
        Their samples as float32, with any that is far louder than the rest turned down.
    warnings
        What was left out, and why.

    Raises
    ------
    InputError
        If none remains, or the sound is too steady for anything to have passed.
    """
    faults: dict[int, InputError] = {}
    warnings = []
    for index in indices:
        try:
            notes = screen(samples[index, during])
        except InputError as error:
            faults[index] = error
        else:
            warnings += [
                Message("Microphone {number}: {note}", number=index + 1, note=note)
                for note in notes
            ]
    working = [index for index in indices if index not in faults]
    if not working:
        raise faults[indices[0]]
    signals = samples[working]
    peak = np.maximum(signals.max(), -signals.min())
    if not np.isfinite(peak):
        peak = np.abs(np.nan_to_num(signals, copy=False, posinf=0, neginf=0)).max()
    signals /= peak
    signals = np.ascontiguousarray(signals, np.float32)

    size = min(round(0.06 * sample_rate), signals.shape[1])
    power = np.array([block_power(treble(signal, sample_rate), size) for signal in signals])
    levels = power.mean(axis=1) + 1e-30
    # One microphone may howl, and any number may be dead.
    usual = np.sort(levels)[-2 if len(levels) > 2 else -1]
    alive = levels > usual * 10 ** (_DEAD_DB / 10)
    heard = power[:, during.start // size : during.stop // size]
    patchy = alive & (np.sum(heard < 1e-4 * heard[alive].max(axis=0), axis=1) > 2)
    warnings += [
        Message("Microphone {number} was dead for part of the pass.", number=working[row] + 1)
        for row in np.flatnonzero(patchy)
    ] + [
        Message(
            "Microphone {number} is far too loud, and was turned down.", number=working[row] + 1
        )
        for row in np.flatnonzero(levels > usual * 10 ** (-_DEAD_DB / 10))
    ]
    power = power[alive]
    if median(power.max(axis=1) / (power.min(axis=1) + 1e-30)) < 10 ** (_LEAST_SWELL_DB / 10):
        raise InputError(
            "no_pass_heard",
            Message(
                "The sound does not swell and fade as something passing does. Check the "
                "microphones, and that this is the recording of a pass."
            ),
        )
    reasons = {index: error.reason for index, error in faults.items()}
    reasons |= {index: "silent" for index, good in zip(working, alive, strict=True) if not good}
    warnings += [
        Message(
            "Microphone {number} {fault}; the others were used.",
            number=index + 1,
            fault=_FAULTS[reason],
        )
        for index, reason in sorted(reasons.items())
    ]
    # Scaled by their usual level, not by one loud axle's, the two sides of a site can be compared.
    scale = 1 / np.sqrt(median(power.ravel()) + 1e-6 * usual)
    signals *= scale * np.minimum(np.sqrt(2 * usual / levels), 1)[:, None]
    return (
        [i for i in working if i not in reasons],
        signals if alive.all() else signals[alive],
        warnings,
    )
