"""A steady fall of the receiver's voltage, and when it would reach the limit."""

from typing import NamedTuple

import numpy as np

from lineside.recording import Array
from lineside.track_circuit.section import CLEAR_V

DAY_S = 86_400
_LONGEST_S, _HORIZON_S = 120 * DAY_S, 730 * DAY_S
_BINS, _LEAST_BINS = 24, 8
_LEAST_FALL = 0.03


class Drift(NamedTuple):
    """How fast the voltage falls, and how long after the last reading it would be 240 mV."""

    volts_per_day: float
    days_left: float


def find_drift(seconds: Array, volts: Array, shortest_s: float) -> Drift | None:
    """The trend of the longest recent stretch, of `shortest_s` or more, that falls throughout.

    Rain only ever lowers the voltage, so the trend is that of the drier readings. A single step
    is no drift.
    """
    known = np.isfinite(volts)
    if known.sum() < _LEAST_BINS:
        return None
    ago, volts = seconds[known] - seconds[known][-1], volts[known]
    span = min(-ago[0], _LONGEST_S)
    for length in span * np.array([1, 0.7, 0.5, 0.35, 0.25]):
        if length < shortest_s:
            break
        edges = np.searchsorted(ago, np.linspace(-length, 0, _BINS, endpoint=False))
        bins = [(a, b) for a, b in zip(edges, [*edges[1:], len(ago)], strict=True) if b > a]
        if len(bins) < _LEAST_BINS:
            continue
        time = np.array([ago[a:b].mean() for a, b in bins])
        dry = np.array([np.quantile(volts[a:b], 0.7) for a, b in bins])
        first, second = np.triu_indices(len(bins), 1)
        slope = np.median((dry[second] - dry[first]) / (time[second] - time[first]))
        now = np.median(level := dry - slope * time)
        falls = -np.diff([np.median(quarter) for quarter in np.array_split(dry, 4)])
        scatter = 1.48 * np.median(np.abs(level - now))
        if -slope * length > max(_LEAST_FALL * now, 5 * scatter) and falls.min() > falls.mean() / 2:
            left_s = (CLEAR_V - now) / slope
            return Drift(-slope * DAY_S, left_s / DAY_S) if 0 < left_s < _HORIZON_S else None
    return None
