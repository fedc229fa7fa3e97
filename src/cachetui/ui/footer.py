"""The line of key hints. Their keys and words are those of the bindings."""

from functools import lru_cache

from rich.text import Text
from textual.keys import format_key

from cachetui.report.styled import line
from cachetui.ui.keys import ALL_KEYS

_BY_ID = {binding.id: binding for binding in ALL_KEYS}
_FIRST = {
    "conversations": ("open", "order", "group", "back"),
    "turns": ("next-difference", "next-break", "costliest", "later", "group", "filter", "search", "follow", "next-tab"),
    "detail": ("next-difference", "open", "back", "zoom", "copy"),
}
_THEN = ("down", "breaks-only", "order", "zoom-in", "pin", "copy", "zoom", "next-pane", "palette")
_ALWAYS = ("help", "quit")


@lru_cache(maxsize=8)
def footer(pane: str, idle: frozenset[str], width: int) -> Text:
    """As many as fit, but for those that are `idle` just now."""
    text, always = Text(), Text().join(map(_hint, _ALWAYS))
    for id in dict.fromkeys((*_FIRST.get(pane, ()), *_FIRST["turns"], *_THEN)):
        if id not in idle:
            if text.cell_len + _hint(id).cell_len + always.cell_len > width:
                break
            text += _hint(id)
    return text + always


def _hint(id: str) -> Text:
    binding = _BY_ID[id]
    return line((f" {binding.key_display or format_key(binding.key)} ", "accent"), (f"{binding.description} ", "muted"))
