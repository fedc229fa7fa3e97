"""Links the calls of a trace that have usage alone. A wrong link is a false alarm, so in doubt there is none."""

from cachetui.analysis.journal import Journal
from cachetui.analysis.thresholds import EXACT_NOISE, FRAMING, MOST_GROWTH
from cachetui.analysis.turn import Turn
from cachetui.providers.call import Call, Usage

_ENDS_KEPT = 8


class Threads:
    def __init__(self, journal: Journal) -> None:
        self._ends: dict[tuple[int, str], list[Turn]] = journal.table()  # the turns that no other follows yet

    def previous(self, call: Call) -> Turn | None:
        if not (call.span and call.usage and (ends := self._ends.get((call.span.thread, call.route.model)))):
            return None
        for end in reversed(ends):
            if _reads_all_of(call.usage, end):
                return end
        waiting = _waiting_for(call, ends)
        return waiting if waiting and waiting.continues else None

    def remember(self, turn: Turn) -> None:
        call = turn.call
        if not (call.span and call.span.thread and call.usage):
            return
        thread = call.span.thread, call.route.model
        ends = [end for end in self._ends.get(thread, ()) if not (turn.continues and end is turn.baseline)]
        self._ends[thread] = [*ends, turn][-_ENDS_KEPT:]


def is_cached_whole(turn: Turn) -> bool:
    return turn.cached > 0 and turn.bill.prompt - turn.cached < max(turn.rules.step, EXACT_NOISE)


def _reads_all_of(usage: Usage, turn: Turn) -> bool:
    """The bill itself shows that this prompt begins with that one."""
    bill, cached, step = turn.bill, turn.cached, turn.rules.step
    reply = 0 if turn.rules.markers else bill.output + FRAMING  # some servers read on into it
    return is_cached_whole(turn) and usage.prompt >= bill.prompt and cached - step < usage.read <= bill.prompt + reply


def _waiting_for(call: Call, ends: list[Turn]) -> Turn | None:
    """The one turn that waits for a next call, if this could be it."""
    assert call.span
    assert call.usage
    waiting = [end for end in ends if end.call.span and end.call.span.awaits_tools]
    waiting = waiting or (ends if call.span.in_a_session else [])
    if len(waiting) != 1:
        return None
    before = waiting[0]
    had_ended = (call.started or 0) >= (before.call.started or 0) + (before.call.duration or 0)
    return before if had_ended and 1 < call.usage.prompt / max(before.bill.prompt, 1) <= MOST_GROWTH else None
