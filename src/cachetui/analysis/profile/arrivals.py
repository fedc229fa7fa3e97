"""What a turn's prompt is the first to hold, and how many of its tokens each piece of that is."""

from collections.abc import Iterable

from cachetui.analysis.profile.shares import BY_TOPIC, Heading, Share
from cachetui.analysis.prompt import Tree
from cachetui.analysis.thresholds import BYTES_PER_TOKEN
from cachetui.analysis.turn import Turn
from cachetui.ingest.pieces import IMAGE_SIZE, fields_of
from cachetui.providers.blocks import Block, Kind
from cachetui.providers.labels import unpack_label

_DENSEST = 3  # times the usual tokens for its bytes. Hexadecimal and Korean come to between 2 and 2.5
_SPARSEST = 0.25  # likewise; a prompt that grew by less has lost something else
_UNEXPLAINED = 256  # tokens of growth that framing can account for
_WRAPPING = 80  # bytes that a request has around a call or a result, and a transcript's sizes leave out

_RESULTS, _CALLS, _THINKING = Heading.RESULTS, Heading.CALLS, Heading.THINKING
_MEDIA = (Heading.IMAGES, Heading.OTHER, Heading.RESULTS)
_BY_KIND = {
    Kind.IMAGE: Heading.IMAGES,
    Kind.THINKING: Heading.THINKING,
    Kind.INSTRUCTION: Heading.SYSTEM,
    Kind.COMPACTION: Heading.SUMMARIES,
}
_BY_SPEAKER = (Heading.USER, Heading.REPLIES)


def share_of(block: Block, turn: Turn) -> Share:
    tokens = block.size / BYTES_PER_TOKEN
    if block.label:
        topic, tool, target, link = unpack_label(block.label)
        return Share(BY_TOPIC[topic], turn, tokens, block, tool, target, link)
    heading = _BY_KIND.get(block.kind) or _BY_SPEAKER[block.round & 1]
    if block.kind is Kind.SUMMARY and turn.is_compaction:
        heading = Heading.SUMMARIES
    elif block.round and heading is Heading.SYSTEM:
        heading = Heading.REMINDERS
    return Share(heading, turn, tokens, block)


def appended_by(turn: Turn, tree: Tree) -> list[Share]:
    """What a turn that continues its baseline adds to it, sized, with no need to follow the turns before."""
    before = turn.baseline
    assert before
    if turn.prompt and before.prompt:
        shares = [share_of(block, turn) for block in tree.chain(turn.prompt.last, before.prompt.last.depth)]
    else:
        shares = produced_by(before, turn) + brought_by(turn)
    Calls().answer(shares)
    fit(shares, turn.bill.prompt - before.bill.prompt)
    return shares


def brought_by(turn: Turn) -> list[Share]:
    """From a transcript, as is `produced_by`."""
    return _shares(turn.call.pieces.brought, turn, turn) if turn.call.pieces else []


def produced_by(earlier: Turn, turn: Turn) -> list[Share]:
    """Thinking that the log hides is what the rest of the reply leaves of the output."""
    shares = _shares(earlier.call.pieces.produced, earlier, turn) if earlier.call.pieces else []
    for share in shares:
        if not share.tokens and share.heading is _THINKING:
            replied = sum(each.tokens for each in shares if each.heading is not _RESULTS)
            share.tokens = max(0, earlier.usage.output - replied)
    return shares


def _shares(packed: bytes, logged_by: Turn, turn: Turn) -> list[Share]:
    shares = []
    for piece in fields_of(packed):
        topic, size, tool, target, link, _, _, _, _ = piece
        tokens = (size + _WRAPPING if link else size) / BYTES_PER_TOKEN
        shares.append(Share(BY_TOPIC[topic], turn, tokens, piece, tool, target, link, logged_by))
    return shares


def fit(shares: list[Share], growth: float) -> float:
    """Sizes new pieces to the growth of the bill, where they can explain it. Returns the tokens that they cannot."""
    estimate = sum([share.tokens for share in shares])
    if not estimate or growth > _DENSEST * estimate + _UNEXPLAINED:
        media = [share for share in shares if _may_hold_media(share)]  # whose bytes say nothing of its tokens
        for share in media:
            share.tokens += (growth - estimate) / len(media)
        return 0 if media else growth - estimate
    if growth >= _SPARSEST * estimate:
        for share in shares:
            share.tokens *= growth / estimate
    return 0


def _may_hold_media(share: Share) -> bool:
    return share.heading in _MEDIA and share.tokens >= IMAGE_SIZE / BYTES_PER_TOKEN


class Calls:
    """Gives each result the tool and the target of its call."""

    def __init__(self) -> None:
        self._by_link: dict[int, Share] = {}  # the latest, since some servers number their calls

    def answer(self, shares: Iterable[Share]) -> None:
        unnamed: list[Share] = []  # calls with no id are answered in order
        for share in shares:
            if share.heading is _CALLS:
                self._by_link[share.link] = share
                if not share.link:
                    unnamed.append(share)
            elif share.heading is _RESULTS and (call := unnamed.pop(0) if unnamed else self._by_link.get(share.link)):
                share.call, share.tool, share.target = call, call.tool, call.target
