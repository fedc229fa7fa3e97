"""The list of turns, with their bars."""

from collections.abc import Iterator

from rich.text import Text

from cachetui.analysis.turn import Turn
from cachetui.display import dollars, local_time, tokens
from cachetui.report.styled import line
from cachetui.ui.bars import stacked
from cachetui.ui.canvas import RowList


class TurnList(RowList):
    def __init__(self) -> None:
        super().__init__("turns")
        self.turns: list[Turn] = []
        self.pinned: int | None = None  # its id
        self.when_empty: list[str] = []
        self._scale = 1
        self._digits = 2
        self._time_form = ""

    @property
    def selected(self) -> Turn | None:
        return self.turns[self.cursor] if self.turns else None

    def show(self, turns: list[Turn], scale: int, cursor: int | None) -> None:
        self.turns, self._scale = turns, scale
        self._digits = max([2, *(len(str(turn.number)) for turn in turns[-20:])])
        days = {local_time(turn.call.started, "%F") for turn in turns[:1] + turns[-1:]}
        self._time_form = "" if days <= {""} else "%H:%M:%S" if len(days) == 1 else "%b %d %H:%M"
        self.set_count(len(turns), cursor)

    def onwards(self, direction: int, *, wrap: bool) -> Iterator[Turn]:
        """The turns from the cursor on, forwards or backwards."""
        turns, cursor = self.turns, self.cursor
        steps = len(turns) if wrap else len(turns) - 1 - cursor if direction > 0 else cursor
        return (turns[(cursor + direction * step) % len(turns)] for step in range(1, steps + 1))

    def draw_empty(self, y: int) -> Text:
        return line(("  " + self.when_empty[y - 1], "muted")) if 0 < y <= len(self.when_empty) else Text()

    def draw(self, index: int, width: int) -> Text:
        turn = self.turns[index]
        call, usage = turn.call, turn.usage
        time_width = len(local_time(1e9, self._time_form)) if width >= 66 else 0
        time = f" {local_time(call.started, self._time_form):<{time_width}}" if time_width else ""
        pin = "⚑" if self.pinned == turn.id else " "
        start = line((f"{turn.number or '':>{self._digits}}{time}", "muted"), (pin, "accent"))
        if call.failure:
            return start + line((f"! failed: {call.failure}", "muted"))
        estimated = "~" * (turn.logged is None)
        figures = line(f" {estimated + tokens(usage.prompt):>5}")
        if width >= 100 and turn.read_is_known:
            figures += line((f" {int(100 * usage.read / (usage.prompt or 1)):>3}%", "muted"))
        elif width >= 100:
            figures += line(" " * 5)
        figures += line(f" {dollars(turn.cost):>7} ")
        mark_width = 30 if width >= 100 else 24 if width >= 76 else 18
        bar_width = max(4, width - start.cell_len - figures.cell_len - mark_width)
        bar = stacked(usage if turn.read_is_known else turn.bill, self._scale, bar_width)
        if not turn.read_is_known:
            bar.stylize("muted")
        return start + bar + figures + _mark(turn, mark_width)


def _mark(turn: Turn, width: int) -> Text:
    reason = turn.verdict.reason
    if reason is None:
        return line(("new" if turn.conversation.first == turn.id else "", "muted"))
    if not turn.is_break:
        return line(("◇ compacted", "good"))
    words = reason.label
    mark = f"✗ {words if len(words) + 2 <= width else words.rpartition(': ')[2]}"
    hidden = turn.verdict.faults[1:]
    if hidden and len(both := f"{mark}, {hidden[0].label.rpartition(': ')[2]}") <= width:
        mark = both
    loss = f" +{dollars(turn.lost_usd)}" if turn.lost_usd else ""
    return line((mark, "break"), (loss * (len(mark + loss) <= width), "muted"))
