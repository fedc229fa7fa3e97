"""Finds the time or date of a call in the text that it sent."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from cachetui.analysis.diff.volatile import NEARBY, clocks, is_called_the_present

MINUTE, DAY = 60, 86400
_EARLIER, _LATER = 300, 60  # seconds by which a clock may differ from its call: prompts are built, then sent
_BESIDE = 8  # characters between a date and its time, as in "2026 at 9:00"
_MONTHS = (  # in English, German, French, Spanish, Italian and Portuguese
    "jan|jän|ene|gen",
    "feb|fév|fev",
    "mar|mär",
    "apr|avr|abr",
    "may|mai|mag",
    "jun|juin|giu",
    "jul|juil|lug",
    "aug|aoû|ago",
    "sep|set",
    "oct|okt|ott|out",
    "nov",
    "dec|dez|déc|dic",
)
_WEEKDAYS = ("Mon", "Tues", "Wednes", "Thurs", "Fri", "Satur", "Sun")
# Every form holds one of these, and they are far quicker to search for than the forms are.
_HINT = re.compile(r"\d\d|day\b")
_PARTS = re.compile(r"\d+|[^\W\d_]{3,}")
_TIME_OF_DAY = re.compile(r"(\d{1,2}) ?[:h시時时点] ?(\d{1,2})(:\d\d)?(?:[.,]\d+)?(?: ?([AP])M)?", re.I)
_DIGITS = re.compile(r"\d{8}[\dT_.-]+")


class Stamp(NamedTuple):
    start: int
    end: int
    step: int  # the seconds within which it moves


def present_in(text: str, now: float) -> Stamp | None:
    """The first time that tells `now`, or else the first date, in the local zone or in UTC."""
    moments = [
        datetime.fromtimestamp(now, zone) + timedelta(seconds=offset)
        for zone in (None, UTC)
        for offset in range(-_EARLIER, _LATER + 1, MINUTE)
    ]
    date, dates_of_today = None, dict[re.Match[str], Stamp]()
    for clock in _clocks(text):
        if _is_a_date(clock):
            date = clock
            if _is_today(date, moments):
                dates_of_today[date] = Stamp(*date.span("date" if date["date"] else 0), DAY)
        elif date and clock.start() - date.end() <= _BESIDE:
            if date in dates_of_today and _is_now(clock[0], now, moments):
                return Stamp(dates_of_today[date].start, clock.end(), _step(clock))
        elif _stands_alone(clock) and _is_now(clock[0], now, moments):
            return Stamp(*clock.span(), _step(clock))
    return next(iter(dates_of_today.values()), None)


def _is_a_date(clock: re.Match[str]) -> bool:
    return bool(clock["date"]) or not (_TIME_OF_DAY.search(clock[0]) or _DIGITS.fullmatch(clock[0]))


def _step(clock: re.Match[str]) -> int:
    time = _TIME_OF_DAY.search(clock[0])
    return MINUTE if time and not time[3] else 1


def _clocks(text: str) -> Iterator[re.Match[str]]:
    start = end = 0
    for hint in _HINT.finditer(text):
        if hint.start() - NEARBY > end:
            yield from clocks(text, start, end)
            start = hint.start() - NEARBY
        end = hint.end() + NEARBY
    yield from clocks(text, start, end)


def _is_today(clock: re.Match[str], moments: list[datetime]) -> bool:
    if clock["day"]:
        return any(clock["day"] == f"{_WEEKDAYS[moment.weekday()]}day" for moment in moments)
    parts = tuple(filter(None, map(_number, _PARTS.findall(clock["date"] or clock[0]))))
    for year, month, day in {(moment.year, moment.month, moment.day) for moment in moments}:
        whole = [(year, month, day), *((*two, y) for two in ((day, month), (month, day)) for y in (year, year % 100))]
        if parts in whole or (parts == (month, day) and is_called_the_present(clock.string, clock.start())):
            return True
    return False


def _number(part: str) -> int | None:
    if part.isdecimal():
        return int(part)
    return next((month for month, names in enumerate(_MONTHS, 1) if re.match(names, part.lower())), None)


def _stands_alone(clock: re.Match[str]) -> bool:
    """With no date beside it, 9:00 is more likely an opening hour, which is right once a day by chance."""
    return _step(clock) < MINUTE or is_called_the_present(clock.string, clock.start())


def _is_now(words: str, now: float, moments: list[datetime]) -> bool:
    if time := _TIME_OF_DAY.search(words):
        hour = int(time[1]) if not time[4] else int(time[1]) % 12 + (12 if time[4].upper() == "P" else 0)
        return any((moment.hour, moment.minute) == (hour, int(time[2])) for moment in moments)
    digits = re.sub(r"\D", "", words)
    since_the_epoch = -_EARLIER <= int(digits[:10]) - now <= _LATER
    return since_the_epoch or any(digits.startswith(f"{moment:%Y%m%d%H%M}") for moment in moments)
