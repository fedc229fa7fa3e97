"""Finds threads whose prompts keep growing while their reads do not. Unrelated prompts shrink as often as they grow."""

from typing import NamedTuple

from msgspec.structs import replace

from cachetui.analysis.hunches.observations import Observation, is_readable, release_of, supposing
from cachetui.analysis.journal import Journal
from cachetui.analysis.matching.threads import is_cached_whole
from cachetui.analysis.thresholds import GROWING_LEAD, GROWING_SHARE, GROWING_TURNS, HABIT_TURNS, MOST_GROWTH
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict.facts import Symptom

_IN_ANY_THREAD = Symptom("grows", GROWING_TURNS, GROWING_SHARE, GROWING_LEAD)


class _Latest(NamedTuple):
    turn: Turn
    since: int  # the turn from which its thread has grown


class Growth:
    def __init__(self, journal: Journal) -> None:
        self._latest: dict[tuple[int, str], _Latest] = journal.table()

    def opens_a_session(self, turn: Turn) -> bool:
        span = turn.call.span
        return bool(span and span.in_a_session and (span.thread, turn.call.route.model) not in self._latest)

    def observe(self, turn: Turn) -> Observation | None:
        span, bill = turn.call.span, turn.bill
        if not (span and span.thread):
            return None
        thread = span.thread, turn.call.route.model
        latest, self._latest[thread] = self._latest.get(thread), _Latest(turn, turn.id)
        if latest is None:
            return None
        earlier, since = latest
        peers = "grows", release_of(turn), _awaits_tools(earlier)  # a loop must go on, and a session may start afresh
        if turn.baseline:
            return Observation(peers)
        if not _is_stuck_behind(earlier, turn) or bill.prompt > MOST_GROWTH * earlier.bill.prompt:
            return None
        if bill.prompt <= earlier.bill.prompt:
            return Observation(peers)
        turn = replace(turn, conversation=earlier.conversation)
        self._latest[thread] = _Latest(turn, since)
        in_a_row = _IN_ANY_THREAD._replace(name=since, least=HABIT_TURNS)
        facts = supposing("grows", turn, earlier, earlier.cached - bill.read, _IN_ANY_THREAD, in_a_row)
        return Observation(peers, facts)


def _awaits_tools(turn: Turn) -> bool:
    return bool(turn.call.span and turn.call.span.awaits_tools)


def _is_stuck_behind(earlier: Turn, turn: Turn) -> bool:
    """Who marks the end of a prompt means to go on from it. With no markers, only a read of nothing is odd."""
    assert turn.call.span
    is_open = (turn.call.span.in_a_session or _awaits_tools(earlier)) and is_cached_whole(earlier)
    read_no_more = turn.bill.read == (earlier.bill.read if turn.rules.markers else 0) < earlier.cached
    return is_open and read_no_more and is_readable(earlier, turn)
