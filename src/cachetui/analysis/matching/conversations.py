"""Which conversation a call belongs to."""

from itertools import pairwise

from cachetui.analysis.diff.overlap import Overlap
from cachetui.analysis.journal import Journal
from cachetui.analysis.matching.match import Match
from cachetui.analysis.prompt import Prompt
from cachetui.analysis.thresholds import MORE_THAN_CHANCE, MOSTLY
from cachetui.analysis.turn import Conversation, Request, Turn
from cachetui.providers.blocks import Block
from cachetui.providers.call import MESSAGES

_UNPLACED = Conversation("")


class Conversations:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._by_agent: dict[tuple[str, str], Conversation] = journal.table()
        self._latest: dict[Conversation, Turn] = journal.table()
        self._count = 0

    def of(self, request: Request, match: Match | None) -> Conversation:
        lineage = request.call.lineage
        if lineage and lineage.client:
            known = self._by_agent.get((lineage.session, lineage.agent))
        elif request.parent:
            known = request.parent.conversation
        elif match and match.continues and match.turn.conversation.session == request.session:
            known = match.turn.conversation
        else:
            known = None
        return known or (_UNPLACED if request.call.failure else self._open(request))

    def latest(self, conversation: Conversation) -> Turn:
        """Of those whose request is in the log."""
        return self._latest[conversation]

    def remember(self, turn: Turn) -> None:
        self._latest[turn.conversation] = turn

    def continues(self, turn: Turn, new: Prompt, overlap: Overlap, session: str) -> bool:
        """Whether a prompt shares history with that turn's, and not just a preamble or worked examples."""
        old = turn.prompt
        assert old
        if old.last is new.last:
            return turn.conversation.session == session and overlap.score >= MOSTLY * old.weight
        if not new.last.round:
            return False
        opening, messages = turn.conversation.opening or old.last, overlap.new[MESSAGES]
        if opening.depth and opening.round < new.last.round and opening in messages[opening.depth - 1 :][:1]:
            return True
        answered = [block for block in messages if block.round < new.last.round]
        if _shared_history(old.last, opening, answered, overlap) >= min(MORE_THAN_CHANCE, old.last.weight / 4):
            return True
        one_step_on = turn is self.latest(turn.conversation) and new.last.round > old.last.round
        return one_step_on and _keeps_the_last_message(old, new, overlap)

    def _open(self, request: Request) -> Conversation:
        lineage, prompt = request.call.lineage, request.prompt
        self._journal.keep(self, "_count")
        self._count += 1
        name, opening = f"c{self._count}", prompt.last if prompt else None
        if lineage is None:
            return Conversation(name, request.id, opening)
        if not lineage.client:
            toolless = prompt is not None and not prompt.head.tools.depth
            return Conversation(name, request.id, opening, lineage.session, bool(lineage.agent) or toolless)
        name = "/".join(filter(None, (lineage.session, lineage.agent))) or name
        conversation = Conversation(name, request.id, opening, lineage.session, bool(lineage.agent))
        self._by_agent[lineage.session, lineage.agent] = conversation
        return conversation


def _shared_history(last: Block, opening: Block, answered: list[Block], overlap: Overlap) -> int:
    """The weight of the old prompt's history among the blocks that the new one has answers to.

    What a conversation opened with may be worked examples, which all requests of its kind have. It is history only if
    its last exchange has moved, as in a sliding window.
    """
    blocks, digests = overlap.old[MESSAGES], {block.digest for block in answered}
    exchange = next(((a.digest, b.digest) for a, b in pairwise(blocks) if a.round < b.round == last.round), None)
    behind_divergence = answered[overlap.index :] if overlap.layer == MESSAGES else answered
    has_moved = exchange in set(pairwise(block.digest for block in behind_divergence))
    history = (block for block in blocks if has_moved or block.round > opening.round or block is last)
    return sum(block.size for block in history if block.digest in digests)


def _keeps_the_last_message(old: Prompt, new: Prompt, overlap: Overlap) -> bool:
    """Whether the old prompt is all there, but for an edit, or for a note that was meant for that turn alone."""
    is_mostly_resent = overlap.score - overlap.common >= MOSTLY * (old.weight - overlap.common)
    if is_mostly_resent and new.last.round == old.last.round + 2:
        return True
    before, after = (
        [block for block in blocks[MESSAGES] if block.round == old.last.round] for blocks in (overlap.old, overlap.new)
    )
    if not after or len(before) < len(after):
        return False
    was, now = before[len(after) - 1], after[-1]
    return was.digest == now.digest or (was.size > now.size and now.samples[:1] == was.samples[:1] != ())
