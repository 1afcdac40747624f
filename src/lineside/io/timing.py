"""Sample rates from time axes, which may be rounded, jitter or have gaps."""

import math
from dataclasses import dataclass

import numpy as np

from lineside.io.words import tidy
from lineside.message import Message
from lineside.recording import Array


@dataclass(frozen=True)
class Timing:
    """What a file says about its sample rate.

    `doubt` says why the `rate`, in Hz, is absent or only assumed.
    """

    rate: float | None = None
    doubt: Message | None = None
    has_gaps: bool = False

    @classmethod
    def broken_at(cls, index: int) -> "Timing":
        """The timing of a signal whose spacing breaks after `index` samples."""
        message = Message(
            "The samples are not evenly spaced in time: there is a gap or a change of pace near "
            "sample {sample}.",
            sample=index + 1,
        )
        return cls(None, message, has_gaps=True)

    def given(self, sample_rate: float | None) -> "Timing":
        """Settle the rate with the user's, which yields only to one that the file is sure of."""
        if sample_rate is None:
            return self
        if self.rate is None or self.doubt:
            return Timing(float(sample_rate), self.doubt if self.has_gaps else None)
        if abs(self.rate / sample_rate - 1) < 1e-3:
            return self
        message = Message(
            "The file states a sample rate of {stated:g} Hz, which is used in place of the "
            "{given:g} Hz given.",
            stated=self.rate,
            given=sample_rate,
        )
        return Timing(self.rate, message)


def timing_of(times: Array, seconds: float | None = 1.0, stated: float | None = None) -> Timing:
    """Find the rate of a time axis, unless it has gaps.

    Parameters
    ----------
    times
        Shape ``(n_samples,)``. May be rounded, even so coarsely that values repeat.
    seconds
        The seconds in one unit of `times`; None if the file does not say.
    stated
        The rate in Hz that the file states elsewhere.
    """
    times = np.asarray(times, dtype=np.float64)
    if len(times) < 2 or (times == times[0]).all():
        return Timing(stated)
    if (index := _first_gap(times)) is not None:
        return Timing.broken_at(index)
    # Where stamps repeat, only the moments at which they tick over are known exactly.
    ticks = np.flatnonzero(np.diff(times)) + 1
    first, last = (0, len(times) - 1) if len(ticks) == len(times) - 1 else (ticks[0], ticks[-1])
    if first == last or not 1e-15 < (times[last] - times[first]) / (last - first) < 1e15:
        return Timing(stated)
    per_unit = float((last - first) / (times[last] - times[first]))
    if stated and seconds and abs(stated * seconds / per_unit - 1) < 0.1 / len(times):
        return Timing(stated)
    if seconds is None:
        # A stated rate explains an axis in samples, or in seconds or thousandths of them.
        if stated and (
            per_unit == 1 or abs(math.remainder(math.log10(stated / per_unit), 3)) < 0.01
        ):
            return Timing(stated)
        # Unix time gives its unit away by its size.
        seconds = next((s for s in (1, 1e-3, 1e-6, 1e-9) if 1e9 < times[0] * s < 4e9), None)
    if seconds is not None:
        return Timing(tidy(per_unit / seconds))
    # Whole numbers may be ticks of any length, and Excel and MATLAB count dates in days.
    in_days = 30_000 < times[0] < 60_000 or 700_000 < times[0] < 760_000
    if in_days or (times == np.round(times)).all():
        return Timing(stated, None if stated else Message("The time axis names no unit."))
    return Timing(tidy(per_unit), Message("The time axis names no unit, so seconds are assumed."))


def _first_gap(times: Array) -> int | None:
    """Where `times` stops being even by more than jitter and rounding explain."""
    steps = np.diff(times)
    if (backwards := ~(np.isfinite(steps) & (steps >= 0))).any():
        return int(backwards.argmax()) + 1
    span = times[-1] - times[0]
    step, rounding = span / len(steps), _rounding(times)
    misfit = np.abs(steps - step)
    if misfit.max() > max(0.5 * step, 1.01 * rounding):
        return int(misfit.argmax()) + 1
    drift = times - np.linspace(times[0], times[-1], len(times))
    if np.ptp(drift) > max(step + 2 * rounding, 1e-3 * span):
        return int(np.abs(drift).argmax())
    return None


def _rounding(times: Array) -> float:
    """The grid to which `times` was visibly rounded where it is largest, or 0."""
    end = times[-2000:] if abs(times[-1]) >= abs(times[0]) else times[:2000]
    largest = np.abs(end).max()
    grids = [float(np.spacing(largest))]
    if np.abs(end.astype(np.float32) - end).max() <= 1e-9 * largest:
        grids.append(float(np.spacing(np.float32(largest))))
    changes = np.abs(np.diff(times))
    coarsest = np.floor(np.log10(changes.max() * 1.001))
    for grid in 10.0 ** np.arange(coarsest, coarsest - 4, -1):
        top = end[np.abs(end) >= 10.0 ** np.floor(np.log10(largest))]
        top = top if len(top) > 8 else end
        if np.abs(top / grid - np.round(top / grid)).max() < 1e-3 + 2 * grids[0] / grid:
            grids.append(float(grid))
            break
    # Rounding disturbs steps all along; a few long steps among exact ones are dropped samples.
    steps = np.diff(end)
    disturbed = np.abs(steps - np.median(steps)) > 0.5 * max(grids)
    return max(grids) if disturbed.mean() > 0.02 or (steps == 0).mean() > 0.02 else 0.0
