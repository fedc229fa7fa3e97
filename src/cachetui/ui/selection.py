"""Which turns are listed. It outlasts a replay, which makes new turns of the same calls."""

from dataclasses import dataclass

from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.summary.groups import CauseGroup
from cachetui.analysis.turn import Conversation, Turn


def index_of(turns: list[Turn], wanted: Turn, hint: int = 0) -> int | None:
    """Of the same call's turn, in this replay or another."""
    if hint < len(turns) and turns[hint].id == wanted.id:
        return hint
    serial = wanted.id
    return next((index for index, turn in enumerate(turns) if turn.call.serial == serial), None)


@dataclass
class Selection:
    conversation: Conversation | None = None
    cause: CauseGroup | None = None
    breaks_only: bool = False

    def carry_over(self, findings: Findings) -> None:
        if self.conversation and self.conversation not in findings.conversations:
            first = self.conversation.first
            self.conversation = next((each for each in findings.conversations if each.first == first), None)
        if self.cause:
            self.cause = next((group for group in findings.causes if group.key == self.cause.key), None)

    def turns(self, findings: Findings) -> list[Turn]:
        turns: list[Turn] = findings.turns
        if self.cause:
            turns = sorted(self.cause.turns + self.cause.behind, key=lambda turn: turn.number)
        elif self.breaks_only:
            turns = [turn for turn in findings.judged if turn.is_break]
        conversation = self.conversation
        return [turn for turn in turns if turn.conversation is conversation] if conversation else turns

    def __str__(self) -> str:
        return self.cause.reason.label if self.cause else "breaks only" if self.breaks_only else ""
