"""Which of the scene's turns are listed. It outlasts a replay, which makes new turns of the same calls."""

from bisect import bisect_left
from dataclasses import dataclass

from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.summary.groups import Key, Shows
from cachetui.analysis.summary.turns import Turns
from cachetui.analysis.turn import Turn


def index_of(turns: list[Turn], wanted: Turn) -> int | None:
    """Of the same call's turn, in this replay or another."""
    start = bisect_left(turns, wanted.call.order, key=lambda turn: turn.call.order)
    for index in range(start, len(turns)):
        if turns[index].id == wanted.id:
            return index
        if turns[index].call.order > wanted.call.order:
            break
    return None


def nearest(turns: list[Turn], wanted: Turn) -> int:
    """Its own index if it is listed, or else that of the next turn that is."""
    if (index := index_of(turns, wanted)) is not None:
        return index
    return bisect_left(turns, (wanted.call.order, wanted.number), key=lambda turn: (turn.call.order, turn.number))


@dataclass(frozen=True)
class BreakFilter:
    """Breaks only, or only those of one cause."""

    label: str = "breaks only"
    cause: Key | None = None

    def __call__(self, turn: Turn) -> bool:
        return Shows(self.cause)(turn) if self.cause else turn.is_break


def listed(findings: Findings, break_filter: BreakFilter | None) -> Turns:
    return findings.judged.only(break_filter) if break_filter else findings.turns
