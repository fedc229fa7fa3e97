"""A server that caches its own reply reads on into it, if the client sends the reply back unchanged."""

from cachetui.analysis.diff.texts import Texts, text_of
from cachetui.analysis.diff.values import Spot, first_difference
from cachetui.analysis.prompt import Prompt, Tree
from cachetui.providers.blocks import Block, Kind, digest_of_item
from cachetui.providers.call import MESSAGES


def echoed_blocks(old: Prompt, new: Prompt, tree: Tree) -> list[Block]:
    return [block for block in tree.chain(new.last, old.last.depth) if block.round == old.last.round + 1]


def echo_difference(replied: Texts, echoing: Texts, echo: list[Block]) -> Spot | None:
    for item, block in zip(replied.reply(), echo, strict=False):
        if digest_of_item(item) != block.digest:
            sent = echoing.item(MESSAGES, block)
            if item.kind is Kind.THINKING and sent.kind is not Kind.THINKING:
                return Spot(sent.path, "thinking_dropped", text_of(item.value), "")
            return first_difference(item.value, sent.value, sent.path)
    return None
