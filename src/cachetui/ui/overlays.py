"""Screens over the main one: help, and a block's full text."""

from collections.abc import Iterator
from typing import ClassVar

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.keys import format_key
from textual.screen import Screen

from cachetui.credentials import mask_credentials
from cachetui.errors import UnreadableError
from cachetui.report.styled import line
from cachetui.ui.bars import LEGEND
from cachetui.ui.canvas import Bar, RowList, spread
from cachetui.ui.clipboard import copy
from cachetui.ui.keys import ALL_KEYS
from cachetui.ui.pages.page import FullText, wrap

_WRAPPED_EXACTLY = 100_000  # characters; measuring each one of a longer text would take seconds


class _Lines(RowList):
    def __init__(self) -> None:
        super().__init__()
        self.lines: list[str] | list[Text] = []

    def show(self, lines: list[str] | list[Text], cursor: int | None) -> None:
        self.lines, self.has_cursor = lines, cursor is not None
        self.set_count(len(lines), cursor or 0)

    def draw(self, index: int, width: int) -> Text:
        text = self.lines[index]
        return line(text) if isinstance(text, str) else text


class _Overlay(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q,question_mark", "dismiss")]

    def __init__(self, heading: str, hint: str) -> None:
        super().__init__()
        self.lines = _Lines()
        self._heading = Bar(
            lambda width: spread(line((f" {heading}", "strong")), line((hint, "muted")), width), "surface"
        )

    def compose(self) -> ComposeResult:
        yield self._heading
        yield self.lines


class Help(_Overlay):
    def __init__(self) -> None:
        super().__init__("Keys", "esc close ")

    def on_mount(self) -> None:
        rows = [line((f"{_keys(binding):>18}  ", "accent"), binding.tooltip) for binding in ALL_KEYS]
        marks = line(("✗", "break"), " break  · unavoidable miss of a few cents  ◆ marker  ⚑ pinned  ↳ subagent")
        self.lines.show([LEGEND + line("  ~ estimate"), marks, line(), *rows], None)


def _keys(binding: Binding) -> str:
    return " ".join(map(format_key, binding.key.split(",")))


class Reader(_Overlay):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("y", "copy")]

    def __init__(self, source: FullText) -> None:
        super().__init__(source.title, "y copy  esc close ")
        self._source = source
        self._text = ""

    def on_resize(self) -> None:
        self._wrap(max(10, self.size.width - 4))

    @work(thread=True, exclusive=True)
    def _wrap(self, width: int) -> None:
        try:
            self._text = text = mask_credentials(self._source.text()) or "The log does not hold this text."
        except UnreadableError as error:
            text = f"The log {error}, so its text cannot be shown."
        exactly = len(text) <= _WRAPPED_EXACTLY
        cursor = sum(1 for _ in _wrapped(text[: self._source.at + 1], width, exactly)) - 1 if self._source.at else None
        self.app.call_later(self.lines.show, list(_wrapped(text, width, exactly)), cursor)

    def action_copy(self) -> None:
        copy(self.app, "\n".join(line(text).plain for text in self._text.split("\n")), "the block")


def _wrapped(text: str, width: int, exactly: bool) -> Iterator[str]:
    for paragraph in text.split("\n"):
        if exactly:
            yield from (row.plain for row in wrap(line(paragraph.expandtabs(4)), width))
        else:
            step = width if paragraph.isascii() else width // 2
            yield from (paragraph[start : start + step] for start in range(0, len(paragraph) or 1, step))
