"""Follows what each turn's prompt is made of, from its request or from what its transcript shows to have arrived."""

from msgspec import Struct

from cachetui.analysis.profile.arrivals import Calls, brought_by, fit, produced_by, share_of
from cachetui.analysis.profile.chains import Chains, Link, Links
from cachetui.analysis.profile.shares import Heading, Share
from cachetui.analysis.prompt import Prompt, Tree
from cachetui.analysis.thresholds import BYTES_PER_TOKEN
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict.doubts import Doubt
from cachetui.ingest.gaps import Part
from cachetui.providers.blocks import ROOT, Block
from cachetui.providers.call import MESSAGES, Usage

_UNLOGGED, _TOOLS, _SYSTEM, _MESSAGES = range(4)  # the chains of a prompt
_SHORTFALL = 0.05  # of a prompt. A bill that is this much short of its pieces has lost some of them
_PREAMBLE = (Heading.TOOLS, Heading.SYSTEM)
_SUMMARIES = Heading.SUMMARIES


class Context(Struct, gc=False):
    turn: Turn
    usage: Usage  # of this prompt alone
    size: int  # tokens
    links: Links
    scale: float = 1  # tokens for each unit of its chains
    whole_scale: float = 1  # what the scale would be, had the prompt lost nothing

    @property
    def units(self) -> float:
        unlogged, tools, system, messages = self.links
        return unlogged.end + tools.end + system.end + messages.end

    def rescale(self) -> None:
        if self.size and (units := self.units):
            self.scale = self.size / units


class Contexts:
    def __init__(self, tree: Tree, chains: Chains) -> None:
        self.shares: list[Share] = []
        self._tree, self._chains = tree, chains
        self._calls = Calls()
        self._by_turn: dict[int, Context] = {}
        self._links: dict[int, Link] = {ROOT.key: chains.empty}  # by the key of a block
        self._by_digest: dict[int, Share] = {}

    def of(self, turn: Turn) -> Context:
        """Ask in order. The turns that it continues are followed first, if they were left out."""
        missing = [turn]
        while turn.continues and turn.baseline and turn.baseline.call.serial not in self._by_turn:
            missing.append(turn := turn.baseline)
        for turn in reversed(missing):
            context = self._by_turn[turn.call.serial] = self._follow(turn)
        return context

    def _follow(self, turn: Turn) -> Context:
        usage = turn.bill
        if turn.doubt and turn.doubt is not Doubt.COUNTED_TWICE:
            usage = turn.usage.first_pass or turn.usage  # what was paid, and not what the rules predict
        baseline = self._by_turn.get(turn.baseline.call.serial) if turn.baseline else None
        before = baseline if turn.continues else None
        context = Context(turn, usage, usage.prompt, before.links.copy() if before else [self._chains.empty] * 4)
        fresh = self._add_blocks(context, turn.prompt) if turn.prompt else self._add_pieces(context, before)
        self._calls.answer(fresh)

        counts_alike = baseline is None or baseline.turn.call.route.model == turn.call.route.model
        if baseline and counts_alike:
            context.scale = baseline.scale
        if usage.looped and (turn.prompt or before):
            _keep_to_one_pass(context, fresh)
        elif context.size and (counts_alike or not before):
            self._size(context, before, fresh)
        for share in fresh:
            share.units = share.tokens / context.scale
        self.shares += fresh
        self._chains.measure()

        context.rescale()
        context.whole_scale = before.whole_scale if before and counts_alike else context.scale
        if context.scale < (1 - _SHORTFALL) * context.whole_scale:
            self._shed(context)
        if turn.prompt and turn.prompt.last.depth:
            self._links[turn.prompt.last.key] = context.links[_MESSAGES]
        return context

    def _add_blocks(self, context: Context, prompt: Prompt) -> list[Share]:
        """Returns the pieces that are new to the log, as does `_add_pieces`."""
        turn, fresh = context.turn, []
        earlier = turn.baseline.prompt if turn.continues and turn.baseline else None
        ended = earlier.last if earlier else None
        if earlier is None:
            context.links[_UNLOGGED] = self._chains.empty
        for chain, block in ((_TOOLS, prompt.head.tools), (_SYSTEM, prompt.head.system), (_MESSAGES, prompt.last)):
            unlinked: list[Block] = []
            while block.key not in self._links:
                unlinked.append(block)
                block = self._tree[block.parent]
            link = self._links[block.key]
            for new in reversed(unlinked):
                # Text that has moved is the piece that it was. Text that is appended is new, even if it repeats.
                share = None if block is ended else self._by_digest.get(new.digest)
                if share is None or not share.units:
                    share = self._by_digest[new.digest] = share_of(new, turn)
                    fresh.append(share)
                link = self._links[new.key] = self._chains.extend(link, (share,))
            context.links[chain] = link
        return fresh

    def _add_pieces(self, context: Context, before: Context | None) -> list[Share]:
        links, fresh = context.links, brought_by(context.turn)
        messages = fresh
        if before is None:
            links[_SYSTEM] = self._chains.extend(links[_SYSTEM], (each for each in fresh if each.heading in _PREAMBLE))
            messages = [share for share in fresh if share.heading not in _PREAMBLE]
        elif _starts_over(context, before, fresh):
            links[_MESSAGES] = self._chains.empty
        else:
            messages = fresh = produced_by(before.turn, context.turn) + fresh
        links[_MESSAGES] = self._chains.extend(links[_MESSAGES], messages)
        return fresh

    def _size(self, context: Context, before: Context | None, fresh: list[Share]) -> None:
        """The new pieces are what the bill has grown by. What they cannot explain is a piece too."""
        turn, links = context.turn, context.links
        growth = context.size - context.units * context.scale
        if before and turn.prompt and (earlier := before.turn.prompt) and turn.prompt.head is not earlier.head:
            edited = [share for share in fresh if share.heading in _PREAMBLE]
            growth -= _size_like(edited, before, earlier)
            unlogged = fit([share for share in fresh if share.heading not in _PREAMBLE], growth)
        elif turn.continues or _shows_its_preamble(turn):
            unlogged = fit(fresh, growth)
        else:
            unlogged = growth - sum([share.tokens for share in fresh])
        if unlogged >= 1:
            chain = _MESSAGES if turn.continues else _UNLOGGED
            fresh.append(Share(_heading_of_the_unlogged(turn), turn, unlogged))
            links[chain] = self._chains.extend(links[chain], fresh[-1:])

    def _shed(self, context: Context) -> None:
        """Servers strip old thinking, and servers and coding agents clear old results, with no trace in the log."""
        turn, link = context.turn, context.links[_MESSAGES]
        history = link.shares
        headings = [Heading.THINKING, Heading.UNLOGGED]
        if turn.call.cleared or not turn.prompt:
            headings.append(Heading.RESULTS)
        missing = context.units - context.size / context.whole_scale
        lost = set()
        for share in (share for heading in headings for share in history if share.heading is heading):
            if share.units < 2 * missing and share.turn is not turn:
                lost.add(share)
                missing -= share.units
        intact = next((depth for depth, share in enumerate(history) if share in lost), link.depth)
        while link.depth > intact:
            link = link.parent
        context.links[_MESSAGES] = self._chains.extend(link, (each for each in history[intact:] if each not in lost))
        context.rescale()
        context.whole_scale = context.scale


def _size_like(edited: list[Share], before: Context, earlier: Prompt) -> float:
    """An edited preamble is as dense as it was, whatever the new messages are. Returns its tokens."""
    tokens = (before.links[_TOOLS].end + before.links[_SYSTEM].end) * before.scale
    estimate = earlier.head.weights[MESSAGES] / BYTES_PER_TOKEN
    for share in edited if estimate else ():
        share.tokens *= tokens / estimate
    return sum(share.tokens for share in edited)


def _keep_to_one_pass(context: Context, fresh: list[Share]) -> None:
    """The bill sums the passes of a server tool, so it cannot size the prompt."""
    usage, estimate = context.usage, context.units * context.scale + sum(share.tokens for share in fresh)
    if estimate < usage.prompt:
        read, write, uncached, long = (
            round(count * estimate / usage.prompt)
            for count in (usage.read, usage.write, usage.uncached, usage.write_long)
        )
        context.usage, context.size = Usage(read, write, uncached, write_long=long), read + write + uncached


def _heading_of_the_unlogged(turn: Turn) -> Heading:
    if not (turn.prompt or turn.call.pieces):
        return Heading.UNLOGGED_PROMPT
    return Heading.UNLOGGED if turn.continues or _shows_its_preamble(turn) else Heading.UNLOGGED_PREAMBLE


def _starts_over(context: Context, before: Context, brought: list[Share]) -> bool:
    lineage = context.turn.call.lineage
    if not (lineage and "compaction" in lineage.events):
        return False
    return context.size < before.size / 2 or any(share.heading is _SUMMARIES for share in brought)


def _shows_its_preamble(turn: Turn) -> bool:
    return bool(turn.prompt) and not turn.lacks(Part.PROMPT)
