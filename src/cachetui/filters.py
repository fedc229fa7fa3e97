"""What a user asks to be shown, on the command line or on the screen."""

import re
import time
from collections.abc import Iterable
from datetime import date, datetime, timedelta
from datetime import time as TimeOfDay
from typing import NamedTuple

_UNITS = {"m": 60, "h": 3600, "d": 86400, "w": 604800}
_LATEST = 2**34  # seconds, in the year 2514: any platform has a date for it


class Moment(NamedTuple):
    text: str  # as the user wrote it
    when: float | TimeOfDay

    def between(self, first: float, last: float) -> float:
        """In a log of that span, a time of day is its latest occurrence, or else on the last day."""
        if isinstance(self.when, float):
            return self.when
        last_day = date.fromtimestamp(last or time.time())
        latest = [datetime.combine(last_day - timedelta(days), self.when).timestamp() for days in (0, 1)]
        return next((when for when in latest if first <= when <= last), latest[0])

    def after(self, since: float) -> float:
        """As the end of a range, a time of day is its first occurrence."""
        if isinstance(self.when, float):
            return self.when
        since = min(max(since, 0), _LATEST)
        day = date.fromtimestamp(since)
        occurrences = (datetime.combine(day + timedelta(days), self.when).timestamp() for days in (0, 1, 2))
        return next(when for when in occurrences if when > since)


class Filter(NamedTuple):
    since: Moment | None = None
    until: Moment | None = None  # the first moment that is left out
    where: tuple[tuple[str, str], ...] = ()  # a turn must have one of the values that are given for each key

    @property
    def words(self) -> list[str]:
        times = ((key, moment.text) for key, moment in (("since", self.since), ("until", self.until)) if moment)
        return [f"{key}={value}" for key, value in (*times, *self.where)]


NO_FILTER = Filter()


def parse_filter(words: Iterable[str]) -> Filter:
    conditions = [parse_condition(word) for word in words]
    times = {key: parse_moment(value) for key, value in conditions if key in ("since", "until")}
    return Filter(times.get("since"), times.get("until"), tuple(each for each in conditions if each[0] not in times))


def parse_condition(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (key and equals):
        raise ValueError("write it as KEY=VALUE, like feature=support")
    return key, value


def parse_moment(text: str) -> Moment:
    days = {"today": date.today(), "yesterday": date.today() - timedelta(days=1)}
    try:
        if ago := re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([mhdw])", text):
            return Moment(text, time.time() - float(ago[1]) * _UNITS[ago[2]])
        if clock := re.fullmatch(r"(\d\d?):(\d\d)(?::(\d\d))?", text):
            return Moment(text, TimeOfDay(int(clock[1]), int(clock[2]), int(clock[3] or 0)))
        return Moment(text, datetime.fromisoformat(str(days.get(text, text))).timestamp())
    except (ValueError, OverflowError, OSError):
        raise ValueError("write a time like 90m, 3d, today, yesterday, 14:00 or 2026-12-01T09:00") from None
