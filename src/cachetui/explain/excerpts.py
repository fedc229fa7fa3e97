"""The two sides of a difference, cut to fit and made safe to print."""

import unicodedata
from bisect import bisect_right
from itertools import accumulate
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size

from cachetui.analysis.diff.patterns import common_ends
from cachetui.analysis.diff.values import Spot
from cachetui.credentials import mask_credentials
from cachetui.display import safe

_JOINER = "\u200d"
_GRAPHEME_REACH = 64  # characters; no real one is longer
_PIECES_NAMED = 3
_MASK_REACH = 300  # a key that starts this far before the excerpt is still masked


class Side(NamedTuple):
    before: str
    changed: str
    after: str

    def __str__(self) -> str:
        return "".join(self)


class Excerpt(NamedTuple):
    old: Side
    new: Side
    caret: int  # the column of the first changed character


def excerpt(spot: Spot, width: int, lead: int | None = None) -> Excerpt:
    """Each side takes up to `width` cells, of which `lead` may come before the change."""
    old, new = spot.old, spot.new
    start, kept = common_ends(old, new)
    while start and (_joins(old, start) or _joins(new, start)):
        start -= 1
    while kept and (_joins(old, len(old) - kept) or _joins(new, len(new) - kept)):
        kept -= 1
    lead = width * 2 // 5 if lead is None else lead
    whole_opening = safe(_masked(new, max(0, start - 3 * lead), start))
    opening = _fit_left(whole_opening, lead)
    opening = opening if opening == whole_opening else f"…{opening}"
    before, after = (_side(text, start, len(text) - kept, opening, width, spot.pattern) for text in (old, new))
    return Excerpt(before, after, cell_len(opening))


def _side(text: str, start: int, end: int, lead: str, width: int, pattern: str) -> Side:
    room = width - cell_len(lead)
    changed = _masked(text, start, min(end, start + width))
    shows_spaces = pattern == "whitespace" or not changed.strip()
    changed = _fit(_reveal(changed, spell_out=pattern == "unicode", shows_spaces=shows_spaces), room)
    after = "" if changed.endswith("…") else _fit(safe(_masked(text, end, end + width)), room - cell_len(changed))
    return Side(lead, changed, after)


def _masked(text: str, start: int, end: int) -> str:
    reach = min(start, _MASK_REACH)
    return mask_credentials(text[start - reach : end + _MASK_REACH])[reach : reach + end - start]


def _joins(text: str, index: int) -> bool:
    """Whether the character there is drawn as one with the character before it."""
    around = text[max(0, index - _GRAPHEME_REACH) : index + 1]
    return index < len(text) and len(_graphemes(around)[-1]) > 1


def _graphemes(text: str) -> list[str]:
    if text.isascii():
        return list(text)
    import regex  # slow to import

    return list(regex.findall(r"\X", text))


def _reveal(text: str, *, spell_out: bool, shows_spaces: bool) -> str:
    """Draws what could not be seen to differ."""
    if spell_out and (composed := unicodedata.normalize("NFC", text)) != text:
        pieces = " ".join(f"U+{ord(character):04X}" for character in text[:_PIECES_NAMED])
        more = " …" if len(text) > _PIECES_NAMED else ""
        return safe(f"{composed}‹decomposed: {pieces}{more}›")

    def draw(character: str) -> str:
        category = unicodedata.category(character)
        odd_blank = category == "Zs" and character != " "
        combines = category.startswith("M") or "\u1100" <= character <= "\u11ff"
        if odd_blank or (category == "Cf" and (spell_out or character != _JOINER)) or (spell_out and combines):
            return f"‹U+{ord(character):04X}›"
        return "·" if shows_spaces and character == " " else character

    return safe("".join(map(draw, text)))


def _fit(text: str, room: int) -> str:
    if cell_len(text) <= room:
        return text
    return set_cell_size(text, room - 1) + "…" if room > 0 else ""


def _fit_left(text: str, room: int) -> str:
    graphemes = _graphemes(text)[::-1]
    count = bisect_right(list(accumulate(map(cell_len, graphemes))), room)
    return "".join(graphemes[:count][::-1])
