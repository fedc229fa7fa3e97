"""Splits the difference between two texts into its separate changes, so that fixing one does not hide the next."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import accumulate

from cachetui.analysis.diff.patterns import common_ends, common_prefix, text_pattern
from cachetui.analysis.diff.values import Spot

_CONTEXT = 400  # characters kept either side of a change, and on to the end of a line, so that no key is cut
_MOST_LINES = 3000


def hunks(spot: Spot) -> Iterator[Spot]:
    if spot.byte is None:
        yield spot
        return
    old, new = spot.old, spot.new
    start, kept = common_ends(old, new)
    start = old.rfind("\n", 0, start) + 1
    middles = [text[start : len(text) - kept] for text in (old, new)]
    if spot.pattern == "truncated" or not all(0 < middle.count("\n") < _MOST_LINES for middle in middles):
        yield spot
        return
    lines = [[f"{line}\n" for line in middle.split("\n")] for middle in middles]
    was, now = ([*accumulate(map(len, each), initial=start)] for each in lines)
    changes = [code[1:] for code in SequenceMatcher(None, lines[0], lines[1]).get_opcodes() if code[0] != "equal"]
    for number, (a, b, c, d) in enumerate(changes):
        gone, come = old[was[a] : was[b]], new[now[c] : now[d]]
        top = new.rfind("\n", 0, max(0, now[c] - _CONTEXT)) + 1
        bottom = new.find("\n", now[d] + _CONTEXT) + 1 or len(new)
        before, after = new[top : now[c]], new[now[d] : bottom]
        sides = before + gone + after, before + come + after
        if number == 0:
            yield Spot(spot.path, spot.pattern, *sides, spot.byte, (new, top))
        elif gone != come:
            byte = len(new[: now[c]].encode()) + common_prefix(gone.encode(), come.encode())
            yield Spot(spot.path, text_pattern(*sides), *sides, byte, (new, top))
