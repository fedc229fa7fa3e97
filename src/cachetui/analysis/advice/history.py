"""How a conversation's prompts come to differ from the logged ones, while it is billed again."""

from msgspec import Struct

from cachetui.analysis.advice.steps import Step


class History(Struct, gc=False):
    """All but the counts of turns are tokens."""

    opening: int  # of its first prompt
    previous: int = 0  # of the latest prompt, as logged
    turns: int = 0
    extra: int = 0  # that it has more than in the log, or fewer, but for what is cut
    put_off: int = 0  # turns whose drops have been put off
    tools_cut: int = 0
    old_cut: int = 0  # from the results of earlier turns
    new_cut: int = 0  # and from those of this one
    summarised: int = 0  # of what could be cut from old results, the part that a compaction has replaced

    @property
    def cut(self) -> int:
        return self.tools_cut + self.old_cut + self.new_cut

    def cut_results(self, step: Step) -> None:
        self.summarised = min(self.summarised, step.carried)
        self.old_cut, self.new_cut = step.carried - self.summarised, step.excess

    def left_of(self, tokens: int, step: Step) -> int:
        """Of the prompt's first `tokens`. Tools are at its front, and old results are spread over its history."""
        baseline = step.turn.baseline
        new_from = baseline.bill.prompt + self.extra if baseline else 0
        old = self.old_cut * _fraction(tokens, self.opening, new_from)
        new = self.new_cut * _fraction(tokens, new_from, step.size + self.extra)
        return max(0, round(tokens - self.tools_cut - old - new))


def _fraction(tokens: int, start: int, end: int) -> float:
    return 1 if tokens >= end else 0 if tokens <= start else (tokens - start) / (end - start)
