"""Feeds calls to the replay in the order in which they were sent, whatever order they come in."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import takewhile
from typing import NamedTuple

from cachetui import debug
from cachetui.analysis.replay import Replay
from cachetui.analysis.turn import Turn
from cachetui.engine.ledger import Ledger, Place
from cachetui.providers.call import Call

_SLICE = 2000  # calls replayed between two chances to do something else


class _News(NamedTuple):
    calls: list[Call]  # in order
    withdrawn: list[Call]  # what replaces any of them is among the calls


class Sequencer:
    """A call that is a little late costs a short rewind. Past that, verdicts are provisional until `settle`."""

    def __init__(self, ledger: Ledger, new_replay: Callable[[], Replay]) -> None:
        self._ledger, self._new_replay = ledger, new_replay
        self.replay = new_replay()
        self._is_in_order = True
        self._latest: Place = (0, (), 0)
        self._meanwhile: list[_News] | None = None  # while settling: the new replay has yet to hear of these

    @property
    def unsettled(self) -> bool:
        return not self._is_in_order and self._meanwhile is None

    def news(self) -> tuple[int, list[Turn]]:
        """How many turns are as they were the last time, and those behind them."""
        return self.replay.news() if self._is_in_order else (0, sorted(self.replay.turns(), key=_order))

    def advance(self, hold_back: float = 0) -> None:
        """Replays the calls that have come since the last time, but for the last `hold_back` seconds of them."""
        ledger = self._ledger
        withdrawn, calls = ledger.take_withdrawn(), ledger.in_order(ledger.fresh)
        due = bisect_right(calls, calls[-1].order - hold_back, key=lambda call: call.order) if calls else 0
        news = _News(calls[:due], withdrawn)
        ledger.fresh = calls[due:]
        self._take(news)
        if self._meanwhile is not None:
            self._meanwhile.append(news)

    def settle(self) -> Iterator[None]:
        """Replays everything in order, a slice at a time. Calls may go on arriving meanwhile."""
        self.advance()
        replay, calls = self._new_replay(), self._ledger.in_order(self._ledger.calls.values())
        debug.note(f"replaying all {len(calls)} calls")
        self._meanwhile = meanwhile = list[_News]()
        for start in range(0, len(calls), _SLICE):
            for call in calls[start : start + _SLICE]:
                replay.add(call)
            yield
        self.replay, self._is_in_order, self._meanwhile = replay, True, None
        self._latest = self._ledger.place(calls[-1]) if calls else self._latest
        for news in meanwhile:
            self._take(news)

    def _take(self, news: _News) -> None:
        calls, place = news.calls, self._ledger.place
        if news.withdrawn or (calls and place(calls[0]) < self._latest):
            calls = self._rewind_for(news)
        for call in calls:
            self.replay.add(call)
        if calls:
            self._latest = max(self._latest, place(calls[-1]))

    def _rewind_for(self, news: _News) -> list[Call]:
        """The calls to replay from where that leaves it."""
        withdrawn = {call.serial for call in news.withdrawn}
        if self._is_in_order:
            earliest = min(call.order for call in (*news.calls[:1], *news.withdrawn))
            later = list(takewhile(lambda turn: turn.call.order >= earliest, self.replay.newest_first()))
            if self.replay.can_take_back(len(later)):
                self.replay.take_back(len(later))
                return self._ledger.in_order([*(turn.call for turn in later if turn.id not in withdrawn), *news.calls])
        self._is_in_order = False
        return [call for call in news.calls if call.serial not in withdrawn]


def _order(turn: Turn) -> float:
    return turn.call.order
