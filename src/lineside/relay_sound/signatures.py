"""Compare a whole recording with healthy ones, by what a room and a phone leave alone.

The timing of a click's blows is the same through any recorder. Their balance is not, nor is their
tone, so an all-clear also needs a healthy recording that was made in much the same way.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from lineside.dsp.difference import map_bands_hz
from lineside.dsp.frames import median, pooled
from lineside.dsp.sound_features import blocks_of, reach_of, top_of
from lineside.dsp.strokes import BALANCE, CLARITY, EARLY, GAP
from lineside.evidence import Measurement
from lineside.message import Message
from lineside.recording import Array
from lineside.relay_sound.clips import Heard
from lineside.relay_sound.odd_clicks import two_blows
from lineside.relay_sound.operations import UNTOLD

# In the place of the clarity, a signature has the balance below 8 kHz.
_NARROW_BALANCE = CLARITY
# The least changes that are abnormal: in the gap, in the early energy, and in dB in the balances.
_TOLERANCES = np.array([0.12, 0.12, 1.8, 2.0])
_ALIKE_DB, _AUDIBLE_DB = 1.25, 15.0
_CLEAR_TONE, _LONE_MARGIN = 1.5, 1.33


@dataclass(frozen=True, eq=False)
class Mapped(Heard):
    """With the `level_maps` of its clips."""

    maps: Array = field(kw_only=True)

    def only(self, chosen: Any) -> Self:
        return replace(super().only(chosen), maps=self.maps[chosen])


class Signature(NamedTuple):
    """A recording's usual stroke, ``(2, 4)``, and coarse level map, for two kinds of click."""

    strokes: Array
    maps: Array

    @classmethod
    def of(cls, heard: Mapped) -> Self:
        """From a recording of clicks. A single kind stands for both."""
        assert heard.strokes is not None
        each = np.column_stack([heard.strokes[:, :CLARITY], heard.rows["stroke"][:, BALANCE]])
        sides = heard.kinds
        if UNTOLD in sides:  # two kinds that sound alike may still differ in their timing
            sides = each[:, GAP] > np.quantile(each[:, GAP], [0.25, 0.75]).mean()
        kinds = [sides == side for side in (sides.max(), sides.min())]
        coarse = pooled(pooled(heard.maps, 2), 4, axis=-1)
        return cls(
            np.array([median(each[own]) for own in kinds]),
            np.array([coarse[own].mean(axis=0) for own in kinds]),
        )


class Comparison(NamedTuple):
    """A recording against the nearest healthy ones.

    Attributes
    ----------
    timing, balance
        Abnormal from 1. They are 0 unless the clicks can be `timed`.
    unlike_db
        The mean difference in level, over all moments and all but the two worst bands.
    height_db
        How far the fainter kind of click rises above the background, in its best bands.
    lone
        There is one healthy recording, so how far two of them differ is not known.
    """

    timing: float
    balance: float
    unlike_db: float
    height_db: float
    timed: bool
    lone: bool

    @property
    def alike(self) -> bool:
        """Whether they are so alike that a small change of tone or balance would show."""
        return self.unlike_db < _ALIKE_DB

    @property
    def audible(self) -> bool:
        """Whether the background leaves enough of the clicks for a small change to show."""
        return self.height_db >= _AUDIBLE_DB

    @property
    def departure(self) -> float:
        """The largest that cannot be put down to the recorder."""
        return max(self.timing, self.balance if self.alike and self.audible else 0.0)

    def excuses(self, tone: float) -> bool:
        """Whether the blows are unchanged, and the recorder may explain a departure in `tone`."""
        margin = _LONE_MARGIN if self.lone else 1
        unchanged = self.timed and self.timing < 1 and self.departure < margin
        return unchanged and (tone < margin * _CLEAR_TONE or not self.alike)

    @property
    def evidence(self) -> tuple[Measurement, ...]:
        """Its figures, for a finding."""
        timing = Message("Change in the timing of the blows (abnormal above 1)")
        unlike = Message("Mean difference from the nearest healthy recording")
        timed = (Measurement("timing_departure", timing, self.timing),) if self.timed else ()
        return *timed, Measurement("recording_difference", unlike, self.unlike_db, "dB")


@dataclass(frozen=True, eq=False)
class Signatures:
    """Those of healthy recordings, stacked.

    Attributes
    ----------
    tolerances
        For each column of `strokes`; widened where healthy units differ by more.
    timed
        Whether their clicks have two clear blows. If not, their strokes are chance.
    """

    strokes: Array
    maps: Array
    tolerances: Array
    timed: bool

    @classmethod
    def fit(cls, heard: Sequence[Mapped], groups: Array) -> Self:
        """From recordings of clicks, and the unit that each is of."""
        strokes, coarse = map(np.array, zip(*map(Signature.of, heard), strict=True))
        timed = two_blows(np.concatenate([one.strokes for one in heard]))
        fitted = cls(strokes, coarse, _TOLERANCES, timed)
        if len(set(groups)) < 2:
            groups = np.arange(len(groups))
        if len(groups) < 2:
            return fitted
        apart = [
            _nearest(own / _TOLERANCES, strokes[groups != group] / _TOLERANCES)
            for own, group in zip(strokes, groups, strict=True)
        ]
        middle, highest = np.quantile(apart, [0.5, 0.95], axis=0)
        # An odd recording among the healthy ones must not make the model deaf.
        widening = np.maximum(np.minimum(1.3 * highest, 3 * middle), 1)
        return replace(fitted, tolerances=_TOLERANCES * widening)

    def compare(self, heard: Mapped, sample_rate: float) -> Comparison:
        """Judge a recording of clicks at the model's `sample_rate`."""
        own = Signature.of(heard)
        reach_hz = reach_of(heard.rows).max()
        whole = reach_hz == max(map(top_of, blocks_of(heard.rows)))
        bands = whole | (map_bands_hz(sample_rate)[1::2] < 0.9 * reach_hz)
        excess = own.maps[:, None, bands] - self.maps[:, None, :, bands]
        excess -= np.median(excess, axis=(3, 4), keepdims=True)
        # A hum or a whine spoils a band or two, and hides nothing in the others.
        by_band = np.sort(np.abs(excess).mean(axis=4))[..., :-2]
        unlike_db = float(by_band.mean(axis=3).min(axis=2).mean(axis=1).min())
        height_db = float(np.sort(np.ptp(own.maps, axis=2))[:, -8:].mean(axis=1).min())
        ours, theirs = own.strokes / self.tolerances, self.strokes / self.tolerances
        timing, balance = (
            float(_nearest(ours, theirs, columns).max()) if self.timed else 0.0
            for columns in ([GAP, EARLY], [GAP, EARLY, BALANCE if whole else _NARROW_BALANCE])
        )
        return Comparison(timing, balance, unlike_db, height_db, self.timed, len(theirs) == 1)


def _nearest(own: Array, others: Array, columns: list[int] | slice = slice(None)) -> Array:
    """The largest difference in each column from the nearest of `others`, all in tolerances.

    The two kinds are paired off either way round, since they may be misnamed. Where a recording
    holds one kind only, it stands on its own.
    """
    apart = np.abs(own[:, None] - others[:, None])[..., columns]
    options = [np.maximum(apart[:, 0, i], apart[:, 1, 1 - i]) for i in (0, 1)]
    single = (np.ptp(others, axis=1).max(axis=1) < 1) | (np.ptp(own, axis=0).max() < 1)
    if single.any():
        each = [_least(apart[single, kind].reshape(-1, apart.shape[-1])) for kind in (0, 1)]
        options.append(np.maximum(*each)[None])
    return _least(np.concatenate(options))


def _least(rows: Array) -> Array:
    return rows[rows.max(axis=1).argmin()]
