"""The list of conversations, each with its countdown."""

from bisect import bisect_left
from collections.abc import Callable

from rich.text import Text
from textual import work

from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.summary.outline import newest_first
from cachetui.analysis.turn import Conversation, Turn
from cachetui.display import countdown, dollars, span
from cachetui.explain.titles import Title, title_of
from cachetui.report.styled import line
from cachetui.ui.bars import gauge
from cachetui.ui.canvas import RowList, spread

_TITLES_KEPT = 2000
_TICKING = 12  # cells that a gauge and its time take
_SOON = 0.2  # of a lifetime


class ConversationList(RowList):
    """Its first row stands for all conversations. With no `clock`, time stands at the selected turn."""

    def __init__(self, clock: Callable[[], float] | None) -> None:
        super().__init__("conversations")
        self.as_of: Turn | None = None
        self._clock = clock
        self._findings: Findings | None = None
        self._outline: list[tuple[Conversation, bool]] = []
        self._titles: dict[int, tuple[Title, int]] = {}  # with the number of turns when it was read
        self._untitled: dict[int, tuple[Conversation, Findings]] = {}
        self._fetching = False
        self._drawn: dict[int, tuple[list[Turn], int, Text]] = {}  # each screen row's countdown, with its width

    @property
    def selected(self) -> Conversation | None:
        return self._outline[self.cursor - 1][0] if self.cursor else None

    def show(self, findings: Findings, selected: Conversation | None) -> None:
        self._findings, self._outline = findings, list(newest_first(findings.billed))
        rows = (row for row, (conversation, _) in enumerate(self._outline, 1) if conversation is selected)
        cursor = next(rows, 0) if selected else 0
        self.set_count(len(self._outline) + 1, None if cursor == self.cursor else cursor)

    def tick(self) -> None:
        """Repaints only if a countdown has moved: most of the time, all have run out."""
        if any(self._countdown(turns, width) != shown for turns, width, shown in self._drawn.values()):
            self._drawn.clear()
            self.refresh()

    def title(self, conversation: Conversation) -> Title:
        assert self._findings
        title, turns_then = self._titles.get(conversation.first, (Title("…"), 0))
        # A client names its session after a turn or two.
        if len(self._findings.conversations[conversation]) >= 2 * turns_then:
            self._untitled[conversation.first] = conversation, self._findings
            if not self._fetching:
                self._fetching = True
                self.call_later(self._fetch_titles)
        return title

    def draw(self, index: int, width: int) -> Text:
        assert self._findings
        if index == 0:
            return spread(line(("All", "strong")), line((f"{self.count - 1:,} ", "muted")), width)
        conversation, is_child = self._outline[index - 1]
        title, in_view = self.title(conversation), self.as_of and self.as_of.conversation is conversation
        name = line(("└ " * is_child, "muted"), (title.name, "accent" if in_view else ""))
        if title.project:
            name = line((f"{title.project[: width // 5]} ", "muted")) + name
        turns = self._findings.conversations[conversation]
        state = self._countdown(turns, width)
        self._drawn[index - round(self.scroll_y)] = turns, width, state
        if width >= 30 and state.cell_len < _TICKING and (spent := sum(turn.cost or 0 for turn in turns)):
            state = line(f"{dollars(spent)} ") + state  # with no countdown to watch, what it cost matters more
        return spread(name, state + Text(" "), width)

    def _countdown(self, turns: list[Turn], width: int) -> Text:
        if self._clock:
            now, last = self._clock(), turns[-1]
        elif self.as_of and self.as_of.call.started:
            sent = bisect_left(turns, self.as_of.call.order, key=lambda turn: turn.call.order)
            if not sent:
                return line(("new" if turns[0] is self.as_of else "later", "muted"))
            now, last = self.as_of.call.started, turns[sent - 1]
        else:
            return Text()
        if not last.call.started:
            return Text()
        if not (last.expires and last.lifetime):
            idle = max(0, now - last.call.started)
            uncached = last.rules.markers and not last.cached
            return line(("no cache" if uncached else f"idle {countdown(idle) if idle < 3600 else span(idle)}", "muted"))
        left = min(last.lifetime, last.expires - now)
        if left <= 0:
            return line(("expired", "muted"))
        share = left / last.lifetime
        price = f" lapse {dollars(last.lapse_cost(last.cached))}" if width >= 54 and last.rates else ""
        bar = gauge(share, 6) if width >= 30 else ""
        return line(
            (bar + countdown(left).rjust(6 * bool(bar)), "write" if share < _SOON else "good"), (price, "muted")
        )

    @work(thread=True)
    def _fetch_titles(self) -> None:
        if len(self._titles) > _TITLES_KEPT:
            self._titles = {}
        while self._untitled:
            first, (conversation, findings) = self._untitled.popitem()
            self._titles[first] = title_of(conversation, findings), len(findings.conversations[conversation])
        self._fetching = False
        self.app.call_later(self.refresh)
