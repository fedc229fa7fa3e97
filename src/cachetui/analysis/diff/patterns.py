"""What kind of change turned one text into another."""

import re
import unicodedata
from contextlib import suppress
from itertools import groupby
from typing import AnyStr, NamedTuple

import orjson
from xxhash import xxh32_intdigest

from cachetui.analysis.diff.volatile import NEARBY, has_clock, is_clock_at, is_id_at
from cachetui.analysis.thresholds import NOTE_LENGTH

_INVISIBLE = re.compile("[\u00ad\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff]")
_WORD = re.compile(r"\w+")


class Passage(NamedTuple):
    size: int
    mark: int  # a hash of its longest line, by which it is known wherever it turns up


NO_PASSAGE = Passage(0, 0)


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
    return min(1, sum(shared_text(old, new)[:2]) / len(old)) if old else 1


def shared_text(old: str, new: str) -> tuple[int, int, Passage]:
    """The characters that two texts share before they part and after, and the longest passage of the latter."""
    start, end = common_ends(old, new)
    known = set(_sentences(old[start : len(old) - end]))
    pieces = _sentences(new[start : len(new) - end])
    runs = [list(run) for is_shared, run in groupby(pieces, known.__contains__) if is_shared]
    sizes = [sum(map(len, run)) + len(run) - 1 for run in runs]
    size, longest = max(zip(sizes, runs, strict=True), default=(0, []))
    if end >= size:
        size, longest = end, _sentences(new[len(new) - end :])
    whole_lines = longest[1:-1] or longest  # its ends may run on by chance
    mark = xxh32_intdigest(max(whole_lines, key=len).encode(errors="replace"))
    return start, end + sum(sizes), Passage(size, mark)


def _sentences(text: str) -> list[str]:
    return text.replace(". ", ".\n").split("\n")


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
    if len(come) <= NOTE_LENGTH and len(gone) - len(come) > max(NOTE_LENGTH / 2, 0.25 * len(old)):
        return "truncated"
    inserted_clock = not gone and len(come) <= NEARBY and has_clock(new, start, len(new) - end)
    if inserted_clock or all(is_clock_at(text, start) for text in (old, new)):
        return "clock"
    if gone and come and (rearranged := _rearranged(old, new, start, end)):
        return rearranged
    if is_id_at(old, new, start):
        return "id"
    return "truncated" if cut_off else "edited"


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))


def _same_json(old: str, new: str) -> bool:
    with suppress(ValueError):
        return old.startswith("{") and bool(orjson.loads(old) == orjson.loads(new))
    return False


def _rearranged(old: str, new: str, start: int, end: int) -> str | None:
    """Whether the change begins with a line that went past several others, or with lines or words in another order."""
    top = old.rfind("\n", 0, start) + 1
    was, now = (_lines(text, top, len(text) - end) for text in (old, new))
    if all(line.strip() and was.count(line) == now.count(line) for line in (was[0], now[0])):
        return "moved" if was[1:3] == now[:2] or now[1:3] == was[:2] else "reordered"
    if len(was[0]) != len(now[0]):
        return None
    before, after = _WORD.findall(was[0]), _WORD.findall(now[0])
    return "reordered" if before != after and sorted(before) == sorted(after) else None


def _lines(text: str, start: int, end: int) -> list[str]:
    line_end = text.find("\n", end)
    return text[start : line_end if line_end >= 0 else None].split("\n")
