"""Tells a clock or an id from other text that changes."""

import re
from collections.abc import Iterator

NEARBY = 48  # characters either side of a change that are searched
_DATES = (
    r"(?:19|20)\d\d ?[-/.年년] ?\d{1,2} ?[-/.月월] ?\d{1,2}",
    r"\b\d{1,2}[-/.]\d{1,2}[-/.](?:19|20)\d\d\b",
    r"\b\d{1,2}/\d{1,2}/\d\d\b|\b[0-3]\d[-.][0-3]\d[-.]\d\d\b",
    r"\b\d{1,2}(?:\.|st|nd|rd|th|er)? (?:de |of )?[^\W\d_]{3,12}+\.?,? (?:de )?(?:19|20)\d\d\b",
    r"\b[A-Z][a-z]{2,8}+\.? \d{1,2}(?:st|nd|rd|th)?,? (?:19|20)\d\d\b",
)
_TIMES = (
    r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm])?",
    r"\d{1,2} ?[월月] ?\d{1,2} ?[일日]|\d{1,2} ?[시時时点](?: ?\d{1,2} ?[분分])?(?: ?\d{1,2} ?[초秒])?",
    r"(?<![\w-])(?:1[5-9]|2\d)\d{8}(?:\d{3}|\.\d+)?(?![\w-])",  # since the epoch
    r"\b20\d\d[01]\d[0-3]\d[T_-]?\d{4,6}|\b\d{1,2} ?h ?\d\d\b",
)
_DAY = r"(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|[월화수목금토일]요일|[月火水木金土日]曜日|星期."
_MONTH = r"(?:January|February|March|April|May|June|July|August|September|October|November|December),? \d{1,4}"
_WEEKDAY = r"\b[^\W\d_]{2,12}+\.?,? (?:den |le )?(?=[\dA-Z])"  # in any language: a word before a date
# The lookaheads spare most characters from being tried against every form.
_CLOCK = re.compile(
    rf"(?:{_WEEKDAY})?(?=[\dA-Z])(?P<date>{'|'.join(_DATES)})|(?=\d)(?:{'|'.join(_TIMES)})"
    rf"|(?![a-z ])(?:(?:{_DAY}),? (?:{_MONTH}|\d{{1,2}}:\d\d)|{_MONTH}|(?P<day>{_DAY}))"
)
# What a value is called decides between forms that look alike.
_CALLED_THE_PRESENT = re.compile(
    r"(?:\b(?:today|now|date|day|weekday|time|current|it is|it's)\b|오늘|今日|今天).{0,16}$", re.I
)
_CALLED_A_VERSION = re.compile(r"(?:\bv|version|release|build)\W{0,4}$", re.I)
_CALLED_AN_AMOUNT = re.compile(r"(?:balance|amount|total|price|count|credits?|points|[$€£¥₩])\W{0,4}$", re.I)
_CALLED_AN_ID = re.compile(r"(?:id|#|\bno|number|order|ticket|session|request|trace|user|run|nonce|seed)\W{0,4}$", re.I)
_WORD = re.compile(r"[A-Za-z0-9_-]+")
_ID = re.compile(r"(?:\w+[_-])?(?:[0-9a-f]{5,}|[0-9A-F]{8,}|(?=[\w-]*\d)[\w-]{8,})")
_LETTERS_AND_DIGITS = re.compile(r"(?=.*\d).*[A-Za-z]|[a-f]{8}")


def clocks(text: str, start: int, end: int) -> Iterator[re.Match[str]]:
    """Each has a group `date` if it is a whole date, or `day` if it is only a weekday."""
    return (match for match in _CLOCK.finditer(text, max(0, start), end) if _is_a_clock(text, match))


def has_clock(text: str, start: int, end: int) -> bool:
    return any(clocks(text, start - 1, end))


def has_id(text: str) -> bool:
    return any(is_id_at(text, text, word.start()) for word in _WORD.finditer(text))


def is_called_the_present(text: str, index: int) -> bool:
    return _is_called(_CALLED_THE_PRESENT, text, index)


def is_clock_at(text: str, index: int) -> bool:
    matches = (match for match in _around(_CLOCK, text, index) if index < match.end() or match[0][-1].isdigit())
    return any(_is_a_clock(text, match) for match in matches)


def is_id_at(old: str, new: str, index: int) -> bool:
    words = [
        next((word for word in _around(_WORD, text, index) if _ID.fullmatch(word[0])), None) for text in (old, new)
    ]
    if not (words[0] and words[1]):
        return False
    mixed = any(word and _LETTERS_AND_DIGITS.match(word[0]) for word in words)
    return mixed or (words[1][0].isdigit() and _is_called(_CALLED_AN_ID, new, words[1].start()))


def _is_a_clock(text: str, match: re.Match[str]) -> bool:
    start = match.start("date") if match["date"] else match.start()
    if match["day"]:
        return is_called_the_present(text, start)
    return not (_is_called(_CALLED_A_VERSION, text, start) or _is_called(_CALLED_AN_AMOUNT, text, start))


def _is_called(label: re.Pattern[str], text: str, index: int) -> bool:
    return bool(label.search(text[max(0, index - NEARBY) : index]))


def _around(pattern: re.Pattern[str], text: str, index: int) -> list[re.Match[str]]:
    matches = pattern.finditer(text, max(0, index - NEARBY), index + NEARBY)
    return [match for match in matches if match.start() <= index <= match.end()]
