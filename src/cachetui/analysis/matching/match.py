"""A call's relation to its baseline."""

from msgspec import Struct

from cachetui.analysis.diff.overlap import Overlap
from cachetui.analysis.prompt import Prompt
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict.outcome import Confidence


class Match(Struct, frozen=True, gc=False):
    turn: Turn
    continues: bool
    shared: int = 0  # the weight of the common prefix
    overlap: Overlap | None = None  # None where the prompt only appends to it, or either prompt is not in the log
    compaction: Confidence | None = None  # a summary has replaced that turn's history

    @property
    def prompt(self) -> Prompt:
        assert self.turn.prompt
        return self.turn.prompt

    def is_echoed_by(self, prompt: Prompt) -> bool:
        """The prompt repeats this turn's reply, so it was sent after that reply had begun."""
        return self.continues and prompt.last.round > self.prompt.last.round
