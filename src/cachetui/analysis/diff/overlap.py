"""What two prompts have in common, from hashes alone."""

from functools import cached_property
from typing import NamedTuple

from cachetui.analysis.prompt import Prompt, Tree
from cachetui.providers.blocks import Block
from cachetui.providers.call import LAYERS, MESSAGES

_ALIKE_SHARE = 0.99  # so that a block that is the same outranks one that is alike
_ENDS = 2  # samples of a block that has no others; either stands for all of it


class Fork(NamedTuple):
    """One layer of two prompts."""

    same: Block  # the last that both have, with all before it
    gone: list[Block]  # the old prompt's behind that
    come: list[Block]  # and the new one's


class Overlap:
    """It costs as much as there is that differs, however long the history that the two share."""

    def __init__(self, old: Prompt, new: Prompt, tree: Tree) -> None:
        self._tree = tree
        self.forks = [_fork(old.end_of(layer), new.end_of(layer), tree) for layer in range(len(LAYERS))]
        self.layer: int | None = None  # of the divergence; None if the old prompt is a prefix of the new
        self.index = 0
        self.common = 0  # the weight before the divergence
        self.resent = 0  # the weight of the blocks behind it that the old prompt had too
        self.alike = 0.0  # and of those that look like edits of its blocks
        self.of_preamble = 0.0  # the part of the score that tools and system make up
        for layer, (same, gone, come) in enumerate(self.forks):
            if layer == MESSAGES:
                self.of_preamble = self.score
            if self.layer is None:
                self.common += same.weight
                if gone or (come and layer != MESSAGES):
                    self.layer, self.index = layer, same.depth
            else:
                self.resent += same.weight
            if gone:
                self._match(gone, come)

    @cached_property
    def old(self) -> list[list[Block]]:
        """Every block of each layer."""
        return [[*shared, *fork.gone] for shared, fork in zip(self._shared, self.forks, strict=True)]

    @cached_property
    def new(self) -> list[list[Block]]:
        return [[*shared, *fork.come] for shared, fork in zip(self._shared, self.forks, strict=True)]

    @cached_property
    def _shared(self) -> list[list[Block]]:
        return [self._tree.chain(fork.same) for fork in self.forks]

    @property
    def score(self) -> float:
        return self.common + self.resent + self.alike

    def at_divergence(self) -> tuple[Block | None, Block | None]:
        """The old block there and the new. One is None where its layer has ended."""
        if self.layer is None:
            return None, None
        _, gone, come = self.forks[self.layer]
        return gone[0] if gone else None, come[0] if come else None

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


def _fork(old: Block, new: Block, tree: Tree) -> Fork:
    """A key stands for all before it, so two chains are the same from where they first meet."""
    gone, come = [], []
    while old.key != new.key:
        if old.depth > new.depth:
            gone.append(old)
            old = tree[old.parent]
        else:
            come.append(new)
            new = tree[new.parent]
    return Fork(new, gone[::-1], come[::-1])
