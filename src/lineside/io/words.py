"""The words and units with which instruments label time, rates and intervals."""

import math
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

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
_HERTZ = re.compile(r"([kmg]?)(?:hz|hertz|sps|sa?/s|samples?/s(?:ec(?:ond)?)?|(?<=k))")
_RATE_NAME = re.compile(
    r"fs|sr|srate|fsamp(le)?|sfreq|(sampl(e|es|ing)?|samp|scan|acquisition|acq)(rate|freq(uency)?)"
    r"|samplespersec(ond)?|abtast(rate|frequenz)|采样(率|频率|速率)"
)
_INTERVAL_NAME = re.compile(
    r"dt|ts|delta[tx]|[tx]?(increment|interval|delta)|xinc(r)?|tinc|wfincrement|time(step|interval)"
    r"|(sampl(e|ing)|time|horizontal|logging)(interval|period|increment|resolution)|hresolution"
    r"|abtastintervall|(采样|时间)(间隔|周期)"
)
_TIME_NAME = re.compile(
    r"t|tt|ts|x|xaxis|xvalue|t(vec|axis)|(rel(ative)?|abs(olute)?|elapsed|sample|date|unix)?"
    r"(time|zeit|temps|tiempo|tempo)(s|stamps?|vec(tor)?|axis|elapsed|stempel)?|elapsed"
    r"|(相对|采样|日期)?(时间|时刻)(戳|轴)?|время"
)


@lru_cache(maxsize=4096)
def squash(name: str) -> str:
    """Reduce a name to its letters and digits in lower case, for comparing."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def natural_order(name: str) -> tuple[str, str]:
    """A sort key under which ``b2`` comes before ``B10``."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()), name


def split_unit(label: str) -> tuple[str, str]:
    """Split ``"Time (ms)"``, ``"a [m/s^2]"``, ``"t / s"`` or ``"time_ms"`` into name and unit."""
    label = label.strip(" =:：")
    if found := re.fullmatch(r"(.*?)\s*[(\[（]([^()\[\]]*)[)\]）]", label):
        return found[1], found[2].strip()
    if found := re.fullmatch(r"(.+?)\s+(?:/\s*|in\s+(?=\S{1,4}$))(.+)", label):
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


def is_frequency_name(name: str) -> bool:
    """Whether `name`, without its unit, is what the axis of a spectrum is called."""
    return bool(re.fullmatch(r"f|hz|freqs?|frequen(cy|cies|z|ce)|频率", squash(name)))


def stated_rate(label: str, value: float, unit: str = "") -> float | None:
    """The rate in Hz that a setting such as ``Fs`` or ``Sample Interval (ms)`` states, if any."""
    if not 1e-15 < value < 1e15:
        return None
    for name, own_unit in ((label, ""), split_unit(label)):
        given = unit or own_unit
        if _RATE_NAME.fullmatch(squash(name)) and (hertz := hertz_per(given or "Hz")):
            return value * hertz
        # A bare "interval 10" is as likely to be in milliseconds, or a placeholder.
        seconds = seconds_per(given or ("s" if value < 1 else ""))
        if _INTERVAL_NAME.fullmatch(squash(name)) and seconds:
            return tidy(1 / value / seconds)
    return None


def agreed_rate(rates: Iterable[float | None]) -> float | None:
    """The roundest of the rates that a file states, unless they contradict each other."""
    found = [rate for rate in rates if rate]
    if not found or not math.isclose(min(found), max(found), rel_tol=0.03):
        return None
    return min(found, key=lambda rate: (len(repr(rate)), rate))


def tidy(rate: float) -> float:
    """Drop a rate's last digits, which are an artefact of division."""
    return float(f"{rate:.12g}")
