"""Tells history that is cut in large, rare steps, which is a fix, from a window that slides."""

from collections import Counter

from cachetui.analysis.prompt import Tree
from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.thresholds import TRIM_SHARE, TRIM_TURNS
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict.causes.changes import MessagesChanged

_CUTS = {"window", "truncated", "removed", "image_dropped"}


def trims(findings: Findings) -> set[Turn]:
    """The turns that cut in such steps. Steps vary in size, so those of a conversation are judged together."""
    found = set()
    for turns in findings.conversations.values():
        cuts = [turn for turn in turns if turn.is_break and _is_a_cut(turn)]
        if cuts and _are_rare(cuts, turns) and _are_large(cuts, findings.tree):
            found.update(cuts)
    return found


def _is_a_cut(turn: Turn) -> bool:
    """By its pattern or by its effect: placeholders that are all alike look like text that moved."""
    patterns = {each.pattern for each in turn.verdict.faults if each.cause is MessagesChanged and each.avoidable}
    patterns.discard("thinking_dropped")  # its fix is to send the blocks back
    if not (patterns and turn.continues and turn.baseline):
        return False
    return not _CUTS.isdisjoint(patterns) or turn.bill.prompt < turn.baseline.bill.prompt


def _are_rare(cuts: list[Turn], turns: list[Turn]) -> bool:
    return turns.index(cuts[-1]) - turns.index(cuts[0]) >= TRIM_TURNS * (len(cuts) - 1)


def _are_large(cuts: list[Turn], tree: Tree) -> bool:
    count = reach = behind = 0
    for turn in cuts:
        if not (turn.prompt and turn.baseline and (before := turn.baseline.prompt)):
            return False
        kept, cut = Counter(block.digest for block in tree.chain(turn.prompt.last)), set()
        for block in reversed(tree.chain(before.last)):  # of blocks that are alike, the oldest went
            kept[block.digest] -= 1
            if kept[block.digest] < 0:
                cut.add(_exchange(block.round))
        if cut:
            count += len(cut)
            reach += max(cut) - min(cut) + 1
            behind += _exchange(before.last.round) - min(cut) + 1
    return count >= TRIM_TURNS * len(cuts) and reach >= TRIM_SHARE * behind


def _exchange(speaker_changes: int) -> int:
    """A reply counts with the input that it answers."""
    return speaker_changes // 2
