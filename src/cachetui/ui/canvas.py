"""What the panes are drawn on: a one-line bar, and a list that paints only its visible rows."""

from collections.abc import Callable
from typing import ClassVar, Protocol, cast

from rich.text import Text
from textual import events
from textual.binding import BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widget import Widget

from cachetui.report.styled import line
from cachetui.ui.keys import LIST_KEYS
from cachetui.ui.themes import Painter


class _Themed(Protocol):
    painter: Painter


def painter_of(widget: Widget) -> Painter:
    return cast(_Themed, widget.app).painter


def spread(left: Text, right: Text, width: int) -> Text:
    """One text at each end of a line. The left one gives way."""
    room = max(1, width - right.cell_len - 1)
    if left.cell_len > room:
        left = left.copy()
        left.truncate(room, overflow="ellipsis")
    return left + Text(" " * (width - left.cell_len - right.cell_len)) + right


def fitted(text: Text, width: int) -> Text:
    text = text.copy()
    text.truncate(max(1, width), overflow="ellipsis", pad=True)
    return text


class Bar(Widget):
    DEFAULT_CSS = "Bar { height: 1; }"
    ALLOW_SELECT = False

    def __init__(self, draw: Callable[[int], Text], background: str | None = None, id: str | None = None) -> None:
        super().__init__(id=id)
        self._draw, self._background = draw, background
        self._shown = Text()

    def update(self) -> None:
        """Repaints only if it has changed."""
        if self.size.width and self._draw(self.size.width) != self._shown:
            self.refresh()

    def render_line(self, y: int) -> Strip:
        self._shown = self._draw(self.size.width)
        return painter_of(self).strip(self._shown, self.size.width, self._background)


class RowList(ScrollView, can_focus=True):
    DEFAULT_CSS = "RowList { height: 1fr; overflow-x: hidden; overflow-y: auto; scrollbar-size-vertical: 1; }"
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [*LIST_KEYS]

    class Moved(Message):
        """The user moved the cursor, or scrolled away from it."""

        def __init__(self, rows: "RowList", scrolled: bool = False) -> None:
            super().__init__()
            self.rows, self.scrolled = rows, scrolled

    class Reshaped(Message):
        """What the bars say of it may have changed."""

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.count = 0
        self.cursor = 0
        self.has_cursor = True  # without one, the keys scroll
        self._lines: list[int | Text] = []

    def draw(self, index: int, width: int) -> Text:
        raise NotImplementedError

    def draw_empty(self, y: int) -> Text:
        return Text()

    def draw_above(self, index: int) -> Text | None:
        """A line between this row and the one before it. The cursor passes over it."""
        return None

    @property
    def row_width(self) -> int:
        return self.scrollable_content_region.width - 1

    def set_count(self, count: int, cursor: int | None = None) -> None:
        self.count = count
        self._measure()
        if cursor is not None or self.cursor >= count:
            self.place_cursor(self.cursor if cursor is None else cursor)
        self.refresh()

    def place_cursor(self, index: int) -> None:
        self.cursor = max(0, min(index, self.count - 1))
        self._reveal()
        self.refresh()

    def _measure(self) -> None:
        """It scrolls by rows, and as far as brings the last one into view."""
        top = self._top_for(self.count - 1)
        self.virtual_size = Size(0, top + self.size.height if top else 0)  # each change lays the screen out anew

    def _top_for(self, last: int) -> int:
        """The first row in view when that one is at the bottom."""
        top, room = last, self.size.height - 1
        while top > 0:
            room -= 1 if self.draw_above(top) is None else 2
            if room < 0:
                break
            top -= 1
        return max(0, top)

    def _reveal(self) -> None:
        top = self.cursor
        if self.has_cursor:
            margin = min(2, max(0, self.size.height - 1) // 4)
            lowest = self._top_for(min(self.cursor + margin, self.count - 1))
            top = min(max(round(self.scroll_y), lowest), self.cursor - margin)
        self.scroll_to(y=max(0, top), animate=False, immediate=True, force=True)

    def _in_view(self) -> list[int | Text]:
        """For each line of the pane: the index of its row, or what stands between two."""
        top, lines = round(self.scroll_y), list[int | Text]()
        for index in range(top, min(self.count, top + self.size.height)):
            if index > top and (above := self.draw_above(index)):
                lines.append(above)
            lines.append(index)
        return lines

    def render_lines(self, crop: Region) -> list[Strip]:
        self._lines = self._in_view()
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        painter, width = painter_of(self), self.scrollable_content_region.width
        if y >= len(self._lines):
            return painter.strip(Text() if self.count else self.draw_empty(y), width)
        if isinstance(index := self._lines[y], Text):
            return painter.strip(index, width)
        selected = self.has_cursor and index == self.cursor
        text = line(("▸" if selected else " ", "accent")) + self.draw(index, width - 1)
        return painter.strip(text, width, ("cursor" if self.has_focus else "selection") if selected else None)

    def move_to(self, index: int) -> None:
        self.place_cursor(index if self.has_cursor else min(index, self.count - self.size.height))
        self.post_message(self.Moved(self))

    def action_step(self, rows: int) -> None:
        self.move_to((self.cursor if self.has_cursor else round(self.scroll_y)) + rows)

    def action_turn_page(self, pages: float) -> None:
        self.action_step(round(pages * max(2, self.size.height - 1)))

    def action_to_top(self) -> None:
        self.move_to(0)

    def action_to_bottom(self) -> None:
        self.move_to(self.count)

    def on_click(self, event: events.Click) -> None:
        if self.has_cursor and event.y < len(self._lines) and isinstance(index := self._lines[event.y], int):
            self.move_to(index)
            if event.chain == 2:
                self.app.call_later(self.run_action, "screen.choose")

    def on_mouse_scroll_up(self) -> None:
        self.post_message(self.Moved(self, scrolled=True))

    def on_resize(self) -> None:
        self._measure()
        if self.has_cursor:
            self._reveal()

    def watch_show_vertical_scrollbar(self) -> None:
        self.vertical_scrollbar.position = self.scroll_y  # Textual moves it only while it is shown
        self.post_message(self.Reshaped())

    def on_focus(self) -> None:
        self.refresh()

    def on_blur(self) -> None:
        self.refresh()
