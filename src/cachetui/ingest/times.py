"""Times as programs really write them."""

import re
from datetime import datetime, tzinfo

from cachetui.ingest.exchange import Json

LAST_SECOND = 4e9  # the year 2096; a larger epoch time counts in a finer unit

_ZONE = r"(?: ?(?P<zone>(?:Z|UTC|GMT)(?![\w+-])|(?:UTC|GMT)?[+-]\d\d(?::?\d\d)?\b))?"
_YEAR_FIRST = re.compile(
    r"(?<!\d)(?P<year>20\d\d)[-/.]?(?P<month>[01]\d)[-/.]?(?P<day>[0-3]\d)[T _-]*"
    r"(?P<hour>\d\d)[-:.]?(?P<minute>\d\d)(?:[-:.]?(?P<second>\d\d)(?:[.,]?(?P<fraction>\d+))?)?" + _ZONE,
    re.IGNORECASE,
)
_ISO = r"\g<year>-\g<month>-\g<day>T\g<hour>:\g<minute>"
# 20261201090012, perhaps with milli- or microseconds. No epoch time of this century has as many digits.
_DIGITS_OF_A_DATE = re.compile(r"20\d{12}(\d{3}|\d{6}|\.\d+)?")
_SHORT_DIGITS_OF_A_DATE = re.compile(r"20\d\d[01]\d[0-3]\d(\d{4})?")
_IN_A_PREFIX = [
    _YEAR_FIRST,
    re.compile(r"\d\d? [A-Z][a-z]{2} \d{4} \d\d:\d\d:\d\d" + _ZONE),  # an HTTP date
    re.compile(r"[A-Z][a-z]{2} +\d\d? \d\d:\d\d:\d\d \d{4}"),  # ctime
    re.compile(r"(?<![^\[])1\d{9}(\d{3}|\.\d+)?\b"),  # epoch time, which comes first or in brackets
    re.compile(r"\d\d:\d\d:\d\d"),  # a time of some day: found, so that it is reported
]


def epoch(value: Json, zone: tzinfo | None = None) -> float | None:
    """Seconds since 1970 from a date, or an epoch time in any unit. A date with no zone is in `zone`, or local."""
    if isinstance(value, str) and ":" in value:  # without, fromisoformat takes a digit of the hour for a separator
        try:
            when = _seconds(datetime.fromisoformat(value), zone)
        except ValueError:
            when = _seconds(_moment(value), zone)
    elif value is None or value == "":
        return None
    elif type(value) not in (str, int, float):
        raise ValueError("a time is a string or a number")
    elif _is_date(value):
        when = _seconds(_moment(str(value)), zone)
    else:
        when = next((float(value) / unit for unit in (1, 1e3, 1e6, 1e9) if float(value) / unit < LAST_SECOND), -1)
    if not 0 <= when < LAST_SECOND:
        raise ValueError("the time is out of range")
    return when


def time_in(prefix: str) -> str | None:
    """The part of a logger's prefix that tells the time."""
    return next((found[0] for form in _IN_A_PREFIX if (found := form.search(prefix))), None)


def _seconds(moment: datetime, zone: tzinfo | None) -> float:
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()


def _is_date(value: str | float) -> bool:
    if not isinstance(value, str):
        return value > 2e13 and bool(_DIGITS_OF_A_DATE.fullmatch(str(value)))
    is_number = value.replace(".", "", 1).isdigit()
    return not is_number or bool(_DIGITS_OF_A_DATE.fullmatch(value) or _SHORT_DIGITS_OF_A_DATE.fullmatch(value))


def _moment(text: str) -> datetime:
    if found := _YEAR_FIRST.fullmatch(text.strip()):
        offset = found["zone"] and (found["zone"].upper().lstrip("ZUTCGM") or "Z")
        seconds = f"{found['second'] or '00'}.{found['fraction'] or 0}"
        return datetime.fromisoformat(f"{found.expand(_ISO)}:{seconds}{offset or ''}")
    if text[:4].isdigit():
        return datetime.fromisoformat(text.replace("/", "-").strip())
    from email.utils import parsedate_to_datetime  # rare, and slow to import

    return parsedate_to_datetime(text.replace(" -0000", " +0000"))  # it would take -0000 for no zone
