"""Sample rates, from time axes and from the words that instruments put beside them."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np

from lineside.message import Message
from lineside.recording import Array

_SECONDS = {
    spelling: seconds
    for seconds, spellings in {
        3600.0: "h hr hour hours 小时",
        60.0: "min minute minutes 分钟",
        1.0: "s sec secs second seconds sek 秒",
        1e-3: "ms msec millis millisecond milliseconds 毫秒",
        1e-6: "us μs usec μsec micros microsecond microseconds 微秒",
        1e-9: "ns nsec nanos nanosecond nanoseconds 纳秒",
        1e-12: "ps",
    }.items()
    for spelling in spellings.split()
}
_HERTZ = re.compile(r"([kmg]?)(?:hz|sps|sa?/s|samples/s(?:ec(?:ond)?)?)")
_RATE_NAME = re.compile(
    r"fs|sr|srate|fsamp(le)?|(sampl(e|es|ing)?|samp|scan|acquisition|acq)(rate|freq(uency)?)"
    r"|samplespersec(ond)?|abtast(rate|frequenz)|采样(率|频率|速率)"
)
_INTERVAL_NAME = re.compile(
    r"dt|delta[tx]|[tx]?(increment|interval|delta)|xinc(r)?|tinc|wfincrement|time(step|interval)"
    r"|(sampl(e|ing)|time|horizontal|logging)(interval|period|increment|resolution)|hresolution"
    r"|abtastintervall|(采样|时间)(间隔|周期)"
)
_TIME_NAME = re.compile(
    r"t|tt|x|xaxis|xvalue|t(vec|axis)|(rel(ative)?|abs(olute)?|elapsed|sample|date|unix)?"
    r"(time|zeit|temps|tiempo|tempo)(s|stamps?|vec(tor)?|axis|elapsed|stempel)?|elapsed"
    r"|(相对|采样|日期)?(时间|时刻)(戳|轴)?|время"
)


@dataclass(frozen=True)
class Timing:
    """What a file says about its sample rate.

    `doubt` says why the `rate`, in Hz, is absent or only assumed.
    """

    rate: float | None = None
    doubt: Message | None = None
    has_gaps: bool = False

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


def squash(name: str) -> str:
    """Reduce a name to its letters and digits in lower case, for comparing."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def split_unit(label: str) -> tuple[str, str]:
    """Split ``"Time (ms)"``, ``"a [m/s^2]"``, ``"t / s"`` or ``"time_ms"`` into name and unit."""
    label = label.strip(" =:：")
    if found := re.fullmatch(r"(.*?)\s*[(\[（]([^()\[\]]*)[)\]）]", label):
        return found[1], found[2].strip()
    if found := re.fullmatch(r"(.+?)\s+/\s*(.+)", label):
        return found[1], found[2]
    found = re.fullmatch(r"(.+?)(?:[ _]in)?[ _/,]+([^ _/,]+)", label) or re.fullmatch(
        r"(.*[a-z])([A-Z][a-z]*)", label
    )
    if found and (seconds_per(found[2]) or hertz_per(found[2])):
        return found[1], found[2]
    return label, ""


def seconds_per(unit: str) -> float | None:
    """The seconds in one `unit`, or None if it is no unit of time."""
    return _SECONDS.get(unicodedata.normalize("NFKC", unit).casefold().strip(" ()[]."))


def hertz_per(unit: str) -> float | None:
    """The hertz in one `unit`, or None if it is no unit of rate."""
    found = _HERTZ.fullmatch(unit.casefold().strip(" ()[]."))
    return {"": 1.0, "k": 1e3, "m": 1e6, "g": 1e9}[found[1]] if found else None


def is_time_name(name: str) -> bool:
    """Whether `name`, without its unit, is what a time axis is called."""
    return bool(_TIME_NAME.fullmatch(squash(name)))


def stated_rate(label: str, value: float, unit: str = "") -> float | None:
    """The rate in Hz that a setting such as ``Fs`` or ``Sample Interval (ms)`` states, if any."""
    if not 0 < value < np.inf:
        return None
    for name, own_unit in ((label, ""), split_unit(label)):
        given = unit or own_unit
        if _RATE_NAME.fullmatch(squash(name)) and (hertz := hertz_per(given or "Hz")):
            return value * hertz
        if _INTERVAL_NAME.fullmatch(squash(name)) and (seconds := seconds_per(given or "s")):
            return _tidy(1 / value / seconds)
    return None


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
        return uneven(index)
    # Where stamps repeat, only the moments at which they tick over are known exactly.
    ticks = np.flatnonzero(np.diff(times)) + 1
    first, last = (0, len(times) - 1) if len(ticks) == len(times) - 1 else (ticks[0], ticks[-1])
    if first == last:
        return Timing(stated)
    per_unit = float((last - first) / (times[last] - times[first]))
    if seconds is None:
        if stated:
            return Timing(stated)
        # Unix time gives its unit away by its size.
        seconds = next((s for s in (1, 1e-3, 1e-6, 1e-9) if 1e9 < times[0] * s < 4e9), None)
    if seconds is not None:
        return Timing(_tidy(per_unit / seconds))
    if (times == np.round(times)).all():
        return Timing(None, Message("The time axis counts in whole numbers and names no unit."))
    return Timing(_tidy(per_unit), Message("The time axis names no unit, so seconds are assumed."))


def uneven(index: int) -> Timing:
    """The timing of a signal whose spacing breaks after `index` samples."""
    message = Message(
        "The samples are not evenly spaced in time: there is a gap or a change of pace near "
        "sample {sample}.",
        sample=index + 1,
    )
    return Timing(None, message, has_gaps=True)


def _tidy(rate: float) -> float | None:
    """Drop the last digits, which are an artefact of division."""
    return float(f"{rate:.12g}") if 0 < rate < np.inf else None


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
