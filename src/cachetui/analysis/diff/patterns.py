"""What kind of change turned one text into another."""

import re
import unicodedata
from contextlib import suppress
from typing import AnyStr

import orjson

_NEARBY = 48  # characters either side of a change that are searched for a clock or an id
_DATES = (
    r"(?:19|20)\d\d ?[-/.年년] ?\d{1,2} ?[-/.月월] ?\d{1,2}",
    r"\b\d{1,2}[-/.]\d{1,2}[-/.](?:19|20)?\d\d\b",
    r"\b\d{1,2}(?:\.|st|nd|rd|th|er)? (?:de |of )?[^\W\d_]{3,12}+\.?,? (?:de )?(?:19|20)\d\d\b",
    r"\b[A-Z][a-z]{2,8}+\.? \d{1,2}(?:st|nd|rd|th)?,? (?:19|20)\d\d\b",
)
_TIMES = (
    r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm])?",
    r"\d{1,2} ?[월月] ?\d{1,2} ?[일日]|\d{1,2} ?[시時时点](?: ?\d{1,2} ?[분分])?(?: ?\d{1,2} ?[초秒])?",
    r"(?<![\w-])(?:1[5-9]|2\d)\d{8}(?:\d{3}|\.\d+)?(?![\w-])",  # since the epoch
    r"\b20\d\d[01]\d[0-3]\d[T_-]?\d{4,6}|\b\d{1,2} ?h ?\d\d\b",
)
_NAMES = (
    r"(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|[월화수목금토일]요일|[月火水木金土日]曜日|星期.",
    r"(?:January|February|March|April|May|June|July|August|September|October|November|December),? \d{1,4}",
)
_WEEKDAY = r"\b[^\W\d_]{2,12}+\.?,? (?:den |le )?(?=[\dA-Z])"  # in any language: a word before a date
# The lookaheads spare most characters from being tried against every form.
_CLOCK = re.compile(
    rf"(?:{_WEEKDAY})?(?=[\dA-Z])(?:{'|'.join(_DATES)})|(?=\d)(?:{'|'.join(_TIMES)})|(?![a-z ])(?:{'|'.join(_NAMES)})"
)
_WORD = re.compile(r"[A-Za-z0-9_-]+")
_ID = re.compile(r"(?:\w+[_-])?(?:[0-9a-f]{5,}|[0-9A-F]{8,}|(?=[\w-]*\d)[\w-]{8,})")
_INVISIBLE = re.compile("[\u00ad\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff]")
_LINE_OR_SENTENCE = re.compile(r"\n|\. ")
_NOTE_LENGTH = 200  # what a client may leave in place of the text that it cut


def common_prefix(old: AnyStr, new: AnyStr) -> int:
    """By halving, so that the comparing is done at the speed of memory."""
    low, high = 0, min(len(old), len(new))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if old[low:middle] == new[low:middle] else (low, middle - 1)
    return low


def common_ends(old: str, new: str) -> tuple[int, int]:
    start = common_prefix(old, new)
    low, high = 0, min(len(old), len(new)) - start
    while low < high:
        middle = (low + high + 1) // 2
        same = old[-middle : len(old) - low] == new[-middle : len(new) - low]
        low, high = (middle, high) if same else (low, middle - 1)
    return start, low


def surviving_share(old: str, new: str) -> float:
    """How much of the old text the new one still holds."""
    kept = sum(common_ends(old, new))
    if kept < 0.9 * len(old):
        pieces = set(_LINE_OR_SENTENCE.split(old)) & set(_LINE_OR_SENTENCE.split(new))
        kept = max(kept, sum(len(piece) + 1 for piece in pieces if piece))
    return min(1, kept / len(old)) if old else 1


def text_pattern(old: str, new: str) -> str:
    start, end = common_ends(old, new)
    gone, come = old[start : len(old) - end], new[start : len(new) - end]
    lead = old[max(0, start - 4) : start]  # a combining character belongs to the one before it
    if _plain(lead + gone) == _plain(lead + come):
        return "unicode"
    if "".join(gone.split()) == "".join(come.split()):
        return "whitespace"
    if _same_json(old, new):
        return "key_order"
    cut_off = not come and not end
    if len(come) <= _NOTE_LENGTH and len(gone) - len(come) > max(_NOTE_LENGTH / 2, 0.25 * len(old)):
        return "truncated"
    inserted_clock = not gone and len(come) <= _NEARBY and _CLOCK.search(new, max(0, start - 1), len(new) - end)
    if inserted_clock or all(_clock_at(text, start) for text in (old, new)):
        return "clock"
    if all(_id_at(text, start) for text in (old, new)):
        return "id"
    return "truncated" if cut_off else "edited"


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))


def _same_json(old: str, new: str) -> bool:
    with suppress(ValueError):
        return old.startswith("{") and bool(orjson.loads(old) == orjson.loads(new))
    return False


def _around(pattern: re.Pattern[str], text: str, index: int) -> list[re.Match[str]]:
    matches = pattern.finditer(text, max(0, index - _NEARBY), index + _NEARBY)
    return [match for match in matches if match.start() <= index <= match.end()]


def _clock_at(text: str, index: int) -> bool:
    return any(index < match.end() or match[0][-1].isdigit() for match in _around(_CLOCK, text, index))


def _id_at(text: str, index: int) -> bool:
    return any(_ID.fullmatch(word[0]) for word in _around(_WORD, text, index))
