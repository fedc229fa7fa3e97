"""One change in words."""

from typing import NamedTuple

from cachetui.display import shorten

QUOTED = 36  # characters
MOST_NAMED = 5


class Recipe(NamedTuple):
    kind: str
    text: str
    assumes: str
    before: str = ""
    after: str = ""


def listed(names: list[str]) -> str:
    return ", ".join(shorten(name, QUOTED) for name in names[:MOST_NAMED]) + (", …" if names[MOST_NAMED:] else "")
