"""The left pane: conversations with their countdowns, or the groups of a key."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import partial

from rich.text import Text

from cachetui.analysis.turn import Conversation, Turn
from cachetui.display import dollars, local_time, tokens
from cachetui.explain.titles import Title, title_of
from cachetui.report.styled import line
from cachetui.ui.canvas import RowList, spread
from cachetui.ui.countdowns import time_left
from cachetui.ui.lookups import Lookups
from cachetui.ui.scene import Entry, Scene, Scope

_AMOUNT = 8  # cells
_WITH_BOTH_AMOUNTS = 50  # cells, and likewise the next ones
_WITH_A_PROJECT = 44
_WITH_A_PAST = 38  # a countdown beside the date
_DATE = 16  # with what else a countdown then has to leave room for


class ConversationList(RowList):
    """Its first row stands for all. With no `clock`, time stands at the selected turn."""

    def __init__(self, clock: Callable[[], float] | None) -> None:
        super().__init__("conversations")
        self.as_of: Turn | None = None
        self._clock = clock
        self._scene: Scene | None = None
        self._titles = Lookups(self, Title("…"), lambda: self.post_message(self.Reshaped()))
        self._drawn: dict[int, tuple[Entry, int, Text]] = {}  # each screen row's state, with its width

    @property
    def selected(self) -> Entry | None:
        return self._scene.listing[self.cursor - 1] if self._scene and self.cursor else None

    def show(self, scene: Scene) -> None:
        selected, self._scene = self.selected, scene
        index = scene.listing.index(selected.id) if selected else None
        cursor = 0 if index is None else index + 1
        self.set_count(scene.listing.count + 1, None if cursor == self.cursor else cursor)

    def stand_at(self, turn: Turn | None) -> None:
        before, self.as_of = self.as_of, turn
        marked = {each.conversation for each in (before, turn) if each}
        if len(marked) > 1 and any(entry.value in marked for entry, _, _ in self._drawn.values()):
            self.refresh()
        elif not self._clock:
            self.tick()

    def tick(self) -> None:
        """Repaints only if a countdown has moved: most of the time, all have run out."""
        if any(self._state(entry, width) != shown for entry, width, shown in self._drawn.values()):
            self._drawn.clear()
            self.refresh()

    def title(self, conversation: Conversation) -> Title:
        assert self._scene
        findings = self._scene.update.findings
        age = len(findings.conversations.get(conversation, ())).bit_length()  # a client names a session after a while
        if not age:
            return Title("")
        return self._titles.get(conversation.first, partial(title_of, conversation, findings), age)

    def heading(self, scope: Scope, width: int) -> Text:
        if self._scene is None:
            return Text()
        when = "turns" if scope.grouping else "when" if self._clock else "date"
        names = {"time": when, "cost": "cost" if self._scene.period.turns.tally.with_cost else "sent", "loss": "lost"}
        if names[scope.order] != "turns":
            names[scope.order] = f"▾{names[scope.order]}"
        columns = names["time"] + "".join(names[each].rjust(_AMOUNT) for each in self._amounts(width))
        title = line((f" {scope.grouping or 'Conversations'}", "accent" if self.has_focus else "muted"))
        return spread(title, line((f"{columns} ", "muted")), width + 1)

    def draw(self, index: int, width: int) -> Text:
        assert self._scene
        if index == 0:
            entry, state = Entry("", self._scene.period.billed), Text()
            name = line(("All ", "strong"), (f"{self.count - 1:,}", "muted"))
        else:
            entry = self._scene.listing[index - 1]
            name, state = self._label(entry, width), self._state(entry, width)
            self._drawn[index - round(self.scroll_y)] = entry, width, state
        amounts = (_amount(entry, each) for each in self._amounts(width))
        return spread(name, state + line(*amounts, " "), width)

    def _amounts(self, width: int) -> list[str]:
        assert self._scene
        if width >= _WITH_BOTH_AMOUNTS or (self._scene.scope.grouping and width >= _WITH_A_PAST):
            return ["cost", "loss"]
        return ["loss" if self._scene.scope.order == "loss" else "cost"]

    def _label(self, entry: Entry, width: int) -> Text:
        if isinstance(conversation := entry.value, str):
            return line(conversation or ("(none)", "muted"))
        title, in_view = self.title(conversation), self.as_of and self.as_of.conversation is conversation
        lead = "└ " if entry.is_child else "↳ " if conversation.is_side else ""
        if title.project and width >= _WITH_A_PROJECT and len(title.project) <= width // 4:
            lead += f"{title.project} "
        return line((lead, "muted"), (title.name, "accent" if in_view else ""))

    def _state(self, entry: Entry, width: int) -> Text:
        """The time left on its cache, and once there is none, its date."""
        assert self._scene
        if isinstance(entry.value, str):
            return line((f"{len(entry.turns):,}", "muted"))
        findings, last = self._scene.update.findings, entry.turns[-1]
        left = self._time_left(findings.turns_beside(last), width)
        if self._clock and left:
            return left
        first_day, last_day = (local_time(at, "%F") for at in findings.turns.span)
        date = line((local_time(last.call.started, "%H:%M" if first_day == last_day else "%b %d"), "muted"))
        return left + Text(" ") + date if left else date

    def _time_left(self, turns: Sequence[Turn], width: int) -> Text:
        if self._clock:
            return time_left(turns[-1], self._clock(), width)
        if self.as_of is None or width < _WITH_A_PAST:
            return Text()
        now = self.as_of.call.order
        sent = bisect_left(turns, now, key=lambda turn: turn.call.order)
        return time_left(turns[sent - 1], now, width - _DATE) if sent else Text()


def _amount(entry: Entry, which: str) -> tuple[str, str]:
    tally = entry.turns.tally
    if which == "cost":
        return (dollars(tally.cost) if tally.with_cost else tokens(tally.prompt)).rjust(_AMOUNT), ""
    lost = dollars(tally.lost_usd) if tally.with_priced_loss else tokens(tally.lost_tokens)
    return (lost if tally.breaks else "").rjust(_AMOUNT), "write"
