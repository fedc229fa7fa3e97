"""Kinds of request: those whose preambles share some text, and so are likely built by the same code."""

from cachetui.analysis.journal import Journal
from cachetui.analysis.matching.match import Match
from cachetui.analysis.prompt import Prompt
from cachetui.analysis.turn import Request, Turn


class Kinds:
    def __init__(self, journal: Journal) -> None:
        self._by_preamble: dict[int, int] = journal.table()
        self._latest: dict[tuple[int, str], Turn] = journal.table()

    def of(self, request: Request, match: Match | None) -> int:
        """The id of the first turn of its kind. 0 where the log does not hold the request."""
        if request.prompt is None:
            return 0
        preamble = request.prompt.head.content
        if preamble not in self._by_preamble:
            related = match and match.overlap and match.overlap.of_preamble
            self._by_preamble[preamble] = match.turn.kind if match and related else request.id
        return self._by_preamble[preamble]

    def latest(self, kind: int, model: str) -> Turn | None:
        return self._latest.get((kind, model))

    def remember(self, turn: Turn, prompt: Prompt) -> None:
        self._latest[turn.kind, prompt.head.model] = turn
