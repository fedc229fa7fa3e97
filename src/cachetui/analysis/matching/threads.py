"""Links the calls of a trace that have usage alone. A wrong link is a false alarm, so in doubt there is none."""

from typing import NamedTuple

from cachetui.analysis.journal import NO_JOURNAL, Journal
from cachetui.analysis.thresholds import EXACT_NOISE, FRAMING, HABIT_TURNS, MOST_GROWTH
from cachetui.analysis.turn import Turn
from cachetui.providers.call import Call, Usage

_ENDS_KEPT = 8


class _End(NamedTuple):
    """A turn that no other follows yet."""

    turn: Turn
    awaits_tools: bool
    steps: int  # that led up to it, each of which looked like the next of a tool loop


class Threads:
    def __init__(self, journal: Journal = NO_JOURNAL) -> None:
        self._ends: dict[tuple[int, str], list[_End]] = journal.table()

    def previous(self, call: Call) -> Turn | None:
        if not (call.span and call.usage and (ends := self._ends.get((call.span.thread, call.route.model)))):
            return None
        for end in reversed(ends):
            if _reads_all_of(call.usage, end.turn):
                return end.turn
        if not (waiting := _waiting_for(call, ends)):
            return None
        has_never_read = not call.usage.read and waiting.steps + 1 >= HABIT_TURNS
        return waiting.turn if waiting.turn.continues or has_never_read else None

    def remember(self, turn: Turn) -> None:
        call, steps = turn.call, 0
        if not (call.span and call.span.thread and call.usage):
            return
        thread = call.span.thread, call.route.model
        ends = list(self._ends.get(thread, ()))
        if turn.continues:
            ends = [end for end in ends if end.turn is not turn.baseline]
        elif (waiting := _waiting_for(call, ends)) and waiting.awaits_tools and _only_wrote(waiting.turn):
            ends.remove(waiting)
            steps = waiting.steps + 1
        ends.append(_End(turn, call.span.awaits_tools, steps))
        self._ends[thread] = ends[-_ENDS_KEPT:]


def _reads_all_of(usage: Usage, turn: Turn) -> bool:
    """The bill itself shows that this prompt begins with that one."""
    bill, cached, step = turn.bill, turn.cached, turn.rules.step
    reply = 0 if turn.rules.markers else bill.output + FRAMING  # some servers read on into it
    is_whole = cached > 0 and bill.prompt - cached < max(step, EXACT_NOISE)
    return is_whole and usage.prompt >= bill.prompt and cached - step < usage.read <= bill.prompt + reply


def _waiting_for(call: Call, ends: list[_End]) -> _End | None:
    """The one turn that waits for a next call, if this could be it."""
    assert call.span
    assert call.usage
    waiting = [end for end in ends if end.awaits_tools] or (ends if call.span.in_a_session else [])
    if len(waiting) != 1:
        return None
    before = waiting[0].turn
    had_ended = (call.started or 0) >= (before.call.started or 0) + (before.call.duration or 0)
    return waiting[0] if had_ended and 1 < call.usage.prompt / max(before.bill.prompt, 1) <= MOST_GROWTH else None


def _only_wrote(turn: Turn) -> bool:
    """Who marks the end of a prompt means to go on from it."""
    return turn.bill.write > 0 and not turn.bill.read and turn.bill.uncached <= FRAMING
