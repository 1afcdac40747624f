"""When a rhythm is an alarm: against noise, against its train, and against a site's traffic."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from lineside.bearing.trackside.rhythm import FLAT, OTHER, PARTS
from lineside.dsp.statistics import median, quantile
from lineside.errors import UsageError
from lineside.recording import Array

# In nats. Were the odds exact, noise would reach it in one axle of 1,100 at most; as they are
# cautious, it does so far more seldom (docs/trackside.md).
ALARM = 7.0
# Both races are named if the lesser's evidence is this share of the greater's.
BOTH_RACES = 0.25
# What a calibrated site allows for each kind of defect: with five kinds, 2% of 200-axle trains.
_FALSE_ALARMS = 2e-5
_FEWEST_IN_TRAIN = 8
_FEWEST_AT_SITE = 16
_LOUDER_DB = 6.0
# No traffic, however faulty, teaches a site to overlook blows this loud.
_ALWAYS_DB = -6.0


class Reading(NamedTuple):
    """What was heard of one kind of defect.

    Attributes
    ----------
    evidence
        The log odds that it is there rather than noise, in nats.
    level_db
        The power of its blows over that of the rest of the axle's sound.
    peak
        The most that the mean blow raises the power of any band, as a multiple of its mean.
    tonality
        The share of the power around its band that is in three tones.
    """

    evidence: float
    level_db: float
    rate_hz: float
    band_hz: tuple[float, float]
    peak: float = np.inf
    tonality: float = 0.0


class Bar(NamedTuple):
    """What a reading must clear where healthy axles show its rhythm too.

    Evidence stops growing once every blow is plain, so a reading also clears the bar by being
    beyond doubt against noise and louder than `level_db`.
    """

    evidence: float = ALARM
    level_db: float = np.inf

    def margin(self, reading: Reading) -> float:
        """Above zero for an alarm; in nats, or in dB where the level decides."""
        loud = min(reading.evidence - ALARM, reading.level_db - self.level_db)
        return max(reading.evidence - self.evidence, loud)


def leading(evidence: Mapping[str, float]) -> str:
    """Which kind of defect explains a sound best, given the evidence for each."""
    part = max(PARTS, key=evidence.__getitem__)
    if evidence[OTHER] > max(evidence[part], 0) + 3:
        part = OTHER
    # An inner race is loudest once a turn, like a flat, but a flat is quiet in between.
    lead = 1 if evidence[part] < ALARM - 2 else 3.5 if part == "inner" else 2
    return FLAT if evidence[FLAT] > lead * evidence[part] else part


def train_bars(train: Sequence[Mapping[str, Reading]]) -> dict[str, Bar]:
    """Raise the bar for a rhythm that most axles of a train share, such as that of the sleepers.

    Only the quietest third count, so any number of faults short of that leaves it alone.
    """
    bars = dict.fromkeys(train[0], Bar())
    for part in bars if len(train) >= _FEWEST_IN_TRAIN else ():
        evidence, levels = _columns(train, part)
        low, usual = (quantile(evidence, share) for share in (0.1, 0.3))
        level_db = float(median(levels)) + _LOUDER_DB
        bars[part] = Bar(float(ALARM + usual + 4 * (usual - low)), level_db)
    return bars


def site_bars(traffic: Sequence[Mapping[str, Reading]]) -> dict[str, Bar]:
    """Set the bars from a site's unlabelled axles, of which up to a tenth may have each defect.

    The tail of the healthy ones' evidence is taken to be exponential, and followed outwards from
    two quantiles. No bar falls below that for noise.
    """
    if len(traffic) < _FEWEST_AT_SITE:
        raise UsageError(
            f"Calibrating a site takes at least {_FEWEST_AT_SITE} axles that can be judged, and "
            f"these passes have {len(traffic)}. Give more passes: a day's traffic is best."
        )
    bars = {}
    for part in traffic[0]:
        evidence, levels = _columns(traffic, part)
        low, high = (quantile(evidence, share) for share in (0.7, 0.88))
        reach = high + (high - low) * np.log(0.12 / _FALSE_ALARMS) / np.log(0.3 / 0.12)
        level_db = min(float(quantile(levels, 0.88)) + _LOUDER_DB, _ALWAYS_DB)
        bars[part] = Bar(max(float(reach), ALARM), level_db)
    return bars


def _columns(axles: Sequence[Mapping[str, Reading]], part: str) -> tuple[Array, Array]:
    evidence, levels = np.array([axle[part][:2] for axle in axles]).T
    return np.maximum(evidence, 0), levels
