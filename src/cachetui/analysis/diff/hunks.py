"""Splits the difference between two texts into its separate changes, so that fixing one does not hide the next."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import accumulate

from cachetui.analysis.diff.patterns import common_ends, common_prefix, text_pattern
from cachetui.analysis.diff.values import Spot
from cachetui.analysis.thresholds import NOTE_LENGTH

_CONTEXT = 400  # characters kept either side of a change, and on to the end of a line, so that no key is cut
_MOST_LINES = 3000
_ONE_CHANGE = ("truncated", "reordered", "moved", "key_order")

Lines = tuple[int, int, int, int]  # from and to, in the old text and in the new


def hunks(spot: Spot) -> Iterator[Spot]:
    if spot.byte is None:
        yield spot
        return
    old, new = spot.old, spot.new
    start, kept = common_ends(old, new)
    start = old.rfind("\n", 0, start) + 1
    middles = [text[start : len(text) - kept] for text in (old, new)]
    if spot.pattern in _ONE_CHANGE or not all(0 < middle.count("\n") < _MOST_LINES for middle in middles):
        yield Spot(spot.path, spot.pattern, old, new, spot.byte, same_behind=kept)
        return
    lines = [[f"{line}\n" for line in middle.split("\n")] for middle in middles]
    was, now = ([*accumulate(map(len, each), initial=start)] for each in lines)
    changes = list(_changed_lines(*lines))
    changed_behind = sum(now[d] - now[c] for _, _, c, d in changes)
    for number, (a, b, c, d) in enumerate(changes):
        gone, come = old[was[a] : was[b]], new[now[c] : now[d]]
        top = new.rfind("\n", 0, max(0, now[c] - _CONTEXT)) + 1
        bottom = new.find("\n", now[d] + _CONTEXT) + 1 or len(new)
        before, after = new[top : now[c]], new[now[d] : bottom]
        sides = before + gone + after, before + come + after
        changed_behind -= now[d] - now[c]
        same_behind = max(0, len(new) - now[d] - changed_behind)
        is_a_value = max(b - a, d - c) == 1 and len(come) - sum(common_ends(gone, come)) <= NOTE_LENGTH
        if number == 0:
            yield Spot(spot.path, spot.pattern, *sides, spot.byte, (new, top), same_behind, is_a_value)
        elif gone != come:
            byte = len(new[: now[c]].encode()) + common_prefix(gone.encode(), come.encode())
            yield Spot(spot.path, text_pattern(*sides), *sides, byte, (new, top), same_behind, is_a_value)


def _changed_lines(old: list[str], new: list[str]) -> Iterator[Lines]:
    """A header of a time and a user is taken line by line, also where other text that varies follows at once."""
    for tag, a, b, c, d in SequenceMatcher(None, old, new).get_opcodes():
        while tag == "replace" and a < b - 1 and c < d - 1 and _holds_a_value(old[a], new[c]):
            yield a, a + 1, c, c + 1
            a, c = a + 1, c + 1
        if tag != "equal":
            yield a, b, c, d


def _holds_a_value(old: str, new: str) -> bool:
    """Two short lines with the same label."""
    return len(new) <= NOTE_LENGTH and ":" in new[: common_prefix(old, new)]
