"""The two sides of a difference, cut to fit a line and made safe to print."""

import unicodedata
from typing import NamedTuple

from rich.cells import cell_len

from cachetui.analysis.diff.patterns import common_ends
from cachetui.analysis.diff.values import Spot
from cachetui.credentials import mask_credentials
from cachetui.display import safe

_JOINER = "\u200d"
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


def excerpt(spot: Spot, width: int) -> Excerpt:
    old, new = spot.old, spot.new
    start, kept = common_ends(old, new)
    while start and (_joins(old, start) or _joins(new, start)):
        start -= 1
    while kept and (_joins(old, len(old) - kept) or _joins(new, len(new) - kept)):
        kept -= 1
    whole_lead = safe(_masked(new, max(0, start - width), start))
    lead = _fit_left(whole_lead, width * 2 // 5)
    lead = lead if lead == whole_lead else f"…{lead}"
    before, after = (_side(text, start, len(text) - kept, lead, width, spot.pattern) for text in (old, new))
    return Excerpt(before, after, cell_len(lead))


def _side(text: str, start: int, end: int, lead: str, width: int, pattern: str) -> Side:
    room = width - cell_len(lead)
    changed = _masked(text, start, min(end, start + width))
    changed = _fit(_reveal(changed, pattern == "unicode", pattern == "whitespace" or not changed.strip()), room)
    after = "" if changed.endswith("…") else _fit(safe(_masked(text, end, end + width)), room - cell_len(changed))
    return Side(lead, changed, after)


def _masked(text: str, start: int, end: int) -> str:
    reach = min(start, _MASK_REACH)
    return mask_credentials(text[start - reach : end + _MASK_REACH])[reach : reach + end - start]


def _joins(text: str, index: int) -> bool:
    """Whether the character there is drawn as one with the character before it."""
    if not 0 < index < len(text):
        return False
    character = text[index]
    is_jamo_tail, is_skin_tone = "\u1160" <= character <= "\u11ff", "\U0001f3fb" <= character <= "\U0001f3ff"
    if is_jamo_tail or is_skin_tone or _JOINER in (character, text[index - 1]):
        return True
    if _is_flag_letter(character):
        run = next((count for count in range(index) if not _is_flag_letter(text[index - 1 - count])), index)
        return run % 2 == 1
    return unicodedata.category(character).startswith("M")


def _is_flag_letter(character: str) -> bool:
    return "\U0001f1e6" <= character <= "\U0001f1ff"


def _reveal(text: str, spell_out: bool, blanks: bool) -> str:
    """Draws what could not be seen to differ."""
    if spell_out and (composed := unicodedata.normalize("NFC", text)) != text:
        pieces = " ".join(f"U+{ord(character):04X}" for character in text[:_PIECES_NAMED])
        return safe(f"{composed}‹decomposed: {pieces}{' …' * (len(text) > _PIECES_NAMED)}›")

    def draw(character: str) -> str:
        category = unicodedata.category(character)
        odd_blank = category == "Zs" and character != " "
        combines = category.startswith("M") or "\u1100" <= character <= "\u11ff"
        if odd_blank or (category == "Cf" and (spell_out or character != _JOINER)) or (spell_out and combines):
            return f"‹U+{ord(character):04X}›"
        return "·" if blanks and character == " " else character

    return safe("".join(map(draw, text)))


def _fit(text: str, room: int) -> str:
    if cell_len(text) <= room:
        return text
    text = text[: 2 * room]
    while text and cell_len(text) >= room:
        text = text[:-1]
    return text + "…" * (room > 0)


def _fit_left(text: str, room: int) -> str:
    start = max(0, len(text) - 2 * room)
    while start < len(text) and (cell_len(text[start:]) > room or _joins(text, start)):
        start += 1
    return text[start:]
