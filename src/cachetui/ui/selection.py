"""Which turns are listed. It outlasts a replay, which makes new turns of the same calls."""

from dataclasses import dataclass

from cachetui.analysis.summary.findings import CauseGroup, Findings
from cachetui.analysis.turn import Conversation, Turn
from cachetui.analysis.verdict.wording import label

Place = tuple[int, int]


def place_of(turn: Turn) -> Place:
    return turn.call.file, turn.call.line


def index_of(turns: list[Turn], place: Place, hint: int = 0) -> int | None:
    if hint < len(turns) and place_of(turns[hint]) == place:
        return hint
    file, line = place
    return next((index for index, turn in enumerate(turns) if turn.call.line == line and turn.call.file == file), None)


@dataclass
class Selection:
    conversation: Conversation | None = None
    cause: CauseGroup | None = None
    breaks_only: bool = False

    def carry_over(self, findings: Findings) -> None:
        if self.conversation:
            index = index_of(findings.turns, place_of(self.conversation.turns[-1]))
            self.conversation = None if index is None else findings.turns[index].conversation
        if self.cause:
            self.cause = next((group for group in findings.causes if group.key == self.cause.key), None)

    def turns(self, findings: Findings) -> list[Turn]:
        turns = findings.turns
        if self.cause:
            turns = sorted(self.cause.turns, key=lambda turn: turn.number)
        elif self.breaks_only:
            turns = [turn for turn, _ in findings.judged if turn.is_break]
        conversation = self.conversation
        return [turn for turn in turns if turn.conversation is conversation] if conversation else turns

    def __str__(self) -> str:
        return label(self.cause.reason) if self.cause else "breaks only" if self.breaks_only else ""
