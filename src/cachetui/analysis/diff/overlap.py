"""What two prompts have in common, from hashes alone."""

from bisect import bisect_left

from cachetui.analysis.prompt import Prompt, Tree
from cachetui.providers.blocks import Block
from cachetui.providers.call import MESSAGES

_ALIKE_SHARE = 0.99  # so that a block that is the same outranks one that is alike
_ENDS = 2  # samples of a block that has no others; either stands for all of it


class Overlap:
    __slots__ = ("alike", "common", "index", "layer", "new", "of_preamble", "old", "resent")

    def __init__(self, old: Prompt, new: Prompt, tree: Tree, new_layers: list[list[Block]] | None = None) -> None:
        self.new = new_layers or new.layers(tree)
        self.old = [*self.new[:MESSAGES], tree.chain(old.last)] if old.head is new.head else old.layers(tree)
        self.layer: int | None = None  # of the divergence; None if the old prompt is a prefix of the new
        self.index = 0
        self.common = 0  # the weight before the divergence
        self.resent = 0  # the weight of the blocks behind it that the old prompt had too
        self.alike = 0.0  # and of those that look like edits of its blocks
        self.of_preamble = 0.0  # the part of the score that tools and system make up
        for layer, (before, after) in enumerate(zip(self.old, self.new, strict=True)):
            if layer == MESSAGES:
                self.of_preamble = self.score
            same = common_length(before, after)
            if self.layer is None:
                self.common += after[same - 1].weight if same else 0
                if same < len(before) or (same < len(after) and layer != MESSAGES):
                    self.layer, self.index = layer, same
            else:
                self.resent += after[same - 1].weight if same else 0
            if same < len(before):
                self._match(before[same:], after[same:])

    @property
    def score(self) -> float:
        return self.common + self.resent + self.alike

    def at_divergence(self) -> tuple[Block | None, Block | None]:
        """The old block there and the new. One is None where its layer has ended."""
        if self.layer is None:
            return None, None
        old, new = self.old[self.layer], self.new[self.layer]
        return old[self.index] if self.index < len(old) else None, new[self.index] if self.index < len(new) else None

    def _match(self, before: list[Block], after: list[Block]) -> None:
        unclaimed = {block.digest: block for block in before}
        unmatched = []
        for block in after:
            if unclaimed.pop(block.digest, None):
                self.resent += block.size
            elif block.samples:
                unmatched.append(block)
        if unmatched:
            sizes = {sample: block.size for block in unclaimed.values() for sample in block.samples}
            for block in unmatched:
                if found := [sizes.pop(sample) for sample in block.samples if sample in sizes]:
                    share = len(found) / len(block.samples) if len(block.samples) > _ENDS else 1
                    self.alike += _ALIKE_SHARE * min(share * block.size, max(found))


def common_length(old: list[Block], new: list[Block]) -> int:
    """A key stands for all before it, so the end of the common part can be found by halving."""
    return bisect_left(range(min(len(old), len(new))), True, key=lambda index: old[index].key != new[index].key)
