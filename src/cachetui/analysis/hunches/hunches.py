"""Puts a turn to each hunch, and counts it among its like."""

from msgspec.structs import replace

from cachetui.analysis.hunches.growth import Growth
from cachetui.analysis.hunches.preambles import Preambles
from cachetui.analysis.journal import Journal
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict.facts import Facts
from cachetui.analysis.verdict.habits import Habits


class Hunches:
    def __init__(self, habits: Habits, journal: Journal) -> None:
        self._habits, self._growth, self._preambles = habits, Growth(journal), Preambles(journal)

    def about(self, turn: Turn) -> tuple[Turn, Facts | None]:
        """The turn with what its thread tells of it, and the facts of any hunch."""
        if not turn.read_is_known:
            return turn, None
        if self._growth.opens_a_session(turn) and (turn.bill.read or not self._preambles.warmed_by(turn)):
            turn = replace(turn, opens_soundly=True)
        seen = self._growth.observe(turn)
        facts = seen and self._habits.count(seen.peers, seen.facts)
        if not (facts or turn.baseline) and (seen := self._preambles.observe(turn)):
            facts = self._habits.count(seen.peers, seen.facts)
        self._preambles.remember(turn)
        return (facts.turn if facts else turn), facts
