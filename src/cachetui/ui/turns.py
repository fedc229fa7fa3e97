"""The list of turns: what each did, its bar, and the pauses between them."""

from collections.abc import Iterator
from functools import lru_cache, partial
from typing import NamedTuple

from rich.text import Text

from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.summary.turns import Turns
from cachetui.analysis.turn import Turn
from cachetui.display import dollars, local_time, span, tokens
from cachetui.explain.actions import action_of
from cachetui.report.styled import line
from cachetui.ui.bars import LEGEND, stacked
from cachetui.ui.canvas import RowList, fitted
from cachetui.ui.lookups import Lookups

_PAUSE = 120  # seconds
_A_FEW_CENTS = 0.10
_TOKENS, _READ, _COST, _VERDICT = 7, 5, 7, 26  # cells
_WITH_A_TIME, _WITH_A_VERDICT = 66, 96  # cells in the row
_LEAST_BAR = len("prompt")
_ACTION = "what it did"


class _Columns(NamedTuple):
    """How a row is laid out. A column of width 0 is left out."""

    scale: int  # the tokens that fill the bar
    time_form: str
    number: int
    time: int
    bar: int
    read: int
    action: int
    verdict: int  # without a column of its own, it stands in front of the action


class TurnList(RowList):
    def __init__(self) -> None:
        super().__init__("turns")
        self.turns = Turns()
        self.pinned: int | None = None  # its id
        self.when_empty: list[str] = []
        self.filtered = ""  # the name of its filter. A gap in a filtered list is no pause
        self._findings: Findings | None = None
        self._actions = Lookups(self, "", self.refresh)
        self._digits = 4
        self._time_form = ""

    @property
    def selected(self) -> Turn | None:
        return self.turns[self.cursor] if self.turns else None

    def show(self, findings: Findings, turns: Turns, cursor: int | None) -> None:
        self._findings, self.turns = findings, turns
        self._digits = max([4, *(len(str(turn.number)) for turn in turns[-20:])])
        self._time_form = _time_form(turns)
        self.set_count(len(turns), cursor)

    def onwards(self, direction: int, *, wrap: bool) -> Iterator[Turn]:
        """The turns from the cursor on, forwards or backwards."""
        turns, cursor = self.turns, self.cursor
        to_the_end = len(turns) - 1 - cursor if direction > 0 else cursor
        steps = len(turns) if wrap else to_the_end
        return (turns[(cursor + direction * step) % len(turns)] for step in range(1, steps + 1))

    def heading(self, width: int) -> Text:
        columns = self._columns(width)
        title = line((f" {'Turn':>{self._digits}}", "accent" if self.has_focus else "muted"))
        bar = fitted(LEGEND if columns.bar >= LEGEND.cell_len else line(("prompt", "muted")), columns.bar)
        figures = "tokens".rjust(_TOKENS) + ("read".rjust(_READ) if columns.read else "") + "cost".rjust(_COST)
        action = line((f" {self.filtered} ", "badge") if self.filtered else (_ACTION, "muted"))
        tail = fitted(action, columns.action) + line(("cache" if columns.verdict else "", "muted"))
        tail = tail if columns.action else Text()
        time = " time".ljust(columns.time) if columns.time else ""
        return title + line((f"{time} ", "muted")) + bar + line((f"{figures}  ", "muted")) + tail

    def draw_empty(self, y: int) -> Text:
        return line(("  " + self.when_empty[y - 1], "muted")) if 0 < y <= len(self.when_empty) else Text()

    def draw_above(self, index: int) -> Text | None:
        pause = self.turns[index].since(self.turns[index - 1]) if index and not self.filtered else None
        return line((f" {'⋮':>{self._digits}} {span(pause)} later", "muted")) if pause and pause >= _PAUSE else None

    def draw(self, index: int, width: int) -> Text:
        turn = self.turns[index]
        assert self._findings
        action = self._actions.get(turn.id, partial(action_of, turn, self._findings))
        return _row(turn, action, self._columns(width), self.pinned == turn.id)

    def _columns(self, width: int) -> _Columns:
        time = len(local_time(1e9, self._time_form)) + 1 if self._time_form and width >= _WITH_A_TIME else 0
        read, verdict = (_READ, _VERDICT) if width >= _WITH_A_VERDICT else (0, 0)
        room = width - self._digits - time - _TOKENS - read - _COST - verdict - 3
        bar = max(_LEAST_BAR, room * 3 // 10)
        bar, action = (bar, room - bar) if room - bar >= len(_ACTION) else (max(4, room), 0)
        return _Columns(self.turns.largest_prompt, self._time_form, self._digits, time, bar, read, action, verdict)


def _time_form(turns: Turns) -> str:
    days = {local_time(at, "%F") for at in turns.span}
    if not any(days):
        return ""
    return "%H:%M:%S" if len(days) == 1 else "%b %d %H:%M"


@lru_cache(maxsize=200)  # a step of the cursor scrolls them by one
def _row(turn: Turn, action: str, columns: _Columns, is_pinned: bool) -> Text:
    time = f" {local_time(turn.call.started, columns.time_form)}".ljust(columns.time) if columns.time else ""
    start = line((f"{turn.number or '':>{columns.number}}{time}", "muted"), ("⚑" if is_pinned else " ", "accent"))
    if turn.call.failure:
        return start + line((f"! failed: {turn.call.failure}", "muted"))
    bar = stacked(turn.usage if turn.read_is_known else turn.bill, columns.scale, columns.bar)
    if not turn.read_is_known:
        bar.stylize("muted")
    if not columns.action:
        return start + bar + _figures(turn, columns)[:-1] + _verdict(turn, 0)[:1]
    return start + bar + _figures(turn, columns) + _action_and_verdict(turn, line(action), columns)


def _action_and_verdict(turn: Turn, action: Text, columns: _Columns) -> Text:
    verdict = _verdict(turn, columns.verdict or columns.action)
    if not verdict:
        return action
    if columns.verdict:
        return fitted(action, columns.action - 1) + Text(" ") + verdict
    return verdict if verdict.cell_len + len(_ACTION) > columns.action else verdict + Text(" ") + action


def _figures(turn: Turn, columns: _Columns) -> Text:
    usage = turn.usage
    size = ("" if turn.logged else "~") + tokens(usage.prompt)
    read = f"{100 * usage.read // (usage.prompt or 1)}%" if columns.read and turn.read_is_known else ""
    return line(size.rjust(_TOKENS), (read.rjust(columns.read), "muted"), f"{dollars(turn.cost):>{_COST}}  ")


def _verdict(turn: Turn, width: int) -> Text:
    reason = turn.verdict.reason
    if reason is None:
        return Text()
    if not turn.is_break:
        return line(("◇ compacted", "good"))
    label = reason.label if len(reason.label) + 2 <= width else reason.label.rpartition(": ")[2]
    if _is_slight(turn):
        return line((f"· {label}", "muted"))
    mark, hidden = f"✗ {label}", turn.verdict.faults[1:]
    if hidden and len(both := f"{mark}, {hidden[0].label.rpartition(': ')[2]}") <= width:
        mark = both
    loss = f" +{dollars(turn.lost_usd)}" if turn.lost_usd else ""
    return line((mark, "break"), (loss if len(mark + loss) <= width else "", "muted"))


def _is_slight(turn: Turn) -> bool:
    """A few cents that nobody could have saved."""
    is_cheap = turn.lost_usd is not None and turn.lost_usd < _A_FEW_CENTS
    return is_cheap and not any(reason.avoidable for reason in turn.verdict.faults)
