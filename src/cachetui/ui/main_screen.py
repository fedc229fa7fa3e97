"""The main screen: the keys that act on turns and tabs."""

from typing import ClassVar

from textual.binding import BindingType
from textual.widgets import Input

from cachetui.analysis.summary.groups import CauseGroup
from cachetui.analysis.turn import Turn
from cachetui.explain.search import Search
from cachetui.ui.clipboard import copy
from cachetui.ui.keys import SCREEN_KEYS
from cachetui.ui.overlays import Help, Reader
from cachetui.ui.pages.page import Fold, FullText, Origin, Target
from cachetui.ui.scoping import Scoping
from cachetui.ui.search_box import SearchBox
from cachetui.ui.selection import BreakFilter, index_of


class MainScreen(Scoping):
    BINDINGS: ClassVar[list[BindingType]] = [*SCREEN_KEYS]

    async def action_choose(self) -> None:
        rows, entry = self.focused, self.conversations.selected
        if rows is self.detail:
            await self._open(self.detail.target)
        elif rows is self.turns:
            self._set_following(False)
            self.set_focus(self.detail)
        elif entry and isinstance(entry.value, str):
            await self._enter_group(entry.value)
        else:
            self.set_focus(self.turns)

    async def _open(self, target: Target | None) -> None:
        match target:
            case CauseGroup():
                self._has_chosen = True
                self._break_filter = BreakFilter(target.reason.label, target.key)
                self._set_following(False)
                if not self.scope.grouping:
                    self.conversations.place_cursor(0)
                self._list_turns(target.example)
                self.action_tab("Why")
                self._leave_zoom()
            case Fold():
                self.detail.fold(target)
            case Origin(turn, text):
                await self._reveal(turn)
                await self.app.push_screen(Reader(text))
            case FullText():
                await self.app.push_screen(Reader(target))

    async def _reveal(self, turn: Turn) -> None:
        """Selects a turn, and lifts what hides it."""
        self._has_chosen = True
        self._break_filter = None
        self._set_following(False)
        self._list_turns(turn)
        if index_of(self.turns.turns, turn) is None:
            await self.rescope(self.scope._replace(zoom=(), stretch=None), turn)

    def _leave_zoom(self) -> None:
        self.remove_class("zoom-detail", "zoom-lists")
        self.set_focus(self.turns)

    def _go_to(self, turn: Turn | None, otherwise: str) -> None:
        index = index_of(self.turns.turns, turn) if turn else None
        if index is None:
            self._say(otherwise)
        else:
            self._set_following(False)
            self.turns.move_to(index)

    def action_to_break(self, direction: int) -> None:
        found = next((turn for turn in self.turns.onwards(direction, wrap=False) if turn.is_break), None)
        self._go_to(found, f"No {'later' if direction > 0 else 'earlier'} break in this list.")

    def action_breaks_only(self) -> None:
        self._has_chosen = True
        self._break_filter = None if self._break_filter == BreakFilter() else BreakFilter()
        self._list_turns()

    async def action_follow(self) -> None:
        if self._clock is None:
            self._say("This is an archive. To follow logs, run cachetui tail.")
        elif self.scene:
            self._has_chosen = True
            self._set_following(not self._following)
            if self._following:
                self._seen = len(self.scene.update.findings.turns)
                await self.rescope(self.scope._replace(zoom=(), stretch=None))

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
        if tab not in self.detail.tabs:
            self._say(f"{tab} is for self-hosted servers, and these logs show none.")
            return
        self.detail.show(tab=tab)
        self.remove_class("zoom-lists")
        self._refresh_bars()

    def action_next_tab(self, direction: int) -> None:
        tabs = self.detail.tabs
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
            self.add_class("zoom-detail" if self.focused is self.detail else "zoom-lists")

    def action_copy(self) -> None:
        copy(self.app, self.detail.text, self.detail.tab)

    async def action_back(self) -> None:
        if self.focused not in (self.turns, self.conversations) or self.classes & {"zoom-detail", "zoom-lists"}:
            self._leave_zoom()
        else:
            self._break_filter = None
            self.conversations.place_cursor(0)
            await self.rescope(self._first_scope._replace(order=self.scope.order), self.turns.selected)

    def action_help(self) -> None:
        self.app.push_screen(Help())

    def action_search(self) -> None:
        self._search_box.display = True
        self.set_focus(self._search_box)

    def on_input_submitted(self, submitted: Input.Submitted) -> None:
        if submitted.input is self._filter_box:
            self.app.call_later(self._set_filter, submitted.input)
            return
        self._leave_zoom()
        if submitted.value and self.scene:
            self._search_box.search = Search(submitted.value, self.scene.update.findings.library)
            self.action_search_on(1)

    def action_search_on(self, direction: int) -> None:
        if self._search_box.search is None:
            self._say("Press / to search.")
        self._search_box.look_through(self.turns.onwards(direction, wrap=True))
        self._refresh_bars()

    def on_search_box_finished(self, finished: SearchBox.Finished) -> None:
        self._refresh_bars()
        self._go_to(finished.turn, f"No turn in this list matches “{finished.query}”.")
