"""Lays out the panes, and keeps them in step with the findings and with each other."""

from asyncio import to_thread
from collections.abc import Callable
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.screen import Screen
from textual.widgets import Input

from cachetui.analysis.summary.groups import costliest_break
from cachetui.analysis.turn import Turn
from cachetui.engine.metrics import Reading
from cachetui.filters import Filter
from cachetui.report.styled import line
from cachetui.ui import chrome
from cachetui.ui.canvas import Bar, RowList
from cachetui.ui.caption import caption
from cachetui.ui.conversations import ConversationList
from cachetui.ui.detail import Detail
from cachetui.ui.footer import footer
from cachetui.ui.pages.page import View
from cachetui.ui.scene import Scene, Scope, add_up_long_stretches, scene_of
from cachetui.ui.search_box import SearchBox
from cachetui.ui.selection import BreakFilter, index_of, listed, nearest
from cachetui.ui.tabs import Tabs
from cachetui.ui.timeline import Timeline
from cachetui.ui.turns import TurnList


class Panes(Screen[None]):
    AUTO_FOCUS = "#turns"
    HORIZONTAL_BREAKPOINTS: ClassVar = [(0, "narrow"), (110, "wide")]  # type: ignore[misc]
    VERTICAL_BREAKPOINTS: ClassVar = [(0, "short"), (30, "middling"), (44, "tall")]  # type: ignore[misc]
    DEFAULT_CSS = """
    #caption, #timeline, .box, .box:focus { display: none; }
    #timeline { height: 3; }
    Panes.middling #timeline { height: 4; }
    Panes.tall #timeline { height: 6; }
    #lists { height: 1fr; }
    #left { width: 38%; max-width: 72; border-right: solid $foreground 30%; }
    Panes.wide #left { width: 35%; }
    Panes.narrow #left:focus-within { width: 62%; }
    #detail { height: 1fr; max-height: 21; min-height: 11; }
    .box, .box:focus { height: 1; border: none; padding: 0 1; background: $surface; }
    Panes.typing #hints, Panes.zoom-detail #above, Panes.zoom-detail #lists { display: none; }
    Panes.zoom-lists #detail, Panes.zoom-lists #tabs { display: none; }
    Panes.zoom-detail #detail { max-height: 100%; }
    #above { height: auto; }
    """

    def __init__(self, source: str, clock: Callable[[], float] | None, wanted: Filter) -> None:
        """With no `clock`, the logs are an archive."""
        super().__init__()
        self.scene: Scene | None = None
        self.scope = self._first_scope = Scope(wanted, "time" if clock else "cost")
        self.conversations, self.turns, self.detail = ConversationList(clock), TurnList(), Detail()
        self._source, self._clock = source, clock
        self._timeline, self._caption = Timeline(), Bar(self._draw_caption, id="caption")
        self._search_box, self._filter_box = SearchBox(), Input(classes="box", select_on_focus=False)
        self._break_filter: BreakFilter | None = None
        self._following = clock is not None
        self._has_chosen = False  # the user has chosen a turn
        self._bars: list[Bar] = []
        self._seen = 0
        self._reading: Reading | None = None
        self._pinned: Turn | None = None

    def compose(self) -> ComposeResult:
        yield Bar(self._draw_header, "surface")
        with Vertical(id="above"):
            yield self._caption
            yield self._timeline
        with Horizontal(id="lists"):
            with Vertical(id="left"):
                yield Bar(lambda _: self.conversations.heading(self.scope, self.conversations.row_width), "surface")
                yield self.conversations
            with Vertical():
                yield Bar(lambda _: self.turns.heading(self.turns.row_width), "surface")
                yield self.turns
        yield Tabs(self.detail)
        yield self.detail
        yield self._search_box
        yield self._filter_box
        yield Bar(self._draw_footer, "surface", id="hints")

    def on_mount(self) -> None:
        self._bars = list(self.query(Bar))

    def now(self) -> float | None:
        return self._clock() if self._clock else None

    async def show(self, scene: Scene) -> None:
        """News from the logs."""
        if scene.scope != self.scope:
            scene = await to_thread(scene_of, scene.update, self.scope, self.now())
        was_loading = self.scene is None or self.scene.update.progress is not None
        if self._following or was_loading:
            self._seen = len(scene.update.findings.turns)
        opens_at = None if self._clock or self._has_chosen else await to_thread(costliest_break, scene.period.judged)
        has_just_loaded = was_loading and scene.update.progress is None
        self._stage(scene, opens_at, can_wait=not has_just_loaded)
        if has_just_loaded:
            self.detail.plan(scene.update.findings)
            self.run_worker(to_thread(add_up_long_stretches, scene))

    async def rescope(self, scope: Scope, wanted: Turn | None = None) -> None:
        """Keys wait their turn meanwhile, so each acts on what the one before it has chosen."""
        if self.scene:
            is_elsewhere = scope._replace(order="", grouping="") != self.scope._replace(order="", grouping="")
            self.scope, self._has_chosen = scope, True
            self._refresh_bars()
            scene = await to_thread(scene_of, self.scene.update, scope, self.now())
            if is_elsewhere and not wanted and not self._following:
                wanted = await to_thread(costliest_break, scene.period.judged)
            self._stage(scene, wanted)

    def tick(self, reading: Reading | None) -> None:
        if reading != self._reading:
            self._reading = reading
            self._show_selected()
        self.conversations.tick()
        if self.detail.tab == "Layers":
            self.detail.refresh()

    def repaint(self) -> None:
        for widget in (*self._bars, self._timeline, self.conversations, self.turns, self.detail):
            widget.refresh()

    def _stage(self, scene: Scene, wanted: Turn | None, can_wait: bool = False) -> None:
        self.scene, turns = scene, scene.update.findings.turns
        if self._pinned:
            index = index_of(turns, self._pinned)
            self._pinned = None if index is None else turns[index]
        self._timeline.show(scene)
        self._caption.display = bool(self._timeline.display or scene.scope.filter.words)
        self.conversations.show(scene)
        self._list_turns(wanted, can_wait)

    def _list_turns(self, wanted: Turn | None = None, can_wait: bool = False) -> None:
        if self.scene is None:
            return
        turns = listed(self.scene.of(self.conversations.selected), self._break_filter)
        selected = wanted or (self.turns.selected if self._has_chosen or self._clock else None)
        cursor = nearest(turns, selected) if selected and not self._following else len(turns) - 1
        self.turns.filtered = self._break_filter.label if self._break_filter else ""
        self.turns.when_empty = chrome.why_empty(self._source, self.scene, follows=self._clock is not None)
        is_unmoved = cursor == self.turns.cursor and turns[:1] == self.turns.turns[:1] and not self._following
        self.turns.show(self.scene.update.findings, turns, None if is_unmoved else cursor)
        self._show_selected(can_wait)

    def _show_selected(self, can_wait: bool = False) -> None:
        if scene := self.scene:
            turn, entry = self.turns.selected, self.conversations.selected
            chosen = scene.of(entry)
            period = chosen if scene.scope.grouping else scene.period
            view = View(scene.update.findings, period, chosen, turn, self._pinned, self._clock, self._reading)
            show = self.detail.update if can_wait else self.detail.show
            show(view)
            self.conversations.stand_at(turn)
            self._refresh_bars()

    def _refresh_bars(self) -> None:
        for bar in self._bars:
            bar.update()

    def _set_following(self, following: bool) -> None:
        self._following = following and self._clock is not None
        self._refresh_bars()

    def _draw_header(self, width: int) -> Text:
        unseen = len(self.scene.update.findings.turns) - self._seen if self.scene else 0
        state = chrome.following_state(self._following, unseen) if self._clock else Text()
        return chrome.header(self._source, self.scene, state, width)

    def _draw_caption(self, width: int) -> Text:
        return caption(self.scene, self.conversations.title, width) if self.scene else Text()

    def _draw_footer(self, width: int) -> Text:
        if self._search_box.busy:
            return line((" Searching…", "write"))
        applies = {
            "follow": self._clock is not None,
            "next-difference": self.detail.tab == "Diff",
            **dict.fromkeys(("costliest", "later", "zoom-in"), self._timeline.display),
        }
        idle = frozenset(id for id in applies if not applies[id])
        return footer((self.focused and self.focused.id) or "", idle, width)

    def on_descendant_focus(self) -> None:
        self._refresh_bars()
        for box in (self._search_box, self._filter_box):
            box.display = box is self.focused
        self.set_class(isinstance(self.focused, Input), "typing")

    def on_row_list_reshaped(self) -> None:
        self.conversations.refresh()
        self._refresh_bars()

    def on_row_list_moved(self, moved: RowList.Moved) -> None:
        if moved.rows is self.turns:
            self._has_chosen = True
            self._set_following(not moved.scrolled and self.turns.cursor == self.turns.count - 1 and self._following)
            self._show_selected()
        elif moved.rows is self.conversations and not moved.scrolled:
            self._has_chosen = True
            self._list_turns()
        elif moved.rows is self.detail:
            self._set_following(False)  # a new turn would take away the page being read
