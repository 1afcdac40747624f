"""Numbers and times as people type them. What could mean two things is refused."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import datetime, timedelta, timezone, tzinfo

from lineside.message import Message

# What a spreadsheet shows for a formula that failed, such as #DIV/0! or #N/A.
SHEET_ERROR = r"#(?:N/A|[A-Z/0]+[!?])"

_NUMBER = {
    ".": re.compile(
        r"[+-]?(?:[1-9]\d{0,2}(?:[, ']\d{3})+(?:\.\d*)?|\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?"
    ),
    ",": re.compile(
        r"[+-]?(?:[1-9]\d{0,2}(?:[. ']\d{3})+(?:,\d*)?|\d+(?:,\d*)?|,\d+)(?:e[+-]?\d+)?"
    ),
}
_COMPACT = re.compile(
    r"(\d{4})[_.-]?(\d\d)[_.-]?(\d\d)(?:[ _T-]?(\d\d)[_h.-]?(\d\d)m?(?:[_.-]?(\d\d)s?)?)?(Z?)"
)
_ISO = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(?::\d\d)?")
_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)")


def readings(text: str) -> dict[str, float]:
    """The value of `text` under each decimal mark, ``.`` or ``,``, with which it is a number."""
    plain = unicodedata.normalize("NFKC", text).strip().lower().replace("−", "-").replace("’", "'")
    if plain.endswith((")", "-")):  # Accountants write -1.5 as (1.5) or 1.5-.
        plain = re.sub(r"^\((.+)\)$|^(.+)-$", r"-\1\2", plain)
    return {
        mark: float(re.sub(f"[^\\de+{mark}-]", "", plain).replace(",", "."))
        for mark, pattern in _NUMBER.items()
        if pattern.fullmatch(plain)
    }


def decimal_marks(texts: Iterable[str]) -> set[str]:
    """The decimal marks that some of `texts` need in order to be numbers."""
    return {next(iter(found)) for text in texts if len(found := readings(text)) == 1}


def day_orders(texts: Iterable[str]) -> set[bool]:
    """Whether the day comes first, for those of `texts` that leave no doubt."""
    dates = filter(None, map(_YEAR_LAST.search, texts))
    return {int(date[1]) > 12 for date in dates if (int(date[1]) > 12) != (int(date[3]) > 12)}


def parse_time(text: str, *, day_first: bool | None = None) -> datetime:
    """Read a date, with or without a time of day and a zone.

    Parameters
    ----------
    text
        Such as ``2027-01-04 08:15``, ``20270104_0815``, ``2027年1月4日`` or ``4 Jan 2027 8:15 AM``.
    day_first
        How to read ``01/02/2027``, if that is known.

    Raises
    ------
    ValueError
        If `text` is not a whole date, or could be two. Its argument is a `Message`.
    """
    plain = unicodedata.normalize("NFKC", text).strip()
    try:
        if _ISO.fullmatch(plain):
            return datetime.fromisoformat(plain)
        if compact := _COMPACT.fullmatch(plain):
            *parts, zone = compact.groups("00")
            return datetime.fromisoformat("{}-{}-{}T{}:{}:{}".format(*parts) + zone)
        found = {_parse(spelling) for spelling in _year_first(plain, day_first)}
    except (ValueError, OverflowError):
        message = Message("'{text}' is not a date. Write it as 2027-01-31 08:15.", text=text)
        raise ValueError(message) from None
    if len(found) > 1:
        message = Message(
            "'{text}' could be {first} or {last}. Write it with the year first.",
            text=text,
            first=min(found).date().isoformat(),
            last=max(found).date().isoformat(),
        )
        raise ValueError(message)
    return found.pop()


def _year_first(text: str, day_first: bool | None) -> list[str]:
    """Each way to read `text`, with a date in numbers rewritten as year-month-day."""
    if not (date := _YEAR_LAST.search(text)):
        return [text]
    first, separator, second, year = date.groups()
    if day_first is None and separator == ".":  # Nobody writes month.day.year.
        day_first = True
    orders = day_orders([text]) or ({True, False} if day_first is None else {day_first})
    century = "20" if len(year) == 2 else ""
    dates = [
        f"{century}{year}-{second}-{first}" if order else f"{century}{year}-{first}-{second}"
        for order in orders
    ]
    if century and int(first) >= 20 and int(year) <= 31 and (separator == "-" or int(year) < 20):
        dates.append(f"20{first}-{second}-{year}")
    return [text[: date.start()] + one + text[date.end() :] for one in dates]


def _parse(text: str) -> datetime:
    from dateutil import parser

    if re.match(r"\d{6}(?!\d\d)|\d{12}$", text):  # 270104 may start with the year or the day.
        raise ValueError(text)
    text = re.sub(r"(\d+)\s*年\s*(\d+)\s*月\s*(\d+)\s*[日号]?", r"\1-\2-\3 ", text)
    text = re.sub(r"[时点分]", ":", text).rstrip(":秒")
    text = re.sub(r"([上下])午\s*(\S+)", lambda m: m[2] + (" AM" if m[1] == "上" else " PM"), text)
    # dateutil would reverse the sign of UTC+8, and read 2027-13-01 as the 13th of January.
    text = re.sub(r"(?:UTC|GMT)(?=[+-])", "", text)
    if (month := re.search(r"\d{4}[./-](\d\d?)[./-]\d", text)) and int(month[1]) > 12:
        raise ValueError(text)
    # A part that is left out would be taken from the default, and so differ between the two.
    first, second = (
        parser.parse(text, default=default, tzinfos=_zone)
        for default in (datetime(2000, 1, 1), datetime(2004, 3, 2))
    )
    if first != second:
        raise ValueError(text)
    return first


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    """Refuse names such as CST, which is China's zone and Chicago's."""
    if name and offset is None:
        raise ValueError(name)
    return None if offset is None else timezone(timedelta(seconds=offset))
