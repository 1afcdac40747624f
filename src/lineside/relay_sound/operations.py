"""From the clicks in a recording to one relay's operations: pick-ups and releases."""

from typing import NamedTuple

import numpy as np

from lineside.dsp.clicks import HOP_S, find_clicks
from lineside.dsp.frames import median
from lineside.recording import Array

PICK_UP, RELEASE, UNTOLD = 1, -1, 0

_FAINT_DB = 15.0
_RINGING_S = 0.2


class Operations(NamedTuple):
    """The operations of the relay nearest to the microphone.

    Attributes
    ----------
    onsets_s, kinds
        When each starts, and whether it is a `PICK_UP`, a `RELEASE` or `UNTOLD`.
    others_s
        Faint clicks, which are taken for those of other relays.
    envelope_db
        The level above the background, every `HOP_S` seconds.
    """

    onsets_s: Array
    kinds: Array
    others_s: Array
    envelope_db: Array

    @property
    def dominant(self) -> bool:
        """Whether the clicks are most of what stands above the background."""
        excess = np.maximum(10 ** (self.envelope_db / 10) - 3, 0)
        starts = np.maximum(np.round(self.onsets_s / HOP_S).astype(int) - 3, 0)
        within = np.zeros(len(excess), bool)
        for start in starts:
            within[start : start + round(_RINGING_S / HOP_S)] = True
        return bool(excess[within].sum() > 0.85 * excess.sum())


def find_operations(samples: Array, sample_rate: float) -> Operations:
    """Find the clicks, leave out the neighbours' and tell pick-up from release."""
    onsets_s, levels_db, envelope_db = find_clicks(samples, sample_rate)
    loudness_db = 10 * np.log10((10 ** (levels_db / 10)).sum(axis=1))
    own = _own(onsets_s, loudness_db)
    kinds = _kinds(levels_db[own], loudness_db[own])
    return Operations(onsets_s[own], kinds, onsets_s[~own], envelope_db)


def _own(onsets_s: Array, loudness_db: Array) -> Array:
    """Mark the loud clicks, and the faint ones that fill a gap in their rhythm.

    A relay that fails to pull in makes a faint click, but makes it on time.
    """
    if len(onsets_s) < 2:
        return np.ones(len(onsets_s), bool)
    ranked = np.sort(loudness_db)[::-1]
    # Among many clicks, the loudest few may be a door or a dropped tool.
    own = loudness_db > ranked[max(len(ranked) // 8, min(len(ranked) // 5, 2))] - _FAINT_DB
    loud = onsets_s[own]
    if len(loud) < 4:
        return own
    gaps = np.diff(loud)
    cycle = median(gaps[1:] + gaps[:-1])
    for start, gap in zip(loud[:-1], gaps, strict=True):
        since = onsets_s - start
        if gap > 0.8 * cycle:
            clear = np.flatnonzero((since > 0.2 * cycle) & (since < gap - 0.2 * cycle))
            missed = round(2 * gap / cycle) - 1
            own[clear[np.argsort(-loudness_db[clear])[:missed]]] = True
    return own


def _kinds(levels_db: Array, loudness_db: Array) -> Array:
    """Split the clicks into two sorts that take turns. The louder sort is the pick-up.

    The coil drives the armature against the pole, while only springs and weight bring it back.
    """
    untold = np.full(len(levels_db), UNTOLD)
    if len(levels_db) < 2:
        return untold
    steps = np.diff(levels_db, axis=0)
    along = levels_db @ np.linalg.svd(steps, full_matrices=False)[2][0]
    middle, swing = median(along[1:] + along[:-1]) / 2, median(np.abs(np.diff(along)))
    if swing < 1.5:
        return untold
    sorts = _alternating(np.clip(2 * (along - middle) / swing, -1, 1))
    if np.mean(sorts[1:] != sorts[:-1]) < 0.7 or np.mean(sorts == np.sign(along - middle)) < 0.85:
        return untold
    louder = median(loudness_db[sorts > 0]) > median(loudness_db[sorts < 0])
    return sorts if louder else -sorts


def _alternating(leanings: Array, slip: float = 2.0) -> Array:
    """The signs that best follow `leanings`, when two alike in a row cost `slip` (Viterbi)."""
    plus, minus, repeated = 0.0, 0.0, []
    for leaning in leanings.tolist():
        repeated.append({1: plus - slip > minus, -1: minus - slip > plus})
        plus, minus = max(plus - slip, minus) + leaning, max(minus - slip, plus) - leaning
    path = [1 if plus >= minus else -1]
    for same in repeated[:0:-1]:
        path.append(path[-1] if same[path[-1]] else -path[-1])
    return np.array(path[::-1])
