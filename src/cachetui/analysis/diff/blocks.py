"""Every difference between two prompts, in order. Hashes align the blocks; only those that differ are reread."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from msgspec import Struct
from msgspec.structs import replace

from cachetui.analysis.diff.overlap import Overlap
from cachetui.analysis.diff.patterns import NO_PASSAGE, Passage, shared_text, surviving_share
from cachetui.analysis.diff.texts import Texts, name_of, text_of
from cachetui.analysis.diff.values import Spot, first_difference
from cachetui.analysis.thresholds import MOSTLY
from cachetui.providers.blocks import Block, Kind
from cachetui.providers.call import MESSAGES, SYSTEM, TOOLS
from cachetui.providers.samples import LONG

_DROPPED = {Kind.THINKING: "thinking_dropped", Kind.IMAGE: "image_dropped"}
_ALL_KEPT = ("key_order", "reordered", "moved", "whitespace", "unicode")
_OLDEST_ROUNDS = 2  # a window may keep the task and its first reply


class Difference(Struct, gc=False):
    layer: int
    spot: Spot
    name: str | None = None  # of the tool concerned
    blocks: int = 1
    kept: float = 0  # the weight of an edited block that is still there
    lead: float = 0  # and the part of it before the change
    longest: Passage = NO_PASSAGE  # of what it keeps behind the change
    depth: int = 0  # the blocks of the new prompt's layer up to here
    counts_as: int | None = None  # the layer of tools or opening instructions that a dialect keeps among the messages
    is_a_closing_note: bool = False  # blocks that closed the old prompt, in whose place the reply follows
    in_echo: bool = False  # between the baseline's reply and how this request repeats it


class Differ:
    def __init__(self, overlap: Overlap, old: Texts, new: Texts) -> None:
        self._overlap, self._old, self._new = overlap, old, new

    def __iter__(self) -> Iterator[Difference]:
        for layer, fork in enumerate(self._overlap.forks):
            yield from self._in_layer(layer, fork.gone, fork.come)

    def _in_layer(self, layer: int, old: list[Block], new: list[Block]) -> Iterator[Difference]:
        if not old and (layer == MESSAGES or not new):
            return
        if layer == MESSAGES and _follows_the_newest_message(old, new):
            yield replace(self._relocated(layer, old, True, "moved"), depth=new[0].depth)
            return
        matcher = SequenceMatcher(None, [block.digest for block in old], [block.digest for block in new])
        codes = [code for code in matcher.get_opcodes() if code[0] != "equal"]
        left = {block.digest: block.round for _, a, b, _, _ in codes for block in old[a:b]}
        arrived = {block.digest: block.round for _, _, _, c, d in codes for block in new[c:d]}
        relocated: dict[int, str | None] = {
            digest: "reordered" if left[digest] == arrived[digest] else "moved" for digest in left.keys() & arrived
        }
        same = self._overlap.forks[layer].same.depth
        for _, a, b, c, d in codes:
            gone, come = old[a:b], new[c:d]
            counts_as = _true_layer(gone[0] if gone else come[0]) if layer == MESSAGES else None
            for difference in self._in_span(layer, gone, come, b == len(old), relocated):
                yield replace(difference, depth=difference.depth or same + d, counts_as=counts_as)
                counts_as = None

    def _in_span(
        self, layer: int, gone: list[Block], come: list[Block], at_the_end: bool, relocated: dict[int, str | None]
    ) -> Iterator[Difference]:
        """`relocated` has the blocks that stand elsewhere in the other prompt, with their pattern until it is told."""
        if layer == MESSAGES and gone and not at_the_end and _is_window(gone, come):
            yield self._removed(layer, gone, "window")
            return
        while gone or (come and not (at_the_end and layer == MESSAGES)):
            block = next((run[0] for run in (gone, come) if run and run[0].digest in relocated), None)
            if block:
                leaves = bool(gone) and block is gone[0]
                if pattern := relocated[block.digest]:
                    relocated[block.digest] = None
                    yield self._relocated(layer, gone if leaves else come, leaves, pattern)
                gone, come = (gone[1:], come) if leaves else (gone, come[1:])
            elif gone and come and self._is_edit(layer, gone[0], come[0]):
                yield self._edited(layer, gone[0], come[0])
                gone, come = gone[1:], come[1:]
            elif gone and not (come and self._comes_later(layer, gone[0], come)):
                count = 1 if come and not at_the_end else len(gone)
                closes = at_the_end and bool(come) and gone[0].round == gone[-1].round == come[0].round - 1
                removal = self._removed(layer, gone[:count], _DROPPED.get(gone[0].kind, "removed"))
                yield replace(removal, is_a_closing_note=closes)
                gone = gone[count:]
            else:
                count = 1 if gone else len(come)
                yield self._added(layer, come[:count])
                come = come[count:]

    def _is_edit(self, layer: int, old: Block, new: Block) -> bool:
        if layer == TOOLS:
            return name_of(self._old.item(layer, old)) == name_of(self._new.item(layer, new))
        both_text = old.kind.is_text and new.kind.is_text
        return old.round & 1 == new.round & 1 and (both_text or old.kind is new.kind)

    def _comes_later(self, layer: int, old: Block, come: list[Block]) -> bool:
        if layer == TOOLS:
            return any(self._is_edit(layer, old, new) for new in come)
        return old.kind not in _DROPPED and any(
            self._is_edit(layer, old, new) for new in come if new.round == come[0].round
        )

    def _edited(self, layer: int, old: Block, new: Block) -> Difference:
        before, after = self._old.item(layer, old), self._new.item(layer, new)
        spot = first_difference(before.value, after.value, after.path)
        difference = Difference(layer, spot, name_of(after), depth=new.depth)
        if old.kind is Kind.IMAGE:
            return difference
        start, behind, longest = shared_text(spot.old, spot.new)
        share = 1 if spot.pattern in _ALL_KEPT or not spot.old else min(1, (start + behind) / len(spot.old))
        # What lies outside the differing value is kept, give or take a later change.
        inside = min(old.size, len(spot.old.encode()))
        kept = min(old.size - inside * (1 - share), new.size)
        lead = min(kept, spot.byte or 0)
        if old.size - kept >= LONG and (moved := self._moved_on(layer, spot.old, new)):
            spot.pattern, kept = "moved", min(old.size, kept + inside * moved)
        return replace(difference, kept=kept, lead=lead, longest=longest)

    def _moved_on(self, layer: int, text: str, place: Block) -> float:
        """The share of a text that now stands in the newest long block, as a document that follows the question."""
        same, gone, come = self._overlap.forks[layer]
        known = {block.digest for block in gone}
        later = (block for block in reversed(come[place.depth - same.depth :]) if block.digest not in known)
        block = next((block for block in later if block.size >= LONG and block.kind.is_text), None)
        share = surviving_share(text, text_of(self._new.item(layer, block).value)) if block else 0
        return share if share >= MOSTLY else 0

    def _removed(self, layer: int, blocks: list[Block], pattern: str) -> Difference:
        item = self._old.item(layer, blocks[0])
        return Difference(
            layer, Spot(item.path, pattern, text_of(item.value, indent=False), ""), name_of(item), len(blocks)
        )

    def _added(self, layer: int, blocks: list[Block]) -> Difference:
        item = self._new.item(layer, blocks[0])
        return Difference(
            layer, Spot(item.path, "added", "", text_of(item.value, indent=False)), name_of(item), len(blocks)
        )

    def _relocated(self, layer: int, blocks: list[Block], leaves: bool, pattern: str) -> Difference:
        """Shows the block beside the one that stands at its place in the other prompt."""
        difference = self._removed(layer, blocks[:1], pattern) if leaves else self._added(layer, blocks[:1])
        spot, depth = difference.spot, blocks[0].depth
        texts, others = (self._new, self._overlap.new) if leaves else (self._old, self._overlap.old)
        rival = "".join(
            text_of(texts.item(layer, block).value, indent=False) for block in others[layer][depth - 1 : depth]
        )
        difference.spot = Spot(spot.path, pattern, spot.old or rival, spot.new or rival)
        return difference


def _follows_the_newest_message(old: list[Block], new: list[Block]) -> bool:
    """The blocks that closed the old prompt close the new one, one exchange later."""
    closing = [block.digest for block in new[-len(old) :]]
    return [block.digest for block in old] == closing and old[0].round == old[-1].round < new[-1].round - 1


def _true_layer(block: Block) -> int | None:
    if block.kind is Kind.TOOL:
        return TOOLS
    return SYSTEM if block.kind is Kind.INSTRUCTION and not block.round else None


def _is_window(gone: list[Block], come: list[Block]) -> bool:
    def speakers(blocks: list[Block]) -> int:
        return blocks[-1].round - blocks[0].round + 1 if blocks else 0

    return gone[0].round <= _OLDEST_ROUNDS and speakers(gone) - speakers(come) >= 2
