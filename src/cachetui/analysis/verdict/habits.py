"""Notices what recurs. One small shortfall is noise, and the same one on most turns is a cause."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from cachetui.analysis.journal import Journal
from cachetui.analysis.thresholds import HABIT_SHARE, HABIT_TURNS, ROTATION_SHARE, ROTATION_TURNS
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict.facts import Facts, Signs, Symptom

ROTATION = Symptom("rotation", ROTATION_TURNS, ROTATION_SHARE)
RERENDERING = Symptom("rerendering", HABIT_TURNS, HABIT_SHARE)


def stuck_at(read: int) -> Symptom:
    """Chance does not end three reads on the same token, however many others there are."""
    return Symptom(("stuck at", read), HABIT_TURNS, 0)


def is_stuck(facts: Facts) -> bool:
    """Whether the read ended where those of like turns do, on a self-hosted server with no other reason to."""
    reuse, read = facts.turn.reuse, facts.turn.bill.read
    if reuse is None or ROTATION in facts.habits:
        return False
    return stuck_at(read) in facts.habits and (read > 0 or not reuse.has_read)


class _Tally(NamedTuple):
    turns: int = 0
    last: int = 0  # the number of like turns when it last showed
    lead: float = 0  # over the turns without it, in the present stretch
    longest_lead: float = 0


_NEVER = _Tally()


@dataclass(slots=True, eq=False)
class _Peers:
    """Turns that are alike enough for a symptom to recur among them."""

    tallies: dict[Symptom, _Tally]
    count: int = 0
    habits: frozenset[Symptom] = frozenset()
    shown: set[Symptom] = field(default_factory=set)  # since the habits were last worked out
    cases: list[Facts] = field(default_factory=list)

    def note(self, symptom: Symptom) -> None:
        tally = self.tallies.get(symptom, _NEVER)
        without = self.count - tally.last - 1
        lead = max(0, tally.lead - without * symptom.share / (1 - symptom.share)) + 1
        self.tallies[symptom] = _Tally(tally.turns + 1, self.count, lead, max(tally.longest_lead, lead))
        self.shown.add(symptom)

    def is_a_habit(self, symptom: Symptom) -> bool:
        """Over the whole log, or over a stretch of it, as after a bad deploy."""
        tally = self.tallies.get(symptom, _NEVER)
        return tally.turns >= max(symptom.least, symptom.share * self.count) or tally.longest_lead >= symptom.lead


class Habits:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._peers: dict[Hashable, _Peers] = journal.table()
        self._unsettled: set[_Peers] = set()

    def observe(self, turn: Turn, facts: Facts | None) -> Facts | None:
        """Counts a turn that has a baseline. Returns its facts with the habits known so far."""
        return self.count(_peers_of(turn), facts)

    def count(self, key: Hashable, facts: Facts | None) -> Facts | None:
        """Likewise, among the turns that were counted with the same key."""
        if (peers := self._peers.get(key)) is None:
            peers = self._peers[key] = _Peers(self._journal.table())
        if self._journal.depth:
            self._journal.on_undo(self._forget, peers, len(peers.cases))
        peers.count += 1
        if peers.tallies:
            self._unsettled.add(peers)
        if facts is None or not (facts.symptoms or (facts.turn.reuse and facts.shortfall)):
            return facts
        for symptom in (*facts.symptoms, *_symptoms_of(facts.signs)):
            peers.note(symptom)
        peers.cases.append(facts)
        self._unsettled.add(peers)
        return replace(facts, habits=peers.habits)

    def reconsidered(self) -> Iterator[Facts]:
        """The facts of the turns whose peers have taken up a habit, or dropped one, since the last time."""
        while self._unsettled:
            peers = self._unsettled.pop()
            habits = frozenset(filter(peers.is_a_habit, peers.shown | peers.habits))
            self._journal.on_undo(self._unsettle, peers, peers.shown, peers.habits)
            peers.shown = set()
            if habits != peers.habits:
                peers.habits = habits
                yield from (replace(facts, habits=habits) for facts in peers.cases)

    def _forget(self, peers: _Peers, cases: int) -> None:
        peers.count -= 1
        del peers.cases[cases:]

    def _unsettle(self, peers: _Peers, shown: set[Symptom], habits: frozenset[Symptom]) -> None:
        peers.shown, peers.habits = shown, habits
        self._unsettled.add(peers)


def _symptoms_of(signs: Signs) -> Iterator[Symptom]:
    if signs.lands_on_an_earlier_turn:
        yield ROTATION
    if signs.lands_on_the_last_question:
        yield RERENDERING
    if signs.stuck_at is not None:
        yield stuck_at(signs.stuck_at)


def _peers_of(turn: Turn) -> Hashable:
    if turn.continues or not (turn.prompt and turn.baseline and turn.baseline.prompt):
        return turn.kind or turn.conversation
    preamble = turn.prompt.head.content
    return ("opens under", preamble) if preamble == turn.baseline.prompt.head.content else ("opens anew", turn.kind)
