"""The main screen: lays out the panes, and keeps them in step with the findings and the keys."""

from collections.abc import Callable
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.screen import Screen
from textual.widgets import Input

from cachetui.analysis.summary.groups import CauseGroup
from cachetui.analysis.turn import Turn
from cachetui.display import safe
from cachetui.engine.live import Update
from cachetui.explain.search import Search
from cachetui.report.styled import line
from cachetui.ui import chrome
from cachetui.ui.canvas import Bar, RowList
from cachetui.ui.clipboard import copy
from cachetui.ui.conversations import ConversationList
from cachetui.ui.detail import PAGES, Detail, Tabs
from cachetui.ui.keys import KEYS
from cachetui.ui.overlays import Help, Reader
from cachetui.ui.pages.page import View
from cachetui.ui.search_box import SearchBox
from cachetui.ui.selection import Selection, index_of
from cachetui.ui.turns import TurnList


class MainScreen(Screen[None]):
    AUTO_FOCUS = "#turns"
    DEFAULT_CSS = """
    #lists { height: 1fr; }
    #left { width: 31%; max-width: 60; border-right: solid $foreground 30%; }
    #detail { height: 1fr; max-height: 16; min-height: 11; }
    Input, Input:focus { height: 1; border: none; padding: 0 1; display: none; background: $surface; }
    MainScreen.searching Input, MainScreen.searching Input:focus { display: block; }
    MainScreen.searching #hints, MainScreen.zoom-detail #lists { display: none; }
    MainScreen.zoom-lists #detail, MainScreen.zoom-lists #tabs { display: none; }
    MainScreen.zoom-detail #detail { max-height: 100%; }
    """
    BINDINGS: ClassVar[list[BindingType]] = KEYS

    def __init__(self, source: str, clock: Callable[[], float] | None) -> None:
        """With no `clock`, the logs are an archive."""
        super().__init__()
        self.update: Update | None = None
        self.conversations, self.turns, self.detail = ConversationList(clock), TurnList(), Detail()
        self._source, self._clock = source, clock
        self._selection = Selection()
        self._following = clock is not None
        self._steered = False  # the user has chosen a turn
        self._seen = 0
        self._pinned: Turn | None = None
        self._search_box = SearchBox()

    def compose(self) -> ComposeResult:
        yield Bar(self._header, "surface")
        with Horizontal(id="lists"):
            with Vertical(id="left"):
                yield Bar(lambda width: chrome.heading("Conversations", self.conversations.has_focus))
                yield self.conversations
            with Vertical():
                yield Bar(lambda width: chrome.turns_heading(self.turns.has_focus, str(self._selection), width))
                yield self.turns
        yield Tabs(self.detail)
        yield self.detail
        yield self._search_box
        yield Bar(self._hints, "surface", id="hints")

    def show(self, update: Update) -> None:
        findings, was_loading = update.findings, self.update is None or self.update.progress is not None
        self.update = update
        self._selection.carry_over(findings)
        if self._pinned:
            index = index_of(findings.turns, self._pinned)
            self._pinned = None if index is None else findings.turns[index]
        self.conversations.show(findings, self._selection.conversation)
        if was_loading or self._following:
            self._seen = len(findings.turns)
        worst = next((group.example for group in findings.causes if group.lost_tokens), None)
        worst = worst or (findings.turns[-1] if findings.turns else None)
        self._list_turns(worst if self._clock is None and not self._steered else None)

    def tick(self) -> None:
        self.conversations.tick()
        if self.detail.tab == "Layers":
            self.detail.refresh()

    def repaint(self) -> None:
        for widget in (*self.query(Bar), self.conversations, self.turns, self.detail):
            widget.refresh()

    def _header(self, width: int) -> Text:
        unseen = len(self.update.findings.turns) - self._seen if self.update else 0
        state = chrome.following_state(self._following, unseen) if self._clock else Text()
        return chrome.header(self._source, self.update, state, width)

    def _hints(self, width: int) -> Text:
        if self._search_box.busy:
            return line((" Searching…", "write"))
        return chrome.hints(
            (self.focused and self.focused.id) or "", self.detail.tab == "Diff", bool(self._clock), width
        )

    def _list_turns(self, wanted: Turn | None = None) -> None:
        if self.update is None:
            return
        findings, selected = self.update.findings, wanted or self.turns.selected
        turns = self._selection.turns(findings)
        cursor = index_of(turns, selected, self.turns.cursor) if selected else None
        if cursor is None and selected:
            cursor = next((index for index, turn in enumerate(turns) if turn.number >= selected.number), None)
        if self._following or cursor is None:
            cursor = len(turns) - 1
        whole = turns is findings.turns
        scale = findings.turns.largest_prompt if whole else max((turn.usage.prompt for turn in turns), default=1)
        self.turns.when_empty = chrome.why_empty(self._source, self.update, follows=self._clock is not None)
        self.turns.show(turns, scale, None if cursor == self.turns.cursor and not self._following else cursor)
        self._show_selected()

    def _show_selected(self) -> None:
        if self.update:
            self.conversations.as_of = self.turns.selected
            self.detail.show(View(self.update.findings, self.turns.selected, self._pinned, self._clock, 0))
            self.conversations.refresh()
            self._refresh_bars()

    def _refresh_bars(self) -> None:
        for bar in self.query(Bar):
            bar.refresh()

    def on_descendant_focus(self) -> None:
        self._refresh_bars()
        if not isinstance(self.focused, Input):
            self.remove_class("searching")

    def on_row_list_moved(self, moved: RowList.Moved) -> None:
        if moved.rows is self.turns:
            self._steered = True
            self._set_following(not moved.scrolled and self.turns.cursor == self.turns.count - 1 and self._following)
            self._show_selected()
        elif moved.rows is self.conversations and not moved.scrolled:
            self._steered, self._selection.conversation = True, self.conversations.selected
            self._list_turns()
        elif moved.rows is self.detail:
            self._set_following(False)  # a new turn would take away the page being read

    def on_row_list_chosen(self, chosen: RowList.Chosen) -> None:
        row = self.detail.target
        if chosen.rows is self.conversations:
            self.turns.focus()
        elif chosen.rows is self.turns:
            self._set_following(False)
            self.detail.focus()
        elif row and isinstance(row.opens, CauseGroup):
            self._steered, self._selection = True, Selection(cause=row.opens)
            self._set_following(False)
            self.conversations.place_cursor(0)
            self._list_turns(row.opens.example)
            self.action_tab("Why")
            self._leave_zoom()
        elif row and row.opens and not isinstance(row.opens, CauseGroup):
            self.app.push_screen(Reader(row.opens))

    def _set_following(self, following: bool) -> None:
        self._following = following and self._clock is not None
        self._refresh_bars()

    def _leave_zoom(self) -> None:
        self.remove_class("zoom-detail", "zoom-lists", "searching")
        self.turns.focus()

    def _say(self, message: str) -> None:
        self.app.clear_notifications()
        self.notify(safe(message), timeout=2, markup=False)

    def _go_to(self, turn: Turn | None, otherwise: str) -> None:
        index = index_of(self.turns.turns, turn, max(0, turn.number - 1)) if turn else None
        if index is None:
            self._say(otherwise)
        else:
            self._set_following(False)
            self.turns.move_to(index)

    def action_to_break(self, direction: int) -> None:
        found = next((turn for turn in self.turns.onwards(direction, wrap=False) if turn.is_break), None)
        self._go_to(found, f"No {'later' if direction > 0 else 'earlier'} break in this list.")

    def action_breaks_only(self) -> None:
        self._selection.breaks_only, self._selection.cause = not self._selection.breaks_only, None
        self._list_turns()

    def action_follow(self) -> None:
        if self._clock is None:
            self._say("This is an archive. To follow logs, run cachetui tail.")
        elif self.update:
            self._set_following(not self._following)
            self.show(self.update)

    def action_pin(self) -> None:
        turn = self.turns.selected
        if turn and (turn.prompt or turn is self._pinned):
            self._pinned = None if turn is self._pinned else turn
            self.turns.pinned = self._pinned.id if self._pinned else None
            self.turns.refresh()
            self._show_selected()
        else:
            self._say("Only a turn whose request is in the log can be a baseline.")

    def action_tab(self, tab: str) -> None:
        self.detail.show(tab=tab)
        self.remove_class("zoom-lists")
        self._refresh_bars()

    def action_next_tab(self, direction: int) -> None:
        tabs = list(PAGES)
        self.action_tab(tabs[(tabs.index(self.detail.tab) + direction) % len(tabs)])

    def action_to_difference(self, direction: int) -> None:
        if self.detail.tab not in ("Diff", "Layers"):
            self.action_tab("Diff")
        elif not self.detail.step_to_stop(direction):
            self._say(f"No {'later' if direction > 0 else 'earlier'} difference.")

    def action_zoom(self) -> None:
        if self.has_class("zoom-detail") or self.has_class("zoom-lists"):
            self.remove_class("zoom-detail", "zoom-lists")
        else:
            self.add_class("zoom-detail" if self.detail.has_focus else "zoom-lists")

    def action_copy(self) -> None:
        copy(self.app, self.detail.text, self.detail.tab)

    def action_back(self) -> None:
        if self.focused is self.detail or self.classes & {"zoom-detail", "zoom-lists", "searching"}:
            self._leave_zoom()
        else:
            self._selection = Selection()
            self.conversations.place_cursor(0)
            self._list_turns()

    def action_help(self) -> None:
        self.app.push_screen(Help([*RowList.BINDINGS, *KEYS, Binding("ctrl+p", "", "commands and themes")]))

    def action_search(self) -> None:
        self.add_class("searching")
        self.set_focus(self._search_box)

    def on_input_submitted(self, submitted: Input.Submitted) -> None:
        self._leave_zoom()
        if submitted.value and self.update:
            self._search_box.search = Search(submitted.value, self.update.findings.library)
            self.action_search_on(1)

    def action_search_on(self, direction: int) -> None:
        if self._search_box.search is None:
            self._say("Press / to search.")
        self._search_box.look_through(self.turns.onwards(direction, wrap=True))
        self._refresh_bars()

    def on_search_box_finished(self, finished: SearchBox.Finished) -> None:
        self._refresh_bars()
        self._go_to(finished.turn, f"No turn in this list matches “{finished.query}”.")
