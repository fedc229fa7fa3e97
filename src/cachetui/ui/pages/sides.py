"""The two sides of a difference, wrapped: one above the other, or side by side where there is room."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate, zip_longest
from typing import NamedTuple

import orjson
from msgspec.structs import replace
from rich.cells import chop_cells
from rich.text import Text

from cachetui.analysis.diff.patterns import common_prefix
from cachetui.analysis.diff.values import Spot
from cachetui.explain.excerpts import Side, excerpt
from cachetui.report.styled import line
from cachetui.ui.canvas import fitted

_SIDE_BY_SIDE = 130  # cells
_CONTEXT = 2  # rows above and below the change
_ROWS = 40  # about as many are shown of one side. Enter opens the whole
_LINE = re.compile("[^⏎]*⏎|[^⏎]+")


class _Rows(NamedTuple):
    above: list[Text]
    changed: list[Text]
    below: list[Text]
    caret: int  # the cell of the first changed row at which the change starts


def sides(spot: Spot, width: int) -> list[Text]:
    if spot.byte is None:
        spot = replace(spot, old=_laid_out(spot.old), new=_laid_out(spot.new))
    is_split = width >= _SIDE_BY_SIDE and spot.old and spot.new
    room = ((width - 3) // 2 if is_split else width) - 2
    shown = excerpt(spot, room * _ROWS, lead=room * _CONTEXT)
    old, new = _rows(shown.old, "- ", "removed", room), _rows(shown.new, "+ ", "added", room)
    if not (spot.old and spot.new):
        return (old if spot.old else new).changed
    is_masked = "•" in shown.old.changed + shown.new.changed + shown.new.before[-1:]
    caret = _caret(new.caret, "" if is_masked or spot.byte is None else _bytes(spot), room)
    added = [*new.changed[:1], caret, *new.changed[1:]]
    if not is_split:
        return [*new.above, *old.changed, *added, *new.below]
    parts = (old.above, new.above), ([*old.changed[:1], Text(), *old.changed[1:]], added), (old.below, new.below)
    pairs = (pair for left, right in parts for pair in zip_longest(left, right, fillvalue=Text()))
    return [fitted(left, room + 2) + line((" │ ", "muted")) + right for left, right in pairs]


def _laid_out(text: str) -> str:
    with suppress(orjson.JSONDecodeError, orjson.JSONEncodeError):
        return orjson.dumps(orjson.loads(text), option=orjson.OPT_INDENT_2).decode()
    return text


def _rows(side: Side, sign: str, style: str, room: int) -> _Rows:
    text = Text.assemble(side.before, (side.changed, style), side.after)
    start, end = len(side.before), len(side.before) + len(side.changed)
    lengths = (len(row) for each in _LINE.findall(text.plain) for row in _wrapped(each, room))
    starts = [*accumulate(lengths, initial=0)][:-1] or [0]
    rows = list(text.divide(starts[1:]))
    first = sum(offset <= start for offset in starts) - 1
    last = max(first, sum(offset < end for offset in starts) - 1)
    for row, offset in zip(rows, starts, strict=True):
        if offset + len(row) - 1 not in (start, end - 1):  # a line end shows where it is the difference
            row.remove_suffix("⏎")
    context = [line((f"  {row.plain}", "muted")) for row in rows]
    changed = [line((sign, "strong")) + row for row in rows[first : last + 1]]
    caret = rows[first][: start - starts[first]].cell_len if start > starts[first] else 0
    return _Rows(context[:first][-_CONTEXT:], changed, context[last + 1 :][:_CONTEXT], caret)


def _wrapped(text: str, room: int) -> Iterator[str]:
    """At a space, if one is near. Unlike in prose, every space is kept: it may be the difference."""
    while text:
        row = chop_cells(text[: 2 * room], room)[0]
        if row != text and (space := row.rfind(" ")) > len(row) // 2:
            row = row[: space + 1]
        yield row
        text = text[len(row) :]


def _caret(cell: int, note: str, room: int) -> Text:
    if cell + len(note) + 2 <= room:
        return line(" " * (cell + 2), ("▲", "break"), (f" {note}", "muted"))
    return line((f"{note} ".rjust(cell + 2), "muted"), ("▲", "break"))


def _bytes(spot: Spot) -> str:
    at = common_prefix(spot.old, spot.new)
    return "UTF-8: " + " → ".join(text[at : at + 1].encode().hex(" ") or "the end" for text in (spot.old, spot.new))
