"""Themes: TOML files of named colours, bundled or the user's own."""

import tomllib
from collections.abc import Hashable
from contextlib import suppress
from pathlib import Path

import msgspec
from cachetools import LRUCache
from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from rich.theme import Theme as Styles
from textual.color import Color, ColorParseError
from textual.strip import Strip
from textual.theme import Theme

from cachetui.locations import bundled, config_folder, state_folder

DEFAULT = "dark"
_LINES_KEPT = 500
_WITHOUT_COLOUR = {
    **dict.fromkeys(("read", "write", "uncached", "good", "selection", "surface"), "none"),
    **dict.fromkeys(("strong", "break", "accent"), "bold"),
    **dict.fromkeys(("added", "removed", "badge"), "reverse"),
    "muted": "dim",
    "cursor": "bold underline",
}


class Colours(msgspec.Struct, forbid_unknown_fields=True, rename={"break_": "break"}):
    dark: bool
    background: str
    surface: str
    selection: str
    foreground: str
    muted: str
    accent: str
    read: str
    write: str
    uncached: str
    break_: str
    good: str

    def __post_init__(self) -> None:
        for name in self.__struct_fields__[1:]:
            try:
                setattr(self, name, Color.parse(getattr(self, name)).hex6)
            except ColorParseError:
                raise ValueError(f"{name.rstrip('_')} is not a colour") from None

    def for_textual(self, name: str) -> Theme:
        return Theme(
            name,
            primary=self.accent,
            accent=self.accent,
            warning=self.write,
            error=self.break_,
            success=self.good,
            foreground=self.foreground,
            background=self.background,
            surface=self.surface,
            panel=self.surface,
            dark=self.dark,
            variables={"scrollbar": self.selection, "scrollbar-background": self.background, "border": self.accent},
        )

    def styles(self) -> dict[str, str]:
        return {
            **{name: getattr(self, name) for name in ("read", "write", "uncached", "good", "muted", "accent")},
            "break": f"bold {self.break_}",
            "strong": "bold",
            "removed": f"bold {self.background} on {self.write}",
            "added": f"bold {self.background} on {self.accent}",
            "badge": f"bold {self.background} on {self.accent}",
            "cursor": f"on {self.selection}",
            "selection": f"on {self.surface}",
            "surface": f"on {self.surface}",
        }


class Painter:
    """Turns text with named styles into a line of the screen. With no colours, it uses bold and reverse."""

    def __init__(self, colours: Colours | None) -> None:
        self._console = Console(theme=Styles(colours.styles() if colours else _WITHOUT_COLOUR, inherit=False))
        self._base = Style(color=colours.foreground, bgcolor=colours.background) if colours else Style()
        self._painted: LRUCache[Hashable, Strip] = LRUCache(_LINES_KEPT)

    def strip(self, text: Text, width: int, background: str | None = None) -> Strip:
        """Most lines of a frame were in the one before."""
        key = text.plain, tuple(text.spans), width, background
        if key not in self._painted:
            self._painted[key] = self._paint(text, width, background)
        return self._painted[key]

    def _paint(self, text: Text, width: int, background: str | None) -> Strip:
        base = self._base + self._console.get_style(background) if background else self._base
        if text.cell_len > width:
            text = text.copy()
            text.truncate(max(1, width), overflow="ellipsis")
        segments = Segment.apply_style(text.render(self._console), base)
        return Strip(segments).adjust_cell_length(width, base)


def load_themes() -> tuple[dict[str, Colours], dict[str, str]]:
    """The themes by name, and what is wrong with those that could not be read. A theme may set only some colours."""
    themes: dict[str, Colours] = {}
    broken = {}
    for folder in (bundled("themes"), config_folder() / "themes"):
        for path in sorted(folder.glob("*.toml")):
            try:
                themes[path.stem] = _read(path, themes)
            except (OSError, ValueError) as error:
                broken[path.stem] = f"{path}: {error}"
    return themes, broken


def _read(path: Path, known: dict[str, Colours]) -> Colours:
    values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    base = known.get("dark" if values.get("dark", True) else "light")
    return msgspec.convert({**(msgspec.to_builtins(base) or {}), **values}, Colours)


def remembered() -> str:
    with suppress(OSError, ValueError):
        return (state_folder() / "theme").read_text(encoding="utf-8").strip()
    return DEFAULT


def remember(name: str) -> None:
    with suppress(OSError):
        state_folder().mkdir(parents=True, exist_ok=True)
        (state_folder() / "theme").write_text(name, encoding="utf-8")
