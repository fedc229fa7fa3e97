"""What the panes are drawn on: a one-line bar, and a list that paints only its visible rows."""

from collections.abc import Callable
from typing import ClassVar, Protocol, cast

from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widget import Widget

from cachetui.report.styled import line
from cachetui.ui.themes import Painter


class _Themed(Protocol):
    painter: Painter


def _painter(widget: Widget) -> Painter:
    return cast(_Themed, widget.app).painter


def spread(left: Text, right: Text, width: int) -> Text:
    """One text at each end of a line. The left one gives way."""
    room = max(1, width - right.cell_len - 1)
    if left.cell_len > room:
        left = left.copy()
        left.truncate(room, overflow="ellipsis")
    return left + Text(" " * (width - left.cell_len - right.cell_len)) + right


class Bar(Widget):
    DEFAULT_CSS = "Bar { height: 1; }"
    ALLOW_SELECT = False

    def __init__(self, draw: Callable[[int], Text], background: str | None = None, id: str | None = None) -> None:
        super().__init__(id=id)
        self._draw, self._background = draw, background

    def render_line(self, y: int) -> Strip:
        return _painter(self).strip(self._draw(self.size.width), self.size.width, self._background)


class RowList(ScrollView, can_focus=True):
    DEFAULT_CSS = "RowList { height: 1fr; overflow-x: hidden; overflow-y: auto; scrollbar-size-vertical: 1; }"
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j,down", "step(1)", "next row", id="down"),
        Binding("k,up", "step(-1)", "previous row", id="up"),
        Binding("pagedown,space", "turn_page(1)", "a page down", id="page-down"),
        Binding("pageup", "turn_page(-1)", "a page up", id="page-up"),
        Binding("ctrl+d", "turn_page(0.5)", "half a page down", id="half-down"),
        Binding("ctrl+u", "turn_page(-0.5)", "half a page up", id="half-up"),
        Binding("g,home", "to_end(0)", "first row", id="top"),
        Binding("G,end", "to_end(1)", "last row", id="bottom"),
        Binding("enter", "choose", "open the row", id="open"),
    ]

    class Moved(Message):
        """The user moved the cursor, or scrolled away from it."""

        def __init__(self, rows: "RowList", scrolled: bool = False) -> None:
            super().__init__()
            self.rows, self.scrolled = rows, scrolled

    class Chosen(Message):
        def __init__(self, rows: "RowList") -> None:
            super().__init__()
            self.rows = rows

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.count = 0
        self.cursor = 0
        self.has_cursor = True  # without one, the keys scroll

    def draw(self, index: int, width: int) -> Text:
        raise NotImplementedError

    def draw_empty(self, y: int) -> Text:
        return Text()

    def set_count(self, count: int, cursor: int | None = None) -> None:
        self.count, self.virtual_size = count, Size(0, count)
        if cursor is not None or self.cursor >= count:
            self.place_cursor(self.cursor if cursor is None else cursor)
        self.refresh()

    def place_cursor(self, index: int) -> None:
        self.cursor = max(0, min(index, self.count - 1))
        self._reveal()
        self.refresh()

    def _reveal(self) -> None:
        height, top = self.size.height, round(self.scroll_y)
        margin = min(2, max(0, height - 1) // 2)
        top = min(max(top, self.cursor + margin + 1 - height), self.cursor - margin) if self.has_cursor else self.cursor
        self.scroll_to(y=max(0, top), animate=False, immediate=True, force=True)

    def render_line(self, y: int) -> Strip:
        index, width = round(self.scroll_y) + y, self.scrollable_content_region.width
        if index >= self.count:
            return _painter(self).strip(Text() if self.count else self.draw_empty(y), width)
        selected = self.has_cursor and index == self.cursor
        text = line(("▸" if selected else " ", "accent")) + self.draw(index, width - 1)
        return _painter(self).strip(text, width, ("cursor" if self.has_focus else "selection") if selected else None)

    def move_to(self, index: int) -> None:
        self.place_cursor(index if self.has_cursor else min(index, self.count - self.size.height))
        self.post_message(self.Moved(self))

    def action_step(self, rows: int) -> None:
        self.move_to((self.cursor if self.has_cursor else round(self.scroll_y)) + rows)

    def action_turn_page(self, pages: float) -> None:
        self.action_step(round(pages * max(2, self.size.height - 1)))

    def action_to_end(self, last: int) -> None:
        self.move_to(self.count * last)

    def action_choose(self) -> None:
        self.post_message(self.Chosen(self))

    def on_click(self, event: events.Click) -> None:
        if self.has_cursor and (index := round(self.scroll_y) + event.y) < self.count:
            self.move_to(index)
            if event.chain == 2:
                self.action_choose()

    def on_mouse_scroll_up(self) -> None:
        self.post_message(self.Moved(self, scrolled=True))

    def on_resize(self) -> None:
        if self.has_cursor:
            self._reveal()

    def watch_show_vertical_scrollbar(self) -> None:
        self.vertical_scrollbar.position = self.scroll_y  # Textual moves it only while it is shown

    def on_focus(self) -> None:
        self.refresh()

    def on_blur(self) -> None:
        self.refresh()
