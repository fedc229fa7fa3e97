"""What a history holds that bears on a miss, found without walking all of it again for each turn."""

from typing import NamedTuple

from cachetui.analysis.prompt import Tree
from cachetui.providers.blocks import Block, Kind


class History(NamedTuple):
    question: Block | None = None  # the last
    thinking: Block | None = None  # the first since then
    has_an_image: bool = False


class Histories:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._known = {0: History()}  # by the key of the last block

    def ending_on(self, last: Block) -> History:
        block, unseen = last, []
        while block.key not in self._known:
            unseen.append(block)
            block = self._tree[block.parent]
        question, thinking, has_an_image = self._known[block.key]
        for block in reversed(unseen):
            if is_a_question(block):
                question, thinking = block, None
            elif block.kind is Kind.THINKING:
                thinking = thinking or block
            has_an_image |= block.kind is Kind.IMAGE
        return self._known.setdefault(last.key, History(question, thinking, has_an_image))


def is_a_question(block: Block) -> bool:
    return block.kind.is_text and block.kind is not Kind.INSTRUCTION and not block.round & 1
