"""Finds code whose calls used to read a preamble, and have stopped."""

from collections.abc import Hashable
from typing import NamedTuple

from cachetui.analysis.hunches.observations import Observation, is_readable, release_of, sender_of, supposing
from cachetui.analysis.journal import Journal
from cachetui.analysis.matching.threads import is_cached_whole
from cachetui.analysis.thresholds import HABIT_LEAD, HABIT_SHARE, HABIT_TURNS, MOSTLY
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict.facts import Symptom


class _Record(NamedTuple):
    """How a sender's calls have fared, over all its releases."""

    preamble: int = 0  # the smallest read that has recurred
    hits: int = 0
    misses: int = 0

    @property
    def is_good(self) -> bool:
        """Code that serves many prompts, such as one for each customer, misses often and by right."""
        return self.preamble > 0 and self.hits >= max(HABIT_TURNS, MOSTLY * (self.hits + self.misses))


class _Stretch(NamedTuple):
    """The latest calls of a release, while more of them have missed than hit. They are not on the record yet."""

    since: int = 0
    hits: int = 0
    misses: int = 0


_NO_RECORD, _NO_STRETCH = _Record(), _Stretch()


class Preambles:
    def __init__(self, journal: Journal) -> None:
        self._records: dict[Hashable, _Record] = journal.table()
        self._stretches: dict[Hashable, _Stretch] = journal.table()
        self._reads: dict[tuple[Hashable, int], int] = journal.table()  # how often a sender read each size
        self._ends: dict[tuple[Hashable, int], bool] = journal.table()  # the sizes of the prompts that it cached whole
        self._has_read: dict[Hashable, bool] = journal.table()  # by release
        self._recent: dict[Hashable, tuple[Turn, Turn | None]] = journal.table()  # the latest, and what warmed that

    def warmed_by(self, turn: Turn) -> Turn | None:
        """An earlier call of the same code, whose entries were there to be read."""
        for earlier in self._recent.get(release_of(turn), ()):
            if earlier and is_readable(earlier, turn):
                return earlier
        return None

    def remember(self, turn: Turn) -> None:
        if turn.bill.read:
            self._has_read[release_of(turn)] = True
        if is_cached_whole(turn):
            self._ends[sender_of(turn), turn.cached] = True
        if turn.bill.prompt >= turn.rules.minimum:
            self._recent[release_of(turn)] = turn, self.warmed_by(turn)

    def observe(self, turn: Turn) -> Observation | None:
        record, bill, peers = self._record_with(turn), turn.bill, ("stopped", release_of(turn))
        if bill.read > record.preamble and (sender_of(turn), bill.read) in self._ends:
            return None  # it may go on from that prompt, which says nothing of what conversations share
        if bill.read:
            self._count(turn, record, missed=False)
            return Observation(peers)
        if not turn.cached and release_of(turn) in self._has_read:
            return None  # the release has its markers, so this is a call of another kind, which asks for no caching
        earlier = self.warmed_by(turn)
        if not earlier or min(bill.prompt, earlier.bill.prompt) < max(record.preamble, turn.rules.minimum):
            return None
        since = self._count(turn, record, missed=True)
        if not record.is_good:
            return Observation(peers)
        in_this_stretch = Symptom(since, HABIT_LEAD, HABIT_SHARE)
        return Observation(peers, supposing("stopped", turn, earlier, record.preamble, in_this_stretch))

    def _record_with(self, turn: Turn) -> _Record:
        sender, read = sender_of(turn), turn.bill.read
        record = self._records.get(sender, _NO_RECORD)
        if read and not 0 < record.preamble <= read:
            times = self._reads[sender, read] = self._reads.get((sender, read), 0) + 1
            if times >= HABIT_TURNS:
                record = self._records[sender] = record._replace(preamble=read)
        return record

    def _count(self, turn: Turn, record: _Record, *, missed: bool) -> int:
        """Returns the turn with which the stretch began."""
        since, hits, misses = self._stretches.get(release_of(turn), _NO_STRETCH)
        since, hits, misses = stretch = _Stretch(since or turn.id, hits + (not missed), misses + missed)
        if hits >= misses or not record.is_good:
            self._records[sender_of(turn)] = _Record(record.preamble, record.hits + hits, record.misses + misses)
            stretch = _NO_STRETCH
        self._stretches[release_of(turn)] = stretch
        return since
