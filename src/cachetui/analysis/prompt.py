"""Prompts as chains of shared blocks."""

from collections.abc import Iterable

from msgspec import Struct

from cachetui.providers.blocks import ROOT, SPARE_BITS, Block, Kind
from cachetui.providers.call import MESSAGES, SYSTEM, TOOLS, Marker, Setting

_COMPACTION = Kind.COMPACTION  # quicker to look up here than on the enum


class Tree(dict[int, Block]):
    """Every block of every prompt, by key."""

    def __init__(self) -> None:
        super().__init__({ROOT.key: ROOT})
        self.has_a_compaction = False  # most logs have none, and then no prompt is searched for one

    def grow(self, blocks: Iterable[Block]) -> None:
        for block in blocks:
            block.parent = self[block.parent].key  # one integer object in place of two
            self.setdefault(block.key, block)
            if block.kind is _COMPACTION:
                self.has_a_compaction = True

    def chain(self, last: Block, after: int = 0) -> list[Block]:
        """The blocks that lead up to `last`, but for the first `after`."""
        blocks = []
        while last.depth > after:
            blocks.append(last)
            last = self[last.parent]
        return blocks[::-1]

    def graft(self, onto: Block, last: Block) -> dict[int, Block]:
        """Copies a chain behind a block. Returns each copy by the key of its original."""
        copies = {ROOT.key: onto}
        for block in self.chain(last):
            is_reply = block.round & 1
            grown = onto.then(block.digest, block.kind, block.size, is_reply, block.samples, block.joined, block.label)
            copies[block.key] = onto = self.setdefault(grown.key, grown)
        return copies


class Head:
    """All of a prompt but its messages. The turns of a healthy conversation share one."""

    __slots__ = ("content", "model", "positions", "salts", "settings", "system", "tools", "weights")

    def __init__(self, model: str, tools: Block, system: Block, settings: tuple[Setting, ...]) -> None:
        self.model, self.tools, self.system, self.settings = model, tools, system, settings
        self.content = hash((tools.key, system.key))
        # For each layer, what stands before it.
        self.weights = (0, tools.weight, tools.weight + system.weight)
        self.positions = (0, tools.position, tools.position + system.position)
        self.salts = tuple(
            hash((model, before, tuple(setting for setting in settings if setting.layer <= layer))) >> SPARE_BITS
            for layer, before in enumerate((0, tools.key, self.content))
        )

    def settings_unlike(self, other: "Head") -> list[tuple[int, str]]:
        """The layer and the path of each setting that differs."""
        return sorted({(setting.layer, setting.path) for setting in set(self.settings) ^ set(other.settings)})


class Prompt(Struct, frozen=True, gc=False):
    head: Head
    last: Block  # of the messages
    markers: tuple[Marker, ...]

    @property
    def weight(self) -> int:
        return self.head.weights[MESSAGES] + self.last.weight

    def end_of(self, layer: int) -> Block:
        return self.head.tools if layer == TOOLS else self.head.system if layer == SYSTEM else self.last

    def layers(self, tree: Tree) -> list[list[Block]]:
        return [tree.chain(end) for end in (self.head.tools, self.head.system, self.last)]

    def weight_at(self, marker: Marker, tree: Tree) -> int:
        return self.head.weights[marker.layer] + tree[marker.block].weight

    def marked_weight(self, tree: Tree) -> int:
        return self.weight_at(self.markers[-1], tree) if self.markers else 0
