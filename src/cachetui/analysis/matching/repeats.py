"""Finds long blocks that a conversation has had before, such as a file that is read twice."""

from cachetui.analysis.journal import Journal
from cachetui.analysis.prompt import Prompt, Tree
from cachetui.analysis.turn import Turn
from cachetui.providers.samples import LONG


class Repeats:
    def __init__(self, tree: Tree, journal: Journal) -> None:
        self._tree = tree
        # Each block's key, by its start and size: a result's id differs each time.
        self._seen: dict[int, int] = journal.table()

    def tokens_in(self, turn: Turn, prompt: Prompt, before: Prompt) -> int:
        """Of the blocks that the prompt appends."""
        block, weight = prompt.last, 0
        while block.depth > before.last.depth:
            if block.size >= LONG and block.samples:
                mark = hash((block.samples[0], block.size))
                first = self._seen[mark] = self._seen.get(mark, block.key)
                weight += 0 if first == block.key else block.size
            block = self._tree[block.parent]
        return weight and turn.bill.prompt * weight // prompt.weight
