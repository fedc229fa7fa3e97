"""The lower half of the screen: the page of the tab that is open."""

import time
from collections.abc import Callable
from dataclasses import replace

from rich.text import Text
from textual import work
from textual.message import Message

from cachetui.analysis.summary.capacity import capacity_of
from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.summary.groups import Key, leading_cause
from cachetui.errors import UnreadableError
from cachetui.explain.plan import NO_PLAN, plan_of
from cachetui.report.styled import line
from cachetui.ui.canvas import RowList
from cachetui.ui.pages.advice import advice
from cachetui.ui.pages.causes import causes
from cachetui.ui.pages.diff import diff
from cachetui.ui.pages.layers import layers
from cachetui.ui.pages.page import Fold, Page, Row, Target, View
from cachetui.ui.pages.problems import problems
from cachetui.ui.pages.profile import profile
from cachetui.ui.pages.server import server
from cachetui.ui.pages.why import why

PAGES: dict[str, Callable[[View], Page]] = {
    "Why": why,
    "Diff": diff,
    "Layers": layers,
    "Causes": causes,
    "Advice": advice,
    "Notes": problems,
    "Profile": profile,
    "Server": server,
}
_REPLAN_AFTER = 1.25  # times as many turns
_PATIENCE = 0.15  # seconds
_REST = 10  # times as long as a page about many turns took to build, before new calls make it build again
_ABOUT_ONE_TURN = ("Why", "Diff", "Layers")


class Detail(RowList):
    class Built(Message):
        def __init__(self, tab: str, view: View, page: Page) -> None:
            super().__init__()
            self.tab, self.view, self.page = tab, view, page

    def __init__(self) -> None:
        super().__init__("detail")
        self.tab = "Why"
        self.rows: list[Row] = []
        self.view: View | None = None
        self._building: set[str] = set()
        self._subject: object = None
        self._plan = NO_PLAN
        self._planned: tuple[set[Key], int] = set(), 0  # the causes and the turns that there were then
        self._planning = False
        self._flipped: frozenset[Fold] = frozenset()
        self._rested_at = 0.0
        self._held_back: View | None = None

    @property
    def tabs(self) -> list[str]:
        has_a_server = self.view and (self.view.reading or capacity_of(self.view.findings))
        return [tab for tab in PAGES if has_a_server or tab != "Server"]

    def fold(self, branch: Fold) -> None:
        self._flipped ^= {branch}
        self.show()

    def update(self, view: View) -> None:
        """For new calls. A page that goes through them all is not built again for each."""
        rest = self._rested_at - time.monotonic()
        if self.tab in _ABOUT_ONE_TURN or rest <= 0:
            self.show(view)
            return
        if self._held_back is None:
            self.set_timer(rest, lambda: self._held_back and self.show(self._held_back))
        self._held_back = view

    def show(self, view: View | None = None, tab: str | None = None) -> None:
        """One build at a time for each tab, and then the newest view: a held key never queues up work."""
        if view or tab:
            view, self._held_back = view or self._held_back, None
        view, self.tab = view or self.view, tab or self.tab
        if view and self.view and _part_of(view) != _part_of(self.view):
            self._flipped = frozenset()
        self.view = view and replace(view, width=max(20, self.size.width - 3), flipped=self._flipped, plan=self._plan)
        if view and self._needs_a_plan(view):
            self.plan(view.findings)
        if self.view and self.size.width and self.tab not in self._building:
            self._building.add(self.tab)
            self._build(self.tab, self.view)
            if self.tab not in _ABOUT_ONE_TURN:
                self.set_timer(_PATIENCE, self._say_if_still_building)

    def _say_if_still_building(self) -> None:
        """Or the last page would stand under the new tab's name."""
        if self.view and self.tab in self._building and self._subject != _subject_of(self.tab, self.view):
            self.rows, self.has_cursor, self._subject = [Row(line(("Working it out…", "write")))], False, None
            self.set_count(1, 0)

    def plan(self, findings: Findings) -> None:
        if findings.judged and not self._planning:
            self._planning = True
            self._work_out_plan(findings)

    def _needs_a_plan(self, view: View) -> bool:
        """It takes as long as the log is. So it is renewed only for a fix on show, and not for a few more turns."""
        if self.tab != "Why" or not (view.turn and view.turn.is_break):
            return False
        causes, turns = self._planned
        return leading_cause(view.turn) not in causes or len(view.findings.turns) > _REPLAN_AFTER * turns

    @work(thread=True)
    def _work_out_plan(self, findings: Findings) -> None:
        self._plan, self._planned = plan_of(findings), (set(findings.judged.by(leading_cause)), len(findings.turns))
        self._planning = False
        self.app.call_later(self.show)

    @work(thread=True)
    def _build(self, tab: str, view: View) -> None:
        started = time.monotonic()
        try:
            page = PAGES[tab](view)
        except UnreadableError as error:
            page = Page(view.width)
            page.say((f"The log {error}, so its text cannot be shown. The counts still hold.", "muted"))
        self._rested_at = time.monotonic() + _REST * (time.monotonic() - started)
        self.post_message(self.Built(tab, view, page))

    def on_detail_built(self, built: Built) -> None:
        self._building.discard(built.tab)
        if built.tab != self.tab:
            return
        subject = _subject_of(built.tab, built.view)
        self.rows, self.has_cursor = built.page.rows, built.page.cursor is not None
        self.set_count(len(self.rows), None if subject == self._subject else built.page.cursor or 0)
        self._subject = subject
        if built.view is not self.view:
            self.show()

    def draw(self, index: int, width: int) -> Text:
        return self.rows[index].draw()

    def on_resize(self) -> None:
        self.show()

    @property
    def target(self) -> Target | None:
        """What Enter opens."""
        rows = self.rows[self.cursor :] if self.has_cursor else self.rows[round(self.scroll_y) :]
        return next((row.opens for row in rows if row.opens), None)

    def step_to_stop(self, direction: int) -> bool:
        stops = [index for index, row in enumerate(self.rows) if row.is_stop and (index - self.cursor) * direction > 0]
        if stops:
            if not self.has_cursor:  # room to bring even the last one to the top
                self.virtual_size = self.virtual_size.with_height(max(self.count, stops[-1] + self.size.height))
            self.place_cursor(stops[0] if direction > 0 else stops[-1])
        return bool(stops)

    @property
    def text(self) -> str:
        return "\n".join(row.draw().plain.rstrip() for row in self.rows)


def _subject_of(tab: str, view: View) -> object:
    return tab, (view.turn and view.turn.id) if tab in _ABOUT_ONE_TURN else _part_of(view)


def _part_of(view: View) -> tuple[bool, list[int]]:
    """Tells one choice of turns from another, but not from itself when more have come."""
    return view.chosen is view.period, [turn.id for turn in view.chosen.turns[:1]]
